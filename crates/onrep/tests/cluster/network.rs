//! Simulated links to the ports of servers that can be killed.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use onrep::cluster::ServerId;
use onrep::link::{self, Conditions, Connection, LinkControl, Listener, SimulatedConnection};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Port {
    Players(ServerId),
    Peers(ServerId),
}

struct Wire {
    /// `None` for a player.
    from: Option<ServerId>,
    to: ServerId,
    control: LinkControl,
}

#[derive(Default)]
struct State {
    conditions: Conditions,
    links_made: u64,
    /// The connections that wait at each open port.
    ports: BTreeMap<Port, VecDeque<SimulatedConnection>>,
    wires: Vec<Wire>,
}

#[derive(Clone, Default)]
pub struct Network(Arc<Mutex<State>>);

struct Socket(Network, Port);

impl Listener for Socket {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        let Self(Network(state), port) = self;
        Some(Box::new(state.lock().unwrap().ports.get_mut(port)?.pop_front()?))
    }
}

impl Network {
    pub fn new(conditions: Conditions) -> Self {
        Self(Arc::new(Mutex::new(State { conditions, ..State::default() })))
    }

    pub fn listen(&self, port: Port) -> impl Listener {
        self.0.lock().unwrap().ports.insert(port, VecDeque::new());
        Socket(self.clone(), port)
    }

    /// A link to a port that is closed hears nothing, and times out.
    pub fn dial(&self, from: Option<ServerId>, port: Port) -> SimulatedConnection {
        let state = &mut *self.0.lock().unwrap();
        state.links_made += 1;
        let (near, far, control) = link::simulated(state.conditions.clone().seed(state.links_made));
        match state.ports.get_mut(&port) {
            Some(waiting) => waiting.push_back(far),
            None => control.cut(),
        }
        let (Port::Players(to) | Port::Peers(to)) = port;
        state.wires.push(Wire { from, to, control });
        near
    }

    /// Cuts the links for which `is_chosen` holds. It is given the server that made each, and the one that took it.
    pub fn cut(&self, mut is_chosen: impl FnMut(Option<ServerId>, ServerId) -> bool) {
        let wires = &mut self.0.lock().unwrap().wires;
        wires.extract_if(.., |it| is_chosen(it.from, it.to)).for_each(|it| it.control.cut());
    }

    /// Closes a server's ports and silences its links, so that nobody is told of its end.
    pub fn unplug(&self, server: ServerId) {
        self.cut(|from, to| from == Some(server) || to == server);
        let ports = &mut self.0.lock().unwrap().ports;
        ports.remove(&Port::Players(server));
        ports.remove(&Port::Peers(server));
    }
}
