//! A certificate authority that lasts for one run, and that only a throw-away profile trusts.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use onrep::quic::Identity;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use tempfile::TempDir;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// The authority's certificate, and one that it has issued for 127.0.0.1.
pub struct Authority(TempDir);

impl Authority {
    pub fn new() -> Result<Self> {
        let mut root = params("onrep test authority", &[])?;
        root.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        root.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let root = CertifiedIssuer::self_signed(root, KeyPair::generate()?)?;

        let mut server = params("onrep test server", &["127.0.0.1".into()])?;
        server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let server = server.signed_by(&key, &root)?;

        let authority = Self(tempfile::tempdir()?);
        fs::write(authority.file("root.pem"), root.pem())?;
        fs::write(authority.file("server.pem"), server.pem())?;
        fs::write(authority.file("key.pem"), key.serialize_pem())?;
        Ok(authority)
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The identity of a server on 127.0.0.1.
    pub fn identity(&self) -> Identity {
        Identity::from_pem_files(self.file("server.pem"), self.file("key.pem")).unwrap()
    }

    /// Makes an NSS database in `folder` that trusts the authority.
    pub fn install_in(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let root = self.file("root.pem");
        certutil(folder, &["-N", "--empty-password"].map(OsStr::new))?;
        let add = ["-A", "-n", "onrep", "-t", "C,,", "-i"].map(OsStr::new);
        certutil(folder, &[&add[..], &[root.as_os_str()]].concat())
    }
}

fn params(name: &str, hosts: &[String]) -> Result<CertificateParams> {
    let mut params = CertificateParams::new(hosts)?;
    params.distinguished_name.push(DnType::CommonName, name);
    params.not_before = (SystemTime::now() - DAY).into();
    // Too long for a browser to pin, so only the authority can be why it is accepted.
    params.not_after = (SystemTime::now() + 40 * DAY).into();
    Ok(params)
}

fn certutil(folder: &Path, arguments: &[&OsStr]) -> Result<()> {
    let output = Command::new("certutil")
        .args(["-d", &format!("sql:{}", folder.display())])
        .args(arguments)
        .output()
        .context("cannot run NSS's certutil: install it, from libnss3-tools on Debian")?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "certutil failed: {complaint}");
    Ok(())
}
