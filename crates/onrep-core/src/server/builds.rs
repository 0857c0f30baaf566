//! Which builds of the game a server lets in, and what it tells the others.

use crate::schema::manifest::{ManifestPart, Purpose, difference};
use crate::versions::DialectIndex;
use crate::wire::VERSION;
use crate::wire::messages::Hello;
use crate::world::{Build, Protocol};

/// The most bytes that a part of a manifest takes besides its name.
const PART_BYTES: usize = 12;

pub(super) struct Builds {
    protocol: Protocol,
    manifest: Vec<ManifestPart>,
    /// The most that an accepted manifest takes in a `Hello`.
    pub(super) manifest_bytes: usize,
}

impl Builds {
    pub(super) fn new(protocol: &Protocol) -> Self {
        let manifest = protocol.schema().manifest(Purpose::Login);
        let bytes =
            |parts: &[ManifestPart]| parts.iter().map(|part| part.name.len() + PART_BYTES).sum();
        let older = protocol.dialects().all().iter().map(|dialect| bytes(&dialect.manifest));
        let manifest_bytes = older.fold(bytes(&manifest), usize::max);
        Self { protocol: protocol.clone(), manifest, manifest_bytes }
    }

    /// The manifest alone decides, so a release that changes no type needs no schema. An error is why the
    /// client cannot play.
    pub(super) fn admit(&self, hello: &Hello) -> Result<Build, String> {
        if hello.version != VERSION {
            return Err(format!(
                "the server speaks wire version {VERSION} and the client {}; build both with the same onrep",
                hello.version
            ));
        }
        let version = hello.release;
        let Some(difference) = difference(&self.manifest, &hello.manifest) else {
            return Ok(Build { version, dialect: DialectIndex::CURRENT });
        };
        let dialects = self.protocol.dialects().all();
        let fitting = dialects.iter().filter(|dialect| dialect.manifest == hello.manifest);
        // Several releases may have one manifest, and differ in their defaults.
        match fitting.min_by_key(|dialect| dialect.schema.version.abs_diff(version)) {
            Some(dialect) => Ok(Build { version, dialect: dialect.index }),
            None => Err(self.refusal(hello, difference)),
        }
    }

    /// A player reads this, unless the build is one that was never released.
    fn refusal(&self, hello: &Hello, difference_from_ours: String) -> String {
        let (ours, theirs) = (self.protocol.schema().version, hello.release);
        let is_another_game = hello.manifest.first() != self.manifest.first();
        if is_another_game || theirs == ours {
            return difference_from_ours;
        }
        let accepted = self.protocol.dialects().all().iter().find(|it| it.schema.version == theirs);
        if let Some(difference) = accepted.and_then(|it| difference(&it.manifest, &hello.manifest))
        {
            format!("the client is not version {theirs} as that was exported: {difference}")
        } else if theirs < ours {
            tracing::info!(
                version = theirs,
                "refused an older client; give its schema to `ProtocolBuilder::accept` to serve it"
            );
            format!(
                "your game is too old for this server (version {theirs}, and the server has {ours}); update the game"
            )
        } else {
            format!(
                "your game is newer than this server (version {theirs}, and the server has {ours}); choose another server, or try again once it is updated"
            )
        }
    }
}
