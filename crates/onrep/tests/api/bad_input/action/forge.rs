//! The messages of the action zoo, written from `docs/wire.md` alone.

use crate::bad_input::tap::Bits;

/// The largest time or counter that a message may hold.
pub const MAX_COUNTER: u64 = (1 << 62) - 1;
/// Counts of centimetres that stand for these floats.
pub const NAN: i32 = special(f32::NAN);
pub const INFINITY: i32 = special(f32::INFINITY);

const fn special(value: f32) -> i32 {
    let limit = 1 << 23;
    (value.to_bits() - ((limit as f64 * 0.01) as f32).to_bits() + limit) as i32
}

/// In the order of their numbers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Cart,
    Head,
    Pawn,
    Prop,
    Rocket,
}

const TYPE_BITS: u32 = 3;
/// Views. `AUTONOMOUS` alone is a spectator's, who gets the owner's fields but not the autonomous proxy's.
pub const OWNER: u64 = 1;
pub const AUTONOMOUS: u64 = 2;

impl Bits {
    /// A number of a type that has this many bytes.
    fn sized(self, number: u64, bytes: u32) -> Self {
        let extra = (number | 1).ilog2() / 8;
        self.bits(extra.into(), bytes.ilog2()).bits(number, 8 * (extra + 1))
    }

    fn signed(self, number: i32) -> Self {
        self.sized((((number << 1) ^ (number >> 31)) as u32).into(), 4)
    }

    fn pose(self, x: i32, rotation: u64) -> Self {
        self.signed(x).signed(0).signed(0).bits(rotation, 38)
    }

    fn pad(self) -> Self {
        self.bytes().into_iter().fold(Self::default(), |out, byte| out.bits(byte.into(), 8))
    }
}

/// A `Placement`, without its last known place.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place {
    /// In centimetres.
    pub x: i32,
    /// All four parts.
    pub rotation: u64,
    pub parent: u64,
}

impl Place {
    pub fn on(parent: u64, x: i32) -> Self {
        Self { x, rotation: 0, parent }
    }

    fn write(self, out: Bits) -> Bits {
        out.pose(self.x, self.rotation).number(self.parent)
    }
}

/// An actor's whole state. Each type has only some of these fields.
#[derive(Clone, Debug)]
pub struct State {
    pub kind: Type,
    pub view: u64,
    pub id: u64,
    pub place: Place,
    /// The length of its list.
    pub bytes: u64,
    /// Its `time`, `start` and `event`.
    pub stamp: [u64; 3],
    /// The time and the parent, before and after.
    pub switch: [(u64, u64); 2],
    /// The pawn and the serial.
    pub spawn: [u64; 2],
    /// The last input or serial, and then the other two counts of `$input` or `$written`.
    pub counts: [u16; 3],
    pub motion: u8,
    pub period: u16,
    /// Each of its residuals.
    pub residual: i32,
}

impl State {
    pub fn new(kind: Type, id: u64) -> Self {
        Self {
            kind,
            view: 0,
            id,
            place: Place::default(),
            bytes: 0,
            stamp: [0; 3],
            switch: [(0, 0); 2],
            spawn: [0; 2],
            counts: [0; 3],
            motion: 0,
            period: 0,
            residual: 0,
        }
    }

    /// A `Record` message with a full record.
    pub fn record(&self, tick: u64, millis: u64, slot: u64) -> Vec<u8> {
        let header = Bits::kind(17).number(tick).bits(millis, 24).count(slot).bits(0, 1);
        let full = header.bits(0, 5).bits(1, 2).bits(self.kind as u64, TYPE_BITS);
        let mut out =
            self.place.write(full.bits(self.view, 2).number(self.id)).pose(0, 0).bits(0, 1);
        if matches!(self.kind, Type::Head | Type::Prop) {
            out = (0..self.bytes).fold(out.count(self.bytes), |out, _| out.bits(1, 8));
        }
        self.write_internal_fields(out).bytes()
    }

    fn write_internal_fields(&self, mut out: Bits) -> Bits {
        let write_counts = |out: Bits, counts: &[u16]| {
            counts.iter().fold(out, |out, count| out.sized((*count).into(), 2))
        };
        let stamp = if self.kind == Type::Cart { &self.stamp[..2] } else { &self.stamp };
        out = stamp.iter().fold(out, |out, time| out.number(*time));
        if self.kind != Type::Rocket {
            for (time, parent) in self.switch {
                out = Place { parent, ..self.place }.write(out.number(time));
            }
        } else if self.view & (OWNER | AUTONOMOUS) != 0 {
            out = out.number(self.spawn[0]).number(self.spawn[1]);
        }
        let is_autonomous = self.view == OWNER | AUTONOMOUS;
        if self.kind == Type::Head && is_autonomous {
            out = write_counts(out, &self.counts);
        }
        out = out.bits(self.motion.into(), 8).sized(self.period.into(), 2);
        if matches!(self.kind, Type::Cart | Type::Pawn) && is_autonomous {
            out = write_counts(out, &self.counts[..if self.kind == Type::Pawn { 3 } else { 2 }]);
            // Two positions and two rotations.
            out = (0..14).fold(out, |out, _| out.signed(self.residual));
        }
        out
    }
}

