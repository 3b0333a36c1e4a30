//! What is read off the factors: whether they are sound, and their determinant.

use hip::HipStream;
use rocm_kernels::KernelFile;

use super::{batch, by_columns, by_items, kernel};
use crate::operand::vectors;
use crate::status::{Problem, Status};
use crate::triangular::SMALL_ORDER;
use crate::{Determinant, Matrix, MatrixView, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "inspect.hip",
    concat!(include_str!("batch.h"), include_str!("inspect.hip")),
);

/// What a matrix holds. With any but `General`, `Lu` and `Qr` it is square.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Form {
    General,
    Triangular,
    Lu,
    Cholesky,
    Ldl,
    HermitianLdl,
    Qr,
}

/// Reports elements of `a` that are not finite, and pivots that rounding has left nothing of.
pub(crate) fn inspect<T: Scalar>(
    stream: &HipStream,
    a: MatrixView<'_, T>,
    form: Form,
    status: &mut Status,
) -> Result<()> {
    let inspect = kernel::<T>(&KERNELS, stream, "inspect")?;
    let (shape, (team, config)) = (batch(a.layout()), by_columns(a.layout()));
    let mut launch = stream.launch_builder(&inspect);
    launch.arg(&team).arg(&shape).arg(a.data());
    launch.arg(form as u32).arg(status.of(a.layout()));
    // SAFETY: the kernel reads only elements of `a`, and there is a status for each member.
    Ok(unsafe { launch.launch(config) }?)
}

/// Reports `problem` for each member whose `info` from rocSOLVER is positive. There may be a batch of those for each
/// diagonal block of [`SMALL_ORDER`].
pub(crate) fn note(
    stream: &HipStream,
    info: &Matrix<i32>,
    problem: Problem,
    status: &mut Status,
) -> Result<()> {
    let note = KERNELS.function(stream.context(), "note")?;
    let (len, count) = (info.as_view().data().len(), status.count());
    assert!(len == 0 || count > 0);
    let mut launch = stream.launch_builder(&note);
    launch.arg(len as u64).arg(count as u64);
    launch.arg(SMALL_ORDER as u64).arg(info.as_view().data());
    launch.arg(problem as i32).arg(status.as_info().into_data());
    // SAFETY: the kernel is given the lengths of both buffers.
    Ok(unsafe { launch.launch(by_items(len)) }?)
}

/// The determinants of the matrices whose `factors` these are.
///
/// # Safety
///
/// The factors must be square. With [`Form::Lu`] there must be packed `pivots`, and with [`Form::Qr`] a
/// packed `tau`, for each of their columns.
pub(crate) unsafe fn determinant<T: Scalar>(
    stream: &HipStream,
    factors: &Matrix<T>,
    form: Form,
    pivots: Option<&Matrix<i32>>,
    tau: Option<&Matrix<T>>,
) -> Result<Determinant<T>> {
    let determinant = kernel::<T>(&KERNELS, stream, "determinant")?;
    let (shape, count) = (batch(factors.layout()), factors.layout().batch_count());
    let (no_pivots, no_tau) = (vectors(stream, 0, 0)?, vectors(stream, 0, 0)?);
    let mut result = Determinant {
        value: vectors(stream, 1, count)?,
        sign: vectors(stream, 1, count)?,
        ln_abs: vectors(stream, 1, count)?,
    };
    let mut launch = stream.launch_builder(&determinant);
    launch.arg(&shape).arg(factors.as_view().data());
    launch.arg(form as u32);
    launch.arg(pivots.unwrap_or(&no_pivots).as_view().data());
    launch.arg(tau.unwrap_or(&no_tau).as_view().data());
    launch.arg(result.value.as_view_mut().into_data());
    launch.arg(result.sign.as_view_mut().into_data());
    launch.arg(result.ln_abs.as_view_mut().into_data());
    // SAFETY: each output has an element for each member, and the caller vouches for the inputs.
    unsafe { launch.launch(by_items(count)) }?;
    drop(launch);
    Ok(result)
}
