//! hipRTC's calls one to one, returning [`Result`].
//!
//! Nothing here checks a target or an option, and some end the process: prefer
//! [`CompileOptions`](crate::CompileOptions). A *live* program is one that [`create_program`]
//! returned, that has not been destroyed, and that no other thread is using.
//!
//! ```
//! use hiprtc::result;
//!
//! let source = c"extern \"C\" __global__ void nothing() {}";
//! // SAFETY: the name is a plain file name, the target exists, and the program is live.
//! let code = unsafe {
//!     let program = result::create_program(source, c"nothing.hip", &[])?;
//!     let code = result::compile_program(program, &[c"--offload-arch=gfx1100"])
//!         .and_then(|()| result::get_code(program));
//!     result::destroy_program(program)?;
//!     code?
//! };
//! assert!(code.starts_with(b"\x7fELF"));
//! # Ok::<(), hiprtc::Error>(())
//! ```

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use crate::sys::{self, hiprtcProgram, hiprtcResult};
use crate::{Error, Result};

/// Calls a function of `sys` and turns its status into a `Result` that names it.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        check(stringify!($function), sys::$function($($argument),*))
    };
}

/// Turns what a function of [`sys`] returned into a [`Result`] that names it.
///
/// ```
/// use hiprtc::{result, sys};
///
/// let (mut major, mut minor) = (0, 0);
/// // SAFETY: both pointers are to live integers.
/// result::check("hiprtcVersion", unsafe { sys::hiprtcVersion(&mut major, &mut minor) })?;
/// assert!(major > 0);
/// # Ok::<(), hiprtc::Error>(())
/// ```
///
/// # Errors
///
/// If the function could not be loaded, or did not succeed.
#[doc(alias = "result")]
pub fn check(call: &'static str, status: Result<hiprtcResult, sys::LoadError>) -> Result<()> {
    match status? {
        hiprtcResult::HIPRTC_SUCCESS => Ok(()),
        hiprtcResult::HIPRTC_ERROR_OUT_OF_MEMORY => Err(Error::OutOfMemory { call }),
        status => Err(Error::Call { call, status }),
    }
}

fn count(pointers: &[*const c_char], what: &str) -> Result<c_int> {
    c_int::try_from(pointers.len()).map_err(|_| Error::invalid(what, "it is too long"))
}

/// `hiprtcVersion`: the major and minor version of the interface, not of ROCm.
///
/// # Errors
///
/// If hipRTC cannot be loaded.
pub fn version() -> Result<(c_int, c_int)> {
    let (mut major, mut minor) = (0, 0);
    // SAFETY: both pointers are to live integers.
    unsafe { call!(hiprtcVersion(&mut major, &mut minor)) }?;
    Ok((major, minor))
}

/// `hiprtcCreateProgram`. Each header is a name and its contents.
///
/// # Safety
///
/// Compiling writes files of these names into a temporary folder, so `name` and the headers' names
/// must be relative paths with no `..`.
///
/// # Errors
///
/// If the source or a header is empty.
pub unsafe fn create_program(
    source: &CStr,
    name: &CStr,
    headers: &[(&CStr, &CStr)],
) -> Result<hiprtcProgram> {
    let (mut names, mut contents): (Vec<_>, Vec<_>) = headers
        .iter()
        .map(|(name, text)| (name.as_ptr(), text.as_ptr()))
        .unzip();
    let count = count(&names, "the list of headers")?;
    let (contents, names) = match count {
        0 => (ptr::null_mut(), ptr::null_mut()),
        _ => (contents.as_mut_ptr(), names.as_mut_ptr()),
    };
    let mut program = ptr::null_mut();
    // SAFETY: both arrays hold `count` C strings, and hipRTC copies every string.
    unsafe {
        call!(hiprtcCreateProgram(
            &mut program,
            source.as_ptr(),
            name.as_ptr(),
            count,
            contents,
            names
        ))
    }?;
    Ok(program)
}

/// `hiprtcAddNameExpression`.
///
/// # Safety
///
/// `program` must be live.
///
/// # Errors
///
/// If the expression is empty.
pub unsafe fn add_name_expression(program: hiprtcProgram, expression: &CStr) -> Result<()> {
    // SAFETY: the caller vouches for the program, and hipRTC copies the string.
    unsafe { call!(hiprtcAddNameExpression(program, expression.as_ptr())) }
}

