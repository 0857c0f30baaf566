//! The hash that is written down: in manifests, in the ids of level actors, and in the feed.

/// FNV-1a, which is the same on every platform and in every release.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fingerprint(pub(crate) u64);

impl Fingerprint {
    /// The hash of no text: FNV's offset basis.
    pub(crate) const EMPTY: Self = Self(0xcbf2_9ce4_8422_2325);
    const PRIME: u64 = 0x100_0000_01b3;

    pub(crate) fn of(text: &str) -> Self {
        let mut hash = Self::EMPTY.0;
        for byte in text.bytes() {
            hash = (hash ^ u64::from(byte)).wrapping_mul(Self::PRIME);
        }
        Self(hash)
    }
}

#[cfg(test)]
mod tests {
    use super::Fingerprint;

    #[test]
    fn matches_the_published_values_of_fnv_1a() {
        assert_eq!(Fingerprint::of("").0, 0xcbf2_9ce4_8422_2325);
        assert_eq!(Fingerprint::of("foobar").0, 0x8594_4171_f739_67e8);
    }
}
