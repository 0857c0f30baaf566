//! A page, given any events that a server could cause, and the records in them. A record that
//! decodes gives the same when it is encoded and decoded again.
#![no_main]

use std::time::{Duration, Instant};

use onrep_quic::Config;
use onrep_quic::web::{Event, Page, Pins, Record, SessionId, Target};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut batch = input;
    while let Ok(record) = Record::read(&mut batch) {
        assert_eq!(Record::read(&mut &record.to_batch()[..]), Ok(record));
    }

    let mut now = Instant::now();
    let target = Target { addr: "server.test:1".into(), pins: Pins::Asked, no_socket: None };
    let mut page = Page::new(SessionId(1), target, Config::default().max_queued_bytes(0), now);
    let mut rest = input;
    while let [kind, len, tail @ ..] = rest {
        let bytes;
        (bytes, rest) = tail.split_at(tail.len().min(usize::from(*len)));
        let stream = u64::from(kind >> 4);
        let event = match kind & 15 {
            0 => Event::Holder,
            1 => Event::SessionReady,
            2 => Event::SessionFailed(String::new()),
            3 => Event::SocketClosed(String::new()),
            4 => Event::Datagram(bytes),
            5 => Event::StreamEnd(stream),
            6..10 => Event::Stream(stream, bytes),
            10..15 => Event::SocketMessage(bytes),
            _ => {
                now += Duration::from_millis(400 * stream);
                Event::Tick
            }
        };
        page.handle(event, now, &mut Vec::new());
        assert!(!page.is_over() || page.mailbox().lock().end.is_some());
    }
});
