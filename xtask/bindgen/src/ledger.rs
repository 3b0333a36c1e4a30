//! What has been read of a library, release by release.
//!
//! It is committed under `api/`, and the bindings are made from it alone. So one release can be
//! read without the others at hand, and a release stays supported once its packages are gone.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::config::{LIBRARIES_FILE, Library, Rule, Version, read_text};
use crate::item::{Item, Items};

/// One library as one release has it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reading {
    pub(crate) release: Version,
    /// The library's own version.
    pub(crate) version: String,
    pub(crate) soversion: u32,
    pub(crate) headers_sha256: String,
    /// Functions that are declared, or once were, and that the library does not export.
    pub(crate) unexported: BTreeSet<String>,
    #[serde(skip)]
    pub(crate) items: Items,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ledger {
    pub(crate) readings: BTreeMap<Version, Reading>,
}

/// A line of the file. An item that several releases share is written once.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Item(String, Vec<Version>, Item),
    Reading(Reading),
}

impl Ledger {
    pub(crate) fn load(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::parse(&read_text(path)?).with_context(|| format!("{} is damaged", path.display()))
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let mut readings = BTreeMap::new();
        for (line, number) in text.lines().zip(1..) {
            match serde_json::from_str(line).with_context(|| format!("line {number}"))? {
                Line::Reading(reading) => drop(readings.insert(reading.release, reading)),
                Line::Item(name, releases, item) => {
                    for release in releases {
                        let reading = readings.get_mut(&release);
                        let reading = reading.with_context(|| format!("no reading {release}"))?;
                        reading.items.insert(name.clone(), item.clone());
                    }
                }
            }
        }
        Ok(Self { readings })
    }

    pub(crate) fn to_text(&self) -> Result<String> {
        let mut forms = BTreeMap::<&str, Vec<(&Item, Vec<Version>)>>::new();
        for reading in self.readings.values() {
            for (name, item) in &reading.items {
                let forms = forms.entry(name).or_default();
                match forms.iter_mut().find(|(form, _)| *form == item) {
                    Some((_, releases)) => releases.push(reading.release),
                    None => forms.push((item, vec![reading.release])),
                }
            }
        }
        let items = forms.into_iter().flat_map(|(name, forms)| {
            let line =
                |(item, releases): (&Item, _)| Line::Item(name.into(), releases, item.clone());
            forms.into_iter().map(line).collect::<Vec<_>>()
        });
        let lines = self.readings.values().cloned().map(Line::Reading);
        lines
            .chain(items)
            .map(|line| Ok(serde_json::to_string(&line)? + "\n"))
            .collect()
    }

    /// Adds a reading. If its release was read before, nothing of that is lost.
    pub(crate) fn record(&mut self, library: &Library, mut new: Reading) -> Result<()> {
        if let Some(old) = self.readings.get(&new.release) {
            ensure!(
                old.version.parse::<Version>()? == new.version.parse()?,
                "{} is {} here, but ROCm {} was read with {}. If this one belongs to another \
                 release, say so under `shipped_with` in {LIBRARIES_FILE}",
                library.name,
                new.version,
                new.release,
                old.version,
            );
            for (name, was) in &old.items {
                let may_change = library.conflicts.get(name) == Some(&Rule::Newest);
                match new.items.get(name) {
                    Some(is) if may_change || is.essence() == was.essence() => {}
                    Some(is) => bail!(
                        "two builds of ROCm {} disagree on `{name}`, and a program could not \
                         tell them apart:\n  recorded: {was:?}\n  now: {is:?}",
                        new.release,
                    ),
                    None => {
                        if matches!(was, Item::Function { .. }) {
                            new.unexported.insert(name.clone());
                        }
                        new.items.insert(name.clone(), was.clone());
                    }
                }
            }
        }
        self.readings.insert(new.release, new);
        Ok(())
    }
}
