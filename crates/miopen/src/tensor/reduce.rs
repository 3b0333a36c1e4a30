use hip::{DevicePtrMut, HipViewMut};

use super::check_len;
use crate::descriptor::{Descriptor, TensorDescriptor};
use crate::element::refuse_bf16;
use crate::error::ensure;
use crate::result::tensor as raw;
use crate::sys::*;
use crate::{Element, Miopen, Result, TensorView, TensorViewMut};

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
    fn describe(self, with_indices: bool) -> Result<Descriptor<miopenReduceTensorDescriptor>> {
        let op = match self {
            Self::Sum => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_ADD,
            Self::Product => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_MUL,
            Self::Min => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_MIN,
            Self::Max => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_MAX,
            Self::AbsMax => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_AMAX,
            Self::Mean => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_AVG,
            Self::Norm1 => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_NORM1,
            Self::Norm2 => miopenReduceTensorOp_t::MIOPEN_REDUCE_TENSOR_NORM2,
        };
        let indices = match with_indices {
            true => miopenReduceTensorIndices_t::MIOPEN_REDUCE_TENSOR_FLATTENED_INDICES,
            false => miopenReduceTensorIndices_t::MIOPEN_REDUCE_TENSOR_NO_INDICES,
        };
        let nan = miopenNanPropagation_t::MIOPEN_PROPAGATE_NAN;
        let index_type = miopenIndicesType_t::MIOPEN_32BIT_INDICES;
        // SAFETY: the descriptor is new, and this is its destructor.
        unsafe {
            let reduction = Descriptor::own(raw::create_reduction()?, raw::destroy_reduction);
            raw::describe_reduction(
                reduction.raw(),
                op,
                f32::DATA_TYPE,
                nan,
                indices,
                index_type,
            )?;
            Ok(reduction)
        }
    }
}

/// Reductions.
impl Miopen {
    /// Folds `x`, which may have any strides, along the axes where `y` has a dimension of 1. It
    /// computes in `f32`.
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
    /// if `x` spans 2 GiB; for bf16; and as [every operation](crate#errors).
    pub fn reduce<T: Element>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
    ) -> Result<()> {
        self.reduce_tensor(reduction, x, y, None)
    }

    /// Like [`reduce`](Self::reduce), and gives for each element of `y` where it was found: its
    /// row-major index within the folded axes.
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
            matches!(
                reduction,
                Reduction::Min | Reduction::Max | Reduction::AbsMax
            ),
            "only `Min`, `Max` and `AbsMax` have indices, not `{reduction:?}`"
        );
        check_len("indices", indices.len(), y.shape().element_count())?;
        self.reduce_tensor(reduction, x, y, Some(indices.as_view_mut()))
    }

    fn reduce_tensor<T: Element>(
        &self,
        reduction: Reduction,
        x: TensorView<'_, T>,
        y: TensorViewMut<'_, T>,
        indices: Option<HipViewMut<'_, u32>>,
    ) -> Result<()> {
        refuse_bf16::<T>("reduction")?;
        let (from, to) = (x.shape(), y.shape());
        to.check_broadcasts_to("y", &from)?;
        to.check_row_major("y")?;
        ensure!(
            to.dims().contains(&1),
            "`y` has the shape {to}, with no dimension of 1 to fold"
        );
        // The kernels address with signed offsets in bytes, also into the indices.
        let bytes = (from.span() * size_of::<T>()).max(to.span() * size_of::<u32>());
        ensure!(
            bytes < 1 << 31,
            "MIOpen cannot reduce {from}, which spans 2 GiB or more"
        );

        let reduction = reduction.describe(indices.is_some())?;
        let reduction = reduction.raw();
        let (from, to) = (
            TensorDescriptor::new::<T>(&from)?,
            TensorDescriptor::new::<T>(&to)?,
        );
        let guard = self.lock()?;
        // SAFETY: the handle is locked, and the descriptors are live.
        let bytes = guard.set_up(|handle| unsafe {
            raw::reduction_workspace_size(handle, reduction, from.raw(), to.raw())
        })?;
        let mut workspace = guard.scratch::<u8>(bytes)?;
        let mut operation = guard.operation();
        let (x, y) = (operation.read(x)?, operation.write(y)?);
        let workspace = operation.write_bytes(workspace.as_view_mut());
        let indices = indices.map_or((std::ptr::null_mut(), 0), |indices| {
            operation.write_bytes(indices)
        });
        // SAFETY: the shapes agree, and the other buffers are as large as MIOpen needs.
        operation
            .submit(|handle| unsafe { raw::reduce(handle, reduction, x, y, indices, workspace) })
    }
}
