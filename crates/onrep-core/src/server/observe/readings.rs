//! Totals over a server's whole life, for `onrep-fleet`'s metrics. None ever falls.
//!
//! A session counts its own traffic, so a tick pays nothing for these. What it has counted moves to
//! the server's totals just before it would be lost.

use std::time::Duration;

use crate::calls::RejectReason;
use crate::ids::SessionIndex;
use crate::link::DisconnectKind;
use crate::server::Server;

/// What a server has counted since it was made. Each list only grows, and keeps its order.
#[derive(Clone, Debug, Default)]
pub struct Readings {
    /// As `bytes_sent` in [`Server::stats`].
    pub bytes_sent: u64,
    /// As `bytes_received` in [`Server::stats`].
    pub bytes_received: u64,
    /// State packets that were acknowledged.
    pub packets_arrived: u64,
    /// State packets that were given up on.
    pub packets_lost: u64,
    /// By the name of the [`RejectReason`].
    pub rejections: Vec<(&'static str, u64)>,
    /// Connections that ended without a session.
    pub failed_logins: Vec<(DisconnectKind, u64)>,
    /// Sessions that ended.
    pub departures: Vec<(DisconnectKind, u64)>,
}

/// How one connected client is doing.
#[derive(Clone, Copy, Debug)]
pub struct LinkReading {
    /// As `round_trip` in [`Server::stats`].
    pub round_trip: Option<Duration>,
    /// The ticks by which its most delayed change is late, for lack of bandwidth.
    pub stale_ticks: u32,
}

impl Readings {
    /// Costs a few additions for each session.
    pub fn of(server: &Server) -> Self {
        let mut readings = server.observer.past.clone();
        for (index, session) in server.sessions.iter() {
            let packets = server.sender.packet_stats(index);
            readings.bytes_sent += session.downlink.bytes_sent;
            readings.bytes_received += session.intake.bytes_received;
            readings.packets_arrived += packets.arrived;
            readings.packets_lost += packets.lost;
        }
        readings
    }

    /// One for each session that is not interrupted.
    pub fn links(server: &Server) -> impl Iterator<Item = LinkReading> {
        let connected = server.sessions.iter().filter(|(_, it)| it.downlink.is_connected());
        connected.map(|(index, _)| LinkReading {
            round_trip: server.sender.packet_stats(index).round_trip,
            stale_ticks: server.sender.staleness(index, server.tick),
        })
    }

    /// The latest `now` that the game gave, and the number of the last tick.
    pub fn clock(server: &Server) -> (Duration, u64) {
        (server.clock.now(), server.tick.0)
    }
}

fn count<K: PartialEq>(counts: &mut Vec<(K, u64)>, key: K) {
    match counts.iter_mut().find(|(counted, _)| *counted == key) {
        Some((_, count)) => *count += 1,
        None => counts.push((key, 1)),
    }
}

impl Server {
    pub(in crate::server) fn count_rejection(&mut self, reason: &RejectReason) {
        // Never the validator's text, which may quote a player.
        let name = match reason {
            RejectReason::Gone => "gone",
            RejectReason::NotOwner => "not_owner",
            RejectReason::Unreachable => "unreachable",
            RejectReason::NonFinite => "non_finite",
            RejectReason::Dropped(_) => "dropped",
            RejectReason::Kicked(_) => "kicked",
            RejectReason::Unconfirmed => "unconfirmed",
            RejectReason::Late => "late",
            RejectReason::Busy => "busy",
            RejectReason::Unsupported => "unsupported",
        };
        count(&mut self.observer.past.rejections, name);
    }

    pub(in crate::server) fn count_failed_login(&mut self, kind: DisconnectKind) {
        count(&mut self.observer.past.failed_logins, kind);
    }

    /// Keeps the packets of a connection that is about to be replaced or dropped.
    pub(in crate::server) fn count_packets(&mut self, index: SessionIndex) {
        let packets = self.sender.packet_stats(index);
        self.observer.past.packets_arrived += packets.arrived;
        self.observer.past.packets_lost += packets.lost;
    }

    /// Keeps the traffic of a session that is about to end.
    pub(in crate::server) fn count_departure(&mut self, index: SessionIndex, kind: DisconnectKind) {
        let Some(session) = self.sessions.get(index) else { return };
        self.observer.past.bytes_sent += session.downlink.bytes_sent;
        self.observer.past.bytes_received += session.intake.bytes_received;
        count(&mut self.observer.past.departures, kind);
        self.count_packets(index);
    }
}
