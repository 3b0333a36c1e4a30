use hip::{CopyRect, DevicePtr, HipSlice, HipView, HipViewMut};

use crate::error::ensure;
use crate::result::layers as raw;
use crate::sys::miopenNormMode_t;
use crate::tensor::check_len;
use crate::{Affine, Element, HandleGuard, Miopen, Result, Shape, TensorView, TensorViewMut};

/// The size of the workgroups that sum the parameters' gradients.
const WORKGROUP: usize = 256;

const MODE: miopenNormMode_t = miopenNormMode_t::MIOPEN_WEIGHT_BIAS;

/// The settings of a layer normalisation of a row-major tensor.
#[derive(Debug, Clone, Copy, PartialEq)]
#[must_use]
pub struct LayerNorm {
    axis: usize,
    epsilon: f64,
}

impl LayerNorm {
    /// Normalises over `axis` and all axes after it. Each parameter has that many elements.
    pub fn from_axis(axis: usize) -> Self {
        Self {
            axis,
            epsilon: 1e-5,
        }
    }

    /// What is added to the variance before its root is taken: 1e-5 unless set.
    pub fn with_epsilon(self, epsilon: f64) -> Self {
        Self { epsilon, ..self }
    }

    fn arrange(self, x: &Shape) -> Result<Shapes> {
        x.check_row_major("x")?;
        ensure!(
            self.axis < x.rank(),
            "`x` has the shape {x}, with no axis {}",
            self.axis
        );
        let rows = x.dims()[..self.axis].iter().product();
        let len = x.span() / rows;
        Ok(Shapes {
            given: *x,
            matrix: Shape::new(&[rows, len, 1, 1])?,
            row: Shape::new(&[len])?,
            column: Shape::new(&[rows])?,
        })
    }
}

/// MIOpen sees a matrix, with a parameter for each column and a statistic for each row.
#[derive(Debug)]
struct Shapes {
    given: Shape,
    matrix: Shape,
    row: Shape,
    column: Shape,
}

/// What [`Miopen::layer_norm`] saved: the statistics of each row.
#[derive(Debug)]
pub struct LayerNormState<T> {
    miopen: Miopen,
    shapes: Shapes,
    /// The means, and the inverses of the standard deviations.
    saved: [HipSlice<T>; 2],
}

/// Layer normalisation.
impl Miopen {
    /// Normalises `x`, and saves what the backward pass needs, which is little.
    ///
    /// # Errors
    ///
    /// Unless `x` and `y` have one row-major shape with the axis, and the parameters have the right
    /// length; and as [every operation](crate#errors).
    pub fn layer_norm<T: Element>(
        &self,
        norm: LayerNorm,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, T>>,
        y: TensorViewMut<'_, T>,
    ) -> Result<LayerNormState<T>> {
        let shapes = norm.arrange(&x.shape())?;
        let guard = self.lock()?;
        let rows = shapes.column.span();
        let mut saved = [guard.scratch::<T>(rows)?, guard.scratch(rows)?];
        let mut operation = guard.operation();
        let x = operation.read(x.recast(shapes.matrix)?)?;
        let y = operation.write(y.expect("y", &shapes.given, shapes.matrix)?)?;
        let (row, column) = (
            operation.describe::<T>(&shapes.row)?,
            operation.describe::<T>(&shapes.column)?,
        );
        let affine = affine
            .read(&mut operation, shapes.row.span())?
            .map(|address| (row, address.cast()));
        let saving = saved
            .each_mut()
            .map(|buffer| (column, operation.work.write(buffer).cast()));
        // SAFETY: each buffer holds what its descriptor says, and those agree.
        operation.submit(|handle| unsafe {
            raw::layer_norm_forward(handle, MODE, 1, x, affine, y, saving, norm.epsilon as f32)
        })?;
        Ok(LayerNormState {
            miopen: self.clone(),
            shapes,
            saved,
        })
    }
}

