use std::any::type_name;
use std::ffi::c_void;
use std::sync::Arc;
use std::{fmt, ptr};

use bytemuck::Pod;
use hsaco::Argument;

use crate::memory::Region;
use crate::module::{Class, Element, Parameter, Passing, fits};
use crate::order::{Access, Resource};
use crate::{
    DeviceAddress, DevicePtr, DevicePtrMut, HipContext, HipView, HipViewMut, LaunchProblem,
};

/// A type that a kernel can take by value. Every [`Pod`] is one.
///
/// ```
/// #[derive(Clone, Copy)]
/// #[repr(C)]
/// struct Params {
///     scale: f32, // Padding follows, so this is not `Pod`.
///     table: hip::DeviceAddress,
/// }
///
/// // SAFETY: it is `repr(C)`, and holds only numbers.
/// unsafe impl hip::DeviceRepr for Params {}
/// ```
///
/// # Safety
///
/// The type must have a fixed layout, as `repr(C)` gives, no interior mutability, and no references
/// to the host's memory.
pub unsafe trait DeviceRepr: Copy + 'static {}

// SAFETY: `Pod` promises all that, and more.
unsafe impl<T: Pod> DeviceRepr for T {}

/// What [`LaunchArgs::arg`](super::LaunchArgs::arg) takes. Sealed; `Kind` is inferred.
///
/// | For a parameter that is | Pass |
/// |---|---|
/// | a value | `&value` of a [`DeviceRepr`] or `bool`; a primitive also by value |
/// | a pointer that is read | `&buffer` or a [`HipView`] |
/// | a pointer that is read, but is not known to be `const` | [`ReadOnly`] of those |
/// | a pointer that is written | `&mut buffer` or a [`HipViewMut`] |
/// | a pointer that may be null | an `Option` of those |
/// | a pointer to untracked memory | a [`DeviceAddress`], a raw pointer or a 64-bit integer |
///
/// Where the parameter's [type](hsaco::Argument::ty) is known, the argument must be the same kind of
/// number and have the same width, and so must a buffer's elements. These are allowed too:
///
/// | For | Also |
/// |---|---|
/// | an integer | one of the other sign; a `bool` for a byte; a [`DeviceAddress`] for 64 bits |
/// | `__half`, bfloat16 or fp8 | an integer of that width, and the other way round |
/// | a vector, such as `float2` | an array, struct or `Complex` of that size; an integer that holds all of a `__half2` or `char4` |
/// | a struct or an enum | any value of that size |
/// | any pointer | a buffer of bytes |
/// | `void*`, a pointer to bytes, `int4*`, `uint4*` | any buffer |
/// | a pointer to vectors | a buffer of their elements |
/// | a pointer to structs | a buffer of integers, or of floats that they could be made of |
/// | a pointer to a `T` | a buffer of structs or arrays whose size is a multiple of `T`'s |
///
/// To pass a buffer as some other type on purpose, [`transmute`](crate::HipSlice::transmute) it.
#[doc(alias = "PushKernelArg")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's argument",
    note = "pass `&value` of a `Pod` or `DeviceRepr` type, `&buffer`, `&mut buffer`, or a `DeviceAddress`"
)]
#[expect(private_bounds, reason = "that seals it, and hides the method")]
pub trait KernelArg<'a, Kind>: IntoArg<'a, Kind> {}

impl<'a, Kind, A: IntoArg<'a, Kind>> KernelArg<'a, Kind> for A {}

pub(crate) trait IntoArg<'a, Kind> {
    fn into_arg(self) -> Arg<'a>;
}

/// The kinds, which keep the implementations apart.
#[expect(
    unreachable_pub,
    reason = "callers infer them, which a private type does not allow"
)]
mod kind {
    use std::marker::PhantomData;

    #[derive(Debug)]
    pub struct Borrowed;
    #[derive(Debug)]
    pub struct Small;
    #[derive(Debug)]
    pub struct Flag;
    #[derive(Debug)]
    pub struct Buffer<T>(PhantomData<T>);
}

