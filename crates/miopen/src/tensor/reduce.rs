use std::ptr;

use hip::{DevicePtrMut, HipViewMut};
use rocm_kernels::KernelFile;

use super::shape::Axes;
use super::{Fold, Walk, check_len};
use crate::error::ensure;
use crate::kernel::kernel_file;
use crate::{Element, Miopen, Result, TensorView, TensorViewMut};

/// They stand in for MIOpen's because of [`REDUCTION_LIMITS`](crate::faults::REDUCTION_LIMITS).
static KERNELS: KernelFile = kernel_file!("reduce.hip", "walk.h", "fold.h");

#[derive(Clone, Copy)]
#[repr(C)]
struct Operands<T> {
    x: *const T,
    y: *mut T,
    indices: *mut u32,
    places: Walk,
    reduction: u32,
}

/// How [`Miopen::reduce`] folds elements into one. A NaN among them gives NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reduction {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The smallest.
    Min,
    /// The largest.
    Max,
    /// The largest magnitude.
    AbsMax,
    /// The mean.
    Mean,
    /// The sum of the magnitudes.
    Norm1,
    /// The root of the sum of the squares.
    Norm2,
}

impl Reduction {
    /// The class of `reduce.hip` that computes it, which lists the variants in the same order.
    fn class(self) -> &'static str {
        match self {
            Self::Sum | Self::Mean | Self::Norm1 | Self::Norm2 => "Total",
            Self::Product => "Product",
            Self::Min | Self::Max | Self::AbsMax => "Pick",
        }
    }
}

/// Reductions.
impl Miopen {
    /// Folds `x`, which may have any strides, along the axes where `y` has a dimension of 1. It
    /// computes in `f64`, so only a result that `T` cannot hold overflows.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let miopen = miopen::Miopen::new(stream.clone())?;
    /// use miopen::{Reduction, Shape};
    ///
    /// let x = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0f32])?;
    /// let mut sums = stream.alloc_zeros(2)?;
    /// let (matrix, column) = (Shape::new(&[2, 3])?, Shape::new(&[2, 1])?);
    /// miopen.reduce(Reduction::Sum, matrix.view(&x)?, column.view_mut(&mut sums)?)?;
    /// assert_eq!(stream.clone_dtoh(&sums)?, [6.0, 15.0]);
    /// # Ok::<(), miopen::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless `y` is row-major, and each of its dimensions is that of `x` or, for at least one, 1;
    /// and as [every operation](crate#errors).
    pub fn reduce<T: Element>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.reduce_tensor(reduction, x, y, None)
    }

    /// Like [`reduce`](Self::reduce), and gives for each element of `y` where it was found: its
    /// row-major index within the folded axes. Of equal elements, or of NaNs, it is the first.
    ///
    /// # Errors
    ///
    /// Also unless the reduction picks one element, and `indices` is as long as `y`.
    #[doc(alias = "argmax", alias = "argmin")]
    pub fn reduce_with_indices<T: Element>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
        indices: &mut impl DevicePtrMut<u32>,
    ) -> Result<()> {
        ensure!(
            reduction.class() == "Pick",
            "only `Min`, `Max` and `AbsMax` have indices, not `{reduction:?}`"
        );
        self.reduce_tensor(reduction, x, y, Some(indices.as_view_mut()))
    }

    pub(crate) fn reduce_tensor<T: Element>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
        indices: Option<HipViewMut<'_, u32>>,
    ) -> Result<()> {
        let (from, to) = (x.shape(), y.shape());
        to.check_broadcasts_to("y", &from)?;
        to.check_row_major("y")?;
        ensure!(
            to.dims().contains(&1),
            "`y` has the shape {to}, with no dimension of 1 to fold"
        );
        let (kept, mut folded): (Axes, Axes) = from
            .memory_order()
            .into_iter()
            .partition(|&axis| to.dims()[axis] > 1);
        if let Some(indices) = &indices {
            check_len("indices", indices.len(), to.element_count())?;
            // An index counts in row-major order, however the elements lie.
            folded.sort_unstable();
        }
        let fold = Fold::new(
            &from.steps_along(&from, &kept),
            &from.steps_along(&from, &folded),
        );

        let guard = self.guard()?.with_workspace(fold.workspace_bytes())?;
        let mut operation = guard.operation();
        let operands = Operands {
            x: operation.work.read_view(x.data()),
            y: operation.work.write_view(y.into_data()),
            indices: indices.map_or(ptr::null_mut(), |it| operation.work.write_view(it)),
            places: Walk::new(&to.steps_along(&from, &kept)),
            reduction: reduction as u32,
        };
        let class = format!("{}<{}>", reduction.class(), T::NAME);
        // SAFETY: the fold follows the shape of `x`, and `places` that of `y`, which is row-major and
        // as long as the indices.
        unsafe { operation.fold(&KERNELS, &[(fold, class)], operands) }
    }
}
