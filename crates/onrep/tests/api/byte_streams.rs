//! Raw byte streams, either way, with back-pressure.

use std::io::{ErrorKind, Read, Write};

use onrep::link::Conditions;
use onrep::prelude::*;
use onrep::testing::Harness;
use onrep::{Error, StreamReader, StreamWriter};

use crate::scene::*;

fn open(net: &mut Harness, client: ClientId, upload: bool) -> (StreamWriter, StreamReader) {
    let writer = match upload {
        true => net.client(client).open_stream("map"),
        false => net.server().open_stream(client, "map"),
    };
    let mut found = None;
    net.run_until(|net| {
        if let Some(ServerEvent::Stream { reader, .. }) = net.take_server_events().pop() {
            found = Some(reader);
        } else if let Some(ClientEvent::Stream(reader)) = net.take_events(client).pop() {
            found = Some(reader);
        }
        found.is_some()
    });
    (writer.unwrap(), found.unwrap())
}

/// Writes what fits, and drops it from `rest`.
fn feed(writer: &mut StreamWriter, rest: &mut &[u8]) {
    match writer.write(rest) {
        Ok(taken) => *rest = &rest[taken..],
        Err(error) => assert_eq!(error.kind(), ErrorKind::WouldBlock),
    }
}

#[test]
fn a_stream_waits_for_its_reader_and_arrives_intact_on_a_bad_link() {
    for upload in [false, true] {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(1));
        let (mut writer, mut reader) = open(&mut net, a, upload);
        let (data, mut read) = (noise(3_000_000, 1), Vec::new());
        let mut rest = &data[..];
        for _ in 0..300 {
            feed(&mut writer, &mut rest);
            net.step();
        }
        assert!(data.len() - rest.len() <= 1 << 20, "the writer was not held back");
        net.run_until(|_| {
            feed(&mut writer, &mut rest);
            assert_eq!(reader.read_to_end(&mut read).unwrap_err().kind(), ErrorKind::WouldBlock);
            rest.is_empty()
        });
        writer.finish();
        net.run_until(|_| reader.read_to_end(&mut read).is_ok());
        assert!(reader.name() == "map" && read == data);
    }
}

#[test]
fn a_download_keeps_to_the_budget_and_holds_up_neither_state_nor_calls() {
    let (mut net, [a]) = joined_over::<Pawn, 1>(&Conditions::default().delay(ms(20)));
    net.server().set_bandwidth(a, Some(30_000)).unwrap();
    let (mut writer, mut reader) = open(&mut net, a, false);
    let actor = pawn(&mut net, Spawn::new().owner(a));
    writer.write_all(&noise(400_000, 1)).unwrap();
    for _ in 0..150 {
        net.world()[actor].armour += 1;
        net.world().call(actor).tell(1).unwrap();
        net.step();
    }
    assert!(net.world_of(a)[actor].armour >= 148 && heard(&mut net, a, actor).len() >= 148);
    let mut read = Vec::new();
    reader.read_to_end(&mut read).unwrap_err();
    assert!((100_000..160_000).contains(&read.len()), "{} bytes", read.len());
}

#[test]
fn either_end_learns_that_the_other_is_gone() {
    for upload in [false, true] {
        let (mut net, [a]) = joined_over::<Pawn, 1>(&rough(2));
        let (mut writer, _) = open(&mut net, a, upload);
        let (_, mut reader) = open(&mut net, a, upload);
        net.run_for(ms(3000));
        assert_eq!(writer.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
        assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        let (mut writer, mut reader) = open(&mut net, a, upload);
        net.server().kick(a, "").unwrap();
        net.run_for(ms(3000));
        assert_eq!(writer.write(b"x").unwrap_err().kind(), ErrorKind::BrokenPipe);
        assert_eq!(reader.read(&mut [0]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        assert!(matches!(net.client(a).open_stream("late"), Err(Error::NotConnected(_))));
    }
}

#[test]
fn finished_streams_empty_ones_too_free_their_places() {
    let (mut net, [a]) = joined::<Pawn, 1>();
    for size in 0..100 {
        let (mut writer, mut reader) = open(&mut net, a, size % 2 == 0);
        writer.write_all(&noise(size, 1)).unwrap();
        writer.finish();
        let mut read = Vec::new();
        net.run_until(|_| reader.read_to_end(&mut read).is_ok());
        assert_eq!(read, noise(size, 1));
    }
}
