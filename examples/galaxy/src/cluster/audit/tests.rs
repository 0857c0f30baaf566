//! The audit passes a sound run, and fails each kind of unsound one.

use super::*;

const SHIPS: [u64; 2] = [10, 20];

/// Two players, who each jump once: the first from server 1 to 2, and the second the other way.
struct Run {
    /// The actors of each server's last save.
    actors: [Vec<Value>; 2],
    /// Those of a parcel in the first server's.
    parcel: Vec<Value>,
    sightings: Vec<Sighting>,
}

fn plan() -> Plan {
    Plan { servers: 2, routes: vec![vec![0, 1], vec![1, 0]] }
}

/// A ship and its one crate.
fn ship(player: usize, log: &[u32]) -> Vec<Value> {
    let id = SHIPS[player];
    vec![
        json!({"id": id, "type": "Freighter", "owner": {"client": player}, "group": log.last(),
            "fields": {"log": log, "hold": [id + 1]}}),
        json!({"id": id + 1, "type": "Crate", "owner": {"actor": id},
            "fields": {"tons": 5, "ship": id, "stacked_on": 0}}),
    ]
}

fn sighting(player: usize, log: &[u32]) -> Sighting {
    let ship = SHIPS[player];
    Sighting {
        player: player as u32,
        ship,
        log: log.into(),
        system: log.last().copied(),
        sees_home: log.len() == 1,
        hold: vec![SeenCrate { id: ship + 1, tons: 5, ship: Some(ship), stacked_on: None }],
    }
}

fn census(actors: &[Vec<Value>; 2], parcel: &[Value]) -> Census {
    let first = json!({"actors": actors[0], "parcels": [{"contents": {"actors": parcel}}]});
    let mut census = Census::default();
    census.add(1, &first.to_string()).unwrap();
    census.add(2, &json!({"actors": actors[1]}).to_string()).unwrap();
    census
}

/// Audits a sound run after `spoil` has changed it.
fn audit_after(spoil: impl FnOnce(&mut Run)) -> Findings {
    let before = census(&[ship(0, &[0]), ship(1, &[1])], &[]);
    let mut run = Run {
        actors: [ship(1, &[1, 0]), ship(0, &[0, 1])],
        parcel: Vec::new(),
        sightings: vec![sighting(0, &[0]), sighting(0, &[0, 1]), sighting(1, &[1, 0])],
    };
    spoil(&mut run);
    audit(&plan(), &before, &census(&run.actors, &run.parcel), &run.sightings)
}

fn counts(findings: &Findings) -> [usize; 3] {
    [findings.moved, findings.lost, findings.duplicated]
}

#[track_caller]
fn assert_finds(words: &str, spoil: impl FnOnce(&mut Run)) -> Findings {
    let findings = audit_after(spoil);
    assert!(findings.problems.iter().any(|it| it.contains(words)), "{:?}", findings.problems);
    findings
}

#[test]
fn a_sound_run_passes() {
    let findings = audit_after(|_| {});
    assert_eq!(findings.problems, [""; 0]);
    assert_eq!(counts(&findings), [2, 0, 0]);
}

#[test]
fn a_lost_ship_is_counted_with_its_cargo() {
    let findings = assert_finds("Freighter 10 is lost", |run| run.actors[1].clear());
    assert_eq!(counts(&findings), [1, 2, 0]);
}

#[test]
fn a_ship_on_two_servers_is_counted_with_its_cargo() {
    let words = "Freighter 20 is duplicated, on servers [1, 2]";
    let findings = assert_finds(words, |run| run.actors[1].extend(ship(1, &[1])));
    assert_eq!(counts(&findings), [2, 0, 2]);
}

#[test]
fn a_loss_and_a_duplicate_do_not_cancel_out() {
    let findings = audit_after(|run| run.actors[1] = ship(1, &[1]));
    assert_eq!(counts(&findings), [1, 2, 2]);
}

#[test]
fn a_copy_under_a_new_id_is_a_duplicate() {
    let findings = assert_finds("Crate 99 is in no first save", |run| {
        let mut copy = run.actors[0][1].clone();
        copy["id"] = json!(99);
        run.actors[0].push(copy);
    });
    assert_eq!(counts(&findings), [2, 0, 1]);
}

#[test]
fn a_ship_in_a_parcel_is_not_lost_but_fails_the_run() {
    let words = "Freighter 10 is still in a parcel on server 1";
    let findings = assert_finds(words, |run| run.parcel = std::mem::take(&mut run.actors[1]));
    assert_eq!(counts(&findings), [1, 0, 0]);
}

#[test]
fn a_save_with_a_changed_or_misplaced_actor_fails() {
    assert_finds("Crate 21 has changed", |run| run.actors[0][1]["fields"]["ship"] = json!(10));
    assert_finds("Freighter 20 has changed", |run| run.actors[0][0]["owner"] = Value::Null);
    assert_finds("has flown [1, 0, 0]", |run| run.actors[0] = ship(1, &[1, 0, 0]));
    assert_finds("is not in system 0 on server 1", |run| run.actors.swap(0, 1));
    assert_finds("crate 21 is not on the server of its ship", |run| {
        let cargo = run.actors[0].remove(1);
        run.actors[1].push(cargo);
    });
}

#[test]
fn good_saves_do_not_excuse_what_a_player_saw() {
    assert_finds("not the one it started with", |run| run.sightings[1].ship = 20);
    assert_finds("off its route", |run| run.sightings[1].log = vec![0, 3]);
    assert_finds("jump undone", |run| run.sightings.push(sighting(0, &[0])));
    assert_finds("away from the star", |run| run.sightings[1].system = None);
    assert_finds("home star", |run| run.sightings[1].sees_home = true);
    assert_finds("other cargo", |run| run.sightings[1].hold[0].ship = None);
    let findings = assert_finds("player 1 never saw", |run| run.sightings.truncate(2));
    assert_eq!(counts(&findings), [1, 0, 0]);
}
