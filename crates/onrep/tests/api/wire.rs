//! The bytes on the wire are those of `docs/wire.md`. A change to them needs a new wire version.

use std::io::Write;
use std::time::Duration;

use onrep::link::Channel;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Level, RejectReason, ReplyError};

use crate::bad_input::level_messages::{destroyed, loaded, report, unloaded};
use crate::bad_input::tap::{Bits, Tap};

#[derive(Actor, Default)]
struct Lamp {
    #[rep]
    level: u16,
    #[rep]
    tags: Vec<u32>,
    #[rep(owner_only)]
    note: String,
}

#[onrep::rpcs]
impl Lamp {
    #[server(reliable, validate = allow)]
    fn dim(&mut self, cx: &mut Context<Self>, by: i16);

    #[multicast(unreliable)]
    fn blink(&mut self, cx: &mut Context<Self>);

    fn allow(&self, _: &Context<Self>, _: &i16) -> Verdict {
        Verdict::Accept
    }
}

const PLAYER: ClientId = ClientId::new(7);

struct Session {
    net: Harness,
    client: Client,
    up: Tap,
    down: Tap,
    /// Dropping a stream's event would close the stream.
    events: Vec<ClientEvent>,
    listing: String,
}

impl Session {
    fn new(protocol: &Protocol) -> Self {
        let (mut net, (up, down)) = (Harness::new(protocol), Tap::pair());
        net.set_tick(Duration::from_millis(10));
        net.server().add_connection(down.clone());
        let client = Client::new(protocol, up.clone(), ClientConfig::default().token("7"));
        Self { net, client, up, down, events: Vec::new(), listing: String::new() }
    }

    fn list(&mut self, mark: char, end: &Tap) -> Vec<Vec<u8>> {
        let mut sent = std::mem::take(&mut end.lock().sent);
        for (channel, message) in &mut sent {
            if (*channel, message[0]) == (Channel::Ordered, 3) {
                message[1..25].fill(0);
            }
            let mut lead = format!("{mark} {}", format!("{channel:?}").to_lowercase());
            for line in message.chunks(28) {
                let hex: String = line.iter().map(|byte| format!(" {byte:02x}")).collect();
                self.listing += &format!("{:11}{hex}\n", std::mem::take(&mut lead));
            }
        }
        sent.into_iter().map(|sent| sent.1).collect()
    }

    /// One tick and one frame. Gives the messages of the server, and those that the client sent.
    fn step(&mut self, what: &str) -> [Vec<Vec<u8>>; 2] {
        self.listing += &format!("# {what}\n");
        let mut up = self.list('>', &self.up.clone());
        self.net.step();
        let down = self.list('<', &self.down.clone());
        self.client.receive(self.net.now());
        self.events.extend(std::iter::from_fn(|| self.client.next_event()));
        self.client.send(self.net.now());
        up.extend(self.list('>', &self.up.clone()));
        [down, up]
    }

    /// Checks that the client hangs up on a datagram, and why.
    #[track_caller]
    fn assert_malformed(&mut self, datagram: Bits, naming: &str) {
        self.down.forge(Channel::Datagram, &datagram.bytes());
        self.step("");
        let is_end = |event: &ClientEvent| matches!(event, ClientEvent::Disconnected(reason) if reason.text().contains(naming));
        assert!(self.events.iter().any(is_end), "{:?}", self.events);
    }
}

#[track_caller]
fn assert_sent(sent: &[Vec<u8>], message: Bits) {
    assert!(sent.contains(&message.bytes()), "{:02x?} is not in {sent:02x?}", message.bytes());
}

