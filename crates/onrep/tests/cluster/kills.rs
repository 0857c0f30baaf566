//! The promise of `docs/scaling.md`: whoever is killed at whichever step, a ship ends up in one place, with its player.

use onrep::cluster::ServerId;
use onrep::prelude::*;

use crate::game::{Crate, Ship};
use crate::stage::{A, ANN, B, Stage, is_move};

/// The last thing to have happened in a move from `A` to `B`.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Step {
    Packed,
    /// The save is on the disk, and the server has not heard so.
    SenderWrote,
    SenderSaved,
    ParcelSent,
    Imported,
    ReceiverWrote,
    ReceiverSaved,
    ReceiptSent,
    Delivered,
    Redirected,
    LoggedIn,
    SenderSavedAgain,
}

const STEPS: [Step; 12] = {
    use Step::*;
    [
        Packed,
        SenderWrote,
        SenderSaved,
        ParcelSent,
        Imported,
        ReceiverWrote,
        ReceiverSaved,
        ReceiptSent,
        Delivered,
        Redirected,
        LoggedIn,
        SenderSavedAgain,
    ]
};

fn write_only(stage: &mut Stage, id: ServerId) {
    stage.machine(id).disk = Some(stage.server(id).snapshot().to_json().unwrap());
}

fn take(step: Step, stage: &mut Stage, ship: Ref<Ship>) {
    match step {
        Step::Packed => {
            stage.server(A).move_player(ANN, B).unwrap();
            stage.run(40);
            assert_eq!(stage.places_of(ship), [], "a parcel left before it was saved");
        }
        Step::SenderWrote => write_only(stage, A),
        Step::SenderSaved | Step::SenderSavedAgain => stage.save(A),
        Step::ParcelSent | Step::ReceiptSent => {
            // The message is then in flight: only a later tick of the other server would read it.
            let other = if step == Step::ParcelSent { B } else { A };
            let paused = stage.machine(other).server.take();
            stage.step();
            stage.machine(other).server = paused;
        }
        Step::Imported => {
            assert!(matches!(stage.next_move(B), ServerEvent::Arrived { .. }));
            stage.run(40);
            assert!(!stage.machine(A).events.iter().any(is_move), "a receipt left before a save");
            assert!(
                stage.player(ANN).story().is_empty(),
                "a player left before their ship was saved"
            );
        }
        Step::ReceiverWrote => write_only(stage, B),
        Step::ReceiverSaved => stage.save(B),
        Step::Delivered => assert!(matches!(stage.next_move(A), ServerEvent::Delivered { .. })),
        Step::Redirected => stage.until(|stage| stage.player(ANN).story() == ["redirected"]),
        Step::LoggedIn => stage.until(|stage| stage.plays_at(ANN, ship, B)),
    }
}

fn kill_after(last: Step, killed: &[ServerId], ticks_down: usize) {
    let (mut stage, ship) = Stage::with_ann();
    stage.machines.values_mut().for_each(|machine| machine.saves = false);
    for step in STEPS.into_iter().take_while(|step| *step <= last) {
        take(step, &mut stage, ship);
    }
    killed.iter().for_each(|id| stage.kill(*id));
    stage.machines.values_mut().for_each(|machine| machine.saves = true);
    stage.run(ticks_down);
    killed.iter().for_each(|id| stage.start(*id));

    // A move that was never saved has not happened.
    let home = if last == Step::Packed && killed.contains(&A) { A } else { B };
    let case = format!("{killed:?} killed after {last:?}, for {ticks_down} ticks");
    for _ in 0..400 {
        stage.step();
        assert!(stage.places_of(ship).len() <= 1, "{case}");
    }
    assert!(stage.plays_at(ANN, ship, home), "{case}: {:?}", stage.player(ANN).story());
    assert_eq!(stage.undelivered(), 0, "{case}");
    assert_eq!(stage.world(home)[ship].gold, 100, "{case}");
    let crates = stage.running().map(|(_, it)| it.world().iter::<Crate>().count());
    assert_eq!(crates.sum::<usize>(), 1, "{case}");

    // The saves agree too, and the first server still knows where the player is.
    [A, B].into_iter().for_each(|id| stage.start(id));
    stage.join(ANN, A);
    stage.until(|stage| stage.plays_at(ANN, ship, home) && stage.undelivered() == 0);
    assert_eq!(stage.places_of(ship), [home], "{case}");
}

fn kill_after_each_step(killed: &[ServerId]) {
    for step in STEPS {
        [0, 200].into_iter().for_each(|ticks_down| kill_after(step, killed, ticks_down));
    }
}

#[test]
fn the_sender_can_be_killed_at_any_step() {
    kill_after_each_step(&[A]);
}

#[test]
fn the_receiver_can_be_killed_at_any_step() {
    kill_after_each_step(&[B]);
}

#[test]
fn both_can_be_killed_at_any_step() {
    kill_after_each_step(&[A, B]);
}

#[test]
fn a_parcel_that_comes_again_does_not_bring_back_what_was_since_destroyed() {
    let (mut stage, ship) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.world(B).despawn(ship).unwrap();
    stage.start(A);
    assert_eq!(stage.undelivered(), 1, "the sender has not saved since the receipt");
    stage.until(|stage| stage.undelivered() == 0);
    assert_eq!(stage.places_of(ship), []);
}

#[test]
fn a_ship_that_has_come_back_stays_when_its_first_parcel_is_sent_again() {
    let (mut stage, ship) = Stage::with_ann();
    stage.server(A).move_player(ANN, B).unwrap();
    stage.until(|stage| stage.plays_at(ANN, ship, B));
    stage.world(B)[ship].gold = 7;
    stage.server(B).move_player(ANN, A).unwrap();
    stage.start(A);
    stage.until(|stage| stage.plays_at(ANN, ship, A) && stage.undelivered() == 0);
    assert_eq!((stage.places_of(ship), stage.world(A)[ship].gold), (vec![A], 7));
}

#[test]
fn a_sender_that_starts_with_no_save_is_not_taken_to_repeat_itself() {
    let mut stage = Stage::new(2);
    for serial in 0..2 {
        stage.machine(A).disk = None;
        stage.start(A);
        let sent = stage.world(A).spawn(Crate { serial, ..Crate::default() }).unwrap();
        stage.server(A).move_actors([sent], B).unwrap();
        stage.until(|stage| stage.undelivered() == 0);
        assert_eq!(stage.world(B)[sent].serial, serial);
        stage.world(B).despawn(sent).unwrap();
    }
}
