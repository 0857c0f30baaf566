//! What a server takes from the others of its cluster. An even first byte starts their messages. An odd one starts a
//! save whose parcel is addressed to the server itself, since a parcel's text is not aligned in a message.
#![no_main]

use std::convert::Infallible;
use std::sync::{LazyLock, Mutex, mpsc};

use onrep::cluster::{Cluster, ServerId};
use onrep::link::{self, Channel, Connection, Listener, MemoryConnection, Redirect};
use onrep::prelude::*;
use onrep::save::Load;
use onrep_fuzz::script::{decode, encode};
use onrep_fuzz::zoo;

static PROTOCOL: LazyLock<Protocol> = LazyLock::new(zoo::protocol);

struct Port(Option<MemoryConnection>);

impl Listener for Port {
    fn accept(&mut self) -> Option<Box<dyn Connection>> {
        Some(Box::new(self.0.take()?))
    }
}

/// Server 1 or 2, and the far ends of its two links to the other.
struct Member {
    server: Server,
    incoming: MemoryConnection,
    outgoing: MemoryConnection,
    ticks: u32,
}

impl Member {
    fn new(number: u64) -> Self {
        let mut server = Server::new(&PROTOCOL, ServerConfig::default());
        let ((taken, incoming), (made, outgoing)) = (link::memory(), link::memory());
        let cluster = Cluster::new(ServerId::new(number), "sixteen bytes or more");
        server
            .join_cluster(cluster.listen(Port(Some(taken))).invite(|_| Redirect::to("here:1")))
            .unwrap();
        let (links, dialed) = mpsc::channel();
        links.send(made).unwrap();
        let dialed = Mutex::new(dialed);
        let dial = move || {
            Ok::<_, Infallible>(
                dialed.lock().unwrap().try_recv().unwrap_or_else(|_| link::memory().0),
            )
        };
        server.add_peer(ServerId::new(3 - number), dial).unwrap();
        Self { server, incoming, outgoing, ticks: 0 }
    }

    /// One that is sending a player to the other.
    fn moving(number: u64, seed: u8) -> Self {
        let (mut member, player) = (Self::new(number), ClientId::new(number));
        let mut rng = fastrand::Rng::with_seed(seed.into());
        zoo::set_up(member.server.world_mut());
        zoo::join(member.server.world_mut(), player, &mut rng);
        (0..seed % 8).for_each(|_| zoo::serve(&mut member.server, player, &mut rng));
        member.server.move_player(player, ServerId::new(3 - number)).unwrap();
        member
    }

    fn tick(&mut self) {
        self.ticks += 1;
        let now = zoo::TICK * self.ticks;
        [&mut self.incoming, &mut self.outgoing].into_iter().for_each(|link| link.flush(now));
        self.server.receive(now);
        while self.server.next_event().is_some() {}
        self.server.checkpoint().into_iter().for_each(|checkpoint| checkpoint.confirm());
        self.server.send(now);
        [&mut self.incoming, &mut self.outgoing].into_iter().for_each(|link| link.poll(now));
    }

    /// In a script, the ordered channel stands for the incoming link and any other for the outgoing one.
    fn give(&mut self, link: Channel, message: &[u8]) {
        let link = if link == Channel::Ordered { &mut self.incoming } else { &mut self.outgoing };
        link.send(Channel::Ordered, message);
    }

    /// What it has sent, as the other is to be given it.
    fn take(&mut self) -> Vec<(Channel, Vec<u8>)> {
        let (mut sent, mut message) = (Vec::new(), Vec::new());
        for (link, far) in
            [(&mut self.outgoing, Channel::Ordered), (&mut self.incoming, Channel::Unordered)]
        {
            while link.recv(&mut message).is_some() {
                sent.push((far, std::mem::take(&mut message)));
            }
        }
        sent
    }
}

fn honest(seed: u8) -> Vec<u8> {
    let [mut first, mut second] = [1, 2].map(|number| Member::moving(number, seed));
    if seed % 2 == 1 {
        let text = first.server.snapshot().to_json().unwrap();
        return [&[seed], text.replace(r#"{"to": 2"#, r#"{"to": 1"#).as_bytes()].concat();
    }
    let mut steps = Vec::new();
    for _ in 0..5 {
        second.tick();
        for (link, message) in second.take() {
            first.give(link, &message);
            steps.push(Some((link, message)));
        }
        steps.push(None);
        first.tick();
        first.take().into_iter().for_each(|(link, message)| second.give(link, &message));
    }
    assert_eq!(second.server.undelivered_parcels(), 0);
    [vec![seed], encode(&steps)].concat()
}

libfuzzer_sys::fuzz_target!(init: onrep_fuzz::seed("cluster", honest), |input: &[u8]| {
    let Some((&seed, rest)) = input.split_first() else { return };
    let mut member = Member::moving(1, seed);
    if seed % 2 == 0 {
        for step in decode(rest) {
            match step {
                Some((link, message)) => member.give(link, &message),
                None => member.tick(),
            }
        }
    } else if member.server.load_json(rest, Load::new()).is_err() {
        return;
    }
    (0..2).for_each(|_| member.tick());
    // Whatever has arrived, the server can start again.
    let saved = member.server.snapshot().to_json().unwrap();
    Member::new(1).server.load_json(saved, Load::new()).unwrap();
});
