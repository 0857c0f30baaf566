use onrep::prelude::*;

#[derive(Actor, Default)]
struct Tuple(u8);

#[derive(Actor, Default)]
struct Generic<T> { value: T }

#[derive(Actor, Default)]
#[actor(cull = 1.0)]
struct Unknown;

#[derive(Actor, Default)]
#[actor = "always_relevant"]
struct NotAList;

#[derive(Actor, Default)]
#[actor("always_relevant")]
struct Quoted;

#[derive(Actor, Default)]
#[actor(always_relevant = true)]
struct FlagWithValue;

#[derive(Actor, Default)]
#[actor(priority)]
struct NoValue;

#[derive(Actor, Default)]
#[actor(priority = 1, priority = 2)]
struct Twice;

#[derive(Actor, Default)]
#[actor(frequency = 0)]
struct Zero;

#[derive(Actor, Default)]
#[actor(always_relevant, owner_only)]
struct TwoRelevancies;

#[derive(Actor, Default)]
#[actor(on_leave = vanish)]
struct Fate;

#[derive(Actor, Default)]
#[actor(cull_distance = 10.0)]
struct Nowhere;

#[derive(Actor, Default)]
struct TwoPlaces { #[rep(position)] here: [f32; 2], #[rep(position)] there: [f32; 2] }

#[derive(Actor, Default)]
#[rep]
struct RepOnType;

#[derive(Actor, Default)]
struct ActorOnField { #[actor(owner_only)] gold: u32 }

// A refused actor can still be used, with no further error.
fn main() {
    let _ = Protocol::builder("game").actor::<Tuple>().actor::<Unknown>().actor::<Nowhere>();
}