/// `hiprtcCompileProgram`.
///
/// # Safety
///
/// `program` must be live. The options must name a target that the compiler knows, and meet the
/// conditions of [`CompileOptions::raw_option`](crate::CompileOptions::raw_option).
///
/// # Errors
///
/// If the program does not compile: [`get_program_log`] says why.
pub unsafe fn compile_program(program: hiprtcProgram, options: &[impl AsRef<CStr>]) -> Result<()> {
    let mut options: Vec<_> = options
        .iter()
        .map(|option| option.as_ref().as_ptr())
        .collect();
    let count = count(&options, "the list of options")?;
    // SAFETY: the array holds `count` C strings; the caller vouches for them and for the program.
    unsafe { call!(hiprtcCompileProgram(program, count, options.as_mut_ptr())) }
}

/// Asks for a size and then for that many bytes. The program must be live.
macro_rules! fetch {
    ($program:expr, $size:ident, $get:ident) => {{
        let mut len = 0;
        call!($size($program, &mut len))?;
        // One byte spare, in case a release writes a NUL that it does not count.
        let mut bytes = vec![0u8; len + 1];
        if len != 0 {
            call!($get($program, bytes.as_mut_ptr().cast()))?;
        }
        bytes.truncate(len);
        bytes
    }};
}

/// `hiprtcGetProgramLog`. Bytes that are not UTF-8 are replaced.
///
/// # Safety
///
/// `program` must be live.
///
/// # Errors
///
/// If hipRTC reports one.
pub unsafe fn get_program_log(program: hiprtcProgram) -> Result<String> {
    // SAFETY: the caller vouches for the program, and the buffer has the size that hipRTC asked for.
    let log = unsafe { fetch!(program, hiprtcGetProgramLogSize, hiprtcGetProgramLog) };
    Ok(String::from_utf8_lossy(&log)
        .trim_end_matches('\0')
        .to_owned())
}

/// `hiprtcGetCode`.
///
/// # Safety
///
/// `program` must be live.
///
/// # Errors
///
/// If hipRTC reports one.
#[doc(alias = "get_hsaco")]
pub unsafe fn get_code(program: hiprtcProgram) -> Result<Vec<u8>> {
    // SAFETY: the caller vouches for the program, and the buffer has the size that hipRTC asked for.
    Ok(unsafe { fetch!(program, hiprtcGetCodeSize, hiprtcGetCode) })
}

/// `hiprtcGetBitcode`.
///
/// # Safety
///
/// `program` must be live.
///
/// # Errors
///
/// If the program was not compiled with `-fgpu-rdc`.
pub unsafe fn get_bitcode(program: hiprtcProgram) -> Result<Vec<u8>> {
    // SAFETY: the caller vouches for the program, and the buffer has the size that hipRTC asked for.
    Ok(unsafe { fetch!(program, hiprtcGetBitcodeSize, hiprtcGetBitcode) })
}

/// `hiprtcGetLoweredName`, copied so that it outlives the program.
///
/// # Safety
///
/// `program` must be live, and `expression` must not be empty.
///
/// # Errors
///
/// If the expression was not added in this spelling before compiling, or has no symbol.
pub unsafe fn get_lowered_name(program: hiprtcProgram, expression: &CStr) -> Result<CString> {
    let mut name = ptr::null();
    // SAFETY: the caller vouches for the program. On success `name` is a C string that it owns.
    unsafe {
        call!(hiprtcGetLoweredName(
            program,
            expression.as_ptr(),
            &mut name
        ))?;
        Ok(CStr::from_ptr(name).to_owned())
    }
}

/// `hiprtcDestroyProgram`.
///
/// # Safety
///
/// `program` must be live, and is not afterwards.
///
/// # Errors
///
/// If hipRTC reports one.
pub unsafe fn destroy_program(mut program: hiprtcProgram) -> Result<()> {
    // SAFETY: the caller gives the program up.
    unsafe { call!(hiprtcDestroyProgram(&mut program)) }
}
