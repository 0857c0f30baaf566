use onrep::prelude::*;

#[derive(Replicate)]
struct Unknown(#[rep(owner)] u8);

#[derive(Replicate)]
struct Spelling(#[rep(quantize = 0.1)] f32);

#[derive(Replicate)]
struct TwoConditions(#[rep(owner_only, skip_owner)] u8);

#[derive(Replicate)]
struct TwoEncodings(#[rep(quantise = 0.1, angle = 8)] f32);

#[derive(Replicate)]
struct NegativeStep(#[rep(quantise = -0.1)] f32);

#[derive(Replicate)]
struct TooManyBits(#[rep(angle = 32)] f32);

#[derive(Replicate)]
struct QuotedMethod(#[rep(notify = "on_change")] u8);

#[derive(Replicate)]
struct MethodPath(#[rep(notify = Self::on_change)] u8);

#[derive(Replicate)]
struct SkippedAndSent(#[rep(skip, owner_only)] u8);

#[derive(Replicate)]
struct SavedAndNotified(#[rep(save_only, notify = on_change)] u8);

#[derive(Replicate)]
struct EditsOfRotation(#[rep(rotation = 12, edits = on_edits)] [f32; 4]);

#[derive(Replicate)]
struct PositionInComponent(#[rep(position)] [f32; 2]);

#[derive(Replicate)]
struct AliasInUse { #[rep(alias = "b")] a: u8, b: u8 }

#[derive(Replicate)]
struct Borrows<'a>(&'a str);

#[derive(Replicate)]
union Union { a: u8 }

#[derive(Replicate)]
enum Empty {}

#[derive(Replicate)]
enum ConditionInVariant { A(#[rep(owner_only)] u8) }

#[derive(Replicate)]
enum ConditionOnVariant { #[rep(owner_only)] A }

// A refused type can still be a field, with no further error.
#[derive(Replicate)]
struct Holder(Unknown, Vec<ConditionInVariant>);

fn main() {}
