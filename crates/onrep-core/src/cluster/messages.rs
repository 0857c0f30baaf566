//! What two servers say to each other, all of it on the ordered channel. `docs/wire.md` has the bytes.
//!
//! The server that has something to deliver connects, and the other only answers.

use std::sync::Arc;

use crate::ids::{ClientId, ServerId};
use crate::link::{Channel, Connection, Redirect};
use crate::wire::bits::{BitReader, BitWriter};
use crate::wire::{Decoded, Fault};
use crate::world::ParcelId;

/// Servers of different releases meet during an update, so this changes only with the bytes of this file.
const VERSION: u64 = 1;
/// No message of a client or to one starts with this byte.
const MARK: u64 = 0xff;

/// The size of any message but for a parcel's text.
pub(super) const SMALL_MESSAGE: usize = 64 << 10;

pub(super) const UNEXPECTED: Fault = Fault::Invalid("a message between servers is out of turn");

pub(crate) enum Message {
    Hello {
        from: ServerId,
        to: ServerId,
        id_bits: u32,
        secret: String,
    },
    Welcome,
    Parcel {
        id: ParcelId,
        player: Option<ClientId>,
        contents: Arc<str>,
    },
    /// The receiver has saved its decision.
    Receipt {
        id: ParcelId,
        refusal: Option<String>,
    },
    /// How does this player reach you?
    Ask {
        player: ClientId,
    },
    /// `None` from a server that takes no players.
    Invitation {
        player: ClientId,
        redirect: Option<Redirect>,
    },
}

impl Message {
    pub(super) fn send(&self, link: &mut dyn Connection) {
        let mut out = BitWriter::default();
        out.put(MARK, 8);
        self.write(&mut out);
        link.send(Channel::Ordered, out.bytes());
    }

    fn write(&self, out: &mut BitWriter) {
        match self {
            Self::Hello { from, to, id_bits, secret } => {
                for number in [0, VERSION, from.get(), to.get(), u64::from(*id_bits)] {
                    out.number(number);
                }
                out.blob(secret.as_bytes());
            }
            Self::Welcome => out.number(1),
            Self::Parcel { id, player, contents } => {
                for number in [2, id.series, id.number] {
                    out.number(number);
                }
                write_option(out, player, |out, player| out.number(player.get()));
                out.blob(contents.as_bytes());
            }
            Self::Receipt { id, refusal } => {
                for number in [3, id.series, id.number] {
                    out.number(number);
                }
                write_option(out, refusal, |out, text| out.blob(text.as_bytes()));
            }
            Self::Ask { player } => {
                out.number(4);
                out.number(player.get());
            }
            Self::Invitation { player, redirect } => {
                out.number(5);
                out.number(player.get());
                write_option(out, redirect, |out, redirect| redirect.write_body(out));
            }
        }
    }

    /// The next message that has come on a link, and its size.
    pub(super) fn receive(link: &mut dyn Connection) -> Decoded<Option<(Self, usize)>> {
        let mut bytes = Vec::new();
        let Some(arrival) = link.recv(&mut bytes) else { return Ok(None) };
        let mut reader = BitReader::new(&bytes);
        if arrival.channel != Channel::Ordered || reader.take(8)? != MARK {
            return Err(Fault::Invalid(
                "this port is for the servers of a cluster; players use another",
            ));
        }
        Ok(Some((Self::read(&mut reader)?, bytes.len())))
    }

    fn read(reader: &mut BitReader<'_>) -> Decoded<Self> {
        let client = |reader: &mut BitReader<'_>| reader.number().map(ClientId::new);
        Ok(match reader.number()? {
            0 if reader.number()? != VERSION => {
                return Err(Fault::Invalid(
                    "the servers' releases of onrep cannot talk; update the older",
                ));
            }
            0 => Self::Hello {
                from: ServerId::new(read_exact_number(reader)?),
                to: ServerId::new(reader.number()?),
                id_bits: reader.number()?.try_into().unwrap_or(u32::MAX),
                secret: reader.text()?,
            },
            1 => Self::Welcome,
            2 => Self::Parcel {
                id: read_id(reader)?,
                player: read_option(reader, client)?,
                contents: reader.text()?.into(),
            },
            3 => Self::Receipt {
                id: read_id(reader)?,
                refusal: read_option(reader, |reader| reader.text())?,
            },
            4 => Self::Ask { player: client(reader)? },
            5 => Self::Invitation {
                player: client(reader)?,
                redirect: read_option(reader, Redirect::read)?,
            },
            _ => return Err(UNEXPECTED),
        })
    }
}

fn write_option<T>(
    out: &mut BitWriter,
    option: &Option<T>,
    write: impl FnOnce(&mut BitWriter, &T),
) {
    out.flag(option.is_some());
    if let Some(value) = option {
        write(out, value);
    }
}

fn read_option<'a, T>(
    reader: &mut BitReader<'a>,
    read: impl FnOnce(&mut BitReader<'a>) -> Decoded<T>,
) -> Decoded<Option<T>> {
    reader.flag()?.then(|| read(reader)).transpose()
}

/// It goes in a save, whose load refuses a larger one.
fn read_exact_number(reader: &mut BitReader<'_>) -> Decoded<u64> {
    let number = Some(reader.number()?).filter(|number| *number <= ParcelId::MAX);
    number.ok_or(Fault::Invalid("the number of a server or a parcel is out of range"))
}

fn read_id(reader: &mut BitReader<'_>) -> Decoded<ParcelId> {
    Ok(ParcelId { series: read_exact_number(reader)?, number: read_exact_number(reader)? })
}
