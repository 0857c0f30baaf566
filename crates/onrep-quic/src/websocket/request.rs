//! The HTTP request that opens a connection: for a WebSocket, or for the fingerprints.

use std::io::{self, ErrorKind, Read};

use onrep_core::link::Disconnect;
use tungstenite::handshake::machine::TryParse;
use tungstenite::handshake::server::{Request, create_response, write_response};

use super::Service;

/// A browser sends the cookies of the server's domain, which can come to several kilobytes.
const MAX_REQUEST: usize = 32 << 10;
const FINGERPRINTS_PATH: &str = "/fingerprints";

pub enum Answer {
    /// Every WebSocket is accepted, since a page is not told why one was not. A refusal comes after
    /// that, as the reason of its close.
    Upgrade(Result<(), Disconnect>),
    /// The response is all that there is to say.
    Text,
}

/// Adds what has arrived to `bytes`. Once the request is whole, gives the bytes of its response.
pub fn read(
    stream: &mut impl Read,
    bytes: &mut Vec<u8>,
    service: &Service,
) -> io::Result<Option<(Answer, Vec<u8>)>> {
    let mut chunk = [0; 4096];
    loop {
        let read = match stream.read(&mut chunk) {
            Ok(0) => return Err(ErrorKind::UnexpectedEof.into()),
            Ok(read) => read,
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Ok(None),
            Err(error) => return Err(error),
        };
        // Parsing only when a blank line may have come keeps the cost of a slow request linear. The
        // first bytes are parsed too, so that what is not HTTP is told so at once.
        let fresh = bytes.len().saturating_sub(2);
        bytes.extend(&chunk[..read]);
        let has_blank_line =
            bytes[fresh..].windows(3).any(|it| matches!(it, [_, b'\n', b'\n'] | b"\n\r\n"));
        let parsed =
            if fresh == 0 || has_blank_line { Request::try_parse(bytes) } else { Ok(None) };
        return Ok(Some(match parsed {
            Ok(Some((_, request))) => answer(&request, service),
            Ok(None) if bytes.len() <= MAX_REQUEST => continue,
            Ok(None) => text("431 Request Header Fields Too Large", "the request is too long"),
            Err(_) => text("400 Bad Request", "this port takes GET requests in HTTP/1.1"),
        }));
    }
}

fn answer(request: &Request, service: &Service) -> (Answer, Vec<u8>) {
    let mut bytes = Vec::new();
    if create_response(request).and_then(|response| write_response(&mut bytes, &response)).is_ok() {
        let origin = request.headers().get("origin").map(|origin| origin.as_bytes());
        (Answer::Upgrade(service.origins.check(origin)), bytes)
    } else if request.uri().path() == FINGERPRINTS_PATH {
        text("200 OK", &service.identity.fingerprints().to_string())
    } else {
        let help = format!(
            "this is a game's WebSocket, not its page; a proxy has to pass on the Upgrade and \
             Connection headers, and the only other path is {FINGERPRINTS_PATH}"
        );
        text("404 Not Found", &help)
    }
}

fn text(status: &str, line: &str) -> (Answer, Vec<u8>) {
    let response = format!(
        "HTTP/1.1 {status}\r\ncontent-type: text/plain\r\ncontent-length: {}\r\n\
         cache-control: no-store\r\naccess-control-allow-origin: *\r\nconnection: close\r\n\r\n\
         {line}\n",
        line.len() + 1
    );
    (Answer::Text, response.into_bytes())
}
