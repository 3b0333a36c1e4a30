//! Works out every file that the generator answers for, and compares them with the checkout.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use crate::config::{Config, HIP, Library, Version, read_text};
use crate::emit::{Emitter, NOTICE};
use crate::ledger::Ledger;
use crate::merge::{Api, Shared, merge};

/// The files that a new sys crate starts with. Once they exist they are edited by hand.
const TEMPLATES: [(&str, &str); 4] = [
    ("Cargo.toml", include_str!("../templates/Cargo.toml.in")),
    ("README.md", include_str!("../templates/README.md.in")),
    ("build.rs", include_str!("../templates/build.rs.in")),
    ("src/lib.rs", include_str!("../templates/lib.rs.in")),
];

/// Contents by path, relative to the workspace.
pub(crate) type Files = BTreeMap<PathBuf, String>;

pub(crate) struct Workspace {
    root: PathBuf,
    pub(crate) config: Config,
    pub(crate) ledgers: BTreeMap<String, Ledger>,
}

impl Workspace {
    pub(crate) fn load(root: &Path) -> Result<Self> {
        let config = Config::load(root)?;
        let ledgers = config.libraries.keys().map(|key| {
            let ledger = Ledger::load(&root.join(ledger_path(key)))?;
            Ok((key.clone(), ledger))
        });
        Ok(Self {
            root: root.to_owned(),
            ledgers: ledgers.collect::<Result<_>>()?,
            config,
        })
    }

    /// The files that differ from the checkout's, as they should be.
    pub(crate) fn changes(&self) -> Result<Files> {
        let mut files = self.pinned_manifests()?;
        for (key, library) in &self.config.libraries {
            let own = self.sys_crate(key, library);
            files.extend(own.with_context(|| library.name.clone())?);
        }
        let loader = Path::new("crates/rocm-loader/src");
        files.insert(loader.join("releases.rs"), self.releases()?);
        files.insert(loader.join("components.rs"), self.components()?);
        let doctor = Path::new("crates/cargo-rocm/src/doctor");
        files.insert(doctor.join("version_calls.rs"), self.version_calls());
        files.retain(|path, text| self.current(path).as_ref() != Some(text));
        Ok(files)
    }

