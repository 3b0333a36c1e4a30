//! Records the names and types of the kernels' parameters in the code object.
//!
//! The compiler keeps no types for an `extern "C"` kernel, and a second compilation would double the
//! time of a small one. So the source is first only preprocessed, which takes a twentieth of that,
//! and searched for kernels' declarations. The one real compilation then gets an appendix that
//! repeats each list of parameters, and has templates turn its types into a table of text, which
//! `hsaco` reads.
//!
//! The search cannot make a type wrong, since the compiler checks each repeated list against its
//! kernel. The table cannot change the machine code, since it refers to no kernel and lies in a
//! section that is not loaded. If the appendix does not compile, the source is compiled without it.

mod appendix;
mod declarations;
mod tokens;

use std::ffi::{CStr, CString};
use std::path::PathBuf;

use hsaco::CodeObject;

use crate::job::{Job, Stage};
use crate::program::{self, Output};
use crate::{Error, Result};

/// As [`program::run`], with the table in the output.
pub(crate) fn compile(job: &Job, is_repeatable: bool) -> Result<(Output, Option<Vec<PathBuf>>)> {
    let Some(extended) = with_appendix(job)? else {
        return program::run(job, is_repeatable);
    };
    let reason = match program::run(&extended, is_repeatable) {
        Err(Error::Compile { log, .. }) if log.contains(appendix::NAME) => log,
        result => return result,
    };
    // An error of the source's own, such as a missing brace, can reach into the appendix too.
    let (mut output, opened) = program::run(job, is_repeatable)?;
    let reason = reason.lines().find(|line| line.contains("error: "));
    let warning = format!(
        "{}: warning: the types of its kernels' parameters could not be recorded, so launches \
         cannot check all of them ({})",
        job.name,
        reason.unwrap_or_default()
    );
    output.log = [warning, output.log].join("\n").trim_end().to_owned();
    Ok((output, opened))
}

/// Adds the table to what `job` gave when it was compiled without one. Only the compiler's front end
/// runs, and the machine code stays.
pub(crate) fn add_to(object: &CodeObject, job: &Job) -> Result<CodeObject> {
    let Some(extended) = with_appendix(job)? else {
        return Ok(object.clone());
    };
    let listing = match front_end(&extended, &[c"-S", c"-Xclang", c"-disable-llvm-passes"]) {
        Err(Error::Compile { .. }) => Vec::new(),
        listing => listing?,
    };
    match appendix::table_in_listing(&listing) {
        Some(table) => Ok(object.with_signature_table(&table)?),
        None => Ok(object.clone()),
    }
}

/// `None` if there is nothing to record. A source that cannot be preprocessed is left to the real
/// compilation, which has more to say about it.
fn with_appendix(job: &Job) -> Result<Option<Job>> {
    if !job.bitcode.is_empty() {
        return Ok(None);
    }
    let text = match front_end(job, &[c"-E", c"-P"]) {
        Err(error @ (Error::Compile { .. } | Error::Call { .. })) => {
            tracing::debug!(%error, "cannot search the source for kernels");
            return Ok(None);
        }
        text => text?,
    };
    let mut text = String::from_utf8_lossy(&text);
    // Code from a web page can have no-break spaces, which the compiler takes for plain ones.
    if !text.is_ascii() {
        text = text
            .replace(|c: char| !c.is_ascii() && c.is_whitespace(), " ")
            .into();
    }
    let expressions = job.name_expressions.iter();
    let expressions: Vec<_> = expressions
        .filter_map(|(spelling, expression)| Some((spelling.as_str(), expression.to_str().ok()?)))
        .collect();
    let appendix = appendix::write(&declarations::kernels(&text), &expressions);
    let source = appendix.map(|appendix| [job.source.as_bytes(), appendix.as_bytes()].concat());
    let source = source.and_then(|source| CString::new(source).ok());
    Ok(source.map(|source| Job {
        source,
        ..job.clone()
    }))
}

/// The text that `options` make the compiler write in place of bitcode.
fn front_end(job: &Job, options: &[&CStr]) -> Result<Vec<u8>> {
    /// Stops hipRTC after its first step, and silences the compiler about the unused `-c`.
    const FIRST_STEP: [&CStr; 3] = [c"-fgpu-rdc", c"-Qunused-arguments", c"-w"];
    /// Does nothing but keep the text out of the compiler's own cache.
    const UNCACHED: [&CStr; 2] = [c"-Xclang", c"-ftime-trace-granularity=500"];
    let mut job = Job {
        stage: Stage::Bitcode,
        name_expressions: Vec::new(),
        ..job.clone()
    };
    let options = options.iter().chain(&FIRST_STEP).chain(&UNCACHED);
    // Straight after the target, no unfinished raw option can swallow one.
    job.arguments
        .splice(1..1, options.map(|&option| option.to_owned()));
    Ok(program::run(&job, false)?.0.code)
}
