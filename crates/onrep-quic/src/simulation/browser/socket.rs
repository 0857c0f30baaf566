//! A WebSocket between a simulated browser and the real server's end.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tungstenite::Message;
use tungstenite::protocol::{Role, WebSocketContext};

use super::Queued;
use super::tcp::Tcp;
use crate::mailbox::{Driver, SessionId};
use crate::simulation::link::Path;
use crate::simulation::machine::{Clock, SimulatedDriver};
use crate::web::Event;
use crate::websocket::{Service, Session};

/// A listener's TCP port.
#[derive(Clone)]
pub struct SocketServer {
    pub addr: SocketAddr,
    pub service: Arc<Service>,
    pub driver: Arc<SimulatedDriver>,
}

impl SocketServer {
    pub(super) fn connect(&self, from: SocketAddr, origin: &str) -> Socket {
        let up = Arc::new(Mutex::new(Tcp::default()));
        let down = Arc::new(Mutex::new(Tcp::default()));
        let id = self.driver.new_id();
        let server_end = End { incoming: up.clone(), outgoing: down.clone() };
        let now = self.driver.now();
        let request = format!(
            "GET / HTTP/1.1\r\nHost: server.test\r\nOrigin: {origin}\r\nConnection: Upgrade\r\n\
             Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
             Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        );

        Socket {
            server: self.clone(),
            id,
            session: Some((Session::new(id, server_end, from, &self.service, now), now)),
            end: End { incoming: down, outgoing: up },
            request: Some((request, now + Duration::from_millis(1))),
            response: Vec::new(),
            socket: WebSocketContext::new(Role::Client, None),
            is_closed: false,
        }
    }
}

pub struct Socket {
    server: SocketServer,
    id: SessionId,
    /// The server's end, and when it is next due.
    session: Option<(Session<End>, Instant)>,
    /// The browser's end.
    end: End,
    /// The HTTP request and when it is sent, which leaves a moment to put other bytes first.
    request: Option<(String, Instant)>,
    /// The HTTP response, as far as it has come.
    response: Vec<u8>,
    socket: WebSocketContext,
    /// The page hears no more of it.
    is_closed: bool,
}

impl Socket {
    pub fn send(&mut self, message: Vec<u8>) {
        self.socket.write(&mut self.end, Message::Binary(message.into())).ok();
        self.socket.flush(&mut self.end).ok();
    }

    pub fn send_raw(&mut self, bytes: &[u8]) {
        self.end.outgoing.lock().write(bytes);
    }

    pub fn close(&mut self) {
        self.is_closed = true;
        self.socket.close(&mut self.end, None).ok();
    }

    pub fn backlog(&self) -> usize {
        self.end.incoming.lock().backlog()
    }

    pub fn run(&mut self, path: &mut Path, clock: &Clock, events: &mut VecDeque<Queued>) {
        if let Some((request, _)) = self.request.take_if(|(_, at)| *at <= clock.now()) {
            self.send_raw(request.as_bytes());
        }
        let has_arrived = self.end.outgoing.lock().run(&mut path.up, &path.down, clock.elapsed());
        let is_woken = self.server.driver.take_wake(self.id);
        if let Some((session, due)) = &mut self.session
            && (has_arrived || is_woken || *due <= clock.now())
        {
            if has_arrived {
                session.on_ready();
            }
            match session.drive(&self.server.service, 0, clock.now()) {
                Some(next) => *due = next,
                None => {
                    self.session = None;
                    self.end.incoming.lock().finish();
                }
            }
        }
        if self.end.incoming.lock().run(&mut path.down, &path.up, clock.elapsed()) {
            self.read(events);
        }
    }

    fn read(&mut self, events: &mut VecDeque<Queued>) {
        let mut byte = [0];
        while !self.response.ends_with(b"\r\n\r\n") {
            match self.end.read(&mut byte) {
                Ok(1) => self.response.extend(byte),
                Ok(_) => break,
                Err(_) => return,
            }
        }
        loop {
            match self.socket.read(&mut self.end) {
                Ok(Message::Binary(bytes)) if !self.is_closed => {
                    events.push_back(Queued::SocketMessage(bytes.into()));
                }
                Ok(_) => {}
                Err(tungstenite::Error::Io(error)) if error.kind() == ErrorKind::WouldBlock => {
                    return;
                }
                Err(_) => break,
            }
        }
        if !self.is_closed {
            self.is_closed = true;
            events.push_back(Queued::Bare(Event::SocketClosed("closed".into())));
        }
    }

    pub fn next_timer(&self, clock: &Clock) -> Option<Instant> {
        let tcp = [&self.end.incoming, &self.end.outgoing].map(|tcp| tcp.lock().next_timer());
        let tcp = tcp.into_iter().flatten().map(|at| clock.at(at));
        tcp.chain(self.request.as_ref().map(|(_, at)| *at))
            .chain(self.session.as_ref().map(|(_, due)| *due))
            .min()
    }
}

/// One end of a TCP connection.
struct End {
    incoming: Arc<Mutex<Tcp>>,
    outgoing: Arc<Mutex<Tcp>>,
}

impl Read for End {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.incoming.lock().read(buffer)
    }
}

impl Write for End {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.outgoing.lock().write(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
