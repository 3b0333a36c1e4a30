//! Runs a [`Job`] through hipRTC.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::PathBuf;
use std::{fs, panic, thread};

use rocm_loader::__private::Call;
use rocm_loader::components::HIPRTC;

use crate::job::{Job, Stage, c_string};
use crate::sys::{hiprtcProgram, hiprtcResult};
use crate::{Dialect, Error, Result, advice, comgr, result, scratch};

/// What the compiler produced.
pub(crate) struct Output {
    pub(crate) code: Vec<u8>,
    pub(crate) log: String,
    /// Name expressions and their symbols.
    pub(crate) names: Vec<(String, String)>,
}

/// clang recurses as deep as the source nests, and counts on the 8 MiB of a main thread. A thread of
/// Rust's has 2 MiB. Only the pages that are touched cost memory.
const STACK_SIZE: usize = 256 << 20;

/// The output, and the headers that the compiler says it opened, if it says.
pub(crate) fn run(job: &Job, is_repeatable: bool) -> Result<(Output, Option<Vec<PathBuf>>)> {
    // An exit that has begun stops the thread here, before there is a folder to leave behind.
    drop(Call::enter(&HIPRTC)?);
    let folder = scratch::folder()?;
    rocm_scratch::check(job.input_bytes())?;
    let header_list = folder.path().join("headers");
    // The list's path is new each time, so every step that is given it misses the compiler's own
    // cache. That cache knows nothing of such files as `.incbin` reads.
    let lister = match is_repeatable && !job.has_raw_arguments {
        true => c"-Xpreprocessor",
        false => c"-Xclang",
    };
    let mut internal = vec![
        // Or `#pragma clang __debug crash` would do as it says.
        (c"-Xclang", "-disable-pragma-debug-crash".into()),
        (lister, "-sys-header-deps".into()),
        (lister, "-header-include-file".into()),
        (lister, header_list.clone()),
    ];
    for (index, bitcode) in job.bitcode.iter().enumerate() {
        let path = folder.path().join(format!("{index}.bc"));
        fs::write(&path, bitcode.as_bytes()).map_err(Error::io("write", &path))?;
        internal.extend([
            (c"-Xclang", "-mlink-bitcode-file".into()),
            (c"-Xclang", path),
        ]);
    }
    // Ours go straight after the target, where no unfinished raw option can swallow one.
    let mut arguments = job.arguments.clone();
    let internal = internal
        .into_iter()
        .flat_map(|(to, word)| [Ok(to.to_owned()), c_string(word, "temporary folder")]);
    arguments.splice(1..1, internal.collect::<Result<Vec<_>>>()?);

    let output = thread::scope(|scope| {
        let compiler = thread::Builder::new()
            .name("hiprtc".into())
            .stack_size(STACK_SIZE);
        let compiler = compiler.spawn_scoped(scope, || compile(job, &arguments));
        let compiler = compiler.map_err(|_| Error::OutOfMemory {
            call: "starting the compiler's thread",
        })?;
        compiler
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    })?;
    Ok((output, scratch::read_header_list(&header_list)?))
}

struct Program(hiprtcProgram);

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the program is live, and this is its last use.
        if let Err(error) = unsafe { result::destroy_program(self.0) } {
            tracing::warn!(%error, "leaking a hipRTC program");
        }
    }
}

fn compile(job: &Job, arguments: &[CString]) -> Result<Output> {
    // It also covers the calls to comgr, which pass through no sys crate.
    let _call = Call::enter(&HIPRTC)?;
    let headers: Vec<_> = job
        .all_headers()
        .map(|(name, text)| (&**name, &**text))
        .collect();
    // SAFETY: `Job` has checked the headers' names.
    let program = Program(unsafe { result::create_program(&job.source, c"kernel.hip", &headers) }?);
    if comgr::knows(job.toolchain, &job.target) == Some(false) {
        return Err(Error::UnsupportedTarget {
            target: job.target.clone(),
            version: job.toolchain.library.hip_version(),
        });
    }
    for expression in job
        .name_expressions
        .iter()
        .map(|(_, expression)| expression)
        .collect::<BTreeSet<_>>()
    {
        // SAFETY: the program is live.
        unsafe { result::add_name_expression(program.0, expression) }?;
    }

    // SAFETY: the program is live and the target is known. Each argument is our own, has passed
    // `flags::check`, or was vouched for by the caller of `raw_option`.
    let status = unsafe { result::compile_program(program.0, arguments) };
    // SAFETY: the program is live.
    let log = scratch::tidy(&unsafe { result::get_program_log(program.0) }?);
    let is_rejected = match status {
        Ok(()) => has_ignored_error(&log),
        Err(Error::Call { status, .. })
            if status == hiprtcResult::HIPRTC_ERROR_COMPILATION || !log.is_empty() =>
        {
            true
        }
        Err(other) => return Err(other),
    };
    if is_rejected {
        let options = job
            .arguments
            .iter()
            .map(|argument| argument.to_string_lossy().into_owned())
            .chain(job.late_macros.iter().cloned())
            .collect();
        let log = if log.is_empty() {
            "the compiler gave no reason".to_owned()
        } else {
            advice::add_to(&log, job.dialect == Dialect::Cuda)
        };
        return Err(Error::Compile {
            name: job.name.clone(),
            target: job.target.clone(),
            log,
            options,
        });
    }

    let names = job.name_expressions.iter().map(|(spelling, expression)| {
        // SAFETY: the program is live, and `Job` has no empty expression.
        match unsafe { result::get_lowered_name(program.0, expression) } {
            Ok(name) => Ok((spelling.clone(), name.to_string_lossy().into_owned())),
            Err(Error::Call { .. }) => Err(Error::NameExpression {
                expression: spelling.clone(),
            }),
            Err(other) => Err(other),
        }
    });
    let names = names.collect::<Result<_>>()?;
    let get = match job.stage {
        Stage::CodeObject => result::get_code,
        Stage::Bitcode => result::get_bitcode,
    };
    // SAFETY: the program is live.
    let code = unsafe { get(program.0) }?;
    let lines: Vec<_> = log
        .lines()
        .filter(|line| !is_missing_library(line))
        .collect();
    Ok(Output {
        code,
        log: lines.join("\n"),
        names,
    })
}

/// Whether clang's driver rejected an option, after which hipRTC compiles without it and reports
/// success.
fn has_ignored_error(log: &str) -> bool {
    log.lines()
        .any(|line| line.starts_with("error: ") && !is_missing_library(line))
}

/// A missing device library does no harm, since the link fails if anything is needed from it.
fn is_missing_library(line: &str) -> bool {
    line.starts_with("error: ") && line.contains("ROCm device library")
}
