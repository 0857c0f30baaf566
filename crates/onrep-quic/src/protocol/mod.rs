//! QUIC connections, from the dial to the last packet. Nothing here opens a socket, reads a clock
//! or starts a thread: an [`Engine`] is handed packets, and asks its [`Host`] for the rest.
//!
//! An engine has endpoints, one for each socket, and an endpoint has sessions, one for each QUIC
//! connection. An established session moves messages through its `Channels`, which alone know how
//! messages lie on streams and datagrams. A browser's session does so inside a `Tunnel`.

mod admission;
mod black_hole;
mod channels;
mod closing;
mod congestion;
mod dial;
mod engine;
mod host;
mod liveness;
mod path;
mod reason;
mod receiver;
mod sender;
mod session;
mod tunnel;
#[cfg(feature = "web")]
mod webtransport;

use std::sync::Arc;

use quinn_proto::{TransportConfig, VarInt};

pub use self::admission::Admission;
#[cfg(feature = "web")]
pub use self::admission::{Source, Transients};
pub use self::congestion::Congestion;
pub use self::dial::{Dial, Lookup};
pub use self::engine::Engine;
pub use self::host::{Command, EndpointId, Host, Packet, Socket};

use crate::config::{Config, DATAGRAM_QUEUE, FIRST_RTT, RECEIVE_WINDOW};

/// The settings of one connection. Its keep-alives are not quinn's, but come from `liveness`.
fn transport_config(config: &Config, congestion: &Congestion) -> Arc<TransportConfig> {
    let window = VarInt::from_u32(RECEIVE_WINDOW as u32);
    let mut transport = TransportConfig::default();
    transport
        .max_idle_timeout(config.timeout.try_into().ok())
        .initial_rtt(FIRST_RTT)
        // A packet is lost when it is a quarter of a round trip late, however many have overtaken
        // it. By default three are enough, so jitter that reorders passes for heavy loss.
        .packet_threshold(u16::MAX.into())
        .time_threshold(1.25)
        .max_concurrent_bidi_streams(VarInt::from_u32(0))
        // One more, for the ordered stream.
        .max_concurrent_uni_streams(VarInt::from_u32(config.max_open_streams + 1))
        .stream_receive_window(window)
        .receive_window(window)
        // Less than the peer takes, since it grants more only as it reads.
        .send_window(RECEIVE_WINDOW as u64 * 3 / 4)
        .datagram_receive_buffer_size(Some(DATAGRAM_QUEUE))
        .datagram_send_buffer_size(DATAGRAM_QUEUE)
        .congestion_controller_factory(Arc::new(congestion.clone()));
    #[cfg(feature = "web")]
    if config.browsers.is_some() {
        webtransport::allow_streams(&mut transport, config);
    }
    Arc::new(transport)
}
