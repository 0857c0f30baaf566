//! `Redirect`, a server's last message to a client that is to go on elsewhere. It can stand in for the `Welcome`.

use super::Kind;
use crate::link::Redirect;
use crate::wire::Decoded;
use crate::wire::bits::{BitReader, BitWriter};

impl Redirect {
    /// As much as a `Hello` can carry as its token.
    pub(crate) const MAX_BYTES: usize = 60_000;

    fn options(&self) -> [&Option<String>; 3] {
        [&self.fingerprints, &self.token, &self.websocket_url]
    }

    pub(crate) fn is_too_large(&self) -> bool {
        let options = self.options().into_iter().flatten();
        options.chain([&self.addr]).map(String::len).sum::<usize>() > Self::MAX_BYTES
    }

    pub(crate) fn write<'o>(&self, out: &'o mut BitWriter) -> &'o [u8] {
        Kind::Redirect.begin(out);
        self.write_body(out);
        out.bytes()
    }

    pub(crate) fn write_body(&self, out: &mut BitWriter) {
        out.blob(self.addr.as_bytes());
        for option in self.options() {
            out.flag(option.is_some());
            if let Some(text) = option {
                out.blob(text.as_bytes());
            }
        }
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let addr = reader.text()?;
        let mut option = || reader.flag()?.then(|| reader.text()).transpose();
        Ok(Self { addr, fingerprints: option()?, token: option()?, websocket_url: option()? })
    }
}
