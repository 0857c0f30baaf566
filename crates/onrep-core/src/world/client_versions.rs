//! Which release of the game each client of a server runs.

use std::sync::Arc;

use super::World;
use crate::collections::Map;
use crate::ids::{ActorIndex, ClientId};
use crate::schema::Schema;
use crate::versions::{Dialect, DialectIndex};

/// What a client's login has shown of its build.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Build {
    pub(crate) version: u32,
    pub(crate) dialect: DialectIndex,
}

/// For the clients that have a session.
#[derive(Debug, Default)]
pub(super) struct ClientVersions {
    versions: Map<ClientId, u32>,
    /// Only those of an older schema, so on most servers it is empty.
    dialects: Map<ClientId, Arc<Dialect>>,
}

impl World {
    /// On the server, the [version](crate::ProtocolBuilder::version) that a client with a session says it has.
    pub fn client_version(&self, client: ClientId) -> Option<u32> {
        self.client_versions.versions.get(&client).copied()
    }

    /// `None` if the client has the server's own schema.
    #[inline]
    pub(crate) fn dialect_of(&self, client: ClientId) -> Option<&Arc<Dialect>> {
        let dialects = &self.client_versions.dialects;
        if dialects.is_empty() { None } else { dialects.get(&client) }
    }

    /// The schema that a client's messages are in.
    #[inline]
    pub(crate) fn schema_of(&self, client: ClientId) -> &Schema {
        self.dialect_of(client).map_or(self.schema(), |dialect| &dialect.schema)
    }

    /// The dialects that some client speaks.
    pub(crate) fn spoken_dialects(&self) -> Vec<Arc<Dialect>> {
        let mut spoken: Vec<_> = self.client_versions.dialects.values().cloned().collect();
        spoken.sort_unstable_by_key(|dialect| dialect.index.0);
        spoken.dedup_by_key(|dialect| dialect.index);
        spoken
    }

    #[inline]
    pub(crate) fn lacks_type_of(&self, index: ActorIndex, client: ClientId) -> bool {
        self.dialect_of(client).is_some_and(|it| it.plan(self.entry(index).type_index).is_none())
    }

    /// Notes a session's build, or with `None` its end.
    pub(crate) fn set_build(&mut self, client: ClientId, build: Option<Build>) {
        let ClientVersions { versions, dialects } = &mut self.client_versions;
        versions.remove(&client);
        let was_older = dialects.remove(&client).is_some();
        let dialect = build.and_then(|build| self.protocol.dialects().get(build.dialect));
        versions.extend(build.map(|build| (client, build.version)));
        dialects.extend(dialect.map(|dialect| (client, dialect.clone())));
        if was_older || dialect.is_some() {
            // It controls and writes only the actors whose types it has.
            let mut owned: Vec<_> = self.indexes_owned_by(client).collect();
            owned.sort_unstable();
            for index in owned {
                self.note_rules_changed(index);
            }
        }
    }
}
