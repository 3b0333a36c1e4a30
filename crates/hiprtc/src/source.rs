use std::borrow::Cow;
use std::ffi::CString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, fs};

use encoding_rs::UTF_8;

use crate::{Error, Result};

/// HIP or CUDA C++ source. Strings and bytes convert into it, and clones share it.
///
/// A byte order mark, CRLF line ends, UTF-16 with a byte order mark, and comments in a legacy
/// encoding are all accepted.
///
/// ```
/// use hiprtc::Source;
///
/// let source = Source::new("int broken = ;").with_name("generated/add.hip");
/// let error = hiprtc::compile(source, "gfx1100").unwrap_err();
/// assert!(error.to_string().contains("generated/add.hip:1:14: error: expected expression"));
/// ```
#[derive(Clone)]
pub struct Source {
    text: Arc<[u8]>,
    name: Cow<'static, str>,
    /// Absolute.
    path: Option<PathBuf>,
}

impl Source {
    /// Source from memory.
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        Self {
            text: text.as_ref().into(),
            name: "kernel.hip".into(),
            path: None,
        }
    }

    /// Reads a file. `#include "…"` then looks beside it, messages name it, and one that ends in
    /// `.cu` is compiled as [CUDA](crate::CompileOptions::cuda).
    ///
    /// ```
    /// # let folder = tempfile::tempdir()?;
    /// # let folder = folder.path();
    /// std::fs::write(folder.join("step.h"), "#define STEP 2")?;
    /// std::fs::write(
    ///     folder.join("count.hip"),
    ///     "#include \"step.h\"\n__global__ void count(int* x) { *x += STEP; }",
    /// )?;
    ///
    /// let source = hiprtc::Source::from_file(folder.join("count.hip"))?;
    /// let compiled = hiprtc::CompileOptions::new().compile(source, "gfx1100")?;
    /// assert!(compiled.dependencies().contains(&folder.join("step.h")));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file cannot be read.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let read = || Ok((fs::read(path)?, std::path::absolute(path)?));
        let (text, absolute) = read().map_err(Error::io("read", path))?;
        Ok(Self {
            text: text.into(),
            name: path.display().to_string().into(),
            path: Some(absolute),
        })
    }

    /// Sets what the compiler's messages and `__FILE__` call it.
    #[doc(alias = "name")]
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = name.into().into();
        self
    }

    /// What the compiler's messages call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The text to compile: `preamble`, and then the source under its own name and line numbers.
    pub(crate) fn prepare(&self, preamble: &[u8]) -> Result<CString> {
        if self.name.contains(char::is_control) {
            return Err(Error::invalid(
                format!("the source name {:?}", self.name),
                "it has a control character in it",
            ));
        }
        let quoted = self.name.replace('\\', r"\\").replace('"', "\\\"");
        let prefix = [preamble, format!("#line 1 \"{quoted}\"\n").as_bytes()].concat();
        // hipRTC appends code for each name expression, which an error may point into.
        wrap(
            &prefix,
            &self.text,
            "\n\n#line 1 \"<name expressions>\"\n",
            &self.name,
        )
    }
}

impl<T: AsRef<[u8]>> From<T> for Source {
    fn from(text: T) -> Self {
        Self::new(text)
    }
}

impl From<&Source> for Source {
    fn from(source: &Source) -> Self {
        source.clone()
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source")
            .field("name", &self.name)
            .field("len", &self.text.len())
            .finish_non_exhaustive()
    }
}

/// `text` as clean lines between `prefix` and `suffix`.
pub(crate) fn wrap(prefix: &[u8], text: &[u8], suffix: &str, name: &str) -> Result<CString> {
    // A byte order mark overrides the encoding, and is dropped.
    let (decoded, encoding, is_malformed) = UTF_8.decode(text);
    let text = match is_malformed {
        false => decoded.as_bytes(),
        // The compiler takes a legacy encoding's bytes, and string literals must keep them.
        true if encoding == UTF_8 => text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text),
        true => return Err(Error::invalid(name, "it starts as UTF-16, but is not")),
    };
    // DOS editors end a file with Ctrl-Z.
    let text = text.strip_suffix(b"\x1a").unwrap_or(text);
    let mut clean = Vec::with_capacity(prefix.len() + text.len() + suffix.len() + 1);
    clean.extend_from_slice(prefix);
    let mut start = 0;
    for at in memchr::memchr_iter(b'\r', text) {
        clean.extend_from_slice(&text[start..at]);
        clean.extend((text.get(at + 1) != Some(&b'\n')).then_some(b'\n'));
        start = at + 1;
    }
    clean.extend_from_slice(&text[start..]);
    clean.extend_from_slice(suffix.as_bytes());
    CString::new(clean).map_err(|error| {
        let at = error.nul_position();
        let line = 1 + memchr::memchr_iter(b'\n', &error.into_vec()[prefix.len()..at]).count();
        Error::invalid(name, format!("line {line} has a NUL byte, where the compiler would stop reading; it must be text, such as UTF-8"))
    })
}
