//! What each kind of message from the server does.
//!
//! Each kind is taken only on the channels that a server sends it on, and anything else ends the
//! session. A message with many records or calls is only opened here: `inbound.rs` steps through it.

use std::time::Duration;

use super::Client;
use super::connection::{ConnectionState, LoginWait, PacketNumbers};
use super::ends::EndsPlace;
use super::inbound::{PacketPlace, Reading};
use crate::link::{Arrival, Channel, Connection, Redirect};
use crate::replicas::slots::Address;
use crate::replicas::{Applied, ClientEvent};
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, Shape};
use crate::wire::messages::{
    Await, Gone, Kind, LevelChange, LevelSynced, Pong, PossessionEnd, Receipt, RecordHeader,
    TimeScale, UNEXPECTED, UnreliableCalls, Welcome,
};
use crate::wire::packet::{Moment, read_header};
use crate::world::World;

impl Client {
    /// Applies the message in `self.message`, or starts to.
    pub(super) fn apply_message(&mut self, arrival: Arrival) -> Decoded<Applied> {
        let connection = self.connection.as_mut().ok_or(UNEXPECTED)?;
        if !connection.is_accepted {
            self.await_welcome(arrival)?;
            return Ok(Applied::Nothing);
        }
        let (kind, mut reader) = Kind::of(&self.message)?;
        match (kind, arrival.channel) {
            (Kind::State, Channel::Datagram) => self.open_packet(arrival.at)?,
            (Kind::Record, Channel::Ordered | Channel::Unordered) => {
                return self.apply_reliable_record(arrival.at);
            }
            (Kind::Await, Channel::Ordered) => connection.gate.wait_for(Await::read(&mut reader)?),
            (Kind::Gone, Channel::Ordered) => {
                let moment = Moment::read(&mut reader, present_moment(connection, &self.world))?;
                self.reading = Reading::Ends(EndsPlace::new(moment, arrival.at, reader.position));
            }
            (Kind::PossessionEnd, Channel::Ordered) => {
                let end = PossessionEnd::read(&mut reader)?;
                return self.apply_gone(Gone::Possession(end), None);
            }
            (Kind::LevelLoaded | Kind::LevelUnloaded, Channel::Ordered) => {
                let change = LevelChange::read(kind, &mut reader)?;
                return self.apply_gone(Gone::Level(Box::new(change)), None);
            }
            (Kind::LevelSynced, Channel::Ordered) => {
                let synced = LevelSynced::read(&mut reader)?;
                return Ok(self.replicas.sync_level(&mut self.world, synced));
            }
            (Kind::Call, Channel::Ordered) => return self.run_call(0..self.message.len(), false),
            (Kind::Reply, Channel::Ordered) => self.take_reply()?,
            (Kind::UnreliableCalls, Channel::Datagram) => {
                let UnreliableCalls { seq, calls } = UnreliableCalls::read(&mut reader)?;
                let is_new = connection.calls_in.insert(seq);
                if is_new && !calls.is_empty() {
                    self.reading = Reading::Calls {
                        start: self.message.len() - calls.len(),
                        is_overtaken: seq < connection.first_call_of_era,
                    };
                }
            }
            (Kind::Pong, Channel::Datagram) => {
                connection.clock.pong(Pong::read(&mut reader)?, arrival.at);
                // If the game time has to jump, the rest of this frame should see it.
                self.advance_time(self.now);
            }
            (Kind::TimeScale, Channel::Ordered) => {
                self.world.follow_scale(TimeScale::read(&mut reader)?);
                self.advance_time(self.now);
                self.record_time();
            }
            (Kind::Redirect, Channel::Ordered) => {
                connection.redirect = Some(Redirect::read(&mut reader)?)
            }
            (Kind::Synced, Channel::Ordered) => {
                connection.is_synced = true;
                self.replicas.set_synced(true);
                return Ok(Applied::Event(ClientEvent::Synced));
            }
            (Kind::Stream, Channel::Ordered | Channel::Unordered) => {
                let opened = connection.streams.receive(&mut reader, self.protocol.limits())?;
                if let Some(stream) = opened {
                    return Ok(Applied::Event(ClientEvent::Stream(stream)));
                }
            }
            _ => return Err(UNEXPECTED),
        }
        Ok(Applied::Nothing)
    }

    /// Takes a message on a connection that is not accepted yet.
    fn await_welcome(&mut self, arrival: Arrival) -> Decoded<()> {
        let connection = self.connection.as_mut().ok_or(UNEXPECTED)?;
        if arrival.channel != Channel::Ordered {
            return connection.early.keep(arrival, &self.message);
        }
        connection.login = LoginWait::Read;
        match Kind::of(&self.message)? {
            (Kind::LoginSeen, _) => {}
            (Kind::Redirect, mut reader) => {
                connection.redirect = Some(Redirect::read(&mut reader)?)
            }
            (Kind::Welcome, mut reader) => {
                let welcome = Welcome::read(&mut reader)?;
                self.accept_welcome(welcome, arrival.at);
            }
            _ => return Err(UNEXPECTED),
        }
        Ok(())
    }

    /// Reads the header of a state packet that arrived `at`, and starts on its records.
    fn open_packet(&mut self, at: Duration) -> Decoded<()> {
        let connection = self.connection.as_mut().ok_or(UNEXPECTED)?;
        // A short header has no byte for its kind, so it is read from the first bit.
        let mut reader = BitReader::new(&self.message);
        let near = present_moment(connection, &self.world);
        let (seq, moment) = read_header(&mut reader, connection.packets.newest().seq, near)?;
        let is_recent = connection.packets.admit(PacketNumbers { seq, tick: moment.tick });
        if is_recent {
            self.replicas.interpolation.observe(moment, at);
            connection.cursor.restart();
            let place =
                PacketPlace { seq, moment, position: reader.position, may_acknowledge: true };
            self.reading = Reading::Records(place);
        }
        Ok(())
    }

    /// Applies a `Record` message that arrived `at`.
    fn apply_reliable_record(&mut self, at: Duration) -> Decoded<Applied> {
        let session = self.session.as_mut().ok_or(UNEXPECTED)?;
        let connection = self.connection.as_mut().ok_or(UNEXPECTED)?;
        let (_, mut reader) = Kind::of(&self.message)?;
        let near = present_moment(connection, &self.world);
        let RecordHeader { moment, slot, wants_receipt } = RecordHeader::read(&mut reader, near)?;
        self.replicas.interpolation.observe_reliable(moment, at);
        if wants_receipt {
            connection.gate.note_record(slot, moment.tick);
            let receipt = Receipt { slot, tick: moment.tick };
            connection.link.send(Channel::Ordered, receipt.write(&mut self.out));
        }

        let shape = Shape::read(&mut reader)?;
        reader.set_shape(shape);
        let address = Address { slot, moment };
        session.slots.apply(
            &self.protocol,
            &mut self.world,
            &mut self.replicas,
            address,
            &mut reader,
        )
    }
}

/// The moment that the server is at, as far as the client knows. A header has only the low bits of
/// its tick and time, and means the nearest to this.
fn present_moment(connection: &ConnectionState, world: &World) -> Moment {
    Moment {
        tick: connection.packets.newest().tick,
        time: world.schema().is_timed().then_some(world.steady_time()),
    }
}
