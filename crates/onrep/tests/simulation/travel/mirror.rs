//! A copy of a world that is kept only from `drain_changes`, as an engine's would be.

use std::collections::{BTreeMap, BTreeSet};

use onrep::prelude::*;
use onrep::{ActorType, Change};

use super::actors::{Kind, Whole};
use super::cases::{Case, reach, reach_if};

#[derive(Debug, PartialEq)]
struct Copied {
    actor_type: ActorType,
    whole: Whole,
    is_mine: bool,
}

impl Copied {
    fn of(world: &World, actor: AnyRef) -> Self {
        let whole = Whole::read(world, actor).unwrap();
        Self { actor_type: world.actor_type(actor).unwrap(), whole, is_mine: world.is_mine(actor) }
    }

    fn take_field(&mut self, path: &str, from: &Whole) {
        let to = &mut self.whole;
        match path {
            "core.name" => to.core.name = from.core.name,
            "core.left" => to.core.left = from.core.left,
            "core.right" => to.core.right = from.core.right,
            "core.log" => to.core.log.clone_from(&from.core.log),
            "core.secret" => to.core.secret = from.core.secret,
            "at" | "height" => to.at = from.at,
            "driven_as" | "turned" | "turned.0" | "turned.1" => to.control = from.control,
            _ => panic!("mirror: no field is named {path}"),
        }
    }
}

#[derive(Default)]
pub struct Mirror(BTreeMap<AnyRef, Copied>);

impl Mirror {
    pub fn follow(&mut self, world: &mut World) {
        let mut removed = BTreeSet::new();
        for change in world.drain_changes() {
            match change {
                Change::Added(actor) => {
                    reach_if(removed.contains(&actor), Case::MirrorReplaced);
                    let earlier = self.0.insert(actor, Copied::of(world, actor));
                    assert_eq!(earlier, None, "mirror: {actor:?} is added twice");
                }
                Change::Changed { actor, fields, .. } => {
                    let (copy, now) = (self.0.get_mut(&actor).unwrap(), Copied::of(world, actor));
                    for path in fields.iter() {
                        copy.take_field(path, &now.whole);
                    }
                    copy.is_mine = now.is_mine;
                }
                Change::Moved(actor) => {
                    let copy = self.0.get_mut(&actor).unwrap();
                    if copy.whole.kind == Kind::Bird {
                        reach(Case::MirrorMoved);
                        copy.take_field("height", &Whole::read(world, actor).unwrap());
                    }
                }
                Change::Removed { actor, actor_type, .. } => {
                    assert_eq!(self.0.remove(&actor).map(|it| it.actor_type), Some(actor_type));
                    removed.insert(actor);
                }
                change => panic!("mirror: {change:?}"),
            }
        }
        for actor in world.actors() {
            assert_eq!(self.0.get(&actor), Some(&Copied::of(world, actor)), "mirror: {actor:?}");
        }
        assert_eq!(self.0.len(), world.actors().count(), "mirror: an actor is left over");
        assert_eq!(self.0.len(), world.len());
    }
}
