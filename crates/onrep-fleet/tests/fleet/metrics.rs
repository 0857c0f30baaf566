//! What a recorder is given, read back as Prometheus' text.

use std::time::Duration;

use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusRecorder};
use onrep::fleet::Metrics;
use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::{Harness, Turn};

#[derive(Actor, Default)]
struct Mote {
    #[rep]
    place: u64,
}

#[onrep::rpcs]
impl Mote {
    #[server(reliable, validate = never)]
    fn say(&mut self, _cx: &mut Context<Self>, text: String) {
        self.place = text.len() as u64;
    }

    #[allow(clippy::ptr_arg)]
    fn never(&self, _cx: &Context<Self>, text: &String) -> Verdict {
        Verdict::require(false, text.clone())
    }
}

struct Game {
    net: Harness,
    motes: Vec<Ref<Mote>>,
    metrics: Metrics,
    recorder: PrometheusRecorder,
    is_moving: bool,
}

impl Game {
    fn new(motes: usize) -> Self {
        let protocol = Protocol::builder("motes").actor::<Mote>().build().unwrap();
        let config = ServerConfig::default().resume_grace(Duration::from_secs(60));
        let mut net = Harness::with_config(&protocol, config);
        net.set_tick(Duration::from_millis(50));
        let motes = (0..motes).map(|_| net.world().spawn(Mote::default()).unwrap()).collect();
        let recorder = PrometheusBuilder::new().build_recorder();
        Self { net, motes, metrics: Metrics::new(), recorder, is_moving: true }
    }

    fn run(&mut self, seconds: u32) {
        for _ in 0..20 * seconds {
            self.net.step_with(|net, turn| {
                if matches!(turn, Turn::Server) && self.is_moving {
                    for &mote in &self.motes {
                        net.world()[mote].place += 1000;
                    }
                }
            });
            metrics::with_local_recorder(&self.recorder, || {
                self.metrics.update(self.net.server(), Duration::from_millis(2));
            });
        }
    }

    #[track_caller]
    fn value(&self, series: &str) -> f64 {
        let page = self.recorder.handle().render();
        let value = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in\n{page}")).parse().unwrap()
    }

    /// The mean over the next few seconds.
    fn staleness(&mut self) -> f64 {
        let read = |game: &Self| {
            ["sum", "count"].map(|it| game.value(&format!("onrep_staleness_seconds_{it}")))
        };
        let before = read(self);
        self.run(3);
        let after = read(self);
        (after[0] - before[0]) / (after[1] - before[1])
    }
}

#[test]
fn counters_keep_all_of_a_session_that_resumes_and_leaves() {
    let mut game = Game::new(5);
    let player = game.net.add_client(Conditions::default().loss(0.2).seed(1));
    game.run(30);
    assert_eq!([game.value("onrep_clients"), game.value("onrep_actors")], [1.0, 5.0]);
    assert_eq!(game.value("onrep_tick_seconds_count"), 600.0);
    assert!((game.value("onrep_tick_seconds_sum") - 1.2).abs() < 1e-6);
    let loss = game.value("onrep_lost_packets_total") / game.value("onrep_packets_total");
    assert!((0.12..0.35).contains(&loss), "{loss}");

    game.net.link(player).cut();
    game.run(12);
    assert_eq!(game.value("onrep_interrupted_clients"), 1.0);
    let packets = game.value("onrep_packets_total");
    game.net.reconnect(player, Conditions::default());
    game.run(3);
    // One packet a tick at most, so none from before the resume is counted twice.
    let added = game.value("onrep_packets_total") - packets;
    assert!((1.0..=60.0).contains(&added), "{added}");

    let stats = game.net.server().stats(player).unwrap();
    game.net.server().kick(player, "bye").unwrap();
    game.run(2);
    assert_eq!(game.value("onrep_sent_bytes_total"), stats.bytes_sent as f64);
    assert_eq!(game.value("onrep_received_bytes_total"), stats.bytes_received as f64);
    assert_eq!(game.value("onrep_departures_total{reason=\"kicked\"}"), 1.0);
    assert_eq!(game.value("onrep_clients"), 0.0);
}

#[test]
fn rejections_and_refusals_are_counted_without_anyones_text() {
    let mut game = Game::new(0);
    game.metrics = Metrics::new().label("zone", "north");
    let player = game.net.add_client(Conditions::default());
    game.run(1);
    let mote = game.net.world().spawn_with(Mote::default(), Spawn::new().owner(player)).unwrap();
    game.run(1);
    for text in ["rude one", "rude two"] {
        game.net.world_of(player).call(mote).say(text.into()).unwrap();
    }
    game.net.server().drain("rude three");
    game.net.add_client(Conditions::default());
    game.run(3);
    assert_eq!(game.value("onrep_rejections_total{zone=\"north\",reason=\"dropped\"}"), 2.0);
    assert_eq!(game.value("onrep_failed_logins_total{zone=\"north\",reason=\"refused\"}"), 1.0);
    assert_eq!(game.value("onrep_draining{zone=\"north\"}"), 1.0);
    assert!(!game.recorder.handle().render().contains("rude"));
}

#[test]
fn staleness_is_how_far_behind_a_thin_link_leaves_its_client() {
    // A wide link books its changes for later ticks, and a narrow one keeps a backlog.
    for (motes, bandwidth) in [(600, 6000), (100, 500)] {
        let mut game = Game::new(motes);
        let player = game.net.add_client(Conditions::default());
        game.run(3);
        assert_eq!(game.staleness(), 0.0);

        game.net.server().set_bandwidth(player, Some(bandwidth)).unwrap();
        game.run(8);
        let reported = game.staleness();
        let behind = |&mote: &Ref<Mote>| {
            game.net.server_world()[mote].place - game.net.client_world(player)[mote].place
        };
        let actual = (game.motes.iter().map(behind).max().unwrap() / 1000) as f64 * 0.05;
        assert!(
            actual > 0.1 && (reported - actual).abs() <= 0.1 + actual / 4.0,
            "{reported} {actual}"
        );

        game.is_moving = false;
        game.run(8);
        assert_eq!(game.staleness(), 0.0);
    }
}