impl<T: Element> LayerNormState<T> {
    /// Computes `dx` and the parameters' gradients from `dy`, given the `x` and `scale` of the
    /// forward pass.
    ///
    /// # Errors
    ///
    /// Unless shapes and lengths are as they were then; on ROCm 6.4, which lacks it; and as
    /// [every operation](crate#errors).
    pub fn backward(
        &self,
        x: TensorView<'_, T>,
        scale: &impl DevicePtr<T>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, T>>,
    ) -> Result<()> {
        let Shapes {
            given, matrix, row, ..
        } = self.shapes;
        check_len("scale", scale.len(), row.span())?;
        let (x, dy) = (
            x.expect("x", &given, matrix)?,
            dy.expect("dy", &given, matrix)?,
        );
        let Affine {
            scale: mut dscale,
            bias: mut dbias,
        } = gradients;
        let (guard, scale) = (self.miopen.lock()?, scale.as_view());
        let gradients = Affine::new_mut(&mut dscale, &mut dbias);
        let had_workspace = self.differentiate(
            &guard,
            [x, dy],
            scale,
            dx.expect("dx", &given, matrix)?,
            gradients,
        )?;

        // The kernel that needs no workspace misplaces a last workgroup that is not full, and leaves
        // out its columns. A matrix of those alone has just one.
        let (rows, len) = (matrix.dims()[0], row.span());
        let (start, rest) = (len - len % WORKGROUP, len % WORKGROUP);
        if had_workspace || start == 0 || rest == 0 {
            return Ok(());
        }
        let narrow = Shape::new(&[rows, rest, 1, 1])?;
        let columns = |tensor: TensorView<'_, T>| -> Result<_> {
            let mut copy = guard.scratch(narrow.span())?;
            let rect = CopyRect::new(rest, rows).with_src_pitch(len);
            guard
                .stream()
                .memcpy_2d_dtod(&tensor.data().slice(start..), &mut copy, rect)?;
            Ok(copy)
        };
        let (x, dy, mut unused) = (columns(x)?, columns(dy)?, guard.scratch(narrow.span())?);
        let gradients = Affine {
            scale: dscale.slice_mut(start..),
            bias: dbias.slice_mut(start..),
        };
        let inputs = [narrow.view(&x)?, narrow.view(&dy)?];
        self.differentiate(
            &guard,
            inputs,
            scale.slice(start..),
            narrow.view_mut(&mut unused)?,
            gradients,
        )
        .map(drop)
    }

    /// The tensors are equal matrices with the saved rows, and `scale` has their columns. Returns
    /// whether MIOpen wanted a workspace.
    fn differentiate(
        &self,
        guard: &HandleGuard<'_>,
        [x, dy]: [TensorView<'_, T>; 2],
        scale: HipView<'_, T>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, T>>,
    ) -> Result<bool> {
        let row = Shape::new(&[x.shape().dims()[1]])?;
        let mut workspace;
        let mut operation = guard.operation();
        let (x, dy, dx) = (
            operation.read(x)?,
            operation.read(dy)?,
            operation.write(dx)?,
        );
        let scale = operation.read(TensorView::from_view(scale, row)?)?;
        let gradients = gradients
            .write(&mut operation, row.span())?
            .map(|address| (scale.0, address.cast()));
        let column = operation.describe::<T>(&self.shapes.column)?;
        let saved = self
            .saved
            .each_ref()
            .map(|buffer| (column, operation.work.read(buffer).cast()));
        // SAFETY: the handle is locked, and the descriptors are live.
        let bytes = guard.set_up(|handle| unsafe {
            raw::layer_norm_backward_workspace_size(handle, MODE, 1, x.0, scale.0, column)
        })?;
        workspace = guard.scratch::<u8>(bytes)?;
        let workspace = operation.write_bytes(workspace.as_view_mut());
        // SAFETY: each buffer holds what its descriptor says, and the workspace is as asked.
        operation.submit(|handle| unsafe {
            raw::layer_norm_backward(
                handle, MODE, 1, x, scale, saved, dy, dx, gradients, workspace,
            )
        })?;
        Ok(bytes > 0)
    }
}
