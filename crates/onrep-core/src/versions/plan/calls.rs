//! Matching the calls of one actor type, and planning their arguments and replies.

use super::Purpose;
use super::matching::Matching;
use super::planner::{Both, Place, Planner, Way};
use super::values::{NEW_NAME, match_names, members, ops};
use super::words::or_renamed;
use crate::schema::{ActorSchema, CallSchema, Kind, Node, Route, Schema, Style};
use crate::versions::convert::Op;

/// One call that both schemas have. Its arguments go from its sender's schema to its receiver's, and its
/// reply the other way. In a replay, the sender is the older.
#[derive(Debug)]
pub(crate) struct CallPlan {
    pub(crate) old: u16,
    pub(crate) new: u16,
    pub(crate) arguments: Vec<Op>,
    pub(crate) reply: Vec<Op>,
}

#[derive(Debug, Default)]
pub(crate) struct CallPlans {
    plans: Vec<CallPlan>,
    by_old: Vec<Option<u16>>,
    by_new: Vec<Option<u16>>,
}

impl CallPlans {
    pub(crate) fn of_old(&self, call: u16) -> Option<&CallPlan> {
        self.by_old[usize::from(call)].map(|position| &self.plans[usize::from(position)])
    }

    pub(crate) fn of_new(&self, call: u16) -> Option<&CallPlan> {
        self.by_new[usize::from(call)].map(|position| &self.plans[usize::from(position)])
    }
}

/// A call's tuple of arguments, as a struct whose fields have their names, aliases and defaults.
pub(crate) fn named_arguments(schema: &Schema, call: &CallSchema) -> Node {
    let tuple = schema.layout(call.arguments);
    let mut fields = tuple.children().to_vec();
    for (position, (field, names)) in fields.iter_mut().zip(&call.argument_names).enumerate() {
        field.name.clone_from(&names[0]);
        field.aliases = names[1..].into();
        let declared = call.spec.arguments.get(position).and_then(|argument| argument.default);
        field.node.default = declared.or(field.node.default);
    }
    let mut named = tuple.clone();
    named.kind = Kind::Struct { style: Style::Named, fields };
    named
}

/// A component's calls are matched within that component first. What is left goes by the method alone,
/// which follows a call through a renamed component, or into one.
fn match_calls(actors: Both<&ActorSchema>) -> Matching {
    let full_names = actors.map(|actor| {
        let name = |call: &CallSchema| match call.holder_and_method() {
            (holder, method) if holder == actor.name => method.to_owned(),
            _ => call.name.clone(),
        };
        actor.calls.iter().map(name).collect::<Vec<_>>()
    });
    let old: Vec<_> = full_names.old.iter().map(String::as_str).collect();
    let new: Vec<_> = full_names.new.iter().map(|name| (name.as_str(), &[][..])).collect();
    let mut matching = Matching::by_name(&old, &new);

    let old: Vec<_> = actors.old.calls.iter().map(|call| call.holder_and_method().1).collect();
    let new: Vec<_> =
        actors.new.calls.iter().map(|it| (it.holder_and_method().1, &*it.aliases)).collect();
    matching.add_by_name(&old, &new);
    matching
}

impl Planner<'_> {
    pub(super) fn calls(&mut self, actors: Both<&ActorSchema>) -> CallPlans {
        let matching = match_calls(actors);
        let mut plans = CallPlans {
            plans: Vec::new(),
            by_old: vec![None; actors.old.calls.len()],
            by_new: vec![None; actors.new.calls.len()],
        };
        for (old, new) in matching.pairs() {
            let calls = Both { old: &actors.old.calls[old], new: &actors.new.calls[new] };
            let Some((arguments, reply)) = self.call(calls) else { continue };
            plans.by_old[old] = Some(plans.plans.len() as u16);
            plans.by_new[new] = plans.by_old[old];
            plans.plans.push(CallPlan { old: old as u16, new: new as u16, arguments, reply });
        }
        for position in matching.added() {
            let like = matching
                .displaces(position)
                .then(|| actors.old.calls[position].holder_and_method().1);
            self.note(&actors.new.calls[position].name, or_renamed("is a new call", like));
        }
        for position in matching.removed() {
            self.note(&actors.old.calls[position].name, "is removed");
        }
        if matching.is_reordered() {
            self.note(&actors.new.name, "has its calls in another order");
        }
        plans
    }

    /// The operations for its arguments and for its reply. `None` if it cannot cross.
    fn call(&mut self, calls: Both<&CallSchema>) -> Option<(Vec<Op>, Vec<Op>)> {
        let Both { old, new } = calls;
        let is_to_server = [old, new].map(|call| call.spec.route == Route::Server);
        if self.purpose != Purpose::Serving {
            // A replay holds no server calls, and nobody hears an answer.
            return (is_to_server == [false; 2])
                .then(|| (self.arguments(calls, self.purpose.way()), Vec::new()));
        }
        if old.holder_and_method().1 != new.holder_and_method().1 {
            self.note(&new.name, format!("was named `{}`", old.holder_and_method().1));
        }
        if old.spec.reliable != new.spec.reliable {
            self.note(&new.name, if new.spec.reliable { "was unreliable" } else { "was reliable" });
        }
        if is_to_server[0] != is_to_server[1] {
            self.refuse(&new.name, "travels the other way", NEW_NAME);
            return None;
        }
        if old.spec.route != new.spec.route {
            self.note(&new.name, "has changed between `client` and `multicast`");
        }
        let [there, back] =
            if is_to_server[1] { [Way::ToNew, Way::ToOld] } else { [Way::ToOld, Way::ToNew] };
        let arguments = self.arguments(calls, there);
        let reply = match (old.reply, new.reply) {
            (None, None) => Vec::new(),
            (Some(old), Some(reply)) => {
                let nodes =
                    Both { old: self.schemas.old.layout(old), new: self.schemas.new.layout(reply) };
                self.whole(nodes, &Place::new(format!("{}.reply", new.name), back))
            }
            (had, _) => {
                let change =
                    if had.is_some() { "has lost its reply" } else { "has gained a reply" };
                self.refuse(&new.name, change, NEW_NAME);
                return None;
            }
        };
        Some((arguments, reply))
    }

    fn arguments(&mut self, calls: Both<&CallSchema>, way: Way) -> Vec<Op> {
        let old = named_arguments(self.schemas.old, calls.old);
        let new = named_arguments(self.schemas.new, calls.new);
        let nodes = Both { old: &old, new: &new };
        let Both { old, new } = nodes.map(members);
        let matching = match_names(&old, &new);

        // Rust lets a parameter be renamed freely. Its value would then be dropped, and a zero take its place.
        for position in matching.added().filter(|added| matching.displaces(*added)) {
            let spec = calls.new.spec.arguments.get(position);
            let has_default = spec.is_some_and(|it| it.default.is_some())
                || new[position].exported_default.is_some();
            if !has_default {
                let before = &old[position].name;
                self.refuse(
                    &format!("{}.{}", calls.new.name, new[position].name),
                    format!("stands where `{before}` did"),
                    format!("mark it `#[rep(alias = \"{before}\")]` if it is the same argument, or else `#[rep(default = value)]`"),
                );
            }
        }
        let mut steps = Vec::new();
        self.fields(nodes, &matching, &Place::new(&calls.new.name, way), &mut steps);
        ops(steps)
    }
}
