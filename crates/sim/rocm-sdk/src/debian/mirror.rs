//! Finding the Debian mirror that the user or the host has chosen.

use std::fs;
use std::path::Path;

use crate::variable;

/// What a source may call the host's release, beside its code name.
const ALIASES: [&str; 5] = ["oldstable", "stable", "testing", "unstable", "sid"];
/// How apt lets one write `Enabled: no`.
const OFF: [&str; 6] = ["no", "false", "off", "without", "disable", "0"];

/// The address in `ROCM_SDK_MIRROR`, or else that of the host's own Debian mirror. `none` is neither.
pub fn configured_mirror() -> Option<String> {
    let chosen = variable("ROCM_SDK_MIRROR").map(|address| address.to_string_lossy().into_owned());
    let mirror = chosen.or_else(|| of_host(Path::new("/")));
    mirror.filter(|address| address != "none")
}

/// One of apt's sources of binary packages.
#[derive(Debug)]
struct Source {
    address: String,
    suites: Vec<String>,
    components: Vec<String>,
}

/// A file's text, without a byte order mark. A comment in another encoding does not spoil the rest.
fn read(file: &Path) -> Option<String> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

fn of_host(root: &Path) -> Option<String> {
    let code_name = debian_code_name(&read(&root.join("etc/os-release"))?)?;
    let parts = fs::read_dir(root.join("etc/apt/sources.list.d"));
    let mut files = Vec::from_iter(
        parts
            .into_iter()
            .flatten()
            .flatten()
            .map(|file| file.path()),
    );
    files.sort();
    files.insert(0, root.join("etc/apt/sources.list"));

    let is_release = |suite: &String| *suite == code_name || ALIASES.contains(&suite.as_str());
    let addresses = (files.iter().flat_map(|file| sources_in(file)))
        .filter(|source| source.components.iter().any(|name| name == "main"))
        .filter(|source| source.suites.iter().any(is_release))
        .filter_map(|source| resolve(root, source.address));
    // Other vendors name their suites and components as Debian does, but seldom their folder.
    addresses.min_by_key(|address| !address.trim_end_matches('/').ends_with("/debian"))
}

/// The release of Debian that the host is, or is made from. Ubuntu's archive is not Debian's.
fn debian_code_name(os_release: &str) -> Option<String> {
    let field = |name: &str| {
        let mut lines = os_release.lines();
        let value = lines.find_map(|line| line.strip_prefix(name)?.strip_prefix('='))?;
        Some(value.trim_matches(['"', '\'']).to_owned())
    };
    match field("ID")?.as_str() {
        "debian" => Some(field("VERSION_CODENAME").unwrap_or_default()),
        _ => field("DEBIAN_CODENAME"),
    }
}

/// Debian's cloud images name a file that lists mirrors.
fn resolve(root: &Path, address: String) -> Option<String> {
    let Some(list) = address.strip_prefix("mirror+file:") else {
        let mut schemes = ["http:", "https:", "file:", "copy:"].into_iter();
        return schemes.any(|s| address.starts_with(s)).then_some(address);
    };
    let list = read(&root.join(list.trim_start_matches('/')))?;
    let mut lines = list.lines().filter(|line| !line.starts_with('#'));
    Some(
        lines
            .find_map(|line| line.split_whitespace().next())?
            .into(),
    )
}

fn sources_in(file: &Path) -> Vec<Source> {
    let text = read(file).unwrap_or_default();
    let lines = text
        .lines()
        .filter(|line| !line.trim_start().starts_with('#'));
    let lines = Vec::from_iter(lines);
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("list") => lines.into_iter().filter_map(from_line).collect(),
        Some("sources") => {
            let stanzas = lines.split(|line| line.trim().is_empty());
            stanzas.filter_map(from_stanza).collect()
        }
        _ => Vec::new(),
    }
}

/// Reads `deb [OPTIONS] ADDRESS SUITE COMPONENT...`.
fn from_line(line: &str) -> Option<Source> {
    let (kind, rest) = line.trim().split_once(char::is_whitespace)?;
    let rest = rest.split('#').next()?.trim_start();
    let rest = match rest.strip_prefix('[') {
        Some(options) => options.split_once(']')?.1,
        None => rest,
    };
    let mut words = rest.split_whitespace().map(str::to_owned);
    (kind == "deb").then_some(Source {
        address: words.next()?,
        suites: vec![words.next()?],
        components: words.collect(),
    })
}

