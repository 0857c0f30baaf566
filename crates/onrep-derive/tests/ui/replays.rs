use onrep::prelude::*;

#[derive(Replicate)]
struct OnlyAndSkipped {
    #[rep(replay_only, skip_replay)]
    note: u8,
}

#[derive(Replicate)]
struct OwnerAndSkipped {
    #[rep(skip_replay, replay_or_owner)]
    ammo: u8,
}

#[derive(Replicate)]
struct SavedAndSkipped {
    #[rep(save_only, skip_replay)]
    seed: u8,
}

#[derive(Replicate)]
struct SkippedTwice {
    #[rep(skip, skip_replay)]
    cache: u8,
}

#[derive(Replicate)]
struct TwoConditions {
    #[rep(owner_only, replay_only)]
    ammo: u8,
}

#[derive(Replicate)]
struct SkipWithValue {
    #[rep(skip_replay = true)]
    chat: u8,
}

#[derive(Replicate)]
struct ConditionWithValue {
    #[rep(replay_or_owner = true)]
    ammo: u8,
}

#[derive(Replicate)]
enum SkipInEnum {
    Said(#[rep(skip_replay)] u8),
}

#[derive(Replicate)]
enum ConditionInEnum {
    Said(#[rep(replay_only)] u8),
}

#[derive(Actor, Default)]
struct WrittenAndNeverSent {
    #[rep(replay_only, from_owner = any)]
    aim: u8,
}

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs]
impl Player {
    #[client(reliable)]
    fn skipped(&mut self, cx: &mut Context<Self>, #[rep(skip_replay)] text: String);

    #[client(reliable)]
    fn recorded(&mut self, cx: &mut Context<Self>, #[rep(replay_only)] text: String);
}

fn main() {}
