//! What to do about a failure of `compile`, in terms of the command line.

use clap::builder::StyledStr;
use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::exit::Exit;

const NAME_A_TARGET: &str = "name a GPU as in `--target gfx1201`, or this machine's with \
                             `--target native`; `cargo rocm doctor` shows their targets";

/// The remedy for an error whose message has none, or one that suits only a program.
pub(crate) fn of(error: &anyhow::Error) -> Option<&'static str> {
    match error.downcast_ref() {
        Some(hiprtc::Error::UnsupportedTarget { .. }) => Some(NAME_A_TARGET),
        Some(hiprtc::Error::Compile { log, .. }) => of_log(log),
        _ => matches!(Exit::of(error), Exit::NoRocm | Exit::NoDevice)
            .then_some("run `cargo rocm doctor`"),
    }
}

fn of_log(log: &str) -> Option<&'static str> {
    let missing = log.lines().find(|line| line.ends_with("' file not found"));
    let is_cuda = |line: &str| {
        [": 'cuda.h", ": 'cuda_runtime", ": 'cuda_fp", ": 'cuda_bf"]
            .iter()
            .any(|name| line.contains(name))
    };
    if missing.is_some_and(is_cuda) {
        Some("this is CUDA; give --dialect cuda, or a name that ends in .cu")
    } else if missing.is_some() {
        Some("give the header's folder with -I; `cargo rocm doctor` checks ROCm's own headers")
    } else if log.contains("PushCallConfiguration") {
        Some("leave out the host's code, such as a launch with <<<…>>>: only kernels are compiled")
    } else {
        None
    }
}

/// Gives `compile`'s usage errors a tip. Clap's own would pass `--arch` or `-s` on to clang.
pub(crate) fn for_compile_usage(mut error: clap::Error) -> clap::Error {
    let argument = error.get(ContextKind::InvalidArg).map(ToString::to_string);
    let tip = match (error.kind(), argument.as_deref().unwrap_or_default()) {
        (ErrorKind::MissingRequiredArgument, missing) if missing.contains("--target") => {
            NAME_A_TARGET
        }
        (ErrorKind::UnknownArgument, "--arch" | "--offload-arch" | "-a") => NAME_A_TARGET,
        (ErrorKind::UnknownArgument, "-s") => "the version of C++ is given as in `--std c++20`",
        (ErrorKind::UnknownArgument, option) if option.starts_with('-') => {
            "clang's own options come last, as in `-- -Wall`"
        }
        (ErrorKind::UnknownArgument, _) => "give one source file, and join targets with commas",
        _ => return error,
    };
    let tips = ContextValue::StyledStrs(vec![StyledStr::from(tip)]);
    error.insert(ContextKind::Suggested, tips);
    error
}
