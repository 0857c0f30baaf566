use super::Op::{Change, Insert, Remove};
use super::{Op, Step, align};
use crate::row::{Rows, Size};

fn step(op: Op, old: usize, new: usize, count: usize) -> Step {
    Step { op, old, new, count }
}

/// The steps between two lists whose rows are `width` bytes, checked by applying them.
fn diff(old: &[u8], new: &[u8], width: usize, key: Option<Size>) -> Vec<Step> {
    let rows = |bytes: &[u8]| Rows { len: bytes.len() / width, bytes: bytes.into(), lists: vec![] };
    let mut steps = Vec::new();
    align(&rows(old), &rows(new), Size::bytes(width), key, &mut steps);

    let mut result: Vec<u8> = Vec::new();
    let mut old_at = 0;
    for step in &steps {
        result.extend(&old[old_at * width..step.old * width]);
        assert_eq!(result.len(), step.new * width, "{step:?} is misplaced");
        result.extend(&new[step.new * width..step.new_end() * width]);
        old_at = step.old_end();
    }
    result.extend(&old[old_at * width..]);
    assert_eq!(result, new);
    steps
}

#[test]
fn equal_lists_need_no_steps() {
    assert_eq!(diff(b"", b"", 1, None), []);
    assert_eq!(diff(b"abc", b"abc", 1, None), []);
}

#[test]
fn a_few_edits_are_found_exactly() {
    let expected = [step(Remove, 1, 1, 2), step(Change, 4, 2, 1), step(Insert, 7, 5, 1)];
    assert_eq!(diff(b"abcdefg", b"adXfgY", 1, None), expected);
    assert_eq!(diff(b"abcde", b"acXe", 1, None), [step(Remove, 1, 1, 1), step(Change, 3, 2, 1)]);
}

#[test]
fn a_changed_row_is_not_taken_for_its_removed_neighbour() {
    let expected = [step(Remove, 0, 0, 1), step(Change, 1, 0, 1)];
    assert_eq!(diff(b"s1p5", b"p4", 2, None), expected);
}

#[test]
fn entries_of_a_map_are_paired_by_key() {
    let expected = [step(Remove, 0, 0, 1), step(Change, 1, 0, 1), step(Insert, 2, 1, 1)];
    assert_eq!(diff(b"a1b1d1", b"b2c1d1", 2, Some(Size::bytes(1))), expected);
}

#[test]
fn a_log_that_scrolls_far_is_one_removal_and_one_insertion() {
    let lines = |range: std::ops::Range<u32>| range.flat_map(u32::to_le_bytes).collect::<Vec<_>>();
    let expected = [step(Remove, 0, 0, 100), step(Insert, 1000, 900, 100)];
    assert_eq!(diff(&lines(0..1000), &lines(100..1100), 4, None), expected);
}

#[test]
fn the_steps_turn_any_old_list_into_the_new_one() {
    for seed in 0..200 {
        println!("seed {seed}");
        let mut rng = fastrand::Rng::with_seed(seed);
        // With few symbols, most common runs are accidents.
        let symbols = rng.u8(2..);
        let old: Vec<u8> = (0..rng.usize(..600)).map(|_| rng.u8(..symbols)).collect();
        let mut new = old.clone();
        for _ in 0..rng.usize(..40) {
            let start = rng.usize(..=new.len());
            let end = new.len().min(start + rng.usize(..30));
            let inserted: Vec<u8> = (0..rng.usize(..30)).map(|_| rng.u8(..symbols)).collect();
            new.splice(start..end, inserted);
        }
        diff(&old, &new, 1, None);
    }
}
