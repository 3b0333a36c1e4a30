//! The value of `ROCM_SIM_CHECK`.

use rocm_sim_isa::check::Checks;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Settings {
    pub(crate) checks: Checks,
    /// Whether the kernels of AMD's libraries are checked too.
    pub(crate) libraries: bool,
}

impl Settings {
    pub(crate) const EXPECTED: &str = "`none`, or a list with commas of `all`, `bounds`, `unwritten`, `races`, `streams`, `barriers` and `libraries`";

    /// `None` if `list` is malformed, and `Some(None)` if it asks for nothing.
    pub(crate) fn parse(list: &str) -> Option<Option<Self>> {
        if list.trim() == "none" {
            return Some(None);
        }
        let Self {
            mut checks,
            mut libraries,
        } = Self::default();
        for word in list.split(',').map(str::trim) {
            match word {
                "all" => checks = Checks::ALL,
                "bounds" => checks.bounds = true,
                "unwritten" => checks.unwritten = true,
                "races" => checks.races = true,
                "streams" => checks.streams = true,
                "barriers" => checks.barriers = true,
                "libraries" => libraries = true,
                _ => return None,
            }
        }
        if checks == Checks::default() {
            checks = Checks::ALL;
        }
        Some(Some(Self { checks, libraries }))
    }
}
