//! Telling two builds apart. Equal manifests mean that every byte is read as it was written.

use super::Protocol;
use crate::hash::Fingerprint;

impl Protocol {
    /// A name and a fingerprint for each part, in wire order.
    pub(crate) fn manifest(&self) -> Vec<(String, u64)> {
        let (schema, limits) = (self.schema(), self.limits());
        let mut parts = vec![("the protocol's name".to_owned(), self.name().to_owned())];
        let bounds = [
            limits.actor_bytes,
            limits.call_bytes,
            limits.depth,
            limits.collection_len,
            limits.streams,
        ];
        parts.push(("the limits".into(), bounds.map(|bound| bound.to_string()).join(",")));
        for actor in self.types() {
            let name = actor.spec.name;
            parts.push((format!("actor {name}"), String::new()));
            for field in actor.layout.root.children().iter().filter(|field| field.is_sent()) {
                let signature =
                    format!("{}/{}:{}", field.need, field.deny, schema.signature(&field.node));
                let part = match field.name {
                    "$input" => format!("prediction of {name}"),
                    _ if field.is_internal() => format!("interpolation of {name}"),
                    field => format!("field {name}.{field}"),
                };
                parts.push((part, signature));
            }
            for call in &actor.calls {
                let (route, reliable) = (call.spec.route as u8, u8::from(call.spec.reliable));
                let arguments = schema.signature(schema.layout(call.arguments));
                parts.push((
                    format!("call {}", call.name),
                    format!("{route}/{reliable}:{arguments}"),
                ));
            }
            if let Some(predictor) = &actor.predictor {
                let input = schema.signature(schema.layout(predictor.input));
                parts.push((
                    format!("input of {name}"),
                    format!("{}:{input}", predictor.step.as_nanos()),
                ));
            }
        }
        parts.into_iter().map(|(name, signature)| (name, Fingerprint::of(&signature).0)).collect()
    }
}

/// The first thing that differs between the server's manifest and a client's.
pub(crate) fn difference(server: &[(String, u64)], client: &[(String, u64)]) -> Option<String> {
    let first =
        (0..server.len().max(client.len())).find(|at| server.get(*at) != client.get(*at))?;
    let lacks = |side: &[(String, u64)], name: &str| side.iter().all(|part| part.0 != name);
    let what = match (server.get(first), client.get(first)) {
        (Some((ours, _)), Some((theirs, _))) if ours == theirs => {
            format!("the builds differ in {ours}")
        }
        (Some((ours, _)), _) if lacks(client, ours) => format!("only the server has {ours}"),
        (_, Some((theirs, _))) if lacks(server, theirs) => format!("only the client has {theirs}"),
        (Some((name, _)), _) | (_, Some((name, _))) => {
            format!("the builds declare {name} in different places")
        }
        (None, None) => return None,
    };
    Some(format!("{what}; run the same build of the game on both sides"))
}
