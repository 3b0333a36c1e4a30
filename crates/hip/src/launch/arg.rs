use std::any::TypeId;
use std::ffi::c_void;
use std::ptr;

use bytemuck::Pod;
use hsaco::{Argument, ArgumentKind};

use crate::LaunchProblem;
use crate::memory::Region;
use crate::order::{Role, Use};
use crate::{DeviceAddress, DevicePtr, DevicePtrMut, HipContext, HipView, HipViewMut};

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
/// | a pointer that is written | `&mut buffer` or a [`HipViewMut`] |
/// | a pointer that may be null | an `Option` of those |
/// | a pointer to untracked memory | a [`DeviceAddress`] or a raw pointer |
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

#[derive(Clone, Copy)]
pub(crate) struct Arg<'a>(Repr<'a>);

#[derive(Clone, Copy)]
enum Repr<'a> {
    /// A value and its size.
    Borrowed(*const c_void, usize),
    /// A value in the first bytes, and how many those are.
    Small(u64, usize),
    Address(DeviceAddress),
    Buffer(DeviceAddress, Use<'a>),
}

impl Default for Arg<'_> {
    #[inline]
    fn default() -> Self {
        Self(Repr::Address(DeviceAddress::NULL))
    }
}

impl<'a> Arg<'a> {
    #[inline]
    fn small<T: Pod>(value: T) -> Self {
        let mut bytes = [0; 8];
        bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
        Self(Repr::Small(u64::from_ne_bytes(bytes), size_of::<T>()))
    }

    #[inline]
    fn buffer<T>(region: Region<'a, T>, role: Role) -> Self {
        Self(Repr::Buffer(region.address, region.use_as(role)))
    }

    /// Where HIP is to read the argument, valid while it does not move.
    #[inline]
    pub(super) fn location(&self) -> *mut c_void {
        match &self.0 {
            Repr::Borrowed(value, _) => value.cast_mut(),
            Repr::Small(value, _) => ptr::from_ref(value).cast_mut().cast(),
            Repr::Address(address) | Repr::Buffer(address, _) => {
                ptr::from_ref(address).cast_mut().cast()
            }
        }
    }

    #[inline]
    pub(super) fn used(&self) -> Option<Use<'a>> {
        match self.0 {
            Repr::Buffer(_, used) => Some(used),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn check(
        &self,
        index: usize,
        parameter: &Argument,
        device: &HipContext,
    ) -> Result<(), LaunchProblem> {
        let given = match (self.0, parameter.kind()) {
            (Repr::Borrowed(..) | Repr::Small(..), ArgumentKind::Pointer) => {
                return Err(LaunchProblem::ExpectedPointer { index });
            }
            (Repr::Buffer(..), ArgumentKind::Value) => {
                return Err(LaunchProblem::ExpectedValue { index });
            }
            (Repr::Buffer(_, used), _) if used.role == Role::Read && parameter.is_written() => {
                return Err(LaunchProblem::ExpectedMutable { index });
            }
            (Repr::Buffer(_, used), _) if !used.resource.is_reachable_from(device) => {
                let owner = used.resource.context.ordinal();
                return Err(LaunchProblem::UnreachableArgument { index, owner });
            }
            (Repr::Borrowed(_, size) | Repr::Small(_, size), _) => size,
            (Repr::Address(_) | Repr::Buffer(..), _) => size_of::<DeviceAddress>(),
        };
        let expected = parameter.size();
        if given == expected {
            return Ok(());
        }
        Err(LaunchProblem::ArgumentSize {
            index,
            expected,
            given,
        })
    }
}

impl std::fmt::Debug for Arg<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Repr::Borrowed(_, size) | Repr::Small(_, size) => write!(f, "{size} bytes"),
            Repr::Address(address) => write!(f, "{address:?}"),
            Repr::Buffer(address, used) => write!(f, "{:?} {address:?}", used.role),
        }
    }
}

impl<'a, T: DeviceRepr> IntoArg<'a, kind::Borrowed> for &'a T {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        let value = ptr::from_ref(self);
        if TypeId::of::<T>() == TypeId::of::<DeviceAddress>() {
            // SAFETY: `T` is `DeviceAddress`, and the pointer comes from a reference.
            let address = unsafe { value.cast::<DeviceAddress>().read() };
            return Arg(Repr::Address(address));
        }
        Arg(Repr::Borrowed(value.cast(), size_of::<T>()))
    }
}

macro_rules! by_value {
    ($($type:ty),* => |$value:ident| $arg:expr) => {$(
        impl<'a> IntoArg<'a, kind::Small> for $type {
            #[inline]
            fn into_arg(self) -> Arg<'a> {
                let $value = self;
                $arg
            }
        }
    )*};
}

by_value!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize, f32, f64 => |value| Arg::small(value));
by_value!(bool => |value| Arg::small(u8::from(value)));

by_value!(DeviceAddress => |address| Arg(Repr::Address(address)));

impl<'a> IntoArg<'a, kind::Flag> for &bool {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::small(u8::from(*self))
    }
}

impl<'a, T> IntoArg<'a, kind::Small> for *const T {
    fn into_arg(self) -> Arg<'a> {
        Arg(Repr::Address(self.into()))
    }
}

impl<'a, T> IntoArg<'a, kind::Small> for *mut T {
    fn into_arg(self) -> Arg<'a> {
        Arg(Repr::Address(self.into()))
    }
}

impl<'a, T: 'a, B: DevicePtr<T>> IntoArg<'a, kind::Buffer<T>> for &'a B {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.as_view().region(), Role::Read)
    }
}

impl<'a, T: 'a, B: DevicePtrMut<T>> IntoArg<'a, kind::Buffer<T>> for &'a mut B {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.as_view_mut().region(), Role::Write)
    }
}

impl<'a, 'v: 'a, T> IntoArg<'a, kind::Buffer<T>> for HipView<'v, T> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.region(), Role::Read)
    }
}

impl<'a, 'v: 'a, T> IntoArg<'a, kind::Buffer<T>> for HipViewMut<'v, T> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        Arg::buffer(self.region(), Role::Write)
    }
}

impl<'a, T, B: IntoArg<'a, kind::Buffer<T>>> IntoArg<'a, kind::Buffer<T>> for Option<B> {
    #[inline]
    fn into_arg(self) -> Arg<'a> {
        self.map_or_else(Arg::default, B::into_arg)
    }
}
