//! The network between a page and a listener: one port number on loopback, for UDP and for TCP.
//!
//! The page is never told which transport to use. The relay takes one away, as a firewall would.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use onrep::quic::Listener;
use parking_lot::Mutex;
use socket2::{Domain, SockRef, Socket, Type};

use crate::case::Route;

/// How soon an idle thread notices that the relay has changed or gone.
const POLL: Duration = Duration::from_millis(20);
/// Enough that a thread that is late for a moment loses no packets.
const UDP_BUFFER: usize = 4 << 20;

/// What the relay does with the traffic that it would pass.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Flow {
    #[default]
    Open,
    /// UDP is lost. TCP waits, and its connections stay open.
    Stalled,
    /// UDP is lost. TCP connections are closed.
    Cut,
    /// The relay has been dropped.
    Ended,
}

#[derive(Clone, Copy, Default)]
struct State {
    flow: Flow,
    passes_udp: bool,
    passes_tcp: bool,
    udp_target: Option<SocketAddr>,
    tcp_target: Option<SocketAddr>,
    bytes_to_page: u64,
}

type Shared = Arc<Mutex<State>>;

pub struct Relay {
    addr: SocketAddr,
    state: Shared,
}

/// Takes a port number for both protocols. The TCP socket refuses connections until it listens.
pub fn bind_both() -> io::Result<(UdpSocket, Socket)> {
    let mut tries = 0;
    loop {
        let udp = UdpSocket::bind("127.0.0.1:0")?;
        let tcp = Socket::new(Domain::IPV4, Type::STREAM, None)?;
        match tcp.bind(&udp.local_addr()?.into()) {
            Err(error) if error.kind() == ErrorKind::AddrInUse && tries < 100 => tries += 1,
            result => return result.map(|()| (udp, tcp)),
        }
    }
}

impl Relay {
    /// A relay that passes only the protocol of `route`. It swallows UDP, or hangs up on TCP.
    pub fn open(route: Option<Route>) -> io::Result<Self> {
        let (udp, tcp) = bind_both()?;
        tcp.listen(16)?;
        tcp.set_nonblocking(true)?;
        prepare(&udp)?;
        let state = State {
            passes_udp: route == Some(Route::WebTransport),
            passes_tcp: route == Some(Route::WebSocket),
            ..State::default()
        };
        let relay = Self { addr: udp.local_addr()?, state: Arc::new(Mutex::new(state)) };
        spawn(&relay.state, move |state| relay_udp(Arc::new(udp), state));
        spawn(&relay.state, move |state| relay_tcp(tcp.into(), state));
        Ok(relay)
    }

    pub fn addr(&self) -> SocketAddr {
        self.addr
    }

    /// Sends new connections to this listener.
    pub fn point_at(&self, listener: &Listener) {
        let mut state = self.state.lock();
        state.udp_target = Some(listener.local_addr());
        state.tcp_target = listener.websocket_addr();
    }

    /// Passes TCP whatever the route.
    pub fn pass_tcp(&self, passes: bool) {
        self.state.lock().passes_tcp = passes;
    }

    pub fn set_flow(&self, flow: Flow) {
        self.state.lock().flow = flow;
    }

    /// All that it has passed from the server, by either protocol.
    pub fn bytes_to_page(&self) -> u64 {
        self.state.lock().bytes_to_page
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.set_flow(Flow::Ended);
    }
}

/// An error ends the thread, which the scenario then sees as a broken path.
fn spawn(state: &Shared, work: impl FnOnce(&Shared) -> io::Result<()> + Send + 'static) {
    let state = state.clone();
    thread::spawn(move || work(&state));
}

fn prepare(socket: &UdpSocket) -> io::Result<()> {
    // The system may grant less, which costs only some loss.
    _ = SockRef::from(socket).set_recv_buffer_size(UDP_BUFFER);
    socket.set_read_timeout(Some(POLL))
}

/// Gives each of the browser's sockets one of its own towards the server, as a NAT does.
fn relay_udp(front: Arc<UdpSocket>, state: &Shared) -> io::Result<()> {
    let mut backs = HashMap::new();
    let mut packet = [0; 2048];
    while state.lock().flow != Flow::Ended {
        let Ok((len, browser)) = front.recv_from(&mut packet) else { continue };
        let State { flow: Flow::Open, passes_udp: true, udp_target: Some(target), .. } =
            *state.lock()
        else {
            continue;
        };
        let back = match backs.entry((browser, target)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let back = Arc::new(UdpSocket::bind("127.0.0.1:0")?);
                back.connect(target)?;
                prepare(&back)?;
                let from = back.clone();
                let to = front.clone();
                spawn(state, move |state| return_udp(&from, &to, browser, state));
                entry.insert(back)
            }
        };
        _ = back.send(&packet[..len]);
    }
    Ok(())
}

fn return_udp(
    from: &UdpSocket,
    to: &UdpSocket,
    browser: SocketAddr,
    state: &Shared,
) -> io::Result<()> {
    let mut packet = [0; 2048];
    while state.lock().flow != Flow::Ended {
        if let Ok(len) = from.recv(&mut packet)
            && state.lock().flow == Flow::Open
        {
            state.lock().bytes_to_page += to.send_to(&packet[..len], browser)? as u64;
        }
    }
    Ok(())
}

fn relay_tcp(front: TcpListener, state: &Shared) -> io::Result<()> {
    while state.lock().flow != Flow::Ended {
        let Ok((browser, _)) = front.accept() else {
            thread::sleep(POLL);
            continue;
        };
        let State { flow: Flow::Open, passes_tcp: true, tcp_target: Some(target), .. } =
            *state.lock()
        else {
            continue;
        };
        let Ok(server) = TcpStream::connect(target) else { continue };
        for stream in [&browser, &server] {
            stream.set_nonblocking(false)?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(POLL))?;
        }
        let from_browser = browser.try_clone()?;
        let from_server = server.try_clone()?;
        spawn(state, move |state| pipe(from_browser, server, false, state));
        spawn(state, move |state| pipe(from_server, browser, true, state));
    }
    Ok(())
}

fn pipe(
    mut from: TcpStream,
    mut to: TcpStream,
    is_to_page: bool,
    state: &Shared,
) -> io::Result<()> {
    let mut bytes = vec![0; 64 << 10];
    loop {
        let read = from.read(&mut bytes);
        while state.lock().flow == Flow::Stalled {
            thread::sleep(POLL);
        }
        if state.lock().flow != Flow::Open {
            return to.shutdown(Shutdown::Both);
        }
        match read {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return to.shutdown(Shutdown::Write),
            Ok(len) => {
                to.write_all(&bytes[..len])?;
                if is_to_page {
                    state.lock().bytes_to_page += len as u64;
                }
            }
        }
    }
}
