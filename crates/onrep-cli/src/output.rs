//! Standard output. `println!` panics when it cannot write, so nothing uses it.

use std::io::{self, BufWriter, ErrorKind, Write};

use anyhow::{Result, bail};

/// Lets `write` print, and turns a failure into an error that names the cure.
pub(crate) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == ErrorKind::BrokenPipe => {
            bail!("the pipe was closed before the output ended; send it to a file to get all of it")
        }
        Err(error) => bail!("cannot write the output: {error}; send it somewhere else"),
    }
}

/// A count with its noun, which must take `s` in the plural: "1 call", "1,200 calls".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count))
}

/// A number with commas between its thousands.
pub(crate) fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}
