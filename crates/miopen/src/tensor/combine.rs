use super::Source;
use super::shape::Axes;
use crate::error::ensure;
use crate::sys::miopenTensorOp_t;
use crate::{
    Activation, Element, Miopen, Result, Shape, TensorView, TensorViewMut, faults, result,
};

/// How [`Miopen::combine`] joins two elements. A NaN on either side gives NaN.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BinaryOp {
    /// The sum.
    Add,
    /// The product.
    Mul,
    /// The smaller.
    Min,
    /// The larger.
    Max,
}

impl BinaryOp {
    fn raw(self) -> miopenTensorOp_t {
        match self {
            Self::Add => miopenTensorOp_t::miopenTensorOpAdd,
            Self::Mul => miopenTensorOp_t::miopenTensorOpMul,
            Self::Min => miopenTensorOp_t::miopenTensorOpMin,
            Self::Max => miopenTensorOp_t::miopenTensorOpMax,
        }
    }
}

/// Element-wise operations. They compute in `f32`, and leave `c` unread if `gamma` is 0.
impl Miopen {
    /// Computes `c = op(alpha * a, beta * b) + gamma * c`, repeating `b` along its dimensions of 1.
    ///
    /// ```
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// # let miopen = miopen::Miopen::new(stream.clone())?;
    /// use miopen::{BinaryOp, Shape};
    ///
    /// let (matrix, row) = (Shape::new(&[2, 2])?, Shape::new(&[1, 2])?);
    /// let a = stream.clone_htod(&[1.0, 2.0, 3.0, 4.0f32])?;
    /// let b = stream.clone_htod(&[1.0, 2.0])?;
    /// let mut c = stream.alloc_zeros(4)?;
    /// let (a, b) = (matrix.view(&a)?, row.view(&b)?);
    /// miopen.combine(BinaryOp::Add, (1.0, a), (-1.0, b), (0.0, matrix.view_mut(&mut c)?))?;
    /// assert_eq!(stream.clone_dtoh(&c)?, [0.0, 0.0, 2.0, 2.0]);
    /// # Ok::<(), miopen::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Unless `a` and `c` have one dense shape, and `b` is dense with its axes in the same order;
    /// and as [every operation](crate#errors).
    #[doc(alias = "miopenOpTensor")]
    pub fn combine<T: Element>(
        &self,
        op: BinaryOp,
        (alpha, a): (f32, TensorView<'_, T>),
        (beta, b): (f32, TensorView<'_, T>),
        (gamma, c): (f32, TensorViewMut<'_, T>),
    ) -> Result<()> {
        self.op_tensor(op, [alpha, beta, gamma], Some(a), b, c)
    }

    /// Computes `a = op(alpha * a, beta * b)`, repeating `b` along its dimensions of 1.
    ///
    /// # Errors
    ///
    /// As [`combine`](Self::combine).
    pub fn combine_in_place<T: Element>(
        &self,
        op: BinaryOp,
        (alpha, a): (f32, TensorViewMut<'_, T>),
        (beta, b): (f32, TensorView<'_, T>),
    ) -> Result<()> {
        self.op_tensor(op, [alpha, beta, 0.0], None, b, a)
    }

    /// With no `a`, `c` stands in for it.
    fn op_tensor<T: Element>(
        &self,
        op: BinaryOp,
        scales: [f32; 3],
        a: Option<TensorView<'_, T>>,
        b: TensorView<'_, T>,
        c: TensorViewMut<'_, T>,
    ) -> Result<()> {
        let (whole, part) = merge_axes(&c.shape(), &b.shape())?;
        a.map_or(Ok(()), |a| a.shape().check_is("a", &c.shape()))?;
        let guard = self.guard()?;
        if !guard.suits_miopen::<T>()
            || matches!(op, BinaryOp::Min | BinaryOp::Max)
                && faults::COMPARISON_DROPS_NAN.is_present()
            || whole.rank() == 5 && faults::FIVE_AXIS_BROADCAST.is_present()
        {
            let a = a.map_or(Source::Output, Source::Tensor);
            return guard.blend(scales, a, Some((op, b)), Activation::Identity, c);
        }
        let mut operation = guard.operation();
        let (b, c) = (operation.input(b, &part)?, operation.output(c, &whole)?);
        let a = a.map_or(Ok((c.0, c.1.cast_const())), |a| operation.input(a, &whole))?;
        // SAFETY: all are row-major, and `b` broadcasts. One thread reads and writes each element.
        operation.submit(("combine", op), |handle| unsafe {
            result::tensor::combine(handle, op.raw(), scales, a, b, c)
        })
    }
}

/// Row-major shapes of the same memory, whose axes alternate between repeating `part` and not.
///
/// They have at least four dimensions: MIOpen's kernels for fewer broadcast wrongly, and those for
/// four and five ignore the last stride.
fn merge_axes(whole: &Shape, part: &Shape) -> Result<(Shape, Shape)> {
    whole.check_dense("the output")?;
    part.check_dense("b")?;
    part.check_broadcasts_to("b", whole)?;
    let order = whole.memory_order();
    let shared = order.iter().copied().filter(|&axis| part.dims()[axis] > 1);
    ensure!(
        shared.eq(part.memory_order()),
        "`b` ({part}) must have its axes in the same order in memory as the output ({whole})"
    );

    let (mut whole_dims, mut part_dims) = (Axes::new(), Axes::new());
    for run in order.chunk_by(|&a, &b| (part.dims()[a] == 1) == (part.dims()[b] == 1)) {
        let product = |shape: &Shape| run.iter().map(|&axis| shape.dims()[axis]).product();
        whole_dims.push(product(whole));
        part_dims.push(product(part));
    }
    let rank = whole_dims.len().max(4);
    whole_dims.resize(rank, 1);
    part_dims.resize(rank, 1);
    Ok((Shape::new(&whole_dims)?, Shape::new(&part_dims)?))
}
