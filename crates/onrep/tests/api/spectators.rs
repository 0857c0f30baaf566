//! A client that is given another player's view.

use onrep::Error;
use onrep::prelude::*;
use onrep::testing::Harness;

use crate::scene::{joined_over, rough};

#[derive(Actor, Clone, Debug, Default, PartialEq)]
#[actor(cull_distance = 10.0)]
struct Soldier {
    #[rep(position)]
    place: [f32; 2],
    #[rep(owner_only)]
    ammo: u8,
    #[rep(skip_owner)]
    pitch: u8,
    #[rep(autonomous_only)]
    stamina: u8,
    #[rep(simulated_only)]
    gait: u8,
    #[rep(initial_or_owner)]
    kit: u8,
    #[rep(group = team)]
    orders: u8,
    told: bool,
}

#[onrep::rpcs]
impl Soldier {
    #[client(reliable)]
    fn tell(&mut self, _: &mut Context<Self>) {
        self.told = true;
    }

    #[server(reliable, validate = any)]
    fn fire(&mut self, cx: &mut Context<Self>);

    fn any(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }

    fn team(&self) -> Group {
        TEAM
    }
}

const TEAM: Group = Group::new(1);

fn soldier(net: &mut Harness, x: f32, options: Spawn) -> Ref<Soldier> {
    let soldier = Soldier {
        place: [x, 0.0],
        ammo: 1,
        pitch: 1,
        stamina: 1,
        gait: 1,
        kit: 1,
        orders: 1,
        told: false,
    };
    net.world().spawn_with(soldier, options).unwrap()
}

fn seen(net: &mut Harness, client: ClientId) -> Vec<AnyRef> {
    net.run_until_synced();
    let mut actors: Vec<_> = net.client_world(client).actors().collect();
    actors.sort();
    actors
}

#[test]
fn a_spectator_gets_the_players_fields_but_not_its_rights() {
    let (mut net, [ada, bob]) = joined_over::<Soldier, 2>(&rough(1));
    let hers = soldier(&mut net, 0.0, Spawn::new().owner(ada));
    net.world().set_viewers(bob, [hers]);
    net.world().join_group(ada, TEAM);
    let fields = |net: &mut Harness| {
        net.run_until_synced();
        let it = &net.client_world(bob)[hers];
        [it.ammo, it.pitch, it.stamina, it.gait, it.kit, it.orders]
    };
    assert_eq!(fields(&mut net), [0, 1, 0, 1, 1, 0]);
    net.world().spectate(bob, Some(ada));
    assert_eq!(fields(&mut net), [1, 1, 0, 1, 1, 1]);
    let it = &mut net.world()[hers];
    [it.ammo, it.pitch, it.stamina, it.gait, it.kit, it.orders] = [2; 6];
    net.world().call(hers).tell().unwrap();
    assert_eq!(fields(&mut net), [2, 2, 0, 2, 2, 2]);

    let world = net.world_of(bob);
    assert!(!world.is_mine(hers) && !world[hers].told);
    assert_eq!(world.role(hers), Some(Role::SimulatedProxy));
    assert_eq!(world.call(hers).fire(), Err(Error::NotOwner));
    net.world().spectate(bob, None);
    assert_eq!(fields(&mut net), [0, 2, 0, 2, 1, 0]);
}

#[test]
fn a_spectator_follows_what_the_player_gains_and_loses() {
    let (mut net, [ada, bob]) = joined_over::<Soldier, 2>(&rough(2));
    net.world().spectate(bob, Some(ada));
    let hers = soldier(&mut net, 0.0, Spawn::new().owner(ada));
    let near = soldier(&mut net, 5.0, Spawn::new());
    let far = soldier(&mut net, 100.0, Spawn::new());
    soldier(&mut net, 1.0, Spawn::new().group(TEAM));
    let moves: [&dyn Fn(&mut World); 8] = [
        &|_| {},
        &|world| world.join_group(ada, TEAM),
        &|world| world.hide(near, ada).unwrap(),
        &|world| world.show(far, ada).unwrap(),
        &|world| world.reset_visibility(far, ada).unwrap(),
        &|world| world[hers].place[0] = 95.0,
        &|world| world.set_viewers(ada, [near]),
        &|world| world.set_owner(far, ada).unwrap(),
    ];
    let mut counts = Vec::new();
    for change in moves {
        change(net.world());
        assert_eq!(seen(&mut net, bob), seen(&mut net, ada));
        counts.push(net.client_world(bob).len());
    }
    assert_eq!(counts, [2, 3, 2, 3, 2, 2, 2, 3]);
}

#[test]
fn switching_players_takes_back_the_last_ones_view_and_keeps_the_spectators_own() {
    let (mut net, [ada, bob]) = joined_over::<Soldier, 2>(&rough(3));
    // It has no session, as a bot has none.
    let bot = ClientId::new(9);
    let [hers, his, its] = [(0.0, ada), (100.0, bob), (200.0, bot)]
        .map(|(x, owner)| soldier(&mut net, x, Spawn::new().only_for(owner)).any());
    let by_bot = soldier(&mut net, 201.0, Spawn::new()).any();
    net.world().hide(his, ada).unwrap();
    net.world().spectate(bob, Some(ada));
    assert_eq!(seen(&mut net, bob), [hers, his]);
    net.world().spectate(bob, Some(bot));
    assert_eq!(seen(&mut net, bob), [his, its, by_bot]);
    net.world().forget_client(bot);
    assert_eq!(seen(&mut net, bob), [his]);

    net.world().spectate(bob, Some(ada));
    net.server().kick(bob, "").unwrap();
    net.run_until_synced();
    net.reconnect(bob, rough(4));
    assert!(seen(&mut net, bob).is_empty());
}

#[test]
fn a_spectator_is_not_sent_what_a_frequency_holds_back() {
    let (mut net, [ada, bob]) = joined_over::<Soldier, 2>(&rough(5));
    let hers = soldier(&mut net, 0.0, Spawn::new().only_for(ada).frequency(0.02));
    net.run_until_synced();
    net.world()[hers].ammo = 2;
    net.step();
    net.world().spectate(bob, Some(ada));
    net.run_until(|net| net.client_world(bob).contains(hers));
    assert_eq!(net.client_world(bob)[hers].ammo, 2);
}
