//! Which of clang's options a safe caller may pass.
//!
//! The compiler runs inside our process. Among its thousands of options are ones that exit, load
//! plugins, run programs and overwrite files, so this lists what is allowed and not what is not.

use std::env;
use std::ffi::{CStr, CString};

use hsaco::Target;

use crate::{Error, Result};

const CODE_OBJECT_VERSION: &str = "-mcode-object-version=";
const MAX_THREADS: &str = "--gpu-max-threads-per-block=";

#[rustfmt::skip]
const EXACT: &[&str] = &[
    "-O0", "-O1", "-O2", "-O3", "-Os", "-Oz", "-g", "-g0", "-gline-tables-only", "-w", "-pedantic", "-pedantic-errors",
];

/// Allowed as `-fNAME` and `-fno-NAME`.
#[rustfmt::skip]
const F_SWITCHES: &[&str] = &[
    "approx-func", "associative-math", "caret-diagnostics", "fast-math", "finite-math-only",
    "gpu-approx-transcendentals", "gpu-defer-diag", "gpu-flush-denormals-to-zero",
    "hip-fp32-correctly-rounded-divide-sqrt", "honor-infinities", "honor-nans", "inline", "inline-functions",
    "math-errno", "offload-uniform-block", "reciprocal-math", "signed-char", "signed-zeros", "slp-vectorize",
    "strict-aliasing", "strict-overflow", "unroll-loops", "unsafe-math-optimizations", "vectorize", "wrapv",
];

/// Allowed as `-mNAME` and `-mno-NAME`.
const M_SWITCHES: &[&str] = &["cumode", "unsafe-fp-atomics", "wavefrontsize64"];

/// Allowed with a value joined on, which the compiler checks.
#[rustfmt::skip]
const WITH_VALUE: &[&str] = &[
    "-D", "-U", "-std=", "-Rpass=", "-Rpass-analysis=", "-Rpass-missed=", "-ffp-contract=", "-ferror-limit=",
    "-fconstexpr-steps=", "-ftemplate-backtrace-limit=", MAX_THREADS, CODE_OBJECT_VERSION,
];

/// Asks for code in which a checker can find more mistakes, and name their lines.
pub(crate) const CHECKABLE: &str = "ROCM_RS_CHECKABLE";

/// Keeps a private array in memory, where reads of what was never written show.
pub(crate) const ARRAYS_IN_MEMORY: [&CStr; 4] = [
    c"-Xclang",
    c"-target-feature",
    c"-Xclang",
    c"-promote-alloca",
];

/// Keeps the working directory out of line tables, as the cache also serves programs that run in another.
pub(crate) const RELATIVE_LINES: &CStr = c"-fdebug-compilation-dir=.";

pub(crate) fn is_checkable() -> bool {
    env::var_os(CHECKABLE).is_some_and(|value| !value.is_empty() && value != "0")
}

/// Checks an option from [`CompileOptions::option`](crate::CompileOptions::option).
pub(crate) fn check(option: &str, target: &Target) -> Result<()> {
    let switch = |kind, names: &[&str]| {
        option
            .strip_prefix(kind)
            .is_some_and(|name: &str| names.contains(&name.strip_prefix("no-").unwrap_or(name)))
    };
    // Without its value, an option would swallow the next one.
    let has_value = |prefix: &&str| {
        option
            .strip_prefix(prefix)
            .is_some_and(|value| !value.is_empty())
    };
    // `-Wl,…`, `-Wa,…` and `-Wp,…` are not warnings: they pass options on to other tools.
    let is_warning = has_value(&"-W") && !option.contains(',');
    let allowed = EXACT.contains(&option)
        || switch("-f", F_SWITCHES)
        || switch("-m", M_SWITCHES)
        || WITH_VALUE.iter().any(has_value)
        || is_warning;
    if !allowed {
        return Err(Error::UnsafeOption {
            option: option.to_owned(),
        });
    }
    let refuse = |reason: String| Err(Error::invalid(format!("the option {option:?}"), reason));
    if option.contains(['\n', '\r']) {
        return refuse("the compiler would drop what follows its line break".into());
    }
    // Outside these ranges LLVM exits, or divides by zero.
    let oldest_version = if target.is_generic() { 6 } else { 4 };
    for (prefix, range) in [
        (CODE_OBJECT_VERSION, oldest_version..=9),
        (MAX_THREADS, 1..=1024),
    ] {
        // To clang a leading zero means octal.
        let in_range = |value: &str| {
            !value.starts_with(['0', '+'])
                && value.parse().is_ok_and(|value: u32| range.contains(&value))
        };
        if option
            .strip_prefix(prefix)
            .is_some_and(|value| !in_range(value))
        {
            return refuse(format!(
                "for {target} its value must be from {} to {}",
                range.start(),
                range.end()
            ));
        }
    }
    Ok(())
}

/// The options on which all parts of one code object must agree. LLVM joins parts with waves of
/// different sizes into wrong code, and reads freed memory to report a clash of versions.
#[derive(Clone, Default)]
pub(crate) struct Abi {
    pub(crate) has_wide_waves: bool,
    version: Option<String>,
}

impl Abi {
    pub(crate) fn of(arguments: &[CString], target: &Target) -> Self {
        let mut abi = Self::default();
        for option in arguments.iter().filter_map(|option| option.to_str().ok()) {
            match option {
                "-mwavefrontsize64" => abi.has_wide_waves = true,
                "-mno-wavefrontsize64" => abi.has_wide_waves = false,
                _ if option.starts_with(CODE_OBJECT_VERSION) => abi.version = Some(option.into()),
                _ => {}
            }
        }
        abi.has_wide_waves |= has_only_wide_waves(target);
        abi
    }

    /// The option in which the two differ.
    pub(crate) fn difference(&self, other: &Self) -> Option<&'static str> {
        let waves = (self.has_wide_waves != other.has_wide_waves).then_some("-mwavefrontsize64");
        waves.or((self.version != other.version).then_some(CODE_OBJECT_VERSION))
    }
}

/// Whether it is older than gfx10, or an Instinct.
fn has_only_wide_waves(target: &Target) -> bool {
    !target.processor().starts_with("gfx1")
}

/// What `target` needs, whatever the compiler's defaults are.
pub(crate) fn for_target(target: &Target) -> Vec<String> {
    // hipRTC takes the first option with `--offload-arch=` anywhere in it, so this must lead.
    let mut options = vec![format!("--offload-arch={target}")];
    options.extend(
        target
            .is_generic()
            .then(|| format!("{CODE_OBJECT_VERSION}6")),
    );
    options
}
