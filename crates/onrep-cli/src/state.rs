//! `onrep replay state`.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use onrep_core::__internal::Inspector;
use serde_json::Value;

use crate::json::{self, Visible};
use crate::output;
use crate::replay_file;
use crate::seconds::Seconds;

/// Prints the world as of `at`: one actor a line in the order of ids, so that `diff` can compare two.
pub(crate) fn print(file: &Path, at: Seconds) -> Result<()> {
    let replay = replay_file::open(file)?;
    let at = at.within(replay.duration(), "--at")?;
    let mut inspector = Inspector::new(replay);
    inspector.seek(at).map_err(|error| replay_file::named(error, file))?;
    output::print(|out| write_state(out, &inspector, at))
}

fn write_state(out: &mut dyn Write, inspector: &Inspector, at: Duration) -> io::Result<()> {
    let mut levels: Vec<&str> = inspector.levels().collect();
    levels.sort_unstable();
    let mut ids: Vec<u64> = inspector.ids().collect();
    ids.sort_unstable();

    writeln!(out, "{{")?;
    writeln!(out, r#"  "time": {},"#, at.as_secs_f64())?;
    writeln!(out, r#"  "game_time": {},"#, inspector.game_time().as_secs_f64())?;
    writeln!(out, r#"  "tick": {},"#, json::integer(inspector.tick()))?;
    writeln!(out, r#"  "levels": {},"#, Visible(&Value::from(levels).to_string()))?;
    let destroyed: Vec<_> = inspector.destroyed().map(|id| json::integer(id).to_string()).collect();
    writeln!(out, r#"  "destroyed": [{}],"#, destroyed.join(", "))?;
    write!(out, r#"  "actors": ["#)?;
    let mut separator = "";
    for id in ids {
        let Some(actor) = inspector.actor(id) else { continue };
        let id = json::integer(id);
        let type_name = Value::from(actor.type_name);
        let owned = if actor.is_owned { r#" "owned": true,"# } else { "" };
        let fields = actor.fields();
        let line = format!(r#"{{"id": {id}, "type": {type_name},{owned} "fields": {fields}}}"#);
        write!(out, "{separator}\n    {}", Visible(&line))?;
        separator = ",";
    }
    writeln!(out, "\n  ]\n}}")
}
