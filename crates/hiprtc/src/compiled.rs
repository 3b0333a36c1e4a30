use std::path::PathBuf;

use hsaco::Hsaco;

use crate::Bitcode;

/// What compiling gave: an [`Hsaco`] or [`Bitcode`], with the compiler's warnings.
///
/// ```
/// let source = r#"extern "C" __global__ void clear(int* x) { *x == 0; }"#;
/// let compiled = hiprtc::CompileOptions::new().compile(source, "gfx1201")?;
/// assert!(compiled.log().contains("warning: equality comparison result unused"));
///
/// let hsaco: hiprtc::Hsaco = compiled.into();
/// # Ok::<(), hiprtc::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Compiled<T = Hsaco> {
    pub(crate) output: T,
    pub(crate) log: String,
    pub(crate) dependencies: Vec<PathBuf>,
    pub(crate) is_cached: bool,
}

impl<T> Compiled<T> {
    /// The code.
    pub fn output(&self) -> &T {
        &self.output
    }

    /// The code, without the rest.
    pub fn into_output(self) -> T {
        self.output
    }

    /// The compiler's warnings and remarks, or nothing. The cache keeps them too.
    #[doc(alias = "warnings")]
    pub fn log(&self) -> &str {
        &self.log
    }

    /// The files that could change the result, sorted: the source, and the headers that it includes
    /// or would include under other macros.
    pub fn dependencies(&self) -> &[PathBuf] {
        &self.dependencies
    }

    /// Whether all of it came from the disk cache.
    pub fn is_cached(&self) -> bool {
        self.is_cached
    }
}

impl From<Compiled> for Hsaco {
    fn from(compiled: Compiled) -> Self {
        compiled.output
    }
}

impl From<&Compiled> for Hsaco {
    fn from(compiled: &Compiled) -> Self {
        compiled.output.clone()
    }
}

impl From<Compiled<Bitcode>> for Bitcode {
    fn from(compiled: Compiled<Bitcode>) -> Self {
        compiled.output
    }
}