fn fingerprint(bytes: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

fn hello(name: &str, parts: &[(&str, &str)]) -> Bits {
    let first = [("the protocol's name", name), ("the limits", "16777216,1048576,64,16777216,32")];
    let mut out = Bits::kind(1).number(2).bits(0, 2).bits(0, 8).count(parts.len() as u64 + 2);
    for (name, text) in first.iter().chain(parts) {
        out = out.text(name).bits(fingerprint(text.as_bytes()), 64);
    }
    out.text("7").bits(0, 1)
}

fn header(seq: u64, tick: u64) -> Bits {
    Bits::default().bits(0, 1).bits(seq, 15).bits(tick, 16)
}

/// Slot 0 as a packet's first record, and its shape: control bits as they are read.
fn first_record(header: Bits, controls: &[(u64, u32)]) -> Bits {
    let length = controls.iter().map(|control| u64::from(control.1)).sum();
    controls.iter().fold(header.bits(1, 1).bits(length, 5), |out, it| out.bits(it.0, it.1))
}

#[test]
fn the_example_session_has_its_documented_bytes() {
    let mut session = Session::new(&Protocol::builder("demo").actor::<Lamp>().build().unwrap());
    let lamp = Lamp { level: 300, tags: vec![1, 2, 3], note: "hi".into() };
    let lamp = session.net.world().spawn_with(lamp, Spawn::new().owner(PLAYER)).unwrap();
    let [down, up] = session
        .step(r#"client 7 logs in and owns Lamp { level: 300, tags: [1, 2, 3], note: "hi" }"#);
    let parts = [
        ("actor Lamp", ""),
        ("field Lamp.level", "0/0:u16"),
        ("field Lamp.tags", "0/0:list[u32]"),
        ("field Lamp.note", "1/0:text[u8]"),
        ("call Lamp::dim", "0/1:(/0/0:i16,)by,"),
        ("call Lamp::blink", "2/0:()"),
    ];
    assert_sent(&up, hello("demo", &parts));
    let full =
        first_record(header(0, 1), &[(1, 1), (0, 1), (3, 2)]).number(1).bits(1, 1).bits(300, 16);
    let full = (1..=3).fold(full.count(3), |out, tag| out.bits(0, 2).bits(tag, 8));
    assert_sent(&down, full.text("hi"));
    assert_sent(&up, Bits::kind(7).number(1).gamma(2).gamma(1));

    session.net.world()[lamp].level += 1;
    session.net.world()[lamp].tags.push(4);
    let [down, _] = session.step("level becomes 301 and 4 is pushed");
    let shape = [(0, 1), (1, 1), (0, 2), (1, 1), (1, 1), (0, 1)];
    let batch = first_record(header(1, 2), &shape).bits(301, 2).count(0).count(22);
    assert_sent(&down, batch.bits(3, 2).count(3).count(0).bits(0, 2).bits(4, 8).bits(0, 3));

    session.client.world_mut().call(lamp).dim(-2).unwrap();
    session.net.world().call(lamp).blink().unwrap();
    let [_, up] = session.step("blink() and dim(-2)");
    assert_sent(&up, Bits::kind(15).number(1).bits(0, 1).bits(0, 1).bits(3, 8));

    let mut stream = session.net.server().open_stream(PLAYER, "map").unwrap();
    stream.write_all(b"ok").unwrap();
    stream.finish();
    session.step(r#"the server opens the stream "map""#);
    let [down, _] = session.step(r#"it sends "ok" and finishes"#);
    assert_sent(&down, Bits::kind(29).bits(2, 3).number(0).number(2));
    session.events.clear();

    session.net.world()[lamp].note = "bye".into();
    session.net.world().despawn(lamp).unwrap();
    let [down, _] =
        session.step(r#"the reader closes; note becomes "bye" and the lamp is despawned"#);
    // The tick, then the first entry's reason, slot and age. Its last record follows.
    let start = Bits::kind(21).number(6).bits(0, 2).count(0).count(0).bytes();
    assert!(down.iter().any(|message| message.starts_with(&start[..3])));

    let page = include_str!("../../../../docs/wire.md").replace('\r', "");
    assert!(page.contains(&format!("```text\n{}```", session.listing)), "\n{}", session.listing);
}

#[derive(Replicate, Default)]
enum Tree {
    #[default]
    Leaf,
    Node(char, Box<Tree>),
}

#[derive(Actor, Default)]
struct Ship {
    #[rep(interpolate, quantise = 0.5)]
    x: f32,
    #[rep(angle = 6)]
    yaw: f32,
    #[rep(rotation = 4)]
    facing: [f32; 4],
    #[rep(skip_owner)]
    paint: u8,
    #[rep]
    tree: Tree,
    #[rep]
    cargo: std::collections::BTreeMap<i8, Option<bool>>,
}

impl Predict for Ship {
    type Input = i8;
    const STEP: Duration = Duration::from_millis(10);

    fn validate(&self, _: &i8) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, input: &i8, _: &World) {
        self.x += f32::from(*input);
    }
}

#[test]
fn other_forms_times_and_inputs_have_their_documented_bytes() {
    let mut session = Session::new(&Protocol::builder("sea").predicted::<Ship>().build().unwrap());
    let ship = Ship {
        x: -1.5,
        yaw: -std::f32::consts::FRAC_PI_2,
        facing: [0.6, 0.0, 0.8, 0.0],
        paint: 9,
        tree: Tree::Node('a', Box::default()),
        cargo: [(2, None), (1, Some(true))].into(),
    };
    let ship = session.net.world().spawn_with(ship, Spawn::new().owner(PLAYER)).unwrap();
    let [down, up] = session.step("");
    let tree = |inner| format!("enum(Leaf/0/0:(),Node/0/0:(/0/0:char,/0/0:box[{inner}],),)");
    let exact = "(/2/0:i32,/2/0:i32,/2/0:(/2/0:i32,/2/0:i32,/2/0:i32,/2/0:i32,),)";
    let parts = [
        ("actor Ship", ""),
        ("field Ship.x", "0/0:f32step3fe0000000000000"),
        ("field Ship.yaw", "0/0:f32angle6"),
        ("field Ship.facing", "0/0:(/0/0:bits2,/0/0:bits4,/0/0:bits4,/0/0:bits4,)"),
        ("field Ship.paint", "0/1:u8"),
        ("field Ship.tree", &format!("0/0:{}", tree(tree("^0".to_owned())))),
        ("field Ship.cargo", "0/0:map[(/0/0:i8,/0/0:enum(None/0/0:(),Some/0/0:bool,),)]"),
        ("interpolation of Ship", "0/0:u8"),
        ("interpolation of Ship", "0/0:u16"),
        ("interpolation of Ship", "0/0:u8"),
        (
            "prediction of Ship",
            &format!("2/0:(last/2/0:u16,possession/2/0:u16,exact/2/0:{exact},)"),
        ),
        ("input of Ship", "10000000:i8"),
    ];
    assert_sent(&up, hello("sea", &parts));
    let full = first_record(header(0, 1).bits(0, 24), &[(1, 1), (0, 1), (3, 2)]).number(1);
    let floats = full.bits(0, 2).bits(5, 8).bits(48, 6).bits(1, 2).bits(6, 4).bits(0, 8);
    let tree = floats.bits(1, 1).bits(0, 2).bits(97, 8).bits(0, 1);
    let cargo = tree.count(2).bits(1, 8).bits(0b11, 2).bits(2, 8).bits(0, 1);
    let input = cargo.bits(0, 8).bits(0, 9).bits(0, 8).bits(0, 9).bits(1 << 1, 9);
    // Only the rotation is off its grid: its x arrives as 6 units of 1 / (√2 × 7).
    let sent_x = 6.0 / (std::f64::consts::SQRT_2 * 7.0);
    let sent_z = (1.0 - sent_x * sent_x).sqrt();
    let residual =
        |exact: f32, sent: f64| u64::from(exact.to_bits().abs_diff((sent as f32).to_bits()));
    let exact = input.bits(0, 10).bits(0, 10);
    let exact = exact.bits(2, 2).bits(2 * residual(0.6, sent_x) - 1, 24).bits(0, 10);
    assert_sent(&down, exact.bits(2, 2).bits(2 * residual(0.8, sent_z), 24).bits(0, 10));

    session.client.input(ship, -1).unwrap();
    let possession = |kind| Bits::kind(kind).number(1).bits(1 << 1, 9);
    let header = possession(27).bits(1, 16).number(0).bits(1, 8);
    // It differs, has a time of its own, and is whole, with the handle 0.
    let time = session.client.drawn_time(ship).unwrap().as_millis() as u64;
    let input = header.bits(0b11, 2).number(time).bits(1, 1).bits(0, 6).bits(255, 8);
    assert_sent(&session.step("")[1], input);

    session.step("");
    session.net.world().clear_owner(ship).unwrap();
    assert_sent(&session.step("")[0], possession(33).bits(1, 16).bits(1, 2));
}

#[derive(Actor, Default)]
struct Puck {
    #[rep(quantise = 1.0)]
    place: [f32; 3],
}

#[test]
fn kept_and_exact_records_have_their_documented_bytes() {
    let mut session = Session::new(&Protocol::builder("rink").actor::<Puck>().build().unwrap());
    let puck = session.net.world().spawn(Puck { place: [100.0, 0.0, 7.0] }).unwrap();
    session.step("");
    let mut move_to = |x, y| {
        session.net.world()[puck].place = [x, y, 7.0];
        let [down, _] = session.step("");
        assert_eq!(session.client.world()[puck].place, [x, y, 7.0]);
        down
    };

    // It has now changed twice, so its states are kept, but none is yet there to start from.
    let kept_delta = [(3, 2), (0, 4), (0, 1), (1, 1), (0, 2), (1, 1), (0, 2), (0, 1)];
    assert_sent(
        &move_to(101.0, 1.0),
        first_record(header(1, 2), &kept_delta).bits(101, 2).bits(1, 2),
    );

    // Age 1, no earlier state, x and y alone, and nothing else. The errors are 5 and -20.
    let exact = |gap| [(3, 2), (1, 4), (gap, 2), (0, 1), (0b011, 3), (0, 1)];
    let top_five = first_record(header(2, 3), &exact(0)).bits(0b10, 2).bits(0b11, 2);
    let y_leads = top_five.bits(1, 1);
    let errors = y_leads.bits(2, 2).bits(0, 1).bits(5, 2).bits(1, 1).bits(20, 4);
    assert_sent(&move_to(106.0, -19.0), errors);

    // The trend is exactly right, so the top is 0.
    let top_zero = first_record(header(3, 4), &exact(1)).bits(0b10, 2).bits(0b10, 2);
    assert_sent(&move_to(111.0, -39.0), top_zero);
}

#[derive(Actor, Default)]
struct Panel {
    #[rep]
    switches: Switches,
}

#[derive(Replicate, Default)]
#[rustfmt::skip]
struct Switches(
    bool, bool, #[rep(save_only)] u8, bool, bool, bool, bool, bool, bool, bool,
    bool, bool, bool, bool, bool, bool, bool, bool,
);

#[test]
fn a_wide_struct_lists_its_changed_fields_while_they_are_few() {
    let mut session = Session::new(&Protocol::builder("wide").actor::<Panel>().build().unwrap());
    let panel = session.net.world().spawn(Panel::default()).unwrap();
    session.step("");
    let switches = &mut session.net.world()[panel].switches;
    switches.3 = true;
    switches.17 = true;
    let listed = [(0, 1), (1, 1), (2, 5), (1, 1), (16, 5), (0, 1)];
    assert_sent(&session.step("")[0], first_record(header(1, 2), &listed).bits(0b11, 2));

    let switches = &mut session.net.world()[panel].switches;
    switches.0 = true;
    switches.1 = true;
    switches.3 = false;
    let masked = [(0, 1), (0, 1), (0b111, 17)];
    assert_sent(&session.step("")[0], first_record(header(2, 3), &masked).bits(0b011, 3));
    let seen = &session.client.world()[panel].switches;
    assert_eq!([seen.0, seen.1, seen.3, seen.4, seen.17], [true, true, false, false, true]);

    // Positions that are past the end, or that do not rise.
    for positions in [&[17][..], &[4, 4]] {
        let mut session =
            Session::new(&Protocol::builder("wide").actor::<Panel>().build().unwrap());
        session.net.world().spawn(Panel::default()).unwrap();
        session.step("");
        let mut record = first_record(header(1, 2), &[(0, 1), (1, 1)]);
        for position in positions {
            record = record.bits(*position, 5).bits(0b11, 2);
        }
        session.assert_malformed(record, "position is out of range");
    }
}

#[test]
fn an_exact_record_from_a_state_that_was_not_kept_ends_the_session() {
    let mut session = Session::new(&Protocol::builder("rink").actor::<Puck>().build().unwrap());
    session.net.world().spawn(Puck::default()).unwrap();
    session.step("");
    let exact = first_record(header(1, 2), &[(3, 2), (1, 4), (0, 2), (1, 1), (0, 1)]);
    session.assert_malformed(exact.bits(0b10, 2).bits(0b10, 2), "was not kept");
}

#[derive(Replicate, Default)]
struct Till;

#[onrep::rpcs(component)]
impl Till {
    #[client(reliable)]
    fn count(&mut self, _: &mut Context) -> u8 {
        9
    }
}

#[derive(Actor, Default)]
struct Stall {
    #[rep]
    till: Till,
}

#[onrep::rpcs]
impl Stall {
    #[server(reliable, validate = may_buy)]
    fn buy(&mut self, _: &mut Context<Self>, item: u8) -> Result<u8, bool> {
        Ok(item + 1)
    }

    fn may_buy(&self, _: &Context<Self>, item: &u8) -> Verdict {
        Verdict::require(*item > 0, "sold out")
    }
}

/// Its name sorts first, and its history would add a time to each call if it were shared.
#[derive(Actor, Default)]
#[actor(local, history = 0.5)]
struct Smoke {
    #[rep(interpolate)]
    height: f32,
}

#[test]
fn replies_components_and_local_types_have_their_documented_bytes() {
    let protocol = Protocol::builder("fair").actor::<Smoke>().actor::<Stall>().build().unwrap();
    let mut session = Session::new(&protocol);
    let stall = session.net.world().spawn_with(Stall::default(), Spawn::new().owner(PLAYER));
    let stall = stall.unwrap();
    let result = "enum(Ok/0/0:(/0/0:u8,),Err/0/0:(/0/0:bool,),)";
    let parts = [
        ("actor Stall", ""),
        ("field Stall.till", "0/0:()"),
        ("call Stall::buy", &format!("0/1:(/0/0:u8,)item,->{result}")),
        ("call Till::count", "1/1:()->u8"),
    ];
    assert_sent(&session.step("")[1], hello("fair", &parts));

    // There is one shared type, which takes no bits.
    let call = |position, number| Bits::kind(15).number(1).bits(position, 1).number(number);
    let reply = |position, number| Bits::kind(43).bits(position, 1).number(number);
    let mut replies = [4, 0].map(|item| session.client.world_mut().call(stall).buy(item).unwrap());
    let _counted = session.net.world().call_component::<Till>(stall).count().unwrap();
    let [down, up] = session.step("");
    assert_sent(&up, call(0, 0).bits(4, 8));
    assert_sent(&up, call(0, 1).bits(0, 8));
    assert_sent(&down, call(1, 0));
    assert_sent(&up, reply(1, 0).bits(0, 1).bits(9, 8));

    let [down, _] = session.step("");
    assert_sent(&down, reply(0, 0).bits(0, 1).bits(0, 1).bits(5, 8));
    assert_sent(&down, reply(0, 1).bits(1, 1).bits(7, 3).text("sold out"));
    assert_eq!(replies[0].try_take(), Some(Ok(Ok(5))));
}

#[test]
fn each_code_of_a_reply_gives_its_documented_error() {
    let mut session = Session::new(&Protocol::builder("fair").actor::<Stall>().build().unwrap());
    let stall = session.net.world().spawn_with(Stall::default(), Spawn::new().owner(PLAYER));
    session.step("");
    let stall = stall.unwrap();
    let rejections = [
        RejectReason::Gone,
        RejectReason::NotOwner,
        RejectReason::NonFinite,
        RejectReason::Busy,
        RejectReason::Unsupported,
        RejectReason::Dropped("why".into()),
    ];
    let errors = [ReplyError::Unanswered, ReplyError::Unsendable].into_iter();
    for (code, error) in (0..).zip(errors.chain(rejections.map(ReplyError::Rejected))) {
        let mut reply = session.client.world_mut().call(stall).buy(1).unwrap();
        let forged = Bits::kind(43).bits(0, 1).number(code).bits(1, 1).bits(code, 3);
        let forged = if code < 7 { forged } else { forged.text("why") };
        session.down.forge(Channel::Ordered, &forged.bytes());
        session.step("");
        assert_eq!(reply.try_take(), Some(Err(error)));
    }
}

#[test]
fn levels_eras_and_respawns_have_their_documented_bytes() {
    let mut session = Session::new(&Protocol::builder("demo").actor::<Lamp>().build().unwrap());
    let docks = Level::new("docks");
    let placed = || Spawn::new().level_key("lamp").in_level(docks);
    let lamp = session.net.world().spawn_with(Lamp::default(), placed().owner(PLAYER)).unwrap();
    let hash = fingerprint(b"docks\xfflamp");
    let id = 1 << 62 | (hash ^ hash >> 62) & ((1 << 62) - 1);
    assert_eq!(lamp.id(), id);
    assert_sent(&session.step("")[0], loaded(1, "docks"));

    session.client.world_mut().spawn_with(Lamp::default(), placed()).unwrap();
    session.net.world().call(lamp).blink().unwrap();
    let [_, up] = session.step("");
    assert_sent(&up, report(1, true));

    // The entry for its slot comes first, and one datagram of calls has gone before.
    session.net.world().despawn(lamp).unwrap();
    let slot = Bits::kind(21).number(3).bits(0, 2).count(0).count(0).count(0).bits(1, 1);
    let [down, up] = session.step("");
    assert_sent(&down, destroyed(slot, id, Some(1), Some([1, 1])));
    assert_sent(&up, Bits::kind(23).number(3));
    assert_sent(&down, Bits::kind(53).number(1).number(0));

    // A respawn has the same id, and the value of every field, even one that is as it was placed.
    let again = Lamp { level: 5, ..Lamp::default() };
    session.net.world().spawn_with(again, placed().owner(PLAYER).respawn()).unwrap();
    let full = first_record(header(1, 4), &[(1, 1), (0, 1), (3, 2), (0, 1), (1, 1)]).number(id);
    assert_sent(&session.step("")[0], full.bits(0, 1).bits(5, 8).count(0).count(0));

    session.client.world_mut().call(lamp).dim(0).unwrap();
    let call = Bits::kind(45).number(1).number(id).bits(0, 1).bits(0, 9);
    assert_sent(&session.step("")[1], call);

    session.net.world().unload_level(docks);
    let [down, up] = session.step("");
    assert_sent(&down, unloaded(1, [2, 1], 6, &[(0, 1)]));
    assert_sent(&up, Bits::kind(23).number(4));
}

#[derive(Actor, Default)]
struct Hand {
    #[rep(owner_only)]
    owners: u8,
    #[rep(skip_owner)]
    others: u8,
    #[rep(autonomous_only)]
    drivers: u8,
    #[rep(simulated_only)]
    watchers: u8,
}

#[test]
fn a_spectators_view_has_its_documented_bytes() {
    let mut session = Session::new(&Protocol::builder("cards").actor::<Hand>().build().unwrap());
    session.step("");
    let watched = ClientId::new(8);
    let hand = Hand { owners: 1, others: 2, drivers: 3, watchers: 4 };
    session.net.world().spawn_with(hand, Spawn::new().owner(watched)).unwrap();
    session.net.world().spectate(PLAYER, Some(watched));
    let full = first_record(header(0, 2), &[(1, 1), (0, 1), (2, 2)]).number(1);
    assert_sent(&session.step("")[0], full.bits(1, 8).bits(2, 8).bits(4, 8));
}
