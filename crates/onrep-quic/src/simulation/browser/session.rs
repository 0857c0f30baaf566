//! A browser's end of a WebTransport session, on quinn with Cubic.
//!
//! As in a browser, closing it drops whatever is still to be sent.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Buf, BytesMut};
use fastrand::Rng;
use onrep_core::link::Disconnect;

use quinn_proto::{
    ClientConfig, Connection, ConnectionHandle, DatagramEvent, Dir, Endpoint, StreamEvent,
    StreamId, Transmit, TransportConfig,
};
use web_transport_proto::http::HeaderValue;
use web_transport_proto::{Capsule, ConnectRequest, Frame, Settings};

use super::Queued;
use crate::config::{Config, FIRST_RTT};
use crate::fingerprint::{Fingerprint, Fingerprints};
use crate::protocol::{Congestion, Packet, Socket};
use crate::simulation::Controller;
use crate::tls::{ALPN_HTTP3, Trust};
use crate::web::{Event, SESSION_PATH};

/// Places in [`Session::streams`]. The lanes follow the control stream.
const REQUEST: usize = 0;
const SETTINGS: usize = 1;
pub const CONTROL: usize = 2;
const STREAMS: usize = 12;
/// The header of each stream of session 0, and of each datagram.
const STREAM_HEADER: &[u8] = &[0x40, 0x54, 0];
const DATAGRAM_HEADER: &[u8] = &[0];

pub struct Session {
    endpoint: Endpoint,
    handle: ConnectionHandle,
    quic: Connection,
    congestion: Congestion,
    /// A packet has come since one was last sent.
    owes_ack: bool,
    timer: Option<Instant>,
    request: ConnectRequest,
    streams: [Outgoing; STREAMS],
    /// What has come on the request's stream and is not yet a whole frame.
    response: BytesMut,
    /// The server's streams, each with as much of its header as has come.
    incoming: Vec<(StreamId, Vec<u8>)>,
    is_connected: bool,
    is_over: bool,
}

#[derive(Default)]
struct Outgoing {
    id: Option<StreamId>,
    waiting: BytesMut,
}

impl Session {
    pub fn open(
        server: SocketAddr,
        pins: Vec<Fingerprint>,
        origin: &str,
        rng: &mut Rng,
        now: Instant,
    ) -> Self {
        // With no pins a browser asks its authorities, and a simulated one has none.
        let crypto = Trust::fingerprints(Fingerprints(pins)).into_crypto("", ALPN_HTTP3);
        let mut client = ClientConfig::new(Arc::new(crypto.expect("ring supports TLS 1.3")));
        let mut transport = TransportConfig::default();
        transport.initial_rtt(FIRST_RTT).datagram_send_buffer_size(8 << 10);
        // As in Chromium, which keeps to packets that any path carries.
        transport.mtu_discovery_config(None);
        transport.keep_alive_interval(Some(Duration::from_secs(15)));
        let congestion = Congestion::new(&Controller::Cubic.configure(Config::default()));
        transport.congestion_controller_factory(Arc::new(congestion.clone()));
        client.transport_config(Arc::new(transport));
        let seed = std::array::from_fn(|_| rng.u8(..));
        let mut endpoint = Endpoint::new(Arc::default(), None, true, Some(seed));
        let (handle, quic) =
            endpoint.connect(now, client, server, "server.test").expect("the address is valid");
        let url = url::Url::parse(&format!("https://server.test{SESSION_PATH}"));
        let mut request = ConnectRequest::new(url.expect("the URL is valid"));
        request.headers.insert("origin", HeaderValue::from_str(origin).expect("a valid origin"));
        Self {
            endpoint,
            handle,
            quic,
            congestion,
            owes_ack: false,
            timer: None,
            request,
            streams: Default::default(),
            response: BytesMut::new(),
            incoming: Vec::new(),
            is_connected: false,
            is_over: false,
        }
    }

    pub fn write(&mut self, stream: usize, bytes: &[u8]) {
        self.streams[stream % STREAMS].waiting.extend(bytes);
    }

    pub fn send_datagram(&mut self, bytes: &[u8]) {
        self.send_raw_datagram([DATAGRAM_HEADER, bytes].concat());
    }

    pub fn send_raw_datagram(&mut self, bytes: Vec<u8>) {
        if self.is_connected {
            self.quic.datagrams().send(bytes.into(), true).ok();
        }
    }

    pub fn close(&mut self, now: Instant) {
        self.is_over = true;
        self.quic.close(now, 0x100_u32.into(), "the browser's own words".into());
    }

    pub fn next_timer(&self) -> Option<Instant> {
        self.timer
    }

    pub fn on_packet(&mut self, packet: Packet<'_>, now: Instant) {
        let Packet { from, to, ecn, bytes } = packet;
        let event = self.endpoint.handle(now, from, to, ecn, bytes.into(), &mut Vec::new());
        if let Some(DatagramEvent::ConnectionEvent(_, event)) = event
            && !self.quic.is_drained()
        {
            self.owes_ack = true;
            self.quic.handle_event(event);
        }
    }

