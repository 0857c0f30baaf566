//! A recording's text. Compression and encoding are told from its first bytes, never its name.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use flate2::read::MultiGzDecoder;

/// A small file can unpack to more than any memory.
const MAX_UNPACKED: u64 = 1 << 30;

/// The file unpacked, without a byte order mark, and in UTF-8 if it was in UTF-16.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    let bytes = std::fs::read(path).map_err(Into::into).and_then(unpack).and_then(decode);
    bytes.with_context(|| format!("cannot read {}", path.display()))
}

fn unpack(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if !bytes.starts_with(&[0x1f, 0x8b]) {
        return Ok(bytes);
    }
    let mut plain = Vec::new();
    let mut decoder = MultiGzDecoder::new(&bytes[..]).take(MAX_UNPACKED + 1);
    decoder.read_to_end(&mut plain).context("its gzip data is damaged or cut short")?;
    ensure!(plain.len() as u64 <= MAX_UNPACKED, "it unpacks to over 1 GiB; split the recording");
    Ok(plain)
}

fn decode(bytes: Vec<u8>) -> Result<Vec<u8>> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match &bytes[..] {
        [0xef, 0xbb, 0xbf, rest @ ..] => return Ok(rest.to_vec()),
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        _ => return Ok(bytes),
    };
    let (pairs, odd) = rest.as_chunks();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    let text = text.ok().filter(|_| odd.is_empty());
    Ok(text.context("its UTF-16 is damaged; save it as UTF-8")?.into_bytes())
}
