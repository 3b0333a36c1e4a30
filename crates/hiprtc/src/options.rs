use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::PathBuf;
use std::sync::Arc;

use crate::{Cache, Dialect, Source};

/// How to compile: a builder that can be kept, cloned and shared between threads.
///
/// The setters never fail. A bad value is reported by the call that compiles.
///
/// ```
/// use hiprtc::{CompileOptions, CppStandard};
///
/// let source = r#"
///     #include "scale.h"
///
///     template <typename T>
///     __global__ void scale(T* values) { values[threadIdx.x] = scaled(values[threadIdx.x]); }
/// "#;
/// let compiled = CompileOptions::new()
///     .cpp_standard(CppStandard::Cpp20)
///     .define("FACTOR", 3)
///     .header("scale.h", "__device__ auto scaled(auto x) { return x * FACTOR; }")
///     .name_expression("scale<float>")
///     .compile(source, "gfx942")?;
///
/// assert_eq!(compiled.output().lowered_name("scale<float>"), Some("_Z5scaleIfEvPT_"));
/// # Ok::<(), hiprtc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[must_use]
pub struct CompileOptions {
    /// `None` leaves it to the name of the source's file.
    dialect: Option<Dialect>,
    pub(crate) opt_level: OptLevel,
    pub(crate) cpp_standard: CppStandard,
    pub(crate) fast_math: bool,
    pub(crate) debug_info: bool,
    pub(crate) default_includes: bool,
    pub(crate) include_paths: Vec<PathBuf>,
    pub(crate) headers: BTreeMap<String, Header>,
    pub(crate) preludes: Vec<Header>,
    pub(crate) name_expressions: BTreeSet<String>,
    pub(crate) flags: Vec<Flag>,
    pub(crate) cache: Option<Cache>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Flag {
    Define { name: String, value: String },
    Checked(String),
    Raw(String),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Header(pub(crate) Arc<[u8]>);

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes", self.0.len())
    }
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self::new()
    }
}

impl CompileOptions {
    /// The defaults: `-O3`, C++17, ROCm's headers on the include path, and [`Cache::from_env`].
    pub fn new() -> Self {
        Self {
            dialect: None,
            opt_level: OptLevel::default(),
            cpp_standard: CppStandard::default(),
            fast_math: false,
            debug_info: false,
            default_includes: true,
            include_paths: Vec::new(),
            headers: BTreeMap::new(),
            preludes: Vec::new(),
            name_expressions: BTreeSet::new(),
            flags: Vec::new(),
            cache: Cache::from_env(),
        }
    }

    /// The defaults, for source that was written for CUDA. A file that ends in `.cu` needs no more than
    /// [`new`](Self::new).
    ///
    /// The source finds CUDA's usual headers, types and intrinsics. A warp has 32 threads on every GPU,
    /// and `__CUDA_ARCH__` is 890 unless you [`define`](Self::define) it. Inline PTX is an error. The
    /// machine that compiles needs ROCm's headers and those of the C++ library.
    ///
    /// ```
    /// let source = r#"
    ///     #include <cuda_bf16.h>
    ///
    ///     extern "C" __global__ void sum(const __nv_bfloat16* in, __nv_bfloat16* out) {
    ///         float x = in[threadIdx.x];
    ///         for (int step = warpSize / 2; step > 0; step /= 2) x += __shfl_down_sync(0xffffffff, x, step);
    ///         if (threadIdx.x % warpSize == 0) atomicAdd(out, __float2bfloat16(x));
    ///     }
    /// "#;
    /// let compiled = hiprtc::CompileOptions::cuda().compile(source, "gfx942")?;
    /// assert!(compiled.output().code_objects()[0].kernel("sum").is_some());
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    pub fn cuda() -> Self {
        Self::new().dialect(Dialect::Cuda)
    }

