//! The server's side of the pull feed.

use super::Server;
use crate::feed::source::{Feed, Request};
use crate::feed::{FeedConfig, RequestError};
use crate::ids::ClientId;
use crate::json::Quoting;

impl Server {
    /// Starts to keep the index that [`feed_page`](Self::feed_page) reads, from the next
    /// [`send`](Self::send). Until this is called the feed costs nothing. Calling it again resets
    /// every cursor.
    pub fn enable_feed(&mut self, config: FeedConfig) {
        self.feed = Some(Box::new(Feed::new(self.world.protocol(), config, self.epoch)));
    }

    /// A page of JSON with up to `limit` changes after `cursor`, as of the last
    /// [`send`](Self::send). Without a cursor, it is the first page of a full sync.
    ///
    /// The page holds what `client` may see, which needs no session. `None` is the public view: no
    /// groups, and nothing owned or shown. Distance does not apply to either.
    pub fn feed_page(
        &mut self,
        client: Option<ClientId>,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Vec<u8>, RequestError> {
        self.answer_feed(Request { client, cursor, limit, quoting: Quoting::None })
    }

    /// As [`feed_page`](Self::feed_page), for a reader that holds numbers as doubles, such as
    /// JavaScript. Each integer from 2⁵³ on, which that would round, is a string.
    ///
    /// A [`Replica`](crate::feed::Replica) reads both forms, and a cursor works with either.
    pub fn feed_page_quoted(
        &mut self,
        client: Option<ClientId>,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Vec<u8>, RequestError> {
        self.answer_feed(Request { client, cursor, limit, quoting: Quoting::Integers })
    }

    fn answer_feed(&mut self, request: Request<'_>) -> Result<Vec<u8>, RequestError> {
        let feed = self.feed.as_mut().ok_or(RequestError::Disabled)?;
        feed.follow_epoch(self.world.protocol(), self.epoch);
        feed.page(&self.world, &self.shadows, self.tick, request)
    }

    /// Runs after the shadows are updated, and before the journal is cleared.
    #[inline]
    pub(super) fn update_feed(&mut self) {
        if let Some(feed) = &mut self.feed {
            feed.follow_epoch(self.world.protocol(), self.epoch);
            feed.update(&self.world, &self.shadows, self.tick);
        }
    }
}
