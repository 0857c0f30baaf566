//! The actors that most tests share.

use onrep_bevy::Failed;

use crate::prelude::*;

pub const STEP: Duration = Duration::from_millis(20);
/// A runner's, in metres a second.
pub const SPEED: f32 = 5.0;

#[derive(Actor, Component, Clone, Debug, Default, PartialEq)]
pub struct Coin {
    #[rep]
    pub worth: u32,
    #[rep]
    pub tags: Vec<String>,
    #[rep(owner_only)]
    pub secret: u8,
    #[rep]
    pub next: Option<ActorRef<Coin>>,
    /// It does not replicate.
    pub polish: u8,
}

impl Coin {
    pub fn of(worth: u32) -> Self {
        Self { worth, ..Self::default() }
    }
}

/// Something with a place, which can be attached.
#[derive(Actor, Component, Clone, Debug, Default)]
pub struct Barrel {
    #[rep(position, interpolate)]
    pub place: Placement,
}

impl Barrel {
    pub fn at(x: f32) -> Self {
        Self { place: Placement::at([x, 0.0, 0.0]) }
    }
}

#[derive(Actor, Component, Clone, Debug, Default)]
pub struct Runner {
    #[rep(position, interpolate)]
    pub position: Vec3,
    #[rep]
    pub steps: u32,
}

#[derive(Replicate, Clone, Copy, Default)]
pub struct Run {
    pub direction: f32,
    pub fires: bool,
}

impl Predict for Runner {
    type Input = Run;
    const STEP: Duration = STEP;

    fn validate(&self, run: &Run) -> Verdict {
        Verdict::require(run.direction.abs() <= 1.0, "runs too fast")
    }

    fn step(&mut self, run: &Run, _: &ActorWorld) {
        self.position.x += run.direction * SPEED * STEP.as_secs_f32();
        self.steps += 1;
    }

    fn predict_spawns(&self, run: &Run, spawner: &mut onrep::Spawner) {
        if run.fires {
            spawner.spawn(Rocket { position: self.position }).unwrap();
        }
    }
}

#[derive(Actor, Component, Clone, Debug, Default)]
#[actor(predicted_spawn)]
pub struct Rocket {
    #[rep(position, interpolate)]
    pub position: Vec3,
}

/// The input that an app's player gives in each step. A shot is fired once.
#[derive(Resource)]
pub struct Keys(pub Run);

/// What an app's observers have heard.
#[derive(Resource, Default)]
pub struct Log(pub Vec<String>);

/// In an app with this, a `Failed` is logged. In any other it fails the test.
#[derive(Resource)]
pub struct ExpectsFailure;

/// The whole game but for its logins.
pub fn closed_game(app: &mut App) {
    app.add_plugins((OnrepPlugin::new("tests"), TransformPlugin))
        .init_resource::<Log>()
        .add_actor::<Coin>()
        .add_actor::<Barrel>()
        .add_actor::<Rocket>()
        .add_predicted::<Runner>()
        .add_systems(FixedUpdate, steer)
        .add_observer(note_failure);
}

pub fn game(app: &mut App) {
    closed_game(app);
    app.add_observer(admit_everyone);
}

/// The game, and what one test adds to it.
pub fn game_with(extra: impl Fn(&mut App)) -> impl Fn(&mut App) {
    move |app| {
        game(app);
        extra(app);
    }
}

fn steer(
    mut keys: If<ResMut<Keys>>,
    me: Single<Entity, (With<Runner>, With<Autonomous>)>,
    mut commands: Commands,
) {
    let Keys(run) = &mut **keys;
    commands.input::<Runner>(*me, *run);
    run.fires = false;
}

fn note_failure(failed: On<Failed>, expects: Option<Res<ExpectsFailure>>, mut log: ResMut<Log>) {
    assert!(expects.is_some(), "{}", failed.error);
    log.0.push(failed.error.to_string());
}
