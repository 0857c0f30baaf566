//! What waits for the wire of a simulated link, and which of it goes next.
//!
//! Datagrams go first, but leave waiting reliable data a quarter of the wire. Reliable messages go
//! in pieces, so that a large one holds up neither datagrams nor other unordered messages.

use std::collections::VecDeque;

/// Reliable messages are sent, lost and sent again in pieces of this many bytes.
pub(super) const PIECE: usize = 1200;
/// Bytes of datagrams that may pass for each byte of waiting reliable data.
pub(super) const DATAGRAM_SHARE: usize = 3;

/// Some bytes of a message. Only their number matters to the simulation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Part {
    /// The message's key in `Path::transfers`.
    pub transfer: usize,
    pub len: usize,
}

#[derive(Default)]
pub(super) struct Queue {
    pub datagrams: VecDeque<Part>,
    /// Each of these is sent whole before the next begins.
    pub ordered: VecDeque<Part>,
    /// These take turns, a piece each. Lost pieces of any reliable message go to the front.
    pub unordered: VecDeque<Part>,
    /// Which of the two reliable queues gave the last piece. They alternate.
    last_was_unordered: bool,
    /// Bytes of datagrams that have passed waiting reliable data, less three for each byte of that
    /// which has gone since.
    overtaking_bytes: usize,
}

impl Queue {
    pub fn has_reliable(&self) -> bool {
        !self.ordered.is_empty() || !self.unordered.is_empty()
    }

    /// Takes a datagram or one piece of a reliable message.
    pub fn pop(&mut self) -> Option<Part> {
        if !self.has_reliable() {
            return self.pop_datagram_only();
        }
        if self.overtaking_bytes < DATAGRAM_SHARE * PIECE
            && let Some(datagram) = self.datagrams.pop_front()
        {
            self.overtaking_bytes += datagram.len;
            return Some(datagram);
        }
        let piece = self.pop_reliable_piece()?;
        self.overtaking_bytes = self.overtaking_bytes.saturating_sub(DATAGRAM_SHARE * piece.len);
        Some(piece)
    }

    /// Takes a datagram, at a time when no reliable data competes with it.
    pub fn pop_datagram_only(&mut self) -> Option<Part> {
        self.overtaking_bytes = 0;
        self.datagrams.pop_front()
    }

    fn pop_reliable_piece(&mut self) -> Option<Part> {
        let take_unordered = if self.last_was_unordered {
            self.ordered.is_empty()
        } else {
            !self.unordered.is_empty()
        };
        self.last_was_unordered = take_unordered;

        let queue = if take_unordered { &mut self.unordered } else { &mut self.ordered };
        let part = queue.pop_front()?;
        if part.len > PIECE {
            let rest = Part { len: part.len - PIECE, ..part };
            if take_unordered {
                queue.push_back(rest);
            } else {
                queue.push_front(rest);
            }
        }
        Some(Part { len: part.len.min(PIECE), ..part })
    }
}

#[cfg(test)]
mod tests {
    use super::{PIECE, Part, Queue};

    fn pieces(transfer: usize, count: usize) -> Part {
        Part { transfer, len: count * PIECE }
    }

    fn sending_order(mut queue: Queue) -> Vec<usize> {
        std::iter::from_fn(|| queue.pop()).map(|part| part.transfer).collect()
    }

    #[test]
    fn ordered_messages_go_whole_and_unordered_ones_take_turns() {
        let messages = [pieces(1, 2), pieces(2, 2)];
        let ordered = Queue { ordered: messages.into(), ..Queue::default() };
        assert_eq!(sending_order(ordered), [1, 1, 2, 2]);
        let unordered = Queue { unordered: messages.into(), ..Queue::default() };
        assert_eq!(sending_order(unordered), [1, 2, 1, 2]);
    }

    #[test]
    fn the_two_reliable_channels_alternate() {
        let mut queue = Queue::default();
        queue.ordered.push_back(pieces(1, 3));
        queue.unordered.push_back(pieces(2, 2));
        assert_eq!(sending_order(queue), [2, 1, 2, 1, 1]);
    }

    #[test]
    fn datagrams_go_first_but_leave_reliable_data_a_quarter() {
        let mut queue = Queue::default();
        queue.ordered.push_back(pieces(1, 2));
        queue.datagrams.extend([pieces(0, 1); 7]);
        assert_eq!(sending_order(queue), [0, 0, 0, 1, 0, 0, 0, 1, 0]);
    }
}
