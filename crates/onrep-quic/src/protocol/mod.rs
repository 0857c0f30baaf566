//! QUIC connections, from the dial to the last packet. Nothing here opens a socket, reads a clock
//! or starts a thread: an [`Engine`] is handed packets, and asks its [`Host`] for the rest.
//!
//! An engine has endpoints, one for each socket, and an endpoint has sessions, one for each QUIC
//! connection. An established session moves messages through its `Channels`, which alone know how
//! messages lie on streams and datagrams.

mod admission;
mod channels;
mod closing;
mod congestion;
mod dial;
mod engine;
mod host;
mod reason;
mod receiver;
mod sender;
mod session;

use std::sync::Arc;
use std::time::Duration;

use quinn_proto::{TransportConfig, VarInt};

pub use self::admission::Admission;
use self::congestion::WindowFactory;
pub use self::dial::{Dial, Lookup};
pub use self::engine::Engine;
pub use self::host::{Command, Driver, EndpointId, Host, Packet, Socket};
pub use self::reason::not_listening;
use crate::config::{Config, DATAGRAM_QUEUE, FIRST_RTT, RECEIVE_WINDOW};

fn transport_config(config: &Config) -> Arc<TransportConfig> {
    let window = VarInt::from_u32(RECEIVE_WINDOW as u32);
    let mut transport = TransportConfig::default();
    transport
        .max_idle_timeout(config.timeout.try_into().ok())
        .keep_alive_interval(Some((config.timeout / 4).min(Duration::from_secs(1))))
        .initial_rtt(FIRST_RTT)
        .max_concurrent_bidi_streams(VarInt::from_u32(0))
        // One more, for the ordered stream.
        .max_concurrent_uni_streams(VarInt::from_u32(config.max_open_streams + 1))
        .stream_receive_window(window)
        .receive_window(window)
        .datagram_receive_buffer_size(Some(DATAGRAM_QUEUE))
        .datagram_send_buffer_size(DATAGRAM_QUEUE)
        .congestion_controller_factory(Arc::new(WindowFactory));
    Arc::new(transport)
}
