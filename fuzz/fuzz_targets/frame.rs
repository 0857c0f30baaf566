//! The framing of QUIC streams, and the reason in a close. The result may not depend on how a
//! stream is cut into chunks, and encoding it gives the stream back.
#![no_main]

use onrep::link::{Channel, Disconnect};
use onrep::quic::frame::{decode, encode};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [flags, size, stream @ ..] = input else { return };
    let channel = if flags & 1 == 0 { Channel::Ordered } else { Channel::Unordered };
    let limit = if flags & 2 == 0 { usize::MAX } else { usize::from(flags >> 2) };
    let whole = decode(channel, [stream], limit);
    assert_eq!(decode(channel, stream.chunks(usize::from(*size) + 1), limit), whole);
    if let Ok(messages) = whole {
        let mut again = Vec::new();
        for message in messages {
            assert!(message.len() <= limit);
            encode(&message, &mut again).unwrap();
        }
        assert_eq!(again, stream);
    }
    let reason = Disconnect::from_bytes(stream);
    assert!(!reason.to_string().contains(char::is_control));
    assert_eq!(Disconnect::from_bytes(&reason.to_bytes()), reason);
});
