//! The CUDA dialect: its headers, which are the files of `include/`, and how a source gets them.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use crate::{Error, Result};

/// The language that a source is written in.
///
/// A file that ends in `.cu` is CUDA and any other source is HIP, unless
/// [`CompileOptions::dialect`](crate::CompileOptions::dialect) says otherwise.
///
/// ```
/// use hiprtc::Dialect;
///
/// assert_eq!(Dialect::of_file("kernels/reduce.cu"), Dialect::Cuda);
/// assert_eq!(Dialect::of_file("kernels/reduce.hip"), Dialect::Hip);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// HIP C++.
    #[default]
    Hip,
    /// CUDA C++: see [`CompileOptions::cuda`](crate::CompileOptions::cuda).
    Cuda,
}

impl Dialect {
    /// The dialect that a file's name stands for.
    pub fn of_file(path: impl AsRef<Path>) -> Self {
        match path.as_ref().extension() {
            Some(extension) if extension == "cu" => Self::Cuda,
            _ => Self::Hip,
        }
    }

    /// Writes the dialect's headers into `folder`, to be read or to be given to ROCm's clang. HIP has
    /// none. A file that is already right is not touched.
    ///
    /// For CUDA, clang then needs `-x hip -I FOLDER -include cuda_runtime.h`.
    ///
    /// ```
    /// let folder = tempfile::tempdir()?;
    /// hiprtc::Dialect::Cuda.write_headers(&folder)?;
    /// assert!(folder.path().join("cuda_fp16.h").is_file());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a file cannot be written.
    pub fn write_headers(self, folder: impl AsRef<Path>) -> Result<()> {
        for (name, text) in self.headers() {
            let path = folder.as_ref().join(&*name);
            if fs::read(&path).is_ok_and(|old| old == text.as_bytes()) {
                continue;
            }
            (path.parent().map_or(Ok(()), fs::create_dir_all))
                .and_then(|()| fs::write(&path, &*text))
                .map_err(Error::io("write", &path))?;
        }
        Ok(())
    }

    /// The names and contents of its headers.
    pub(crate) fn headers(self) -> Vec<(Cow<'static, str>, Cow<'static, str>)> {
        if self == Self::Hip {
            return Vec::new();
        }
        let files = FILES.iter().map(|&(name, text)| (name.into(), text.into()));
        let aliases = ALIASES.iter().flat_map(|(target, names)| {
            let text = move || format!("#include <{target}>\n").into();
            names.iter().map(move |&name| (name.into(), text()))
        });
        let standard = STANDARD.iter().map(|name| {
            let text = format!("#include <{name}>\n#include <dialect/std.h>\n");
            (format!("cuda/std/{name}").into(), text.into())
        });
        let refusals = REFUSALS.iter().flat_map(|(advice, names)| {
            names.iter().map(move |&name| {
                let text = format!("#error \"the CUDA dialect has no <{name}>: {advice}\"\n");
                (name.into(), text.into())
            })
        });
        (files.chain(aliases).chain(standard).chain(refusals)).collect()
    }
}

/// The header that is included ahead of every CUDA source.
pub(crate) const CUDA_ROOT: &str = "cuda_runtime.h";

