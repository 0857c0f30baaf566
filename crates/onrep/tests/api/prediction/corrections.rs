//! A game can hear of each correction, learn which fields it changed, and read past its smoothing.

use super::*;

#[derive(Actor, Default)]
struct Skater {
    #[rep(interpolate)]
    movement: Movement,
    #[rep(quantise = 0.01)]
    stamina: f32,
    #[rep]
    laps: Vec<u8>,
    #[rep]
    cheers: u32,
    /// Steps read it, and no client has it.
    tailwind: f32,
}

impl Predict for Skater {
    type Input = u8;
    const STEP: Duration = ms(20);

    fn validate(&self, _: &u8) -> Verdict {
        Verdict::Accept
    }

    fn step(&mut self, lap: &u8, _: &World) {
        self.movement.position[0] += 0.125 + self.tailwind;
        self.stamina -= 0.004;
        self.laps.push(*lap);
    }
}

struct Rink {
    net: Harness,
    player: ClientId,
    skater: Ref<Skater>,
}

impl Rink {
    fn new(link: Conditions, config: ClientConfig) -> Self {
        let protocol = Protocol::builder("rink").predicted::<Skater>().build().unwrap();
        let server = ServerConfig::default().resume_grace(ms(30_000));
        let mut net = Harness::with_config(&protocol, server);
        net.set_tick(Skater::STEP);
        let player = net.add_client_with(link, config);
        let skater = net.world().spawn_with(Skater::default(), Spawn::new().owner(player)).unwrap();
        net.run_until_synced();
        Self { net, player, skater }
    }

    fn reporting(link: Conditions) -> Self {
        Self::new(link, ClientConfig::default().report_corrections(true))
    }

    /// Gives an input in each tick, and returns the fields of each correction.
    fn skate(&mut self, ticks: u8) -> Vec<String> {
        for lap in 0..ticks {
            self.net.client(self.player).input(self.skater, lap).unwrap();
            self.net.step();
        }
        let fields = |event| match event {
            ClientEvent::Corrected { actor, fields, .. } => {
                assert_eq!(actor, self.skater.any());
                Some(fields.join(" "))
            }
            _ => None,
        };
        self.net.take_events(self.player).into_iter().filter_map(fields).collect()
    }

    fn truth(&mut self) -> &mut Skater {
        &mut self.net.world()[self.skater]
    }

    fn counted(&mut self) -> usize {
        self.net.client(self.player).stats().corrections as usize
    }
}

#[test]
fn a_step_that_reads_an_unreplicated_field_is_reported_by_the_field_that_it_writes() {
    for seed in 0..8 {
        let mut rink = Rink::reporting(lag().loss(0.1).jitter(ms(20)).seed(seed));
        assert_eq!(rink.skate(50), [""; 0]);
        rink.truth().tailwind = 0.5;
        let reports = rink.skate(50);
        assert!(reports.len() > 10, "{reports:?}");
        assert_eq!(reports, vec!["movement.position"; rink.counted()]);
    }
}

#[test]
fn only_predicted_fields_that_differ_as_sent_are_named() {
    let mut rink = Rink::reporting(lag());
    rink.skate(20);
    rink.truth().cheers += 1;
    assert_eq!(rink.skate(20), [""; 0]);

    rink.truth().cheers += 1;
    rink.truth().stamina += 1.0;
    rink.truth().laps.clear();
    assert_eq!(rink.skate(20), ["stamina laps"]);
}

#[test]
fn a_change_while_the_link_was_down_is_reported_after_the_resume() {
    let mut rink = Rink::reporting(lag());
    rink.skate(20);
    rink.net.link(rink.player).cut();
    rink.net.run_for(ms(12_000));
    rink.truth().stamina += 1.0;
    rink.net.reconnect(rink.player, lag());
    rink.net.run_until_synced();
    assert_eq!(rink.skate(20), ["stamina"]);
}

#[test]
fn a_game_that_has_not_asked_gets_no_event() {
    let mut rink = Rink::new(lag(), ClientConfig::default());
    rink.truth().tailwind = 0.5;
    assert_eq!(rink.skate(50), [""; 0]);
    assert!(rink.counted() > 10);
}

#[test]
fn the_predicted_state_jumps_while_the_drawn_one_glides() {
    let mut rink = Rink::reporting(lag());
    rink.skate(20);
    rink.truth().movement.position[0] += 8.0;
    assert!((0..20).any(|_| !rink.skate(1).is_empty()));

    let Rink { mut net, player, skater } = rink;
    let predicted = net.client(player).predicted(skater).unwrap();
    let steps = predicted.laps.len() as f32;
    assert_eq!(predicted.movement.position[0], steps * 0.125 + 8.0);
    assert!(net.client_world(player)[skater].movement.position[0] < steps * 0.125 + 4.0);
    net.run_until_synced();
    assert_eq!(predicted.stamina, net.server_world()[skater].stamina, "it is not rounded");
}

#[test]
fn only_an_autonomous_proxy_has_a_predicted_state() {
    let Rink { mut net, player, skater } = Rink::reporting(lag());
    let host = net.add_host();
    let predicts = |net: &mut Harness| {
        net.run_until_synced();
        [player, host].map(|client| net.client(client).predicted(skater).is_some())
    };
    assert_eq!(predicts(&mut net), [true, false]);
    net.world().set_owner(skater, host).unwrap();
    assert_eq!(predicts(&mut net), [false, true]);
    net.world().despawn(skater).unwrap();
    assert_eq!(predicts(&mut net), [false, false]);
}
