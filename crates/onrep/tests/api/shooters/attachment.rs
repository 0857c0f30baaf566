//! A child's place follows from its parents', for drawing, relevancy, hits and saves.

use onrep::feed::{FeedConfig, Replica};
use onrep::save::Load;
use onrep::{Error, Placement, Pose};

use super::*;
use crate::saves::text_of;

/// A quarter turn about z.
const QUARTER: [f32; 4] =
    [0.0, 0.0, std::f32::consts::FRAC_1_SQRT_2, std::f32::consts::FRAC_1_SQRT_2];

#[derive(Actor, Default)]
#[actor(history = 0.5)]
struct Truck {
    #[rep(position, interpolate)]
    movement: Movement,
}

#[derive(Actor, Default)]
#[actor(history = 0.5)]
struct Parcel {
    #[rep(position, interpolate)]
    place: Placement,
}

#[onrep::rpcs]
impl Parcel {
    #[server(unreliable, validate = anything)]
    fn look(&mut self, cx: &mut Context<Self>, target: Ref<Parcel>, drawn: [f32; 3]) {
        let seen = cx.as_seen(target).unwrap().place;
        assert_eq!(seen.parent(), None);
        cx.resource_mut::<Vec<f32>>().unwrap().push(distance(seen.position, drawn));
    }

    fn anything(&self, _: &Context<Self>, _: &Ref<Parcel>, _: &[f32; 3]) -> Verdict {
        Verdict::Accept
    }
}

#[derive(Actor, Default)]
struct Rumour;

fn types() -> onrep::ProtocolBuilder {
    Protocol::builder("yard").actor::<Truck>().actor::<Parcel>().actor::<Rumour>()
}

/// A truck with a box on it, and a cat on that.
struct Yard {
    net: Harness,
    client: ClientId,
    truck: Ref<Truck>,
    parcel: Ref<Parcel>,
    cat: Ref<Parcel>,
}

impl Yard {
    fn new(link: Option<Conditions>) -> Self {
        let mut net = harness(types());
        let client = match link {
            Some(link) => net.add_client(link),
            None => net.add_host(),
        };
        net.set_frame(client, FRAME);
        let world = net.world();
        let truck = world
            .spawn(Truck { movement: Movement { rotation: QUARTER, ..Movement::default() } })
            .unwrap();
        let [parcel, cat] = [(); 2].map(|()| world.spawn(Parcel::default()).unwrap());
        world.attach(parcel, truck, Pose::at([2.0, 0.0, 1.0])).unwrap();
        world.attach(cat, parcel, Pose::at([1.0, 0.0, 0.5])).unwrap();
        net.run_until_synced();
        Self { net, client, truck, parcel, cat }
    }

    /// Drives at 20 m/s, and calls `frame` in each frame of the client.
    fn drive(&mut self, time: Duration, mut frame: impl FnMut(&mut World)) {
        play(&mut self.net, time, |net, turn| match turn {
            Turn::Server => {
                net.world().each::<Truck>(|_, it| it.movement.position[0] += 20.0 * TICK)
            }
            Turn::Client(client) if client == self.client => frame(net.world_of(client)),
            Turn::Client(_) => {}
        });
    }

    /// The most that the client draws the cat move in one frame, while the truck drives.
    fn worst_step(&mut self, time: Duration) -> f32 {
        let (cat, mut worst) = (self.cat, 0.0_f32);
        let mut last = self.net.client_world(self.client).pose(cat).unwrap().position;
        self.drive(time, |world| {
            let position = world.pose(cat).unwrap().position;
            worst = worst.max(distance(std::mem::replace(&mut last, position), position));
        });
        worst
    }

    #[track_caller]
    fn assert_agreed(&mut self) {
        self.net.run_until_synced();
        let [ours, theirs] = [self.net.server_world(), self.net.client_world(self.client)]
            .map(|it| it.pose(self.cat).unwrap());
        assert!(distance(ours.position, theirs.position) < 0.02, "{ours:?} and {theirs:?}");
    }
}

