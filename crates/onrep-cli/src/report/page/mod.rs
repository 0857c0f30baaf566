//! Writes the page: fixed HTML, CSS and JavaScript around one block of JSON, which `recording.js`
//! reads.
//!
//! A game's text is only in that block, by way of [`quote`], and the scripts only ever show it as
//! text. Ids and ticks are strings, since JavaScript would round them. Times are in microseconds.

use std::fmt::{self, Formatter};

use onrep_core::replay::Replay;

use super::gather::Report;
use super::log::Log;
use super::samples::Sample;
use super::text::quote;

const HTML: &str = include_str!("page.html");
const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = concat!(
    include_str!("recording.js"),
    include_str!("elements.js"),
    include_str!("timeline.js"),
    include_str!("camera.js"),
    include_str!("map.js"),
    include_str!("actors.js"),
    include_str!("calls.js"),
    include_str!("main.js"),
);

/// The bytes of a page that has no data.
pub(super) const SHELL_SIZE: usize = HTML.len() + STYLE.len() + SCRIPT.len();

pub(super) fn render(replay: &Replay, report: &Report, notes: &[String]) -> String {
    let shell = HTML.replace("/* style */", STYLE).replace("/* script */", SCRIPT);
    let (before, after) = shell.split_once("/* data */").expect("page.html has a place for data");
    let data = fmt::from_fn(|f| write_data(f, replay, report, notes));
    format!("{before}{data}{after}")
}

fn write_data(
    f: &mut Formatter<'_>,
    replay: &Replay,
    report: &Report,
    notes: &[String],
) -> fmt::Result {
    write!(f, r#"{{"game":{},"version":{},"#, quote(replay.game()), replay.version())?;
    if let Some(client) = replay.viewer() {
        write!(f, r#""viewer":"{}","#, client.get())?;
    }
    write!(
        f,
        r#""complete":{},"length":{},"#,
        replay.is_complete(),
        replay.duration().as_micros()
    )?;
    write!(f, r#""from":{},"#, report.stretch.start().as_micros())?;
    write!(f, r#""to":{},"#, report.stretch.end().as_micros())?;
    write_strings(f, "notes", notes)?;
    write!(f, ",")?;
    write_list(f, "types", &report.sampler.types, |f, actor_type| {
        write!(f, r#"{{"name":{},"#, quote(&actor_type.name))?;
        write_strings(f, "fields", &actor_type.fields)?;
        write!(f, "}}")
    })?;
    write!(f, ",")?;
    write_strings(f, "callNames", report.calls.series.keys())?;
    write!(f, ",")?;
    write_log(f, "calls", &report.calls)?;
    write!(f, ",")?;
    write_log(f, "markers", &report.markers)?;
    write!(f, ",")?;
    write_list(f, "samples", report.samples.list(), write_sample)?;
    write!(f, "}}")
}

/// Each entry is `[time, index of its series, actor, text]`, in the order of the replay.
fn write_log(f: &mut Formatter<'_>, key: &str, log: &Log) -> fmt::Result {
    let mut entries = Vec::new();
    for (index, series) in log.series.values().enumerate() {
        entries.extend(series.entries.iter().map(|entry| (index, entry)));
    }
    entries.sort_unstable_by_key(|(_, entry)| entry.order);
    write_list(f, key, entries, |f, (index, entry)| {
        write!(f, r#"[{},{index},"{}",{}]"#, entry.at.as_micros(), entry.actor, entry.text)
    })
}

/// Its lists hold `[id, reason]`, `[id, index of its type]` and `[id, key, value, key, value, ...]`.
fn write_sample(f: &mut Formatter<'_>, sample: &Sample) -> fmt::Result {
    let changes = || sample.changes.iter();
    write!(f, "\n{{\"at\":{},\"tick\":\"{}\",", sample.at.as_micros(), sample.tick)?;
    if let Some(levels) = &sample.levels {
        write!(f, r#""levels":{levels},"#)?;
    }
    let ended = changes().filter_map(|(id, change)| Some((id, change.ended?)));
    write_list(f, "ended", ended, |f, (id, reason)| write!(f, r#"["{id}",{}]"#, quote(reason)))?;
    write!(f, ",")?;
    let spawned = changes().filter_map(|(id, change)| Some((id, change.spawned?)));
    write_list(f, "spawned", spawned, |f, (id, index)| write!(f, r#"["{id}",{index}]"#))?;
    write!(f, ",")?;
    let changed = changes().filter(|(_, change)| !change.values.is_empty());
    write_list(f, "values", changed, |f, (id, change)| {
        write!(f, r#"["{id}""#)?;
        for (key, value) in &change.values {
            write!(f, ",{key},{value}")?;
        }
        write!(f, "]")
    })?;
    write!(f, "}}")
}

fn write_strings<'a>(
    f: &mut Formatter<'_>,
    key: &str,
    strings: impl IntoIterator<Item = &'a String>,
) -> fmt::Result {
    write_list(f, key, strings, |f, string| f.write_str(&quote(string)))
}

/// Writes `"key":[item,item]`.
fn write_list<T>(
    f: &mut Formatter<'_>,
    key: &str,
    items: impl IntoIterator<Item = T>,
    write_item: impl Fn(&mut Formatter<'_>, T) -> fmt::Result,
) -> fmt::Result {
    write!(f, r#""{key}":["#)?;
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            write!(f, ",")?;
        }
        write_item(f, item)?;
    }
    write!(f, "]")
}
