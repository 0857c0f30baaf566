//! Recording a match, and steering its replay.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use onrep::replay::{Replay, Sink};

use super::*;
use crate::native::recorder::Recorder;
use crate::native::steering::{Command, LEAD_IN, SEEK_STEP};
use crate::viewer::Viewer;

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 144);

/// Thirty seconds of four bots.
struct Recorded {
    by_server: Vec<u8>,
    by_client: Vec<u8>,
    scores: Vec<(u32, u32)>,
}

static RECORDED: LazyLock<Recorded> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["server", "client"].map(|name| folder.path().join(name));
    let mut game = Match::new(&[[50.0, 50.0], [850.0, 50.0], [50.0, 590.0], [850.0, 590.0]]);
    scatter_items(game.net.world()).unwrap();
    let client = game.players[1].0;
    let mut on_server = Recorder::new(game.net.server().record(Sink::file(&paths[0]).unwrap()));
    let mut on_client =
        Recorder::new(game.net.client(client).record(Sink::file(&paths[1]).unwrap()));
    for tick in 0..900 {
        // They stop early, so that the last of it reaches the client.
        game.play(
            1,
            |world, me| if tick < 840 { bot::decide(world, me) } else { Input::default() },
        );
        on_server.mark_kills(game.net.server_world());
        on_client.mark_kills(game.net.client_world(client));
    }
    on_server.finish().unwrap();
    on_client.finish().unwrap();
    let [by_server, by_client] = paths.map(|path| fs::read(path).unwrap());
    Recorded { by_server, by_client, scores: scores(game.net.server_world()) }
});

fn scores(world: &World) -> Vec<(u32, u32)> {
    let mut scores: Vec<_> = world.iter::<Player>().map(|(_, it)| (it.number, it.score)).collect();
    scores.sort();
    scores
}

/// A viewer and its clock.
struct Screen {
    viewer: Viewer,
    now: Duration,
}

impl Screen {
    fn new(replay: Replay) -> Self {
        let mut viewer = Viewer::new(&protocol().unwrap(), replay).unwrap();
        viewer.frame(Duration::ZERO);
        Self { viewer, now: Duration::ZERO }
    }

    fn of(bytes: &[u8]) -> Self {
        Self::new(Replay::from_bytes(bytes).unwrap())
    }

    fn press(&mut self, command: Command) -> Duration {
        self.viewer.obey(command);
        self.viewer.frame(self.now);
        self.viewer.playback.position()
    }

    fn watch(&mut self, time: Duration) -> Duration {
        let end = self.now + time;
        while self.now < end {
            self.now = end.min(self.now + 4 * FRAME);
            self.viewer.frame(self.now);
        }
        self.viewer.playback.position()
    }

    fn world(&self) -> &World {
        self.viewer.playback.world()
    }

    fn is_alive(&self, called: &str) -> bool {
        self.world().iter::<Player>().any(|(_, it)| it.name() == called && it.is_alive())
    }
}

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

#[test]
fn both_recordings_mark_the_same_kills_and_end_on_the_true_score() {
    let [on_server, on_client] = [&RECORDED.by_server, &RECORDED.by_client].map(|bytes| {
        let mut screen = Screen::of(bytes);
        screen.watch(seconds(31));
        assert!(screen.viewer.playback.is_finished());
        assert_eq!(scores(screen.world()), RECORDED.scores);
        let markers = screen.viewer.playback.replay().markers();
        let mut names: Vec<_> = markers.iter().map(|marker| marker.name.clone()).collect();
        names.sort();
        names
    });
    assert!(on_server.len() >= 3, "{on_server:?}");
    assert_eq!(on_server, on_client);
}

#[test]
fn jumps_go_both_ways_and_land_just_before_each_kill() {
    for bytes in [&RECORDED.by_server, &RECORDED.by_client] {
        let mut screen = Screen::of(bytes);
        let mut markers = screen.viewer.playback.replay().markers().to_vec();
        markers.retain(|marker| marker.at > LEAD_IN);
        markers.dedup_by_key(|marker| marker.at);
        for marker in &markers {
            assert_eq!(screen.press(Command::NextMarker), marker.at - LEAD_IN);
        }
        let last = markers.last().unwrap();
        assert_eq!(screen.press(Command::NextMarker), last.at - LEAD_IN);

        let (_, victim) = last.name.split_once(" killed ").unwrap();
        screen.watch(LEAD_IN - Duration::from_millis(300));
        assert!(screen.is_alive(victim));
        screen.watch(Duration::from_millis(600));
        assert!(!screen.is_alive(victim));
        assert_eq!(screen.press(Command::PreviousMarker), last.at - LEAD_IN);
        screen.watch(Duration::from_millis(200));
        assert!(screen.press(Command::PreviousMarker) < last.at - LEAD_IN);
    }
}

