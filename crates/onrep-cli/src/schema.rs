//! `onrep schema check`.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Result, anyhow};
use onrep_core::__internal::{Difference, Escaped, ExportedSchema};

use crate::output::{self, counted};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Compatible,
    Incompatible,
}

/// Prints how `new` differs from `old`, and whether it can serve it.
pub(crate) fn check(old: &Path, new: &Path) -> Result<Outcome> {
    let old = read(old)?;
    let new = read(new)?;
    let differences = new.differences_from(&old);
    let breaking = differences.iter().filter(|difference| difference.cure.is_some()).count();
    let outcome = if breaking == 0 { Outcome::Compatible } else { Outcome::Incompatible };
    output::print(|out| {
        write_differences(out, &differences)?;
        let new = title(&new);
        let old = title(&old);
        let all = counted(differences.len() as u64, "difference");
        match outcome {
            Outcome::Compatible => writeln!(out, "{new} can serve {old}: {all}"),
            Outcome::Incompatible => {
                writeln!(out, "{new} cannot serve {old}: {all}, {breaking} breaking")
            }
        }
    })?;
    Ok(outcome)
}

fn read(file: &Path) -> Result<ExportedSchema> {
    let name = file.display();
    let bytes = fs::read(file).map_err(|error| {
        anyhow!(
            "cannot read {name}: {error}; give a file of what `Protocol::export_schema` returns"
        )
    })?;
    ExportedSchema::parse(&bytes).map_err(|error| anyhow!("{name}: {error}"))
}

fn title(schema: &ExportedSchema) -> String {
    format!("{} version {}", Escaped(schema.name()), schema.version())
}

fn write_differences(out: &mut dyn Write, differences: &[Difference]) -> io::Result<()> {
    for Difference { place, change, cure } in differences {
        let label = if cure.is_some() { "breaking" } else { "ok" };
        writeln!(out, "{label:8}  {} {}", Escaped(place), Escaped(change))?;
        if let Some(cure) = cure {
            writeln!(out, "{:8}  cure: {}", "", Escaped(cure))?;
        }
    }
    Ok(())
}