    pub(crate) fn write(&self, files: &Files) -> Result<()> {
        for (path, text) in files {
            let path = self.root.join(path);
            let dir = path.parent().context("a file with no folder")?;
            // A ledger may be the only record of a release, so no file is ever half written.
            let partial = path.with_extension("partial");
            std::fs::create_dir_all(dir)
                .and_then(|()| std::fs::write(&partial, text))
                .and_then(|()| std::fs::rename(&partial, &path))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }

    fn current(&self, path: &Path) -> Option<String> {
        read_text(&self.root.join(path)).ok()
    }

    /// What the sys crate of `key` defines itself, and what it may take from other sys crates.
    fn api(&self, key: &str) -> Result<(Api, Shared)> {
        let library = &self.config.libraries[key];
        let mut shared = Shared::new();
        for base in library.bases() {
            let (api, _) = self.api(base).with_context(|| base.to_owned())?;
            shared.extend(api.into_keys().map(|name| (name, base.to_owned())));
        }
        Ok((merge(library, &self.ledgers[key], &shared)?, shared))
    }

    fn sys_crate(&self, key: &str, library: &Library) -> Result<Files> {
        let ledger = &self.ledgers[key];
        ensure!(!ledger.readings.is_empty(), "no install with it was read");
        let (api, shared) = &self.api(key)?;
        let emitter = Emitter {
            config: &self.config,
            key,
            library,
            ledger,
            hip_ledger: &self.ledgers[HIP],
            api,
            shared,
        };
        let dir = PathBuf::from(format!("crates/{key}-sys"));
        let generated = dir.join("src/generated");
        let mut files: Files = (emitter.files()?.into_iter())
            .map(|(name, text)| (generated.join(name), text))
            .collect();

        files.insert(ledger_path(key), ledger.to_text()?);
        for (name, template) in TEMPLATES {
            // A build script does nothing but link.
            let is_wanted = name != "build.rs" || library.clashes_on.is_none();
            if is_wanted && self.current(&dir.join(name)).is_none() {
                files.insert(dir.join(name), self.fill(template, key, library));
            }
        }
        Ok(files)
    }

    fn fill(&self, template: &str, key: &str, library: &Library) -> String {
        let for_bases = |text: &str| -> String {
            let lines = library.bases().map(|base| text.replace("BASE", base));
            lines.collect()
        };
        let pin = format!(
            "PIN = [{}\"rocm-build/PIN\", \"rocm-loader/PIN\"]\n",
            for_bases("\"BASE-sys/PIN\", ")
        );
        let link = for_bases("\"BASE-sys/link\", ");
        let releases = self.config.releases.keys();
        let pins: String = releases.map(|r| pin.replace("PIN", &r.feature())).collect();
        template
            .replace("{key}", key)
            .replace("{component}", &key.to_uppercase())
            .replace("{name}", &library.name)
            .replace("{about}", &library.about)
            .replace("{link}", link.trim_end_matches(", "))
            .replace("{dependencies}", &for_bases("BASE-sys.workspace = true\n"))
            .replace("{pins}", &pins)
    }

    /// Every crate's manifest, with a feature for each release if it has one for any.
    fn pinned_manifests(&self) -> Result<Files> {
        let mut files = Files::new();
        for entry in std::fs::read_dir(self.root.join("crates"))? {
            let path = Path::new("crates")
                .join(entry?.file_name())
                .join("Cargo.toml");
            if let Some(manifest) = self.current(&path) {
                files.insert(
                    path,
                    with_pins(manifest, self.config.releases.keys().copied())?,
                );
            }
        }
        Ok(files)
    }

    fn releases(&self) -> Result<String> {
        let [mut read, mut named, mut features] = [const { String::new() }; 3];
        for (name, release) in &self.config.releases {
            let Version { major, minor } = release.hip;
            let hip = format!("HipVersion::new({major}, {minor})");
            let line = format!("    Release {{ name: \"{name}\", hip: {hip} }},\n");
            if self.ledgers[HIP].readings.contains_key(name) {
                read += &line;
            }
            named += &line;
            writeln!(features, "    cfg!(feature = \"{}\"),", name.feature())?;
        }
        Ok(format!(
            "{NOTICE}\nuse crate::{{HipVersion, Release}};\n\n\
             /// The releases whose headers were read.\n\
             pub(crate) const RELEASES: &[Release] = &[\n{read}];\n\n\
             /// The releases whose HIP version is known, read or not.\n\
             pub(crate) const NAMED: &[Release] = &[\n{named}];\n\n\
             /// For each of [`NAMED`], whether its feature is on.\n\
             pub(crate) const FEATURES: &[bool] = &[\n{features}];\n"
        ))
    }

    fn components(&self) -> Result<String> {
        let mut out = format!(
            "{NOTICE}\n//! The libraries that have bindings.\n\n\
             use crate::component::{{Component, Soversions}};\n"
        );
        let hip = &self.config.libraries[HIP];
        for (key, library) in &self.config.libraries {
            let readings = self.ledgers[key].readings.values();
            let read = readings.map(|r| (self.config.hip_of(r.release).major, r.soversion));
            let pairs: BTreeSet<_> = read.chain(library.soversions.iter().copied()).collect();
            let soversions = if library.version.header == hip.version.header {
                "OfHip".to_owned()
            } else {
                format!("Own(&{:?})", Vec::from_iter(pairs))
            };
            let Library {
                name,
                about,
                stem,
                anchor,
                ..
            } = library;
            let clash = library.clashes_on.as_ref();
            let apart = clash.map(|clash| format!("\n        .kept_apart({anchor:?}, {clash:?})"));
            writeln!(
                out,
                "\n/// {name}, {about}.\npub static {}: Component =\n    \
                 Component::new({name:?}, {stem:?}, Soversions::{soversions}, {}){};",
                key.to_uppercase(),
                component_list(&library.needs),
                apart.unwrap_or_default(),
            )?;
        }
        let all = component_list(self.config.libraries.keys());
        writeln!(
            out,
            "\n/// All of them.\npub static ALL: &[&Component] = {all};"
        )?;
        Ok(out)
    }

    fn version_calls(&self) -> String {
        let rows = self.config.libraries.iter().filter_map(|(key, library)| {
            let (component, (function, reply)) =
                (key.to_uppercase(), library.version_call.as_ref()?);
            Some(format!(
                "    (&components::{component}, {function:?}, Reply::{reply}),\n"
            ))
        });
        format!(
            "{NOTICE}\nuse rocm_loader::{{Component, components}};\n\n\
             use super::libraries::Reply;\n\n\
             /// The function with which each library states its version.\n\
             pub(super) static VERSION_CALLS: &[(&Component, &str, Reply)] = &[\n{}];\n",
            String::from_iter(rows)
        )
    }
}

pub(crate) fn ledger_path(key: &str) -> PathBuf {
    format!("xtask/bindgen/api/{key}.jsonl").into()
}

fn component_list<'a>(keys: impl IntoIterator<Item = &'a String>) -> String {
    let names = keys
        .into_iter()
        .map(|key| format!("&{}", key.to_uppercase()));
    format!("&[{}]", names.collect::<Vec<_>>().join(", "))
}

/// Gives each release the feature that the one before it has, with the name changed.
fn with_pins(mut manifest: String, releases: impl Iterator<Item = Version>) -> Result<String> {
    let features: Vec<_> = releases.map(Version::feature).collect();
    let definition = |feature| Regex::new(&format!(r"(?m)^{feature} = \[[^\]]*\]\n"));
    for (previous, feature) in features.iter().zip(&features[1..]) {
        if !definition(feature)?.is_match(&manifest)
            && let Some(model) = definition(previous)?.find(&manifest)
        {
            let (end, copy) = (model.end(), model.as_str().replace(previous, feature));
            manifest.insert_str(end, &copy);
        }
    }
    Ok(manifest)
}
