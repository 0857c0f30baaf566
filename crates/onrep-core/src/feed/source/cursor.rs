//! A reader's place among the changes, and the text that stands for it.
//!
//! Change numbers count every actor's changes, so the text hides them, and it differs each tick
//! whether or not anything changed. It opens only for the epoch and the reader that it was made for.
//!
//! The text is 64 digits of base64url, then their checksum in 8 of hex. The checksum needs no key,
//! so it tells a damaged cursor, which is an error, from one of another run, which gets a reset.
//! Release 0.1.0 wrote hex before the same checksum, and hex digits are base64url digits too.

use std::ops::RangeFrom;

use aes_siv::KeyInit;
use aes_siv::siv::Aes128Siv;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::feed::RequestError;
use crate::hash::Fingerprint;
use crate::ids::{ClientId, Tick};
use crate::secret::secret;

/// The digits for 48 bytes: the cipher's tag of 16, and four words.
const BODY_LEN: usize = 64;
const LEN: usize = BODY_LEN + 8;

/// A place in the order of all that the index has recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ChangeNumber(pub(super) u64);

impl ChangeNumber {
    /// Before every change.
    pub(super) const NONE: Self = Self(0);

    /// Moves on to the next number, and gives it.
    pub(super) fn advance(&mut self) -> Self {
        self.0 += 1;
        *self
    }

    /// Every later number.
    pub(super) fn after(self) -> RangeFrom<Self> {
        Self(self.0 + 1)..
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cursor {
    /// The index's head when the sync began.
    pub(super) began: ChangeNumber,
    /// The last change read.
    pub(super) position: ChangeNumber,
}

impl Cursor {
    /// A sync starts with no actors, so it has no use for notes from before it began.
    pub(super) fn notes_after(self) -> ChangeNumber {
        self.began.max(self.position)
    }
}

/// Encrypts the cursors of one epoch, under a key that never leaves the process.
///
/// It is AES-SIV (RFC 5297), which is safe with no nonce: equal plaintexts give equal text, and
/// nothing else shows. So there is no nonce to reuse, and no counter to tell of other readers. The
/// tick is in the plaintext, so cursors are equal only within a tick.
pub(super) struct CursorCipher {
    cipher: Aes128Siv,
    epoch: u64,
}

impl CursorCipher {
    pub(super) fn new(epoch: u64) -> Self {
        let mut key = [0; 32];
        for word in key.chunks_mut(8) {
            word.copy_from_slice(&secret().to_le_bytes());
        }
        Self { cipher: Aes128Siv::new(&key.into()), epoch }
    }

    pub(super) fn encrypt(
        &mut self,
        client: Option<ClientId>,
        cursor: Cursor,
        tick: Tick,
    ) -> String {
        let words = [cursor.began.0, cursor.position.0, tick.0, self.epoch].map(u64::to_le_bytes);
        let encrypted = self.cipher.encrypt(associated_data(client), words.as_flattened());
        let body = URL_SAFE_NO_PAD.encode(encrypted.expect("only over 126 headers fail"));
        format!("{body}{}", checksum(&body))
    }

    /// Gives `None` for a sound cursor of another run, epoch or reader.
    pub(super) fn decrypt(
        &mut self,
        client: Option<ClientId>,
        text: &str,
    ) -> Result<Option<Cursor>, RequestError> {
        let malformed = RequestError::BadCursor("it is not 72 letters, digits, `-` and `_`");
        if text.len() != LEN || !text.is_ascii() {
            return Err(malformed);
        }
        let (body, stated_checksum) = text.split_at(BODY_LEN);
        let encrypted = URL_SAFE_NO_PAD.decode(body).map_err(|_| malformed)?;
        if checksum(body) != stated_checksum {
            return Err(RequestError::BadCursor("its checksum is wrong"));
        }
        let Ok(plain) = self.cipher.decrypt(associated_data(client), &encrypted) else {
            return Ok(None);
        };
        let (words, _) = plain.as_chunks();
        let number = |position: usize| ChangeNumber(u64::from_le_bytes(words[position]));
        Ok(Some(Cursor { began: number(0), position: number(1) }))
    }
}

/// Binds a cursor to its reader: one header for a client, and none for the public view.
fn associated_data(client: Option<ClientId>) -> Option<[u8; 8]> {
    client.map(|client| client.get().to_le_bytes())
}

fn checksum(body: &str) -> String {
    let hash = Fingerprint::of(body).0;
    format!("{:08x}", (hash ^ hash >> 32) as u32)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CURSOR: Cursor = Cursor { began: ChangeNumber(7), position: ChangeNumber(u64::MAX - 1) };

    #[test]
    fn a_cursor_opens_only_for_its_reader_and_its_key() {
        let mut cipher = CursorCipher::new(1);
        let readers = [None, Some(ClientId::new(0)), Some(ClientId::new(1))];
        for made_for in readers {
            let text = cipher.encrypt(made_for, CURSOR, Tick(5));
            for reader in readers {
                let wanted = (reader == made_for).then_some(CURSOR);
                assert_eq!(cipher.decrypt(reader, &text), Ok(wanted));
            }
            assert_eq!(CursorCipher::new(1).decrypt(made_for, &text), Ok(None));
        }
    }

    #[test]
    fn the_same_place_looks_unrelated_in_the_next_tick() {
        let mut cipher = CursorCipher::new(1);
        let [first, again, next] = [5, 5, 6].map(|tick| cipher.encrypt(None, CURSOR, Tick(tick)));
        assert_eq!(first, again);
        let alike = first.bytes().zip(next.bytes()).filter(|(a, b)| a == b).count();
        assert!(alike < 20, "{first} {next}");
    }

    #[test]
    fn a_changed_digit_is_an_error_or_with_a_new_checksum_a_reset() {
        let mut cipher = CursorCipher::new(1);
        let text = cipher.encrypt(None, CURSOR, Tick(5));
        for at in 0..LEN {
            let mut changed = text.clone();
            changed.replace_range(at..=at, if text[at..].starts_with('0') { "1" } else { "0" });
            assert!(cipher.decrypt(None, &changed).is_err());
            if at < BODY_LEN {
                let body = &changed[..BODY_LEN];
                assert_eq!(cipher.decrypt(None, &format!("{body}{}", checksum(body))), Ok(None));
            }
        }
    }
}
