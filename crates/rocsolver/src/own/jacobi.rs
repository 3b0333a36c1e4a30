//! An SVD that the host need not steer.

use hip::HipStream;
use rocm_kernels::KernelFile;

use super::{batch, by_blocks, by_columns, kernel};
use crate::operand::zeros;
use crate::status::Status;
use crate::{Matrix, MatrixLayout, Result, Scalar};

static KERNELS: KernelFile = KernelFile::new(
    "jacobi.hip",
    concat!(include_str!("batch.h"), include_str!("jacobi.hip")),
);

/// Rotates the columns of the normalised `a` until they are orthogonal, and those of `v` along with them.
/// Returns their norms, as a row for each member.
pub(crate) fn orthogonalize<T: Scalar>(
    stream: &HipStream,
    a: &mut Matrix<T>,
    v: &mut Matrix<T>,
    status: &mut Status,
) -> Result<Matrix<T::Real>> {
    let layout = a.layout();
    assert_eq!(columns(layout), columns(v.layout()));
    let mut norms = zeros(stream, [1, layout.cols()], layout.batch_count())?;
    let (shape, turns, (team, config)) = (batch(layout), batch(v.layout()), by_columns(layout));
    let threads = layout.cols().div_ceil(2) * team[0] as usize;
    let orthogonalize = kernel::<T>(&KERNELS, stream, "orthogonalize")?;
    let column_norms = kernel::<T>(&KERNELS, stream, "column_norms")?;
    // SAFETY: `v` has a column, and `norms` an element, for each column of `a`, and each member has a status.
    unsafe {
        (stream.launch_builder(&orthogonalize).arg(&team).arg(&shape))
            .arg(a.as_view_mut().into_data())
            .arg(&turns)
            .arg(v.as_view_mut().into_data())
            .arg(status.of(layout))
            .launch(by_blocks(layout.batch_count(), threads))?;
        (stream.launch_builder(&column_norms).arg(&team).arg(&shape))
            .arg(a.as_view().data())
            .arg(norms.as_view_mut().into_data())
            .launch(config)?;
    }
    Ok(norms)
}

/// The columns of the packed `a` in the order of their `norms`, from the largest down.
pub(crate) fn sort_columns<T: Scalar>(
    stream: &HipStream,
    a: &Matrix<T>,
    norms: &Matrix<T::Real>,
) -> Result<Matrix<T>> {
    let layout = a.layout();
    assert_eq!(columns(layout), columns(norms.layout()));
    let mut sorted = zeros(stream, layout.shape(), layout.batch_count())?;
    let (shape, (team, config)) = (batch(layout), by_columns(layout));
    let sort_columns = kernel::<T>(&KERNELS, stream, "sort_columns")?;
    // SAFETY: each column has a norm, and whatever those are, fewer than all columns are ahead of it.
    unsafe {
        (stream.launch_builder(&sort_columns).arg(&team).arg(&shape))
            .arg(a.as_view().data())
            .arg(norms.as_view().data())
            .arg(sorted.as_view_mut().into_data())
            .launch(config)
    }?;
    Ok(sorted)
}

/// Negates each column of `a` whose element on the diagonal of the square `r` is negative.
pub(crate) fn align<T: Scalar>(stream: &HipStream, a: &mut Matrix<T>, r: &Matrix<T>) -> Result<()> {
    let layout = a.layout();
    assert!(columns(layout) == columns(r.layout()) && r.layout().rows() == layout.cols());
    let (shape, triangles, (team, config)) = (batch(layout), batch(r.layout()), by_columns(layout));
    let align = kernel::<T>(&KERNELS, stream, "align")?;
    let mut launch = stream.launch_builder(&align);
    launch.arg(&team).arg(&shape);
    launch.arg(a.as_view_mut().into_data());
    launch.arg(&triangles).arg(r.as_view().data());
    // SAFETY: the diagonal of `r` has an element for each column of `a`.
    Ok(unsafe { launch.launch(config) }?)
}

fn columns(layout: MatrixLayout) -> [usize; 2] {
    [layout.cols(), layout.batch_count()]
}
