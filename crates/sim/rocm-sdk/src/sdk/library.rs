//! The parts of the SDK, which `libraries.toml` lists with their Debian packages.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::PossibleValue;
use serde::Deserialize;

use super::clang;

/// A link to the generator's file, which `cargo package` can follow.
const LIBRARIES: &str = include_str!("../../libraries.toml");
const HIPCUB: &str = "hipcub";

/// A part of ROCm that can be unpacked by itself.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
pub struct Library {
    #[serde(skip)]
    key: String,
    /// The development packages, whose names are the same in every release. They depend on the rest.
    #[serde(default)]
    pub packages: Vec<String>,
    /// Whether it is so large that only those who ask for it get it.
    #[serde(default)]
    pub on_request: bool,
    /// The variables that it needs on the simulator.
    #[serde(default)]
    pub(crate) simulator: BTreeMap<String, String>,
}

static ALL: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let entries: BTreeMap<String, Library> =
        toml::from_str(LIBRARIES).expect("libraries.toml is well formed");
    let all = entries
        .into_iter()
        .map(|(key, rest)| Library { key, ..rest });
    // `cargo xtask lock` finds its real packages, whose names have LLVM's version in them.
    let clang = Library {
        key: clang::NAME.into(),
        packages: vec![clang::NAME.into()],
        ..Library::default()
    };
    // Headers for kernels, with rocPRIM's, and no library to bind.
    let hipcub = Library {
        key: HIPCUB.into(),
        packages: vec!["libhipcub-dev".into()],
        ..Library::default()
    };
    let all = all.filter(|library| !library.packages.is_empty());
    all.chain([clang, hipcub]).collect()
});

impl Library {
    /// Each of them.
    pub fn all() -> &'static [Self] {
        &ALL
    }

    /// HIP with hipRTC and roctx, which is always unpacked.
    pub fn hip() -> Self {
        Self::named("hip").expect("libraries.toml lists HIP")
    }

    /// The compiler of host launchers.
    pub fn clang() -> Self {
        Self::named(clang::NAME).expect("it is always listed")
    }

    /// The headers of hipCUB and rocPRIM.
    pub(crate) fn hipcub() -> Self {
        Self::named(HIPCUB).expect("it is always listed")
    }

    /// The library that a crate or a feature of this name binds.
    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name.trim_end_matches("-sys"), false).ok()
    }
}

impl ValueEnum for Library {
    fn value_variants<'a>() -> &'a [Self] {
        Self::all()
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        let listed = Self::all().iter().find(|library| *library == self)?;
        Some(PossibleValue::new(listed.key.as_str()))
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.key)
    }
}
