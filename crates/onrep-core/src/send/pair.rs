//! What the server keeps for one actor and one client, in 16 bytes.
//!
//! A pair's *base* is the newest tick at which the client is known to have had the actor, and its
//! next delta starts from there. An acknowledgement touches no pair, since a packet may carry
//! hundreds. Instead a pair notes the ticks at which it was sent, a loss strikes its tick out, and
//! the next visit takes the last surviving tick that the client has *resolved*: one up to which
//! every packet has either arrived or been declared lost.
//!
//! # Example
//!
//! | event | sent at | base |
//! | --- | --- | --- |
//! | The actor is sent at ticks 10, 11 and 12, from the base 7. | 10, 11, 12 | 7 |
//! | The packet of 10 is acknowledged. The pair is not touched. | 10, 11, 12 | 7 |
//! | The actor changes at 13, so the pair is visited. 10 is resolved. | 11, 12, 13 | 10 |
//! | 11 arrives, and 12 is lost. 13 is on its way, so nothing is sent again. | 11, 13 | 10 |
//! | 13 is lost too. Nothing later is on its way, so the pair waits to be sent. | 11 | 10 |
//! | It is visited, and its delta starts from 11. | | 11 |

use bitflags::bitflags;
use smallvec::SmallVec;

use super::recipient::RecipientIndex;
use super::window::SendWindow;
use crate::ids::{Slot, Tick};
use crate::schema::View;
use crate::wire::packet::MAX_SLOTS;

// [`Pair::packed`] holds the slot, then the flags, then the view.
const SLOT_MASK: u32 = MAX_SLOTS - 1;
const FLAGS_SHIFT: u32 = MAX_SLOTS.ilog2();
const VIEW_SHIFT: u32 = FLAGS_SHIFT + 4;

/// Pairs keep the low 32 bits of ticks. They are swept this often, so none is ever ambiguous.
pub(super) const SWEEP_TICKS: u64 = 1 << 29;

bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(super) struct PairFlags: u32 {
        const HAS_BASE = 1 << FLAGS_SHIFT;
        /// It is in its queue's waiting list.
        const WAITING = 2 << FLAGS_SHIFT;
        /// A large record is on its way, and no datagram is sent until its receipt.
        const AWAITS_RECEIPT = 4 << FLAGS_SHIFT;
        /// The client may have heard of the actor, so it has to be told when that goes.
        const ANNOUNCED = 8 << FLAGS_SHIFT;
    }
}

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Pair {
    base: u32,
    /// With `window_bits`, its [`SendWindow`]. As one field, padding would make a pair 20 bytes.
    window_start: u32,
    packed: u32,
    window_bits: u16,
    pub(super) recipient: RecipientIndex,
}

/// All that a visit to a pair depends on, as two words that compare quickly.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct VisitKey(pub(super) [u64; 2]);

impl Pair {
    pub(super) fn new(recipient: RecipientIndex, slot: Slot, view: View) -> Self {
        let packed = slot.0 | u32::from(view.bits()) << VIEW_SHIFT;
        Self { base: 0, window_start: 0, packed, window_bits: 0, recipient }
    }

    #[inline]
    pub(super) fn slot(&self) -> Slot {
        Slot(self.packed & SLOT_MASK)
    }

    #[inline]
    pub(super) fn view(&self) -> View {
        View::from_bits_retain((self.packed >> VIEW_SHIFT) as u8)
    }

    #[inline]
    pub(super) fn has(&self, flag: PairFlags) -> bool {
        PairFlags::from_bits_retain(self.packed).contains(flag)
    }

    #[inline]
    pub(super) fn set(&mut self, flags: PairFlags, on: bool) {
        let mut packed = PairFlags::from_bits_retain(self.packed);
        packed.set(flags, on);
        self.packed = packed.bits();
    }

    #[inline]
    fn window(&self) -> SendWindow {
        SendWindow { start: self.window_start, bits: self.window_bits }
    }

    #[inline]
    fn edit_window<R>(&mut self, edit: impl FnOnce(&mut SendWindow) -> R) -> R {
        let mut window = self.window();
        let result = edit(&mut window);
        self.window_start = window.start;
        self.window_bits = window.bits;
        result
    }

    /// Whether nothing is waiting or known to be in flight.
    pub(super) fn is_quiet(&self) -> bool {
        self.window().is_empty()
            && !self.has(PairFlags::WAITING)
            && !self.has(PairFlags::AWAITS_RECEIPT)
    }

