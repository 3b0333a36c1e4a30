//! The arithmetic of a window that slides over the axes after N and C.

use smallvec::SmallVec;

use crate::error::ensure;
use crate::{Result, Shape};

/// One number for each spatial axis. Empty stands for a default.
pub(crate) type PerAxis = SmallVec<[usize; 3]>;

/// Keeps the products that MIOpen forms of two settings within an `int`.
const MAX_SETTING: usize = i16::MAX as usize;

/// The number of spatial axes of an image or a volume.
pub(crate) fn spatial_axes(operation: &str, x: &Shape) -> Result<usize> {
    ensure!(
        matches!(x.rank(), 4 | 5),
        "{operation} takes tensors of 4 or 5 dimensions, not {x}"
    );
    Ok(x.rank() - 2)
}

/// Checks a setting, or makes it `least` for every axis if it was not given.
pub(crate) fn setting(name: &str, values: &[usize], axes: usize, least: usize) -> Result<PerAxis> {
    if values.is_empty() {
        return Ok(PerAxis::from_elem(least, axes));
    }
    ensure!(
        values.len() == axes,
        "the {name} {values:?} needs one entry for each of {axes} spatial axes"
    );
    ensure!(
        values
            .iter()
            .all(|value| (least..=MAX_SETTING).contains(value)),
        "the {name} {values:?} must be from {least} to {MAX_SETTING}"
    );
    Ok(values.into())
}

/// How many times a window that covers `reach` fits into a padded axis.
pub(crate) fn positions(len: usize, reach: usize, padding: usize, stride: usize) -> Result<usize> {
    let padded = len + 2 * padding;
    ensure!(
        reach <= padded,
        "a window that covers {reach} elements does not fit an axis of {len} padded by {padding}"
    );
    Ok((padded - reach) / stride + 1)
}
