//! Planning the conversion of an enum: the variant that each of the source's becomes.

use super::Purpose;
use super::matching::Matching;
use super::planner::{Both, Place, Planner, Way};
use super::values::{match_names, members, ops};
use crate::collections::Map;
use crate::schema::{Cell, Field, Kind, Node};
use crate::versions::convert::{Integer, Op};

/// A chain of fallbacks is followed this far, since it can lead in a circle. No protocol accepts more releases.
const MAX_FALLBACKS: usize = 256;

/// The target's tag, and what fills that variant.
type Variant = (u16, Vec<Op>);

fn tag_of(node: &Node) -> Option<Integer> {
    let Kind::Enum { tag: Cell { at, width, .. }, .. } = node.kind else { return None };
    Some(Integer { at: at as usize, width: width.into(), is_signed: false })
}

/// The position of each variant's fallback.
fn fallbacks(variants: &[&Field]) -> Vec<Option<usize>> {
    let positions: Map<&str, usize> =
        variants.iter().enumerate().map(|(position, variant)| (&*variant.name, position)).collect();
    variants.iter().map(|variant| positions.get(variant.fallback.as_deref()?).copied()).collect()
}

impl Planner<'_> {
    pub(super) fn enumeration(&mut self, nodes: Both<&Node>, place: &Place<'_>) -> Option<Op> {
        let all = nodes.map(|node| node.children().iter().collect::<Vec<_>>());
        let (old, new) = (&all.old, &all.new);
        let matching = match_names(old, new);
        let is_option = matches!(nodes.new.kind, Kind::Enum { optional: true, .. });
        let at = |variant: &Field| {
            place.inside(&if is_option { String::new() } else { format!("::{}", variant.name) })
        };

        let mut variants: Vec<Variant> = Vec::new();
        variants.resize_with(nodes.along(place.way).0.children().len(), Default::default);
        for (old_position, new_position) in matching.pairs() {
            let pair = Both { old: old[old_position], new: new[new_position] };
            let place = at(pair.new);
            if pair.old.name != pair.new.name {
                self.note(&place.path, format!("was named `{}`", pair.old.name));
            }
            let (from, to) = Both { old: old_position, new: new_position }.along(place.way);
            variants[from] = (to as u16, self.whole(pair.map(|it| &it.node), &place));
        }
        let fallbacks = fallbacks(new);
        for position in matching.added() {
            let place = at(new[position]);
            self.note(&place.path, "is new");
            if place.way == Way::ToOld {
                variants[position] = self
                    .fall_back(nodes, (&matching, &fallbacks), position, &place)
                    .unwrap_or_default();
            }
        }
        for position in matching.removed() {
            let place = at(old[position]);
            self.note(&place.path, "is removed");
            if place.way == Way::ToNew {
                variants[position] = self.replace(nodes, position, &place).unwrap_or_default();
            }
        }
        if matching.is_reordered() {
            self.note(&place.path, "has its variants in another order");
        }
        let (from, to) = nodes.along(place.way);
        Some(Op::Enum { from: tag_of(from)?, to: tag_of(to)?, at: to.at, size: to.size, variants })
    }

    /// What an older build is sent for a variant that it lacks. A fallback may have a fallback of its own.
    fn fall_back(
        &mut self,
        nodes: Both<&Node>,
        (matching, fallbacks): (&Matching, &[Option<usize>]),
        added: usize,
        place: &Place<'_>,
    ) -> Option<Variant> {
        let new = nodes.new.children();
        let mut chain =
            std::iter::successors(Some(added), |position| fallbacks[*position]).take(MAX_FALLBACKS);
        let Some(old) = chain.find_map(|position| matching.old_of_new[position]) else {
            let mut cure =
                "mark it `#[rep(fallback = Variant)]`, naming one that the older build has"
                    .to_owned();
            if matching.displaces(added) {
                let old = &nodes.old.children()[added].name;
                cure += &format!(", or `#[rep(alias = \"{old}\")]` if it is that one renamed");
            }
            self.refuse(
                &place.path,
                "is new, and the older build has nothing to take for it",
                cure,
            );
            return None;
        };
        let pair = Both { old: &nodes.old.children()[old].node, new: &new[added].node };
        Some((old as u16, self.stand_in(pair, place)))
    }

    /// What this build takes for a variant that it no longer has.
    fn replace(
        &mut self,
        nodes: Both<&Node>,
        removed: usize,
        place: &Place<'_>,
    ) -> Option<Variant> {
        let old = &nodes.old.children()[removed];
        let new = nodes.new.children();
        if let Some(position) = new.iter().position(|variant| variant.is_named(&old.name)) {
            let pair = Both { old: &old.node, new: &new[position].node };
            return Some((position as u16, self.stand_in(pair, place)));
        }
        // A replay only shows the value. A server would act on it, and so does not guess.
        if self.purpose == Purpose::Playing
            && let Some(value) = self.defaults(place.way).of_node(nodes.new)
        {
            return Some((0, vec![Op::Fill { at: nodes.new.at, value }]));
        }
        let cure = format!(
            "keep it, or mark the variant that takes its place `#[rep(alias = \"{}\")]`",
            old.name
        );
        self.refuse(&place.path, "is removed, and the older build can still give it", cure);
        None
    }

    /// Fills one variant from another. Fields with the same name carry over, and the rest take defaults.
    fn stand_in<'n>(&mut self, pair: Both<&'n Node>, place: &Place<'n>) -> Vec<Op> {
        let Both { old, new } = pair.map(members);
        let are_named = old.iter().chain(&new).all(|field| !field.name.is_empty());
        let matching =
            if are_named { match_names(&old, &new) } else { Matching::empty(old.len(), new.len()) };
        let (noted, mut steps) = (self.differences.len(), Vec::new());
        self.fields(pair, &matching, place, &mut steps);
        self.keep_only_refusals_from(noted);
        ops(steps)
    }

    /// Drops the notes from this position on, which tell of no change that the game made.
    pub(super) fn keep_only_refusals_from(&mut self, position: usize) {
        self.differences.extract_if(position.., |it| it.cure.is_none()).for_each(drop);
    }
}
