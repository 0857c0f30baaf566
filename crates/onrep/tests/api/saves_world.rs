//! What a load does to a running server, its clock, its clients and its level.

use std::time::Duration;

use onrep::link::{Conditions, DisconnectKind};
use onrep::prelude::*;
use onrep::save::Load;
use onrep::testing::Harness;
use onrep::{Error, Start};

use crate::saves::text_of;

#[derive(Actor, Default)]
struct Door {
    #[rep]
    open: bool,
    #[rep]
    label: String,
    #[rep]
    key: AnyRef,
    mesh: u32,
}

#[onrep::rpcs]
impl Door {
    #[server(reliable, validate = anyone)]
    fn push(&mut self, _: &mut Context<Self>) {
        self.open = true;
    }

    fn anyone(&self, _: &Context<Self>) -> Verdict {
        Verdict::Accept
    }
}

fn harness() -> Harness {
    Harness::new(&Protocol::builder("doors").actor::<Door>().build().unwrap())
}

fn load(harness: &mut Harness, text: &str) {
    harness.server().load_json(text, Load::new()).unwrap();
}

fn place(world: &mut World, key: &str, label: &str) -> Result<Ref<Door>, Error> {
    world.spawn_with(
        Door { label: label.into(), mesh: 7, ..Door::default() },
        Spawn::new().level_key(key),
    )
}

#[test]
fn the_clock_carries_on_from_the_save() {
    let (mut first, mut second) = (harness(), harness());
    first.run_for(Duration::from_secs(100));
    let (saved, text) = (first.world().time(), text_of(first.server()));
    load(&mut second, &text);
    let client = second.add_client(Conditions::default());
    second.run_for(Duration::from_secs(2));
    assert!(
        second.world_of(client).time().abs_diff(saved + Duration::from_secs(2)).as_millis() < 70
    );

    // However long the load took.
    load(&mut first, &text);
    first.server().receive(Duration::from_secs(500));
    first.server().send(Duration::from_secs(501));
    assert_eq!(first.world().time(), saved + Duration::from_secs(1));
}

#[test]
fn a_load_ends_sessions_and_nothing_of_theirs_reaches_the_new_world() {
    let mut harness = harness();
    let client = harness.add_client(Conditions::default());
    let door = harness.world().spawn_with(Door::default(), Spawn::new().owner(client)).unwrap();
    harness.run_until_synced();
    let (text, now) = (text_of(harness.server()), harness.now());
    let later = harness.world().spawn(Door::default()).unwrap();
    harness.run_until_synced();
    harness.world_of(client).call(door).push().unwrap();
    harness.client(client).send(now);
    let now = harness.now() + Duration::from_millis(10);
    harness.server().receive(now);
    harness.take_server_events();

    load(&mut harness, &text);
    harness.run_for(Duration::from_secs(1));
    let is_reload = |reason: &onrep::link::Disconnect| reason.kind() == DisconnectKind::Reloaded;
    assert!(
        matches!(&harness.take_server_events()[..], [ServerEvent::Left { reason, .. }] if is_reload(reason))
    );
    assert!(
        matches!(harness.take_events(client).last(), Some(ClientEvent::Disconnected(it)) if is_reload(it))
    );
    assert!(!harness.world()[door].open);

    harness.reconnect(client, Conditions::default());
    harness.run_until_synced();
    let events = harness.take_events(client);
    assert!(matches!(events[0], ClientEvent::Connected { start: Start::NewWorld, .. }));
    assert!(harness.world_of(client).is_mine(door) && !harness.world_of(client).contains(later));
}

#[test]
fn a_failed_load_leaves_sessions_and_the_level_alone() {
    let mut harness = harness();
    let (client, door) =
        (harness.add_client(Conditions::default()), place(harness.world(), "a", "").unwrap());
    harness.run_until_synced();
    let text = text_of(harness.server()) + "}";
    assert!(harness.server().load_json(text, Load::new()).is_err());
    harness.world()[door].open = true;
    harness.run_until_synced();
    assert!(harness.world_of(client)[door].open && harness.world()[door].mesh == 7);
}

