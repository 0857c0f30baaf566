//! Telling two builds apart. Equal manifests mean that every byte is read as it was written.

use super::{ActorSchema, Schema};
use crate::hash::Fingerprint;

/// One thing that both builds must agree on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ManifestPart {
    /// As `field Player.health`, for the message that says what differs.
    pub(crate) name: String,
    pub(crate) fingerprint: u64,
}

/// What a manifest is compared for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A client reads bits, whose meaning nothing but the manifest can check.
    Login,
    /// The feed has JSON and no calls, so the names of arguments and the shapes of serde types are
    /// left out. Pages hold a fingerprint of this manifest, which no release may change.
    Feed,
}

impl ManifestPart {
    fn new(name: impl Into<String>, signature: &str) -> Self {
        Self { name: name.into(), fingerprint: Fingerprint::of(signature).0 }
    }
}

impl Schema {
    /// Every part, in wire order.
    pub(crate) fn manifest(&self, purpose: Purpose) -> Vec<ManifestPart> {
        let limits = &self.limits;
        let bounds = [
            limits.actor_bytes,
            limits.call_bytes,
            limits.depth,
            limits.collection_len,
            limits.streams,
        ];
        let mut parts = vec![
            ManifestPart::new("the protocol's name", &self.name),
            ManifestPart::new("the limits", &bounds.map(|bound| bound.to_string()).join(",")),
        ];
        for actor in self.shared_actors() {
            self.add_parts_of(actor, purpose, &mut parts);
        }
        parts
    }

    /// The same for two builds that read each other's pages of the feed rightly.
    pub(crate) fn feed_fingerprint(&self) -> u64 {
        let manifest = self.manifest(Purpose::Feed);
        let parts = manifest.iter().map(|part| format!("{}={};", part.name, part.fingerprint));
        Fingerprint::of(&parts.collect::<String>()).0
    }

    fn add_parts_of(&self, actor: &ActorSchema, purpose: Purpose, parts: &mut Vec<ManifestPart>) {
        let name = &actor.name;
        parts.push(ManifestPart::new(format!("actor {name}"), ""));
        for field in actor.layout.root.children().iter().filter(|field| field.is_sent()) {
            let part = match &*field.name {
                // Pages hold none of onrep's own fields, so these count as they were first released.
                "$shown" | "$stamp" | "$switch" | "$spawn" | "$written"
                    if purpose == Purpose::Feed =>
                {
                    continue;
                }
                "$stamp" | "$switch" => format!("the timeline of {name}"),
                "$spawn" => format!("predicted spawns of {name}"),
                "$written" => format!("the `from_owner` fields of {name}"),
                "$input" if purpose == Purpose::Feed => {
                    parts.push(ManifestPart::new(format!("prediction of {name}"), "1/0:u16"));
                    continue;
                }
                "$input" => format!("prediction of {name}"),
                _ if field.is_internal() => format!("interpolation of {name}"),
                field => format!("field {name}.{field}"),
            };
            let layout = self.signature(&field.node, purpose);
            let mut signature = format!("{}/{}:{layout}", field.need.bits(), field.deny.bits());
            if purpose == Purpose::Login && field.from_owner {
                signature.push_str(":from_owner");
            }
            parts.push(ManifestPart::new(part, &signature));
        }
        if let Some(history) = actor.options.history.filter(|_| purpose == Purpose::Login) {
            let signature = history.as_millis().to_string();
            parts.push(ManifestPart::new(format!("the history of {name}"), &signature));
        }
        for call in &actor.calls {
            let route = call.spec.route as u8;
            let reliable = u8::from(call.spec.reliable);
            let arguments = self.signature(self.layout(call.arguments), purpose);
            let mut signature = format!("{route}/{reliable}:{arguments}");
            if purpose == Purpose::Login {
                // Two arguments of one type could otherwise change places unnoticed.
                for names in &call.argument_names {
                    signature.push_str(&names[0]);
                    signature.push(',');
                }
            }
            if let Some(reply) = call.reply {
                signature += &format!("->{}", self.signature(self.layout(reply), purpose));
            }
            parts.push(ManifestPart::new(format!("call {}", call.name), &signature));
        }
        if let Some(input) = &actor.input {
            let layout = self.signature(self.layout(input.layout), purpose);
            let kind = if input.is_pulled { ":driven" } else { "" };
            let signature = format!("{}:{layout}{kind}", input.step.as_nanos());
            parts.push(ManifestPart::new(format!("input of {name}"), &signature));
        }
    }
}

/// The first thing that differs between the server's manifest and a client's, in words.
pub(crate) fn difference(server: &[ManifestPart], client: &[ManifestPart]) -> Option<String> {
    let first =
        (0..server.len().max(client.len())).find(|at| server.get(*at) != client.get(*at))?;
    let ours = server.get(first).map(|part| &part.name);
    let theirs = client.get(first).map(|part| &part.name);
    let lacks = |side: &[ManifestPart], name: &str| side.iter().all(|part| part.name != name);
    let what = match (ours, theirs) {
        (Some(ours), Some(theirs)) if ours == theirs => format!("the builds differ in {ours}"),
        (Some(ours), _) if lacks(client, ours) => format!("only the server has {ours}"),
        (_, Some(theirs)) if lacks(server, theirs) => format!("only the client has {theirs}"),
        (Some(name), _) | (_, Some(name)) => {
            format!("the builds declare {name} in different places")
        }
        (None, None) => return None,
    };
    Some(format!("{what}; run the same build of the game on both sides"))
}