/// What the truck drives in one frame, and what a slip may add.
const SMOOTH: f32 = 0.25;

#[test]
fn nested_children_are_drawn_on_their_parent_in_every_frame() {
    for link in [None, Some(rough(1).loss(0.2))] {
        let mut yard = Yard::new(link);
        let Yard { truck, cat, .. } = yard;
        let mut frames = 0;
        let mut check = |world: &mut World| {
            let [x, y, z] = world[truck].movement.position;
            assert!(distance(world.pose(cat).unwrap().position, [x, y + 3.0, z + 1.5]) < 0.005);
            frames += 1;
        };
        yard.drive(ms(1000), &mut check);
        yard.net.reconnect(yard.client, rough(2));
        yard.drive(ms(1000), &mut check);
        assert!(frames > 280);
        yard.assert_agreed();
    }
}

#[test]
fn riding_along_sends_only_a_place_twice_a_second() {
    let mut yard = Yard::new(Some(steady()));
    let (cat, mut ticks) = (yard.cat, std::collections::BTreeSet::new());
    for _ in 0..90 {
        yard.drive(ms(1), |_| {});
        ticks.insert(yard.net.client(yard.client).received_tick(cat));
    }
    // Each is followed by the news that it is at rest again.
    assert!(ticks.len() <= 13, "{ticks:?}");
}

#[test]
fn getting_off_and_on_is_eased_and_a_teleport_is_not() {
    let mut yard = Yard::new(Some(rough(3)));
    let Yard { truck, cat, .. } = yard;
    yard.drive(ms(1000), |_| {});
    yard.net.world().detach(cat).unwrap();
    assert!(yard.worst_step(ms(100)) < SMOOTH);
    yard.net.world().attach(cat, truck, Pose::default()).unwrap();
    assert!(yard.worst_step(ms(1500)) < SMOOTH);
    let world = yard.net.client_world(yard.client);
    assert_eq!(world.pose(cat), world.pose(truck));

    yard.net.world()[cat].place = Placement::at([0.0, 50.0, 0.0]);
    yard.net.world().teleport(cat).unwrap();
    assert!(yard.worst_step(ms(300)) > 50.0);
    assert_eq!(yard.net.client_world(yard.client).pose(cat), Some(Pose::at([0.0, 50.0, 0.0])));
}

#[test]
fn a_shot_finds_a_child_in_the_world_even_while_it_is_eased() {
    for link in [steady(), steady().loss(0.05).seed(4)] {
        let mut yard = Yard::new(Some(link));
        let Yard { truck, parcel, cat, client, .. } = yard;
        yard.net.world().insert_resource(Vec::<f32>::new());
        let eye =
            yard.net.world().spawn_with(Parcel::default(), Spawn::new().owner(client)).unwrap();
        yard.net.run_until_synced();
        for parent in [None, Some(truck.any()), Some(parcel.any()), None] {
            yard.drive(ms(1200), |world| {
                let drawn = world.pose(cat).unwrap().position;
                world.call(eye).look(cat, drawn).unwrap();
            });
            match parent {
                Some(parent) => yard.net.world().attach(cat, parent, Pose::default()).unwrap(),
                None => yard.net.world().detach(cat).unwrap(),
            }
        }
        let misses = yard.net.world().remove_resource::<Vec<f32>>().unwrap();
        let wide: Vec<_> = misses.iter().filter(|miss| **miss > 0.12).collect();
        assert!(misses.len() > 600 && wide.len() < 10, "{wide:?}");
    }
}

