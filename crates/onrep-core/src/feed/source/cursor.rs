//! Cursors as text.
//!
//! Change numbers count every actor's changes, so a cursor hides them, and it differs each tick
//! whether or not anything changed. It opens only for the epoch and the reader that it was made for.

use std::hash::Hasher;

use siphasher::sip::SipHasher24;

use crate::feed::RequestError;
use crate::hash::Fingerprint;
use crate::ids::{ClientId, Tick};
use crate::secret::secret;

/// A tag and three words, then a checksum that needs no key, all in hex.
const SEALED_LEN: usize = 4 * 16;
const LEN: usize = SEALED_LEN + 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    /// The head when the sync began.
    pub(super) began: u64,
    /// The last change number read.
    pub(super) position: u64,
}

impl Cursor {
    /// A sync starts with no actors, so it has no use for notes from before it began.
    pub(super) fn notes_after(self) -> u64 {
        self.began.max(self.position)
    }
}

/// The key of one epoch. The tag is a keyed hash of the words, and selects the pad that hides them.
pub(super) struct Seal(SipHasher24);

fn checksum(sealed: &str) -> String {
    let hash = Fingerprint::of(sealed).0;
    format!("{:08x}", (hash ^ hash >> 32) as u32)
}

impl Seal {
    pub(super) fn new(epoch: u64) -> Self {
        let mut hasher = SipHasher24::new_with_keys(secret(), secret());
        hasher.write_u64(epoch);
        Self(hasher)
    }

    fn hash(&self, words: &[u64]) -> u64 {
        let mut hasher = self.0;
        words.iter().for_each(|word| hasher.write_u64(*word));
        hasher.finish()
    }

    fn tag(&self, client: Option<ClientId>, [began, position, tick]: [u64; 3]) -> u64 {
        let number = client.map_or(0, ClientId::get);
        self.hash(&[client.is_some().into(), number, began, position, tick])
    }

    fn pad(&self, tag: u64, words: [u64; 3]) -> [u64; 3] {
        std::array::from_fn(|at| words[at] ^ self.hash(&[tag, at as u64]))
    }

    pub(super) fn close(&self, client: Option<ClientId>, cursor: Cursor, tick: Tick) -> String {
        let words = [cursor.began, cursor.position, tick.0];
        let tag = self.tag(client, words);
        let [a, b, c] = self.pad(tag, words);
        let sealed = format!("{tag:016x}{a:016x}{b:016x}{c:016x}");
        format!("{sealed}{}", checksum(&sealed))
    }

    /// `None` for a sound cursor of another epoch or reader.
    pub(super) fn open(
        &self,
        client: Option<ClientId>,
        text: &str,
    ) -> Result<Option<Cursor>, RequestError> {
        if text.len() != LEN || !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err(RequestError::BadCursor("it is not 72 hexadecimal digits"));
        } else if checksum(&text[..SEALED_LEN]) != text[SEALED_LEN..] {
            return Err(RequestError::BadCursor("its checksum is wrong"));
        }
        let word = |at: usize| u64::from_str_radix(&text[at * 16..][..16], 16).unwrap_or_default();
        let words = self.pad(word(0), [word(1), word(2), word(3)]);
        let cursor = Cursor { began: words[0], position: words[1] };
        Ok((self.tag(client, words) == word(0)).then_some(cursor))
    }
}
