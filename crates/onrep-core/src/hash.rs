//! The hash that is written down: in manifests, in the ids of level actors, and in the feed.

/// FNV-1a, which is the same on every platform and in every release.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fingerprint(pub(crate) u64);

impl Fingerprint {
    /// The hash of no text: FNV's offset basis.
    pub(crate) const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);
    const PRIME: u64 = 0x100_0000_01b3;

    pub(crate) fn of(text: &str) -> Self {
        Self::EMPTY.then(text.as_bytes())
    }

    /// The hash of the same text with these bytes after it.
    pub(crate) const fn then(mut self, mut bytes: &[u8]) -> Self {
        while let [byte, rest @ ..] = bytes {
            self.0 = (self.0 ^ *byte as u64).wrapping_mul(Self::PRIME);
            bytes = rest;
        }
        self
    }
}