    /// Sets the language of every source, whatever its file is called.
    pub fn dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = Some(dialect);
        self
    }

    /// The language that `source` is compiled as.
    pub(crate) fn dialect_of(&self, source: &Source) -> Dialect {
        let by_name = || source.path().map(Dialect::of_file);
        self.dialect.or_else(by_name).unwrap_or_default()
    }

    /// Adds text that is put before every source, after the text added before. It sees the macros of
    /// [`define`](Self::define), and leaves the source's line numbers as they are.
    ///
    /// For a header, give the line that includes it.
    ///
    /// ```
    /// let options = hiprtc::CompileOptions::new()
    ///     .header("real.h", "using real = float;")
    ///     .prelude("#include <real.h>")
    ///     .prelude("__device__ real twice(real x) { return 2 * x; }");
    /// options.compile("__global__ void grow(real* x) { *x = twice(*x); }", "gfx1100")?;
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    #[doc(alias = "pre_include")]
    pub fn prelude(mut self, text: impl AsRef<[u8]>) -> Self {
        self.preludes.push(Header(text.as_ref().into()));
        self
    }

    /// Sets how hard the compiler optimises.
    pub fn opt_level(mut self, level: OptLevel) -> Self {
        self.opt_level = level;
        self
    }

    /// Sets the version of C++.
    pub fn cpp_standard(mut self, standard: CppStandard) -> Self {
        self.cpp_standard = standard;
        self
    }

    /// Lets the compiler reorder and approximate floating-point arithmetic, and assume that there
    /// is no NaN or infinity (`-ffast-math`).
    #[doc(alias = "use_fast_math")]
    pub fn fast_math(mut self, enabled: bool) -> Self {
        self.fast_math = enabled;
        self
    }

    /// Adds information for debuggers and profilers (`-g`).
    pub fn debug_info(mut self, enabled: bool) -> Self {
        self.debug_info = enabled;
        self
    }

    /// Defines a macro (`-Dname=value`). The name may have parameters, as in `SQUARE(x)`.
    ///
    /// A name of one or two characters, such as `T`, takes effect only after hipRTC's built-in
    /// header, which `-DT=float` would break.
    ///
    /// The value is written as `Display` prints it, so `2.0` becomes the integer `2`. Give a
    /// floating-point literal as text: `format!("{x:?}f")`.
    #[doc(alias = "defines")]
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.flags.push(Flag::Define {
            name: name.into(),
            value: value.to_string(),
        });
        self
    }

    /// Adds a folder to search for headers (`-I`), after those added before and ahead of ROCm's.
    #[doc(alias = "include_paths")]
    pub fn include_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.include_paths.push(folder.into());
        self
    }

    /// Sets whether ROCm's and the compiler's own headers are put on the include path.
    pub fn default_includes(mut self, enabled: bool) -> Self {
        self.default_includes = enabled;
        self
    }

    /// Supplies a header from memory, in place of any earlier one of that name.
    ///
    /// `name` is what `#include` says: a relative path with `/` between its parts, and no `..`.
    pub fn header(mut self, name: impl Into<String>, contents: impl AsRef<[u8]>) -> Self {
        self.headers
            .insert(name.into(), Header(contents.as_ref().into()));
        self
    }

    /// Asks for the symbol of a kernel or variable by its C++ name, such as `ops::add<float, 4>`,
    /// and instantiates it if it is a template.
    ///
    /// The result then finds it under the same spelling: see [`CodeObject::kernel`] and
    /// [`Hsaco::lowered_name`].
    ///
    /// [`CodeObject::kernel`]: hsaco::CodeObject::kernel
    /// [`Hsaco::lowered_name`]: crate::Hsaco::lowered_name
    pub fn name_expression(mut self, expression: impl Into<String>) -> Self {
        self.name_expressions.insert(expression.into());
        self
    }

    /// Adds one of clang's options that is known to be harmless. It overrides the other setters.
    ///
    /// These are `-D`, `-U`, `-I`, `-O`, `-g`, `-std=`, warnings, `-Rpass…=` remarks, the
    /// floating-point, inlining and unrolling switches, `-munsafe-fp-atomics`, `-mcumode`,
    /// `-mwavefrontsize64`, `-mcode-object-version=` and `--gpu-max-threads-per-block=`. Join a value
    /// to its option, as in `-DN=4`. Any other fails with [`Error::UnsafeOption`].
    ///
    /// ```
    /// use hiprtc::{CompileOptions, Error};
    ///
    /// let source = r#"extern "C" __global__ void nothing() {}"#;
    /// let wide = CompileOptions::new().option("-mwavefrontsize64").compile(source, "gfx1100")?;
    /// assert_eq!(wide.output().code_objects()[0].kernels()[0].wave_size(), Some(64));
    ///
    /// let refused = CompileOptions::new().option("-mllvm=-no-such-flag").compile(source, "gfx1100");
    /// assert!(matches!(refused, Err(Error::UnsafeOption { .. })));
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// [`Error::UnsafeOption`]: crate::Error::UnsafeOption
    #[doc(alias = "options")]
    pub fn option(mut self, option: impl Into<String>) -> Self {
        let option = option.into();
        match option
            .strip_prefix("-I")
            .filter(|folder| !folder.is_empty())
        {
            Some(folder) => self.include_paths.push(folder.into()),
            None => self.flags.push(Flag::Checked(option)),
        }
        self
    }

    /// Adds any option, unchecked: one call for each word, such as `-mllvm` and then its flag.
    ///
    /// The cache knows the option's text and the headers that the compiler opens. It does not know
    /// other files that the option makes the compiler read or write.
    ///
    /// ```
    /// let options = hiprtc::CompileOptions::new();
    /// // SAFETY: every LLVM that ROCm has shipped knows this flag.
    /// let options = unsafe { options.raw_option("-mllvm").raw_option("-inline-threshold=1000") };
    /// options.compile(r#"extern "C" __global__ void nothing() {}"#, "gfx1100")?;
    /// # Ok::<(), hiprtc::Error>(())
    /// ```
    ///
    /// ```compile_fail,E0133
    /// let options = hiprtc::CompileOptions::new().raw_option("-Xclang");
    /// ```
    ///
    /// # Safety
    ///
    /// The compiler runs inside this process. The option must be one that the installed compiler
    /// accepts, as LLVM calls `exit` on an `-mllvm` flag that it does not know. It must not load
    /// unsound code, overwrite a file in use, or change the target or the kind of output.
    pub unsafe fn raw_option(mut self, option: impl Into<String>) -> Self {
        self.flags.push(Flag::Raw(option.into()));
        self
    }

    /// Sets the disk cache, or turns it off with `None`.
    pub fn cache(mut self, cache: impl Into<Option<Cache>>) -> Self {
        self.cache = cache.into();
        self
    }
}

/// How hard the compiler optimises.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OptLevel {
    /// Not at all.
    O0,
    /// A little.
    O1,
    /// Most optimisations.
    O2,
    /// All of them.
    #[default]
    O3,
    /// For small code.
    Size,
}

impl OptLevel {
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::O0 => "-O0",
            Self::O1 => "-O1",
            Self::O2 => "-O2",
            Self::O3 => "-O3",
            Self::Size => "-Os",
        }
    }
}

/// A version of C++.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CppStandard {
    /// C++14.
    Cpp14,
    /// C++17.
    #[default]
    Cpp17,
    /// C++20.
    Cpp20,
    /// C++23.
    Cpp23,
}

impl CppStandard {
    pub(crate) fn flag(self) -> &'static str {
        match self {
            Self::Cpp14 => "-std=c++14",
            Self::Cpp17 => "-std=c++17",
            Self::Cpp20 => "-std=c++20",
            Self::Cpp23 => "-std=c++23",
        }
    }
}
