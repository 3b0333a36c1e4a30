//! What every exported function has in common.

use std::panic::{AssertUnwindSafe, catch_unwind};

/// A C library's status code.
pub(crate) trait Status: Copy {
    const SUCCESS: Self;
    const INVALID_VALUE: Self;
    const INTERNAL_ERROR: Self;

    /// Called for each failure on its way out.
    fn note(self) {}
}

/// Runs the body of an exported function. A panic does not reach the caller.
#[inline(always)]
pub(crate) fn run<S: Status>(body: impl FnOnce() -> Result<(), S>) -> S {
    let failure = match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => return S::SUCCESS,
        Ok(Err(status)) => status,
        Err(_) => S::INTERNAL_ERROR,
    };
    failure.note();
    failure
}

/// Writes an output parameter.
///
/// # Safety
///
/// `output` must be null or valid for a write.
pub(crate) unsafe fn put<T, S: Status>(output: *mut T, value: T) -> Result<(), S> {
    if output.is_null() {
        return Err(S::INVALID_VALUE);
    }
    // SAFETY: the caller's promise.
    unsafe { output.write(value) };
    Ok(())
}

/// The C array of `len` items at `items`, which may be null if it is empty.
///
/// # Safety
///
/// `items` must be null or valid for `len` reads during `'a`.
pub(crate) unsafe fn array<'a, T, S: Status>(
    items: *const T,
    len: impl TryInto<usize>,
) -> Result<&'a [T], S> {
    match len.try_into() {
        Ok(0) => Ok(&[]),
        // SAFETY: the caller's promise.
        Ok(len) if !items.is_null() => Ok(unsafe { std::slice::from_raw_parts(items, len) }),
        _ => Err(S::INVALID_VALUE),
    }
}

/// Exports functions whose bodies return `Result<(), $status>`, each after the check `$first`.
///
/// The build fails unless each has the signature that the crate `$sys` declares for it.
macro_rules! export {
    ($sys:ident -> $status:ty, after $first:expr; $(
        fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block
    )*) => {$(
        const _: unsafe fn($($type),*) -> std::result::Result<$status, $sys::LoadError> =
            $sys::$name;

        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, reason = "a few bodies are safe")]
        unsafe extern "C" fn $name($($argument: $type),*) -> $status {
            $crate::export::run::<$status>(|| {
                $first?;
                // SAFETY: the caller keeps the contract of AMD's function. The body hands each
                // pointer to a CUDA function with the same contract, or uses it as that allows.
                unsafe { $body }
            })
        }
    )*};
}
