use hip::HipStream;
use rocm_kernels::KernelFile;

use super::{Form, batch, by_items, kernel};
use crate::operand::vectors;
use crate::{Determinant, Matrix, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "determinant.hip",
    concat!(include_str!("batch.h"), include_str!("determinant.hip")),
);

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
