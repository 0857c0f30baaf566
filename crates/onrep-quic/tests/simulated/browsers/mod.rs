//! Pages in a simulated browser, by WebTransport and by WebSocket.

mod choice;
mod delivery;
mod ends;
mod freshness;
mod hostile;

use onrep_core::link::{Channel, Connection, Disconnect, Listener as _};
use onrep_quic::simulation::{Browser, Conditions, Pins, TabId};
use onrep_quic::{Browsers, Config, Listener, Transport};

use crate::rig::{Flow, Load, Rig, client_ip, server_addr};

const BOTH: [Transport; 2] = [Transport::WebTransport, Transport::WebSocket];

type End = Box<dyn Connection>;

/// A server that takes browsers.
struct Site {
    rig: Rig,
    listener: Listener,
    pages: usize,
    page_config: Config,
}

/// A page and the server's end of its connection.
struct Pair {
    rig: Rig,
    server: End,
    page: End,
    tab: TabId,
}

fn config() -> Config {
    // The rig's identity is shown to browsers too, since its signatures are all of one size.
    Config::default().browsers(Browsers::public())
}

fn browser_for(transport: Transport) -> Browser {
    Browser { blocks_udp: transport == Transport::WebSocket, ..Browser::default() }
}

impl Site {
    fn new(seed: u64, conditions: Conditions, config: Config) -> Self {
        let mut rig = Rig::new(seed, conditions);
        let listener = rig.listen(server_addr(0), config);
        Self { rig, listener, pages: 0, page_config: Config::default() }
    }

    fn pins(&self) -> Pins {
        Pins::Given(self.listener.identity_handle().fingerprints())
    }

    fn open(&mut self, pins: Pins, browser: Browser) -> (onrep_quic::Connection, TabId) {
        self.pages += 1;
        let machine = self.rig.network.add_client(client_ip(self.pages), self.rig.path_id);
        self.rig.network.open_page(machine, server_addr(0), pins, browser, self.page_config.clone())
    }

    fn accept(&mut self) -> End {
        self.rig.wait(|_| self.listener.accept())
    }

    /// Why a page gets no further.
    fn refusal(&mut self, pins: Pins, browser: Browser) -> Disconnect {
        let (mut page, _) = self.open(pins, browser);
        page.send(Channel::Ordered, b"a login");
        page.flush(self.rig.network.now());
        let reason = self.rig.wait_for_end(&mut page);
        assert!(self.listener.accept().is_none(), "{reason}");
        reason
    }

    fn into_pair(mut self, transport: Transport) -> Pair {
        let (page, tab) = self.open(self.pins(), browser_for(transport));
        let server = self.accept();
        assert_eq!(page.transport().get(), Some(transport));
        Pair { rig: self.rig, server, page: Box::new(page), tab }
    }
}

impl Pair {
    /// It connects on a clean path, so that it gets the transport that was asked for.
    fn new(seed: u64, conditions: Conditions, transport: Transport) -> Self {
        let clean = Conditions::round_trip(2 * conditions.delay);
        let mut pair = Site::new(seed, clean, config()).into_pair(transport);
        pair.rig.path().change(|link| *link = conditions);
        pair
    }

    /// The server's end first, or the page's.
    fn ends(&mut self, from_server: bool) -> (&mut Rig, &mut End, &mut End) {
        match from_server {
            true => (&mut self.rig, &mut self.server, &mut self.page),
            false => (&mut self.rig, &mut self.page, &mut self.server),
        }
    }

    /// Hands both ends to the rig, which then runs them each tick.
    fn into_flow(mut self, load: Load) -> (Rig, TabId) {
        let machine = self.rig.network.add_client(client_ip(999), self.rig.path_id);
        let now = self.rig.network.now();
        self.rig.flows.push(Flow::new(self.server, self.page, machine, load, now));
        (self.rig, self.tab)
    }
}

fn take(rig: &Rig, end: &mut End, messages: &mut Vec<(Channel, Vec<u8>)>) {
    let mut message = Vec::new();
    end.poll(rig.network.now());
    while let Some(arrival) = end.recv(&mut message) {
        messages.push((arrival.channel, message.clone()));
    }
}

/// Every message up to the end, and the reason.
fn rest(rig: &mut Rig, end: &mut End) -> (Vec<(Channel, Vec<u8>)>, Disconnect) {
    let mut messages = Vec::new();
    let reason = rig.wait(|rig| {
        take(rig, end, &mut messages);
        end.closed()
    });
    (messages, reason)
}

/// Each transport, each way.
fn each_way() -> impl Iterator<Item = (Transport, bool)> {
    BOTH.into_iter().flat_map(|transport| [(transport, true), (transport, false)])
}
