//! The older schemas that a server speaks. Each is a *dialect*.

use std::sync::Arc;

use super::check::UNCHANGED;
use super::import::import;
use super::plan::{Difference, Purpose, Translation, TypePlan};
use crate::collections::Map;
use crate::ids::{ByType, TypeIndex};
use crate::row::{Row, Rows};
use crate::schema::manifest::{ManifestPart, Purpose::Login};
use crate::schema::{ActorLayout, Form, Kind, List, Node, Schema, SerdeHooks, View};

/// Which schema a client speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct DialectIndex(pub(crate) u8);

impl DialectIndex {
    /// The server's own.
    pub(crate) const CURRENT: Self = Self(0);
}

/// For each view that a pair can have, the one that an older client is told.
type Views = [View; View::REPLAY.bits() as usize];

#[derive(Debug)]
pub(crate) struct Dialect {
    pub(crate) index: DialectIndex,
    /// As the older build has it, but with the server's limits.
    pub(crate) schema: Schema,
    pub(crate) manifest: Vec<ManifestPart>,
    pub(crate) feed_fingerprint: u64,
    pub(crate) translation: Translation,
    /// By the newer type.
    views: ByType<Views>,
}

/// Why one schema cannot count as older than another, if it cannot.
pub(super) fn check_order(old: &Schema, new: &Schema) -> Option<Difference> {
    let is_in_order = old.version < new.version || old.manifest(Login) == new.manifest(Login);
    (!is_in_order).then(|| Difference {
        place: new.name.clone(),
        change: format!("has the version {}, which is not above {}", new.version, old.version),
        cure: Some("check which is the older, and give the newer build a higher `ProtocolBuilder::version`".into()),
    })
}

/// The code of each shape of `Serde` value in a schema's actors.
fn serde_hooks(schema: &Schema) -> Map<String, SerdeHooks> {
    let mut all = Map::default();
    for actor in schema.shared_actors() {
        schema.any_node(&actor.layout.root, &mut |node: &Node| {
            if let Kind::List(list @ List { form: Form::Serde(hooks), .. }) = node.kind {
                all.extend(schema.serde_shape(list).map(|shape| (shape, hooks)));
            }
            false
        });
    }
    all
}

/// Ownership means the same in every schema. A client is in an older field group if it gets any of that
/// group's fields now.
fn views(plan: &TypePlan, old: &ActorLayout) -> Views {
    std::array::from_fn(|bits| {
        let view = View::from_bits_retain(bits as u8);
        let seen = plan.steps.iter().filter(|step| view.meets(step.need, step.deny));
        let needs = seen.flat_map(|step| &old.leaves[step.to.clone()]).map(|leaf| leaf.masks().0);
        needs.fold(view - View::GROUPS, |view, need| view | need & View::GROUPS)
    })
}

impl Dialect {
    fn new(index: DialectIndex, mut schema: Schema, current: &Schema) -> Result<Self, String> {
        let version = schema.version;
        let refused = |why| format!("version {version} cannot be served:\n{why}");
        let translation = Translation::new(&schema, current, Purpose::Serving).map_err(refused)?;
        if let Some(disorder) = check_order(&schema, current) {
            return Err(refused(disorder.to_string()));
        }
        let (manifest, feed_fingerprint) = (schema.manifest(Login), schema.feed_fingerprint());
        schema.limits = current.limits.clone();
        // Whether a change is sent is for the newer conditions to say.
        schema.follow_all_seen();
        let views = current.actors().keys().map(|new| match translation.of_new(new) {
            Some(plan) => views(plan, &schema.actor(plan.old).layout),
            None => [View::empty(); _],
        });
        let views = views.collect();
        Ok(Self { index, schema, manifest, feed_fingerprint, translation, views })
    }

    /// `None` if the older build lacks the type.
    #[inline]
    pub(crate) fn plan(&self, type_index: TypeIndex) -> Option<&TypePlan> {
        self.translation.of_new(type_index)
    }

    #[inline]
    pub(crate) fn view(&self, type_index: TypeIndex, view: View) -> View {
        self.views[type_index][usize::from(view.bits())]
    }

    /// Makes `out` an actor as the older build has it. What `view` may not see has that build's default.
    pub(crate) fn convert_seen(&self, plan: &TypePlan, row: Row<'_>, view: View, out: &mut Rows) {
        out.clone_from(&self.schema.actor(plan.old).default);
        for step in plan.steps.iter().filter(|step| view.meets(step.need, step.deny)) {
            self.translation.converter.run_trusted(&step.op, row, &mut out.all_mut());
        }
    }
}

/// All that a protocol accepts.
#[derive(Debug, Default)]
pub(crate) struct Dialects(Vec<Arc<Dialect>>);

impl Dialects {
    /// An error names the schema, and each change that cannot be served with its cure.
    pub(crate) fn new(files: &[Vec<u8>], current: &Schema) -> Result<Self, String> {
        if files.is_empty() {
            return Ok(Self::default());
        }
        let serde_hooks = serde_hooks(current);
        let mut dialects = Vec::new();
        for (number, file) in (1_usize..).zip(files) {
            let index = u8::try_from(number)
                .map_err(|_| "a protocol accepts at most 255 schemas; leave out the oldest")?;
            let schema = import(file, &serde_hooks).map_err(|problem| {
                format!("the schema given to `accept` number {number} {problem}; {UNCHANGED}")
            })?;
            dialects.push(Arc::new(Dialect::new(DialectIndex(index), schema, current)?));
        }
        Ok(Self(dialects))
    }

    /// `None` for the current schema.
    #[inline]
    pub(crate) fn get(&self, index: DialectIndex) -> Option<&Arc<Dialect>> {
        self.0.get(usize::from(index.0).checked_sub(1)?)
    }

    #[inline]
    pub(crate) fn all(&self) -> &[Arc<Dialect>] {
        &self.0
    }
}
