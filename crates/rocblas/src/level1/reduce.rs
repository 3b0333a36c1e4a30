use bytemuck::{Pod, Zeroable};
use hip::interop::{self, Extent};
use hip::{DevicePtrMut, HipViewMut};

use crate::element::Arithmetic;
use crate::operand::{X, Y, check_len, check_vector};
use crate::options::Mirror;
use crate::own::{self, Extreme};
use crate::sys::rocblas_handle;
use crate::{Result, RocBlas, Scalar, VectorView, VectorViewMut, faults, result};

/// An index as [`RocBlas::index_of_largest_into`] leaves it on the device. To a kernel it is an `int64_t`
/// that counts from 1, with 0 for an empty vector.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Position(i64);

// SAFETY: it is a transparent `i64`, for which zero is a value.
unsafe impl Zeroable for Position {}
// SAFETY: it is a transparent `i64`, which has no padding and no invalid bits.
unsafe impl Pod for Position {}

impl Position {
    /// The index counting from 0, or `None` for an empty vector.
    pub fn index(self) -> Option<usize> {
        usize::try_from(self.0).ok()?.checked_sub(1)
    }
}

/// A C function that reduces one vector to an `R`.
type Unary<T, R> = unsafe fn(rocblas_handle, i64, *const T, i64, *mut R) -> Result<()>;

