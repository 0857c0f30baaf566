//! The byte stream scenario, which is the same at both ends.

use std::io::{ErrorKind, Read, Write};
use std::time::Duration;

use onrep::{StreamReader, StreamWriter};

use crate::game::noise;
use crate::side::{Game, Side};

const LENGTH: usize = 6_000_000;
/// A reader's 512 KiB of unread data, and as much again at the writer.
const MOST_UNREAD: usize = 1 << 20;

/// Writes noise of this seed while it reads the other side's. Neither reads at first.
pub async fn exchange(
    side: &Side,
    game: &mut impl Game,
    mut writer: StreamWriter,
    mut reader: StreamReader,
    seed: u64,
) -> String {
    let data = noise(seed, LENGTH);
    let mut rest = &data[..];
    side.post("checksum", crc32fast::hash(&data));

    let end = side.now() + Duration::from_secs(2);
    while side.now() < end {
        write_until_blocked(&mut writer, &mut rest);
        side.frame(game).await;
    }
    let unread = LENGTH - rest.len();
    assert!((1..=MOST_UNREAD).contains(&unread), "wrote {unread} bytes that nobody reads");
    side.meet(game, "blocked").await;

    let mut writer = Some(writer);
    let mut received = Vec::new();
    side.until(game, "both streams to finish", |_| {
        if let Some(writer) = &mut writer {
            write_until_blocked(writer, &mut rest);
        }
        if let Some(writer) = writer.take_if(|_| rest.is_empty()) {
            writer.finish();
        }
        match reader.read_to_end(&mut received) {
            Ok(_) => writer.is_none(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => false,
            Err(error) => panic!("cannot read the stream: {error}"),
        }
    })
    .await;
    assert_eq!(received.len(), LENGTH);
    assert_eq!(crc32fast::hash(&received), side.note::<u32>(game, "checksum").await);
    side.meet(game, "read").await;
    format!("blocked at {unread} bytes")
}

fn write_until_blocked(writer: &mut StreamWriter, rest: &mut &[u8]) {
    while !rest.is_empty() {
        match writer.write(rest) {
            Ok(taken) => *rest = &rest[taken..],
            Err(error) if error.kind() == ErrorKind::WouldBlock => return,
            Err(error) => panic!("cannot write the stream: {error}"),
        }
    }
}
