//! Which of ROCm's two libraries of markers a profiler listens to.

use crate::component::Soversions;
use crate::{Component, Library, os};

/// It lacks two of ROCTX's functions, and rocBLAS may need that one, so it cannot stand in for it.
static SDK_ROCTX: Component = Component::new(
    "rocprofiler-sdk's ROCTX",
    "rocprofiler-sdk-roctx",
    Soversions::Own(&[(6, 0), (7, 1)]),
    &[],
);

/// What the profilers before `rocprofv3` are built on. It is only looked for, never loaded.
static ROCTRACER: Component = Component::new("ROCTracer", "roctracer64", Soversions::Own(&[]), &[]);

/// rocprofiler-sdk's library of markers, unless there is none or an older profiler is listening.
pub fn sdk_roctx() -> Option<&'static Library> {
    // `rocprofv3` preloads its own, which need not lie in the install.
    let preloaded = os::loaded_file(&SDK_ROCTX);
    if preloaded.is_none() && os::loaded_file(&ROCTRACER).is_some() {
        return None;
    }
    SDK_ROCTX.load_from(|| preloaded).ok()
}
