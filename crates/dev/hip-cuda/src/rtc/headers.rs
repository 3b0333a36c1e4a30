//! The headers that HIP source expects. NVRTC comes with none.

use std::ffi::CStr;

macro_rules! header {
    ($path:literal) => {
        match CStr::from_bytes_with_nul(
            concat!(include_str!(concat!("../../include/", $path)), "\0").as_bytes(),
        ) {
            Ok(text) => text,
            Err(_) => panic!("a header has a NUL in it"),
        }
    };
}

/// For a header all of whose device side NVRTC has built in.
const BUILT_IN: &CStr = c"#pragma once\n";

const HEADERS: [(&[&CStr], &CStr); 10] = [
    (&[c"hip/hip_runtime.h"], header!("hip_runtime.h")),
    (&[c"hip/hip_fp16.h"], c"#include <cuda_fp16.h>\n"),
    (&[c"hip/hip_bf16.h"], header!("hip_bf16.h")),
    (&[c"hip/hip_bfloat16.h"], header!("hip_bfloat16.h")),
    (&[c"hip/hip_fp8.h"], header!("hip_fp8.h")),
    (&[c"stdint.h", c"cstdint"], header!("stdint.h")),
    (&[c"math.h", c"cmath"], header!("math.h")),
    (
        &[c"float.h", c"cfloat", c"limits.h", c"climits"],
        header!("limits.h"),
    ),
    (
        &[
            c"stddef.h",
            c"cstddef",
            c"stdio.h",
            c"cstdio",
            c"assert.h",
            c"cassert",
        ],
        BUILT_IN,
    ),
    (
        &[c"hip/hip_runtime_api.h", c"hip/hip_vector_types.h"],
        BUILT_IN,
    ),
];

/// Names and contents.
pub(super) fn all<'a>() -> impl Iterator<Item = (&'a CStr, &'a CStr)> {
    HEADERS
        .into_iter()
        .flat_map(|(names, text)| names.iter().map(move |&name| (name, text)))
}
