//! The scenarios on a bare [`Connection`]. Both ends run the same script, so each covers both ways.

use std::collections::BTreeSet;
use std::time::Duration;

use onrep::link::{Channel, Connection, Disconnect, DisconnectKind, MAX_DATAGRAM};

use crate::game::noise;
use crate::side::{Game, Side};

/// One end of a connection, and the messages that have reached it.
pub struct End {
    connection: Box<dyn Connection>,
    received: Vec<(Channel, Vec<u8>)>,
    /// Whether the scenario expects the connection to end. If not, that is a failure at once.
    may_close: bool,
}

impl End {
    /// Takes over a connection.
    pub fn new(connection: impl Connection) -> Self {
        Self { connection: Box::new(connection), received: Vec::new(), may_close: false }
    }

    fn on(&self, wanted: Channel) -> impl Iterator<Item = &[u8]> {
        let messages = self.received.iter().filter(move |(channel, _)| *channel == wanted);
        messages.map(|(_, message)| &message[..])
    }
}

impl Game for End {
    fn frame(&mut self, now: Duration) {
        self.connection.poll(now);
        let mut message = Vec::new();
        while let Some(arrival) = self.connection.recv(&mut message) {
            assert!(arrival.at <= now, "a message arrived at {:?}, after {now:?}", arrival.at);
            self.received.push((arrival.channel, message.clone()));
        }
        if let Some(reason) = self.connection.closed() {
            assert!(self.may_close, "the connection closed: {reason}");
        }
        self.connection.flush(now);
    }
}

/// A message that starts with its number, so that the receiver can check the rest.
fn numbered(number: u32, len: usize) -> Vec<u8> {
    [&number.to_le_bytes()[..], &noise(number.into(), len - 4)].concat()
}

fn number_of(message: &[u8]) -> u32 {
    let number = u32::from_le_bytes(*message.first_chunk().expect("a number"));
    assert!(message == numbered(number, message.len()), "message {number} is damaged");
    number
}

/// Waits until the other end has finished too, so that dropping this one does not fail it.
async fn finish(side: &Side, end: &mut End) {
    end.may_close = true;
    side.meet(end, "finished").await;
}

/// Calls `send` in each frame, until both ends have what they are waiting for.
async fn send_until_both_have(
    side: &Side,
    end: &mut End,
    what: &str,
    mut send: impl FnMut(&mut dyn Connection),
    has_it: impl Fn(&End) -> bool,
) {
    side.until(end, what, |end| {
        send(&mut *end.connection);
        has_it(end)
    })
    .await;
    side.post("received", "");
    while !side.has_note("received") {
        send(&mut *end.connection);
        side.frame(end).await;
    }
}

/// Thousands of unordered messages in one burst, with as many ordered ones between them.
pub async fn many_messages(side: &Side, mut end: End) -> String {
    const COUNT: u32 = 3000;
    let len_of = |number: u32| 4 + number as usize * 13 % 1500;
    for number in 0..COUNT {
        end.connection.send(Channel::Unordered, &numbered(number, len_of(number)));
        end.connection.send(Channel::Ordered, &numbered(number, len_of(number)));
    }
    side.until(&mut end, "every message", |end| end.received.len() >= 2 * COUNT as usize).await;
    finish(side, &mut end).await;

    assert!(end.received.iter().all(|(_, message)| message.len() == len_of(number_of(message))));
    assert!(end.on(Channel::Ordered).map(number_of).eq(0..COUNT), "the order changed");
    let mut unordered: Vec<u32> = end.on(Channel::Unordered).map(number_of).collect();
    unordered.sort();
    assert!(unordered.into_iter().eq(0..COUNT), "an unordered message is missing or repeated");
    String::new()
}

/// A message of 16 MiB on each reliable channel, which is far above every window.
pub async fn huge_messages(side: &Side, mut end: End) -> String {
    let message = numbered(1, 16 << 20);
    end.connection.set_max_message(message.len());
    side.meet(&mut end, "limit set").await;
    for channel in [Channel::Ordered, Channel::Unordered] {
        end.connection.send(channel, &message);
        side.until(&mut end, &format!("16 MiB on {channel:?}"), |end| end.on(channel).count() > 0)
            .await;
        assert!(end.on(channel).eq([&message[..]]), "the message on {channel:?} is damaged");
    }
    finish(side, &mut end).await;
    String::new()
}

/// An empty reliable message is a message. An empty datagram may be lost, as Chromium loses all
/// of them, but has to leave the way open for those after it.
pub async fn empty_messages(side: &Side, mut end: End) -> String {
    let messages: [&[u8]; 4] = [b"", b"", b"a", b""];
    for message in messages {
        end.connection.send(Channel::Ordered, message);
        end.connection.send(Channel::Unordered, b"");
    }
    side.meet(&mut end, "sent").await;
    let send_pair = |connection: &mut dyn Connection| {
        connection.send(Channel::Datagram, b"");
        connection.send(Channel::Datagram, b"a");
    };
    send_until_both_have(side, &mut end, "datagrams after empty ones", send_pair, |end| {
        end.on(Channel::Datagram).filter(|message| message == b"a").count() >= 20
    })
    .await;
    side.until(&mut end, "the reliable messages", |end| {
        end.on(Channel::Ordered).chain(end.on(Channel::Unordered)).count() >= 2 * messages.len()
    })
    .await;
    finish(side, &mut end).await;

    assert_eq!(end.on(Channel::Ordered).collect::<Vec<_>>(), messages);
    assert_eq!(end.on(Channel::Unordered).collect::<Vec<_>>(), [b""; 4]);
    format!("{} empty datagrams", end.on(Channel::Datagram).filter(|it| it.is_empty()).count())
}