/// # Reductions
///
/// Each has two forms. One waits for the stream and returns the result, and so cannot be captured.
/// The other, `…_into`, only queues the work, which writes the first element of `result`.
impl RocBlas {
    /// `Σ |re xᵢ| + |im xᵢ|`.
    #[doc(alias = "asum")]
    pub fn absolute_sum<'a, T: Scalar>(&self, x: impl Into<VectorView<'a, T>>) -> Result<T::Real> {
        self.fetch(|out| self.absolute_sum_into(x, out))
    }

    /// [`absolute_sum`](Self::absolute_sum), to the device.
    pub fn absolute_sum_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<T::Real>,
    ) -> Result<()> {
        self.reduce(result::asum, x.into(), result)
    }

    /// `Σ xᵢ·yᵢ`.
    ///
    /// ```
    /// # use rocblas::*;
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let blas = RocBlas::new(stream.clone())?;
    /// let x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
    /// assert_eq!(blas.inner_product(&x, &x)?, 14.0);
    ///
    /// let mut results = stream.alloc_zeros(2)?;
    /// blas.inner_product_into(&x, &x, &mut results.slice_mut(1..))?;
    /// assert_eq!(stream.clone_dtoh(&results)?, [0.0, 14.0]);
    /// # Ok::<(), Error>(())
    /// ```
    #[doc(alias = "dot")]
    pub fn inner_product<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
    ) -> Result<T> {
        self.fetch(|out| self.inner_product_into(x, y, out))
    }

    /// [`inner_product`](Self::inner_product), to the device.
    pub fn inner_product_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.sum_products(Mirror::Symmetric, x.into(), y.into(), result)
    }

    /// `Σ conj(xᵢ)·yᵢ`.
    #[doc(alias = "dotc")]
    pub fn conjugate_inner_product<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
    ) -> Result<T> {
        self.fetch(|out| self.conjugate_inner_product_into(x, y, out))
    }

    /// [`conjugate_inner_product`](Self::conjugate_inner_product), to the device.
    pub fn conjugate_inner_product_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        y: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        self.sum_products(Mirror::Hermitian, x.into(), y.into(), result)
    }

    /// The first `i`, counting from 0, with the greatest `|re xᵢ| + |im xᵢ|`; `None` if `x` is empty.
    /// If there is a NaN, it is the first of those.
    #[doc(alias = "iamax")]
    pub fn index_of_largest<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
    ) -> Result<Option<usize>> {
        Ok(self
            .fetch(|out| self.index_of_largest_into(x, out))?
            .index())
    }

    /// [`index_of_largest`](Self::index_of_largest), to the device.
    pub fn index_of_largest_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<Position>,
    ) -> Result<()> {
        self.search(Extreme::Greatest, x.into(), result)
    }

    /// The first `i`, counting from 0, with the least `|re xᵢ| + |im xᵢ|`; `None` if `x` is empty.
    /// If there is a NaN, it is the first of those.
    #[doc(alias = "iamin")]
    pub fn index_of_smallest<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
    ) -> Result<Option<usize>> {
        Ok(self
            .fetch(|out| self.index_of_smallest_into(x, out))?
            .index())
    }

    /// [`index_of_smallest`](Self::index_of_smallest), to the device.
    pub fn index_of_smallest_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<Position>,
    ) -> Result<()> {
        self.search(Extreme::Least, x.into(), result)
    }

    /// `√Σ |xᵢ|²`, also where the squares are too large or too small for the type.
    #[doc(alias = "nrm2")]
    pub fn norm<'a, T: Scalar>(&self, x: impl Into<VectorView<'a, T>>) -> Result<T::Real> {
        let x = x.into();
        let norm = self.fetch(|out| self.reduce(result::nrm2, x, out))?;
        if norm.is_sound_norm(x.len().saturating_mul(2)) {
            return Ok(norm);
        }
        self.fetch(|out| self.norm_into(x, out))
    }

    /// [`norm`](Self::norm), to the device.
    pub fn norm_into<'a, T: Scalar>(
        &self,
        x: impl Into<VectorView<'a, T>>,
        result: &mut impl DevicePtrMut<T::Real>,
    ) -> Result<()> {
        if faults::UNSCALED_NORM.is_present() {
            return own::norm(&self.stream(), x.into(), first(result)?);
        }
        self.reduce(result::nrm2, x.into(), result)
    }

    fn search<T: Scalar>(
        &self,
        which: Extreme,
        x: VectorView<'_, T>,
        result: &mut impl DevicePtrMut<Position>,
    ) -> Result<()> {
        let position = first(result)?.into_data().into_transmuted::<i64>(1);
        let mut position = position.expect("a position is an i64");
        if faults::NAN_HIDES_EXTREME.is_present() || x.step() < 0 {
            return own::extreme(&self.stream(), which, x, first(&mut position)?);
        }
        match which {
            Extreme::Greatest => self.reduce(result::iamax, x, &mut position),
            Extreme::Least => self.reduce(result::iamin, x, &mut position),
        }
    }

    /// Runs `routine` on the elements in the order of their addresses, since BLAS would skip them backwards.
    fn reduce<T, R>(
        &self,
        routine: Unary<T, R>,
        x: VectorView<'_, T>,
        result: &mut impl DevicePtrMut<R>,
    ) -> Result<()> {
        let (n, operands) = (check_vector(X, x, x.len())?, (x, first(result)?));
        // SAFETY: `x` has `n` elements, and `out` has one.
        self.call().reducing().run(operands, |h, (x, out)| unsafe {
            routine(h, n, x.ptr, x.step.abs(), out.ptr)
        })
    }

    fn sum_products<T: Scalar>(
        &self,
        mirror: Mirror,
        x: VectorView<'_, T>,
        y: VectorView<'_, T>,
        result: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        let (n, out) = (check_len(Y, y.len(), x.len())?, first(result)?);
        let routine = mirror.pick([result::dot, result::dotc]);
        // Reversing both pairs the same elements.
        let reverses = x.step() < 0 && faults::BACKWARD_DOT.is_present();
        let operands = if reverses {
            (x.reversed(), y.reversed(), out)
        } else {
            (x, y, out)
        };
        // SAFETY: `x` and `y` have `n` elements, and `out` has one.
        self.call()
            .reducing()
            .run(operands, |h, (x, y, out)| unsafe {
                routine(h, n, x.ptr, x.step, y.ptr, y.step, out.ptr)
            })
    }

    /// Reduces to the device and copies from there. In host pointer mode rocBLAS would do the same,
    /// but wait with the handle and the stream locked.
    fn fetch<R: Pod>(
        &self,
        reduce: impl FnOnce(&mut HipViewMut<'_, R>) -> Result<()>,
    ) -> Result<R> {
        let stream = self.stream();
        let mut refusal = stream.work();
        refusal.not_capturable("a reduction that returns to the host");
        refusal.submit(|_| Ok::<_, hip::Error>(()))?;
        // SAFETY: it is read only after the reduction has written it.
        let mut bytes = unsafe { interop::workspace(&stream, size_of::<R>()) }?;
        let mut on_device = bytes.transmute_mut(1).expect("a workspace is aligned");
        reduce(&mut on_device)?;
        let mut value = [R::zeroed()];
        stream.memcpy_dtoh(&on_device, &mut value[..])?;
        Ok(value[0])
    }
}

/// The element that receives a result.
fn first<R>(result: &mut impl DevicePtrMut<R>) -> Result<VectorViewMut<'_, R>> {
    Extent::contiguous(1).check("result", result.len())?;
    Ok(VectorViewMut::new(result, 1, 1)?)
}
