//! Copies, and the scaling that reflections need.

use hip::{HipSlice, HipStream};
use rocm_kernels::KernelFile;

use super::{batch, by_blocks, by_columns, kernel};
use crate::operand::Input;
use crate::status::Status;
use crate::{Matrix, MatrixViewMut, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "prepare.hip",
    concat!(include_str!("batch.h"), include_str!("prepare.hip")),
);

/// The side of the square that a block of `copy` takes at a time.
const TILE: usize = 16;

/// What a copy has in the place of an element.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Take {
    Keep,
    Zero,
    One,
    /// Its real part.
    Real,
    /// The element across the diagonal.
    Mirror,
    ConjugateMirror,
}

/// What a copy has below the diagonal, on it, and above it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Part(pub(crate) [Take; 3]);

impl Part {
    pub(crate) const ALL: Self = Self([Take::Keep; 3]);
    pub(crate) const LOWER: Self = Self([Take::Keep, Take::Keep, Take::Zero]);
    pub(crate) const UNIT_LOWER: Self = Self([Take::Keep, Take::One, Take::Zero]);
    pub(crate) const UPPER: Self = Self([Take::Zero, Take::Keep, Take::Keep]);
    pub(crate) const IDENTITY: Self = Self([Take::Zero, Take::One, Take::Zero]);
    /// The lower triangle of a Hermitian matrix, whose diagonal is real whatever is stored.
    pub(crate) const HERMITIAN_LOWER: Self = Self([Take::Keep, Take::Real, Take::Zero]);
    /// All of a Hermitian matrix, from its lower triangle.
    pub(crate) const HERMITIAN: Self = Self([Take::Keep, Take::Real, Take::ConjugateMirror]);
}

/// Writes every element of `to`. One matrix in `from` serves a whole batch.
///
/// # Panics
///
/// If `from` lacks an element that `part` takes, which is a mistake of this crate.
pub(crate) fn copy<T: Scalar>(
    stream: &HipStream,
    from: Input<'_, T>,
    part: Part,
    to: MatrixViewMut<'_, T>,
) -> Result<()> {
    let (source, target) = (from.layout(), to.layout());
    let ([rows, cols], count) = (target.shape(), target.batch_count());
    let mirrors = |take| matches!(take, Take::Mirror | Take::ConjugateMirror);
    let fits = source.shape() == [rows, cols]
        && [1, count].contains(&source.batch_count())
        && (rows == cols || !part.0.into_iter().any(mirrors));
    assert!(fits || part == Part::IDENTITY);
    if [rows, cols, count].contains(&0) {
        return Ok(());
    }
    let copy = kernel::<T>(&KERNELS, stream, "copy")?;
    let (source, target, part) = (batch(source), batch(target), part.0.map(|it| it as u32));
    let mut launch = stream.launch_builder(&copy);
    launch.arg(&source).arg(from.view.data());
    launch.arg(u32::from(from.is_conjugated)).arg(&part);
    launch.arg(&target).arg(to.into_data());
    let tiles = rows.div_ceil(TILE) * cols.div_ceil(TILE) * count;
    // SAFETY: the kernel touches only elements of the views, whose shapes were checked above.
    Ok(unsafe { launch.launch(by_blocks(tiles, 4 * TILE)) }?)
}

/// What shares one scale.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scope {
    Matrix,
    Column,
}

/// The powers of two by which a batch was scaled, for rocSOLVER's [unscaled reflections](crate::faults).
pub(crate) struct Scaling {
    exponents: HipSlice<i32>,
    scope: Scope,
}

impl Scaling {
    /// Scales and roughens `a`. A member that is not finite is reported, and becomes zero.
    pub(crate) fn normalize<T: Scalar>(
        stream: &HipStream,
        a: &mut Matrix<T>,
        scope: Scope,
        status: &mut Status,
    ) -> Result<Self> {
        let (layout, per_column) = (a.layout(), u32::from(scope == Scope::Column));
        let mut exponents = stream.alloc_zeros(scope.count(a))?;
        let mut mixes = stream.alloc_zeros::<i32>(layout.batch_count())?;
        let (shape, (team, config)) = (batch(layout), by_columns(layout));
        let measure = kernel::<T>(&KERNELS, stream, "measure")?;
        let normalize = kernel::<T>(&KERNELS, stream, "normalize")?;
        let mut status = status.of(layout);
        // SAFETY: both kernels stay inside `a`. Each scope has an exponent, and each member a flag and a status.
        unsafe {
            (stream.launch_builder(&measure).arg(&team).arg(&shape))
                .arg(a.as_view().data())
                .arg(per_column)
                .arg(&mut exponents)
                .arg(&mut mixes)
                .arg(&mut status)
                .launch(config)?;
            (stream.launch_builder(&normalize).arg(&team).arg(&shape))
                .arg(a.as_view_mut().into_data())
                .arg(per_column)
                .arg(&exponents)
                .arg(&mixes)
                .arg(&status)
                .launch(config)?;
        }
        Ok(Self { exponents, scope })
    }

    /// Scales `result` back: its upper triangle if columns were scaled, and else all of it.
    pub(crate) fn restore<T: Scalar>(
        &self,
        stream: &HipStream,
        result: &mut Matrix<T>,
        status: &mut Status,
    ) -> Result<()> {
        assert_eq!(self.scope.count(result), self.exponents.len());
        let layout = result.layout();
        let (shape, (team, config)) = (batch(layout), by_columns(layout));
        let restore = kernel::<T>(&KERNELS, stream, "restore")?;
        let mut launch = stream.launch_builder(&restore);
        launch.arg(&team).arg(&shape);
        launch.arg(result.as_view_mut().into_data());
        launch.arg(u32::from(self.scope == Scope::Column));
        launch.arg(&self.exponents).arg(status.of(layout));
        // SAFETY: the kernel stays inside `result`. There is an exponent for each scope, and a status for each member.
        Ok(unsafe { launch.launch(config) }?)
    }
}

impl Scope {
    fn count<T>(self, a: &Matrix<T>) -> usize {
        let each = match self {
            Self::Matrix => 1,
            Self::Column => a.layout().cols(),
        };
        each.saturating_mul(a.layout().batch_count())
    }
}
