//! The game's side of prediction. `prediction/` does the work.

use std::time::Duration;

use super::Client;
use crate::error::Error;
use crate::ids::Ref;
use crate::prediction::{Confirmed, Driven, Predict};
use crate::replicas::ClientEvent;
use crate::row::{Mode, Size};
use crate::value::replicate::Replicate;

impl Client {
    /// Moves this client's own actor by one [step](Predict::step) at once, and sends the input.
    ///
    /// Fails with [`Error::QueueFull`] when [`Predict::MAX_CATCH_UP`]'s worth is unconfirmed beyond
    /// the round trip, and at least a quarter of a second's and one update's. The actor then waits.
    /// In a pause it fails with [`Error::Paused`].
    ///
    /// An accepted input runs on the server once, in its place among this client's reliable calls.
    /// If the client loses the actor or its session first, the game gets a
    /// [`ClientEvent::Rejected`](crate::ClientEvent::Rejected) for it.
    ///
    /// ```
    /// use std::time::Duration;
    /// use onrep::{link::Conditions, prelude::*, testing::Harness};
    ///
    /// #[derive(Actor, Default)]
    /// struct Paddle {
    ///     #[rep(interpolate)]
    ///     y: f32,
    /// }
    ///
    /// impl Predict for Paddle {
    ///     type Input = i8;
    ///     const STEP: Duration = Duration::from_millis(20);
    ///
    ///     fn validate(&self, direction: &i8) -> Verdict {
    ///         Verdict::require((-1..=1).contains(direction), "too fast")
    ///     }
    ///
    ///     fn step(&mut self, direction: &i8, _: &World) {
    ///         self.y += f32::from(*direction) * 0.25;
    ///     }
    /// }
    ///
    /// let mut net = Harness::new(&Protocol::builder("pong").predicted::<Paddle>().build()?);
    /// let player = net.add_client(Conditions::default().delay(Duration::from_millis(50)));
    /// let paddle = net.world().spawn_with(Paddle::default(), Spawn::new().owner(player))?;
    /// net.run_until_synced();
    ///
    /// net.client(player).input(paddle, 1)?;
    /// assert_eq!(net.world_of(player)[paddle].y, 0.25); // At once for the player,
    /// assert_eq!(net.world()[paddle].y, 0.0);
    /// net.run_until_synced();
    /// assert_eq!(net.world()[paddle].y, 0.25); // and on the server when it arrives.
    /// # Ok::<(), onrep::Error>(())
    /// ```
    pub fn input<T: Predict>(&mut self, actor: Ref<T>, input: T::Input) -> Result<(), Error> {
        let round_trip = self.round_trip();
        let spawned =
            self.replicas.prediction.input(&mut self.world, actor, &input, round_trip, self.now)?;
        self.events.extend(spawned.into_iter().map(ClientEvent::Spawned));
        if self.protocol.schema().has_attachments() {
            self.replicas.follow_parents(&mut self.world);
        }
        Ok(())
    }

    /// `None` while the client is not connected.
    fn round_trip(&self) -> Option<Duration> {
        Some(self.accepted_connection()?.clock.round_trip().unwrap_or_default())
    }

    /// Sends one input of this client's own [`Driven`] actor. Nothing moves until the game steps it.
    /// Fails as [`input`](Self::input) does.
    ///
    /// The server gets the input quantised. Step with the last of [`confirmed`](Self::confirmed)'s
    /// inputs, or give values that quantising leaves as they are.
    pub fn drive<T: Driven>(&mut self, actor: Ref<T>, input: T::Input) -> Result<(), Error> {
        let round_trip = self.round_trip();
        self.replicas.prediction.drive(&mut self.world, actor, &input, round_trip, self.now)
    }

    /// What to rewind to and replay, at a [`ClientEvent::Reconcile`]. `None` unless the actor is an
    /// autonomous proxy here. [`received`](Self::received) has the other bodies.
    pub fn confirmed<T: Driven>(&self, actor: Ref<T>) -> Option<Confirmed<T, T::Input>> {
        let index = self.world.index_of(actor.id).filter(|_| self.world.contains(actor))?;
        self.world.type_of(index).input.as_ref().filter(|input| input.is_pulled)?;
        let (state, inputs) = self.replicas.prediction.confirmed(actor.id)?;
        Some(Confirmed {
            state: T::load(state.part(Size::ZERO, T::SIZE), Mode::EXACT)?,
            tick: self.replicas.received_tick(index)?,
            inputs: inputs.map(|input| T::Input::load(input, Mode::WIRE)).collect::<Option<_>>()?,
        })
    }

    /// A copy of this client's own actor after all of its inputs, which is what the next step starts
    /// from. The struct in the world differs from it while a correction is drawn, so aim and test
    /// for collisions with this one. Fields that are not replicated have their defaults.
    ///
    /// `None` unless the actor is an autonomous proxy here.
    pub fn predicted<T: Predict>(&self, actor: Ref<T>) -> Option<T> {
        // This checks the type too, which a reference made from an id may have wrong.
        if !self.world.contains(actor) {
            return None;
        }
        let state = self.replicas.prediction.predicted_state(actor.id)?;
        T::load(state.part(Size::ZERO, T::SIZE), Mode::EXACT)
    }

    /// Turns prediction off or on. While it is off, inputs are sent and the actor waits for the server.
    pub fn set_prediction(&mut self, on: bool) {
        self.replicas.prediction.set_enabled(&mut self.world, on);
    }
}
