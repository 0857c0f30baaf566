//! Connected pairs, and waits that fail instead of hanging.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use onrep_core::link::{Arrival, Channel, Connection, Disconnect, Listener as _};
use onrep_quic::{Config, Identity, Listener, Trust, connect_with};

use crate::relay::Relay;

pub type End = Box<dyn Connection>;

pub fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub fn now() -> Duration {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed()
}

#[track_caller]
pub fn wait<T>(mut ready: impl FnMut() -> Option<T>) -> T {
    let deadline = now() + Duration::from_secs(60);
    while now() < deadline {
        if let Some(value) = ready() {
            return value;
        }
        std::thread::sleep(ms(1));
    }
    panic!("waited for a minute");
}

pub fn listen(addr: &str, config: Config) -> (Listener, Trust) {
    let identity = Identity::self_signed().unwrap();
    let trust = Trust::fingerprint(identity.fingerprint());
    (Listener::bind_with(addr, identity, config).unwrap(), trust)
}

pub fn dial(addr: impl ToString, trust: &Trust, config: Config) -> End {
    Box::new(connect_with(&addr.to_string(), trust.clone(), config).unwrap())
}

/// The server's end and the client's.
pub fn pair(config: Config) -> (End, End) {
    let (mut listener, trust) = listen("127.0.0.1:0", config.clone());
    let client = dial(listener.local_addr(), &trust, config);
    (wait(|| listener.accept()), client)
}

pub fn relayed_pair(config: Config) -> (Relay, End, End) {
    let (mut listener, trust) = listen("127.0.0.1:0", config.clone());
    let relay = Relay::new(listener.local_addr());
    let mut client = dial(relay.addr, &trust, config);
    let mut server = wait(|| listener.accept());
    post(&mut server, Channel::Ordered, b"ready");
    next(&mut client);
    (relay, server, client)
}

pub fn post(end: &mut End, channel: Channel, message: &[u8]) {
    end.send(channel, message);
    end.flush(now());
}

#[track_caller]
pub fn next(end: &mut End) -> (Arrival, Vec<u8>) {
    let mut message = Vec::new();
    let arrival = wait(|| {
        end.poll(now());
        assert_eq!(end.closed(), None);
        end.recv(&mut message)
    });
    (arrival, message)
}

/// Every message up to the end, and the reason.
#[track_caller]
pub fn rest(end: &mut End) -> (Vec<Vec<u8>>, Disconnect) {
    let (mut messages, mut message) = (Vec::new(), Vec::new());
    let reason = wait(|| {
        end.poll(now());
        while end.recv(&mut message).is_some() {
            messages.push(message.clone());
        }
        end.closed()
    });
    (messages, reason)
}
