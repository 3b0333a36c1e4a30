//! What Debian vouches for: a suite's signed `InRelease` has the hash of its index, and that has the
//! hash of each package.
//!
//! An index is accepted however old it is. An old one cannot bring in an old package, as the lock
//! chooses the files, and those of the snapshot archive have all expired.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Cursor};

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;

use super::http::{Found, Server};
use super::openpgp::{Keyring, Verdict};
use super::{KEYRING_VARIABLE, deb, progress, sha256};
use crate::variable;

const INDEX_DIR: &str = "main/binary-amd64";
/// Debian's largest `InRelease` is a fiftieth of this.
const LONGEST_RELEASE: u64 = 10 << 20;

/// The hashes of the packages that a server's signed indexes list.
#[derive(Debug, Default)]
pub(super) struct Listing {
    hashes: HashSet<String>,
    /// Why some suites add nothing.
    gaps: Vec<String>,
}

impl Listing {
    pub(super) fn read(server: &Server, suites: &[String], keyring: &Keyring) -> Result<Self> {
        let mut listing = Self::default();
        for suite in suites {
            (listing.add(server, suite, keyring)).with_context(|| {
                format!(
                    "cannot read Debian {suite} from {server} (ROCM_SDK_MIRROR chooses a mirror)"
                )
            })?;
        }
        Ok(listing)
    }

    pub(super) fn has(&self, sha256: &str) -> bool {
        self.hashes.contains(sha256)
    }

    /// Why suites were passed over, to end a sentence with.
    pub(super) fn gaps(&self) -> String {
        String::from_iter(self.gaps.iter().map(|gap| format!("; {gap}")))
    }

    fn add(&mut self, server: &Server, suite: &str, keyring: &Keyring) -> Result<()> {
        let path = format!("dists/{suite}/InRelease");
        let Some(signed) = get(server, &path, LONGEST_RELEASE, &ProgressBar::hidden())? else {
            self.gaps.push(format!("it has no {suite}"));
            return Ok(());
        };
        let release = match keyring.verify(&signed).context("cannot read InRelease")? {
            Verdict::Signed(text) => text,
            Verdict::Altered => bail!("InRelease has been changed since it was signed"),
            Verdict::UnknownKey if variable(KEYRING_VARIABLE).is_some() => {
                bail!("InRelease is not signed by a key in {KEYRING_VARIABLE}")
            }
            // Debian will move on to keys that we do not have. Its snapshots keep the old signatures.
            Verdict::UnknownKey => {
                let gap = format!("its {suite} is not signed by a key that this command knows");
                self.gaps
                    .push(format!("{gap} ({KEYRING_VARIABLE} names others)"));
                return Ok(());
            }
        };
        let index = fetch_index(server, suite, &release)?;
        for line in BufReader::new(deb::decompress(&*index)?).split(b'\n') {
            if let Some(hash) = line?.strip_prefix(b"SHA256: ") {
                self.hashes.insert(String::from_utf8_lossy(hash).into());
            }
        }
        Ok(())
    }
}

/// The compressed index of which `release` has the hash.
fn fetch_index(server: &Server, suite: &str, release: &str) -> Result<Vec<u8>> {
    let name = format!("{INDEX_DIR}/Packages.xz");
    let files = release
        .lines()
        .skip_while(|line| *line != "SHA256:")
        .skip(1);
    let mut files = files.take_while(|line| line.starts_with(' '));
    let (hash, size) = files
        .find_map(
            |line| match line.split_whitespace().collect::<Vec<_>>()[..] {
                [hash, size, file] if file == name => Some((hash, size.parse().ok()?)),
                _ => None,
            },
        )
        .with_context(|| format!("InRelease has no SHA-256 of {name}"))?;

    // The name that holds the hash stays right while a mirror is being updated.
    let has_hashed_names = release.lines().any(|line| line == "Acquire-By-Hash: yes");
    let hashed = has_hashed_names.then(|| format!("{INDEX_DIR}/by-hash/SHA256/{hash}"));
    let progress = progress::bar("Reading", size)?;
    for file in hashed.iter().chain([&name]) {
        if let Some(index) = get(server, &format!("dists/{suite}/{file}"), size, &progress)? {
            let is_signed = sha256(&index) == hash;
            ensure!(is_signed, "{name} does not have the hash that is signed");
            return Ok(index);
        }
    }
    bail!("there is no {name}")
}

fn get(server: &Server, path: &str, limit: u64, progress: &ProgressBar) -> Result<Option<Vec<u8>>> {
    let mut bytes = Cursor::new(Vec::new());
    let found = server.copy(path, limit, &mut bytes, progress)?;
    Ok((found == Found::Yes).then(|| bytes.into_inner()))
}
