//! Choosing among rocSOLVER's test cases, which are named `GROUP/ROUTINE.VARIANT/INDEX`.

use std::path::Path;
use std::process::Command;

use super::Extent;

/// The routines that the `rocsolver` crate calls.
const QUICK_ROUTINES: &str = "GETRF GETRF_NPVT GETRS POTRF POTRS TRTRI GEQRF ORGQR UNGQR ORMQR UNMQR GEBRD \
                              GESVD SYEV HEEV SYEVD HEEVD";

/// What cannot pass. `SYTF2`, `LASYF` and `SYTRF` race, as the crate's README explains, and the package
/// lacks the matrices of the sparse routines.
const LEFT_OUT: &str = "*/SYTF2.*:*/LASYF.*:*/SYTRF.*:*/CSRRF_*";

/// A quick and a thorough run take one in this many of their cases. A prime does not fall into step with the
/// order of types and sizes.
const STRIDES: [usize; 2] = [97, 31];

/// How many cases a quick run must pass.
pub(super) const LEAST_PASSED: usize = 60;

pub(super) fn add_arguments(command: &mut Command, prefix: &Path, extent: Extent) {
    // Only installing the reference LAPACK would put it on the search path.
    command.env(
        "LD_LIBRARY_PATH",
        prefix.join("lib/x86_64-linux-gnu/openblas-pthread"),
    );
    command.env("OPENBLAS_NUM_THREADS", "1");
    let (routines, stride) = match extent {
        Extent::Quick => (QUICK_ROUTINES, STRIDES[0]),
        Extent::Thorough => ("*", STRIDES[1]),
        Extent::Filtered => return,
    };
    let patterns = Vec::from_iter(
        routines
            .split(' ')
            .map(|name| format!("checkin_lapack/{name}.*")),
    );
    command.arg(format!("--gtest_filter={}-{LEFT_OUT}", patterns.join(":")));
    command.env("GTEST_TOTAL_SHARDS", stride.to_string());
    command.env("GTEST_SHARD_INDEX", "0");
}
