//! A profile as one page. It has no script and loads nothing.
//!
//! Every name passes through [`Text`].

use std::fmt::{self, Write};

use super::Profile;
use super::chart::Palette;
use super::table::Table;
use crate::text::Escaped;

const HEAD: &str = r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin: 0; overflow-wrap: anywhere }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
section { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .6rem; text-align: right; white-space: nowrap; border-bottom: 1px solid #8883 }
tr > :first-child { padding-left: 0; text-align: left; white-space: normal; overflow-wrap: anywhere }
.bar { width: 30% }
.bar div { height: .8rem; min-width: 1px }
.key { display: inline-block; margin-right: 1.2rem; overflow-wrap: anywhere }
.key i { display: inline-block; width: .8rem; height: .8rem; margin-right: .4rem }
svg { width: 100%; font-size: 13px; fill: currentColor }
svg line { stroke: #8885 }
</style>
"#;

/// Displays text escaped for HTML, so that it is safe between tags and within quotes.
pub(super) struct Text<'a>(pub(super) &'a str);

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for character in Escaped(self.0).to_string().chars() {
            match character {
                '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(character))?,
                _ => f.write_char(character)?,
            }
        }
        Ok(())
    }
}

impl Profile {
    /// All of it as one HTML page with charts, which needs no other file and no network.
    pub fn to_html(&self) -> String {
        fmt::from_fn(|f| self.write_page(f)).to_string()
    }

    fn write_page(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = Text(&self.name);
        let palette = Palette::new(self);
        writeln!(f, "{HEAD}<title>Network profile of {name}</title>")?;
        writeln!(f, "<h1>Network profile of {name}</h1>\n<p>{}.</p>", self.summary())?;
        self.write_chart(f, &palette)?;
        for table in self.tables() {
            write_table(f, &table, &palette)?;
        }
        writeln!(f, "</html>")
    }
}

fn write_table(
    f: &mut fmt::Formatter<'_>,
    table: &Table<'_>,
    palette: &Palette<'_>,
) -> fmt::Result {
    write!(f, "<h2>{}</h2>\n<section><table>\n<tr>", table.title)?;
    for column in table.columns {
        write!(f, "<th>{column}</th>")?;
    }
    writeln!(f, "</tr>")?;
    for row in &table.rows {
        write!(f, "<tr>")?;
        for cell in &row.cells {
            write!(f, "<td>{}</td>", Text(cell))?;
        }
        if let Some(bar) = &row.bar {
            let width = bar.share * 100.0;
            let colour = palette.colour(bar.actor);
            write!(
                f,
                r#"<td class="bar"><div style="width:{width:.2}%;background:{colour}"></div></td>"#
            )?;
        }
        writeln!(f, "</tr>")?;
    }
    writeln!(f, "</table></section>")
}
