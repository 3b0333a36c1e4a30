//! rocSPARSE's analysis of a triangle, and its solves.

use std::ffi::c_void;
use std::ptr;

use hip::interop::{Retained, beside_captures};
use hip::{DeviceAddress, HipSlice, HipView, HipViewMut};

use crate::descriptor::{self, AS_IS, DenseDescriptor, SparseDescriptor, VectorDescriptor, scalar};
use crate::handle::Locked;
use crate::matrix::Structure;
use crate::sys::{
    rocsparse_diag_type, rocsparse_fill_mode, rocsparse_spmat_attribute as Attribute,
    rocsparse_spsm_alg, rocsparse_spsm_stage, rocsparse_spsv_alg, rocsparse_spsv_stage,
};
use crate::{Diagonal, Element, Index, MatrixLayout, Result, Triangle, result};

/// A triangle that is not empty, with no entry outside it, and with every pivot unless they are ones.
pub(super) struct Triangular<'a, T, I> {
    pub(super) structure: &'a Structure<I>,
    pub(super) values: &'a HipSlice<T>,
    pub(super) triangle: Triangle,
    pub(super) diagonal: Diagonal,
}

/// How the right-hand sides and the solutions are laid out.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Sides {
    /// One contiguous vector each.
    Vector,
    /// Two or more columns each.
    Matrices([MatrixLayout; 2]),
}

/// An analysis of one triangle for one kind of sides. The handle's lock guards it.
#[derive(Debug)]
pub(super) struct Substitution {
    pub(super) sides: Sides,
    matrix: Retained<SparseDescriptor>,
    buffer: HipSlice<u8>,
}

#[derive(Clone, Copy)]
enum Stage {
    BufferSize,
    Analyse,
    Solve,
}

impl Substitution {
    /// Analyses `matrix`, and waits for that.
    pub(super) fn new<T: Element, I: Index>(
        locked: &Locked<'_>,
        matrix: &Triangular<'_, T, I>,
        sides: Sides,
    ) -> Result<Self> {
        let fill = match matrix.triangle {
            Triangle::Lower => rocsparse_fill_mode::rocsparse_fill_mode_lower,
            Triangle::Upper => rocsparse_fill_mode::rocsparse_fill_mode_upper,
        };
        let diagonal = match matrix.diagonal {
            Diagonal::Stored => rocsparse_diag_type::rocsparse_diag_type_non_unit,
            Diagonal::Unit => rocsparse_diag_type::rocsparse_diag_type_unit,
        };
        let mut this = Self {
            sides,
            matrix: SparseDescriptor::new::<T, I>(matrix.structure, matrix.values.address())?,
            buffer: locked.stream().null()?,
        };
        // rocSPARSE refuses null sides, though only a solve touches them.
        let unused = [matrix.values.address(); 2];
        // SAFETY: the handle is locked, and the descriptor is new. The analysis touches what its work names.
        unsafe {
            let raw = this.matrix.raw();
            result::spmat_set_attribute(
                raw,
                Attribute::rocsparse_spmat_fill_mode,
                ptr::from_ref(&fill).cast(),
                size_of_val(&fill),
            )?;
            result::spmat_set_attribute(
                raw,
                Attribute::rocsparse_spmat_diag_type,
                ptr::from_ref(&diagonal).cast(),
                size_of_val(&diagonal),
            )?;
            let size = || this.stage(locked, matrix, Stage::BufferSize, unused);
            this.buffer =
                descriptor::buffer(locked.stream(), beside_captures(locked.context(), size)?)?;
            let mut work = this.work(locked, matrix);
            work.not_capturable("the first triangular solve with matrices of these layouts");
            work.submit_blocking(|_| this.stage(locked, matrix, Stage::Analyse, unused))?;
        }
        Ok(this)
    }

    /// Queues the solve.
    ///
    /// # Safety
    ///
    /// `locked` and `matrix` must be those that this was made with, and `b` and `x` must hold its sides.
    pub(super) unsafe fn solve<T: Element, I: Index>(
        &self,
        locked: &Locked<'_>,
        matrix: &Triangular<'_, T, I>,
        b: HipView<'_, T>,
        x: HipViewMut<'_, T>,
    ) -> Result<()> {
        let (mut work, sides) = (self.work(locked, matrix), [b.address(), x.address()]);
        work.read_view(b);
        work.write_view(x);
        // SAFETY: the work names every buffer, and the caller vouches for their sizes.
        work.submit(|_| unsafe { self.stage(locked, matrix, Stage::Solve, sides) })
            .map(drop)
    }

    fn work<'a, T: Element, I: Index>(
        &'a self,
        locked: &'a Locked<'_>,
        matrix: &Triangular<'a, T, I>,
    ) -> hip::interop::Work<'a> {
        let mut work = locked.work();
        matrix.structure.declare(&mut work);
        work.read(matrix.values);
        work.mutate(&self.matrix);
        work.write_workspace(&self.buffer);
        work
    }

    /// Runs one stage, and returns the size of the buffer.
    ///
    /// # Safety
    ///
    /// As [`result::spsv`].
    unsafe fn stage<T: Element, I: Index>(
        &self,
        locked: &Locked<'_>,
        matrix: &Triangular<'_, T, I>,
        stage: Stage,
        [b, x]: [DeviceAddress; 2],
    ) -> Result<usize> {
        let (mut bytes, one) = (self.buffer.len(), T::ONE);
        let buffer: *mut c_void = self.buffer.address().as_ptr();
        let (handle, alpha, a) = (locked.raw(), scalar(&one), self.matrix.raw());
        match self.sides {
            Sides::Vector => {
                let rows = matrix.structure.shape()[0];
                let (b, x) = (
                    VectorDescriptor::new::<T>(rows, b)?,
                    VectorDescriptor::new::<T>(rows, x)?,
                );
                let stage = match stage {
                    Stage::BufferSize => rocsparse_spsv_stage::rocsparse_spsv_stage_buffer_size,
                    Stage::Analyse => rocsparse_spsv_stage::rocsparse_spsv_stage_preprocess,
                    Stage::Solve => rocsparse_spsv_stage::rocsparse_spsv_stage_compute,
                };
                let algorithm = rocsparse_spsv_alg::rocsparse_spsv_alg_default;
                // SAFETY: the caller vouches for it all.
                unsafe {
                    result::spsv(
                        handle,
                        AS_IS,
                        alpha,
                        a,
                        b.raw(),
                        x.raw(),
                        T::DATA_TYPE,
                        algorithm,
                        stage,
                        &raw mut bytes,
                        buffer,
                    )
                }
            }
            Sides::Matrices([b_layout, x_layout]) => {
                let (b, x) = (
                    DenseDescriptor::new::<T>(b_layout, b)?,
                    DenseDescriptor::new::<T>(x_layout, x)?,
                );
                let stage = match stage {
                    Stage::BufferSize => rocsparse_spsm_stage::rocsparse_spsm_stage_buffer_size,
                    Stage::Analyse => rocsparse_spsm_stage::rocsparse_spsm_stage_preprocess,
                    Stage::Solve => rocsparse_spsm_stage::rocsparse_spsm_stage_compute,
                };
                let algorithm = rocsparse_spsm_alg::rocsparse_spsm_alg_default;
                // SAFETY: the caller vouches for it all.
                unsafe {
                    result::spsm(
                        handle,
                        AS_IS,
                        AS_IS,
                        alpha,
                        a,
                        b.raw(),
                        x.raw(),
                        T::DATA_TYPE,
                        algorithm,
                        stage,
                        &raw mut bytes,
                        buffer,
                    )
                }
            }
        }?;
        Ok(bytes)
    }
}