#[test]
fn a_cycle_and_what_cannot_be_attached_are_errors_that_change_nothing() {
    let Yard { mut net, client, truck, parcel, cat } = Yard::new(Some(steady()));
    let world = net.world();
    let before = world[parcel].place;
    assert_eq!(world.attach(parcel, parcel, Pose::default()), Err(Error::AttachmentCycle));
    assert_eq!(world.attach(parcel, cat, Pose::default()), Err(Error::AttachmentCycle));
    let from_inside = world.with(parcel, |parcel, cx| parcel.place.attach(cat, cx));
    assert_eq!(from_inside, Ok(Err(Error::AttachmentCycle)));

    let rumour = world.spawn(Rumour).unwrap();
    let local = world.spawn_with(Truck::default(), Spawn::new().local()).unwrap();
    for (child, parent, cure) in [
        (truck.any(), cat.any(), "`Placement`"),
        (cat.any(), rumour.any(), "#[rep(position)]"),
        (cat.any(), local.any(), "replicates"),
    ] {
        let error = world.attach(child, parent, Pose::default()).unwrap_err();
        assert!(error.to_string().contains(cure), "{error}");
    }
    assert_eq!(world[parcel].place, before);
    assert_eq!(net.world_of(client).detach(cat), Err(Error::NotAuthority));

    let world = net.world();
    let mut top = cat;
    let chain = (0..100).map(|_| {
        let next = world.spawn(Parcel::default()).unwrap();
        world.attach(next, std::mem::replace(&mut top, next), Pose::default())
    });
    assert_eq!(chain.take_while(Result::is_ok).count(), 62);
}

#[test]
fn a_cycle_that_is_written_straight_to_a_field_is_undone_in_the_tick() {
    let mut yard = Yard::new(Some(steady()));
    let Yard { parcel, cat, .. } = yard;
    yard.net.world()[parcel].place = yard.net.world()[cat].place;
    yard.assert_agreed();
    assert_eq!(yard.net.world()[parcel].place.parent(), None);
}

#[test]
fn when_a_parent_ends_its_children_stay_where_they_are() {
    let ends: [fn(&mut World, Ref<Truck>); 3] = [
        |world, truck| world.despawn(truck).unwrap(),
        |world, truck| world.tear_off(truck).unwrap(),
        |world, truck| world.with(truck, |_, cx| cx.despawn(truck)).unwrap().unwrap(),
    ];
    for end in ends {
        let mut yard = Yard::new(Some(steady()));
        yard.drive(ms(1300), |_| {});
        let before = yard.net.world().pose(yard.cat).unwrap();
        end(yard.net.world(), yard.truck);
        assert_eq!(yard.net.world().pose(yard.cat), Some(before));
        yard.net.step();
        assert!(yard.worst_step(ms(3000)) < SMOOTH);
        assert_eq!(yard.net.world()[yard.parcel].place.parent(), None);
        assert!(
            distance(yard.net.world().pose(yard.cat).unwrap().position, before.position) < 1e-4
        );
        yard.assert_agreed();
    }
}

#[test]
fn a_child_whose_parent_is_out_of_sight_follows_its_reported_place() {
    let mut yard = Yard::new(Some(steady()));
    yard.drive(ms(1000), |_| {});
    yard.net.world().hide(yard.truck, yard.client).unwrap();
    assert!(yard.worst_step(ms(3000)) < 2.0 * SMOOTH);
    assert!(!yard.net.client_world(yard.client).contains(yard.truck));
    yard.assert_agreed();

    let joiner = yard.net.add_client(steady());
    yard.net.world().hide(yard.truck, joiner).unwrap();
    yard.net.run_until_synced();
    assert_eq!(
        yard.net.client_world(joiner).pose(yard.cat),
        yard.net.client_world(yard.client).pose(yard.cat)
    );

    yard.net.world().show(yard.truck, yard.client).unwrap();
    assert!(yard.worst_step(ms(1500)) < 2.0 * SMOOTH);
    yard.assert_agreed();
}

