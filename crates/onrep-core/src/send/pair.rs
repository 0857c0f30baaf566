//! What the server keeps for one actor and one client: 16 bytes.
//!
//! An acknowledgement touches no pair. A pair notes the ticks at which it was sent, a loss strikes
//! that tick out, and the next visit takes as base the last one that the client has resolved.

use smallvec::SmallVec;

use crate::schema::View;
use crate::wire::packet::MAX_SLOTS;

const FLAGS: u32 = MAX_SLOTS.ilog2();
const VIEW: u32 = FLAGS + 4;
const SPAN: u32 = u16::BITS;

/// Pairs keep the low 32 bits of ticks. They are swept this often, so none is ever ambiguous.
pub(super) const SWEEP_TICKS: u64 = 1 << 29;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub(super) struct Pair {
    base: u32,
    /// Bit `n` of `sent` stands for the tick `anchor + n`.
    anchor: u32,
    /// The slot, the flags and the view.
    word: u32,
    sent: u16,
    /// The client's place in its shard.
    pub(super) lane: u16,
}

impl Pair {
    /// `base` is set.
    pub(super) const BASED: u32 = 1 << FLAGS;
    /// In its lane's waiting list.
    pub(super) const WAITING: u32 = 2 << FLAGS;
    /// A record is in flight on a stream, and no other is sent until its receipt.
    pub(super) const STREAMING: u32 = 4 << FLAGS;
    /// The client may have heard of it, so it has to be told when it goes.
    pub(super) const ANNOUNCED: u32 = 8 << FLAGS;

    pub(super) fn new(lane: u16, slot: u32, view: View) -> Self {
        Self { base: 0, anchor: 0, word: slot | u32::from(view.0) << VIEW, sent: 0, lane }
    }

    #[inline]
    pub(super) fn slot(&self) -> u32 {
        self.word & (MAX_SLOTS - 1)
    }

    #[inline]
    pub(super) fn view(&self) -> View {
        View((self.word >> VIEW) as u8)
    }

    #[inline]
    pub(super) fn is(&self, flag: u32) -> bool {
        self.word & flag != 0
    }

    #[inline]
    pub(super) fn set(&mut self, flag: u32, on: bool) {
        self.word = if on { self.word | flag } else { self.word & !flag };
    }

    /// Whether nothing is waiting or known to be in flight.
    pub(super) fn is_quiet(&self) -> bool {
        self.sent == 0 && !self.is(Self::WAITING | Self::STREAMING)
    }

    /// All of it but the slot and the lane, together with its lane's resolved tick.
    #[inline(always)]
    pub(super) fn state(&self, resolved: u32) -> [u64; 2] {
        let rest = self.word & !(MAX_SLOTS - 1) | u32::from(self.sent);
        [
            u64::from(self.base) | u64::from(self.anchor) << 32,
            u64::from(rest) | u64::from(resolved) << 32,
        ]
    }

    /// Takes another pair's state.
    #[inline(always)]
    pub(super) fn follow(&mut self, other: &Self) {
        *self =
            Self { word: other.word & !(MAX_SLOTS - 1) | self.slot(), lane: self.lane, ..*other };
    }

    #[inline]
    pub(super) fn base(&self, now: u64) -> Option<u64> {
        self.is(Self::BASED).then(|| now - u64::from((now as u32).wrapping_sub(self.base)))
    }

    /// Sets the base, which voids the acknowledgements still to come.
    pub(super) fn rebase(&mut self, base: Option<u64>) {
        self.set(Self::BASED, base.is_some());
        (self.base, self.sent) = (base.unwrap_or(0) as u32, 0);
    }

    pub(super) fn change_view(&mut self, view: View) {
        self.word = self.word & !(u32::MAX << VIEW) | u32::from(view.0) << VIEW;
        self.rebase(None);
    }

    /// Advances the base, given that every packet up to the tick `resolved` has arrived or been
    /// struck out.
    #[inline]
    pub(super) fn settle(&mut self, resolved: u32) {
        let span = resolved.wrapping_add(1).wrapping_sub(self.anchor) as i32;
        let span = span.clamp(0, SPAN as i32) as u32;
        let arrived = u32::from(self.sent) & ((1 << span) - 1);
        if arrived != 0 {
            self.base = self.anchor.wrapping_add(arrived.ilog2());
            self.word |= Self::BASED;
        }
        self.sent = (u32::from(self.sent) >> span) as u16;
        self.anchor = self.anchor.wrapping_add(span);
    }

    /// A send too long after the oldest in flight goes unnoted, which only delays the base.
    #[inline]
    pub(super) fn note_sent(&mut self, tick: u32) {
        if self.sent == 0 {
            self.anchor = tick;
        }
        let offset = tick.wrapping_sub(self.anchor);
        self.sent |= if offset < SPAN { 1 << offset } else { 0 };
        self.word = self.word & !Self::WAITING | Self::ANNOUNCED;
    }

    /// Strikes out a lost record. True if no later one is known to be on its way.
    pub(super) fn note_lost(&mut self, tick: u32) -> bool {
        match tick.wrapping_sub(self.anchor) {
            offset @ ..SPAN => {
                self.sent &= !(1 << offset);
                self.sent >> offset == 0
            }
            offset => offset as i32 > 0 || self.sent == 0,
        }
    }

    /// Drops a base that is about to become ambiguous.
    pub(super) fn sweep(&mut self, resolved: u32, now: u64) {
        self.settle(resolved);
        if self.base(now).is_some_and(|base| now - base > SWEEP_TICKS) {
            self.rebase(None);
        }
    }
}

/// The pairs of one actor, sorted by lane.
#[derive(Debug, Default)]
pub(super) struct Pairs {
    /// Most actors of a large world have one viewer at most, which then needs no allocation.
    pub(super) list: SmallVec<[Pair; 1]>,
    /// Where this tick's records of the actor start in the cache, if there are any.
    pub(super) cached: u32,
}

impl Pairs {
    #[inline]
    pub(super) fn search(&self, lane: u16) -> Result<usize, usize> {
        // Where every client sees the actor, a lane is its own index.
        match self.list.get(usize::from(lane)).or(self.list.last()) {
            Some(pair) if pair.lane == lane => Ok(usize::from(lane).min(self.list.len() - 1)),
            Some(pair) if pair.lane < lane => Err(self.list.len()),
            _ => self.list.binary_search_by_key(&lane, |pair| pair.lane),
        }
    }

    #[inline]
    pub(super) fn get_mut(&mut self, lane: u16) -> Option<&mut Pair> {
        self.search(lane).ok().map(|at| &mut self.list[at])
    }

    pub(super) fn insert(&mut self, at: usize, pair: Pair) {
        if self.list.len() == self.list.capacity() {
            // Doubling would waste more memory than all else that is kept for a pair.
            self.list.reserve_exact(self.list.len() / 8 + 3);
        }
        self.list.insert(at, pair);
    }

    pub(super) fn remove(&mut self, lane: u16) -> Option<Pair> {
        let pair = self.list.remove(self.search(lane).ok()?);
        if self.list.capacity() > 2 * self.list.len() + 8 {
            self.list.grow(self.list.len() + 4);
        }
        Some(pair)
    }
}
