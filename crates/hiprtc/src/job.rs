//! One run of the compiler, with every input checked.

use std::env;
use std::ffi::{CString, OsStr};
use std::path::{Path, PathBuf};

use hsaco::Target;

use crate::options::Flag;
use crate::toolchain::Toolchain;
use crate::{CompileOptions, Dialect, Error, Result, Source, dialect, flags, source};

/// What a job produces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stage {
    CodeObject,
    Bitcode,
}

/// Inputs that are safe to hand to hipRTC, once it is known to support the target.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) toolchain: &'static Toolchain,
    pub(crate) stage: Stage,
    pub(crate) target: Target,
    pub(crate) name: String,
    pub(crate) source: CString,
    /// Names and contents.
    pub(crate) headers: Vec<(CString, CString)>,
    pub(crate) dialect: Dialect,
    /// The dialect's headers, but for those that `headers` replace.
    pub(crate) dialect_headers: Vec<(CString, CString)>,
    pub(crate) arguments: Vec<CString>,
    /// The `-D` and `-U` options that are applied at the top of `source` instead.
    pub(crate) late_macros: Vec<String>,
    pub(crate) has_raw_arguments: bool,
    /// Each as the caller spelled it, and as hipRTC is given it.
    pub(crate) name_expressions: Vec<(String, CString)>,
    /// The folders that `arguments` put on the include path, then those of [`implicit_folders`].
    pub(crate) search_path: Vec<PathBuf>,
    /// Modules to link into the result.
    pub(crate) bitcode: Vec<crate::Bitcode>,
}

/// The header that hipRTC itself supplies.
const RESERVED_HEADER: &str = "hiprtc_runtime.h";

/// Lets `<stdint.h>` be included where hipRTC has already defined two of its types differently.
const STDINT_WRAPPER: &str = "\
#pragma clang system_header
#define int64_t __c_library_int64_t
#define uint64_t __c_library_uint64_t
#include_next <stdint.h>
#undef int64_t
#undef uint64_t
";

impl Job {
    /// The headers that the compiler is given from memory.
    pub(crate) fn all_headers(&self) -> impl Iterator<Item = &(CString, CString)> {
        self.headers.iter().chain(&self.dialect_headers)
    }

    /// The size of all that the compiler is given from memory.
    pub(crate) fn input_bytes(&self) -> usize {
        let headers = self.all_headers().map(|(_, text)| text.as_bytes().len());
        let bitcode = self.bitcode.iter().map(|part| part.as_bytes().len());
        headers.chain(bitcode).sum::<usize>() + self.source.as_bytes().len()
    }

    pub(crate) fn new(
        options: &CompileOptions,
        source: &Source,
        target: &str,
        stage: Stage,
    ) -> Result<Self> {
        let target = Target::new(target)?;
        // The compiler knows these, but crashes on such things as a shuffle.
        if ["gfx6", "gfx7"].iter().any(|series| {
            target
                .processor()
                .strip_prefix(series)
                .is_some_and(|rest| rest.len() == 2)
        }) {
            return Err(Error::invalid(
                format!("the target {target}"),
                "it is older than any GPU that HIP runs on",
            ));
        }
        let (arguments, late_macros) = arguments(options, &target, stage)?;
        let macros: String = late_macros.iter().map(|option| directive(option)).collect();
        let mut preamble = macros.into_bytes();
        for text in &options.preludes {
            // The empty line is for a final backslash to join.
            let text = source::wrap(b"#line 1 \"<prelude>\"\n", &text.0, "\n\n", "the prelude")?;
            preamble.extend(text.as_bytes());
        }
        let dialect = options.dialect_of(source);
        let mut job = Self {
            source: source.prepare(&preamble)?,
            name: source.name().to_owned(),
            headers: options
                .headers
                .iter()
                .map(|(name, text)| header(name, &text.0, options))
                .collect::<Result<_>>()?,
            dialect,
            dialect_headers: (dialect.headers().iter())
                .filter(|(name, _)| !options.headers.contains_key(&**name))
                .map(|(name, text)| header(name, text.as_bytes(), options))
                .collect::<Result<_>>()?,
            name_expressions: options
                .name_expressions
                .iter()
                .map(|text| name_expression(text))
                .collect::<Result<_>>()?,
            arguments,
            late_macros,
            has_raw_arguments: options
                .flags
                .iter()
                .any(|flag| matches!(flag, Flag::Raw(_))),
            search_path: Vec::new(),
            bitcode: Vec::new(),
            toolchain: Toolchain::get()?,
            stage,
            target,
        };
        if flags::is_checkable() {
            job.arguments
                .extend(flags::ARRAYS_IN_MEMORY.map(CString::from));
            job.arguments.push(flags::RELATIVE_LINES.into());
        }
        if let Some(folder) = source.path().and_then(Path::parent) {
            job.search("-iquote", folder)?;
        }
        for folder in &options.include_paths {
            job.search("-I", folder)?;
        }
        if options.default_includes {
            job.add_default_includes(options)?;
        }
        if dialect == Dialect::Cuda {
            job.use_installed_headers()?;
            // nvcc does not check a host function in the device's pass.
            job.arguments.push(c"-fgpu-defer-diag".into());
            job.arguments
                .extend([c"-include".into(), c_string(dialect::CUDA_ROOT, "header")?]);
        }
        job.search_path.extend(implicit_folders());
        Ok(job)
    }

