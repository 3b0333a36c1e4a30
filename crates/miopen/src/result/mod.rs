//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a shape, orders work or keeps anything alive. Where MIOpen accepts only an
//! alpha of 1 and a beta of 0, the wrapper passes them. [`check`] serves any other function.
//!
//! ```
//! use miopen::{result, sys};
//!
//! let tensor = result::tensor::create()?;
//! // SAFETY: the descriptor is live until it is destroyed, and the array holds two lengths.
//! unsafe {
//!     let empty = [2usize, 0].as_ptr();
//!     let float = sys::miopenDataType_t::miopenFloat;
//!     assert!(result::tensor::describe(tensor, float, 2, empty, std::ptr::null()).is_err());
//!     result::tensor::destroy(tensor)?;
//! }
//! # Ok::<(), miopen::Error>(())
//! ```

use std::ffi::c_void;

use crate::sys::{LoadError, miopenStatus_t, miopenTensorDescriptor_t};
use crate::{Error, Result};

/// Defines wrappers. Each names its output parameters after `->`; they start out zeroed.
macro_rules! wrap {
    (safe: $(fn $name:ident $inputs:tt $(-> $outputs:tt)? = $c:ident $args:tt;)*) => {$(
        wrap!(@define [] $name $inputs [$($outputs)?] $c $args);
    )*};
    (unsafe: $(fn $name:ident $inputs:tt $(-> $outputs:tt)? = $c:ident $args:tt;)*) => {$(
        wrap!(
            @define [
                unsafe
                "# Safety\n\nEvery pointer, handle and descriptor must be valid as the C function \
                 requires, and used by one thread at a time. Memory must outlive the queued work."
            ]
            $name $inputs [$($outputs)?] $c $args
        );
    )*};
    (
        @define [$($unsafe:tt $safety:literal)?] $name:ident ($($input:ident: $type:ty),* $(,)?)
        [$(($($output:ident: $output_type:ty),*))?] $c:ident $args:tt
    ) => {
        #[doc = concat!("Calls [`", stringify!($c), "`](crate::sys::", stringify!($c), ").")]
        ///
        /// # Errors
        ///
        /// If the function cannot be loaded, or fails.
        ///
        $(#[doc = $safety])?
        #[inline]
        #[allow(unused_parens, clippy::unused_unit, reason = "there may be one output, or none")]
        #[allow(clippy::too_many_arguments, reason = "the C function has them")]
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

pub mod convolution;
pub mod fusion;
pub mod handle;
pub mod layers;
pub mod rnn;
pub mod tensor;

/// A tensor that is read: its descriptor and its device address.
pub type Input = (miopenTensorDescriptor_t, *const c_void);

/// A tensor that is written: its descriptor and its device address.
pub type Output = (miopenTensorDescriptor_t, *mut c_void);

/// Untyped device memory: its address and its size in bytes.
pub type Bytes = (*mut c_void, usize);

// Some signatures ask for a mutable pointer, but MIOpen only reads these.
const ONE: *mut c_void = scalar(&1.0);
const ZERO: *mut c_void = scalar(&0.0);

const fn scalar(value: &f32) -> *mut c_void {
    std::ptr::from_ref(value).cast_mut().cast()
}

/// Turns what the C function named `call` returned into a [`Result`]. After a failure it clears
/// HIP's last error.
///
/// # Errors
///
/// If the function could not be loaded, or did not succeed.
#[inline]
pub fn check(call: &'static str, status: Result<miopenStatus_t, LoadError>) -> Result<()> {
    match status? {
        miopenStatus_t::miopenStatusSuccess => Ok(()),
        status => Err(explain(call, status).or_hips(call)),
    }
}

#[cold]
fn explain(call: &'static str, status: miopenStatus_t) -> Error {
    match status {
        miopenStatus_t::miopenStatusAllocFailed => Error::OutOfMemory {
            call,
            bytes: None,
            usage: None,
        },
        miopenStatus_t::miopenStatusNotImplemented | miopenStatus_t::miopenStatusUnsupportedOp => {
            Error::NoAlgorithm { call }
        }
        _ => Error::Call { call, status },
    }
}
