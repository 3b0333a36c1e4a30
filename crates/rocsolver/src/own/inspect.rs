//! Judges whether factors are sound.

use hip::HipStream;
use rocm_kernels::KernelFile;

use super::{batch, by_blocks, by_columns, by_items, kernel};
use crate::operand::uninitialized;
use crate::status::{Problem, Status};
use crate::triangular::SMALL_ORDER;
use crate::{Matrix, MatrixView, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "inspect.hip",
    concat!(include_str!("batch.h"), include_str!("inspect.hip")),
);

/// The kernels' `SUSPECTS`: of how many pivots of a matrix they follow the errors.
const SUSPECTS: usize = 4;

/// The kernels' `SMALL`: up to this many rows and columns, one launch does all.
const SMALL: usize = 32;

/// One block follows the errors through this many pivots, and the whole device then carries them to the earlier ones.
const STRIPE: usize = 64;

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
    let layout = a.layout();
    let ([rows, cols], count) = (layout.shape(), layout.batch_count());
    let (shape, (team, config)) = (batch(layout), by_columns(layout));
    let has_rounded_pivots = !matches!(form, Form::General | Form::Triangular);
    if has_rounded_pivots && rows.max(cols) <= SMALL {
        let inspect = kernel::<T>(&KERNELS, stream, "inspect_small")?;
        let mut launch = stream.launch_builder(&inspect);
        launch.arg(&team).arg(&shape).arg(a.data());
        launch.arg(form as u32).arg(status.of(layout));
        // SAFETY: the kernel reads only elements of `a`, which is small, and there is a status for each member.
        return Ok(unsafe { launch.launch(by_blocks(count, rows)) }?);
    }

    let order = if has_rounded_pivots {
        rows.min(cols)
    } else {
        0
    };
    // SAFETY: `inspect` writes every record, which is two reals.
    let mut records = unsafe { uninitialized::<T::Real>(stream, [2, order], count) }?;
    let inspect = kernel::<T>(&KERNELS, stream, "inspect")?;
    let mut launch = stream.launch_builder(&inspect);
    launch.arg(&team).arg(&shape).arg(a.data());
    launch
        .arg(form as u32)
        .arg(records.as_view_mut().into_data());
    launch.arg(status.of(layout));
    // SAFETY: the kernel reads only elements of `a`. There is a record for each pivot that it makes one of, and a
    // status for each member.
    unsafe { launch.launch(config) }?;
    drop(launch);
    if order == 0 {
        return Ok(());
    }
    // SAFETY: those are the records of `a`.
    unsafe { follow_errors(stream, a, form, &records, status) }
}

/// Reports suspect pivots that are within the error of all earlier steps.
///
/// # Safety
///
/// `records` must be what the kernel `inspect` made of `a`.
unsafe fn follow_errors<T: Scalar>(
    stream: &HipStream,
    a: MatrixView<'_, T>,
    form: Form,
    records: &Matrix<T::Real>,
    status: &mut Status,
) -> Result<()> {
    let (layout, shape) = (a.layout(), batch(a.layout()));
    let (order, tasks) = (
        layout.rows().min(layout.cols()),
        layout.batch_count() * SUSPECTS,
    );
    // SAFETY: the first launch writes each suspect, and clears the sums that are read. One is no larger than two `T`.
    let (mut suspects, mut sums) = unsafe {
        (
            uninitialized::<i32>(stream, [1, 1], tasks)?,
            uninitialized::<T>(stream, [4, order], tasks)?,
        )
    };
    let follow = kernel::<T>(&KERNELS, stream, "follow_stripe")?;
    for first in (0..order).step_by(STRIPE).rev() {
        let end = order.min(first + STRIPE);
        let mut launch = stream.launch_builder(&follow);
        launch.arg(&shape).arg(a.data()).arg(form as u32);
        launch.arg(first as u32).arg(end as u32);
        launch.arg(suspects.as_view_mut().into_data());
        launch.arg(sums.as_view_mut().into_data());
        launch.arg(records.as_view().data()).arg(status.of(layout));
        // SAFETY: the kernel reads only elements of `a`. Each task has a suspect, and two sums for each pivot.
        unsafe { launch.launch(by_blocks(tasks, STRIPE)) }?;
        drop(launch);
        if first == 0 {
            break;
        }
        let spread = kernel::<T>(&KERNELS, stream, "spread_stripe")?;
        let mut launch = stream.launch_builder(&spread);
        launch.arg(&shape).arg(a.data()).arg(form as u32);
        launch.arg(first as u32).arg(end as u32);
        launch.arg(suspects.as_view().data());
        launch.arg(sums.as_view_mut().into_data());
        // SAFETY: as above.
        unsafe { launch.launch(by_items(tasks * first)) }?;
    }
    Ok(())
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
