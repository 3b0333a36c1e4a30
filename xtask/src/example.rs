//! What an example of the workspace needs, so that its name is enough to run it.

use std::collections::BTreeSet;
use std::ffi::OsString;

use anyhow::Result;
use rocm_sdk::Library;

use crate::cargo::{self, Package};

#[derive(Debug)]
pub(crate) struct Example {
    package: Package,
    features: Vec<String>,
}

impl Example {
    /// The example that Cargo's `arguments` name, if the workspace has it.
    pub(crate) fn named_in(arguments: &[OsString]) -> Result<Option<Self>> {
        let Some(name) = cargo::option_value(arguments, "--example") else {
            return Ok(None);
        };
        let chosen = cargo::chosen_package(arguments);
        let packages = cargo::metadata()?.packages.into_iter();
        Ok(packages
            .filter(|package| chosen.is_none_or(|chosen| chosen == package.name))
            .find_map(|package| Self::of(package, name)))
    }

    fn of(package: Package, name: &str) -> Option<Self> {
        let mut targets = package.targets.iter();
        let example = targets.find(|target| target.name == name && target.kind == ["example"])?;
        let features = example.required_features.clone();
        Some(Self { package, features })
    }

    /// What to tell Cargo besides the user's `arguments`.
    pub(crate) fn cargo_arguments(&self, arguments: &[OsString]) -> Vec<String> {
        let package = cargo::chosen_package(arguments)
            .is_none()
            .then(|| format!("--package={}", self.package.name));
        let features = self.features.iter().map(|f| format!("--features={f}"));
        package.into_iter().chain(features).collect()
    }

    /// HIP, and the libraries that its package, its required features and theirs are named after.
    pub(crate) fn libraries(&self) -> Vec<Library> {
        let mut names = BTreeSet::from([self.package.name.as_str()]);
        let mut pending = Vec::from_iter(self.features.iter().map(String::as_str));
        while let Some(feature) = pending.pop() {
            let dependency = feature.trim_start_matches("dep:").split('/').next();
            if names.insert(feature) {
                let implied = self.package.features.get(feature).into_iter().flatten();
                pending.extend(implied.map(String::as_str).chain(dependency));
            }
        }
        let named = names.into_iter().filter_map(Library::named);
        named.chain([Library::hip()]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn example(name: &str) -> Example {
        let package = serde_json::json!({
            "name": "rocm",
            "features": {
                "default": ["rccl"],
                "model": ["hipblaslt", "dep:rocblas", "rocrand/half", "miopen?/half"],
                "hipblaslt": ["dep:hipblaslt"],
            },
            "targets": [
                { "name": "plain", "kind": ["example"] },
                { "name": "large", "kind": ["example"], "required-features": ["model"] },
            ],
        });
        Example::of(serde_json::from_value(package).unwrap(), name).unwrap()
    }

    #[test]
    fn only_the_libraries_of_its_required_features_are_needed() {
        let libraries =
            |name| Vec::from_iter(example(name).libraries().iter().map(Library::to_string));
        assert_eq!(libraries("plain"), ["hip"]);
        assert_eq!(
            libraries("large"),
            ["hipblaslt", "rocblas", "rocrand", "hip"]
        );
    }

    #[test]
    fn cargo_is_told_the_package_once_and_the_features() {
        let example = example("large");
        assert_eq!(
            example.cargo_arguments(&[]),
            ["--package=rocm", "--features=model"]
        );
        assert_eq!(
            example.cargo_arguments(&["-procm".into()]),
            ["--features=model"]
        );
    }
}
