//! Turns clang's options into NVRTC's.

use std::ffi::{CStr, CString};

const ALWAYS: [&CStr; 5] = [
    c"--pre-include=hip/hip_runtime.h",
    // To HIP, a `constexpr` function with no `__device__` runs on the device too.
    c"--device-as-default-execution-space",
    c"--device-int128",
    // For the kernels' registers and shared memory, which NVRTC's own cache would not repeat.
    c"--ptxas-options=-v",
    c"--no-cache",
];

const RENAMED: [(&str, &[&CStr]); 12] = [
    ("-w", &[c"--disable-warnings"]),
    ("-g", &[c"--generate-line-info"]),
    ("-gline-tables-only", &[c"--generate-line-info"]),
    ("-ffast-math", &[c"--use_fast_math", c"-D__FAST_MATH__"]),
    ("-ffp-contract=off", &[c"--fmad=false"]),
    ("-ffp-contract=on", &[]),
    ("-ffp-contract=fast", &[]),
    ("-fgpu-flush-denormals-to-zero", &[c"--ftz=true"]),
    ("-fno-gpu-flush-denormals-to-zero", &[c"--ftz=false"]),
    (
        "-fno-hip-fp32-correctly-rounded-divide-sqrt",
        &[c"--prec-div=false", c"--prec-sqrt=false"],
    ),
    ("-fno-fast-math", &[]),
    ("-g0", &[]),
];

/// Options that permit an optimisation or shape the messages, and that a correct program cannot
/// depend on. `-fno-NAME` is ignored too.
const IGNORED_SWITCHES: [&str; 8] = [
    "caret-diagnostics",
    "color-diagnostics",
    "inline",
    "inline-functions",
    "math-errno",
    "slp-vectorize",
    "unroll-loops",
    "vectorize",
];

const INCLUDE_PATHS: [&str; 4] = ["-I", "-iquote", "-isystem", "-idirafter"];

#[derive(Debug)]
pub(super) struct Options {
    /// Such as `sm_90`.
    pub(super) target: String,
    pub(super) nvrtc: Vec<CString>,
}

impl Options {
    pub(super) fn translate(clang: &[CString]) -> Result<Self, String> {
        let mut target = None;
        let mut nvrtc: Vec<CString> = ALWAYS.map(CStr::to_owned).into();
        let mut clang = clang.iter();
        while let Some(option) = clang.next() {
            let text = option.to_string_lossy();
            let after = |prefix: &&str| option.as_bytes().strip_prefix(prefix.as_bytes());
            if let Some(name) = text.strip_prefix("--offload-arch=") {
                target.get_or_insert_with(|| name.to_owned());
            } else if let Some((_, renamed)) = RENAMED.iter().find(|(name, _)| *name == text) {
                nvrtc.extend(renamed.iter().map(|&option| option.to_owned()));
            } else if let Some(folder) = INCLUDE_PATHS.iter().find_map(after) {
                let folder = match folder {
                    [] => clang
                        .next()
                        .ok_or(format!("{text} names no folder"))?
                        .as_bytes(),
                    joined => joined,
                };
                nvrtc.extend(CString::new([b"-I", folder].concat()));
            } else if ["-D", "-U", "-std="]
                .iter()
                .any(|prefix| text.starts_with(prefix))
            {
                nvrtc.push(option.clone());
            } else if text == "-Xclang" || text == "-Xpreprocessor" {
                // These leave the code alone, and whoever asks for the list of headers copes with
                // there being none.
                match clang.next().map(|inner| inner.to_string_lossy()).as_deref() {
                    Some("-sys-header-deps" | "-disable-pragma-debug-crash") => {}
                    Some("-header-include-file") => _ = clang.nth(1),
                    inner => return Err(unsupported(inner.unwrap_or(&text))),
                }
            } else if !is_ignored(&text) {
                return Err(unsupported(&text));
            }
        }
        match target {
            Some(target) if target.starts_with("sm_") => Ok(Self { target, nvrtc }),
            Some(other) => Err(format!(
                "CUDA compiles for targets like sm_90, and not for {other}"
            )),
            None => Err("there is no --offload-arch=TARGET".into()),
        }
    }
}

fn is_ignored(option: &str) -> bool {
    let switch = option.strip_prefix("-fno-").or(option.strip_prefix("-f"));
    option.starts_with("-O")
        || option.starts_with("-W") && !option.starts_with("-Werror") && !option.contains(',')
        || switch.is_some_and(|name| IGNORED_SWITCHES.contains(&name))
}

fn unsupported(option: &str) -> String {
    format!("the option {option} is not supported on CUDA")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate(line: &str) -> Result<String, String> {
        let clang: Vec<_> = line
            .split(' ')
            .map(|word| CString::new(word).unwrap())
            .collect();
        let Options { target, nvrtc } = Options::translate(&clang)?;
        let words = nvrtc[ALWAYS.len()..]
            .iter()
            .map(|word| word.to_str().unwrap());
        Ok(format!("{target}: {}", words.collect::<Vec<_>>().join(" ")))
    }

    #[test]
    fn what_the_hiprtc_crate_passes_keeps_its_order() {
        let line = "--offload-arch=sm_90 -Xclang -disable-pragma-debug-crash \
            -Xpreprocessor -sys-header-deps -Xpreprocessor -header-include-file \
            -Xpreprocessor /list -O3 -std=c++17 -ffp-contract=off -DA=1 -UB -Wall -fno-unroll-loops \
            -iquote/a -I /b -isystem/c -idirafter/d";
        let expected = "sm_90: -std=c++17 --fmad=false -DA=1 -UB -I/a -I/b -I/c -I/d";
        assert_eq!(translate(line).unwrap(), expected);
    }

    #[test]
    fn what_would_change_the_result_is_refused_by_name() {
        for option in [
            "-fgpu-rdc",
            "-mwavefrontsize64",
            "-Werror",
            "-fwrapv",
            "-Xclang -mlink-bitcode-file",
        ] {
            let error = translate(&format!("--offload-arch=sm_90 {option}")).unwrap_err();
            assert_eq!(error, unsupported(option.trim_start_matches("-Xclang ")));
        }
        assert!(
            translate("--offload-arch=gfx1100")
                .unwrap_err()
                .contains("not for gfx1100")
        );
        assert!(translate("-O3").unwrap_err().contains("--offload-arch"));
    }
}