    /// The same HIP source, compiled as `hipcc` would: ROCm's libraries of device code need that.
    pub(crate) fn with_installed_headers(&self) -> Result<Self> {
        let mut job = self.clone();
        let wrapper = source::wrap(b"", STDINT_WRAPPER.as_bytes(), "\n", "stdint.h")?;
        job.headers.retain(|(_, text)| *text != wrapper);
        job.use_installed_headers()?;
        // In waves of 64, rocPRIM still takes an RDNA GPU to have waves of 32. It can be told otherwise,
        // but before gfx12 its shuffles do not reach the other half of a wave.
        let processor = self.target.processor();
        if processor.starts_with("gfx1")
            && flags::Abi::of(&job.arguments, &job.target).has_wide_waves
        {
            if processor.starts_with("gfx10") || processor.starts_with("gfx11") {
                let reason = format!(
                    "ROCm's libraries of device code would be wrong with it on {processor}"
                );
                return Err(Error::invalid("the option \"-mwavefrontsize64\"", reason));
            }
            let macros = [c"-DROCPRIM_NAVI=0", c"-DROCPRIM_DISABLE_DPP"];
            job.arguments.extend(macros.map(CString::from));
        }
        job.arguments
            .extend([c"-include".into(), c"hip/hip_runtime.h".into()]);
        Ok(job)
    }

    /// Leaves out hipRTC's built-in header, an extract of HIP's that clashes with the whole and with the
    /// C++ library, and does what clang's driver does for HIP where it is not told to stand back.
    fn use_installed_headers(&mut self) -> Result<()> {
        if let Some(folder) = &self.toolchain.clang_include {
            self.search("-isystem", &folder.join("cuda_wrappers"))?;
        }
        let words = [
            c"--hiprtc-no-builtin-header",
            c"-include",
            c"__clang_hip_runtime_wrapper.h",
        ];
        self.arguments.extend(words.map(CString::from));
        Ok(())
    }

    fn add_default_includes(&mut self, options: &CompileOptions) -> Result<()> {
        let toolchain = self.toolchain;
        if let Some(folder) = &toolchain.rocm_include {
            self.search("-isystem", folder)?;
        }
        if let Some(folder) = &toolchain.clang_include {
            self.search("-idirafter", folder)?;
        }
        let has_built_in_header = self.dialect == Dialect::Hip;
        if has_built_in_header
            && toolchain.predefines_int64()
            && !options.headers.contains_key("stdint.h")
        {
            self.headers
                .push(header("stdint.h", STDINT_WRAPPER.as_bytes(), options)?);
        }
        Ok(())
    }

    fn search(&mut self, option: &str, folder: &Path) -> Result<()> {
        // Absolute, so that the cache need not know the working directory.
        let folder =
            std::path::absolute(folder).map_err(Error::io("search for headers in", folder))?;
        let mut argument = OsStr::new(option).to_owned();
        argument.push(&folder);
        self.arguments.push(c_string(argument, "include path")?);
        self.search_path.push(folder);
        Ok(())
    }
}

/// Folders that the compiler searches unasked, and in which a new header could hide another.
fn implicit_folders() -> Vec<PathBuf> {
    let lists = ["CPATH", "CPLUS_INCLUDE_PATH"]
        .into_iter()
        .filter_map(env::var_os);
    let named = lists.flat_map(|list| Vec::from_iter(env::split_paths(&list)));
    // An empty entry stands for the working directory.
    let named = named.flat_map(|folder| std::path::absolute(Path::new(".").join(folder)));
    named
        .chain(cfg!(unix).then(|| "/usr/local/include".into()))
        .collect()
}

