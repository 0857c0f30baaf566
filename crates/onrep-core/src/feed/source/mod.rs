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
use super::{FeedConfig, MAX_LIMIT, RequestError, fingerprint};
use crate::changes::Shadows;
use crate::ids::{ClientId, Tick};
use crate::world::{Protocol, World};

pub(crate) struct Feed {
    config: FeedConfig,
    epoch: u64,
    fingerprint: u64,
    seal: Seal,
    index: Index,
}

impl Feed {
    pub(crate) fn new(protocol: &Protocol, config: FeedConfig, epoch: u64) -> Self {
        let (index, seal) = (Index::new(protocol, config.max_notes), Seal::new(epoch));
        Self { config, epoch, fingerprint: fingerprint(protocol), seal, index }
    }

    /// Starts over if the server has another world.
    pub(crate) fn follow_epoch(&mut self, protocol: &Protocol, epoch: u64) {
        if self.epoch != epoch {
            *self = Self::new(protocol, self.config.clone(), epoch);
        }
    }

    /// Takes in a tick, after the shadows are updated and before the journal is cleared.
    pub(crate) fn update(&mut self, world: &World, shadows: &Shadows, tick: Tick) {
        self.index.update(world, shadows, tick);
    }

    pub(crate) fn page(
        &mut self,
        world: &World,
        shadows: &Shadows,
        tick: Tick,
        client: Option<ClientId>,
        cursor: Option<&str>,
        limit: usize,
    ) -> Result<Vec<u8>, RequestError> {
        if !(1..=MAX_LIMIT).contains(&limit) {
            return Err(RequestError::BadLimit);
        }
        let opened = cursor.map(|text| self.seal.open(client, text)).transpose()?.flatten();
        let from = opened.filter(|from| self.index.can_follow(client, *from));
        if let Some(client) = client {
            self.index.readers.insert(client, self.index.head);
        }
        let start = from.unwrap_or(Cursor { began: self.index.head, position: 0 });
        let request = page::Request { client, after: cursor, reset: from.is_none(), start, limit };
        Ok(self.write_page(world, shadows, tick, request))
    }
}
