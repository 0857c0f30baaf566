//! Patches: the edits from one known value to the next, down to fields inside elements.
//!
//! A list's patch is the steps of the list diff. Each has an operation, the number of old elements
//! to keep before it, and the number that it applies to. From `[1, 2, 3, 4]` to `[1, 3, 4, 9]`:
//!
//! ```text
//! Remove   keep 1, count 1        [1]
//! Insert   keep 2, count 1: 9     [1, 3, 4, 9]
//! End      keeps the rest
//! ```
//!
//! An inserted element follows whole, and a changed one as a patch of its own. Unlike a record's
//! low bits, a patch is right for one old value only.
//!
//! A few bits can ask much of a client, so both sides count the *work* of a list's patches, in about
//! the bytes that they make it handle. A server never counts less than its client, and sends the
//! list whole rather than pass [`MAX_PATCH_WORK`].

use std::ops::Range;

use super::bits::BitWriter;
use super::number::write_whole;
use super::whole::{Decoder, write_items, write_value};
use super::{Decoded, Fault};
use crate::row::align::{Op, Step, align};
use crate::row::draft::{Draft, DraftRow};
use crate::row::{Row, Rows, Size};
use crate::schema::{Field, Kind, Limits, List, Node, Schema};

const OP_BITS: u32 = 2;
/// In place of an [`Op`], the end of a patch.
const END: u64 = 0;
const MISFIT: Fault = Fault::Invalid("an edit does not fit its collection");

/// The most work for one list in one record.
pub(crate) const MAX_PATCH_WORK: usize = 1 << 27;
/// The work of opening a list, of a step, and of a changed element besides its size.
const LIST_WORK: usize = 512;
const STEP_WORK: usize = 128;
const CHANGE_WORK: usize = 8;

/// What applying some patches in one record asks of a client.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct PatchCost {
    pub(crate) work: usize,
    steps: usize,
}

impl PatchCost {
    /// The cost of these patches and then another.
    pub(crate) fn then(self, next: Self) -> Self {
        // Each patch passes over the runs of the draft, and each earlier step may have added two.
        let work = self.work.saturating_add(next.work).saturating_add(2 * self.steps);
        Self { work, steps: self.steps + next.steps }
    }
}

fn change_work(count: usize, size: Size) -> usize {
    count.saturating_mul(size.weight() + CHANGE_WORK)
}

/// The fields of a struct that are sent, and whether each needs a bit to say that it changed.
/// A lone field does not: if the struct changed, so did it.
pub(crate) fn sent_fields(fields: &[Field]) -> (impl Iterator<Item = &Field>, bool) {
    let sent = || fields.iter().filter(|field| field.is_sent());
    let has_several = sent().nth(1).is_some();
    (sent(), has_several)
}

pub(crate) struct PatchWriter<'a> {
    pub(crate) schema: &'a Schema,
    pub(crate) out: &'a mut BitWriter,
    /// Reused memory. A list puts its steps after those of the lists that it is inside.
    pub(crate) steps: &'a mut Vec<Step>,
    /// That of what has been written.
    pub(crate) cost: PatchCost,
}

