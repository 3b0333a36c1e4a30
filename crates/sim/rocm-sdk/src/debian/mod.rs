//! Fetching Debian's packages, with no program of Debian's and no trust in the server.
//!
//! A package is accepted on two grounds. It has the hash in the lock, so it is the very file that was
//! tested. And an index that Debian has signed lists that hash, so it is Debian's, whoever wrote the lock.

mod deb;
mod digest;
mod http;
mod index;
mod mirror;
mod openpgp;
mod progress;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail, ensure};
use indicatif::ProgressBar;

pub(crate) use self::deb::unpack;
pub(crate) use self::digest::sha256;
use self::http::{Found, Server};
use self::index::Listing;
pub use self::mirror::configured_mirror;
use self::openpgp::Keyring;
pub(crate) use self::progress::for_each;
use crate::lock::{Package, Release};
use crate::{say, variable};

/// The variable that names a keyring to use in place of the built-in one.
pub const KEYRING_VARIABLE: &str = "ROCM_SDK_KEYRING";
/// Other distributions do not have Debian's keys, so they come with us.
const DEBIAN_KEYS: &[u8] = include_bytes!("../../debian-keys.asc");
const SNAPSHOT_ARCHIVE: &str = "https://snapshot.debian.org/archive/debian";

/// Where [`fetch`] leaves `package`.
pub(crate) fn archive_in(dir: &Path, package: &Package) -> PathBuf {
    dir.join(format!("{}.deb", package.id()))
}

/// Fetches `packages` into `dir`, each from the first server that still has it.
pub(crate) fn fetch(release: &Release, packages: &[&Package], dir: &Path) -> Result<()> {
    let keyring = keyring()?;
    let mut missing = packages.to_vec();
    let mut findings = String::new();
    for address in addresses(release) {
        let server = Server::new(&address)?;
        say(format_args!("Reading the index of {server}"));
        let listing = Listing::read(&server, &release.suites, &keyring)?;
        let (listed, unlisted): (Vec<_>, Vec<_>) =
            (missing.iter()).partition(|package| listing.has(&package.sha256));
        let unlisted = Mutex::new(unlisted);
        for_each(&listed, "Fetching", |package, progress| {
            if download(&server, package, dir, progress)? == Found::No {
                unlisted.lock().expect("no holder panics").push(package);
            }
            Ok(())
        })?;
        missing = unlisted.into_inner().expect("no holder panics");
        let Some(first) = missing.first() else {
            return Ok(());
        };
        let others = match missing.len() - 1 {
            0 => String::new(),
            count => format!(" and {count} more"),
        };
        let finding = format!("{server} lacks {}{others}{}", first.id(), listing.gaps());
        say(&finding);
        findings += &format!("\n  {finding}");
    }
    ensure!(
        !findings.is_empty(),
        "there is no Debian mirror, and ROCM_SDK_SNAPSHOT is `none`: set ROCM_SDK_MIRROR to \
         the address of a mirror, or ROCM_PATH to an installed ROCm"
    );
    bail!(
        "no server has the locked packages. Set ROCM_SDK_MIRROR to one that does, or update this \
         command; in a checkout, `cargo xtask lock` locks today's versions{findings}"
    )
}

/// The mirror, if there is one, and then the snapshot archive at each of the lock's times.
fn addresses(release: &Release) -> Vec<String> {
    let archive = variable("ROCM_SDK_SNAPSHOT").unwrap_or_else(|| SNAPSHOT_ARCHIVE.into());
    let archive = archive.to_string_lossy();
    let times = release.snapshots.iter().filter(|_| archive != "none");
    let snapshots = times.map(|time| format!("{}/{time}", archive.trim_end_matches('/')));
    configured_mirror().into_iter().chain(snapshots).collect()
}

fn keyring() -> Result<Keyring> {
    let Some(path) = variable(KEYRING_VARIABLE) else {
        return Keyring::parse(DEBIAN_KEYS);
    };
    let read = || Keyring::parse(&fs::read(&path)?);
    read().with_context(|| format!("{KEYRING_VARIABLE}: cannot read {}", path.display()))
}

fn download(
    server: &Server,
    package: &Package,
    dir: &Path,
    progress: &ProgressBar,
) -> Result<Found> {
    let path = archive_in(dir, package);
    // An interrupted run may have left it.
    if digest::of_file(&path).is_ok_and(|hash| hash == package.sha256) {
        progress.inc(package.size);
        return Ok(Found::Yes);
    }
    let mut file = fs::File::create(&path).with_context(|| crate::sdk::cannot_write_to(dir))?;
    let found = server.copy(&package.path, package.size, &mut file, progress)?;
    ensure!(
        found == Found::No || digest::of_file(&path)? == package.sha256,
        "{server}/{} does not have the hash that is locked and that Debian has signed",
        package.path
    );
    Ok(found)
}