    /// All of the pair but its slot and its recipient, together with that one's resolved tick.
    #[inline(always)]
    pub(super) fn visit_key(&self, resolved: u32) -> VisitKey {
        // The window's bits fit where the slot was.
        let rest = (self.packed & !SLOT_MASK) | u32::from(self.window_bits);
        VisitKey([
            u64::from(self.base) | u64::from(self.window_start) << 32,
            u64::from(rest) | u64::from(resolved) << 32,
        ])
    }

    /// Takes all of another pair but its slot and its recipient.
    #[inline(always)]
    pub(super) fn copy_state(&mut self, other: &Self) {
        let packed = (other.packed & !SLOT_MASK) | (self.packed & SLOT_MASK);
        *self = Self { packed, recipient: self.recipient, ..*other };
    }

    /// The base, given any tick that is not before it.
    #[inline]
    pub(super) fn base(&self, now: Tick) -> Option<Tick> {
        let age = now.low_bits().wrapping_sub(self.base);
        self.has(PairFlags::HAS_BASE).then(|| now - u64::from(age))
    }

    /// Sets the base, which voids the acknowledgements that are still to come.
    pub(super) fn set_base(&mut self, base: Option<Tick>) {
        self.set(PairFlags::HAS_BASE, base.is_some());
        self.base = base.unwrap_or_default().low_bits();
        self.window_bits = 0;
    }

    /// A client holds nothing that a delta for another view could start from.
    pub(super) fn change_view(&mut self, view: View) {
        let below_view = self.packed & !(u32::MAX << VIEW_SHIFT);
        self.packed = below_view | u32::from(view.bits()) << VIEW_SHIFT;
        self.set_base(None);
    }

    /// Moves the base up to the last send that has arrived, given that every packet up to the tick
    /// `resolved` has either arrived or been struck out.
    #[inline]
    pub(super) fn advance_base(&mut self, resolved: u32) {
        let Some(arrived) = self.edit_window(|window| window.take_resolved(resolved)) else {
            return;
        };
        // A block of several ticks can start before the base. Going back there could reveal edits
        // from before the client had the right to see them.
        let is_newer = arrived.wrapping_sub(self.base) as i32 > 0;
        if is_newer || !self.has(PairFlags::HAS_BASE) {
            self.base = arrived;
            self.set(PairFlags::HAS_BASE, true);
        }
    }

    /// Notes a record in a datagram.
    #[inline]
    pub(super) fn note_sent(&mut self, tick: Tick) {
        // The first base has to be the very tick of a record, for the reason in `advance_base`.
        let may_coarsen = self.has(PairFlags::HAS_BASE);
        self.edit_window(|window| window.note_sent(tick.low_bits(), may_coarsen));
        self.set(PairFlags::WAITING, false);
        self.set(PairFlags::ANNOUNCED, true);
    }

    /// Strikes out a lost record. True if no later one is known to be on its way.
    pub(super) fn note_lost(&mut self, tick: Tick) -> bool {
        self.edit_window(|window| window.note_lost(tick.low_bits()))
    }

    /// Drops a base that is about to become ambiguous.
    pub(super) fn sweep(&mut self, resolved: u32, now: Tick) {
        self.advance_base(resolved);
        if self.base(now).is_some_and(|base| now.since(base) > SWEEP_TICKS) {
            self.set_base(None);
        }
    }
}

/// The pairs of one actor, sorted by recipient, which is the order in which a tick visits them.
#[derive(Debug, Default)]
pub(super) struct Pairs {
    /// Most actors of a large world have one client at most, which then needs no allocation.
    pub(super) list: SmallVec<[Pair; 1]>,
    /// The record cache's note of where this tick's records of the actor are, if it has any.
    pub(super) cache_hint: u32,
}

impl Pairs {
    /// Where a recipient's pair is, or where it would go.
    #[inline]
    pub(super) fn search(&self, recipient: RecipientIndex) -> Result<usize, usize> {
        // Where every client sees the actor, a recipient's index is its position. Failing that, a
        // client that joins usually goes last.
        let guess = recipient.as_usize().min(self.list.len().saturating_sub(1));
        match self.list.get(guess) {
            Some(pair) if pair.recipient == recipient => Ok(guess),
            Some(pair) if pair.recipient < recipient => Err(self.list.len()),
            _ => self.list.binary_search_by_key(&recipient, |pair| pair.recipient),
        }
    }