/// A buffer that the kernel only reads, where its parameter does not say so.
///
/// A plain `&buffer` is ordered as a write unless its parameter is [known to be only
/// read](hsaco::Argument::is_read_only), so streams that share it take turns, and it is refused while the
/// host reads it. For your own kernels, make the parameter `const`. This is for those that you cannot
/// change, such as Triton's. If the kernel does write the buffer, the launch is undefined behaviour.
///
/// ```
/// # let ctx = hip::HipContext::new(0)?;
/// # let stream = ctx.new_stream()?;
/// let source = r#"extern "C" __global__ void copy(int *from, int *to) { *to = *from; }"#;
/// let copy = ctx.load_module(hiprtc::compile(source, ctx.target())?)?.load_function("copy")?;
/// let (from, mut to) = (stream.clone_htod(&[7])?, stream.alloc_zeros::<i32>(1)?);
///
/// let mut launch = stream.launch_builder(&copy);
/// launch.arg(hip::ReadOnly(&from)).arg(&mut to);
/// // SAFETY: the kernel reads one element of `from`, and writes one of `to`.
/// unsafe { launch.launch(hip::LaunchConfig::new(1, 1)) }?;
/// assert_eq!(stream.clone_dtoh(&to)?, [7]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug, Clone, Copy)]
pub struct ReadOnly<B>(pub B);

#[derive(Clone, Copy)]
pub(crate) struct Arg<'a> {
    word: Word,
    /// A buffer's.
    resource: Option<&'a Arc<Resource>>,
    /// The type of the value or of the buffer's elements, and its name.
    describe: fn() -> (Element, &'static str),
    class: Class,
    is_borrowed: bool,
    /// A buffer's, unless that is up to the parameter.
    access: Option<Access>,
}

#[derive(Clone, Copy)]
#[repr(C)]
union Word {
    /// A small value or an address, in the first bytes.
    bytes: [u8; 8],
    /// Where a borrowed value is.
    borrowed: *const c_void,
}

fn describe<T>() -> (Element, &'static str) {
    (Element::of::<T>(), type_name::<T>())
}

impl<'a> Arg<'a> {
    #[inline]
    fn value<T>(word: Word, is_borrowed: bool) -> Self {
        Self {
            word,
            resource: None,
            describe: describe::<T>,
            class: Class::of::<T>(Passing::Value),
            is_borrowed,
            access: None,
        }
    }

    #[inline]
    fn small<T: bytemuck::NoUninit>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self::value::<T>(Word { bytes }, false)
    }

    #[inline]
    fn buffer<T>(region: Region<'a, T>, access: Option<Access>) -> Self {
        Self {
            resource: Some(region.resource()),
            describe: describe::<T>,
            class: Class::of::<T>(passing_of_a_buffer(access)),
            access,
            ..Self::small(region.address)
        }
    }

    /// Where HIP is to read the argument, valid while it does not move.
    #[inline(always)]
    pub(super) fn location(&self) -> *mut c_void {
        // SAFETY: all eight bytes are always written, and any make a valid pointer.
        let borrowed = unsafe { self.word.borrowed };
        let own = ptr::from_ref(&self.word).cast();
        std::hint::select_unpredictable(self.is_borrowed, borrowed, own).cast_mut()
    }

    /// If this is a buffer, how a kernel that has it for `parameter` counts as touching it.
    #[inline(always)]
    pub(super) fn access_as(
        &self,
        parameter: Option<&Parameter>,
    ) -> Option<(&'a Arc<Resource>, Access)> {
        let shared = parameter.map_or(Access::Write, |parameter| parameter.shared_access);
        Some((self.resource?, self.access.unwrap_or(shared)))
    }

    /// `false` leaves the answer to [`Self::check`].
    #[inline(always)]
    pub(super) fn is_known_to_fit(&self, parameter: &Parameter) -> bool {
        parameter.is_known_to_take(self.class)
    }

    pub(super) fn check(
        &self,
        index: usize,
        declared: &Argument,
        device: &HipContext,
    ) -> Result<(), LaunchProblem> {
        let passing = (self.resource).map_or(Passing::Value, |_| passing_of_a_buffer(self.access));
        fits(passing, (self.describe)().0, declared, index)?;
        match self.resource {
            Some(resource) if !resource.is_reachable_from(device) => {
                let owner = resource.context.ordinal();
                Err(LaunchProblem::UnreachableArgument { index, owner })
            }
            _ => Ok(()),
        }
    }
}

