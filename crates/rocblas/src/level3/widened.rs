//! Computes a product of `f16` matrices in `f32`, for [`faults::FLUSHED_SUBNORMALS`].

use bytemuck::{Zeroable, bytes_of, pod_read_unaligned};
use hip::{HipSlice, HipStream};

use super::Gemm;
use crate::faults::Platform;
use crate::operand::Steps;
use crate::{
    Element, GemmInput, MatrixLayout, MatrixView, MatrixViewMut, Result, RocBlas, f16, faults, own,
};

impl<I: GemmInput<O>, O: Element> Gemm<'_, I, O> {
    /// Whether it meets [`faults::FLUSHED_SUBNORMALS`].
    #[inline]
    pub(super) fn loses_subnormals(&self, platform: Platform) -> bool {
        I::DATA_TYPE == f16::DATA_TYPE
            && platform.flushes_subnormals
            && self.sizes()[2] > 0
            && self.alpha != I::Compute::zeroed()
            && faults::FLUSHED_SUBNORMALS.is_present()
    }

    /// Runs a product that [loses subnormals](Self::loses_subnormals), whose scalars are thus `f32`.
    pub(super) fn run_widened(&mut self, blas: &RocBlas) -> Result<()> {
        let stream = blas.stream();
        let [alpha, beta] = [self.alpha, self.beta].map(|it| pod_read_unaligned(bytes_of(&it)));
        let a = Wide::copy_of(&stream, self.a.view)?;
        let b = Wide::copy_of(&stream, self.b.view)?;
        let mut c = Wide::copy_of(&stream, self.c.as_view())?;
        let sums = MatrixViewMut::new(&mut c.data, c.layout)?;
        blas.matmul_views::<f32, f32>(alpha, a.view()?, b.view()?, beta, sums)?;
        own::convert(&stream, c.view()?, self.c.reborrow())
    }
}

/// Matrices of `f32` with no padding.
struct Wide {
    data: HipSlice<f32>,
    layout: MatrixLayout,
}

impl Wide {
    /// One matrix that is shared by its batch stays so.
    fn copy_of<T: Element>(stream: &HipStream, from: MatrixView<'_, T>) -> Result<Self> {
        let given = from.layout();
        let is_shared = Steps::of(given).stride == 0;
        let from = if is_shared { from.batches(0..1)? } else { from };
        let ([rows, cols], count) = (given.shape(), from.layout().batch_count());
        let layout = MatrixLayout::new(rows, cols, given.order()).batched(count);
        // SAFETY: the conversion writes every element, and nothing reads them if it fails.
        let mut data = unsafe { stream.alloc(rows.saturating_mul(cols).saturating_mul(count)) }?;
        own::convert(stream, from, MatrixViewMut::new(&mut data, layout)?)?;
        Ok(Self { data, layout })
    }

    fn view(&self) -> Result<MatrixView<'_, f32>> {
        Ok(MatrixView::new(&self.data, self.layout)?)
    }
}
