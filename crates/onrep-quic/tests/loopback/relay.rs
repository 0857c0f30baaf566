//! A bad network between one client and one server on loopback.

use std::collections::VecDeque;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;

use parking_lot::Mutex;

use crate::ends::{ms, now};

#[derive(Default)]
pub struct Faults {
    pub loss: f64,
    /// Bytes per second towards the client.
    pub rate: Option<u32>,
    /// How much more than 100 ms of packets may wait for that rate.
    pub bloat: Duration,
    /// Makes the server see the client at a new port.
    pub rebind: bool,
    /// Packets from the server that were not passed on.
    pub lost: usize,
    stop: bool,
}

pub struct Relay {
    pub addr: SocketAddr,
    pub faults: Arc<Mutex<Faults>>,
    thread: Option<JoinHandle<()>>,
}

fn socket() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    socket
}

impl Relay {
    pub fn new(server: SocketAddr) -> Self {
        let (front, faults) = (socket(), Arc::<Mutex<Faults>>::default());
        let (addr, shared) = (front.local_addr().unwrap(), faults.clone());
        Self { addr, faults, thread: Some(std::thread::spawn(move || run(front, server, &shared))) }
    }
}

fn run(front: UdpSocket, server: SocketAddr, faults: &Mutex<Faults>) {
    let (mut back, mut client, mut packet) = (socket(), None, [0; 2000]);
    let mut rng = fastrand::Rng::with_seed(1);
    let mut queue = VecDeque::<(Duration, Vec<u8>)>::new();
    loop {
        std::thread::sleep(Duration::from_micros(500));
        let mut faults = faults.lock();
        if faults.stop {
            return;
        }
        if std::mem::take(&mut faults.rebind) {
            back = socket();
        }
        while let Ok((len, from)) = front.recv_from(&mut packet) {
            client = Some(from);
            if rng.f64() >= faults.loss {
                back.send_to(&packet[..len], server).ok();
            }
        }
        while let Ok(len) = back.recv(&mut packet) {
            let start = queue.back().map_or(now(), |last| last.0.max(now()));
            if rng.f64() >= faults.loss && start < now() + ms(100) + faults.bloat {
                let time = faults.rate.map_or(ms(0), |rate| ms(1000) * len as u32 / rate);
                queue.push_back((start + time, packet[..len].to_vec()));
            } else {
                faults.lost += 1;
            }
        }
        while let Some((_, packet)) = queue.pop_front_if(|first| first.0 <= now()) {
            front.send_to(&packet, client.unwrap()).ok();
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.faults.lock().stop = true;
        self.thread.take().unwrap().join().unwrap();
    }
}