impl PatchWriter<'_> {
    /// Writes the patch from `old` to `new`.
    pub(crate) fn list(&mut self, list: List, old: &Rows, new: &Rows) {
        let item = self.schema.layout(list.item);
        let size = item.stride();
        let first_step = self.steps.len();
        align(old, new, size, list.form.key(size), self.steps);
        self.cost.work += LIST_WORK;
        let mut old_at = 0;
        // By index, because a changed element's own lists push their steps here too.
        for index in first_step..self.steps.len() {
            let step = self.steps[index];
            self.step(item, step.old - old_at, step, [old, new]);
            old_at = step.old_end();
        }
        self.out.put(END, OP_BITS);
        self.steps.truncate(first_step);
    }

    /// Writes the `steps` between two lists of another schema. `convert` gives some elements of one of those as
    /// `list` has them.
    pub(crate) fn converted_list(
        &mut self,
        list: List,
        steps: &[Step],
        [old, new]: [&Rows; 2],
        convert: impl Fn(&Rows, Range<usize>) -> Rows,
    ) {
        self.cost.work += LIST_WORK;
        let mut old_at = 0;
        for step in steps {
            let changed = if step.op == Op::Change { step.old_end() } else { step.old };
            let (old, new) =
                (convert(old, step.old..changed), convert(new, step.new..step.new_end()));
            let from_start = Step { old: 0, new: 0, ..*step };
            self.step(self.schema.layout(list.item), step.old - old_at, from_start, [&old, &new]);
            old_at = step.old_end();
        }
        self.out.put(END, OP_BITS);
    }

    /// Writes a step that follows `keep` elements which stay.
    #[inline]
    fn step(&mut self, item: &Node, keep: usize, step: Step, [old, new]: [&Rows; 2]) {
        let size = item.stride();
        self.cost.steps += 1;
        self.cost.work += STEP_WORK;
        self.out.put(step.op as u64, OP_BITS);
        self.out.count(keep as u64);
        // No step is empty, so one less is sent.
        self.out.count(step.count as u64 - 1);
        match step.op {
            Op::Remove => {}
            Op::Insert => {
                let inserted = step.new..step.new_end();
                self.cost.work += new.weight_of(inserted.clone(), size);
                write_items(self.schema, self.out, item, new, inserted);
            }
            Op::Change => {
                self.cost.work += change_work(step.count, size);
                for offset in 0..step.count {
                    self.value(
                        item,
                        old.row(step.old + offset, size),
                        new.row(step.new + offset, size),
                    );
                }
            }
        }
    }

    /// Writes the change to one part of an element.
    fn value(&mut self, node: &Node, old: Row<'_>, new: Row<'_>) {
        match &node.kind {
            Kind::Number(cell) => write_whole(self.out, *cell, cell.get(new)),
            Kind::Struct { fields, .. } => {
                let (fields, has_flags) = sent_fields(fields);
                for field in fields {
                    let is_changed = field.node.of(old) != field.node.of(new);
                    if has_flags {
                        self.out.flag(is_changed);
                    }
                    if is_changed || !has_flags {
                        self.value(&field.node, old, new);
                    }
                }
            }
            Kind::Enum { tag, variants, .. } => {
                let is_other_variant = tag.get(old) != tag.get(new);
                self.out.flag(is_other_variant);
                if is_other_variant {
                    self.cost.work += node.of(new).lists.iter().map(Rows::weight).sum::<usize>();
                    write_value(self.schema, self.out, node, new);
                } else {
                    self.value(&variants[tag.get(new) as usize].node, old, new);
                }
            }
            Kind::List(list) => {
                self.list(*list, &old.lists[node.at.lists], &new.lists[node.at.lists]);
            }
        }
    }
}

/// Reads the patches of one list into its draft.
pub(super) struct PatchReader<'r, 'a, 'b> {
    decoder: &'r mut Decoder<'a, 'b>,
    /// What each patch may allocate. What one inserts the next may remove, so each gets it all.
    budget: usize,
    work: usize,
}

impl<'r, 'a, 'b> PatchReader<'r, 'a, 'b> {
    pub(super) fn new(decoder: &'r mut Decoder<'a, 'b>) -> Self {
        Self { budget: decoder.budget, decoder, work: 0 }
    }

    pub(super) fn decoder(&mut self) -> &mut Decoder<'a, 'b> {
        self.decoder
    }

    /// Reads one patch into a draft that started from `old`.
    pub(super) fn read(&mut self, list: List, draft: &mut Draft, old: &Rows) -> Decoded<()> {
        self.list(list, draft, old)?;
        let allocated = self.budget - self.decoder.budget;
        self.decoder.budget = self.budget;
        self.count(allocated)
    }

    fn count(&mut self, work: usize) -> Decoded<()> {
        self.decoder.work = self.decoder.work.saturating_add(work);
        self.work = self.work.saturating_add(work);
        if self.work > MAX_PATCH_WORK {
            return Err(Fault::Invalid("a record has too many edits"));
        }
        Ok(())
    }

    fn list(&mut self, list: List, draft: &mut Draft, old: &Rows) -> Decoded<()> {
        let item = self.decoder.schema.layout(list.item);
        if !draft.has_passes() {
            // Committing the draft may move every row, and then every element of the game's copy.
            let moved = 2 * old.len * item.stride().weight();
            self.decoder.work = self.decoder.work.saturating_add(moved);
        }
        let runs = draft.begin_pass();
        self.count(LIST_WORK + runs.saturating_sub(1))?;
        self.decoder.enter_list()?;
        self.steps(item, draft, old)?;
        self.decoder.leave_list();
        draft.end_pass();

        if draft.len() > self.decoder.limits.collection_len {
            return Err(Fault::Limit(Limits::COLLECTION_LEN));
        }
        if list.form.fixed_len().is_some_and(|len| len != draft.len()) {
            return Err(MISFIT);
        }
        Ok(())
    }

