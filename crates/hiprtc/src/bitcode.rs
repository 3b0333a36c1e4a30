use std::fmt;
use std::sync::Arc;

use hsaco::Target;

use crate::flags::Abi;

/// One compiled source that is not linked yet, as LLVM bitcode. Clones share it.
///
/// [`CompileOptions::compile_bitcode`] makes it, and [`CompileOptions::link`] joins several.
///
/// [`CompileOptions::compile_bitcode`]: crate::CompileOptions::compile_bitcode
/// [`CompileOptions::link`]: crate::CompileOptions::link
#[derive(Clone)]
pub struct Bitcode {
    pub(crate) bytes: Arc<[u8]>,
    pub(crate) target: Target,
    /// Unknown for bitcode from elsewhere.
    pub(crate) abi: Option<Abi>,
    /// Name expressions and their symbols.
    pub(crate) names: Arc<[(String, String)]>,
}

impl Bitcode {
    /// Wraps bitcode from elsewhere, such as a vendor's device library.
    ///
    /// ```
    /// let options = hiprtc::CompileOptions::new();
    /// let source = r#"extern "C" __global__ void one(int* x) { *x = 1; }"#;
    /// let saved = options.compile_bitcode(source, "gfx1100")?.output().as_bytes().to_vec();
    ///
    /// // SAFETY: the compiler made these bytes for this target.
    /// let bitcode = unsafe { hiprtc::Bitcode::from_binary(saved, "gfx1100".parse()?) };
    /// assert!(options.link([&bitcode])?.output().code_objects()[0].kernel("one").is_some());
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    ///
    /// # Safety
    ///
    /// The bytes must be intact LLVM bitcode for `target`, with the wave size and the code object
    /// version of what it is linked with. LLVM does not defend itself against damaged bitcode, and
    /// ends the process on code that the target cannot run.
    pub unsafe fn from_binary(bytes: Vec<u8>, target: Target) -> Self {
        Self {
            bytes: bytes.into(),
            target,
            abi: None,
            names: Arc::default(),
        }
    }

    /// The bitcode, as LLVM's tools read it.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The target that it was compiled for.
    pub fn target(&self) -> &Target {
        &self.target
    }
}

impl fmt::Debug for Bitcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bitcode")
            .field("target", &self.target)
            .field("len", &self.bytes.len())
            .finish_non_exhaustive()
    }
}
