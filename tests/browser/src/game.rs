//! The actors and calls that the scenarios use.

use std::array;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::time::Duration;

use onrep::prelude::*;

/// The client in the browser. Its id does not fit 32 bits.
pub const PAGE: ClientId = ClientId::new(0x1_0000_0001);
/// The native QUIC client that plays beside it.
pub const NATIVE: ClientId = ClientId::new(2);

/// A reason with characters of two, three and four bytes, and ones that JSON and HTTP escape.
pub const REASON: &str = "Über 速い 🎮 \"a\\b\" <i>%20\r\n\0end";
/// How many reliable calls a scenario makes in a row.
pub const CALLS: u32 = 300;
/// How many inputs the page gives.
pub const INPUTS: u32 = 100;
/// How much state [`stir_motes`] changes.
pub const STIRRED_BYTES: usize = MOTES * size_of::<Mote>();
const MOTES: usize = 12;
/// The least that sending the mural takes.
pub const MURAL_BYTES: usize = 40_000;

/// A reason that is as long as one can be.
pub fn longest_reason() -> String {
    "界".repeat(300)
}

/// The protocol of both sides.
pub fn protocol() -> Protocol {
    let builder = Protocol::builder("browser tests").predicted::<Pawn>();
    builder.actor::<Ledger>().actor::<Mural>().actor::<Mote>().build().expect("a valid protocol")
}

