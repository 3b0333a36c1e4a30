//! What batch and layer normalisation share: both passes of training, on `normalize.hip`.
//!
//! They stand in for MIOpen's because of [`VARIANCE_CANCELS`](crate::faults::VARIANCE_CANCELS).

use std::ptr;

use hip::{HipSlice, HipView, HipViewMut};
use rocm_kernels::KernelFile;

use crate::kernel::kernel_file;
use crate::tensor::{Fold, check_len};
use crate::{Affine, Element, Miopen, Result, Shape, Statistics, TensorView, TensorViewMut};

pub(crate) static NORMALIZE: KernelFile = kernel_file!(
    "normalize.hip",
    "../tensor/walk.h",
    "../tensor/fold.h",
    "activation.h"
);

/// Room for the mean and the deviation of one group, as the kernels keep them.
type Line = [u64; 4];

/// `P` is the type of the parameters.
#[derive(Clone, Copy)]
#[repr(C)]
struct ForwardOperands<T, P> {
    x: *const T,
    y: *mut T,
    affine: [*const P; 2],
    saved: *mut Line,
    running: [*mut f32; 2],
    momentum: f64,
    epsilon: f64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct BackwardOperands<T, P> {
    x: *const T,
    dy: *const T,
    dx: *mut T,
    scale: *const P,
    gradients: [*mut P; 2],
    saved: *const Line,
}

/// Which elements of a dense tensor share their statistics, as it lies in memory.
#[derive(Debug, Clone, Copy)]
pub(super) enum Groups {
    /// Each place on the middle of three axes is a group, and has parameters.
    Batch([usize; 3]),
    /// Each row is a group, and each column has parameters.
    Layer { rows: usize, columns: usize },
}

impl Groups {
    /// The fold with its `class`, and how many elements each parameter has.
    fn fold<T: Element, P: Element>(self, class: &str) -> ((Fold, String), usize) {
        let (fold, parameters, is_layer) = match self {
            Self::Batch(lens) => (Fold::around_middle(lens), lens[1], false),
            Self::Layer { rows, columns } => {
                (Fold::along_middle([rows, columns, 1]), columns, true)
            }
        };
        let class = format!("{class}<{}, {}, {is_layer}>", T::NAME, P::NAME);
        ((fold, class), parameters)
    }
}

/// What a forward pass saved: the statistics of each group.
#[derive(Debug)]
pub(super) struct Normalized {
    miopen: Miopen,
    shape: Shape,
    groups: Groups,
    saved: HipSlice<Line>,
}

impl Normalized {
    /// Normalises `x`, of which `groups` must have been made. `running` comes with its momentum.
    pub(super) fn forward<T: Element, P: Element>(
        miopen: &Miopen,
        groups: Groups,
        epsilon: f64,
        x: TensorView<'_, T>,
        affine: Affine<HipView<'_, P>>,
        running: Option<(Statistics<HipViewMut<'_, f32>>, f64)>,
        y: TensorViewMut<'_, T>,
    ) -> Result<Self> {
        let (shape, (fold, parameters)) = (x.shape(), groups.fold::<T, P>("Normalize"));
        let guard = miopen.guard()?.with_workspace(fold.0.workspace_bytes())?;
        let mut saved = guard.scratch(fold.0.group_count())?;
        let mut operation = guard.operation();
        let (running, momentum) = running.unzip();
        let running = running.map(|it| it.write(&mut operation, fold.0.group_count()));
        let operands = ForwardOperands {
            x: operation.work.read_view(x.data()),
            y: operation.write("y", &shape, y)?,
            affine: affine.read(&mut operation, parameters)?,
            saved: operation.work.write(&mut saved),
            running: running.transpose()?.unwrap_or([ptr::null_mut(); 2]),
            momentum: momentum.unwrap_or(0.0),
            epsilon,
        };
        // SAFETY: both tensors hold the groups, and each other buffer has been checked against those.
        unsafe { operation.fold(&NORMALIZE, &[fold], operands) }?;
        Ok(Self {
            miopen: miopen.clone(),
            shape,
            groups,
            saved,
        })
    }

    /// `P` must be `T` for a layer.
    pub(super) fn backward<T: Element, P: Element>(
        &self,
        x: TensorView<'_, T>,
        scale: HipView<'_, P>,
        dy: TensorView<'_, T>,
        dx: TensorViewMut<'_, T>,
        gradients: Affine<HipViewMut<'_, P>>,
    ) -> Result<()> {
        let (fold, parameters) = self.groups.fold::<T, P>("NormalizeBackward");
        check_len("scale", scale.len(), parameters)?;
        let mut folds = vec![fold];
        if let Groups::Layer { rows, columns } = self.groups {
            let class = format!("LayerGradients<{}>", T::NAME);
            folds.push((Fold::along_middle([1, rows, columns]), class));
        }
        let bytes = folds.iter().map(|(fold, _)| fold.workspace_bytes());
        let guard = self
            .miopen
            .guard()?
            .with_workspace(bytes.fold(0, usize::max))?;
        let mut operation = guard.operation();
        let operands = BackwardOperands {
            x: operation.read("x", &self.shape, x)?,
            dy: operation.read("dy", &self.shape, dy)?,
            dx: operation.write("dx", &self.shape, dx)?,
            scale: operation.work.read_view(scale),
            gradients: gradients.write(&mut operation, parameters)?,
            saved: operation.work.read(&self.saved),
        };
        // SAFETY: shapes and lengths are those of the forward pass, which wrote the lines.
        unsafe { operation.fold(&NORMALIZE, &folds, operands) }
    }
}
