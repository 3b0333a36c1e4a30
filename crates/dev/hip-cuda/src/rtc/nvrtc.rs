//! One run of NVRTC.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{mem, ptr};

use cudarc::nvrtc::sys::{self as nv, nvrtcProgram, nvrtcResult};
use hiprtc_sys::hiprtcResult;

use super::{Failure, Input, headers};

tables! {
    RESULTS: hiprtcResult => nvrtcResult {
        HIPRTC_SUCCESS => NVRTC_SUCCESS,
        HIPRTC_ERROR_OUT_OF_MEMORY => NVRTC_ERROR_OUT_OF_MEMORY,
        HIPRTC_ERROR_PROGRAM_CREATION_FAILURE => NVRTC_ERROR_PROGRAM_CREATION_FAILURE,
        HIPRTC_ERROR_INVALID_INPUT => NVRTC_ERROR_INVALID_INPUT,
        HIPRTC_ERROR_INVALID_PROGRAM => NVRTC_ERROR_INVALID_PROGRAM,
        HIPRTC_ERROR_INVALID_OPTION => NVRTC_ERROR_INVALID_OPTION,
        HIPRTC_ERROR_COMPILATION => NVRTC_ERROR_COMPILATION,
        HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE => NVRTC_ERROR_BUILTIN_OPERATION_FAILURE,
        HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID => NVRTC_ERROR_NAME_EXPRESSION_NOT_VALID,
        HIPRTC_ERROR_INTERNAL_ERROR => NVRTC_ERROR_INTERNAL_ERROR,
    }
}

pub(super) struct Compiled {
    pub(super) ptx: String,
    /// Empty for a virtual architecture.
    pub(super) cubin: Vec<u8>,
    pub(super) log: String,
    pub(super) lowered_names: Vec<Option<CString>>,
}

pub(super) fn is_installed() -> bool {
    // SAFETY: loading NVRTC asks nothing of us.
    static IS_INSTALLED: LazyLock<bool> = LazyLock::new(|| unsafe { nv::is_culib_present() });
    *IS_INSTALLED
}

/// The folder with `cuda_fp16.h`: the one that came with this NVRTC, or `CUDA_PATH`'s.
fn include_dir() -> Option<PathBuf> {
    // SAFETY: NVRTC is installed and is never closed, so `dladdr` stores a name that lasts.
    let library = unsafe {
        let anchor = *nv::culib().get::<*const c_void>(c"nvrtcVersion").ok()?;
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(anchor, &mut info) != 0).then(|| CStr::from_ptr(info.dli_fname))?
    };
    let library = Path::new(OsStr::from_bytes(library.to_bytes()));
    let named = std::env::var_os("CUDA_PATH").map(PathBuf::from);
    let prefixes = library.ancestors().nth(2).map(Path::to_owned).into_iter();
    let mut dirs = prefixes
        .chain(named)
        .chain(["/usr/local/cuda".into()])
        .map(|p| p.join("include"));
    dirs.find(|dir| dir.join("cuda_fp16.h").is_file())
}

struct Program(nvrtcProgram);

type GetSize = unsafe fn(nvrtcProgram, *mut usize) -> nvrtcResult;
type Get = unsafe fn(nvrtcProgram, *mut c_char) -> nvrtcResult;

impl Program {
    fn new(input: &Input) -> Result<Self, Failure> {
        let theirs = input.headers.iter().map(|(name, text)| (&**name, &**text));
        let is_free = |name: &CStr| input.headers.iter().all(|(taken, _)| **taken != *name);
        let ours = headers::all().filter(|(name, _)| is_free(name));
        let (names, texts): (Vec<_>, Vec<_>) = theirs
            .chain(ours)
            .map(|(name, text)| (name.as_ptr(), text.as_ptr()))
            .unzip();
        let (source, name, len) = (
            input.source.as_ptr(),
            input.name.as_ptr(),
            names.len() as c_int,
        );
        let mut program = ptr::null_mut();
        // SAFETY: both arrays hold `len` C strings.
        check(unsafe {
            nv::nvrtcCreateProgram(
                &mut program,
                source,
                name,
                len,
                texts.as_ptr(),
                names.as_ptr(),
            )
        })?;
        Ok(Self(program))
    }