macro_rules! files {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("../include/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "cooperative_groups.h",
    "cuComplex.h",
    "cub/cub.cuh",
    "cuda/std/limits",
    "cuda_bf16.h",
    "cuda_fp16.h",
    "cuda_fp8.h",
    "cuda_pipeline.h",
    "cuda_runtime.h",
    "cuda_runtime_api.h",
    "dialect/atomics.h",
    "dialect/float16.h",
    "dialect/float16_math.h",
    "dialect/floats.h",
    "dialect/hip_names_begin.h",
    "dialect/hip_names_end.h",
    "dialect/hip_vectors_begin.h",
    "dialect/hip_vectors_end.h",
    "dialect/integers.h",
    "dialect/memory.h",
    "dialect/rocm_begin.h",
    "dialect/rocm_end.h",
    "dialect/rounding.h",
    "dialect/simd.h",
    "dialect/std.h",
    "dialect/vectors.h",
    "dialect/warp.h",
    "hip/hip_bf16.h",
    "hip/hip_runtime.h",
    "hipcub/hipcub.hpp",
    "math_constants.h",
    "rocprim/rocprim.hpp",
];

/// Headers whose contents are all in another.
#[rustfmt::skip]
const ALIASES: &[(&str, &[&str])] = &[
    (CUDA_ROOT, &[
        "builtin_types.h", "cuda.h", "cuda_device_runtime_api.h", "device_atomic_functions.h", "device_functions.h",
        "device_launch_parameters.h", "device_types.h", "driver_types.h", "host_defines.h", "math_functions.h",
        "sm_20_intrinsics.h", "sm_30_intrinsics.h", "sm_32_intrinsics.h", "sm_60_atomic_functions.h",
        "sm_61_intrinsics.h", "vector_functions.h", "vector_types.h",
    ]),
    ("cuda_fp16.h", &["cuda_fp16.hpp", "hip/hip_fp16.h"]),
    ("cuda_bf16.h", &["cuda_bf16.hpp"]),
    ("cuda_pipeline.h", &["cuda_pipeline_primitives.h"]),
    ("cooperative_groups.h", &[
        "cooperative_groups/memcpy_async.h", "cooperative_groups/reduce.h", "cooperative_groups/scan.h",
    ]),
    ("cub/cub.cuh", &[
        "cub/block/block_adjacent_difference.cuh", "cub/block/block_discontinuity.cuh", "cub/block/block_exchange.cuh",
        "cub/block/block_histogram.cuh", "cub/block/block_load.cuh", "cub/block/block_merge_sort.cuh",
        "cub/block/block_radix_sort.cuh", "cub/block/block_reduce.cuh", "cub/block/block_scan.cuh",
        "cub/block/block_shuffle.cuh", "cub/block/block_store.cuh", "cub/device/device_radix_sort.cuh",
        "cub/device/device_reduce.cuh", "cub/device/device_scan.cuh", "cub/device/device_select.cuh",
        "cub/thread/thread_operators.cuh", "cub/util_ptx.cuh", "cub/util_type.cuh", "cub/version.cuh",
        "cub/warp/warp_exchange.cuh", "cub/warp/warp_load.cuh", "cub/warp/warp_merge_sort.cuh",
        "cub/warp/warp_reduce.cuh", "cub/warp/warp_scan.cuh", "cub/warp/warp_store.cuh",
    ]),
];

/// The headers of the C++ library that are also found under `cuda/std/`.
#[rustfmt::skip]
const STANDARD: &[&str] = &[
    "algorithm", "array", "bit", "cassert", "cfloat", "climits", "cmath", "complex", "cstddef", "cstdint", "cstdlib",
    "cstring", "functional", "initializer_list", "numeric", "optional", "ratio", "tuple", "type_traits", "utility",
];

/// Headers that have no counterpart, by what to do about it.
#[rustfmt::skip]
const REFUSALS: &[(&str, &[&str])] = &[
    ("call hipBLASLt, or write the kernel as HIP with rocwmma, which has the same fragments", &["mma.h"]),
    ("it works on whole waves, so compile this kernel as HIP", &["rocwmma/rocwmma.hpp"]),
    ("use __syncthreads(), and the functions of <cuda_pipeline.h>", &["cuda/barrier", "cuda/pipeline", "cuda_awbarrier.h"]),
    ("use atomicAdd and its kin, with __threadfence()", &["cuda/atomic", "cuda/std/atomic"]),
    ("use <rocrand/rocrand_kernel.h>, whose numbers differ", &["curand_kernel.h"]),
    ("it came with CUDA 12.8, so decode the bits with a table", &["cuda_fp4.h", "cuda_fp6.h"]),
];

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::path::PathBuf;

    use super::*;

    fn files_under(folder: &Path) -> Vec<PathBuf> {
        let paths = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let expand = |path: PathBuf| match path.is_dir() {
            true => files_under(&path),
            false => vec![path],
        };
        paths.flat_map(expand).collect()
    }

    #[test]
    fn every_file_is_listed_and_no_name_is_used_twice() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("include");
        let listed: BTreeSet<_> = FILES.iter().map(|(name, _)| folder.join(name)).collect();
        assert_eq!(listed, files_under(&folder).into_iter().collect());

        let headers = Dialect::Cuda.headers();
        let names: BTreeSet<_> = headers.iter().map(|(name, _)| name).collect();
        assert_eq!(names.len(), headers.len());
    }
}
