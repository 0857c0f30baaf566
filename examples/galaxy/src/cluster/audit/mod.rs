//! The verdict. It rests on the plan, the first and last saves, and what the players saw, and on
//! nothing that a server has said of itself.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::census::{Census, Record};
use super::plan::Plan;

/// A ship as its player saw it, on joining a server.
#[derive(Clone)]
pub struct Sighting {
    pub player: u32,
    pub ship: u64,
    pub log: Vec<u32>,
    /// That of the star that it orbits, if the player has that star.
    pub system: Option<u32>,
    pub sees_home: bool,
    pub hold: Vec<SeenCrate>,
}

/// A reference is `None` unless it resolves.
#[derive(Clone, PartialEq)]
pub struct SeenCrate {
    pub id: u64,
    pub tons: u64,
    pub ship: Option<u64>,
    pub stacked_on: Option<u64>,
}

#[derive(Default)]
pub struct Findings {
    /// The actors of the first saves.
    pub actors: usize,
    /// Jumps that a player saw completed, and that the last saves have in its ship's log.
    pub moved: usize,
    /// Actors that are in no last save.
    pub lost: usize,
    /// Copies of an actor beyond the first, and actors that no first save has.
    pub duplicated: usize,
    /// All that is wrong, the lost and the duplicated included.
    pub problems: Vec<String>,
}

/// A player's ship and cargo, as the first saves have them.
struct Manifest {
    ship: u64,
    hold: Vec<SeenCrate>,
}

pub fn audit(plan: &Plan, before: &Census, after: &Census, sightings: &[Sighting]) -> Findings {
    let mut findings = Findings { actors: before.actors.len(), ..Findings::default() };
    findings.count_actors(before, after);

    let mut manifests = manifests(before);
    let mut seen = BTreeMap::<_, Vec<_>>::new();
    for sighting in sightings {
        seen.entry(sighting.player).or_default().push(sighting);
    }
    for (player, route) in (0..).zip(&plan.routes) {
        let Some(manifest) = manifests.remove(&u64::from(player)) else {
            findings.problems.push(format!("player {player} started with no ship"));
            continue;
        };
        let saved = findings.check_destination(plan, route, &manifest, after);
        let sightings = seen.remove(&player).unwrap_or_default();
        let jumps = findings.check_sightings(player, route, &manifest, &sightings);
        findings.moved += jumps.range(..=saved).count();
    }
    findings
}

/// A save has 0 for a reference to nothing.
fn target(reference: &Value) -> Option<u64> {
    reference.as_u64().filter(|id| *id != 0)
}

/// By player.
fn manifests(census: &Census) -> BTreeMap<u64, Manifest> {
    let seen_crate = |id: &Value| {
        let id = target(id)?;
        let fields = census.first_copy(id)?.fields();
        let tons = fields["tons"].as_u64()?;
        let ship = target(&fields["ship"]);
        Some(SeenCrate { id, tons, ship, stacked_on: target(&fields["stacked_on"]) })
    };
    let mut manifests = BTreeMap::new();
    for (&ship, copies) in &census.actors {
        if let Some(player) = copies[0].owner["client"].as_u64() {
            let fields = copies[0].fields();
            let hold = fields["hold"].as_array().into_iter().flatten().filter_map(seen_crate);
            manifests.insert(player, Manifest { ship, hold: hold.collect() });
        }
    }
    manifests
}

/// All of an actor that flying should leave as it was.
fn unchanging(record: &Record) -> Value {
    let mut fields = record.fields();
    let mut place = Some((record.server, record.group));
    if !record.owner.is_null() {
        place = None;
        if let Some(fields) = fields.as_object_mut() {
            fields.remove("log");
            fields.remove("orbit");
        }
    }
    json!([record.kind, record.owner, place, fields])
}

impl Findings {
    /// Each actor of the first saves has to be in the last exactly once, and there can be no other.
    fn count_actors(&mut self, before: &Census, after: &Census) {
        for (id, originals) in &before.actors {
            let original = &originals[0];
            let kind = &original.kind;
            let copies = after.actors.get(id).map_or(&[][..], Vec::as_slice);
            if let Some(server) = after.in_parcels.get(id) {
                self.problems.push(format!("{kind} {id} is still in a parcel on server {server}"));
            } else if copies.is_empty() {
                self.lost += 1;
                self.problems.push(format!("{kind} {id} is lost"));
            }
            if copies.len() > 1 {
                self.duplicated += copies.len() - 1;
                let servers: Vec<_> = copies.iter().map(|copy| copy.server).collect();
                self.problems.push(format!("{kind} {id} is duplicated, on servers {servers:?}"));
            }
            if copies.iter().any(|copy| unchanging(copy) != unchanging(original)) {
                self.problems.push(format!("{kind} {id} has changed"));
            }
        }
        for (id, copies) in after.actors.iter().filter(|(id, _)| !before.actors.contains_key(id)) {
            self.duplicated += copies.len();
            self.problems.push(format!("{} {id} is in no first save", copies[0].kind));
        }
    }

    /// A ship has to end where its route does, with its cargo. Gives how many of the route's jumps its log has.
    fn check_destination(
        &mut self,
        plan: &Plan,
        route: &[u32],
        manifest: &Manifest,
        after: &Census,
    ) -> usize {
        let id = manifest.ship;
        let (Some(ship), Some(&system)) = (after.first_copy(id), route.last()) else { return 0 };
        let log: Vec<u32> = serde_json::from_value(ship.fields()["log"].take()).unwrap_or_default();
        let server = plan.server_of(system);
        if log != route {
            self.problems.push(format!("ship {id} has flown {log:?}, not {route:?}"));
        } else if ship.server != server || ship.group != Some(system.into()) {
            self.problems.push(format!("ship {id} is not in system {system} on server {server}"));
        }
        for cargo in &manifest.hold {
            if after.first_copy(cargo.id).is_some_and(|it| it.server != ship.server) {
                self.problems.push(format!("crate {} is not on the server of its ship", cargo.id));
            }
        }
        let in_common = log.iter().zip(route).take_while(|(flown, planned)| flown == planned);
        in_common.count().saturating_sub(1)
    }

    /// A player has to see its whole ship after each jump, and never see a jump undone. Gives the jumps that it saw.
    fn check_sightings(
        &mut self,
        player: u32,
        route: &[u32],
        manifest: &Manifest,
        sightings: &[&Sighting],
    ) -> BTreeSet<usize> {
        let mut jumps = BTreeSet::new();
        for sighting in sightings {
            let Sighting { ship, log, system, .. } = sighting;
            let jump = log.len().saturating_sub(1);
            let fault = if *ship != manifest.ship {
                "a ship that is not the one it started with"
            } else if log.is_empty() || !route.starts_with(log) {
                "its ship off its route"
            } else if jumps.last().is_some_and(|latest| jump < *latest) {
                "a completed jump undone"
            } else if system.as_ref() != log.last() {
                "its ship away from the star that it flew to"
            } else if sighting.sees_home != (log.first() == log.last()) {
                "a wrong reference to its home star"
            } else if sighting.hold != manifest.hold {
                "other cargo than it started with"
            } else {
                jumps.insert(jump);
                continue;
            };
            self.problems.push(format!("player {player} saw {fault}, at jump {jump}"));
        }
        jumps.remove(&0);
        if let Some(jump) = (1..route.len()).find(|jump| !jumps.contains(jump)) {
            self.problems.push(format!("player {player} never saw the end of jump {jump}"));
        }
        jumps
    }
}
