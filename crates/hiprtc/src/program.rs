//! Runs a [`Job`] through hipRTC.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::{env, fs, panic, thread};

use tempfile::TempDir;

use crate::job::{Job, Stage, c_string};
use crate::sys::{hiprtcProgram, hiprtcResult};
use crate::{Error, Result, comgr, includes, result};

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
pub(crate) fn run(job: &Job) -> Result<(Output, Option<Vec<PathBuf>>)> {
    let scratch = scratch_folder()?;
    let header_list = scratch.path().join("headers");
    let mut frontend = vec![
        "-sys-header-deps".into(),
        "-header-include-file".into(),
        header_list.clone(),
    ];
    for (index, bitcode) in job.bitcode.iter().enumerate() {
        let path = scratch.path().join(format!("{index}.bc"));
        fs::write(&path, bitcode.as_bytes()).map_err(Error::io("write", &path))?;
        frontend.extend(["-mlink-bitcode-file".into(), path]);
    }
    // Ours go straight after the target, where no unfinished raw option can swallow one.
    let mut arguments = job.arguments.clone();
    let frontend = frontend.iter().flat_map(|word| {
        [
            Ok(c"-Xclang".to_owned()),
            c_string(word, "temporary folder"),
        ]
    });
    arguments.splice(1..1, frontend.collect::<Result<Vec<_>>>()?);

    let output = thread::scope(|scope| {
        let compiler = thread::Builder::new()
            .name("hiprtc".into())
            .stack_size(STACK_SIZE);
        let compiler = compiler.spawn_scoped(scope, || compile(job, &arguments));
        let compiler = compiler.map_err(|_| Error::OutOfMemory {
            function: "starting the compiler's thread",
        })?;
        compiler
            .join()
            .unwrap_or_else(|payload| panic::resume_unwind(payload))
    })?;
    Ok((output, read_header_list(&header_list)))
}

/// The compiler needs the temporary folder too, and fails with no message if it is unusable.
fn scratch_folder() -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("hiprtc-").tempdir().map_err(Error::io(
        "create the compiler's temporary files in",
        env::temp_dir(),
    ))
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
    let headers: Vec<_> = job
        .headers
        .iter()
        .map(|(name, text)| (&**name, &**text))
        .collect();
    // SAFETY: `Job` has checked the headers' names.
    let program = Program(unsafe { result::create_program(&job.source, c"kernel.hip", &headers) }?);
    if comgr::knows(job.toolchain, &job.target) == Some(false) {
        let version = job.toolchain.library.hip_version().to_string();
        return Err(Error::UnsupportedTarget {
            target: job.target.clone(),
            version,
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
    let log = tidy(&unsafe { result::get_program_log(program.0) }?);
    match status {
        Err(Error::Call { code, .. })
            if code == hiprtcResult::HIPRTC_ERROR_COMPILATION || !log.is_empty() =>
        {
            let options = job
                .arguments
                .iter()
                .map(|argument| argument.to_string_lossy().into_owned())
                .collect();
            let log = if log.is_empty() {
                "the compiler gave no reason".to_owned()
            } else {
                log
            };
            return Err(Error::Compile {
                name: job.name.clone(),
                target: job.target.clone(),
                log,
                options,
            });
        }
        other => other?,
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
    Ok(Output { code, log, names })
}

/// How the folders start that the compiler copies the source and the headers from memory into.
fn compiler_scratch() -> String {
    env::temp_dir()
        .join("comgr-")
        .to_string_lossy()
        .into_owned()
}

/// Removes the compiler's temporary folders from the paths in a log.
fn tidy(log: &str) -> String {
    let scratch = compiler_scratch();
    let mut pieces = log.trim_end().split(&scratch);
    let first = pieces.next().unwrap_or_default();
    // What follows is the rest of the folder's name, `input` or `include`, and the file.
    let rest = pieces.map(|piece| piece.splitn(3, ['/', '\\']).nth(2).unwrap_or(piece));
    [first].into_iter().chain(rest).collect()
}

/// The files in the list, without `<built-in>` and the copies of headers from memory.
fn read_header_list(path: &Path) -> Option<Vec<PathBuf>> {
    let list = fs::read(path).ok()?;
    let scratch = compiler_scratch();
    let lines = list
        .split(|&byte| byte == b'\n')
        .map(<[u8]>::trim_ascii_end)
        .filter(|line| !matches!(line, [] | [b'<', .., b'>']));
    let paths = lines.map(|line| includes::path_from_bytes(&unescape(line)));
    Some(
        paths
            .filter(|path| !path.to_string_lossy().starts_with(&scratch) || path.exists())
            .collect(),
    )
}

/// clang puts a backslash before each backslash and quote in the list.
fn unescape(line: &[u8]) -> Vec<u8> {
    let mut bytes = line.iter().copied();
    std::iter::from_fn(|| {
        bytes.next().and_then(|byte| {
            if byte == b'\\' {
                bytes.next()
            } else {
                Some(byte)
            }
        })
    })
    .collect()
}
