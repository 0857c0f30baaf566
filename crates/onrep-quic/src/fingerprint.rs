//! The names of exact certificates. Their text forms always parse back to them.

use std::fmt;
use std::str::FromStr;

use crate::error::Error;

/// The SHA-256 of a certificate in DER form.
///
/// It prints as 64 hex digits. Parsing also accepts capitals and the colons that OpenSSL prints.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fingerprint(pub(crate) [u8; 32]);

#[cfg(not(target_family = "wasm"))]
impl Fingerprint {
    pub(crate) fn of(certificate: &[u8]) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
        Self(bytes)
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fingerprint({self})")
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let digits = text.trim().chars().filter(|c| *c != ':').map(|c| c.to_digit(16));
        let digits = digits.collect::<Option<Vec<_>>>().filter(|digits| digits.len() == 64);
        let digits = digits.ok_or_else(|| Error::Fingerprint(text.to_owned()))?;
        Ok(Self(std::array::from_fn(|i| (digits[2 * i] << 4 | digits[2 * i + 1]) as u8)))
    }
}

/// The fingerprints of all the certificates that a server may show. There is at least one.
///
/// It prints with commas between them. Parsing also accepts spaces and line ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fingerprints(pub(crate) Vec<Fingerprint>);

impl Fingerprints {
    /// Each of them.
    pub fn as_slice(&self) -> &[Fingerprint] {
        &self.0
    }
}

impl From<Fingerprint> for Fingerprints {
    fn from(fingerprint: Fingerprint) -> Self {
        Self(vec![fingerprint])
    }
}

impl fmt::Display for Fingerprints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each: Vec<_> = self.0.iter().map(Fingerprint::to_string).collect();
        f.write_str(&each.join(","))
    }
}

impl FromStr for Fingerprints {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let each = text.split(|c: char| c == ',' || c.is_whitespace()).filter(|it| !it.is_empty());
        let all = each.map(str::parse).collect::<Result<Vec<_>, _>>()?;
        if all.is_empty() { Err(Error::Fingerprint(text.to_owned())) } else { Ok(Self(all)) }
    }
}
