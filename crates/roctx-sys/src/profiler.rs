//! The marks and ranges of the crate's root, sent to the library that a profiler listens to.
//!
//! There are two. `rocprofv3` and the other tools on rocprofiler-sdk hear only
//! `librocprofiler-sdk-roctx`, and older tools only `libroctx64`, which the root's functions call.

#![allow(
    non_snake_case,
    clippy::missing_errors_doc,
    clippy::missing_safety_doc,
    reason = "these are C's names and signatures, which AMD documents"
)]

use std::ffi::{c_char, c_int};
use std::sync::OnceLock;

use crate::{Component, Library, LoadError, roctx_range_id_t};

const COMPONENT: &Component = &rocm_loader::components::ROCTX;

/// The library that this module calls. The first call chooses it: that of a profiler which is in
/// the process, or else rocprofiler-sdk's if the install has it, or else `libroctx64`.
///
/// # Errors
///
/// If neither can be loaded.
pub fn library() -> Result<&'static Library, LoadError> {
    static CHOSEN: OnceLock<Option<&Library>> = OnceLock::new();
    (*CHOSEN.get_or_init(rocm_loader::__private::sdk_roctx)).map_or_else(crate::library, Ok)
}

rocm_loader::functions! {
    /// Marks an instant.
    lazy fn roctxMarkA(message: *const c_char) -> ();
    /// Ends this thread's innermost range.
    lazy fn roctxRangePop() -> c_int;
    /// Begins a range inside this thread's current one.
    lazy fn roctxRangePushA(message: *const c_char) -> c_int;
    /// Begins a range that any thread may end.
    lazy fn roctxRangeStartA(message: *const c_char) -> roctx_range_id_t;
    /// Ends a range that [`roctxRangeStartA`] began.
    lazy fn roctxRangeStop(id: roctx_range_id_t) -> ();
}