/// Bytes that are the same on every platform for one seed.
pub fn noise(seed: u64, len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

/// A value of each kind whose encoding could depend on the platform.
#[derive(Actor, Clone, Debug, Default)]
pub(crate) struct Ledger {
    #[rep]
    unsigned: u64,
    #[rep]
    signed: i64,
    #[rep]
    widest: (u128, i128),
    #[rep]
    size: usize,
    #[rep]
    offset: isize,
    #[rep]
    single: f32,
    #[rep]
    double: f64,
    #[rep]
    time: Duration,
    #[rep]
    text: String,
    #[rep]
    entries: Vec<Entry>,
    #[rep]
    queue: VecDeque<i64>,
    #[rep]
    set: BTreeSet<u64>,
    #[rep]
    sorted: BTreeMap<String, Vec<u16>>,
    #[rep]
    hashed: HashMap<u64, String>,
}

#[derive(Replicate, Clone, Debug, Default)]
enum Entry {
    #[default]
    Blank,
    Letter(char),
    Sum {
        amount: i64,
        note: Option<String>,
    },
}

/// An actor that is far too large for a datagram.
#[derive(Actor, Default)]
pub(crate) struct Mural {
    #[rep]
    pixels: Vec<u64>,
}

/// An actor that is all new in each tick.
#[derive(Actor, Default)]
pub(crate) struct Mote {
    #[rep]
    pub tick: u32,
    #[rep]
    noise: [u64; 31],
}

/// Spawns the actors that nobody owns.
pub fn spawn_scenery(world: &mut World) {
    world.spawn(Ledger::default()).unwrap();
    let mut rng = fastrand::Rng::with_seed(0);
    world.spawn(Mural { pixels: (0..MURAL_BYTES / 8).map(|_| rng.u64(..)).collect() }).unwrap();
    for _ in 0..MOTES {
        world.spawn(Mote::default()).unwrap();
    }
}

/// Gives every field of the ledger a new value, edits its collections, and paints on the mural.
pub fn edit_scenery(world: &mut World, seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    world.each::<Ledger>(|_, ledger| {
        ledger.unsigned = rng.u64(1 << 32..);
        ledger.signed = rng.i64(..-(1 << 32));
        ledger.widest = (rng.u128(..), rng.i128(..));
        // The ends of what a 32-bit client can hold.
        ledger.size = (u32::MAX - rng.u32(..2)) as usize;
        ledger.offset = (i32::MIN + rng.i32(0..2)) as isize;
        ledger.single = f32::from_bits(rng.u32(..));
        ledger.double = f64::from_bits(rng.u64(..));
        ledger.time = Duration::new(rng.u64(..1 << 33), rng.u32(..1_000_000_000));
        ledger.text.insert(0, rng.char(..));
        let sum = Entry::Sum { amount: rng.i64(..), note: Some(REASON.into()) };
        for entry in [sum, Entry::Letter(rng.char(..)), Entry::Blank] {
            let place = rng.usize(..=ledger.entries.len());
            ledger.entries.insert(place, entry);
        }
        let place = rng.usize(..ledger.entries.len());
        ledger.entries.remove(place);
        ledger.queue.extend([rng.i64(..), rng.i64(..)]);
        ledger.queue.pop_front();
        ledger.set.insert(rng.u64(..));
        ledger.sorted.entry(rng.char('α'..'ω').into()).or_default().push(rng.u16(..));
        // These keys differ only above 32 bits.
        ledger.hashed.insert(rng.u64(..20) << 32, rng.char(..).into());
        ledger.hashed.remove(&(rng.u64(..20) << 32));
    });
    world.each::<Mural>(|_, mural| {
        let start = rng.usize(..mural.pixels.len() - 200);
        mural.pixels[start..start + 200].fill_with(|| rng.u64(..));
    });
}

/// Sets a `usize` field to a value that a 32-bit client cannot hold.
pub fn overflow_usize(world: &mut World) {
    world.each::<Ledger>(|_, ledger| ledger.size = usize::MAX);
}

/// Changes [`STIRRED_BYTES`] of state, in actors that each fit a datagram.
pub fn stir_motes(world: &mut World, tick: u32) {
    let mut rng = fastrand::Rng::with_seed(tick.into());
    world.each::<Mote>(|_, mote| **mote = Mote { tick, noise: array::from_fn(|_| rng.u64(..)) });
}

/// A checksum of all that every client may see, which owes nothing to onrep's own encoding.
pub fn digest(world: &World) -> u32 {
    let mut parts: Vec<Vec<u8>> = Vec::new();
    for (_, ledger) in world.iter::<Ledger>() {
        let mut ledger = ledger.clone();
        let hashed: BTreeMap<_, _> = ledger.hashed.drain().collect();
        parts.push(format!("{ledger:?} {hashed:?}").into());
    }
    for (_, mural) in world.iter::<Mural>() {
        parts.push(bytes_of(&mural.pixels));
    }
    for (_, mote) in world.iter::<Mote>() {
        parts.push([&mote.tick.to_le_bytes()[..], &bytes_of(&mote.noise)].concat());
    }
    for (_, pawn) in world.iter::<Pawn>() {
        parts.push(format!("{} {} {}", pawn.client, pawn.distance, pawn.steps).into());
    }
    parts.sort();
    crc32fast::hash(&parts.concat())
}

fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// What a client owns.
#[derive(Actor, Default)]
pub struct Pawn {
    /// Its owner's id.
    #[rep]
    pub client: u64,
    /// What [`secret_of`] gives for the owner.
    #[rep(owner_only)]
    pub secret: String,
    /// The sum of its inputs.
    #[rep]
    pub distance: f32,
    /// How many inputs it has run.
    #[rep]
    pub steps: u32,
}

/// What only `client` may be told.
pub fn secret_of(client: ClientId) -> String {
    format!("the secret of {client}")
}

impl Predict for Pawn {
    type Input = f32;
    const STEP: Duration = Duration::from_millis(20);

    fn validate(&self, push: &f32) -> Verdict {
        Verdict::require(push.abs() <= 1.0, "pushes too hard")
    }

    fn step(&mut self, push: &f32, _: &World) {
        self.distance += push;
        self.steps += 1;
    }
}

#[onrep::rpcs]
impl Pawn {
    /// A numbered call to the server, whose `load` is [`noise`] of that seed.
    #[server(reliable, validate = allow)]
    pub fn up(&mut self, cx: &mut Context<Self>, number: u32, load: Vec<u8>);

    /// The same to the owner.
    #[client(reliable)]
    pub fn down(&mut self, cx: &mut Context<Self>, number: u32, load: Vec<u8>);

    /// `up`, as a datagram.
    #[server(unreliable, validate = allow)]
    pub fn flash_up(&mut self, cx: &mut Context<Self>, number: u32, load: Vec<u8>);

    /// `down`, as a datagram.
    #[client(unreliable)]
    pub fn flash_down(&mut self, cx: &mut Context<Self>, number: u32, load: Vec<u8>);

    /// Asks the server for a word of the width of its `usize`, with every bit set but these.
    #[server(reliable, validate = allow_mask)]
    pub fn ask_server(&mut self, _: &mut Context<Self>, mask: u64) -> u64 {
        usize::MAX as u64 & !mask
    }

    /// Asks the owner for its `usize`'s width, after this text.
    #[client(reliable)]
    pub fn ask_client(&mut self, _: &mut Context<Self>, text: String) -> String {
        format!("{text}{}", usize::BITS)
    }

    fn allow(&self, _: &Context<Self>, _: &u32, _: &Vec<u8>) -> Verdict {
        Verdict::Accept
    }

    fn allow_mask(&self, _: &Context<Self>, _: &u64) -> Verdict {
        Verdict::Accept
    }
}

/// The numbered calls that one side has received. Each is checked as it comes.
#[derive(Default)]
pub struct Heard {
    /// How many reliable calls, which came once and in order.
    pub reliable: u32,
    /// The numbers of the unreliable ones.
    pub unreliable: BTreeSet<u32>,
}

impl Heard {
    /// Checks a call and counts it.
    pub fn add(&mut self, call: &onrep::Call) {
        let (number, load) = match call.get::<Pawn>().expect("a call on a pawn").1 {
            PawnCall::Up { number, load } | PawnCall::Down { number, load } => {
                assert_eq!(*number, self.reliable, "a reliable call is out of order");
                self.reliable += 1;
                (*number, load)
            }
            PawnCall::FlashUp { number, load } | PawnCall::FlashDown { number, load } => {
                self.unreliable.insert(*number);
                (*number, load)
            }
        };
        assert!(*load == noise(number.into(), load.len()), "call {number} is damaged");
    }
}

/// The load of a numbered call: from nothing to several packets.
pub fn load_of(number: u32) -> Vec<u8> {
    noise(number.into(), number as usize * 37 % 5000)
}