/// Datagrams of the largest size, in bursts that fit the connection's `room`.
pub async fn full_datagrams(side: &Side, mut end: End) -> String {
    let mut sent = 0;
    let send_burst = |connection: &mut dyn Connection| {
        let room = connection.room(Duration::from_millis(16));
        for _ in 0..room.div_ceil(MAX_DATAGRAM).min(10) {
            connection.send(Channel::Datagram, &numbered(sent, MAX_DATAGRAM));
            sent += 1;
        }
    };
    let has_enough = |end: &End| end.received.len() >= 500;
    send_until_both_have(side, &mut end, "500 datagrams", send_burst, has_enough).await;
    finish(side, &mut end).await;

    assert!(end.on(Channel::Datagram).all(|message| message.len() == MAX_DATAGRAM));
    let numbers: BTreeSet<u32> = end.on(Channel::Datagram).map(number_of).collect();
    assert_eq!(numbers.len(), end.received.len(), "a datagram came twice, or as another kind");
    let sent_by_then = *numbers.last().expect("a datagram") as usize + 1;
    // A burst of which only one or two survive is a fault, even on a channel that may lose some.
    assert!(2 * numbers.len() > sent_by_then, "{} of {sent_by_then} arrived", numbers.len());
    format!("received {} of {sent_by_then}", numbers.len())
}

/// Each end in turn stops polling, first as the other sends on one channel and then on the other.
pub async fn back_pressure(side: &Side, mut end: End, sends_first: bool) -> String {
    let mut measured = Vec::new();
    for channel in [Channel::Ordered, Channel::Unordered] {
        for turn in [true, false] {
            let round = format!("{channel:?}-{turn}");
            side.meet(&mut end, &round).await;
            if turn == sends_first {
                let taken = send_to_stopped_peer(side, &mut end, channel, &round).await;
                measured.push(format!("{} KiB {channel:?}", taken >> 10));
            } else {
                receive_after_stop(side, &mut end, channel, &round).await;
            }
        }
    }
    finish(side, &mut end).await;
    format!("a stopped peer took {}", measured.join(", "))
}

const BACKLOG_MESSAGES: u32 = 256;
const BACKLOG_MESSAGE_BYTES: usize = 64 << 10;
/// The default `max_queued_bytes` and the receive window are 2 MiB each. The rest is for the
/// buffers of the browser, which the page cannot see into.
const MOST_TAKEN_UNPOLLED: usize = 10 << 20;

/// Gives the bytes that left the queue although the peer did not poll.
async fn send_to_stopped_peer(side: &Side, end: &mut End, channel: Channel, round: &str) -> usize {
    side.hear(end, &format!("{round}-stopped")).await;
    for number in 0..BACKLOG_MESSAGES {
        end.connection.send(channel, &numbered(number, BACKLOG_MESSAGE_BYTES));
    }
    // Wait until the queue has not shrunk for a second: then the peer is holding it back.
    let mut queued = usize::MAX;
    while end.connection.queued() < queued {
        queued = end.connection.queued();
        side.run_for(end, Duration::from_secs(1)).await;
    }
    let taken = (BACKLOG_MESSAGES as usize * BACKLOG_MESSAGE_BYTES).saturating_sub(queued);
    assert!(taken <= MOST_TAKEN_UNPOLLED, "a stopped peer took {taken} bytes on {channel:?}");
    side.post(&format!("{round}-held"), "");
    side.until(end, "the queue to empty", |end| end.connection.queued() == 0).await;
    taken
}

async fn receive_after_stop(side: &Side, end: &mut End, channel: Channel, round: &str) {
    side.post(&format!("{round}-stopped"), "");
    side.hear(&mut (), &format!("{round}-held")).await;
    side.until(end, "the backlog", |end| end.received.len() >= BACKLOG_MESSAGES as usize).await;
    let mut numbers: Vec<u32> = end.on(channel).map(number_of).collect();
    if channel == Channel::Unordered {
        numbers.sort();
    }
    assert!(numbers.into_iter().eq(0..BACKLOG_MESSAGES), "the backlog on {channel:?} changed");
    end.received.clear();
}

/// The rounds of [`oversized_message`]: the channel, and whether the page is the sender.
pub const OVERSIZED_ROUNDS: [(Channel, bool); 4] = [
    (Channel::Ordered, true),
    (Channel::Ordered, false),
    (Channel::Unordered, true),
    (Channel::Unordered, false),
];

/// A message at the receiver's limit arrives. One byte more ends the connection at both ends.
pub async fn oversized_message(side: &Side, mut end: End, round: usize, is_page: bool) {
    const LIMIT: usize = 5000;
    let (channel, page_sends) = OVERSIZED_ROUNDS[round];
    let is_sender = is_page == page_sends;
    if !is_sender {
        end.connection.set_max_message(LIMIT);
    }
    side.meet(&mut end, &format!("{round}-limit set")).await;
    if is_sender {
        end.connection.send(channel, &numbered(0, LIMIT));
    } else {
        side.until(&mut end, "a message at the limit", |end| !end.received.is_empty()).await;
    }
    end.may_close = true;
    side.meet(&mut end, &format!("{round}-received")).await;
    if is_sender {
        end.connection.send(channel, &numbered(1, LIMIT + 1));
    }
    let reason: Disconnect =
        side.wait_for(&mut end, "the connection to close", |end| end.connection.closed()).await;
    assert_eq!(reason.kind(), DisconnectKind::LimitExceeded, "round {round}: {reason}");
    assert!(reason.text().contains("5000"), "{reason}");
    assert_eq!(end.received.len(), usize::from(!is_sender));
}
