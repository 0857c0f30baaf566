//! The inputs of a client with an older schema.
//!
//! Each is a difference from the one before, so they are read and kept as the client has them. Only one that
//! is about to run is converted.

use crate::ids::TypeIndex;
use crate::row::Rows;
use crate::schema::{InputSchema, Node};
use crate::versions::{Dialect, Op};
use crate::wire::Decoded;

#[derive(Clone, Copy)]
pub(super) struct OlderInput<'a> {
    pub(super) dialect: &'a Dialect,
    pub(super) declared: &'a InputSchema,
    ops: &'a [Op],
}

impl<'a> OlderInput<'a> {
    /// `None` if the older build gives no inputs for this type.
    pub(super) fn of(dialect: &'a Dialect, type_index: TypeIndex) -> Option<Self> {
        let plan = dialect.plan(type_index)?;
        let declared = dialect.schema.actor(plan.old).input.as_ref()?;
        Some(Self { dialect, declared, ops: plan.input.as_deref()? })
    }

    pub(super) fn convert(
        self,
        input: &Rows,
        target: &Node,
        count_work: &mut impl FnMut(usize) -> Decoded<()>,
    ) -> Decoded<Rows> {
        let mut work = 0;
        let converted = self.dialect.convert(self.ops, input.all(), target, &mut work)?;
        count_work(work)?;
        Ok(converted)
    }
}
