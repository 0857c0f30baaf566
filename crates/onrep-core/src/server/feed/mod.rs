//! The pull feed on the server: "what changed since this cursor?"
//!
//! Pages are written from the shadows, so each shows the world as of the last tick. The server
//! keeps nothing that depends on whether a page arrived.

mod classes;
mod cursor;
mod index;
mod page;
mod scan;
mod shelves;
mod sight;

use self::cursor::{Cursor, Seal};
use self::index::Index;
use super::Server;
use crate::feed::{FeedConfig, MAX_LIMIT, RequestError, fingerprint};
use crate::protocol::Protocol;
use crate::world::ClientId;

pub(super) struct Feed {
    config: FeedConfig,
    epoch: u64,
    fingerprint: u64,
    seal: Seal,
    index: Index,
}

impl Feed {
    fn new(protocol: &Protocol, config: FeedConfig, epoch: u64) -> Self {
        let (index, seal) = (Index::new(protocol, config.max_notes), Seal::new(epoch));
        Self { config, epoch, fingerprint: fingerprint(protocol), seal, index }
    }

    /// Starts over if the server has another world.
    fn follow_epoch(&mut self, protocol: &Protocol, epoch: u64) {
        if self.epoch != epoch {
            *self = Self::new(protocol, self.config.clone(), epoch);
        }
    }
}

impl Server {
    /// Starts to keep the index that [`feed_page`](Self::feed_page) reads, from the next
    /// [`send`](Self::send). Until this is called the feed costs nothing. Calling it again resets
    /// every cursor.
    pub fn enable_feed(&mut self, config: FeedConfig) {
        self.feed = Some(Box::new(Feed::new(&self.world.protocol, config, self.epoch)));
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
        let feed = self.feed.as_mut().ok_or(RequestError::Disabled)?;
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(RequestError::BadLimit);
        }
        feed.follow_epoch(&self.world.protocol, self.epoch);
        let opened = cursor.map(|text| feed.seal.open(client, text)).transpose()?.flatten();
        let from = opened.filter(|from| feed.index.can_follow(client, *from));
        if let Some(client) = client {
            feed.index.readers.insert(client, feed.index.head);
        }
        let start = from.unwrap_or(Cursor { began: feed.index.head, position: 0 });
        let request = page::Request { client, after: cursor, reset: from.is_none(), start, limit };
        Ok(feed.write_page(&self.world, &self.shadows, self.tick, request))
    }

    /// Runs after the shadows are updated, and before the journal is cleared.
    #[inline]
    pub(super) fn update_feed(&mut self) {
        if let Some(feed) = &mut self.feed {
            feed.follow_epoch(&self.world.protocol, self.epoch);
            feed.index.update(&self.world, &self.shadows, self.tick);
        }
    }
}
