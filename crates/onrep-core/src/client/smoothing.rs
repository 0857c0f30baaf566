//! The game's side of interpolation and prediction.

use super::Client;

impl Client {
    /// Turns interpolation off or on. While it is off, fields hold the newest value received.
    pub fn set_interpolation(&mut self, on: bool) {
        self.replicas.interpolation.set_enabled(&mut self.world, on);
    }
}
