//! The bytes on a stream.

use onrep_core::link::Channel::{Ordered, Unordered};
use onrep_core::link::DisconnectKind::{LimitExceeded, Malformed};
use onrep_quic::frame::{decode, encode};

const STREAM: &[u8] = b"\x02\0\0\0hi\0\0\0\0\x05\0\0\0there";

#[test]
fn frames_have_their_documented_bytes_however_they_are_split() {
    let messages = [&b"hi"[..], b"", b"there"];
    let mut stream = Vec::new();
    messages.iter().for_each(|message| encode(message, &mut stream).unwrap());
    assert_eq!(stream, STREAM);
    for size in 1..=STREAM.len() {
        assert_eq!(decode(Ordered, STREAM.chunks(size), 5).unwrap(), messages);
    }
}

#[test]
fn bad_streams_are_refused() {
    for (channel, stream, kind) in [
        (Ordered, &b"\xff\xff\xff\xff"[..], LimitExceeded),
        (Ordered, &STREAM[..3], Malformed),
        (Ordered, &STREAM[..5], Malformed),
        (Unordered, STREAM, Malformed),
        (Unordered, b"", Malformed),
    ] {
        assert_eq!(decode(channel, [stream], 5).unwrap_err().kind(), kind, "{stream:?}");
    }
}
