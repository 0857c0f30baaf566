//! A value that takes seconds to arrive, and is edited all the while, is sent once.

use fastrand::Rng;
use onrep::link::Conditions;
use onrep::prelude::*;

use crate::scene::*;

const MEGABYTE: usize = 1_000_000;

#[derive(Actor, Default)]
struct Archive {
    #[rep]
    tick: u32,
    #[rep]
    bytes: Vec<u8>,
    #[rep]
    pages: Vec<String>,
}

fn letters(count: usize, rng: &mut Rng) -> String {
    (0..count).map(|_| rng.alphanumeric()).collect()
}

/// Edits a megabyte for eight seconds on a link that takes four to carry it.
#[track_caller]
fn arrives_and_then_costs_its_edits(archive: Archive, edit: impl Fn(&mut Archive, &mut Rng)) {
    let (mut net, [a]) =
        joined_over::<Archive, 1>(&Conditions::default().delay(ms(30)).bandwidth(250_000));
    net.set_tick(ms(40));
    let actor = net.world().spawn(archive).unwrap();
    let mut rng = Rng::with_seed(1);
    let mut before_last_second = 0;
    for tick in 1..=200 {
        net.world()[actor].tick = tick;
        edit(&mut net.world()[actor], &mut rng);
        net.step();
        if tick == 175 {
            before_last_second = downloaded(&net, a);
        }
        if tick > 150 {
            let behind = tick - net.world_of(a)[actor].tick;
            assert!(behind <= 2, "{behind} ticks behind at tick {tick}");
        }
    }
    let bytes_a_tick = (downloaded(&net, a) - before_last_second) / 25;
    assert!(bytes_a_tick <= 100, "{bytes_a_tick} bytes a tick");
    assert!(downloaded(&net, a) < 1_050_000);

    net.run_until_synced();
    let truth = std::mem::take(&mut net.world()[actor]);
    let replica = &net.world_of(a)[actor];
    assert!(replica.bytes == truth.bytes && replica.pages == truth.pages);
}

#[test]
fn a_megabyte_with_one_byte_changed_a_tick() {
    let archive = Archive { bytes: noise(MEGABYTE, 1), ..Archive::default() };
    arrives_and_then_costs_its_edits(archive, |archive, rng| {
        archive.bytes[rng.usize(..MEGABYTE)] ^= 1
    });
}

#[test]
fn a_megabyte_inside_another_list_that_shifts_each_tick() {
    let pages = vec!["title".into(), letters(MEGABYTE, &mut Rng::with_seed(2))];
    arrives_and_then_costs_its_edits(Archive { pages, ..Archive::default() }, |archive, rng| {
        archive.pages[1].remove(0);
        archive.pages[1].push(rng.alphanumeric());
    });
}