#[test]
fn relevancy_goes_by_the_place_in_the_world_for_children_and_for_viewers() {
    let mut yard = Yard::new(Some(steady()));
    let Yard { cat, parcel, client, .. } = yard;
    let world = yard.net.world();
    let roadside = world
        .spawn_with(
            Parcel { place: Placement::at([60.0, 0.0, 0.0]) },
            Spawn::new().cull_distance(10.0),
        )
        .unwrap();
    world.set_cull_distance(cat, 10.0).unwrap();
    world.set_owner(parcel, client).unwrap();
    let bystander = yard.net.add_client(steady());
    yard.net.world().set_viewers(bystander, [onrep::Viewer::Point([60.0, 0.0, 0.0])]);
    let sees = |yard: &mut Yard| {
        yard.net.run_until_synced();
        [
            yard.net.client_world(client).contains(roadside),
            yard.net.client_world(bystander).contains(cat),
        ]
    };
    assert_eq!(sees(&mut yard), [false, false]);
    yard.drive(ms(3000), |_| {});
    assert_eq!(sees(&mut yard), [true, true]);
    yard.drive(ms(1000), |_| {});
    assert_eq!(sees(&mut yard), [false, false]);
}

#[test]
fn links_are_saved_and_a_save_with_a_cycle_is_refused() {
    let mut yard = Yard::new(Some(steady()));
    yard.drive(ms(1000), |_| {});
    yard.net.run_until_synced();
    let before = yard.net.world().pose(yard.cat).unwrap();
    let text = text_of(yard.net.server());
    let on_truck = format!(r#""parent": {}"#, yard.truck.id());

    let cyclic = text.replace(&on_truck, &format!(r#""parent": {}"#, yard.cat.id()));
    let error = yard.net.server().load_json(cyclic, Load::new()).unwrap_err().to_string();
    assert!(error.contains("line ") && error.contains("cannot be attached to itself"), "{error}");

    for (text, dangling) in [(text.clone(), 0), (text.replace(&on_truck, r#""parent": 999"#), 1)] {
        assert_eq!(
            yard.net.server().load_json(text, Load::new()).unwrap().dangling.len(),
            dangling
        );
        yard.net.reconnect(yard.client, steady());
        yard.assert_agreed();
        assert!(
            distance(yard.net.world().pose(yard.cat).unwrap().position, before.position) < 1e-4
        );
        assert_eq!(yard.net.world()[yard.parcel].place.parent().is_none(), dangling == 1);
    }
}

#[test]
fn a_reader_of_the_feed_places_children_whether_or_not_it_has_their_parent() {
    for has_parent in [true, false] {
        let mut yard = Yard::new(Some(steady()));
        yard.net.server().enable_feed(FeedConfig::default());
        if !has_parent {
            yard.net.world().hide(yard.truck, yard.client).unwrap();
        }
        let mut replica = Replica::new(&types().build().unwrap(), ClientConfig::default());
        for _ in 0..3 {
            yard.drive(ms(700), |_| {});
            let page = yard.net.server().feed_page(Some(yard.client), replica.cursor(), 100);
            replica.apply(&page.unwrap(), yard.net.now()).unwrap();
            while replica.next_event().is_some() {}
            assert_eq!(replica.world().contains(yard.truck), has_parent);
            let [ours, theirs] =
                [yard.net.server_world(), replica.world()].map(|it| it.pose(yard.cat).unwrap());
            assert!(distance(ours.position, theirs.position) < 0.02, "{ours:?} and {theirs:?}");
        }
    }
}

#[test]
fn a_client_can_attach_a_local_actor_to_a_replica() {
    let mut yard = Yard::new(Some(steady()));
    let world = yard.net.world_of(yard.client);
    let (truck, flash) = (yard.truck, world.spawn(Parcel::default()).unwrap());
    world.attach(flash, truck, Pose::default()).unwrap();
    yard.drive(ms(500), |world| assert_eq!(world.pose(flash), world.pose(truck)));
}
