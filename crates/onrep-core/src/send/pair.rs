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
//!
//! # Pairs in step
//!
//! On a link with room, each change is sent in its own tick. The ticks of a pair's sends are then
//! those of its actor's changes, and its base is simply its client's resolved tick. Such a pair is
//! *in step*: it notes nothing, so sending it does not write to it. When a change is not sent, or a
//! loss is not made good by a later send, it copies the ticks from its actor and notes them again.
//! An exact record has to start from the very tick of an earlier one, so its pair is never in step.

use bitflags::bitflags;
use smallvec::SmallVec;

use super::recipient::RecipientIndex;
use super::record_cache::Audience;
use super::window::SendWindow;
use crate::changes::{Acked, Status};
use crate::ids::{Slot, Tick};
use crate::prefetch::prefetch_at;
use crate::schema::View;
use crate::versions::DialectIndex;
use crate::wire::packet::MAX_SLOTS;

// [`Pair::packed`] holds the slot, then the flags, then the view.
const SLOT_MASK: u32 = MAX_SLOTS - 1;
const FLAGS_SHIFT: u32 = MAX_SLOTS.ilog2();
const VIEW_SHIFT: u32 = FLAGS_SHIFT + 4;

/// Set in [`Pair::base`] if that is the very tick of a record that the client has acknowledged.
const EXACT: u32 = 1 << 31;

/// Pairs keep the low 31 or 32 bits of ticks. They are swept this often, so none is ever ambiguous.
pub(super) const SWEEP_TICKS: u64 = 1 << 29;

bitflags! {
    #[derive(Clone, Copy, Debug)]
    pub(super) struct PairFlags: u32 {
        const HAS_BASE = 1 << FLAGS_SHIFT;
        /// It is in one of its client's lists of waiting pairs.
        const WAITING = 2 << FLAGS_SHIFT;
        /// A large record is on its way, and no datagram is sent until its receipt.
        const AWAITS_RECEIPT = 4 << FLAGS_SHIFT;
        /// The client may have heard of the actor, so it has to be told when that goes.
        const ANNOUNCED = 8 << FLAGS_SHIFT;
    }
}

/// A pair's view, whether it is in step and whether it awaits a receipt, to be compared at once.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct StepKey(u32);

impl StepKey {
    /// No pair has it.
    pub(super) const NONE: Self = Self(u32::MAX);

    #[inline(always)]
    fn new(packed: u32, window_bits: u16) -> Self {
        let kept = u32::MAX << VIEW_SHIFT | PairFlags::AWAITS_RECEIPT.bits();
        Self(packed & kept | u32::from(window_bits))
    }

    /// Adds its client's dialect, in the byte above the window's bits.
    #[inline(always)]
    pub(super) fn in_dialect(self, dialect: DialectIndex) -> Self {
        Self(self.0 | u32::from(dialect.0) << u16::BITS)
    }