/// The command line, and the macros that are kept off it.
pub(crate) fn arguments(
    options: &CompileOptions,
    target: &Target,
    stage: Stage,
) -> Result<(Vec<CString>, Vec<String>)> {
    let mut words = flags::for_target(target);
    let settings = [
        Some(options.opt_level.flag()),
        Some(options.cpp_standard.flag()),
        options.fast_math.then_some("-ffast-math"),
        flags::is_checkable().then_some("-gline-tables-only"),
        options.debug_info.then_some("-g"),
        (stage == Stage::Bitcode).then_some("-fgpu-rdc"),
    ];
    words.extend(settings.into_iter().flatten().map(String::from));
    let mut arguments = words
        .iter()
        .map(|word| c_string(word, "option"))
        .collect::<Result<Vec<_>>>()?;
    let mut late_macros = Vec::new();
    for flag in &options.flags {
        let argument = match flag {
            Flag::Define { name, .. } if name.is_empty() || name.contains('=') => {
                return Err(Error::invalid(
                    format!("the macro name {name:?}"),
                    "it is empty or has `=` in it",
                ));
            }
            Flag::Define { name, value } => format!("-D{name}={value}"),
            Flag::Checked(option) | Flag::Raw(option) => option.clone(),
        };
        if !matches!(flag, Flag::Raw(_)) {
            flags::check(&argument, target)?;
        }
        let checked = c_string(&argument, "option")?;
        if !matches!(flag, Flag::Raw(_)) && is_short_macro(&argument) {
            late_macros.push(argument);
        } else {
            arguments.push(checked);
        }
    }
    Ok((arguments, late_macros))
}

/// hipRTC's own header, which every source gets, has template parameters such as `T`.
fn is_short_macro(option: &str) -> bool {
    ["-D", "-U"]
        .iter()
        .find_map(|prefix| option.strip_prefix(prefix)?.split(['=', '(']).next())
        .is_some_and(|name| name.len() <= 2)
}

/// The line that does what a `-D` or `-U` does, and an empty one for a final backslash to join.
pub(crate) fn directive(option: &str) -> String {
    let (kind, rest) = option.split_at(2);
    let (name, value) = rest.split_once('=').unwrap_or((rest, "1"));
    match kind {
        "-D" => format!("#define {name} {value}\n\n"),
        _ => format!("#undef {rest}\n\n"),
    }
}

pub(crate) fn header(
    name: &str,
    text: &[u8],
    options: &CompileOptions,
) -> Result<(CString, CString)> {
    // The compiler writes each header to a file of this name, which must stay in its folder.
    let is_plain = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['\\', ':']);
    let refuse = |reason| Err(Error::invalid(format!("the header name {name:?}"), reason));
    if !name.split('/').all(is_plain) {
        return refuse("it must be a relative path with `/` between its parts, and no `.` or `..`");
    }
    if name == RESERVED_HEADER {
        return refuse("hipRTC has a header of that name");
    }
    let mut folders = name.match_indices('/').map(|(at, _)| &name[..at]);
    if folders.any(|folder| folder == RESERVED_HEADER || options.headers.contains_key(folder)) {
        return refuse("another header has the name of its folder");
    }
    // hipRTC refuses an empty header.
    Ok((
        c_string(name, "header name")?,
        source::wrap(b"", text, "\n", name)?,
    ))
}

fn name_expression(spelling: &str) -> Result<(String, CString)> {
    // hipRTC drops the `&` too, and then trips over two expressions that have become the same.
    let expression = spelling
        .trim_end()
        .trim_start_matches(|c: char| c == '&' || c.is_whitespace());
    // From one that ends in `)`, hipRTC cuts a part out, and reads before the start of what is left.
    if expression.is_empty() || expression.ends_with(')') {
        let reason = "it must be the name of a kernel or variable, with no list of parameters";
        return Err(Error::invalid(
            format!("the name expression {spelling:?}"),
            reason,
        ));
    }
    Ok((
        spelling.to_owned(),
        c_string(expression, "name expression")?,
    ))
}

pub(crate) fn c_string(text: impl AsRef<OsStr>, what: &str) -> Result<CString> {
    let text = text.as_ref();
    CString::new(text.as_encoded_bytes())
        .map_err(|_| Error::invalid(format!("the {what} {text:?}"), "it has a NUL byte in it"))
}
