use std::net::Ipv4Addr;
use std::time::Duration;

use mio::{Events, Poll};

use super::*;

/// A socket whose set-up fails at its very end, with every option set that the system has.
fn plain(addr: &str) -> UdpSocket {
    let set_up = |udp: &mio::net::UdpSocket| {
        UdpSocketState::new(udp.into())?;
        Err(io::ErrorKind::Unsupported.into())
    };
    UdpSocket::bind_with(addr.parse().unwrap(), set_up).unwrap()
}

fn ordinary() -> UdpSocket {
    UdpSocket::bind("127.0.0.1:0".parse().unwrap()).unwrap()
}

fn transmit(destination: SocketAddr, size: usize) -> Transmit {
    let ecn = Some(quinn_proto::EcnCodepoint::Ect0);
    Transmit { destination, ecn, size, segment_size: None, src_ip: None }
}

fn send(from: &mut UdpSocket, to: SocketAddr, bytes: &[u8]) {
    from.send(transmit(to, bytes.len()), bytes).unwrap();
}

/// Reads as the reactor does: on after an error, and after `WouldBlock` only once told to.
struct Reader {
    socket: UdpSocket,
    addr: SocketAddr,
    poll: Poll,
}

impl Reader {
    fn new(mut socket: UdpSocket) -> Self {
        let poll = Poll::new().unwrap();
        socket.register(poll.registry(), Token(0)).unwrap();
        Self { addr: socket.local_addr().unwrap(), socket, poll }
    }

    fn next(&mut self) -> (SocketAddr, Vec<u8>) {
        let mut buffer = vec![0; 1 << 16];
        let mut meta = [RecvMeta::default()];
        for _ in 0..100 {
            match self.socket.recv(&mut [IoSliceMut::new(&mut buffer)], &mut meta) {
                Ok(count) => {
                    assert_eq!((count, meta[0].stride), (1, meta[0].len));
                    return (meta[0].addr, buffer[..meta[0].len].to_vec());
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let mut events = Events::with_capacity(1);
                    self.poll.poll(&mut events, Some(Duration::from_secs(60))).unwrap();
                    assert!(!events.is_empty(), "no packet came in a minute");
                }
                Err(_) => {}
            }
        }
        panic!("the socket gives nothing but errors");
    }
}

#[test]
fn a_plain_socket_talks_to_an_ordinary_one_and_asks_for_no_probes_or_segments() {
    let mut plain = Reader::new(plain("127.0.0.1:0"));
    let mut other = Reader::new(ordinary());
    assert!(plain.socket.may_fragment());
    assert_eq!(plain.socket.max_segments(), 1);
    for size in [1, 1200, 1452] {
        // The engine's buffer may be longer than the packet in it.
        plain.socket.send(transmit(other.addr, size), &[1; 2000]).unwrap();
        assert_eq!(other.next(), (plain.addr, vec![1; size]));
        send(&mut other.socket, plain.addr, &vec![2; size]);
        assert_eq!(plain.next(), (other.addr, vec![2; size]));
    }
}

#[test]
fn packets_sent_in_one_call_reach_a_plain_socket_apart() {
    let mut plain = Reader::new(plain("127.0.0.1:0"));
    let mut other = ordinary();
    let packets: Vec<_> = (0..other.max_segments()).map(|i| vec![i as u8; 1200]).collect();
    let bytes = packets.concat();
    let segment_size = (packets.len() > 1).then_some(1200);
    other.send(Transmit { segment_size, ..transmit(plain.addr, bytes.len()) }, &bytes).unwrap();
    for packet in packets {
        assert_eq!(plain.next().1, packet);
    }
}

#[test]
fn a_plain_socket_keeps_the_port_that_was_asked_for() {
    let addr = ordinary().local_addr().unwrap();
    let socket = plain(&addr.to_string());
    assert_eq!(socket.local_addr().unwrap(), addr);
    assert_eq!(UdpSocket::bind(addr).err().unwrap().kind(), io::ErrorKind::AddrInUse);
}

#[test]
fn a_plain_ipv6_socket_serves_ipv4_too() {
    // A machine may have no IPv6.
    if std::net::UdpSocket::bind("[::1]:0").is_err() {
        return;
    }
    // Only a socket of both families can have this address, and it needs no firewall's consent.
    let mut plain = Reader::new(plain("[::ffff:127.0.0.1]:0"));
    let mut other = Reader::new(ordinary());
    let addr = SocketAddr::from((Ipv4Addr::LOCALHOST, plain.addr.port()));
    send(&mut other.socket, addr, b"ping");
    let (from, _) = plain.next();
    send(&mut plain.socket, from, b"pong");
    assert_eq!(other.next(), (addr, b"pong".to_vec()));
}

#[test]
fn a_plain_socket_outlives_a_departed_peer_and_a_packet_too_large_to_send() {
    let mut plain = Reader::new(plain("127.0.0.1:0"));
    let mut other = Reader::new(ordinary());
    let departed = ordinary().local_addr().unwrap();
    send(&mut plain.socket, departed, b"anyone?");
    assert!(plain.socket.send(transmit(other.addr, 70_000), &[0; 70_000]).is_err());
    assert!(plain.socket.is_ready());
    send(&mut other.socket, plain.addr, b"ping");
    assert_eq!(plain.next().1, b"ping");
    send(&mut plain.socket, other.addr, b"pong");
    assert_eq!(other.next().1, b"pong");
}

#[test]
fn a_refused_buffer_size_is_halved_until_it_is_granted() {
    for (limit, expected) in [(BUFFER, Some(BUFFER)), (1_800_000, Some(1 << 20)), (0, None)] {
        let mut granted = None;
        grow_buffer(|bytes| {
            if bytes > limit {
                return Err(io::ErrorKind::OutOfMemory.into());
            }
            granted = Some(bytes);
            Ok(())
        });
        assert_eq!(granted, expected);
    }
}
