//! Says what to do about the errors that a port meets, where the compiler's own words do not.

/// A piece of an error's text, and the advice that follows that error's line.
type Advice = (&'static [&'static str], &'static str);

const PTX: Advice = (
    &[
        "constraint '",
        "invalid instruction",
        "unexpected token at start of statement",
        "unknown token in expression",
        "unknown directive",
        "invalid % escape in inline assembly",
    ],
    "inline PTX does not run on AMD's GPUs. Write it in C++ or with an intrinsic, under `#ifdef __HIP__`. \
     If it is in a branch for newer GPUs, define a lower `__CUDA_ARCH__` to take the other",
);

const TYPEDEF: Advice = (
    &[
        "typedef redefinition with different types ('long long'",
        "typedef redefinition with different types ('unsigned long long'",
    ],
    "NVRTC has no <stdint.h>, but here it is always included: remove this typedef",
);

const THRUST: Advice = (
    &["'thrust/"],
    "install rocThrust, and include <rocprim/rocprim.hpp> ahead of it, as a prelude can",
);

const CPP_LIBRARY: Advice = (
    &["'cmath' file not found", "'cstdlib' file not found"],
    "this source needs the headers of the C++ library: install g++, or compile it ahead on another machine",
);

const CLANG_HEADERS: Advice = (
    &["'__clang_hip_runtime_wrapper.h' file not found"],
    "this source needs the headers of ROCm's clang: install ROCm's development packages, or compile it \
     ahead on another machine",
);

/// `log` with a line of help, at the same file and line, for each error that has one.
pub(crate) fn add_to(log: &str, is_cuda: bool) -> String {
    let known = [CPP_LIBRARY, CLANG_HEADERS].into_iter();
    let known: Vec<_> = known
        .chain([PTX, TYPEDEF, THRUST].into_iter().filter(|_| is_cuda))
        .collect();
    let mut lines = Vec::new();
    let mut help = None;
    for line in log.lines() {
        // The excerpt of the source, which is indented, stays with its error.
        lines.extend(help.take_if(|_| !line.starts_with(' ')));
        lines.push(line.to_owned());
        if let Some((place, error)) = line.split_once("error: ") {
            let place = place.trim_end_matches("fatal ");
            let fits = |(signs, _): &&Advice| signs.iter().any(|sign| error.contains(sign));
            help = (known.iter().find(fits)).map(|(_, advice)| format!("{place}help: {advice}"));
        }
    }
    lines.extend(help);
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn help_follows_the_excerpt_and_repeats_the_place() {
        let log =
            "a.h:7:10: fatal error: 'cmath' file not found\n    7 | #include <cmath>\n1 error";
        let help = format!("a.h:7:10: help: {}", CPP_LIBRARY.1);
        assert_eq!(add_to(log, false).lines().nth(2), Some(help.as_str()));
    }

    #[test]
    fn assembly_in_hip_is_not_taken_for_ptx() {
        let log = "a.hip:2:14: error: invalid instruction";
        assert_eq!(add_to(log, false), log);
        assert!(add_to(log, true).contains("a.hip:2:14: help: inline PTX"));
    }
}
