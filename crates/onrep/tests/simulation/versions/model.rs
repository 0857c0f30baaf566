//! Every state that each actor has had on the server, and from that what each release may hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use onrep::Owner;
use onrep::prelude::*;

use super::builds::{Build, Rights, State, chest_key};
use super::v3::{Any, Chest};
use crate::authority::client_id;
use crate::secrets::{Place, Secrets};

/// Each actor of a world, and whether it is the viewer's own.
pub type Scene = BTreeMap<AnyRef, (State, bool)>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Viewer {
    Client(usize),
    /// A reader of the feed, of a client's view or the public one.
    Reader(Option<usize>),
    /// A recording of a client's view.
    Camera(usize),
    /// A recording of everything.
    Everything,
}

/// An actor at the end of a tick.
#[derive(Debug, PartialEq)]
struct Frame {
    truth: Any,
    owner: Option<usize>,
    teammates: Vec<usize>,
    hidden_from: Vec<usize>,
    /// It is relevant with an actor of a type that only the newest release has.
    is_carried: bool,
}

impl Frame {
    /// `None` if the viewer does not get the actor. `build` is the one that decides that.
    fn rights(&self, viewer: Viewer, build: Build) -> Option<Rights> {
        let client = match viewer {
            Viewer::Client(client) | Viewer::Camera(client) => Some(client),
            Viewer::Reader(client) => client,
            Viewer::Everything => {
                return Some(Rights { is_owner: true, is_teammate: true, is_replay: true });
            }
        };
        let is_among = |clients: &[usize]| client.is_some_and(|it| clients.contains(&it));
        let has_type = match self.truth {
            Any::Dial(_) => build >= Build::V2,
            Any::Drone(_) => build == Build::V3,
            // The feed has one index for all releases, so it leaves out only the types that a reader lacks.
            _ => !self.is_carried || build == Build::V3 || matches!(viewer, Viewer::Reader(_)),
        };
        (has_type && !is_among(&self.hidden_from)).then(|| Rights {
            is_owner: is_among(self.owner.as_slice()),
            is_teammate: is_among(&self.teammates),
            is_replay: matches!(viewer, Viewer::Camera(_)),
        })
    }

    fn seen(&self, viewer: Viewer, build: Build) -> Option<State> {
        build.seen(&self.truth, self.rights(viewer, build)?)
    }

    /// The marked numbers that these rights show.
    fn markers(&self, rights: Rights) -> Vec<u64> {
        match Any::seen(&self.truth, rights) {
            Some(Any::Hero(hero)) => [hero.gold, hero.loot].into_iter().chain(hero.plan).collect(),
            Some(Any::Chest(chest)) => vec![chest.code],
            Some(Any::Drone(drone)) => vec![drone.code],
            _ => Vec::new(),
        }
    }
}

#[derive(Default)]
pub struct Model {
    pub clients: usize,
    pub hidden: BTreeSet<(AnyRef, usize)>,
    /// The actors that end in this tick, once their final states have been noted.
    pub doomed: BTreeSet<AnyRef>,
    /// Each hero's `initial_only` field, as of its spawn or the last load.
    pub births: BTreeMap<AnyRef, u32>,
    /// Oldest first. The rounds of a chest share one history.
    histories: BTreeMap<AnyRef, Vec<Frame>>,
    living: Vec<AnyRef>,
    secrets: Secrets,
    /// Each marker, with each client that has had a right to it, and whether older releases have its type.
    entitled: BTreeMap<(u64, usize), bool>,
}

impl Model {
    /// A number that can be found in a message.
    pub fn mint(&mut self) -> u64 {
        self.secrets.mint(0, Place::Pocket)
    }

