//! The messages of levels, written from `docs/wire.md` alone.

use super::tap::Bits;

pub fn loaded(placing: u64, name: &str) -> Bits {
    Bits::kind(47).number(placing).text(name)
}

/// Each run is its gap and its length.
pub fn unloaded(placing: u64, [era, calls]: [u64; 2], tick: u64, runs: &[(u64, u64)]) -> Bits {
    let header = Bits::kind(49).number(placing).number(era).number(calls).number(tick);
    let write_run = |out: Bits, (gap, length): &(u64, u64)| out.count(*gap).count(length - 1);
    runs.iter().fold(header.count(runs.len() as u64), write_run)
}

pub fn report(placing: u64, is_placed: bool) -> Bits {
    Bits::kind(51).number(placing).bits(is_placed.into(), 1).number(0)
}

/// Ends the header of a `Gone` with one entry, for a destroyed level actor.
pub fn destroyed(header: Bits, id: u64, placing: Option<u64>, new_era: Option<[u64; 2]>) -> Bits {
    let out = header.bits(3, 2).number(id).bits(placing.is_some().into(), 1);
    let out = placing.into_iter().fold(out, Bits::number).bits(new_era.is_some().into(), 1);
    new_era.into_iter().flatten().fold(out, Bits::number).bits(0, 1)
}
