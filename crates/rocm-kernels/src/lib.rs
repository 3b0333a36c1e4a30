#![doc = include_str!("../README.md")]

use std::sync::{Arc, Mutex};

use hip::{Error, HipContext, HipFunction, HipModule, LaunchConfig, Result, interop};
use hiprtc::{CompileOptions, Source};

/// A source file of kernels, and those of them that are loaded. Keep it in a `static`.
#[derive(Debug)]
pub struct KernelFile {
    name: &'static str,
    text: &'static str,
    loaded: Mutex<Vec<HipFunction>>,
}

impl KernelFile {
    /// The file with this `text`. The compiler's messages call it `name`.
    pub const fn new(name: &'static str, text: &'static str) -> Self {
        Self {
            name,
            text,
            loaded: Mutex::new(Vec::new()),
        }
    }

    /// The kernel that `expression` names, such as `"normalize<bf16>"`, on the device of `context`.
    ///
    /// The first call compiles it or takes it from the disk cache, also during a capture. It then
    /// stays loaded for the life of the process.
    ///
    /// # Errors
    ///
    /// [`Error::OwnKernel`] if hipRTC is missing or fails. Also if the device has no room for the
    /// code, and inside a host callback or [`Work::submit`](interop::Work::submit).
    pub fn function(&self, context: &HipContext, expression: &str) -> Result<HipFunction> {
        self.function_among(context, expression, || vec![expression.into()])
    }

    /// Like [`function`](Self::function), but the first call compiles and loads all of `family`, which must
    /// include `expression`. Starting the compiler takes far longer than compiling a small kernel.
    ///
    /// # Errors
    ///
    /// As [`function`](Self::function).
    pub fn function_among(
        &self,
        context: &HipContext,
        expression: &str,
        family: impl FnOnce() -> Vec<String>,
    ) -> Result<HipFunction> {
        interop::check_may_block()?;
        let loaded = || interop::lock(&self.loaded);
        let is_wanted = |function: &&HipFunction| {
            **function.context() == *context && function.name() == expression
        };
        if let Some(function) = loaded().iter().find(is_wanted) {
            return Ok(function.clone());
        }

        // Compiling takes long, so it is done unlocked, and two threads may both do it.
        let family = family();
        let module = self.load(context, expression, &family)?;
        let functions = family.iter().map(|member| module.load_function(member));
        let functions = functions.collect::<Result<Vec<_>>>()?;
        loaded().extend(functions);
        module.load_function(expression)
    }

    fn load(
        &self,
        context: &HipContext,
        expression: &str,
        family: &[String],
    ) -> Result<Arc<HipModule>> {
        let code = (family.iter())
            .fold(CompileOptions::new(), CompileOptions::name_expression)
            .default_includes(false)
            .header("prelude.h", include_str!("prelude.h"))
            .header("number.h", include_str!("number.h"))
            .compile(
                Source::new(self.text).with_name(self.name),
                context.target(),
            )
            .map_err(|error| Error::OwnKernel {
                kernel: expression.into(),
                cause: error.into(),
            })?;
        context.load_module(code)
    }
}

/// The launch for a kernel whose threads each take every `thread_count()`th of `items`.
pub fn grid_stride(items: usize) -> LaunchConfig {
    /// Enough to fill the largest GPU many times over.
    const MOST_THREADS: u32 = 1 << 22;
    LaunchConfig::for_num_elems(u32::try_from(items).map_or(MOST_THREADS, |n| n.min(MOST_THREADS)))
}
