//! The three releases behind one face. Nothing here uses the engine's own conversions.

use std::sync::LazyLock;

use onrep::prelude::*;
use onrep::{Call, Level, Reply, ReplyError};

use super::{v1, v2, v3};

pub const VAULT: Level = Level::new("vault");
pub const CHESTS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Build {
    V1,
    V2,
    V3,
}

pub const BUILDS: [Build; 3] = [Build::V1, Build::V2, Build::V3];

/// Evaluates an expression with `$module` as the module of a release.
macro_rules! in_build {
    ($build:expr, $module:ident => $body:expr) => {
        match $build {
            $crate::versions::builds::Build::V1 => {
                use $crate::versions::v1 as $module;
                $body
            }
            $crate::versions::builds::Build::V2 => {
                use $crate::versions::v2 as $module;
                $body
            }
            $crate::versions::builds::Build::V3 => {
                use $crate::versions::v3 as $module;
                $body
            }
        }
    };
}
pub(super) use in_build;

/// Declares `Any`, an actor of any of a release's types.
macro_rules! any_actor {
    ($($name:ident)*) => {
        #[derive(Clone, Debug, PartialEq)]
        #[allow(clippy::large_enum_variant, reason = "most of those that are kept are the large one")]
        pub enum Any { $($name($name)),* }

        impl Any {
            pub fn read(world: &World, id: AnyRef) -> Option<Self> {
                None$(.or_else(|| Some(Self::$name(world[world.cast::<$name>(id)?].clone()))))*
            }

            pub fn received(client: &Client, id: AnyRef) -> Option<Self> {
                None$(.or_else(|| client.received(client.world().cast(id)?).map(Self::$name)))*
            }
        }
    };
}
pub(super) use any_actor;

/// Declares an enum of a type that each release has.
macro_rules! of_any_build {
    ($name:ident, $inner:ident) => {
        #[derive(Clone, Debug, PartialEq)]
        pub enum $name {
            V1(v1::$inner),
            V2(v2::$inner),
            V3(v3::$inner),
        }
        of_any_build!($name, $inner, V1 v1, V2 v2, V3 v3);
    };
    ($name:ident, $inner:ident, $($variant:ident $module:ident),*) => {
        $(impl From<$module::$inner> for $name {
            fn from(inner: $module::$inner) -> Self {
                Self::$variant(inner)
            }
        })*
    };
}

of_any_build!(State, Any);
of_any_build!(Parcel, Item);

/// What a viewer is to an actor.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rights {
    pub is_owner: bool,
    pub is_teammate: bool,
    /// It is a recording on the server.
    pub is_replay: bool,
}

/// A call as it runs, under its newest name.
#[derive(Clone, Debug, PartialEq)]
pub struct Heard {
    pub actor: AnyRef,
    pub name: &'static str,
    pub number: u32,
    pub item: Parcel,
    /// The argument that `cheer` and `give` have gained.
    pub extra: Option<u8>,
}

/// A reply of any release.
pub type Pending = Box<dyn FnMut() -> Option<Result<Parcel, ReplyError>>>;

pub fn pending<T: Replicate + Into<Parcel>>(mut reply: Reply<T>) -> Option<Pending> {
    Some(Box::new(move || Some(reply.try_take()?.map(T::into))))
}

/// The nearest number that a narrower type holds.
pub fn fit<From: Into<i64>, To: TryFrom<i64>>(number: From) -> To {
    let number = number.into();
    let edges = if number < 0 { [-32_768, -128, 0] } else { [65_535, 32_767, 255] };
    [number].into_iter().chain(edges).find_map(|it| To::try_from(it).ok()).unwrap()
}

/// Steps are powers of two, so this is exact.
pub fn round(value: f32, step: f32) -> f32 {
    (value / step).round() * step
}

impl Build {
    pub fn protocol(self) -> &'static Protocol {
        static ALL: LazyLock<[Protocol; 3]> =
            LazyLock::new(|| BUILDS.map(|build| in_build!(build, it => it::protocol())));
        &ALL[self as usize]
    }

    pub fn of_version(version: u32) -> Self {
        BUILDS[version as usize - 1]
    }

    pub fn has_call(self, name: &str) -> bool {
        match name {
            "hint" => self >= Self::V2,
            "sparkle" | "quiz" => self == Self::V3,
            "taunt" | "beg" => self < Self::V3,
            _ => true,
        }
    }

    pub fn read(self, world: &World, id: AnyRef) -> State {
        in_build!(self, it => it::Any::read(world, id).unwrap().into())
    }

    /// A replica without smoothing, prediction or writes. A chest has none of those, and may never be sent.
    pub fn received(self, client: &Client, id: AnyRef) -> State {
        if is_chest(id) {
            return self.read(client.world(), id);
        }
        in_build!(self, it => it::Any::received(client, id).unwrap().into())
    }

    /// `None` if this release lacks the type.
    pub fn seen(self, truth: &v3::Any, rights: Rights) -> Option<State> {
        in_build!(self, it => it::Any::seen(truth, rights).map(State::from))
    }

    pub fn parcel(self, item: &v3::Item) -> Parcel {
        in_build!(self, it => it::Item::of(item).into())
    }

    /// A call of the server's, as this release gets it.
    pub fn heard(self, made: &Heard) -> Heard {
        let extra = made.extra.filter(|_| self == Self::V3);
        Heard { item: self.parcel(&made.item.upgraded()), extra, ..*made }
    }

    /// Takes a call on a client, which answers with the item that it was given.
    pub fn hear(self, call: Call) -> Heard {
        in_build!(self, it => it::hear(call, |_, item| item.clone()))
    }

    pub fn place_vault(self, world: &mut World) {
        for key in 0..CHESTS {
            let options = Spawn::new().level_key(key.to_string()).in_level(VAULT);
            in_build!(self, it => it::place(world, key, options));
        }
    }
}

pub fn chest_key(id: AnyRef) -> Option<u32> {
    static IDS: LazyLock<Vec<AnyRef>> = LazyLock::new(|| {
        (0..CHESTS).map(|key| VAULT.actor::<v3::Chest>(&key.to_string()).any()).collect()
    });
    IDS.iter().position(|it| *it == id).map(|key| key as u32)
}

pub fn is_chest(id: AnyRef) -> bool {
    chest_key(id).is_some()
}

impl State {
    /// What the newest release plays for a recorded replica.
    pub fn upgraded(&self, is_mine: bool) -> v3::Any {
        match self {
            Self::V1(it) => it.upgraded(is_mine),
            Self::V2(it) => it.upgraded(is_mine),
            Self::V3(it) => it.upgraded(is_mine),
        }
    }

    pub fn is_interpolated(&self) -> bool {
        matches!(
            self,
            Self::V2(v2::Any::Pawn(_) | v2::Any::Mote(_))
                | Self::V3(v3::Any::Pawn(_) | v3::Any::Mote(_))
        )
    }
}

impl Parcel {
    pub fn upgraded(&self) -> v3::Item {
        match self {
            Self::V1(it) => it.upgraded(),
            Self::V2(it) => it.upgraded(),
            Self::V3(it) => it.upgraded(),
        }
    }
}
