//! The exit codes.

use std::process::ExitCode;

use rocm_loader::LoadError;

pub(crate) const HELP: &str = "\
Exit codes:
  0  success
  1  a check, a compilation or a file failed
  2  the command line is wrong
  3  there is no usable ROCm, or none that satisfies the pins
  4  ROCm sees no GPU";

/// How a command ended. Clap exits with 2 by itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Exit {
    Success = 0,
    Failure = 1,
    NoRocm = 3,
    NoDevice = 4,
}

impl Exit {
    pub(crate) fn of(error: &anyhow::Error) -> Self {
        match (error.downcast_ref(), error.downcast_ref()) {
            (Some(hip::Error::Load(_)), _) | (_, Some(hiprtc::Error::Load(_))) => Self::NoRocm,
            (Some(hip::Error::NoDevice), _) => Self::NoDevice,
            _ if error.is::<LoadError>() => Self::NoRocm,
            _ => Self::Failure,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
