//! The dates of a certificate, and when to tell its operator about them.

use std::time::{Duration, SystemTime};

use yasna::tags::TAG_UTCTIME;
use yasna::{ASN1Result, BERReader, Tag};

/// The warning starts this long before the end. Renewal tools act with a third of a certificate's
/// life left, so for a short-lived one it starts with a sixth left.
const NOTICE: Duration = Duration::from_secs(14 * 24 * 3600);

#[derive(Clone, Copy, Debug)]
pub struct Validity {
    pub not_before: SystemTime,
    pub not_after: SystemTime,
}

impl Validity {
    /// Reads the dates from a certificate in DER form, as RFC 5280 section 4.1 lays it out. rustls
    /// checks them only as a client, and does not tell them.
    pub fn of(certificate: &[u8]) -> ASN1Result<Self> {
        yasna::parse_der(certificate, |reader| {
            reader.read_sequence(|certificate| {
                let validity = certificate.next().read_sequence(|fields| {
                    fields.read_optional(|version| {
                        version.read_tagged(Tag::context(0), |number| number.read_der())
                    })?;
                    for _field in ["serial number", "signature algorithm", "issuer"] {
                        fields.next().read_der()?;
                    }
                    let validity = fields.next().read_sequence(|dates| {
                        let not_before = read_time(dates.next())?;
                        Ok(Self { not_before, not_after: read_time(dates.next())? })
                    })?;
                    while fields.read_optional(|field| field.read_der())?.is_some() {}
                    Ok(validity)
                })?;
                while certificate.read_optional(|field| field.read_der())?.is_some() {}
                Ok(validity)
            })
        })
    }

    /// From 1970 to the end of 9999, which is how RFC 5280 writes "no end".
    pub fn unlimited() -> Self {
        let not_before = SystemTime::UNIX_EPOCH;
        Self { not_before, not_after: not_before + Duration::from_secs(253_402_300_799) }
    }

    /// What is wrong at `now`, or soon will be.
    pub fn problem(&self, now: SystemTime) -> Option<String> {
        if let Ok(wait) = self.not_before.duration_since(now) {
            return Some(format!("is not valid for another {}", rounded(wait)));
        }
        let life = self.not_after.duration_since(self.not_before).unwrap_or_default();
        match self.not_after.duration_since(now) {
            Ok(left) if left > NOTICE.min(life / 6) => None,
            Ok(left) => Some(format!("expires in {}", rounded(left))),
            Err(past) => Some(format!("expired {} ago", rounded(past.duration()))),
        }
    }
}

fn read_time(reader: BERReader<'_, '_>) -> ASN1Result<SystemTime> {
    let time = match reader.lookahead_tag()? {
        TAG_UTCTIME => *reader.read_utctime()?.datetime(),
        _ => *reader.read_generalized_time()?.datetime(),
    };
    // Some systems cannot hold a time long before 1970.
    let seconds = u64::try_from(time.unix_timestamp()).unwrap_or(0);
    Ok(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds))
}

fn rounded(time: Duration) -> String {
    match time.as_secs() / 60 {
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} hours", minutes / 60),
        minutes => format!("{} days", minutes / 1440),
    }
}
