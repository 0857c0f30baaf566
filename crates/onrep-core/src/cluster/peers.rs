//! The links that this server makes, to deliver parcels and to ask for invitations.
//!
//! A link is made when there is first something to send, and then kept. Each new link carries every undelivered parcel
//! again, so nothing depends on what became of the last one.

use std::collections::BTreeMap;
use std::time::Duration;

use super::messages::{Message, SMALL_MESSAGE, UNEXPECTED};
use crate::collections::Set;
use crate::ids::{ClientId, ServerId};
use crate::link::{Connection, Disconnect, DisconnectKind};
use crate::world::{Home, Moves};

/// The wait before the next attempt to connect doubles from the first of these to the second.
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// A server whose loop has hung never answers, though its transport does.
const WELCOME_TIMEOUT: Duration = Duration::from_secs(20);
/// No further parcel is handed to a link that holds this many bytes.
const MAX_QUEUED: usize = 1 << 20;

type Dial = dyn FnMut() -> Result<Box<dyn Connection>, String> + Send + Sync;

struct Link {
    connection: Box<dyn Connection>,
    /// No other link of this server has it, and it is not zero.
    number: u64,
    /// Set until the `Welcome` comes.
    deadline: Option<Duration>,
    /// The players whose invitations are on their way.
    asked: Set<ClientId>,
}

struct Peer {
    dial: Box<Dial>,
    link: Option<Link>,
    /// The last link that was closed. Dropping a process's only QUIC connection waits for its close, which would stall
    /// the tick for over a second if the other server is dead.
    closed: Option<Box<dyn Connection>>,
    /// The earliest time of the next attempt, and the wait after that one.
    retry_at: Duration,
    retry: Duration,
}

#[derive(Default)]
pub(crate) struct Peers {
    peers: BTreeMap<ServerId, Peer>,
    links_made: u64,
}

impl Peer {
    fn fail(&mut self, server: ServerId, reason: Disconnect, now: Duration) {
        // An outage is one warning, and not one for each attempt.
        if self.retry == FIRST_RETRY {
            tracing::warn!(%server, %reason, "no link to a server of the cluster; its parcels wait");
        } else {
            tracing::debug!(%server, %reason, "still no link to a server of the cluster");
        }
        self.close_link(reason);
        self.retry_at = now + self.retry;
        self.retry = LONGEST_RETRY.min(2 * self.retry);
    }

    fn close_link(&mut self, reason: Disconnect) {
        if let Some(mut link) = self.link.take() {
            link.connection.close(reason);
            self.closed = Some(link.connection);
        }
    }

    /// An error is why the link has to end.
    fn receive(&mut self, now: Duration, mut take: impl FnMut(Message)) -> Result<(), Disconnect> {
        let Some(link) = &mut self.link else { return Ok(()) };
        link.connection.poll(now);
        while let Some((message, _)) = Message::receive(&mut *link.connection)? {
            match message {
                Message::Welcome if link.deadline.take().is_some() => self.retry = FIRST_RETRY,
                Message::Receipt { .. } if link.deadline.is_none() => take(message),
                Message::Invitation { player, .. } if link.deadline.is_none() => {
                    link.asked.remove(&player);
                    take(message);
                }
                _ => return Err(UNEXPECTED.into()),
            }
        }
        if link.deadline.is_some_and(|deadline| now > deadline) {
            return Err(Disconnect::new(
                DisconnectKind::TimedOut,
                "the server's loop does not answer",
            ));
        }
        link.connection.closed().map_or(Ok(()), Err)
    }
}

impl Peers {
    /// Any link to its old address is closed.
    pub(crate) fn add(&mut self, server: ServerId, dial: Box<Dial>) {
        let mut closed = None;
        if let Some(mut old) = self.peers.remove(&server) {
            old.close_link(Disconnect::new(DisconnectKind::Replaced, "the address has changed"));
            closed = old.closed;
        }
        self.peers.insert(
            server,
            Peer { dial, link: None, closed, retry_at: Duration::ZERO, retry: FIRST_RETRY },
        );
    }

    pub(crate) fn contains(&self, server: ServerId) -> bool {
        self.peers.contains_key(&server)
    }

    /// Gives `take` each receipt and invitation that has come.
    pub(crate) fn receive(&mut self, now: Duration, mut take: impl FnMut(ServerId, Message)) {
        for (&server, peer) in &mut self.peers {
            if let Err(reason) = peer.receive(now, |message| take(server, message)) {
                peer.fail(server, reason, now);
            }
        }
    }

    /// The link to a server, once it has been welcomed. This starts one if there is none.
    fn open(
        &mut self,
        to: ServerId,
        (home, secret): (Home, &str),
        now: Duration,
    ) -> Option<&mut Link> {
        let peer = self.peers.get_mut(&to)?;
        if peer.link.is_none() && now >= peer.retry_at {
            match (peer.dial)() {
                Ok(mut connection) => {
                    connection.set_max_message(SMALL_MESSAGE);
                    let Home { server: from, id_bits } = home;
                    Message::Hello { from, to, id_bits, secret: secret.into() }
                        .send(&mut *connection);
                    self.links_made += 1;
                    let deadline = Some(now + WELCOME_TIMEOUT);
                    peer.link = Some(Link {
                        connection,
                        number: self.links_made,
                        deadline,
                        asked: Set::default(),
                    });
                }
                Err(text) => peer.fail(to, Disconnect::new(DisconnectKind::Transport, text), now),
            }
        }
        peer.link.as_mut().filter(|link| link.deadline.is_none())
    }

    /// Sends the parcels that are saved, and that their link has not carried.
    pub(crate) fn send_parcels(&mut self, moves: &mut Moves, us: (Home, &str), now: Duration) {
        let stored = moves.stored();
        for (&to, parcels) in &mut moves.saved.parcels {
            let Some(link) = self.open(to, us, now) else { continue };
            let sent = parcels.partition_point(|parcel| parcel.sent_on == link.number);
            for parcel in parcels.range_mut(sent..) {
                if parcel.revision > stored || link.connection.queued() >= MAX_QUEUED {
                    break;
                }
                parcel.sent_on = link.number;
                let contents = parcel.contents.clone();
                Message::Parcel { id: parcel.id, player: parcel.player, contents }
                    .send(&mut *link.connection);
            }
        }
    }

    /// Asks a server how a player reaches it, unless that answer is on its way.
    pub(crate) fn ask(&mut self, to: ServerId, player: ClientId, us: (Home, &str), now: Duration) {
        if let Some(link) = self.open(to, us, now)
            && link.asked.insert(player)
        {
            Message::Ask { player }.send(&mut *link.connection);
        }
    }

    pub(crate) fn flush(&mut self, now: Duration) {
        for link in self.peers.values_mut().filter_map(|peer| peer.link.as_mut()) {
            link.connection.flush(now);
        }
    }

    pub(crate) fn close_all(&mut self, reason: &Disconnect) {
        for mut link in self.peers.values_mut().filter_map(|peer| peer.link.take()) {
            link.connection.close(reason.clone());
        }
    }
}
