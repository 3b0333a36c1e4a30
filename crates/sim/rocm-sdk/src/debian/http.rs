//! Reading files from a mirror, over HTTP or from a folder.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use percent_encoding::percent_decode_str;
use ureq::http::{StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use crate::sdk::is_out_of_space;
use crate::{process, variable};

/// How long a server may say nothing.
const PATIENCE: Duration = Duration::from_secs(120);
/// The pause before each further attempt at a file, while none gets further than the others.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(200),
    Duration::from_secs(1),
    Duration::from_secs(4),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Found {
    Yes,
    No,
}

/// The root of a Debian archive.
#[derive(Debug)]
pub(super) enum Server {
    Folder(PathBuf),
    Http { address: String, agent: Agent },
}

impl Server {
    pub(super) fn new(address: &str) -> Result<Self> {
        let address = address.trim().trim_end_matches('/');
        if let Some(folder) = folder_at(address) {
            return Ok(Self::Folder(folder));
        }
        let uri = address.parse::<Uri>().ok();
        let Some(uri) = uri.filter(|uri| matches!(uri.scheme_str(), Some("http" | "https"))) else {
            let address = without_password(address);
            bail!(
                "`{address}` is no address of a mirror: that starts with http://, https:// or file:"
            )
        };
        let agent = Agent::config_builder()
            .user_agent(concat!("rocm-sdk/", env!("CARGO_PKG_VERSION")))
            .proxy(proxy_for(&uri)?)
            .tls_config(tls())
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE))
            .build()
            .new_agent();
        let address = address.to_owned();
        Ok(Self::Http { address, agent })
    }

    /// Copies the file at `path` into the empty `sink`, and stops once it is longer than `limit`.
    pub(super) fn copy(
        &self,
        path: &str,
        limit: u64,
        sink: &mut (impl Write + Seek),
        progress: &ProgressBar,
    ) -> Result<Found> {
        let (mut pauses, mut furthest) = (PAUSES.into_iter(), 0);
        loop {
            let error = match self.resume(path, limit, sink, progress) {
                Ok(found) => return Ok(found),
                Err(error) => error,
            };
            let received = sink.stream_position()?;
            if received > furthest {
                (pauses, furthest) = (PAUSES.into_iter(), received);
            }
            match pauses.next().filter(|_| self.may_recover_from(&error)) {
                Some(pause) => thread::sleep(pause),
                None => return Err(error.context(format!("cannot fetch {self}/{path}"))),
            }
        }
    }

    /// Goes on where `sink` ends, or starts again if the server cannot do that.
    fn resume(
        &self,
        path: &str,
        limit: u64,
        sink: &mut (impl Write + Seek),
        progress: &ProgressBar,
    ) -> Result<Found> {
        let received = sink.stream_position()?;
        let (start, body): (u64, Box<dyn Read>) = match self {
            Self::Folder(dir) => match File::open(dir.join(path)) {
                Err(error) if error.kind() == ErrorKind::NotFound && dir.is_dir() => {
                    return Ok(Found::No);
                }
                file => (0, Box::new(file?)),
            },
            Self::Http { address, agent } => {
                // Some servers take a plus for a space.
                let mut request = agent.get(format!("{address}/{}", path.replace('+', "%2B")));
                if received > 0 {
                    request = request.header("Range", format!("bytes={received}-"));
                }
                let response = match request.call() {
                    Err(ureq::Error::StatusCode(404 | 410)) => return Ok(Found::No),
                    response => response?,
                };
                let is_rest = response.status() == StatusCode::PARTIAL_CONTENT;
                let start = if is_rest { received } else { 0 };
                (start, Box::new(response.into_body().into_reader()))
            }
        };
        sink.seek(SeekFrom::Start(start))?;
        progress.dec(received - start);
        let mut body = body.take(limit.saturating_add(1).saturating_sub(start));
        io::copy(&mut body, &mut progress.wrap_write(sink))?;
        Ok(Found::Yes)
    }

    fn may_recover_from(&self, error: &anyhow::Error) -> bool {
        match error.downcast_ref() {
            Some(ureq::Error::StatusCode(code)) => matches!(code, 408 | 429 | 500..),
            _ if is_out_of_space(error) => false,
            // That is how rustls refuses a certificate.
            Some(ureq::Error::Io(error)) if error.kind() == ErrorKind::InvalidData => false,
            _ => matches!(self, Self::Http { .. }),
        }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Folder(dir) => dir.display().fmt(f),
            Self::Http { address, .. } => without_password(address).fmt(f),
        }
    }
}

