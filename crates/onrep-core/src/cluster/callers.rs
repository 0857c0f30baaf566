//! The links that other servers make to this one. Nothing of a link is acted on until it has given the secret.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use subtle::ConstantTimeEq;

use super::messages::{Message, SMALL_MESSAGE, UNEXPECTED};
use crate::ids::ServerId;
use crate::link::{Connection, Disconnect, DisconnectKind, Listener};
use crate::save::MAX_PARCEL_BYTES;
use crate::world::{Home, Revision};

/// The links that may be waiting to say who they are, and for how long.
const MAX_STRANGERS: usize = 256;
const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
/// A tick reads no further message from a server past this many bytes, so a crowd arrives over several.
const BYTES_PER_TICK: usize = 256 << 10;

struct Caller {
    connection: Box<dyn Connection>,
    /// Receipts, each with the revision that has to be saved before it is sent. Oldest first.
    owed: VecDeque<(Revision, Message)>,
}

pub(crate) struct Callers {
    callers: BTreeMap<ServerId, Caller>,
    /// Each with its deadline. Oldest first.
    strangers: VecDeque<(Box<dyn Connection>, Duration)>,
    /// After the connections, which a listener may wait for when it is dropped.
    listeners: Vec<Box<dyn Listener>>,
}

/// Who is at the other end, once it has said. An error is why the link has to end.
fn greet(
    link: &mut dyn Connection,
    (home, secret): (Home, &str),
) -> Result<Option<ServerId>, Disconnect> {
    let Some((message, _)) = Message::receive(link)? else {
        return link.closed().map_or(Ok(None), Err);
    };
    let Message::Hello { from, to, id_bits, secret: given } = message else {
        return Err(UNEXPECTED.into());
    };
    let refusal = if !bool::from(given.as_bytes().ct_eq(secret.as_bytes())) {
        "the secret is wrong; give every server of the cluster the same".into()
    } else if to != home.server {
        format!("this is {}, not {to}; correct the address given to `add_peer`", home.server)
    } else if from == home.server {
        format!("both servers are {from}; give each a number of its own")
    } else if id_bits != home.id_bits {
        format!("{from} has {id_bits} `id_bits`, and {to} has {}; make them the same", home.id_bits)
    } else {
        return Ok(Some(from));
    };
    Err(Disconnect::new(DisconnectKind::Refused, refusal))
}

impl Caller {
    /// An error is why the link has to end.
    fn receive(&mut self, now: Duration, mut take: impl FnMut(Message)) -> Result<(), Disconnect> {
        self.connection.poll(now);
        let mut read = 0;
        while read < BYTES_PER_TICK {
            match Message::receive(&mut *self.connection)? {
                Some((message @ (Message::Parcel { .. } | Message::Ask { .. }), bytes)) => {
                    read += bytes;
                    take(message);
                }
                Some(_) => return Err(UNEXPECTED.into()),
                None => return self.connection.closed().map_or(Ok(()), Err),
            }
        }
        Ok(())
    }
}

impl Callers {
    pub(crate) fn new(listeners: Vec<Box<dyn Listener>>) -> Self {
        Self { callers: BTreeMap::new(), strangers: VecDeque::new(), listeners }
    }

    /// Gives `take` each parcel and question that has come.
    pub(crate) fn receive(
        &mut self,
        us: (Home, &str),
        now: Duration,
        mut take: impl FnMut(ServerId, Message),
    ) {
        self.accept(now);
        self.greet_strangers(us, now);
        self.callers.retain(|&server, caller| {
            let Err(reason) = caller.receive(now, |message| take(server, message)) else {
                return true;
            };
            tracing::info!(%server, %reason, "a link from a server of the cluster ended");
            caller.connection.close(reason);
            false
        });
    }

    fn accept(&mut self, now: Duration) {
        while let Some(mut link) = self.listeners.iter_mut().find_map(|listener| listener.accept())
        {
            // A server says hello at once, so the oldest is the least likely to be one.
            if self.strangers.len() == MAX_STRANGERS
                && let Some((mut oldest, _)) = self.strangers.pop_front()
            {
                oldest.close(Disconnect::new(
                    DisconnectKind::LimitExceeded,
                    "too many links are new",
                ));
            }
            link.set_max_message(SMALL_MESSAGE);
            self.strangers.push_back((link, now + HELLO_TIMEOUT));
        }
    }

    fn greet_strangers(&mut self, us: (Home, &str), now: Duration) {
        for (mut link, deadline) in std::mem::take(&mut self.strangers) {
            link.poll(now);
            match greet(&mut *link, us) {
                Ok(Some(server)) => self.welcome(server, link),
                Ok(None) if now <= deadline => self.strangers.push_back((link, deadline)),
                Ok(None) => link.close(Disconnect::new(DisconnectKind::TimedOut, "no hello came")),
                Err(reason) => {
                    tracing::warn!(addr = ?link.peer_addr(), %reason, "a link to the cluster's port was refused");
                    link.close(reason);
                }
            }
        }
    }

    fn welcome(&mut self, server: ServerId, mut connection: Box<dyn Connection>) {
        connection.set_max_message(MAX_PARCEL_BYTES + SMALL_MESSAGE);
        Message::Welcome.send(&mut *connection);
        if let Some(mut old) =
            self.callers.insert(server, Caller { connection, owed: VecDeque::new() })
        {
            let text = "a server with the same number has connected";
            old.connection.close(Disconnect::new(DisconnectKind::Replaced, text));
        }
    }

    /// If the link has gone, the next one brings the question again.
    pub(crate) fn answer(&mut self, server: ServerId, message: &Message) {
        if let Some(caller) = self.callers.get_mut(&server) {
            message.send(&mut *caller.connection);
        }
    }

    /// As [`answer`](Self::answer), once a revision is saved.
    pub(crate) fn answer_after(&mut self, revision: Revision, server: ServerId, message: Message) {
        if let Some(caller) = self.callers.get_mut(&server) {
            caller.owed.push_back((revision, message));
        }
    }

    pub(crate) fn send(&mut self, stored: Revision, now: Duration) {
        for Caller { connection, owed } in self.callers.values_mut() {
            while let Some((_, receipt)) = owed.pop_front_if(|(revision, _)| *revision <= stored) {
                receipt.send(&mut **connection);
            }
            connection.flush(now);
        }
    }

    pub(crate) fn close_all(&mut self, reason: &Disconnect) {
        let known = std::mem::take(&mut self.callers).into_values().map(|caller| caller.connection);
        for mut link in known.chain(self.strangers.drain(..).map(|(link, _)| link)) {
            link.close(reason.clone());
        }
    }

    pub(crate) fn stop_listening(&mut self) {
        self.listeners.clear();
    }
}