    /// That of a pair in step that awaits no receipt.
    #[inline(always)]
    pub(super) fn in_step(view: View) -> Self {
        Self::new(u32::from(view.bits()) << VIEW_SHIFT, SendWindow::NO_WINDOW)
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

    #[inline(always)]
    pub(super) fn audience(&self, dialect: DialectIndex) -> Audience {
        Audience { view: self.view(), dialect }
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

    /// Whether it is known that nothing is waiting or in flight, which a pair in step cannot tell.
    pub(super) fn is_quiet(&self) -> bool {
        self.window().is_empty()
            && !self.has(PairFlags::WAITING)
            && !self.has(PairFlags::AWAITS_RECEIPT)
    }

    #[inline(always)]
    pub(super) fn is_in_step(&self) -> bool {
        self.window_bits == SendWindow::NO_WINDOW
    }

    #[inline(always)]
    pub(super) fn step_key(&self) -> StepKey {
        StepKey::new(self.packed, self.window_bits)
    }

    /// Puts a pair that has just been sent in step, if each change since its base is on its way.
    #[inline(always)]
    pub(super) fn try_to_get_in_step(&mut self, status: &Status, resolved: u32) {
        let Some(base) = self.base(status.last_change) else { return };
        let are_changes_known =
            status.last_change.since(base) <= 64 || status.previous_change <= base;
        let sends = self.window().sends_up_to(status.last_change.low_bits());
        if are_changes_known
            && self.is_base_by(resolved)
            && status.changes_after(base) & !sends == 0
        {
            self.window_bits = SendWindow::NO_WINDOW;
        }
    }

    /// Puts a quiet pair in step, if its client has the actor's last change.
    #[inline]
    pub(super) fn rest_in_step(&mut self, status: &Status, resolved: u32, now: Tick) {
        if self.is_quiet()
            && self.base(now) >= Some(status.last_change)
            && self.is_base_by(resolved)
        {
            self.window_bits = SendWindow::NO_WINDOW;
        }
    }

    /// A large record's receipt can give a base that is past the resolved tick.
    #[inline(always)]
    fn is_base_by(&self, resolved: u32) -> bool {
        // The shift drops the bit that says whether the base is exact.
        (resolved.wrapping_sub(self.base) << 1) as i32 >= 0
    }

    /// Takes a pair out of step, with this base and with records of these ticks on their way.
    #[inline]
    pub(super) fn fall_out_of_step(&mut self, base: Tick, sent: impl Iterator<Item = Tick>) {
        self.set_base(Some(base));
        for tick in sent {
            self.note_sent(tick);
        }
    }

    /// The base, given any tick that is not before it.
    #[inline]
    pub(super) fn base(&self, now: Tick) -> Option<Tick> {
        let age = now.low_bits().wrapping_sub(self.base) & !EXACT;
        self.has(PairFlags::HAS_BASE).then(|| now - u64::from(age))
    }

    /// What an exact record may start from. `before` is this pair before its base last advanced.
    #[inline(always)]
    pub(super) fn acked(&self, before: &Self, now: Tick) -> Acked {
        let exact = |pair: &Self| pair.base(now).filter(|_| pair.base & EXACT != 0);
        Acked { base: exact(self), earlier: exact(before) }
    }

    /// Sets the base, which voids the acknowledgements that are still to come.
    pub(super) fn set_base(&mut self, base: Option<Tick>) {
        self.set(PairFlags::HAS_BASE, base.is_some());
        self.base = base.unwrap_or_default().low_bits() & !EXACT;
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
        if self.is_in_step() {
            self.base = resolved & !EXACT;
            return;
        }
        let exact = if self.window().scale() == 0 { EXACT } else { 0 };
        let Some(arrived) = self.edit_window(|window| window.take_resolved(resolved)) else {
            return;
        };
        // A block of several ticks can start before the base. Going back there could reveal edits
        // from before the client had the right to see them.
        let is_newer = (arrived.wrapping_sub(self.base) << 1) as i32 > 0;
        if is_newer || !self.has(PairFlags::HAS_BASE) {
            self.base = arrived & !EXACT | exact;
            self.set(PairFlags::HAS_BASE, true);
        }
    }

    /// Notes a record in a datagram.
    #[inline]
    pub(super) fn note_sent(&mut self, tick: Tick) {
        debug_assert!(!self.is_in_step());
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

/// Where a recipient's pair is among those of one actor, or where it would go.
#[inline(always)]
pub(super) fn search(pairs: &[Pair], recipient: RecipientIndex) -> Result<usize, usize> {
    // Where every client sees the actor, a recipient's index is its position. Failing that, a
    // client that joins usually goes last.
    let guess = recipient.as_usize().min(pairs.len().saturating_sub(1));
    match pairs.get(guess) {
        Some(pair) if pair.recipient == recipient => Ok(guess),
        Some(pair) if pair.recipient < recipient => Err(pairs.len()),
        _ => pairs.binary_search_by_key(&recipient, |pair| pair.recipient),
    }
}

impl Pairs {
    /// Where a recipient's pair is, or where it would go.
    #[inline]
    pub(super) fn search(&self, recipient: RecipientIndex) -> Result<usize, usize> {
        search(&self.list, recipient)
    }

    /// Starts loading the pair that [`search`](Self::search) looks at first.
    #[inline(always)]
    pub(super) fn prefetch(&self, recipient: RecipientIndex) {
        prefetch_at(&self.list, recipient.as_usize().min(self.list.len().saturating_sub(1)));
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

    /// `recipients` is how many the shard has.
    pub(super) fn insert(&mut self, position: usize, pair: Pair, recipients: usize) {
        let len = self.list.len();
        if len == self.list.capacity() {
            // Doubling would waste more memory than all else that is kept for a pair. But an actor
            // that every client so far has is likely to go to the rest.
            let is_for_all = pair.recipient.as_usize() == len;
            let expected = if is_for_all { (recipients - len).min(3 * len) } else { 0 };
            // The step differs from actor to actor, or a crowd's join would move all lists in one tick.
            let step = len * (4 + pair.slot().as_usize() % 9) / 64 + 3;
            self.list.reserve_exact(expected.max(step));
        }
        self.list.insert(position, pair);
    }

    pub(super) fn remove(&mut self, recipient: RecipientIndex) -> Option<Pair> {
        let pair = self.list.remove(self.search(recipient).ok()?);
        self.shrink();
        Some(pair)
    }

    /// Gives back memory after pairs have been removed.
    pub(super) fn shrink(&mut self) {
        if self.list.capacity() > 2 * self.list.len() + 8 {
            // `grow` sets any capacity, a smaller one too.
            self.list.grow(self.list.len() + 4);
        }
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
    fn only_the_very_tick_of_an_acknowledged_record_is_exact() {
        let before = pair_sent_at(Tick(7), [10, 11]);
        let mut pair = before;
        pair.advance_base(10);
        let acked = pair.acked(&before, Tick(12));
        assert_eq!((acked.base, acked.earlier), (Some(Tick(10)), None));

        let mut coarse = pair_sent_at(Tick(7), [11, 30]);
        coarse.advance_base(20);
        assert_eq!(coarse.base(Tick(31)), Some(Tick(10)));
        assert_eq!(coarse.acked(&coarse, Tick(31)).base, None);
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