    /// Reads steps up to the end of a patch.
    fn steps(&mut self, item: &Node, draft: &mut Draft, old: &Rows) -> Decoded<()> {
        loop {
            let op = self.decoder.reader.take(OP_BITS)?;
            if op == END {
                return Ok(());
            }
            self.count(STEP_WORK)?;
            draft.keep(self.decoder.reader.count()?).ok_or(MISFIT)?;
            let count = self.decoder.reader.count()?.saturating_add(1);
            if op == Op::Insert as u64 {
                draft.incoming.clear();
                self.decoder.push_items(item, &mut draft.incoming, count)?;
                draft.insert_incoming();
            } else if op == Op::Remove as u64 {
                draft.remove(count).ok_or(MISFIT)?;
            } else {
                self.changes(item, draft, old, count)?;
            }
        }
    }

    /// Reads the changes to the next `count` elements.
    fn changes(&mut self, item: &Node, draft: &mut Draft, old: &Rows, count: usize) -> Decoded<()> {
        let mut left = count;
        while left > 0 {
            let run = draft.change(old, left).ok_or(MISFIT)?;
            self.count(change_work(run.len, item.stride()))?;
            for offset in 0..run.len {
                self.value(item, &mut draft.row(old, run, offset))?;
            }
            left -= run.len;
        }
        Ok(())
    }

