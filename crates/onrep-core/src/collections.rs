//! Hash maps whose order depends on their contents alone, so that a run can be repeated.
//!
//! Their hash has a fixed seed, so whoever chooses the keys could make them collide. Use them only
//! for keys that onrep, the game or the server chooses, never a client.

pub(crate) type Map<K, V> = std::collections::HashMap<K, V, foldhash::fast::FixedState>;
pub(crate) type Set<K> = std::collections::HashSet<K, foldhash::fast::FixedState>;

/// Removes `member` from the set at `key`, and that set once it is empty. Returns whether the
/// member was there.
pub(crate) fn remove_member<K, V>(sets: &mut Map<K, Set<V>>, key: K, member: V) -> bool
where
    K: Eq + std::hash::Hash,
    V: Eq + std::hash::Hash,
{
    let Some(set) = sets.get_mut(&key) else { return false };
    let removed = set.remove(&member);
    if set.is_empty() {
        sets.remove(&key);
    }
    removed
}

/// The members of the set at `key`, or nothing if there is no such set.
pub(crate) fn members<K, V>(sets: &Map<K, Set<V>>, key: K) -> impl Iterator<Item = V> + '_
where
    K: Eq + std::hash::Hash,
    V: Copy,
{
    sets.get(&key).into_iter().flatten().copied()
}
