//! A head that its owner writes, on a body that the server moves.

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};
use onrep::{Placement, Pose};

use crate::pause::{join, lag, links, ms, play_for};

#[derive(Actor, Default)]
struct Body {
    #[rep(position, interpolate)]
    movement: Movement,
}

#[derive(Actor, Default)]
struct Head {
    #[rep(position, interpolate, from_owner = is_on_neck)]
    place: Placement,
}

impl Head {
    fn is_on_neck(&self, _: &Context<Self>, new: &Placement) -> Verdict {
        Verdict::require(new.position[2] <= 3.0, "too far from the body")
    }
}

struct Scene {
    net: Harness,
    owner: ClientId,
    onlooker: ClientId,
    body: Ref<Body>,
    head: Ref<Head>,
}

impl Scene {
    fn new(conditions: impl Into<Option<Conditions>>) -> Self {
        let protocol = Protocol::builder("vr").actor::<Body>().actor::<Head>().build().unwrap();
        let mut net = Harness::new(&protocol);
        let owner = join(&mut net, conditions);
        let onlooker = net.add_client(lag());
        let body = net.world().spawn(Body::default()).unwrap();
        let head = net.world().spawn_with(Head::default(), Spawn::new().owner(owner)).unwrap();
        net.world().attach(head, body, Pose::at([0.0, 0.0, 1.0])).unwrap();
        net.run_until_synced();
        Self { net, owner, onlooker, body, head }
    }

    #[track_caller]
    fn assert_all_have(&mut self, position: [f32; 3]) {
        self.net.run_until_synced();
        let clients = [self.owner, self.onlooker].map(|client| self.net.client_world(client));
        for world in clients.into_iter().chain([self.net.server_world()]) {
            let pose = world.pose(self.head).unwrap();
            let is_near = (0..3).all(|axis| (pose.position[axis] - position[axis]).abs() < 0.011);
            assert!(is_near, "{pose:?} is not at {position:?}");
        }
    }
}

#[test]
fn a_written_head_rides_on_its_body_and_is_never_overruled_by_its_motion() {
    for conditions in links() {
        let mut scene = Scene::new(conditions);
        let Scene { owner, body, head, .. } = scene;
        let mut height = 1.0;
        play_for(&mut scene.net, ms(3000), |net, turn| {
            let Turn::Client(client) = turn else {
                return net.world()[body].movement.position[0] += 0.5;
            };
            let world = net.world_of(client);
            assert_eq!(world.pose(head).unwrap().position[0], world[body].movement.position[0]);
            if client == owner {
                assert_eq!(world.pose(head).unwrap().position[2], height);
                height += 0.0123;
                world[head].place.position[2] = height;
                world[head].place.rotation = [0.0, 0.0, height.sin(), height.cos()];
            }
        });
        let x = scene.net.world()[body].movement.position[0];
        scene.assert_all_have([x, 0.0, height]);
    }
}

#[test]
fn a_head_is_left_where_it_was_when_its_body_goes() {
    let mut scene = Scene::new(lag());
    scene.net.world()[scene.body].movement.position[0] = 50.0;
    scene.assert_all_have([50.0, 0.0, 1.0]);
    scene.net.world_of(scene.owner)[scene.head].place.position[2] = 2.0;
    scene.net.step();
    scene.net.world().despawn(scene.body).unwrap();
    scene.assert_all_have([50.0, 0.0, 1.0]);

    scene.net.world_of(scene.owner)[scene.head].place.position[2] = 2.0;
    scene.assert_all_have([50.0, 0.0, 2.0]);
}

#[test]
fn an_owner_can_change_the_parent() {
    let mut scene = Scene::new(lag());
    let other = scene.net.world().spawn(Body::default()).unwrap();
    scene.net.world()[other].movement.position[0] = 10.0;
    scene.net.run_until_synced();
    let world = scene.net.world_of(scene.owner);
    let mut place = world[scene.head].place;
    place.attach(other, world).unwrap();
    world[scene.head].place = place;
    scene.assert_all_have([0.0, 0.0, 1.0]);

    scene.net.world()[other].movement.position[0] = 15.0;
    scene.assert_all_have([5.0, 0.0, 1.0]);
}

#[test]
fn a_parent_that_the_server_lacks_leaves_all_sides_agreed() {
    let mut scene = Scene::new(lag());
    let doomed = scene.net.world().spawn(Body::default()).unwrap();
    scene.net.run_until_synced();
    scene.net.world().despawn(doomed).unwrap();
    let world = scene.net.world_of(scene.owner);
    let mut place = world[scene.head].place;
    place.attach(doomed, world).unwrap();
    world[scene.head].place = place;
    scene.assert_all_have([0.0, 0.0, 1.0]);
    assert_eq!(scene.net.world_of(scene.owner)[scene.head].place.parent(), Some(scene.body.any()));
}
