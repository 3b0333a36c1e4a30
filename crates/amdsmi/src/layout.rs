//! Where each release of AMD SMI has the fields that have moved.
//!
//! The other fields that this crate reads have stayed in place since ROCm 6.0, so their offsets are taken
//! from the sys crate. `tests/layouts.txt` lists both kinds for each release.

use std::mem::offset_of;

use crate::Version;
use crate::sys::{
    amdsmi_driver_info_t as Driver, amdsmi_error_count_t as Errors, amdsmi_power_info_t as Power,
    amdsmi_proc_info_t as Process,
};

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) driver_version: usize,
    /// The length of that array.
    pub(crate) driver_version_len: usize,
    pub(crate) current_power: usize,
    pub(crate) average_power: usize,
    pub(crate) deferred_errors: Option<usize>,
    /// `None` where the list holds bare process IDs.
    pub(crate) process: Option<ProcessLayout>,
}

/// A process's name comes first, and fills the space before `pid`.
#[derive(Clone, Copy)]
pub(crate) struct ProcessLayout {
    pub(crate) size: usize,
    pub(crate) pid: usize,
    pub(crate) total_memory: usize,
    pub(crate) host_memory: usize,
    pub(crate) device_memory: usize,
}

const SINCE_ROCM_6_4: Layout = Layout {
    driver_version: offset_of!(Driver, driver_version),
    driver_version_len: offset_of!(Driver, driver_date),
    current_power: offset_of!(Power, current_socket_power),
    average_power: offset_of!(Power, average_socket_power),
    deferred_errors: Some(offset_of!(Errors, deferred_count)),
    process: Some(ProcessLayout {
        size: size_of::<Process>(),
        pid: offset_of!(Process, pid),
        total_memory: offset_of!(Process, mem),
        host_memory: offset_of!(Process, memory_usage.gtt_mem),
        device_memory: offset_of!(Process, memory_usage.vram_mem),
    }),
};

const SINCE_ROCM_6_1_1: Layout = Layout {
    driver_version_len: 64,
    current_power: 0,
    average_power: 4,
    process: Some(ProcessLayout {
        size: 224,
        pid: 32,
        total_memory: 40,
        host_memory: 112,
        device_memory: 128,
    }),
    ..SINCE_ROCM_6_4
};

const ROCM_6_1_0: Layout = Layout {
    deferred_errors: None,
    process: None,
    ..SINCE_ROCM_6_1_1
};

const ROCM_6_0: Layout = Layout {
    driver_version: 64,
    ..ROCM_6_1_0
};

impl Layout {
    /// The function that went away when the list of processes took its present form.
    pub(crate) const BEFORE_ROCM_6_1_1: &str = "amdsmi_get_gpu_process_info";

    /// The layout of a library of `version`, which has [`Self::BEFORE_ROCM_6_1_1`] if `is_early`.
    pub(crate) fn of(version: Version, is_early: bool) -> Self {
        match version.major() {
            ..=23 => ROCM_6_0,
            24 if is_early => ROCM_6_1_0,
            24 => SINCE_ROCM_6_1_1,
            25.. => SINCE_ROCM_6_4,
        }
    }
}

/// The version in the first four numbers of an `amdsmi_version_t`.
///
/// Before ROCm 7.0 the struct began with a year. That served as the major version until 6.4, which has the
/// major version twice.
pub(crate) fn version(numbers: [u32; 4]) -> Version {
    match numbers {
        [25, 25, minor, patch] => Version::new(25, minor, patch),
        [major, minor, patch, _] => Version::new(major, minor, patch),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sys::{
        amdsmi_asic_info_t, amdsmi_clk_info_t as Clock, amdsmi_engine_usage_t as Usage,
        amdsmi_power_cap_info_t,
    };

    /// The numbers of a line of `layouts.txt`.
    fn columns(layout: Layout) -> String {
        let Layout {
            driver_version,
            driver_version_len,
            current_power,
            average_power,
            ..
        } = layout;
        let moved = [
            driver_version,
            driver_version_len,
            current_power,
            average_power,
        ];
        let in_place = [
            offset_of!(amdsmi_asic_info_t, market_name),
            offset_of!(amdsmi_power_cap_info_t, power_cap),
            offset_of!(Clock, clk),
            offset_of!(Clock, min_clk),
            offset_of!(Clock, max_clk),
            offset_of!(Usage, gfx_activity),
            offset_of!(Usage, umc_activity),
            offset_of!(Usage, mm_activity),
            offset_of!(Errors, correctable_count),
            offset_of!(Errors, uncorrectable_count),
        ];
        let process = layout.process.into_iter();
        let process = process.flat_map(|p| {
            [
                p.size,
                p.pid,
                p.total_memory,
                p.host_memory,
                p.device_memory,
            ]
        });
        let all = in_place
            .into_iter()
            .chain(moved)
            .chain(layout.deferred_errors)
            .chain(process);
        Vec::from_iter(all.map(|number| number.to_string())).join(" ")
    }

    #[test]
    fn each_release_has_the_layout_of_its_python_bindings() {
        let releases = [
            ("6.0.2", [23, 4, 0, 0], true),
            ("6.1.0", [24, 2, 0, 0], true),
            ("6.1.1", [24, 5, 1, 0], false),
            ("6.2.4", [24, 6, 3, 0], false),
            ("6.3.3", [24, 7, 1, 0], false),
            ("6.4.0", [25, 25, 3, 0], false),
            ("6.4.4", [25, 25, 5, 1], false),
            ("7.0.2", [26, 0, 2, u32::MAX], false),
        ];
        let ours = releases.map(|(release, numbers, is_early)| {
            format!(
                "{release} {}",
                columns(Layout::of(version(numbers), is_early))
            )
        });
        let theirs = include_str!("../tests/layouts.txt").lines();
        assert_eq!(
            Vec::from_iter(theirs.filter(|line| !line.starts_with('#'))),
            ours
        );
    }

    #[test]
    fn the_year_is_not_taken_for_a_second_major_version() {
        assert_eq!(version([24, 7, 1, 0]), Version::new(24, 7, 1));
        assert_eq!(version([25, 25, 5, 1]), Version::new(25, 5, 1));
        assert_eq!(version([27, 1, 0, u32::MAX]), Version::new(27, 1, 0));
    }
}
