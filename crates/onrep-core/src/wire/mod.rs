//! The wire format. `docs/wire.md` is its specification.
//!
//! From the bottom up: `bits` is the bit stream, `number` codes numbers, `whole` codes values from
//! nothing, `patch` codes a list from its last value, `difference` an input from the one before, and `exact` codes vectors from a forecast.
//! `record` reads the update of one actor, `packet` frames many records in a datagram, and
//! `messages` has everything else that is sent.
//!
//! No input can make a reader here panic, or allocate more than the limits allow.

pub(crate) mod acks;
pub(crate) mod bits;
mod difference;
pub(crate) mod exact;
pub(crate) mod messages;
pub(crate) mod number;
pub(crate) mod packer;
pub(crate) mod packet;
pub(crate) mod patch;
pub(crate) mod record;
pub(crate) mod whole;

use crate::link::{Disconnect, DisconnectKind};

/// Changes whenever bytes change meaning.
pub(crate) const VERSION: u64 = 2;

/// Why a peer's bytes were refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// They do not decode.
    Invalid(&'static str),
    /// They decode, and the game's type cannot hold the value. The text says what it was for.
    Value(&'static str),
    /// They go past the limit with this setter's name.
    Limit(&'static str),
}

pub(crate) type Decoded<T> = Result<T, Fault>;

impl From<Fault> for Disconnect {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Invalid(what) => Self::new(DisconnectKind::Malformed, what),
            Fault::Value(what) => {
                let hint = match usize::BITS {
                    64.. => "",
                    _ => {
                        "; a `usize` or `isize` has only 32 bits here, as in a browser, so use `u64` or `i64` for larger numbers"
                    }
                };
                Self::new(DisconnectKind::Malformed, format!("{what} holds no valid value{hint}"))
            }
            Fault::Limit(name) => Self::new(
                DisconnectKind::LimitExceeded,
                format!("went past the receiver's `{name}`; send less, or raise it"),
            ),
        }
    }
}
