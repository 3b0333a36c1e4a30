//! The variables that the launcher, the simulator and ROCm's libraries read.

use std::env;
use std::ffi::OsString;

use anyhow::{Context, Result};

use super::Simulator;
use crate::sdk::{self, Library};

/// A name, our value for it, and whether that beats the value that the user has set.
#[derive(Debug)]
pub(super) struct Variable(
    pub(super) &'static str,
    pub(super) OsString,
    pub(super) Precedence,
);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Precedence {
    Fixed,
    /// Comes from an option, which has taken the user's value into account already.
    Chosen,
    Default,
}

/// Where the libraries keep what they compile and tune.
const CACHES: [(&str, &str); 3] = [
    ("AMD_COMGR_CACHE_DIR", "comgr"),
    ("MIOPEN_CUSTOM_CACHE_DIR", "miopen"),
    ("MIOPEN_USER_DB_PATH", "miopen"),
];

impl Simulator {
    pub(super) fn environment(&self) -> Result<Vec<Variable>> {
        use Precedence::{Chosen, Default, Fixed};
        let (rocm, library_dir) = (&self.rocm, &self.files.library_dir);
        let library_path = env::join_paths([library_dir, &rocm.library_dir])
            .context("the paths of the simulator and of ROCm cannot contain a colon")?;
        let loader = rocm.dynamic_loader().unwrap_or_default();
        let mut variables = vec![
            Variable("ROCM_PATH", rocm.prefix.clone().into(), Fixed),
            Variable("ROCM_SIM_ARCH", self.arch.clone().into(), Chosen),
            Variable("ROCM_SIM_DEVICES", self.devices.to_string().into(), Chosen),
            Variable("ROCM_SIM_DIR", library_dir.into(), Fixed),
            Variable("ROCM_SIM_LIBRARY_PATH", library_path, Fixed),
            Variable("ROCM_SIM_LOADER", loader.into(), Fixed),
            Variable("ROCM_SIM_RUNNER", self.launcher().into(), Fixed),
        ];
        let check = self.check.iter();
        variables.extend(check.map(|list| Variable("ROCM_SIM_CHECK", list.into(), Chosen)));
        let llvm = rocm.debian_llvm();
        variables.extend(llvm.map(|dir| Variable("LLVM_PATH", dir.into(), Fixed)));
        let settings = Library::all().iter().flat_map(|library| &library.simulator);
        variables.extend(settings.map(|(name, text)| Variable(name, text.into(), Default)));

        // What is tuned for a simulated device must not be used for a real one.
        let key = rocm.prefix.to_string_lossy().replace('/', "-");
        let caches = sdk::cache_dir()?.join("kernels");
        let caches = caches.join(key.trim_matches('-'));
        variables.extend(CACHES.map(|(name, at)| Variable(name, caches.join(at).into(), Default)));
        Ok(variables)
    }
}
