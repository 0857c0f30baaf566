//! The kill-cam of a player who is shot by one who walks towards them.

use super::*;
use crate::kill_cam::{AFTERMATH, KillCam, LENGTH};
use crate::viewer::Viewer;

const KILLER: usize = 1;
const VICTIM: usize = 2;

struct Duel {
    game: Match,
    cam: KillCam,
}

impl Duel {
    /// Plays until the victim knows that it is dead.
    fn until_death() -> Self {
        let mut game = Match::new(&[[50.0, 600.0], [50.0, 50.0], [800.0, 50.0]]);
        let cam = KillCam::new(&protocol().unwrap(), game.net.client(game.players[VICTIM].0));
        let mut duel = Self { game, cam };
        duel.time_until(|duel| !duel.is_alive());
        duel
    }

    fn is_alive(&mut self) -> bool {
        self.game.seen_by(VICTIM, VICTIM).is_alive()
    }

    fn time_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.game.net.now();
        while !is_done(self) {
            assert!(self.game.net.now() < Duration::from_secs(60), "it does not happen");
            self.game.play(1, |_, me| match me.number as usize {
                KILLER => Input { run: [0.25, 0.0], fire: me.position[0] > 300.0, ..FIRE },
                _ => Input::default(),
            });
            let live = self.game.net.client_world(self.game.players[VICTIM].0);
            self.cam.frame(self.game.net.now(), live).unwrap();
        }
        self.game.net.now() - start
    }
}

fn is_victim_alive(viewer: &Viewer) -> bool {
    own_player(viewer.playback.world()).unwrap().is_alive()
}

#[test]
fn it_follows_the_killer_up_to_the_kill_while_the_game_goes_on() {
    let mut duel = Duel::until_death();
    assert!(duel.time_until(|duel| duel.cam.viewer().is_some()) <= AFTERMATH + TICK);
    let viewer = duel.cam.viewer().unwrap();
    assert_eq!(viewer.followed, Some(KILLER as u32));
    assert!(is_victim_alive(viewer));

    let live_before = duel.game.seen_by(VICTIM, KILLER).position[0];
    let mut has_shown_kill = false;
    let length = duel.time_until(|duel| {
        let Some(viewer) = duel.cam.viewer() else { return true };
        has_shown_kill |= !is_victim_alive(viewer) && viewer.view().sparks.iter().count() >= 60;
        false
    });
    assert!(has_shown_kill);
    assert!(length >= LENGTH, "{length:?}");
    assert!(!duel.is_alive(), "it has to end before the respawn cuts it short");
    assert!(duel.game.seen_by(VICTIM, KILLER).position[0] > live_before + 150.0);
}

#[test]
fn its_motion_is_smooth_under_loss() {
    let mut duel = Duel::until_death();
    duel.time_until(|duel| duel.cam.viewer().is_some());
    let killer = duel.game.players[KILLER].1;
    let live = duel.game.net.client_world(duel.game.players[VICTIM].0);
    let frame = Duration::from_secs(1) / 144;
    let mut xs = Vec::new();
    for count in 1..(LENGTH.div_duration_f32(frame) as u32) {
        duel.cam.frame(duel.game.net.now() + frame * count, live).unwrap();
        xs.push(duel.cam.viewer().unwrap().playback.world()[killer].position[0]);
    }
    assert_steady(&xs, 0.25 * 230.0 * frame.as_secs_f32(), 36);
}

#[test]
fn skipping_it_lasts_for_one_death() {
    let mut duel = Duel::until_death();
    duel.time_until(|duel| duel.cam.viewer().is_some());
    duel.cam.skip();
    duel.time_until(|duel| {
        assert!(duel.cam.viewer().is_none());
        duel.is_alive()
    });
    duel.cam.skip();
    let victim = duel.game.players[VICTIM].1;
    duel.game.net.world()[victim].position = [880.0, 50.0];
    duel.game.net.world()[victim].health = 1;
    duel.game.net.world()[duel.game.players[KILLER].1].ammo = FULL_AMMO;
    duel.time_until(|duel| duel.cam.viewer().is_some());
    assert!(!duel.is_alive());
}

#[test]
fn an_early_respawn_ends_it() {
    let mut duel = Duel::until_death();
    duel.time_until(|duel| duel.cam.viewer().is_some());
    duel.game.net.world()[duel.game.players[VICTIM].1].respawn_at = Duration::ZERO;
    assert!(duel.time_until(Duel::is_alive) < LENGTH / 2);
    assert!(duel.cam.viewer().is_none());
}
