//! Other people's crates, fetched from crates.io and checked against a pinned hash.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub(crate) struct Crate {
    name: &'static str,
    version: &'static str,
    sha256: &'static str,
}

pub(crate) const CANDLE: Crate = Crate {
    name: "candle-kernels",
    version: "0.11.1",
    sha256: "8dc057aec95c3b1a0e595227cd039c1436da596f79ccc9e025ba17d070315851",
};

pub(crate) const DFDX: Crate = Crate {
    name: "dfdx",
    version: "0.13.0",
    sha256: "c6dbcb8a7363d8b434ca20bd3808ab9f6ee77e6916ca1d511f8e3c725d0b340e",
};

pub(crate) const MISTRALRS_QUANT: Crate = Crate {
    name: "mistralrs-quant",
    version: "0.8.1",
    sha256: "980715493d252e9aaf0779c4c101576d67ef4dd9812bfd77a54987f6f17526f4",
};

impl Crate {
    pub(crate) fn folder_name(&self) -> String {
        format!("{}-{}", self.name, self.version)
    }

    /// The folder with its files. It is the same in every run, so that the kernel cache serves the next.
    pub(crate) fn unpack(&self) -> PathBuf {
        let parent = Path::new(env!("CARGO_TARGET_TMPDIR"));
        let folder = parent.join(self.folder_name());
        if !folder.is_dir() {
            let scratch = tempfile::tempdir_in(parent).unwrap();
            let mut tar = Command::new("tar");
            run(tar.arg("-xf").arg(self.archive()).current_dir(&scratch));
            // Another test may have been quicker.
            let moved = fs::rename(scratch.path().join(self.folder_name()), &folder);
            assert!(folder.is_dir(), "{moved:?}");
        }
        folder
    }

    fn archive(&self) -> PathBuf {
        // This downloads the crate alone, by way of whatever mirror Cargo is set up for.
        let package = format!("{}@{}", self.name, self.version);
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["info", "--registry=crates-io", &package]);
        run(cargo.current_dir(env::temp_dir()));

        let home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let home = home.unwrap_or_else(|| env::home_dir().unwrap().join(".cargo"));
        let file = format!("{}.crate", self.folder_name());
        let mut registries = fs::read_dir(home.join("registry/cache")).unwrap();
        let is_pinned =
            |path: &PathBuf| fs::read(path).is_ok_and(|bytes| crate::sha256(&bytes) == self.sha256);
        registries
            .find_map(|registry| Some(registry.ok()?.path().join(&file)).filter(is_pinned))
            .unwrap_or_else(|| panic!("Cargo has no {file} with the hash {}", self.sha256))
    }
}

fn run(command: &mut Command) {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
}