#[test]
fn who_sees_what_survives_a_load() {
    let (mut before, client) = (harness(), ClientId::new(1));
    let world = before.world();
    let mut spawn = |options| world.spawn_with(Door::default(), options).unwrap();
    let (ours, theirs) =
        (spawn(Spawn::new().group(Group::new(1))), spawn(Spawn::new().group(Group::new(2))));
    let (secret, shown) =
        (spawn(Spawn::new().only_for(ClientId::new(2))), spawn(Spawn::new().group(Group::new(2))));
    let [hidden, torn, gone] = [(); 3].map(|()| spawn(Spawn::new()));
    let (local, orphan) = (spawn(Spawn::new().local()), spawn(Spawn::new().owner(gone)));
    world.join_group(client, Group::new(1));
    world.show(shown, client).and(world.hide(hidden, client)).unwrap();
    world.tear_off(torn).and(world.despawn(gone)).unwrap();

    let mut after = harness();
    assert!(after.server().load_json(text_of(before.server()), Load::new()).unwrap().is_clean());
    after.add_client(Conditions::default());
    after.run_until_synced();
    let seen: Vec<_> = after.world_of(client).iter::<Door>().map(|door| door.0).collect();
    assert!(seen.len() == 3 && [ours, shown, orphan].iter().all(|door| seen.contains(door)));
    assert!([theirs, secret, hidden, torn, local].iter().all(|door| after.world().contains(*door)));
}

#[test]
fn saved_values_lie_over_the_level_in_either_order() {
    let mut before = harness();
    let [opened, _, broken] =
        ["opened", "same", "broken"].map(|key| place(before.world(), key, "old").unwrap());
    before.world()[opened].open = true;
    before.world().despawn(broken).unwrap();
    before.step();
    let text = text_of(before.server());

    let texts = [true, false].map(|place_first| {
        let mut after = harness();
        let level = |world: &mut World, label| {
            ["opened", "same", "broken", "new"].map(|key| place(world, key, label).unwrap())
        };
        place_first.then(|| level(after.world(), "old"));
        load(&mut after, &text);
        (!place_first).then(|| level(after.world(), "old"));
        assert!(["same", "broken"].iter().all(|key| place(after.world(), key, "").is_err()));
        assert!(after.world().len() == 3 && after.world()[opened].mesh == 7);

        // A label that the server sent would replace the client's own.
        let client = after.add_client(Conditions::default());
        let [_, same, _, new] = level(after.world_of(client), "client's");
        after.run_until_synced();
        let world = after.world_of(client);
        assert!(world[opened].open && !world.contains(broken));
        assert!([opened, same, new].iter().all(|door| world[*door].label == "client's"));
        text_of(after.server()).split_once("next_id").unwrap().1.to_owned()
    });
    assert_eq!(texts[0], texts[1]);
}

#[test]
fn a_level_actor_destroyed_since_the_save_comes_back() {
    let mut harness = harness();
    let door = place(harness.world(), "door", "oak").unwrap();
    let text = text_of(harness.server());
    harness.world().despawn(door).unwrap();
    harness.step();
    load(&mut harness, &text);
    let client = harness.add_client(Conditions::default());
    harness.run_until_synced();
    assert_eq!(harness.world_of(client)[door].label, "oak");
}

#[test]
fn a_new_level_actor_does_not_point_at_a_stranger() {
    let (mut before, mut after) = (harness(), harness());
    let stranger = before.world().spawn(Door::default()).unwrap();
    let (door, key) =
        (place(after.world(), "door", "").unwrap(), after.world().spawn(Door::default()).unwrap());
    after.world()[door].key = key.any();
    assert_eq!(key, stranger);
    load(&mut after, &text_of(before.server()));
    assert_eq!(after.world()[door].key, AnyRef::default());
}

#[test]
fn a_long_chain_of_owners_loads_from_either_end() {
    let links = (1..20_000)
        .map(|id| format!(r#"{{"id": {id}, "type": "Door", "owner": {{"actor": {}}}}},"#, id + 1));
    let top = r#"{"id": 20000, "type": "Door", "owner": {"client": 3}}"#;
    let mut harness = harness();
    load(
        &mut harness,
        &format!(r#"{{"format": 1, "actors": [{}{top}]}}"#, links.collect::<String>()),
    );
    assert_eq!(harness.world().owned_by(ClientId::new(3)).count(), 20_000);
}
