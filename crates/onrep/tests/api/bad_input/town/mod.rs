//! Forged replies, questions and levels, in messages, saves and pages of the feed.

mod level_news;
mod level_reports;
mod pages;
mod questions;
mod replies;
mod saves;
mod scene;
