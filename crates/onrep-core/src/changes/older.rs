//! Records for a client with an older schema.
//!
//! The actor and its stamps are converted into scratch memory, and the record is written from those as any
//! other is. A field that this schema's conditions keep from the view is never converted, which is why
//! they hold whatever the older schema says.

use super::Shadows;
use super::record::{RecordRequest, RecordScratch, Subject};
use super::table::Stamp;
use crate::ids::Tick;
use crate::row::Rows;
use crate::schema::Schema;
use crate::versions::{Dialect, Op, Step, TypePlan};
use crate::wire::bits::BitWriter;

/// An actor in an older schema. Only what its record will carry is filled in.
#[derive(Debug, Default)]
pub(super) struct Converted {
    row: Rows,
    stamps: Vec<Stamp>,
}

impl Shadows {
    /// As [`write_record`](Self::write_record), in a dialect.
    #[cold]
    pub(crate) fn write_older_record(
        &self,
        (current, dialect): (&Schema, &Dialect),
        request: RecordRequest,
        out: &mut BitWriter,
        scratch: &mut RecordScratch,
    ) -> Option<Tick> {
        let plan = dialect.plan(request.entry.type_index)?;
        let layout = &dialect.schema.actor(plan.old).layout;
        let mut converted = std::mem::take(&mut scratch.older);
        if request.has_values() {
            let mut with_initial = Rows::default();
            let layout = &current.actor(plan.new).layout;
            let row = self.row_for(layout, request.entry, request.view, &mut with_initial);
            dialect.convert_seen(plan, row, request.view, &mut converted.row);
        } else {
            self.convert_changes((current, dialect), plan, request, &mut converted);
        }

        let (row, stamps) = (converted.row.all(), &converted.stamps[..]);
        let subject =
            Subject { schema: &dialect.schema, type_index: plan.old, layout, row, stamps };
        let request = RecordRequest {
            view: dialect.view(plan.new, request.view),
            is_kept: request.is_kept && !layout.vectors.list.is_empty(),
            ..request
        };
        let newest = match request.base {
            Some(base) => self.write_delta(subject, base, request, out, scratch),
            None => {
                self.write_full(subject, row, request, out, scratch);
                Some(request.tick)
            }
        };
        scratch.older = converted;
        // A profile counts the bits under the field that they came from.
        for (leaf, _) in out.marks.iter_mut().flatten() {
            let step = plan.steps.iter().find(|step| step.to.contains(leaf));
            *leaf = step.map_or(usize::MAX, |step| step.from.start);
        }
        newest
    }

    fn convert_changes(
        &self,
        (current, dialect): (&Schema, &Dialect),
        plan: &TypePlan,
        request: RecordRequest,
        out: &mut Converted,
    ) {
        let RecordRequest { entry, view, origin, .. } = request;
        let base = request.base.unwrap_or(Tick::ZERO);
        let (layout, older) =
            (&current.actor(plan.new).layout, &dialect.schema.actor(plan.old).layout);
        let table = &self.tables[entry.type_index];
        let (row, stamps) = (table.shadow(layout, entry.row), table.stamps(layout, entry.row));
        out.row.resize(1, older.size());
        out.stamps.clear();
        out.stamps.resize(older.leaves.len(), Stamp::default());

        for step in plan.steps.iter().filter(|step| view.follows(&layout.leaves[step.from.start])) {
            let has_changed = self.convert_stamps(dialect, step, stamps, &mut out.stamps) > base;
            let is_needed = match step.op {
                Op::List { .. } => {
                    has_changed && self.logs.serving(out.stamps[step.to.start], base).is_none()
                }
                Op::Enum { .. } => has_changed,
                // An exact record also holds vectors that are at rest.
                _ => has_changed || origin.is_some(),
            };
            if is_needed {
                dialect.translation.converter.run_trusted(&step.op, row, &mut out.row.all_mut());
            }
        }
    }

    /// Gives the tick of the step's last change.
    ///
    /// A history or a log fits only a leaf that is sent alike. Any other is stamped with none, and so is sent
    /// whole, unless it is a list that has a log in this dialect.
    fn convert_stamps(
        &self,
        dialect: &Dialect,
        step: &Step,
        stamps: &[Stamp],
        out: &mut [Stamp],
    ) -> Tick {
        let tick =
            stamps[step.from.clone()].iter().map(|stamp| stamp.tick).max().unwrap_or_default();
        if step.alike.is_empty() {
            let is_list = matches!(step.op, Op::List { .. });
            let link =
                if is_list { self.logs.link_in(dialect.index, stamps[step.from.start]) } else { 0 };
            out[step.to.clone()].fill(Stamp { tick, link });
        }
        for &(from, to) in &step.alike {
            out[to] = stamps[from];
        }
        tick
    }
}
