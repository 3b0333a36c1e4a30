//! The runtime's share of the checker: what to check, how work is ordered, and the reports.
//!
//! The checks themselves are in `rocm_sim_isa::check`.

pub(crate) mod order;
pub(crate) mod origin;
mod report;
mod settings;
pub(crate) mod source;
pub(crate) mod verdict;
pub(crate) mod work;

pub(crate) use self::settings::Settings;
use crate::topology::machine;

/// What `ROCM_SIM_CHECK` asks for, unless that is nothing.
pub(crate) fn settings() -> Option<Settings> {
    machine().ok()?.config.check
}
