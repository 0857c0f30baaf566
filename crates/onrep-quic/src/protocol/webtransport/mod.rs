//! A browser's WebTransport session: the tunnel of a connection whose protocol is HTTP/3.
//!
//! A connection has one session. It is established when the page's control stream arrives, which
//! shows that the browser has the answer to its request, and that the page has chosen it over the
//! WebSocket.

mod io;
mod request;
mod streams;

use std::sync::Arc;
use std::time::{Duration, Instant};

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{Connection, StreamId, TransportConfig};
use web_transport_proto::{Settings, StreamUni, VarInt};

use self::io::Writer;
use self::request::Request;
use self::streams::Streams;

use super::path::Path;
use super::session::OpenTunnel;
use super::tunnel::{Headers, Totals, Tunnel};
use crate::config::Config;
use crate::ending;
use crate::error::Error;
use crate::frame::{Decoder, malformed};
use crate::origins::Origins;
use crate::tls::ALPN_HTTP3;
use crate::web::{
    ABSENT_AFTER, CREDIT, GONE_AFTER, Grants, Record, StreamKind, heartbeat_interval,
};

const H3_NO_ERROR: u32 = 0x100;
/// HTTP/3's own three streams, the page's four, and some that a browser opens to be ignored.
const LEAST_STREAMS: u32 = 16;

/// Lets a browser open the streams that it needs. A listener does not know whom it has when it sets
/// its limits, so native clients get them too.
pub fn allow_streams(transport: &mut TransportConfig, config: &Config) {
    let streams = LEAST_STREAMS.max(config.max_open_streams + 1);
    transport.max_concurrent_bidi_streams(1_u32.into()).max_concurrent_uni_streams(streams.into());
}

/// `None` for a listener that takes no browsers.
pub fn opener(config: &Config) -> Result<Option<OpenTunnel>, Error> {
    let origins = Origins::of(config)?;
    let timeout = config.timeout;
    let open: OpenTunnel = Arc::new(move |quic, now| {
        let handshake = quic.crypto_session().handshake_data()?.downcast::<HandshakeData>().ok()?;
        (handshake.protocol? == ALPN_HTTP3)
            .then(|| Box::new(WebTransport::new(origins.clone(), timeout, now)) as Box<dyn Tunnel>)
    });
    Ok(config.browsers.is_some().then_some(open))
}

struct WebTransport {
    request: Request,
    streams: Streams,
    /// HTTP/3's own control stream.
    settings: Option<Writer>,
    /// The stream of this side's records.
    control: Option<Writer>,
    /// The lower of the two sides' timeouts.
    timeout: Duration,
    credit: u64,
    grants: Grants,
    received: Totals,
    /// When the page's game last showed that it runs.
    seen_running: Instant,
    /// When the page last sent a batch, whether or not its game ran.
    heard: Instant,
    next_heartbeat: Instant,
    /// The page's close, which waits for this many bytes of frames.
    page_close: Option<(u64, Disconnect)>,
    has_asked_to_close: bool,
    /// When to close the session from this side, if the page has not yet done so, and why.
    farewell: Option<(Instant, Disconnect)>,
}

impl WebTransport {
    fn new(origins: Origins, timeout: Duration, now: Instant) -> Self {
        Self {
            request: Request::new(origins),
            streams: Streams::default(),
            settings: None,
            control: None,
            timeout,
            credit: CREDIT,
            grants: Grants::default(),
            received: Totals::default(),
            seen_running: now,
            heard: now,
            next_heartbeat: now,
            page_close: None,
            has_asked_to_close: false,
            farewell: None,
        }
    }

    fn on_batch(&mut self, mut batch: &[u8], now: Instant) -> Result<(), Disconnect> {
        self.heard = now;
        while !batch.is_empty() {
            match Record::read(&mut batch)? {
                Record::Heartbeat(timeout) => {
                    self.timeout = self.timeout.min(timeout);
                    self.next_heartbeat =
                        self.next_heartbeat.min(now + heartbeat_interval(self.timeout));
                    self.seen_running = now;
                }
                Record::Credit(credit) => self.credit = self.credit.max(credit),
                Record::Close { after, reason } => {
                    _ = self.page_close.get_or_insert((after, reason))
                }
                _ => return Err(malformed("a record is out of place")),
            }
        }
        Ok(())
    }
}

impl Tunnel for WebTransport {
    fn on_readable(&mut self, id: StreamId) {
        self.request.on_readable(id);
        self.streams.on_readable(id);
    }