    /// Goes before each `Server::send`.
    pub fn note_tick(&mut self, world: &mut World) {
        self.living = world.actors().collect();
        self.living.sort_unstable();
        for &id in &self.living {
            let history = self.histories.entry(id).or_default();
            let mut truth = Any::read(world, id).unwrap();
            let mut teammates = Vec::new();
            if let Any::Hero(hero) = &mut truth {
                hero.birth = *self.births.entry(id).or_insert(hero.birth);
                let group = Group::new(hero.team.into());
                teammates.extend(
                    (0..self.clients).filter(|it| world.is_in_group(client_id(*it), group)),
                );
            }
            let frame = Frame {
                truth,
                owner: world.owning_client(id).map(|client| client.get() as usize),
                teammates,
                hidden_from: (0..self.clients)
                    .filter(|it| self.hidden.contains(&(id, *it)))
                    .collect(),
                is_carried: matches!(world.owner(id), Some(Owner::Actor(_))),
            };
            if history.last() == Some(&frame) {
                continue;
            }
            trace!("{id:?} is {frame:?}");
            if matches!(frame.truth, Any::Hero(_) | Any::Chest(_) | Any::Drone(_)) {
                let is_old = !matches!(frame.truth, Any::Drone(_));
                for client in 0..self.clients {
                    let rights = frame.rights(Viewer::Client(client), Build::V3);
                    let markers = rights.into_iter().flat_map(|rights| frame.markers(rights));
                    self.entitled.extend(markers.map(|marker| ((marker, client), is_old)));
                }
            }
            history.push(frame);
        }
        self.living.retain(|id| !self.doomed.contains(id));
        for id in std::mem::take(&mut self.doomed) {
            world.despawn(id).unwrap();
        }
    }

    fn present(&self, id: AnyRef) -> &Frame {
        self.histories[&id].last().unwrap()
    }

    /// Checks a marker that was found in the bytes for a client.
    pub fn check_marker(&self, marker: u64, client: usize, build: Build) {
        let is_old = self.entitled.get(&(marker, client));
        let is_entitled = is_old.is_some_and(|is_old| *is_old || build == Build::V3);
        assert!(is_entitled, "guarantee 4: client {client}, of {build:?}, was sent {marker}");
    }

    /// The viewer's rights to a living actor, if it gets that.
    pub fn rights(&self, id: AnyRef, viewer: Viewer, build: Build) -> Option<Rights> {
        self.present(id).rights(viewer, build)
    }

    /// What a client or a reader has to come to.
    pub fn scene(&self, viewer: Viewer, build: Build) -> Scene {
        self.scene_in(viewer, Some(build), build)
    }

    /// What a viewer that runs `session` is given, in the types of `build`. With no session that is only
    /// the chests, as they were placed.
    pub fn scene_in(&self, viewer: Viewer, session: Option<Build>, build: Build) -> Scene {
        let entry = |&id: &AnyRef| {
            let Some(rights) = session.and_then(|session| self.rights(id, viewer, session)) else {
                return Some((id, (as_placed(id, build)?, false)));
            };
            let is_mine = rights.is_owner && viewer != Viewer::Everything;
            Some((id, (build.seen(&self.present(id).truth, rights)?, is_mine)))
        };
        self.living.iter().filter_map(entry).collect()
    }

    /// A replica is the view of one frame, which is not before `floor`. That is moved up to it.
    pub fn check_state(
        &self,
        (viewer, build): (Viewer, Build),
        id: AnyRef,
        held: &State,
        floor: &mut usize,
    ) {
        if as_placed(id, build).as_ref() == Some(held) {
            return;
        }
        let frames = &self.histories[&id][*floor..];
        let Some(found) =
            frames.iter().position(|it| it.seen(viewer, build).as_ref() == Some(held))
        else {
            let differences =
                frames.iter().map(|it| differ(&Some(held), &it.seen(viewer, build).as_ref()));
            let differences: Vec<_> = differences.collect();
            panic!(
                "guarantee 2: {viewer:?}, of {build:?}, has a state of {id:?} that is none of those from {floor} on:\n{}",
                differences.join("\n")
            );
        };
        *floor += found;
    }
}

fn as_placed(id: AnyRef, build: Build) -> Option<State> {
    build.seen(&Any::Chest(Chest::placed(chest_key(id)?)), Rights::default())
}

/// The two values around the first place where they differ.
fn differ(held: &impl Debug, due: &impl Debug) -> String {
    let [held, due] = [format!("{held:?}"), format!("{due:?}")];
    let same = held.bytes().zip(due.bytes()).take_while(|(one, other)| one == other).count();
    let around = |text: &str| text[same.saturating_sub(70)..text.len().min(same + 70)].to_owned();
    format!("  has ..{}..\n  not ..{}..", around(&held), around(&due))
}

/// How a world differs from what is due, if it does.
pub fn difference(held: &Scene, due: &Scene) -> Option<String> {
    let id = held.keys().chain(due.keys()).find(|id| held.get(id) != due.get(id))?;
    Some(format!("{id:?}\n{}", differ(&held.get(id), &due.get(id))))
}

pub fn scene_of(world: &World, build: Build) -> Scene {
    world.actors().map(|id| (id, (build.read(world, id), world.is_mine(id)))).collect()
}
