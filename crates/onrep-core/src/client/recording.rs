//! Recording what a client receives.

use super::Client;
use crate::recording::{Capture, Recorder, Recording, Scope, Sink};

impl Client {
    /// Records a replay of all that this client is sent, from now or from its next session, until the
    /// [`Recording`] is finished or dropped. It goes on across a resume or a new session.
    ///
    /// The player's own actor is recorded as the server sent it, and not as it was predicted.
    pub fn record(&mut self, sink: Sink) -> Recording {
        let (recorder, recording) = Recorder::start(&self.protocol, Scope::Client, sink);
        if self.session.is_some() {
            recorder.capture(|capture| {
                self.begin_world(capture);
                self.replicas.capture_all(capture, &self.world);
            });
        }
        self.replicas.recorders.push(recorder);
        recording
    }

    fn begin_world(&self, capture: &mut Capture) {
        capture.begin_world(
            self.id(),
            [self.now, self.world.steady_time()],
            self.world.anchored_scale(),
        );
    }

    pub(super) fn record_new_session(&self) {
        self.replicas.record(|capture| self.begin_world(capture));
    }

    /// Between sessions the recording's time stands still.
    #[inline]
    pub(super) fn record_time(&self) {
        if self.session.is_some() {
            let (times, scale) =
                ([self.now, self.world.steady_time()], self.world.anchored_scale());
            self.replicas.record(|capture| capture.advance(times, scale));
        }
    }

    /// Passes on the last frame, and starts on the next.
    #[cold]
    pub(super) fn record_frame(&mut self) {
        self.replicas.recorders.retain(Recorder::end_frame);
        self.record_time();
    }
}
