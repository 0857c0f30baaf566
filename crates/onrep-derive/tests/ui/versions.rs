use onrep::prelude::*;

#[derive(Replicate)]
enum UnknownFallback {
    Sword,
    #[rep(fallback = Sabre)]
    Katana,
}

#[derive(Replicate)]
enum OwnFallback {
    Sword,
    #[rep(fallback = Katana)]
    Katana,
}

#[derive(Replicate)]
enum QuotedFallback {
    Sword,
    #[rep(fallback = "Sword")]
    Katana,
}

#[derive(Replicate)]
enum BareFallback {
    Sword,
    #[rep(fallback)]
    Katana,
}

#[derive(Replicate)]
enum TwoFallbacks {
    Fist,
    Sword,
    #[rep(fallback = Sword, fallback = Fist)]
    Katana,
}

#[derive(Replicate)]
struct FallbackOnField {
    #[rep(fallback = Sword)]
    weapon: u8,
}

#[derive(Replicate)]
struct DefaultOnField {
    #[rep(default = 1)]
    count: u8,
}

#[derive(Replicate)]
enum DefaultOnVariant {
    #[rep(default = 1)]
    Sword,
}

#[derive(Actor, Default)]
struct Player;

#[onrep::rpcs]
impl Player {
    #[client(reliable, alias)]
    fn bare_alias(&mut self, cx: &mut Context<Self>);

    #[client(reliable, alias = purchase)]
    fn unquoted_alias(&mut self, cx: &mut Context<Self>);

    #[client(reliable)]
    fn unquoted_argument_alias(&mut self, cx: &mut Context<Self>, #[rep(alias = old)] new: u8);

    #[client(reliable)]
    fn bare_default(&mut self, cx: &mut Context<Self>, #[rep(default)] count: u8);

    #[client(reliable)]
    fn two_defaults(&mut self, cx: &mut Context<Self>, #[rep(default = 1, default = 2)] count: u8);

    #[client(reliable)]
    fn fallback_on_argument(&mut self, cx: &mut Context<Self>, #[rep(fallback = Sword)] item: u8);
}

#[derive(Actor, Default)]
struct Shop;

#[onrep::rpcs]
impl Shop {
    #[client(reliable)]
    fn default_of_another_type(&mut self, cx: &mut Context<Self>, #[rep(default = "one")] count: u8);
}

fn main() {}