    /// Does all that is due. With no socket, what it sends is lost.
    pub fn run(
        &mut self,
        mut udp: Option<&mut (dyn Socket + '_)>,
        now: Instant,
        events: &mut VecDeque<Queued>,
    ) {
        if self.quic.poll_timeout().is_some_and(|due| due <= now) {
            self.quic.handle_timeout(now);
        }
        while let Some(event) = self.quic.poll_endpoint_events() {
            if let Some(reply) = self.endpoint.handle_event(self.handle, event) {
                self.quic.handle_event(reply);
            }
        }
        while !self.is_over
            && let Some(event) = self.quic.poll()
        {
            self.on_event(event, now, events);
        }
        if self.is_connected && !self.is_over {
            self.write_streams();
        }
        let mut buffer = Vec::new();
        while let Some(transmit) = self.poll_transmit(now, &mut buffer) {
            self.owes_ack = false;
            if let Some(udp) = &mut udp {
                udp.send(transmit, &buffer).ok();
            }
            buffer.clear();
        }
        self.timer = self.quic.poll_timeout();
    }

    /// A browser acknowledges however full its window is, and quinn does not.
    fn poll_transmit(&mut self, now: Instant, buffer: &mut Vec<u8>) -> Option<Transmit> {
        let mut poll = || self.quic.poll_transmit(now, 1, buffer);
        if self.owes_ack { self.congestion.without_window(poll) } else { poll() }
    }

    fn on_event(&mut self, event: quinn_proto::Event, now: Instant, events: &mut VecDeque<Queued>) {
        use quinn_proto::Event::{Connected, ConnectionLost, DatagramReceived, Stream};
        match event {
            Connected => {
                self.is_connected = true;
                self.request.encode(&mut self.streams[REQUEST].waiting).expect("it is valid");
                let mut settings = Settings::default();
                settings.enable_webtransport(1);
                settings.encode(&mut self.streams[SETTINGS].waiting);
            }
            ConnectionLost { .. } => {
                self.is_over = true;
                events.push_back(Queued::Bare(Event::SessionFailed("connection lost".into())));
            }
            DatagramReceived => {
                while let Some(bytes) = self.quic.datagrams().recv() {
                    let bytes = bytes.strip_prefix(DATAGRAM_HEADER).expect("a datagram's header");
                    events.push_back(Queued::Datagram(bytes.to_vec()));
                }
            }
            Stream(StreamEvent::Opened { .. }) => {
                while let Some(id) = self.quic.streams().accept(Dir::Uni) {
                    self.incoming.push((id, Vec::new()));
                    self.read_stream(id, events);
                }
            }
            Stream(StreamEvent::Readable { id }) if id.dir() == Dir::Bi => {
                self.read_response(id, now, events)
            }
            Stream(StreamEvent::Readable { id }) => self.read_stream(id, events),
            _ => {}
        }
    }

    /// All that a stream holds, and whether it has ended.
    fn read(&mut self, id: StreamId) -> (Vec<u8>, bool) {
        let mut bytes = Vec::new();
        let mut stream = self.quic.recv_stream(id);
        let Ok(mut chunks) = stream.read(true) else { return (bytes, false) };
        loop {
            match chunks.next(usize::MAX) {
                Ok(Some(chunk)) => bytes.extend(chunk.bytes),
                end => return (bytes, end.is_ok()),
            }
        }
    }

    fn read_response(&mut self, id: StreamId, now: Instant, events: &mut VecDeque<Queued>) {
        let (bytes, _) = self.read(id);
        self.response.extend(bytes);
        loop {
            let mut rest = &self.response[..];
            let Ok((kind, mut payload)) = Frame::read(&mut rest) else { return };
            let mut payload = payload.copy_to_bytes(payload.remaining());
            self.response.advance(self.response.len() - rest.len());
            if kind == Frame::HEADERS {
                for stream in CONTROL..CONTROL + 4 {
                    self.write(stream, STREAM_HEADER);
                }
                events.push_back(Queued::Bare(Event::SessionReady));
            } else if let Ok(Capsule::CloseWebTransportSession { code, reason }) =
                Capsule::decode(&mut payload)
            {
                let reason =
                    Disconnect::from_bytes(&[&[code as u8 - 1], reason.as_bytes()].concat());
                events.push_back(Queued::Bare(Event::SessionClosed(reason)));
                self.close(now);
            }
        }
    }

    fn read_stream(&mut self, id: StreamId, events: &mut VecDeque<Queued>) {
        let Some(index) = self.incoming.iter().position(|(known, _)| *known == id) else { return };
        let (mut bytes, has_ended) = self.read(id);
        let header = &mut self.incoming[index].1;
        header.extend(bytes.drain(..bytes.len().min(STREAM_HEADER.len() - header.len())));
        // The other kind is HTTP/3's control stream.
        if header == STREAM_HEADER {
            events.push_back(Queued::Stream(id.index(), bytes));
            events.extend(has_ended.then_some(Queued::Bare(Event::StreamEnd(id.index()))));
        }
        if has_ended {
            self.incoming.swap_remove(index);
        }
    }

    fn write_streams(&mut self) {
        for (place, stream) in self.streams.iter_mut().enumerate() {
            if stream.waiting.is_empty() {
                continue;
            }
            let dir = if place == REQUEST { Dir::Bi } else { Dir::Uni };
            stream.id = stream.id.or_else(|| self.quic.streams().open(dir));
            let Some(id) = stream.id else { continue };
            let mut sending = self.quic.send_stream(id);
            sending.set_priority(-(place as i32)).ok();
            stream.waiting.advance(sending.write(&stream.waiting).unwrap_or(0));
        }
    }
}