    fn bytes(&self, get_size: GetSize, get: Get) -> Result<Vec<u8>, Failure> {
        let mut len = 0;
        // SAFETY: the program is live, and the buffer has the size that NVRTC asked for.
        unsafe {
            check(get_size(self.0, &mut len))?;
            let mut bytes = vec![0; len];
            if len != 0 {
                check(get(self.0, bytes.as_mut_ptr().cast()))?;
            }
            Ok(bytes)
        }
    }

    fn text(&self, get_size: GetSize, get: Get) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.bytes(get_size, get)?).replace('\0', ""))
    }

    fn lowered_name(&self, expression: &CStr) -> Option<CString> {
        let mut name = ptr::null();
        // SAFETY: the program is live. On success `name` is a C string that it owns.
        unsafe {
            check(nv::nvrtcGetLoweredName(
                self.0,
                expression.as_ptr(),
                &mut name,
            ))
            .ok()?;
            Some(CStr::from_ptr(name).to_owned())
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its last use.
        unsafe { nv::nvrtcDestroyProgram(&mut self.0) };
    }
}

fn check(result: nvrtcResult) -> Result<(), Failure> {
    match RESULTS
        .to_hip(result)
        .unwrap_or(hiprtcResult::HIPRTC_ERROR_INTERNAL_ERROR)
    {
        hiprtcResult::HIPRTC_SUCCESS => Ok(()),
        status => Err(Failure::new(status, format_args!("{result:?}"))),
    }
}

fn joined(prefix: &str, rest: &[u8]) -> CString {
    CString::new([prefix.as_bytes(), rest].concat()).expect("paths and C strings have no NUL")
}

pub(super) fn compile(
    input: &Input,
    architecture: &str,
    options: &[CString],
) -> Result<Compiled, Failure> {
    static INCLUDE: LazyLock<Option<CString>> =
        LazyLock::new(|| include_dir().map(|dir| joined("-I", dir.as_os_str().as_bytes())));

    let program = Program::new(input)?;
    // hipRTC takes a variable by its name, and NVRTC only by its address.
    let expressions = input.name_expressions.iter().map(|text| text.as_bytes());
    let expressions: Vec<_> = expressions
        .map(|text| joined("&", text.strip_prefix(b"&").unwrap_or(text)))
        .collect();
    for expression in &expressions {
        // SAFETY: the program is live, and NVRTC copies the string.
        check(unsafe { nv::nvrtcAddNameExpression(program.0, expression.as_ptr()) })?;
    }

    let architecture = joined("--gpu-architecture=", architecture.as_bytes());
    let options = options.iter().chain(&*INCLUDE).chain([&architecture]);
    let options: Vec<_> = options.map(|option| option.as_ptr()).collect();
    // SAFETY: the program is live, and the array holds that many C strings.
    let result =
        unsafe { nv::nvrtcCompileProgram(program.0, options.len() as c_int, options.as_ptr()) };
    let log = program.text(nv::nvrtcGetProgramLogSize, nv::nvrtcGetProgramLog)?;
    if let Err(failure) = check(result) {
        return Err(if log.is_empty() {
            failure
        } else {
            Failure { log, ..failure }
        });
    }
    Ok(Compiled {
        ptx: program.text(nv::nvrtcGetPTXSize, nv::nvrtcGetPTX)?,
        cubin: program.bytes(nv::nvrtcGetCUBINSize, nv::nvrtcGetCUBIN)?,
        lowered_names: expressions
            .iter()
            .map(|text| program.lowered_name(text))
            .collect(),
        log,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results() {
        let absent = "errornonameexpressionsaftercompilation errornolowerednamesbeforecompilation errorlinking";
        RESULTS.audit(hiprtcResult, ["HIPRTC_", "NVRTC_"], &[], absent);
    }
}