    fn read(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect> {
        self.request.read(quic)?;
        for batch in self.streams.read(quic)? {
            self.on_batch(&batch, now)?;
        }
        Ok(())
    }

    fn negotiate(&mut self, quic: &mut Connection) -> Result<Option<Headers>, Disconnect> {
        let settings = match &mut self.settings {
            Some(settings) => settings,
            none => none.insert(Writer::open(quic, settings_stream())?),
        };
        settings.flush(quic)?;
        if self.request.has_ended() {
            return Err(self.departure());
        }
        let Some(session) = self.request.session().filter(|_| self.streams.has_control()) else {
            return Ok(None);
        };
        self.control = Some(Writer::open(quic, stream_header(session, StreamKind::Control))?);
        self.request.verdict()?;
        let mut datagram = Vec::new();
        varint(session / 4).encode(&mut datagram);
        Ok(Some(Headers {
            datagram: datagram.into(),
            ordered: stream_header(session, StreamKind::Ordered).into(),
            unordered: stream_header(session, StreamKind::Unordered).into(),
        }))
    }

    fn accept(&mut self) -> Option<(StreamId, Decoder)> {
        self.streams.accept()
    }

    fn on_received(&mut self, totals: Totals, now: Instant) -> Result<(), Disconnect> {
        if totals.datagrams > self.received.datagrams {
            self.seen_running = now;
        }
        self.received = totals;
        match &self.page_close {
            Some((after, reason)) if totals.frame_bytes >= *after => Err(reason.clone()),
            _ if self.request.has_ended() => Err(self.departure()),
            _ if now >= self.heard + GONE_AFTER => {
                let text = format!("the page has been frozen or closed for {GONE_AFTER:?}");
                Err(Disconnect::new(DisconnectKind::TimedOut, text))
            }
            _ => Ok(()),
        }
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn credit(&self) -> u64 {
        self.credit
    }

    fn is_absent(&mut self, path: &Path, now: Instant) -> bool {
        // An outage says nothing of the game, and state should flow the moment that it ends.
        if path.has_gap() {
            self.seen_running = now;
        }
        now >= self.seen_running + ABSENT_AFTER
    }

    fn close_after(&mut self, after: u64, reason: &Disconnect) {
        if let Some(control) = self.control.as_mut().filter(|_| !self.has_asked_to_close) {
            self.has_asked_to_close = true;
            control.push(&Record::Close { after, reason: reason.clone() });
        }
    }

    fn write(&mut self, quic: &mut Connection, now: Instant) -> Result<(), Disconnect> {
        let Some(control) = &mut self.control else { return Ok(()) };
        // Nothing is added behind records that wait, so a peer that does not read costs nothing.
        let is_clear = control.flush(quic)?;
        if now >= self.next_heartbeat {
            self.next_heartbeat = now + heartbeat_interval(self.timeout);
            if is_clear {
                control.push(&Record::Heartbeat(self.timeout));
            }
        }
        if is_clear && let Some(credit) = self.grants.due(self.received.frame_bytes) {
            control.push(&Record::Credit(credit));
        }
        control.flush(quic).map(drop)
    }

    fn deadline(&self) -> Option<Instant> {
        match &self.farewell {
            Some((at, _)) => Some(*at),
            None => self.control.is_some().then_some(self.next_heartbeat),
        }
    }

    /// The reason goes in a record, and the page then closes the session. The capsule that closes it
    /// from this side has a reason too, but Chromium at times reports only "Connection lost".
    fn say_goodbye(&mut self, quic: &mut Connection, reason: &Disconnect, now: Instant) -> bool {
        // A page that has closed is waiting for the capsule, and reads no more records.
        let Some(control) = self.control.as_mut().filter(|_| self.page_close.is_none()) else {
            self.control = None;
            return self.request.close(quic, reason);
        };
        control.push(&Record::Close { after: 0, reason: reason.clone() });
        self.farewell = Some((now + heartbeat_interval(self.timeout), reason.clone()));
        !self.await_end(quic, now)
    }

    fn await_end(&mut self, quic: &mut Connection, now: Instant) -> bool {
        if let Some(control) = &mut self.control {
            // It fails only if the browser is ending the session.
            control.flush(quic).ok();
        }
        if let Some((_, reason)) = self.farewell.take_if(|(at, _)| now >= *at) {
            self.control = None;
            self.request.close(quic, &reason);
        }
        self.request.read(quic).is_err() || self.request.has_ended()
    }

    fn departure(&self) -> Disconnect {
        match &self.page_close {
            Some((after, reason)) if self.received.frame_bytes < *after => {
                ending::undelivered(reason)
            }
            Some((_, reason)) => reason.clone(),
            None => ending::page_left(),
        }
    }

    fn close_code(&self) -> u32 {
        H3_NO_ERROR
    }
}

/// The start of HTTP/3's control stream.
fn settings_stream() -> Vec<u8> {
    let mut settings = Settings::default();
    settings.enable_webtransport(1);
    let mut bytes = Vec::new();
    settings.encode(&mut bytes);
    bytes
}

fn stream_header(session: u64, kind: StreamKind) -> Vec<u8> {
    let mut header = Vec::new();
    StreamUni::WEBTRANSPORT.encode(&mut header);
    varint(session).encode(&mut header);
    header.push(kind as u8);
    header
}

fn varint(stream_id: u64) -> VarInt {
    VarInt::from_u64(stream_id).expect("a stream's id came in a varint")
}
