//! Which names the server lets in. A login's token is the name that its player wants.

use std::sync::LazyLock;

use onrep::prelude::World;
use regex::Regex;

use super::rules;

/// In characters. A longer name would not fit the scores.
pub const MAX_NAME: usize = 16;

/// Control, format and unassigned characters, all spaces but the plain one, whatever else Unicode
/// says to draw as nothing, the blank Braille cell, and an accent with no letter to sit on.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\x{2800}--\x20]|(^|\x20)\p{M}")
        .expect("the pattern is valid")
});

/// The name without its spare spaces, or a refusal for the player to read. An empty name asks for a
/// default one.
pub fn check(token: &str, world: &World) -> Result<String, String> {
    let words: Vec<_> = token.split(' ').filter(|word| !word.is_empty()).collect();
    let name = words.join(" ");
    if name.chars().count() > MAX_NAME {
        return Err(format!("That name is too long. Use at most {MAX_NAME} characters."));
    }
    if INVISIBLE.is_match(&name) {
        return Err("That name has a control or invisible character. Leave it out.".into());
    }
    if rules::is_name_taken(world, &name) {
        return Err(format!(
            "Someone here is called {name} already. Choose another name, \
             or wait half a minute if that was you."
        ));
    }
    Ok(name)
}
