//! The colours that the window and the page share.

use crate::game::Kind;

#[derive(Clone, Copy)]
pub struct Colour {
    /// As `0xRRGGBB`.
    pub rgb: u32,
    pub alpha: f32,
}

pub const WHITE: Colour = Colour::opaque(0xffffff);
pub const BACK: Colour = Colour::opaque(0x0b0e17);
pub const FLOOR: Colour = Colour::opaque(0x131929);
pub const GRID: Colour = Colour::opaque(0x1a2236);
pub const WALL: Colour = Colour::opaque(0x2b3859);
pub const DIM: Colour = Colour::opaque(0x8794b5);
/// In the order of the default names.
const PLAYERS: [u32; 8] =
    [0x4cc9f0, 0xff6b6b, 0xa3e635, 0xb388ff, 0xff9f43, 0x2ee6b8, 0xff7ac6, 0x5b8cff];

impl Colour {
    pub const fn opaque(rgb: u32) -> Self {
        Self { rgb, alpha: 1.0 }
    }

    pub fn of_player(number: u32) -> Self {
        Self::opaque(PLAYERS[number as usize % PLAYERS.len()])
    }

    pub fn of_item(kind: Kind) -> Self {
        Self::opaque(match kind {
            Kind::Gem => 0xffd43b,
            Kind::Ammo => 0xc5d0ee,
            Kind::Health => 0x51e08a,
        })
    }

    pub fn with_alpha(self, alpha: f32) -> Self {
        Self { alpha, ..self }
    }
}
