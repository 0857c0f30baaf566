//! The stream of the browser's CONNECT request. The session lasts as long as it does.

use onrep_core::link::{Disconnect, DisconnectKind};
use quinn_proto::{Connection, Dir, StreamId};
use web_transport_proto::{Capsule, ConnectError, ConnectRequest, ConnectResponse, Frame, VarInt};

use super::io::{Read, Writer, read};
use crate::frame::malformed;
use crate::origins::Origins;
use crate::web::SESSION_PATH;

/// A browser's request is a few hundred bytes. It sends no cookies.
const MAX_REQUEST: usize = 8 << 10;

pub struct Request {
    origins: Origins,
    stream: Option<Writer>,
    is_readable: bool,
    state: State,
    has_ended: bool,
}

enum State {
    /// What has come of the request.
    Reading(Vec<u8>),
    /// Every session is accepted, since a page is not told why one was not. A refusal comes after
    /// that, as the reason of its close.
    Answered(Result<(), Disconnect>),
    /// The close has been written, or waits to be.
    Closed,
}

impl Request {
    pub fn new(origins: Origins) -> Self {
        let state = State::Reading(Vec::new());
        Self { origins, stream: None, is_readable: true, state, has_ended: false }
    }

    pub fn on_readable(&mut self, id: StreamId) {
        self.is_readable |= id.dir() == Dir::Bi;
    }

    /// The session's id, once the request has been answered.
    pub fn session(&self) -> Option<u64> {
        let stream = self.stream.as_ref().filter(|_| matches!(self.state, State::Answered(_)))?;
        Some(stream.id.into())
    }

    /// Fails if the page is not to be let in.
    pub fn verdict(&self) -> Result<(), Disconnect> {
        match &self.state {
            State::Answered(verdict) => verdict.clone(),
            _ => Ok(()),
        }
    }

    /// Whether the browser has ended the session.
    pub fn has_ended(&self) -> bool {
        self.has_ended
    }

    /// Reads and answers the request, and then watches for the end of its stream.
    pub fn read(&mut self, quic: &mut Connection) -> Result<(), Disconnect> {
        let stream = match &mut self.stream {
            Some(stream) => stream,
            none => {
                let Some(id) = quic.streams().accept(Dir::Bi) else { return Ok(()) };
                none.insert(Writer::of(quic, id, Vec::new())?)
            }
        };
        while self.is_readable && !self.has_ended {
            match (read(quic, stream.id, MAX_REQUEST), &mut self.state) {
                (Read::Bytes(bytes), State::Reading(request)) => {
                    request.extend(bytes);
                    if let Some(request) = parse(request)? {
                        stream.append(&response());
                        self.state = State::Answered(judge(&request, &self.origins));
                    }
                }
                // A page gives its reason in a record, so its capsules are of no interest.
                (Read::Bytes(_), _) => {}
                (Read::Blocked, _) => self.is_readable = false,
                (Read::Ended, _) => self.has_ended = true,
            }
        }
        if !self.has_ended && stream.flush(quic)? && matches!(self.state, State::Closed) {
            // It fails only when repeated.
            quic.send_stream(stream.id).finish().ok();
        }
        Ok(())
    }

    /// Closes the session with a reason that reaches the page. False if there is no session.
    pub fn close(&mut self, quic: &mut Connection, reason: &Disconnect) -> bool {
        let (Some(stream), State::Answered(_)) = (&mut self.stream, &self.state) else {
            return false;
        };
        stream.append(&close_frame(reason));
        self.state = State::Closed;
        self.read(quic).is_ok() && !self.has_ended
    }
}

/// `None` if more has to come.
fn parse(mut bytes: &[u8]) -> Result<Option<ConnectRequest>, Disconnect> {
    let is_too_long = bytes.len() > MAX_REQUEST;
    match ConnectRequest::decode(&mut bytes) {
        Ok(request) => Ok(Some(request)),
        Err(ConnectError::UnexpectedEnd) if !is_too_long => Ok(None),
        Err(ConnectError::UnexpectedEnd) => Err(malformed("the HTTP/3 request is too long")),
        Err(error) => Err(malformed(&format!("this port takes only WebTransport: {error}"))),
    }
}

fn judge(request: &ConnectRequest, origins: &Origins) -> Result<(), Disconnect> {
    origins.check(request.headers.get("origin").map(|origin| origin.as_bytes()))?;
    if request.url.path() != SESSION_PATH {
        let text = format!(
            "the server has {SESSION_PATH} of onrep's browser transport and this page has {}; \
             reload the page",
            request.url.path()
        );
        return Err(Disconnect::new(DisconnectKind::Mismatch, text));
    }
    Ok(())
}

fn response() -> Vec<u8> {
    let mut bytes = Vec::new();
    ConnectResponse::OK.encode(&mut bytes).expect("a bare status encodes");
    bytes
}

/// The capsule's code is the reason's kind plus 1, since 0 is what a close with no capsule gives.
fn close_frame(reason: &Disconnect) -> Vec<u8> {
    let code = u32::from(reason.to_bytes()[0]) + 1;
    let mut capsule = Vec::new();
    Capsule::CloseWebTransportSession { code, reason: reason.text().into() }.encode(&mut capsule);
    let mut frame = Vec::new();
    Frame::DATA.encode(&mut frame);
    VarInt::from_u32(capsule.len() as u32).encode(&mut frame);
    frame.extend(capsule);
    frame
}
