//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here orders work, keeps anything alive or selects a device. A function is `unsafe`
//! if it takes a pointer or a handle. [`check`] does the same for any other function of [`sys`].

use std::ffi::CStr;

use crate::sys::{self, LoadError, hipError_t};
use crate::{Error, Result};

/// Defines wrappers. Each names its output parameters after `->`; they start out zeroed.
macro_rules! wrap {
    (safe: $($(#[$meta:meta])* fn $name:ident $inputs:tt $(-> $outputs:tt)? = $c:ident $args:tt;)*) => {$(
        wrap!(@define [] $(#[$meta])* $name $inputs [$($outputs)?] $c $args);
    )*};
    (unsafe: $($(#[$meta:meta])* fn $name:ident $inputs:tt $(-> $outputs:tt)? = $c:ident $args:tt;)*) => {$(
        wrap!(
            @define [
                unsafe
                "# Safety\n\nEvery pointer and handle must be valid as the C function requires, \
                 for as long as any work that it queues uses them."
            ]
            $(#[$meta])* $name $inputs [$($outputs)?] $c $args
        );
    )*};
    (
        @define [$($unsafe:tt $safety:literal)?] $(#[$meta:meta])*
        $name:ident ($($input:ident: $type:ty),* $(,)?)
        [$(($($output:ident: $output_type:ty),*))?] $c:ident $args:tt
    ) => {
        #[doc = concat!("Calls [`", stringify!($c), "`](crate::sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        $(#[doc = $safety])?
        $(#[$meta])*
        #[inline]
        #[allow(unused_parens, clippy::unused_unit, reason = "there may be one output, or none")]
        #[allow(clippy::macro_metavars_in_unsafe, reason = "the macro is private")]
        pub $($unsafe)? fn $name($($input: $type),*) -> $crate::Result<($($($output_type),*)?)> {
            // SAFETY: outputs are C data, for which zero is valid, and outlive the call. Any other
            // pointer or handle is the caller's responsibility, as the wrapper is then `unsafe`.
            unsafe {
                $($(let mut $output: $output_type = std::mem::zeroed();)*)?
                $crate::result::check(stringify!($c), $crate::sys::$c $args)?;
                Ok(($($($output),*)?))
            }
        }
    };
}

pub mod device;
pub mod event;
pub mod graph;
pub mod memory;
pub mod module;
pub mod sharing;
pub mod stream;
pub mod virtual_memory;

/// Turns what the C function named `call` returned into a [`Result`].
///
/// After a failure it clears HIP's last error, which from 7.0 would stay set and fail other
/// libraries' checks.
///
/// # Errors
///
/// If `status` is not success.
#[inline]
#[doc(alias = "result")]
pub fn check(call: &'static str, status: Result<hipError_t, LoadError>) -> Result<()> {
    match status {
        Ok(hipError_t::hipSuccess) => Ok(()),
        failure => Err(explain(call, failure)),
    }
}

/// Like [`check`] for the query functions, to which "not ready" is an answer.
fn check_ready(call: &'static str, status: Result<hipError_t, LoadError>) -> Result<bool> {
    match status {
        Ok(hipError_t::hipErrorNotReady) => Ok(false),
        status => check(call, status).map(|()| true),
    }
}

#[cold]
fn explain(call: &'static str, status: Result<hipError_t, LoadError>) -> Error {
    let code = match status {
        Ok(code) => code,
        Err(error) => return error.into(),
    };
    // SAFETY: takes no arguments. What it returns is the error that we are reporting.
    let _ = unsafe { sys::hipGetLastError() };
    match code {
        hipError_t::hipErrorNoDevice => Error::NoDevice,
        hipError_t::hipErrorOutOfMemory => Error::out_of_memory(call, None),
        hipError_t::hipErrorNotSupported => Error::NotSupported { call },
        hipError_t::hipErrorIllegalAddress
        | hipError_t::hipErrorLaunchFailure
        | hipError_t::hipErrorAssert => Error::DeviceFault {
            call,
            status: code,
            description: describe(code),
        },
        _ => Error::Call {
            call,
            status: code,
            description: describe(code),
        },
    }
}

fn describe(code: hipError_t) -> String {
    // SAFETY: accepts any code.
    match unsafe { sys::hipGetErrorString(code) } {
        // SAFETY: HIP returns a static, NUL-terminated string.
        Ok(text) if !text.is_null() => unsafe { CStr::from_ptr(text) }.to_string_lossy().into(),
        _ => "unknown error".into(),
    }
}