    #[inline]
    pub(super) fn get(&self, recipient: RecipientIndex) -> Option<&Pair> {
        Some(&self.list[self.search(recipient).ok()?])
    }

    #[inline]
    pub(super) fn get_mut(&mut self, recipient: RecipientIndex) -> Option<&mut Pair> {
        let position = self.search(recipient).ok()?;
        Some(&mut self.list[position])
    }

    pub(super) fn insert(&mut self, position: usize, pair: Pair) {
        if self.list.len() == self.list.capacity() {
            // Doubling would waste more memory than all else that is kept for a pair.
            self.list.reserve_exact(self.list.len() / 8 + 3);
        }
        self.list.insert(position, pair);
    }

    pub(super) fn remove(&mut self, recipient: RecipientIndex) -> Option<Pair> {
        let pair = self.list.remove(self.search(recipient).ok()?);
        if self.list.capacity() > 2 * self.list.len() + 8 {
            // `grow` sets any capacity, a smaller one too.
            self.list.grow(self.list.len() + 4);
        }
        Some(pair)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pair_sent_at(base: Tick, ticks: impl IntoIterator<Item = u64>) -> Pair {
        let mut pair = Pair::new(RecipientIndex(3), Slot(5), View::OWNER);
        pair.set_base(Some(base));
        for tick in ticks {
            pair.note_sent(Tick(tick));
        }
        pair
    }

    #[test]
    fn pair_takes_sixteen_bytes() {
        assert_eq!(size_of::<Pair>(), 16);
    }

    #[test]
    fn base_is_the_last_send_that_was_not_lost() {
        let mut pair = pair_sent_at(Tick(7), [10, 11, 12]);
        pair.advance_base(10);
        assert_eq!(pair.base(Tick(13)), Some(Tick(10)));
        pair.note_sent(Tick(13));
        assert!(!pair.note_lost(Tick(12)), "13 is still on its way");
        assert!(pair.note_lost(Tick(13)));
        pair.advance_base(13);
        assert_eq!(pair.base(Tick(14)), Some(Tick(11)));
        assert!(pair.is_quiet());
    }

    #[test]
    fn unresolved_send_is_no_base() {
        let mut pair = pair_sent_at(Tick(7), [10]);
        pair.advance_base(9);
        assert_eq!(pair.base(Tick(11)), Some(Tick(7)));
        assert!(!pair.is_quiet());
    }

    #[test]
    fn loss_of_an_unnoted_send_has_the_pair_sent_again() {
        let late = 500;
        let mut pair = pair_sent_at(Tick(7), [16, late]);
        assert!(pair.note_lost(Tick(late)));
        pair.advance_base(late as u32);
        assert_eq!(pair.base(Tick(late + 1)), Some(Tick(16)));
    }

    #[test]
    fn coarse_window_never_takes_the_base_back() {
        let mut pair = pair_sent_at(Tick(9), [10, 100]);
        pair.advance_base(50);
        assert_eq!(pair.base(Tick(101)), Some(Tick(9)));
    }

    #[test]
    fn ticks_wrap_in_their_low_bits() {
        let wrap = 1 << 32;
        let mut pair = pair_sent_at(Tick(wrap - 5), [wrap - 1, wrap, wrap + 1]);
        assert!(pair.note_lost(Tick(wrap + 1)));
        pair.advance_base(1);
        assert_eq!(pair.base(Tick(wrap + 2)), Some(Tick(wrap)));
    }

    #[test]
    fn new_view_voids_the_base_and_what_is_in_flight() {
        let mut pair = pair_sent_at(Tick(7), [10]);
        pair.change_view(View::group(3));
        pair.advance_base(10);
        assert_eq!(pair.base(Tick(11)), None);
        assert_eq!((pair.view(), pair.slot()), (View::group(3), Slot(5)));
        assert!(pair.has(PairFlags::ANNOUNCED));
    }

    #[test]
    fn search_agrees_with_a_binary_search() {
        for members in 0..64_u16 {
            let recipients = (0..6).filter(|bit| members >> bit & 1 == 1).map(RecipientIndex);
            let list = recipients.map(|it| Pair::new(it, Slot(0), View::empty())).collect();
            let pairs = Pairs { list, cache_hint: 0 };
            for wanted in (0..7).map(RecipientIndex) {
                let plain = pairs.list.binary_search_by_key(&wanted, |pair| pair.recipient);
                assert_eq!(pairs.search(wanted), plain);
            }
        }
    }
}