fn from_stanza(lines: &[&str]) -> Option<Source> {
    let field = |name: &str| {
        // An indented line goes on with the field above it.
        let fields = lines.chunk_by(|_, next| next.starts_with([' ', '\t']));
        let fields = Vec::from_iter(fields.map(|lines| lines.join(" ")));
        let fields = fields.iter().filter_map(|field| field.split_once(':'));
        let values = fields.filter(|(key, _)| key.trim().eq_ignore_ascii_case(name));
        let words = values.flat_map(|(_, value)| value.split_whitespace());
        Vec::from_iter(words.map(str::to_owned))
    };
    let is_off = |word: &String| OFF.contains(&word.to_lowercase().as_str());
    let is_used =
        !field("Enabled").iter().any(is_off) && field("Types").iter().any(|kind| kind == "deb");
    is_used.then_some(Source {
        address: field("URIs").into_iter().next()?,
        suites: field("Suites"),
        components: field("Components"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const DEBIAN: (&str, &str) = ("os-release", "ID=debian\nVERSION_CODENAME=\"trixie\"\n");

    fn mirror(files: &[(&str, &str)]) -> Option<String> {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join("etc").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        of_host(root.path())
    }

    #[test]
    fn debians_own_archive_is_told_from_the_others_in_a_list() {
        let list = "# deb http://old.example/debian trixie main\n\
            deb-src http://source.example/debian trixie main\n\
            deb http://vendor.example/apt stable main\n\
            deb http://vendor.example/linux/debian trixie stable\n\
            deb http://security.example/debian trixie-security main\n\
            deb\t[ arch=amd64 signed-by=/k ] http://a.example/debian/ trixie contrib main # ours\r\n";
        let found = mirror(&[DEBIAN, ("apt/sources.list", list)]);
        assert_eq!(found.unwrap(), "http://a.example/debian/");
    }

    #[test]
    fn stanzas_and_lists_of_mirrors_are_read() {
        let stanzas = "Types: deb\nURIs: http://off.example/debian\nSuites: trixie\n\
            Components: main\nEnabled: no\n\n\
            Types: deb deb-src\n# A comment\nURIs: mirror+file:///etc/apt/mirrors/debian.list\n\
            Suites: trixie trixie-updates\nComponents: main\n";
        let found = mirror(&[
            DEBIAN,
            (
                "apt/sources.list.d/a.list.bak",
                "deb http://b.example/debian sid main",
            ),
            ("apt/sources.list.d/debian.sources", stanzas),
            (
                "apt/mirrors/debian.list",
                "# A comment\nhttps://a.example/debian\tpriority:1",
            ),
        ]);
        assert_eq!(found.unwrap(), "https://a.example/debian");
    }

    #[test]
    fn stanzas_are_read_however_they_were_saved() {
        let stanzas = "Types: deb\nURIs:\n http://a.example/debian\nSuites: trixie-updates\n\
            # A comment\n\ttrixie\ncomponents: main\nSigned-By:\n -----BEGIN\n .\n Enabled: no\n";
        let off = "Types: deb\nURIs: http://off.example/debian\nSuites: trixie\n\
            Components: main\nEnabled: False\n\n";
        for text in [
            stanzas.to_owned(),
            format!("\u{feff}{stanzas}"),
            [off, stanzas].concat().replace('\n', "\r\n"),
        ] {
            let found = mirror(&[DEBIAN, ("apt/sources.list.d/debian.sources", &text)]);
            assert_eq!(found.unwrap(), "http://a.example/debian", "{text}");
        }
    }

    #[test]
    fn a_comment_need_not_be_utf8() {
        let file = tempfile::NamedTempFile::with_suffix(".list").unwrap();
        fs::write(&file, b"# Z\xfcrich\ndeb http://a.example/debian sid main").unwrap();
        assert_eq!(sources_in(file.path()).len(), 1);
    }

    #[test]
    fn other_distributions_have_none() {
        let ubuntu = (
            "os-release",
            "ID=ubuntu\nID_LIKE=debian\nVERSION_CODENAME=noble",
        );
        let list =
            "deb http://a.example/ubuntu noble main\ndeb http://b.example/debian stable main";
        assert_eq!(mirror(&[ubuntu, ("apt/sources.list", list)]), None);
        assert_eq!(mirror(&[("os-release", "ID=fedora")]), None);
        assert_eq!(mirror(&[]), None);
    }
}