/// The folder that `address` names, as an absolute path or as a `file:` address with its escapes.
fn folder_at(address: &str) -> Option<PathBuf> {
    let schemes = ["file://localhost", "file://", "file:", "copy://", "copy:"];
    let path = match schemes
        .iter()
        .find_map(|scheme| address.strip_prefix(scheme))
    {
        Some(path) => OsString::from_vec(percent_decode_str(path).collect()).into(),
        None => PathBuf::from(address),
    };
    path.is_absolute().then_some(path)
}

/// An address that is fit for a log.
fn without_password(address: &str) -> String {
    match (address.split_once("://"), address.rsplit_once('@')) {
        (Some((scheme, _)), Some((_, host))) => format!("{scheme}://{host}"),
        (None, Some((_, host))) => host.to_owned(),
        (_, None) => address.to_owned(),
    }
}

/// Trusts the system's authorities, or those of `SSL_CERT_FILE` and `SSL_CERT_DIR`.
#[allow(
    deprecated,
    reason = "ring has no post-quantum secrecy, which public files do not need, and builds far sooner"
)]
fn tls() -> TlsConfig {
    let trusted = rustls_native_certs::load_native_certs().certs;
    let trusted = trusted
        .iter()
        .map(|der| Certificate::from_der(der).to_owned());
    TlsConfig::builder()
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .root_certs(RootCerts::from(trusted))
        .build()
}

/// The proxy that curl would choose, or else apt. By itself, ureq would not look at the scheme.
fn proxy_for(uri: &Uri) -> Result<Option<Proxy>> {
    let setting = |name: &str| {
        let value = variable(name).or_else(|| variable(&name.to_uppercase()))?;
        Some(value.to_string_lossy().into_owned())
    };
    let (scheme, host) = (uri.scheme_str().unwrap_or(""), uri.host().unwrap_or(""));
    if setting("no_proxy").is_some_and(|list| is_listed(host, &list)) {
        return Ok(None);
    }
    let address = setting(&format!("{scheme}_proxy")).or_else(|| setting("all_proxy"));
    let parse = |address: String| {
        let shown = without_password(&address);
        Proxy::new(&address).with_context(|| format!("cannot use the proxy `{shown}`"))
    };
    address
        .or_else(|| apt_proxy(scheme, host))
        .map(parse)
        .transpose()
}

/// Whether the `no_proxy` list has `host`, or a domain that holds it.
fn is_listed(host: &str, list: &str) -> bool {
    let host = format!(".{}", host.trim_matches(['[', ']']).to_lowercase());
    let mut entries = list.split([',', ' ']).filter(|entry| !entry.is_empty());
    entries.any(|entry| {
        let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
        entry == "*" || host.ends_with(&format!(".{domain}"))
    })
}

fn apt_proxy(scheme: &str, host: &str) -> Option<String> {
    let mut query = Command::new("apt-config");
    query.args(["shell", "P", &format!("Acquire::{scheme}::Proxy::{host}")]);
    query.args(["P", &format!("Acquire::{scheme}::Proxy")]);
    let assignments = process::output(&mut query).ok()?;
    let mut values = assignments
        .lines()
        .filter_map(|line| line.split('\'').nth(1));
    let address = values.find(|value| !value.is_empty())?;
    (!matches!(address, "DIRECT" | "false")).then(|| address.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_hosts_and_their_domains() {
        for list in [
            "*",
            "a.example",
            "x, .a.example",
            "*.A.example",
            "m.a.example",
        ] {
            assert!(is_listed("m.a.example", list), "{list}");
        }
        for list in ["", ",", "ple", "a.example.org", "n.a.example"] {
            assert!(!is_listed("m.a.example", list), "{list}");
        }
        assert!(is_listed("[::1]", "localhost,::1"));
    }

    #[test]
    fn a_folder_is_named_by_its_path_or_by_an_address() {
        for address in [
            "/a mirror",
            "file:/a mirror/",
            "file:///a%20mirror",
            "file://localhost/a%20mirror",
            "copy:/a%20mirror",
        ] {
            assert_eq!(Server::new(address).unwrap().to_string(), "/a mirror");
        }
        assert_eq!(Server::new("/a%20b").unwrap().to_string(), "/a%20b");
        assert!(Server::new("file:relative").is_err());
    }

    #[test]
    fn a_full_disk_is_recognised() {
        let server = Server::new(env!("CARGO_MANIFEST_DIR")).unwrap();
        let mut sink = File::options().write(true).open("/dev/full").unwrap();
        let outcome = server.copy("Cargo.toml", 100, &mut sink, &ProgressBar::hidden());
        assert!(is_out_of_space(&outcome.unwrap_err()));
    }

    #[test]
    fn a_password_is_never_shown() {
        let server = Server::new("https://me:secret@a.example/debian/").unwrap();
        assert_eq!(server.to_string(), "https://a.example/debian");
        let error = Server::new("ftp://me:secret@a.example").unwrap_err();
        assert!(error.to_string().starts_with("`ftp://a.example` is no"));
    }
}
