//! Guarantee 4, on the bytes themselves. Each marker is a number that is written once, to one
//! field of one actor, and that can be told from other bits at any offset.

use crate::actors::Thing;
use crate::model::{Actor, Model, Rights};

const MAGIC: u64 = 0xc9_5a3e_71b7;
const MAGIC_BITS: u32 = 40;

/// The field that a marker was written to.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Badge,
    Pocket,
    Plan,
    Chest,
    Rumour,
    Steering,
    Trail,
    Birthmark,
    Heirloom,
    Karma,
}

#[derive(Default)]
pub struct Secrets {
    markers: Vec<(usize, Place)>,
}

/// Adds the markers in a message to `found`.
pub fn scan(message: &[u8], found: &mut Vec<u64>) {
    // At any offset, the magic covers two whole bytes.
    let pairs: [u16; 8] = std::array::from_fn(|shift| (MAGIC >> (8 - shift)) as u16);
    for start in 0..message.len().saturating_sub(7) {
        if pairs.contains(&u16::from_le_bytes([message[start + 1], message[start + 2]])) {
            let bytes = message[start..].iter().take(9).rev();
            let window = bytes.fold(0, |window, byte| window << 8 | u128::from(*byte));
            let words = (0..8).map(|shift| (window >> shift) as u64);
            found.extend(words.filter(|word| word % (1 << MAGIC_BITS) == MAGIC));
        }
    }
}

/// The markers that a client sees in a field, or `None` if it has no right to the field.
fn seen(actor: &Actor, state: &Thing, rights: Rights, place: Place, marker: u64) -> Option<bool> {
    match place {
        Place::Badge => Some(state.badge == marker),
        Place::Pocket => rights.owner.then(|| state.pocket.marks.contains(&marker)),
        Place::Plan => rights.teammate.then(|| state.plan.marks.contains(&marker)),
        Place::Chest => state.open.then(|| state.chest.marks.contains(&marker)),
        Place::Rumour => (!rights.owner).then_some(state.rumour == marker),
        Place::Steering => rights.autonomous.then_some(state.steering == marker),
        Place::Trail => (!rights.autonomous).then_some(state.trail == marker),
        Place::Birthmark => Some(state.birthmark == marker),
        Place::Heirloom => Some(actor.heirloom(state, rights) == marker),
        Place::Karma => None,
    }
}

impl Secrets {
    pub fn mint(&mut self, actor: usize, place: Place) -> u64 {
        self.markers.push((actor, place));
        // The top bit keeps a variable-length code from shortening it.
        1 << 63 | (self.markers.len() as u64 - 1) << MAGIC_BITS | MAGIC
    }

    fn find(&self, marker: u64) -> Option<(usize, Place)> {
        self.markers.get((marker << 1 >> 1 >> MAGIC_BITS) as usize).copied()
    }

    /// The actor that a number was written to, if it is a marker.
    pub fn holder_of(&self, number: u64) -> Option<usize> {
        let (actor, _) = self.find(number).filter(|_| number % (1 << MAGIC_BITS) == MAGIC)?;
        Some(actor)
    }

    /// Whether a client with these rights sees a marker in this state of its holder.
    pub fn is_shown(&self, marker: u64, holder: &Actor, state: &Thing, rights: Rights) -> bool {
        let (_, place) = self.find(marker).unwrap();
        seen(holder, state, rights, place, marker) == Some(true)
    }

    /// Checks a marker that was handed to a client's transport in the last tick. The client must
    /// have a right to the field now, and the marker must have been there while it had that right
    /// without a break, since a delta can replay edits that were later undone.
    pub fn check(&self, model: &Model, client: usize, marker: u64) {
        let Some((index, place)) = self.find(marker) else { return };
        let (actor, now) = (&model.actors[index], model.tick() - 1);
        let at = |tick: usize| {
            let (frame, rights) = (actor.frame(tick)?, actor.rights(tick, client)?);
            let sees = |tick| seen(actor, &actor.frame(tick)?.state, rights, place, marker);
            Some(sees(tick)? || (frame.oldest..tick).any(|held_back| sees(held_back) == Some(true)))
        };
        assert!(
            (0..=now).rev().map_while(at).any(|seen| seen),
            "guarantee 4: at tick {now} client {client} was sent {marker} from {place:?} of actor {index}"
        );
    }
}
