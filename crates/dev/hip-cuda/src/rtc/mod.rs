//! hipRTC over NVRTC.
//!
//! The code that it returns is a cubin inside an AMDGPU code object, whose metadata describes the
//! cubin's kernels and variables.

mod code_object;
mod compile;
mod cubin;
mod headers;
mod kernel;
mod nvrtc;
mod options;
mod ptx;
mod signatures;

use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr;

use hiprtc_sys::{hiprtcProgram, hiprtcResult};

pub(crate) use code_object::find_cubin;

use crate::export::{Status, array, put};

type Result<T = ()> = std::result::Result<T, hiprtcResult>;

const INVALID: hiprtcResult = hiprtcResult::HIPRTC_ERROR_INVALID_INPUT;

impl Status for hiprtcResult {
    const SUCCESS: Self = Self::HIPRTC_SUCCESS;
    const INVALID_VALUE: Self = INVALID;
    const INTERNAL_ERROR: Self = Self::HIPRTC_ERROR_INTERNAL_ERROR;
}

/// What is to be compiled.
struct Input {
    source: CString,
    name: CString,
    /// Names and contents.
    headers: Vec<(CString, CString)>,
    name_expressions: Vec<CString>,
}

struct Output {
    code: Vec<u8>,
    log: String,
    /// One for each name expression.
    lowered_names: Vec<Option<CString>>,
}

struct Failure {
    status: hiprtcResult,
    log: String,
}

impl Failure {
    fn new(status: hiprtcResult, reason: impl std::fmt::Display) -> Self {
        Self {
            status,
            log: format!("error: {reason}"),
        }
    }
}

struct Program {
    input: Input,
    outcome: Option<std::result::Result<Output, Failure>>,
}

impl Program {
    /// # Safety
    ///
    /// `raw` must be null, or from `hiprtcCreateProgram` and not otherwise in use.
    unsafe fn from_raw<'a>(raw: hiprtcProgram) -> Result<&'a mut Self> {
        // SAFETY: the caller's promise.
        unsafe { raw.cast::<Self>().as_mut() }.ok_or(hiprtcResult::HIPRTC_ERROR_INVALID_PROGRAM)
    }

    fn log(&self) -> &str {
        match &self.outcome {
            Some(Ok(Output { log, .. }) | Err(Failure { log, .. })) => log,
            None => "",
        }
    }

    fn output(&self) -> Result<&Output> {
        let output = self
            .outcome
            .as_ref()
            .and_then(|outcome| outcome.as_ref().ok());
        output.ok_or(hiprtcResult::HIPRTC_ERROR_INVALID_PROGRAM)
    }
}

/// # Safety
///
/// `text` must be null or a C string.
unsafe fn string(text: *const c_char) -> Result<CString> {
    // SAFETY: the caller's promise.
    (!text.is_null())
        .then(|| unsafe { CStr::from_ptr(text) }.to_owned())
        .ok_or(INVALID)
}

/// # Safety
///
/// `texts` must be null or hold `len` pointers, each null or a C string.
unsafe fn strings(texts: *const *const c_char, len: c_int) -> Result<Vec<CString>> {
    // SAFETY: the caller's promise.
    unsafe {
        array::<_, hiprtcResult>(texts, len)?
            .iter()
            .map(|&text| string(text))
            .collect()
    }
}

/// # Safety
///
/// `output` must be null or have room for `bytes`.
unsafe fn put_bytes(output: *mut c_char, bytes: &[u8]) -> Result {
    if output.is_null() {
        return Err(INVALID);
    }
    // SAFETY: the caller's promise.
    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), output.cast(), bytes.len()) };
    Ok(())
}

export! { hiprtc_sys -> hiprtcResult, after Ok::<_, hiprtcResult>(());
    fn hiprtcVersion(major: *mut c_int, minor: *mut c_int) {
        // What every release of ROCm answers.
        put(major, 9).and(put(minor, 0))
    }
    fn hiprtcCreateProgram(
        program: *mut hiprtcProgram, source: *const c_char, name: *const c_char, len: c_int,
        headers: *const *const c_char, header_names: *const *const c_char,
    ) {
        let input = Input {
            source: string(source)?,
            name: string(name).unwrap_or_else(|_| c"kernel.hip".into()),
            headers: strings(header_names, len)?.into_iter().zip(strings(headers, len)?).collect(),
            name_expressions: Vec::new(),
        };
        let program = program.as_mut().ok_or(INVALID)?;
        *program = Box::into_raw(Box::new(Program { input, outcome: None })).cast();
        Ok(())
    }
    fn hiprtcDestroyProgram(program: *mut hiprtcProgram) {
        let raw = std::mem::take(program.as_mut().ok_or(INVALID)?);
        Program::from_raw(raw)?;
        drop(Box::from_raw(raw.cast::<Program>()));
        Ok(())
    }
    fn hiprtcAddNameExpression(program: hiprtcProgram, expression: *const c_char) {
        let program = Program::from_raw(program)?;
        if program.outcome.is_some() {
            return Err(hiprtcResult::HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION);
        }
        program.input.name_expressions.push(string(expression)?);
        Ok(())
    }
    fn hiprtcCompileProgram(program: hiprtcProgram, len: c_int, options: *const *const c_char) {
        let program = Program::from_raw(program)?;
        let outcome = compile::run(&program.input, &strings(options, len)?);
        program.outcome.insert(outcome).as_ref().map(drop).map_err(|failure| failure.status)
    }
    fn hiprtcGetProgramLogSize(program: hiprtcProgram, size: *mut usize) {
        put(size, Program::from_raw(program)?.log().len())
    }
    fn hiprtcGetProgramLog(program: hiprtcProgram, log: *mut c_char) {
        put_bytes(log, Program::from_raw(program)?.log().as_bytes())
    }
    fn hiprtcGetCodeSize(program: hiprtcProgram, size: *mut usize) {
        put(size, Program::from_raw(program)?.output()?.code.len())
    }
    fn hiprtcGetCode(program: hiprtcProgram, code: *mut c_char) {
        put_bytes(code, &Program::from_raw(program)?.output()?.code)
    }
    fn hiprtcGetLoweredName(
        program: hiprtcProgram, expression: *const c_char, name: *mut *const c_char,
    ) {
        let (program, expression) = (Program::from_raw(program)?, string(expression)?);
        let output = program.output();
        let output = output.or(Err(hiprtcResult::HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION))?;
        let index = program.input.name_expressions.iter().position(|known| *known == expression);
        let lowered = index.and_then(|index| output.lowered_names[index].as_ref());
        put(name, lowered.ok_or(hiprtcResult::HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID)?.as_ptr())
    }
    // What hipRTC answers for a program compiled without `-fgpu-rdc`, as all here are.
    fn hiprtcGetBitcodeSize(_program: hiprtcProgram, _size: *mut usize) {
        Err(hiprtcResult::HIPRTC_ERROR_INVALID_PROGRAM)
    }
    fn hiprtcGetBitcode(_program: hiprtcProgram, _bitcode: *mut c_char) {
        Err(hiprtcResult::HIPRTC_ERROR_INVALID_PROGRAM)
    }
}