    /// Reads what `PatchWriter::value` wrote.
    fn value(&mut self, node: &Node, element: &mut DraftRow<'_>) -> Decoded<()> {
        match &node.kind {
            Kind::Number(_) => self.decoder.value(node, &mut element.row),
            Kind::Struct { fields, .. } => {
                let (fields, has_flags) = sent_fields(fields);
                for field in fields {
                    if !has_flags || self.decoder.reader.flag()? {
                        self.value(&field.node, element)?;
                    }
                }
                Ok(())
            }
            Kind::Enum { tag, variants, .. } => {
                let is_other_variant = self.decoder.reader.flag()?;
                if is_other_variant {
                    element.replace_lists(node.at, node.size);
                    return self.decoder.value(node, &mut element.row);
                }
                let variant = variants.get(tag.get(element.row.as_row()) as usize).ok_or(MISFIT)?;
                self.value(&variant.node, element)
            }
            Kind::List(list) => {
                let size = self.decoder.schema.layout(list.item).stride();
                let (draft, old) = element.list(node.at.lists, size);
                self.list(*list, draft, old)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::row::Changes;
    use crate::schema::{Form, Number};
    use crate::wire::bits::BitReader;

    /// A schema with a list of bytes, or a list of such lists and so on.
    fn nested_lists(depth: usize) -> (Schema, List) {
        let mut schema = Schema::default();
        let mut item = schema.add_layout(Node::number(Number::Unsigned, 1));
        for _ in 1..depth {
            let inner = List { item, form: Form::Sequence };
            item = schema.add_layout(Node::new(Size::LIST, Kind::List(inner)));
        }
        (schema, List { item, form: Form::Sequence })
    }

    fn bytes(items: &[u8]) -> Rows {
        Rows { len: items.len(), bytes: items.into(), lists: Vec::new() }
    }

    fn write(schema: &Schema, list: List, old: &Rows, new: &Rows) -> BitWriter {
        let mut out = BitWriter::default();
        let cost = PatchCost::default();
        PatchWriter { schema, out: &mut out, steps: &mut Vec::new(), cost }.list(list, old, new);
        out
    }

    fn apply(schema: &Schema, list: List, mut rows: Rows, patch: &BitWriter) -> Decoded<Rows> {
        let mut reader = BitReader::new(patch.bytes());
        let limits = &schema.limits;
        let mut decoder = Decoder::new(schema, limits, limits.actor_budget(), &mut reader);
        let mut draft = Draft::default();
        draft.begin(&rows, schema.layout(list.item).stride());
        PatchReader::new(&mut decoder).read(list, &mut draft, &rows)?;
        let mut changes = Changes::default();
        changes.begin(Row { bytes: &[], lists: std::slice::from_ref(&rows) });
        changes.edit_list(0, &mut rows, &mut draft);
        Ok(rows)
    }

    #[test]
    fn a_patch_holds_only_its_steps_and_the_new_elements() {
        let (schema, list) = nested_lists(1);
        let old = bytes(&[1, 2, 3, 4]);
        let new = bytes(&[1, 3, 4, 9]);
        let patch = write(&schema, list, &old, &new);
        let step_bits = 2 + 4 + 4;
        assert_eq!(patch.len(), 2 * step_bits + 8 + 2);
        assert_eq!(apply(&schema, list, old, &patch), Ok(new));
    }

    #[test]
    fn a_changed_element_is_patched_rather_than_sent_again() {
        let (schema, list) = nested_lists(2);
        let lines =
            |texts: [&[u8]; 2]| Rows { len: 2, bytes: vec![], lists: texts.map(bytes).into() };
        let old = lines([b"the first long line", b"the second long line"]);
        let new = lines([b"the first long line!", b"The second long line"]);
        let patch = write(&schema, list, &old, &new);
        assert!(patch.bytes().len() <= 8);
        assert_eq!(apply(&schema, list, old, &patch), Ok(new));
    }

    /// A few insertions, removals and changes, among so few values that many cancel out.
    fn edit_randomly(rows: &mut Rows, depth: usize, rng: &mut fastrand::Rng) {
        for _ in 0..rng.usize(..3) {
            let at = rng.usize(..=rows.len);
            match (rng.u8(..3), depth) {
                (0, 1) => rows.bytes.insert(at, rng.u8(..2)),
                (0, _) => rows.lists.insert(at, Rows::default()),
                _ if at == rows.len => {}
                (1, 1) => _ = rows.bytes.remove(at),
                (1, _) => _ = rows.lists.remove(at),
                (_, 1) => rows.bytes[at] ^= 1,
                (_, _) => edit_randomly(&mut rows.lists[at], depth - 1, rng),
            }
            rows.len = rows.bytes.len() + rows.lists.len();
        }
    }

    #[test]
    fn many_patches_at_once_give_the_last_list_and_edits_that_undo_to_the_first() {
        for seed in 0..3000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let depth = rng.usize(1..=3);
            let (schema, list) = nested_lists(depth);
            let mut first = Rows::default();
            for _ in 0..rng.usize(..60) {
                edit_randomly(&mut first, depth, &mut rng);
            }

            let mut last = first.clone();
            let mut out = BitWriter::default();
            let mut cost = PatchCost::default();
            let mut patches = 0;
            for _ in 0..rng.usize(1..12) {
                let before = last.clone();
                edit_randomly(&mut last, depth, &mut rng);
                if last != before {
                    let steps = &mut Vec::new();
                    let none = PatchCost::default();
                    let mut writer =
                        PatchWriter { schema: &schema, out: &mut out, steps, cost: none };
                    writer.list(list, &before, &last);
                    cost = cost.then(writer.cost);
                    patches += 1;
                }
            }

            let mut bits = BitReader::new(out.bytes());
            let limits = &schema.limits;
            let mut decoder = Decoder::new(&schema, limits, limits.actor_budget(), &mut bits);
            let mut reader = PatchReader::new(&mut decoder);
            let mut draft = Draft::default();
            draft.begin(&first, schema.layout(list.item).stride());
            for _ in 0..patches {
                reader.read(list, &mut draft, &first).unwrap();
            }
            assert!(reader.work <= cost.work, "seed {seed}: the server counted too little");

            let mut row = Rows { len: 1, bytes: Vec::new(), lists: vec![first.clone()] };
            let mut changes = Changes::default();
            changes.begin(row.all());
            let growth = changes.edit_list(0, &mut row.lists[0], &mut draft);
            changes.end(row.all());
            let update = changes.update(row.all());
            assert_eq!(row.lists[0], last, "seed {seed}");
            assert_eq!(update.is_changed(), first != last, "seed {seed}");
            assert_eq!(update.old_row().lists[0], first, "seed {seed}");
            assert_eq!(growth, last.weight() as isize - first.weight() as isize, "seed {seed}");
        }
    }

    #[test]
    fn a_patch_that_does_not_fit_its_list_is_a_fault() {
        let (schema, list) = nested_lists(1);
        let old = bytes(&[1, 2, 3]);
        let removal = write(&schema, list, &old, &bytes(&[1, 2]));
        assert_eq!(apply(&schema, list, bytes(&[1, 2]), &removal), Err(MISFIT));
        let array = List { form: Form::Array(3), ..list };
        assert_eq!(apply(&schema, array, old, &removal), Err(MISFIT));
    }
}