/// A `Record` message with a full record of a level actor that is as it was placed.
pub fn as_placed(tick: u64, millis: u64, slot: u64, kind: Type, view: u64, id: u64) -> Vec<u8> {
    let header = Bits::kind(17).number(tick).bits(millis, 24).count(slot).bits(0, 1);
    let full = header.bits(0, 5).bits(1, 2).bits(kind as u64, TYPE_BITS);
    full.bits(view, 2).number(id).bits(0, 2).bytes()
}

/// A `Gone` with one entry, which has no last record.
pub fn gone(tick: u64, millis: u64, slot: u64, reason: u64) -> Vec<u8> {
    let header = Bits::kind(21).number(tick).bits(millis, 24);
    header.bits(reason, 2).count(slot).count(0).count(0).bits(0, 1).bytes()
}

/// `Prop::ring`, to run at `millis`.
pub fn ring(prop: u64, times: u64, millis: u64) -> Vec<u8> {
    let header = Bits::kind(15).number(prop).bits(Type::Prop as u64, TYPE_BITS).bits(0, 1);
    header.count(times).pad().bits(millis, 24).bytes()
}

/// `Head::look`, from a frame that drew `millis`.
pub fn look(head: u64, millis: u64) -> Vec<u8> {
    let header = Bits::kind(15).number(head).bits(Type::Head as u64, TYPE_BITS).bits(0, 1);
    header.pad().bits(millis, 24).bytes()
}

/// What follows the kind of a `TimeScale`, or the flag in a `Welcome`.
fn scale_body(out: Bits, steady: u64, game: u64, scale: f32) -> Bits {
    out.number(steady).number(game).bits(scale.to_bits().into(), 32)
}

pub fn time_scale(steady: u64, game: u64, scale: f32) -> Vec<u8> {
    scale_body(Bits::kind(37), steady, game, scale).bytes()
}

pub fn welcome(time: u64, (steady, game, scale): (u64, u64, f32)) -> Vec<u8> {
    let session = Bits::kind(3).bits(0, 64).bits(0, 64).bits(0, 64).number(9).bits(0, 1);
    let clock = session.number(0).number(0).number(time).number(MAX_COUNTER).bits(1, 1);
    scale_body(clock, steady, game, scale).bytes()
}

pub fn pong(time: u64, held: u64) -> Vec<u8> {
    Bits::kind(11).bits(0, 8).number(time).number(held).bytes()
}

/// An `Inputs` message of a first possession, with one whole and idle input that binds `handle`.
pub fn input(actor: u64, number: u64, handle: u64, [time, view]: [u64; 2], offset: i8) -> Vec<u8> {
    let header = Bits::kind(27).number(actor).sized(1, 2).bits(number, 16).number(0).bits(1, 8);
    let differs = header.bits(offset as u64, 8).bits(1, 1);
    let whole = differs.bits(1, 1).number(time).bits(1, 1).number(view).bits(1, 1).bits(handle, 6);
    whole.sized(0, 2).bits(0, 32).bits(0, 1).bits(0, 8).count(0).bytes()
}

/// An `Inputs` message of a first possession, with 255 that are each as the one before.
pub fn repeated_inputs(actor: u64, first: u64) -> Vec<u8> {
    let header = Bits::kind(27).number(actor).sized(1, 2).bits(first, 16).number(0).bits(255, 8);
    (0..255).fold(header, |out, _| out.bits(0, 9)).bytes()
}

pub fn same_inputs(handle: u64, newest: u64) -> Vec<u8> {
    Bits::kind(39).bits(handle, 6).bits(3, 2).bits(newest, 16).bits(127, 8).bytes()
}

/// A `Writes` of a head's place.
pub fn write_place(actor: u64, serial: u64, millis: u64, overruled: u64, place: Place) -> Vec<u8> {
    let header = Bits::kind(41).number(actor).bits(serial, 16).bits(millis, 16);
    place.write(header.bits(1, 1).sized(overruled, 2)).bits(0, 1).bytes()
}
