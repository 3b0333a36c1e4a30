//! The C functions of the HSA runtime that ROCm's libraries call.
//!
//! Only C calls them, under the contracts in AMD's headers. The parameter types state those
//! contracts: a reference or an [`Out`] is a pointer that the caller has vouched for.

mod agent;
mod amdsmi;
mod executable;
mod managed;
mod memory;
mod queue;
mod signal;
mod smi;
mod system;
mod unsupported;
mod virtual_memory;

use std::ffi::{CStr, c_char, c_void};
use std::fs::File;
use std::os::fd::{BorrowedFd, RawFd};
use std::panic::{self, AssertUnwindSafe};
use std::{ptr, slice};

use crate::status::{Result, Status};

/// Runs the body of a C function. A panic becomes an error.
fn call(body: impl FnOnce() -> Result) -> Status {
    let result = panic::catch_unwind(AssertUnwindSafe(body));
    result
        .unwrap_or(Err(Status::ERROR))
        .err()
        .unwrap_or(Status::SUCCESS)
}

/// Where the caller wants a `T`, or null.
#[repr(transparent)]
struct Out<T>(*mut T);

impl<T> Out<T> {
    fn set(self, value: T) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the caller vouches for the pointer.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }

    fn set_if_wanted(self, value: T) {
        let _ = self.set(value);
    }
}

/// Where the caller wants an attribute, whose type the headers give.
#[repr(transparent)]
struct Attribute(*mut c_void);

impl Attribute {
    fn set<T>(self, value: T) -> Result {
        Out(self.0.cast()).set(value)
    }

    /// Writes `text` and a NUL, and no more: callers' buffers are often shorter than documented.
    fn set_text(self, text: &str) -> Result {
        self.set_bytes(&[text.as_bytes(), &[0]].concat())
    }

    fn set_bytes(self, bytes: &[u8]) -> Result {
        if self.0.is_null() {
            return Err(Status::INVALID_ARGUMENT);
        }
        // SAFETY: the caller vouches for room for the attribute.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.0.cast(), bytes.len()) };
        Ok(())
    }
}

fn unknown_attribute(of: &str, attribute: u32) -> Result {
    crate::report(format_args!(
        "attribute {attribute:#x} of {of} is not supported"
    ));
    Err(Status::INVALID_ARGUMENT)
}

/// A C array, whose length is another argument.
#[repr(transparent)]
struct Array<T>(*const T);

impl<T> Array<T> {
    /// # Safety
    ///
    /// `len` is the length that the caller gave for this array.
    unsafe fn get(&self, len: usize) -> &[T] {
        if self.0.is_null() {
            return &[];
        }
        // SAFETY: the caller vouches for `len` elements.
        unsafe { slice::from_raw_parts(self.0, len) }
    }
}

/// A C string, or null.
#[repr(transparent)]
struct Text(*const c_char);

impl Text {
    fn get(&self) -> Result<&CStr> {
        // SAFETY: the caller vouches for the terminator.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) });
        text.ok_or(Status::INVALID_ARGUMENT)
    }
}

/// A file descriptor that stays the caller's.
#[repr(transparent)]
struct Fd(RawFd);

impl Fd {
    fn duplicate(&self) -> Result<File> {
        // SAFETY: the caller vouches that it is open during the call.
        let fd = (self.0 >= 0).then(|| unsafe { BorrowedFd::borrow_raw(self.0) });
        let owned = fd.and_then(|fd| fd.try_clone_to_owned().ok());
        owned.map(File::from).ok_or(Status::INVALID_ARGUMENT)
    }
}

/// The caller's word that we hand back to its callback.
type UserData = usize;
type Visitor<T> = Option<extern "C" fn(T, UserData) -> Status>;

/// Calls `visitor` with each item, until it returns anything but success.
fn visit<T>(items: impl IntoIterator<Item = T>, visitor: Visitor<T>, data: UserData) -> Result {
    let visitor = visitor.ok_or(Status::INVALID_ARGUMENT)?;
    items
        .into_iter()
        .try_for_each(|item| visitor(item, data).into_result())
}
