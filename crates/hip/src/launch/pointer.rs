//! What the functions that a build script generates take for a kernel's pointers.

use super::LaunchArgs;
use crate::{DevicePtr, DevicePtrMut, HipView, HipViewMut};

/// What can be passed for a kernel's `const T*`: a reference to a buffer of `T`, a view, an `Option` of
/// those, or a raw pointer to untracked memory, such as `std::ptr::null()`. Sealed.
///
/// ```
/// fn takes_floats(_: impl hip::ConstPtr<f32>) {}
///
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let x = stream.alloc_zeros::<f32>(8)?;
/// takes_floats(&x);
/// takes_floats(Some(x.slice(4..)));
/// takes_floats(std::ptr::null());
/// # Ok::<(), hip::Error>(())
/// ```
///
/// ```compile_fail,E0277
/// fn takes_floats(_: impl hip::ConstPtr<f32>) {}
/// fn doubles(x: &hip::HipSlice<f64>) { takes_floats(x) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a kernel's pointer to `{T}`",
    note = "pass `&buffer` or a view whose elements are `{T}`, or `std::ptr::null()`"
)]
#[expect(private_bounds, reason = "that seals it")]
pub trait ConstPtr<T>: Sealed {
    /// Adds it as the next argument.
    fn push_to<'a>(self, launch: &mut LaunchArgs<'a>)
    where
        Self: 'a;
}

/// What can be passed for a kernel's `T*`: as [`ConstPtr`], but only what is mutable. Sealed.
///
/// ```
/// fn fills_floats(_: impl hip::MutPtr<f32>) {}
///
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// fills_floats(&mut stream.alloc_zeros::<f32>(8)?);
/// # Ok::<(), hip::Error>(())
/// ```
///
/// ```compile_fail,E0277
/// fn fills_floats(_: impl hip::MutPtr<f32>) {}
/// fn shared(x: &hip::HipSlice<f32>) { fills_floats(x) }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a pointer to `{T}` that the kernel may write",
    note = "pass `&mut buffer` or a mutable view whose elements are `{T}`, or make the parameter `const`"
)]
#[expect(private_bounds, reason = "that seals it")]
pub trait MutPtr<T>: Sealed {
    /// Adds it as the next argument.
    fn push_to<'a>(self, launch: &mut LaunchArgs<'a>)
    where
        Self: 'a;
}

trait Sealed {}

impl<B> Sealed for &B {}
impl<B> Sealed for &mut B {}
impl<T> Sealed for HipView<'_, T> {}
impl<T> Sealed for HipViewMut<'_, T> {}
impl<T> Sealed for *const T {}
impl<T> Sealed for *mut T {}
impl<P: Sealed> Sealed for Option<P> {}

macro_rules! pointers {
    ($role:ident: $([$($bounds:tt)*] $type:ty),*) => {
        $(impl<T: 'static, $($bounds)*> $role<T> for $type {
            #[inline]
            fn push_to<'a>(self, launch: &mut LaunchArgs<'a>)
            where
                Self: 'a,
            {
                launch.arg(self);
            }
        })*

        impl<T: 'static, P: $role<T>> $role<T> for Option<P> {
            #[inline]
            fn push_to<'a>(self, launch: &mut LaunchArgs<'a>)
            where
                Self: 'a,
            {
                match self {
                    Some(pointer) => pointer.push_to(launch),
                    None => _ = launch.arg(crate::DeviceAddress::NULL),
                }
            }
        }
    };
}

pointers!(ConstPtr: [B: DevicePtr<T>] &B, [B: DevicePtrMut<T>] &mut B, [] HipView<'_, T>, [] HipViewMut<'_, T>, [] *const T);
pointers!(MutPtr: [B: DevicePtrMut<T>] &mut B, [] HipViewMut<'_, T>, [] *mut T);
