use crate::Type;

/// What a code object's metadata says about one kernel.
///
/// ```
/// use hsaco::{ArgumentKind::{Pointer, Value}, Hsaco};
///
/// let hsaco = Hsaco::from_file("tests/fixtures/gfx1201.hsaco")?;
/// let saxpy = hsaco.code_objects()[0].kernel("saxpy").expect("the source defines it");
///
/// let layout: Vec<_> = saxpy.arguments().iter().map(|a| (a.kind(), a.size())).collect();
/// assert_eq!(layout, [(Value, 4), (Value, 4), (Pointer, 8), (Pointer, 8)]);
/// assert_eq!((saxpy.wave_size(), saxpy.vgpr_spill_count()), (Some(32), 0));
/// # Ok::<(), hsaco::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    pub(crate) name: Box<str>,
    pub(crate) source_name: Option<Box<str>>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) kernarg_size: usize,
    pub(crate) max_workgroup_size: Option<u32>,
    pub(crate) required_workgroup_size: Option<[u32; 3]>,
    pub(crate) lds_size: u32,
    pub(crate) scratch_size: u32,
    pub(crate) uses_dynamic_stack: bool,
    pub(crate) vgpr_count: u32,
    pub(crate) sgpr_count: u32,
    pub(crate) agpr_count: u32,
    pub(crate) vgpr_spill_count: u32,
    pub(crate) sgpr_spill_count: u32,
    pub(crate) wave_size: Option<u32>,
}

impl Kernel {
    /// The name that loads it: mangled, unless the kernel is `extern "C"`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The name as C++ spells it, with its namespaces and template arguments: `ops::add<float>`.
    #[doc(alias = "demangle")]
    pub fn source_name(&self) -> &str {
        self.source_name.as_deref().unwrap_or(&self.name)
    }

    /// Its declaration, as far as that is known, or `None` if the parameters' types are not.
    ///
    /// ```
    /// let hsaco = hsaco::Hsaco::from_file("tests/fixtures/typed.hsaco")?;
    /// let saxpy = hsaco.code_objects()[0].kernel("saxpy").expect("the source defines it");
    /// assert_eq!(saxpy.signature().unwrap(), "saxpy(int n, float a, const float* x, float* y)");
    /// # Ok::<(), hsaco::Error>(())
    /// ```
    pub fn signature(&self) -> Option<String> {
        let parameters = self.arguments.iter().map(|argument| {
            let ty = argument.ty()?;
            Some(
                argument
                    .name()
                    .map_or_else(|| ty.to_string(), |name| format!("{ty} {name}")),
            )
        });
        let parameters = parameters.collect::<Option<Vec<_>>>()?;
        Some(format!("{}({})", self.source_name(), parameters.join(", ")))
    }

    /// The arguments that a caller passes, in order. Those that the runtime adds are left out.
    pub fn arguments(&self) -> &[Argument] {
        &self.arguments
    }

    /// The bytes that all arguments take, with those that the runtime adds.
    pub fn kernarg_size(&self) -> usize {
        self.kernarg_size
    }

    /// The most threads that a workgroup (block) may have, as `__launch_bounds__` sets it, if the
    /// metadata states a limit.
    pub fn max_workgroup_size(&self) -> Option<u32> {
        self.max_workgroup_size
    }

    /// The one workgroup shape that it was compiled for, if there is one.
    pub fn required_workgroup_size(&self) -> Option<[u32; 3]> {
        self.required_workgroup_size
    }

    /// The bytes of `__shared__` memory that a workgroup takes, before any that a launch adds.
    #[doc(alias = "group_segment_fixed_size", alias = "shared_size")]
    pub fn lds_size(&self) -> u32 {
        self.lds_size
    }

    /// The bytes of stack that each thread takes, as far as the compiler can tell.
    #[doc(alias = "private_segment_fixed_size", alias = "local_size")]
    pub fn scratch_size(&self) -> u32 {
        self.scratch_size
    }

    /// Whether recursion or indirect calls may need more stack than [`Self::scratch_size`].
    pub fn uses_dynamic_stack(&self) -> bool {
        self.uses_dynamic_stack
    }

    /// The vector registers that each thread uses.
    pub fn vgpr_count(&self) -> u32 {
        self.vgpr_count
    }

    /// The scalar registers that each wave uses.
    pub fn sgpr_count(&self) -> u32 {
        self.sgpr_count
    }

    /// The matrix accumulation registers that each thread uses.
    pub fn agpr_count(&self) -> u32 {
        self.agpr_count
    }

    /// How many vector registers the compiler had to spill.
    pub fn vgpr_spill_count(&self) -> u32 {
        self.vgpr_spill_count
    }

    /// How many scalar registers the compiler had to spill.
    pub fn sgpr_spill_count(&self) -> u32 {
        self.sgpr_spill_count
    }

    /// The threads in a wave (warp), if the metadata states it.
    #[doc(alias = "wavefront_size", alias = "warp_size")]
    pub fn wave_size(&self) -> Option<u32> {
        self.wave_size
    }
}

/// One argument of a [`Kernel`]. It lies within [`Kernel::kernarg_size`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    pub(crate) offset: u32,
    pub(crate) size: u32,
    pub(crate) kind: ArgumentKind,
    pub(crate) access: Access,
    pub(crate) name: Option<Box<str>>,
    pub(crate) ty: Option<Type>,
}

/// What the compiler found that a kernel does through a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Unknown,
    OnlyRead,
    Written,
}

impl Argument {
    /// Where it starts among the kernel's arguments, in bytes.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset as usize
    }

    /// Its size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// Whether it is a pointer or a value.
    #[inline]
    pub fn kind(&self) -> ArgumentKind {
        self.kind
    }

    /// Whether the metadata says that the kernel writes through this pointer.
    ///
    /// `false` proves nothing: the compiler marks only `__restrict__` pointers that are never
    /// read, and only when it optimises.
    #[inline]
    pub fn is_written(&self) -> bool {
        self.access == Access::Written
    }

    /// Whether this is a pointer through which the kernel only reads: the compiler has proved it,
    /// or the pointee is `const` and the compiler has not found a write.
    #[inline]
    pub fn is_read_only(&self) -> bool {
        match self.access {
            Access::OnlyRead => true,
            Access::Written => false,
            Access::Unknown => matches!(self.ty, Some(Type::Pointer { is_const: true, .. })),
        }
    }

    /// The parameter's name in the source, if it has one and the compiler recorded it.
    #[inline]
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The parameter's type. It is known for what `hiprtc` compiled, and for a kernel with a
    /// mangled name. Where it has a size, that is [`Self::size`].
    #[doc(alias = "type")]
    #[inline]
    pub fn ty(&self) -> Option<&Type> {
        self.ty.as_ref()
    }
}

/// What an [`Argument`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ArgumentKind {
    /// An address in device memory.
    Pointer,
    /// A number or a struct. A struct may have pointers inside.
    Value,
    /// The metadata does not say, or names a kind that HIP source cannot declare.
    Unknown,
}
