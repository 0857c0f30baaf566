//! `Hello`, `LoginSeen` and `Welcome`, which open a connection, and `Synced`, which ends its first sync.

use std::time::Duration;

use super::{Kind, TimeScale, read_tick, read_time, write_time};
use crate::ids::{ClientId, Tick};
use crate::schema::manifest::ManifestPart;
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::packet::read_counter;
use crate::wire::{Decoded, VERSION};

/// The secret that lets a client take up its session again.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct ResumeToken(pub(crate) [u64; 2]);

impl ResumeToken {
    fn write(self, out: &mut BitWriter) {
        for half in self.0 {
            out.wide(half, 64);
        }
    }

    fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self([reader.wide(64)?, reader.wide(64)?]))
    }
}

/// A client's request to take up its session.
#[derive(Clone, Copy)]
pub(crate) struct Resume {
    pub(crate) token: ResumeToken,
    /// How many `Gone` messages the client has applied. The server sends the rest again.
    pub(crate) gone: u64,
}

/// The client's first message.
pub(crate) struct Hello {
    pub(crate) version: u64,
    /// The game's own number for its release.
    pub(crate) release: u32,
    pub(crate) manifest: Vec<ManifestPart>,
    /// For the game's login.
    pub(crate) token: String,
    pub(crate) resume: Option<Resume>,
}

impl Hello {
    pub(crate) fn write<'o>(&self, out: &'o mut BitWriter) -> &'o [u8] {
        Kind::Hello.begin(out);
        out.number(self.version);
        out.sized(self.release.into(), 4);
        out.count(self.manifest.len() as u64);
        for part in &self.manifest {
            out.blob(part.name.as_bytes());
            out.wide(part.fingerprint, 64);
        }
        out.blob(self.token.as_bytes());
        out.flag(self.resume.is_some());
        if let Some(resume) = self.resume {
            resume.token.write(out);
            out.number(resume.gone);
        }
        out.bytes()
    }

    /// Reads nothing past the version if that is not ours, since the rest may mean anything.
    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let version = reader.number()?;
        let mut hello =
            Self { version, release: 0, manifest: Vec::new(), token: String::new(), resume: None };
        if version != VERSION {
            return Ok(hello);
        }
        hello.release = reader.sized(4)? as u32;
        for _ in 0..reader.count()? {
            let name = reader.text()?;
            hello.manifest.push(ManifestPart { name, fingerprint: reader.wide(64)? });
        }
        hello.token = reader.text()?;
        if reader.flag()? {
            let token = ResumeToken::read(reader)?;
            hello.resume = Some(Resume { token, gone: read_counter(reader)? });
        }
        Ok(hello)
    }
}

/// The server's first message.
#[derive(Clone, Copy)]
pub(crate) struct Welcome {
    pub(crate) client: ClientId,
    pub(crate) resumed: bool,
    pub(crate) tick: Tick,
    /// The sequence number of the first state packet.
    pub(crate) seq: u64,
    /// The steady time, and how the game time follows from it.
    pub(crate) time: Duration,
    pub(crate) scale: TimeScale,
    /// How long the session outlives a link that fails.
    pub(crate) grace: Duration,
    /// Differs after each restart or load of the server.
    pub(crate) epoch: u64,
    pub(crate) token: ResumeToken,
}

impl Welcome {
    pub(crate) fn write<'o>(&self, out: &'o mut BitWriter) -> &'o [u8] {
        Kind::Welcome.begin(out);
        out.wide(self.epoch, 64);
        self.token.write(out);
        out.number(self.client.get());
        out.flag(self.resumed);
        out.number(self.tick.0);
        out.number(self.seq);
        write_time(out, self.time);
        write_time(out, self.grace);
        let is_scaled = self.scale.scale != 1.0 || self.scale.steady != self.scale.game;
        out.flag(is_scaled);
        if is_scaled {
            self.scale.write_body(out);
        }
        out.bytes()
    }

    pub(crate) fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        Ok(Self {
            epoch: reader.wide(64)?,
            token: ResumeToken::read(reader)?,
            client: ClientId::new(reader.number()?),
            resumed: reader.flag()?,
            tick: read_tick(reader)?,
            seq: read_counter(reader)?,
            time: read_time(reader)?,
            grace: read_time(reader)?,
            scale: if reader.flag()? { TimeScale::read(reader)? } else { TimeScale::default() },
        })
    }
}

/// From the server: all that the client could see when it connected has arrived. It has no body.
pub(crate) struct Synced;

impl Synced {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::Synced.begin(out);
        out.bytes()
    }
}

/// From the server: it has read the `Hello`, and its game has not answered at once. It has no body.
pub(crate) struct LoginSeen;

impl LoginSeen {
    pub(crate) fn write(self, out: &mut BitWriter) -> &[u8] {
        Kind::LoginSeen.begin(out);
        out.bytes()
    }
}
