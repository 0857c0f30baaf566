//! Applying a `Gone` message.
//!
//! It is read twice: first for the last records of its actors, and then for their ends. So the
//! notifications of one can still look at another that ends with it.

use std::time::Duration;

use super::Client;
use super::inbound::Reading;
use crate::replicas::Applied;
use crate::replicas::slots::Address;
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, Shape};
use crate::wire::messages::{
    DespawnReason, Destroyed, Gone, GoneEntry, LevelChange, NewEra, UNEXPECTED,
};
use crate::wire::packet::Moment;

/// A place among the entries of a `Gone` message.
#[derive(Clone, Copy, Debug)]
pub(super) struct EndsPlace {
    moment: Moment,
    arrived: Duration,
    /// The bits at which the first entry and the next one start.
    first: usize,
    position: usize,
    are_records_applied: bool,
}

impl EndsPlace {
    pub(super) fn new(moment: Moment, arrived: Duration, first: usize) -> Self {
        Self { moment, arrived, first, position: first, are_records_applied: false }
    }
}

impl Client {
    pub(super) fn apply_next_end(&mut self, place: EndsPlace) -> Decoded<Applied> {
        let mut reader = BitReader::new(&self.message);
        reader.position = place.position;
        self.reading = Reading::Nothing;
        let GoneEntry { gone, record, is_last } = GoneEntry::read(&mut reader, place.moment.tick)?;
        if !is_last {
            self.reading = Reading::Ends(EndsPlace { position: reader.position, ..place });
        } else if !place.are_records_applied {
            let again = EndsPlace { position: place.first, are_records_applied: true, ..place };
            self.reading = Reading::Ends(again);
        }

        match gone {
            _ if place.are_records_applied => self.apply_gone(gone, place.moment.time),
            Gone::Slot { slot, .. } if !record.is_empty() => {
                let session = self.session.as_mut().ok_or(UNEXPECTED)?;
                self.replicas.interpolation.observe_reliable(place.moment, place.arrived);
                reader.position = record.start;
                let shape = Shape::read(&mut reader)?;
                reader.set_shape(shape);
                let address = Address { slot, moment: place.moment };
                let world = &mut self.world;
                session.slots.apply(&self.protocol, world, &mut self.replicas, address, &mut reader)
            }
            _ => Ok(Applied::Nothing),
        }
    }

    fn begin_era(&mut self, NewEra { era, next_calls }: NewEra) {
        self.world.hear_of_era(era);
        if let Some(connection) = &mut self.connection {
            connection.first_call_of_era = next_calls;
        }
    }

    /// `time` is that of its message.
    pub(super) fn apply_gone(&mut self, gone: Gone, time: Option<Duration>) -> Decoded<Applied> {
        let session = self.session.as_mut().ok_or(UNEXPECTED)?;
        session.gone_applied += 1;
        match gone {
            Gone::Slot { slot, tick, reason } => {
                let address = Address { slot, moment: Moment { tick, time } };
                let world = &mut self.world;
                session.slots.end(&self.protocol, world, &mut self.replicas, address, reason)
            }
            Gone::Destroyed(Destroyed { id, placing, new_era }) => {
                self.replicas.record(|capture| {
                    capture.end(id.0, DespawnReason::Destroyed);
                    capture.removed(id, placing);
                });
                let applied = self.replicas.remove_from_level(&mut self.world, id, placing);
                if self.replicas.is_end_waiting(&self.world, id) {
                    session.hold_gone_ack(id);
                }
                if let Some(new_era) = new_era {
                    self.begin_era(new_era);
                }
                applied
            }
            Gone::Level(change) => match *change {
                LevelChange::Loaded(level, placing) => {
                    let applied = self.replicas.load_level(&mut self.world, level, placing)?;
                    self.replicas.record(|capture| capture.loaded(level, placing));
                    Ok(applied)
                }
                LevelChange::Unloaded(unloading) => {
                    let (world, events) = (&mut self.world, &mut self.events);
                    session.slots.unload(world, &mut self.replicas, &unloading, events)?;
                    if world.is_announced(unloading.placing) {
                        self.replicas.record(|capture| capture.unloaded(unloading.placing));
                    }
                    self.replicas.unload_level(
                        world,
                        unloading.placing,
                        DespawnReason::Unloaded,
                        events,
                    );
                    self.begin_era(unloading.new_era);
                    Ok(Applied::Nothing)
                }
            },
            Gone::Possession(end) => {
                self.replicas.prediction.end_possession(end);
                Ok(Applied::Nothing)
            }
        }
    }
}
