//! Saves in the middle of a tick, each loaded into a second server and compared with the model.

use fastrand::Rng;
use onrep::prelude::*;
use onrep::save::{Load, Value, json};

use crate::actors::{PROTOCOL, level_actor};
use crate::authority::client_id;
use crate::json_tools::Tool;
use crate::model::{self, Model, Owner};

/// One game in this many is saved.
const GAMES_PER_SAVED_GAME: u8 = 5;
const TICKS_PER_COPY: u8 = 30;
const TICKS_PER_RELOAD: u8 = 80;

/// When one game is saved, if ever. It has its own generator, so that a seed plays the same game
/// up to its first reload.
pub struct Saves {
    rng: Rng,
    is_on: bool,
}

impl Saves {
    pub fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed ^ 0x5a7e).fork();
        Self { is_on: rng.u8(..GAMES_PER_SAVED_GAME) == 0, rng }
    }

    /// Now and then, a save for the running server to load.
    pub fn take_for_reload(&mut self, server: &Server) -> Option<String> {
        if !self.is_on || self.rng.u8(..TICKS_PER_RELOAD) > 0 {
            return None;
        }
        Some(self.perhaps_through_a_tool(text_of(server)))
    }

    /// Now and then, loads a save into a new server and checks that.
    pub fn check_copy(&mut self, server: &Server, model: &Model) {
        if !self.is_on || self.rng.u8(..TICKS_PER_COPY) > 0 {
            return;
        }
        let text = text_of(server);
        trace!("saved {text}");
        let mut copy = Server::new(&PROTOCOL, ServerConfig::default());
        let is_placed_first = self.rng.bool();
        if is_placed_first {
            place_level(copy.world_mut(), model);
        }
        load(&mut copy, &self.perhaps_through_a_tool(text.clone()));
        if !is_placed_first {
            place_level(copy.world_mut(), model);
        }
        check_world(copy.world(), model);
        check_rules(&text.parse().unwrap(), model);
        assert_eq!(text_of(&copy), text, "saves: a loaded world is saved differently");
    }

    fn perhaps_through_a_tool(&mut self, text: String) -> String {
        if self.rng.bool() { text } else { self.rng.choice(Tool::ALL).unwrap().rewrite(text) }
    }
}

fn text_of(server: &Server) -> String {
    server.snapshot().to_json().unwrap()
}

pub fn load(server: &mut Server, text: &str) {
    let mut report = server.load_json(text, Load::new()).unwrap_or_else(|it| panic!("saves: {it}"));
    // The game keeps references to actors that have ended.
    report.dangling.retain(|dangling| dangling.path == "owner");
    assert!(report.is_clean(), "saves: {report}");
}

fn place_level(world: &mut World, model: &Model) {
    for (index, _) in model.actors.iter().enumerate().filter(|(_, actor)| actor.placed.is_some()) {
        let (key, state) = level_actor(index);
        world.spawn_with(state, Spawn::new().level_key(key)).unwrap();
    }
}

/// An actor that was torn off in this tick is saved, as a local one.
fn is_saved(model: &Model, index: usize) -> bool {
    model.actors[index].end.is_none_or(|end| end == (model.tick(), true))
}

/// The actors, their exact values, their owners and groups, and each client's groups.
pub fn check_world(world: &World, model: &Model) {
    let mut count = 0;
    for (index, actor) in model.actors.iter().enumerate() {
        let wanted = is_saved(model, index).then_some(&actor.state);
        assert_eq!(actor.copy_in(world).as_ref(), wanted, "saves: actor {index}");
        if wanted.is_none() {
            continue;
        }
        count += 1;
        let owner = match actor.rules.owner {
            Owner::Client(client) => Some(client_id(client).into()),
            Owner::Actor(parent) if is_saved(model, parent) => Some(model.actors[parent].id.into()),
            Owner::Actor(_) | Owner::Nobody => None,
        };
        assert_eq!(world.owner(actor.id), owner, "saves: the owner of actor {index}");
        let group = actor.rules.group.map(|group| Group::new(group.into()));
        assert_eq!(world.group(actor.id), group, "saves: the group of actor {index}");
    }
    assert_eq!(world.len(), count, "saves: an actor that the game never made");
    for (client, audience) in model.audience.iter().enumerate() {
        for (group, is_member) in (0..).zip(audience.groups) {
            let is_loaded = world.is_in_group(client_id(client), Group::new(group));
            assert_eq!(is_loaded, is_member, "saves: client {client} in group {group}");
        }
    }
}

/// A world does not tell its other rules, so these are read from the text. The loaded world has to
/// give the same text, and so has the same rules.
fn check_rules(save: &Value, model: &Model) {
    for line in save["actors"].as_array().unwrap() {
        let id = line["id"].to_string().trim_matches('"').parse().unwrap();
        let index = model.find(Ref::from_id(id));
        for (key, wanted) in rules_as_saved(&model.actors[index]).as_object().unwrap() {
            assert_eq!(&line[key], wanted, "saves: `{key}` of actor {index}");
        }
    }
}

/// Each is `null` where it is the type's own, and so is left out.
fn rules_as_saved(actor: &model::Actor) -> Value {
    let rules = &actor.rules;
    let clients = |shown| {
        let all = 0..rules.shown.len();
        let listed: Vec<_> = all.filter(|client| rules.shown[*client] == Some(shown)).collect();
        (!listed.is_empty()).then_some(listed)
    };
    json!({
        "local": actor.end.is_some().then_some(true),
        "relevancy": match rules.relevancy {
            Relevancy::Always => Some("always"),
            Relevancy::OwnerOnly => Some("owner_only"),
            Relevancy::WithOwner => Some("with_owner"),
            _ => None,
        },
        "cull_distance": rules.cull.is_finite().then_some(rules.cull),
        "frequency": rules.hertz.is_finite().then_some(rules.hertz),
        "stays_relevant": (rules.stays != actor.placed.is_some()).then_some(rules.stays),
        "viewer": (!rules.is_viewer).then_some(false),
        "on_leave": match rules.on_leave {
            OnLeave::Release => Some("release"),
            OnLeave::Keep => Some("keep"),
            _ => None,
        },
        "shown_to": clients(true),
        "hidden_from": clients(false),
    })
}