#[inline]
fn passing_of_a_buffer(access: Option<Access>) -> Passing {
    match access {
        Some(Access::Read) => Passing::ReadOnly,
        _ => Passing::Buffer,
    }
}

/// The argument's type, as an error names it.
impl fmt::Display for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (element, path) = (self.describe)();
        let name = match element {
            Element::Other(_) => path,
            _ => path.rsplit("::").next().unwrap_or(path),
        };
        match (self.resource, element) {
            (None, _) => write!(f, "`{name}`"),
            (Some(_), Element::Other(size)) => {
                write!(f, "a buffer of `{name}`, of {size} bytes each")
            }
            (Some(_), _) => write!(f, "a buffer of `{name}`"),
        }
    }
}

impl fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)?;
        if self.resource.is_none() {
            return Ok(());
        }
        // SAFETY: a buffer's word is its address.
        let address = u64::from_ne_bytes(unsafe { self.word.bytes });
        write!(f, " at {address:#x}")
    }
}

impl<'a, T: DeviceRepr> IntoArg<'a, kind::Borrowed> for &'a T {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        let borrowed = ptr::from_ref(self).cast();
        Arg::value::<T>(Word { borrowed }, true)
    }
}

macro_rules! by_value {
    ($($type:ty),*) => {$(
        impl<'a> IntoArg<'a, kind::Small> for $type {
            #[inline]
            fn into_arg(self) -> Arg<'a> {
                Arg::small(self)
            }
        }
    )*};
}

by_value!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64);
by_value!(bool, DeviceAddress);

impl<'a> IntoArg<'a, kind::Flag> for &bool {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::small(*self)
    }
}

impl<'a, T> IntoArg<'a, kind::Small> for *const T {
    fn into_arg(self) -> Arg<'a> {
        Arg::small(DeviceAddress::from(self))
    }
}

impl<'a, T> IntoArg<'a, kind::Small> for *mut T {
    fn into_arg(self) -> Arg<'a> {
        Arg::small(DeviceAddress::from(self))
    }
}

impl<'a, T: 'a, B: DevicePtr<T>> IntoArg<'a, kind::Buffer<T>> for &'a B {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.as_view().region(), None)
    }
}

impl<'a, T: 'a, B: DevicePtrMut<T>> IntoArg<'a, kind::Buffer<T>> for &'a mut B {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.as_view_mut().region(), Some(Access::Write))
    }
}

impl<'a, 'v: 'a, T> IntoArg<'a, kind::Buffer<T>> for HipView<'v, T> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.region(), None)
    }
}

impl<'a, 'v: 'a, T> IntoArg<'a, kind::Buffer<T>> for HipViewMut<'v, T> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.region(), Some(Access::Write))
    }
}

impl<'a, T: 'a, B: DevicePtr<T>> IntoArg<'a, kind::Buffer<T>> for ReadOnly<&'a B> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.0.as_view().region(), Some(Access::Read))
    }
}

impl<'a, 'v: 'a, T> IntoArg<'a, kind::Buffer<T>> for ReadOnly<HipView<'v, T>> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.0.region(), Some(Access::Read))
    }
}

impl<'a, T, B: IntoArg<'a, kind::Buffer<T>>> IntoArg<'a, kind::Buffer<T>> for Option<B> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        self.map_or_else(|| Arg::small(DeviceAddress::NULL), B::into_arg)
    }
}