#[test]
fn it_pauses_changes_speed_and_seeks_with_no_stray_sparks() {
    let mut screen = Screen::of(&RECORDED.by_server);
    screen.press(Command::Faster);
    assert!(screen.watch(seconds(4)).abs_diff(seconds(8)) < FRAME);
    let paused_at = screen.press(Command::Pause);
    let picture = |screen: &Screen| -> Vec<Vec2> {
        let players = screen.world().iter::<Player>().map(|(_, it)| it.position.into());
        players.chain(screen.viewer.view().sparks.iter().map(|spark| spark.at)).collect()
    };
    let before = picture(&screen);
    assert_eq!(screen.watch(seconds(1)), paused_at);
    assert_eq!(picture(&screen), before);

    assert_eq!(screen.press(Command::Forward), paused_at + SEEK_STEP);
    assert_ne!(picture(&screen), before);
    assert_eq!(screen.viewer.view().sparks.iter().count(), 0);
    assert_eq!(screen.press(Command::Back), paused_at);
    screen.press(Command::Back);
    assert_eq!(screen.press(Command::Back), Duration::ZERO);
    for command in [Command::Slower, Command::Slower, Command::Pause] {
        screen.press(command);
    }
    assert!(screen.watch(seconds(2)).abs_diff(seconds(1)) < FRAME);
}

#[test]
fn following_goes_round_the_players_and_outlasts_a_seek() {
    let mut screen = Screen::of(&RECORDED.by_server);
    for expected in [Some(0), Some(1), Some(2), Some(3), None] {
        screen.press(Command::FollowNext);
        screen.press(Command::Forward);
        assert_eq!(screen.viewer.view().followed, expected);
    }
}

#[test]
fn motion_is_smooth_at_each_speed_and_after_a_seek() {
    let mut game = Match::new(&[[20.0, 50.0]]);
    let (client, runner) = game.players[0];
    let ring = || Sink::ring(seconds(12));
    let rings = [game.net.server().record(ring()), game.net.client(client).record(ring())];
    game.play(400, |_, _| Input { run: [0.25, 0.0], ..RIGHT });
    for ring in rings {
        let mut screen = Screen::new(ring.clip().unwrap());
        for (speed, from) in [(1.0, 0), (2.0, 4), (0.25, 2)] {
            screen.viewer.playback.set_speed(speed);
            screen.press(Command::Seek(seconds(from)));
            let mut xs = Vec::new();
            for _ in 0..400 {
                screen.watch(FRAME);
                xs.push(screen.world()[runner].position[0]);
            }
            assert_steady(&xs, 0.25 * 230.0 * speed * FRAME.as_secs_f32(), (36.0 / speed) as usize);
        }
    }
}

#[test]
fn a_file_that_is_cut_off_plays_up_to_the_cut() {
    let bytes = &RECORDED.by_server;
    let mut screen = Screen::of(&bytes[..bytes.len() / 2]);
    assert!((seconds(10)..seconds(20)).contains(&screen.watch(seconds(30))));
    let Viewer { playback, damage, .. } = &screen.viewer;
    assert!(playback.is_finished() && !playback.replay().is_complete() && damage.is_none());
    assert_eq!(scores(screen.world()).len(), 4);
}

#[test]
fn damage_stops_it_with_a_message_and_a_seek_goes_on() {
    // Damage to a chunk's header would be found at once, so take a byte that opens.
    let damaged = (0..).find_map(|offset| {
        let mut bytes = RECORDED.by_server.clone();
        bytes[RECORDED.by_server.len() / 3 + offset] ^= 1;
        Replay::from_bytes(bytes).ok()
    });
    let mut screen = Screen::new(damaged.unwrap());
    assert!(screen.watch(seconds(20)) < seconds(15));
    assert!(screen.viewer.damage.as_ref().unwrap().contains("damaged at byte"));
    for _ in 0..3 {
        screen.press(Command::Forward);
    }
    screen.watch(seconds(10));
    assert_eq!(screen.viewer.damage, None);
    assert_eq!(scores(screen.world()), RECORDED.scores);
}

#[test]
fn a_file_that_cannot_be_played_is_refused_with_its_name_and_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("match.onrep");
    let assert_refused = |path: &Path, cause: &str| {
        let error = format!("{:#}", Viewer::open(&protocol().unwrap(), path).err().unwrap());
        assert!(error.contains("match.onrep") && error.contains(cause), "{error}");
    };
    assert_refused(&path, "cannot open");
    fs::write(&path, "a shopping list").unwrap();
    assert_refused(&path, "not a replay");

    let mut other = Harness::new(&Protocol::builder("pong").actor::<Item>().build().unwrap());
    let recording = other.server().record(Sink::file(&path).unwrap());
    other.step();
    recording.finish().unwrap();
    assert_refused(&path, "pong");
}
