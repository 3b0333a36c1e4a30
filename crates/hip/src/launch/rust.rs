//! What the functions that `rocm-device-build` generates are made of. Nothing here is for users, or stable.
//!
//! Each function adds the arguments of one parameter, as `rocm-device`'s `entry` module expects them.

use bytemuck::Pod;

use super::{LaunchArgs, ReadOnly};
use crate::launch_config::volume;
use crate::matrix::{MatrixLayout, MatrixView, MatrixViewMut};
use crate::{DeviceAddress, Error, HipView, HipViewMut, LaunchConfig, LaunchProblem, Result};

/// Each parameter's shared memory is a multiple of this.
const SHARED_ALIGNMENT: u64 = 16;

/// A value that is no number, as 64-bit words.
pub fn value<T: Pod>(launch: &mut LaunchArgs<'_>, value: T) {
    for part in bytemuck::bytes_of(&value).chunks(8) {
        let mut word = [0; 8];
        word[..part.len()].copy_from_slice(part);
        launch.arg(u64::from_ne_bytes(word));
    }
}

/// An empty buffer's address is null, which a slice's must not be.
fn dangling<T>() -> DeviceAddress {
    DeviceAddress::new(align_of::<T>())
}

fn read_address<'a, 'v: 'a, T>(launch: &mut LaunchArgs<'a>, view: HipView<'v, T>) {
    match view.is_empty() {
        true => launch.arg(dangling::<T>()),
        false => launch.arg(ReadOnly(view)),
    };
}

fn write_address<'a, 'v: 'a, T>(launch: &mut LaunchArgs<'a>, view: HipViewMut<'v, T>) {
    match view.is_empty() {
        true => launch.arg(dangling::<T>()),
        false => launch.arg(view),
    };
}

/// A slice that the kernel reads.
pub fn read<'a, 'v: 'a, T>(launch: &mut LaunchArgs<'a>, view: HipView<'v, T>) {
    let len = view.len();
    read_address(launch, view);
    launch.arg(len);
}

/// A buffer that the kernel may write.
pub fn write<'a, 'v: 'a, T>(launch: &mut LaunchArgs<'a>, view: HipViewMut<'v, T>) {
    let len = view.len();
    write_address(launch, view);
    launch.arg(len);
}

/// A buffer that is dealt out to the threads, which are told how many they are if they form one row.
pub fn output<'a, 'v: 'a, T>(
    launch: &mut LaunchArgs<'a>,
    view: HipViewMut<'v, T>,
    config: &LaunchConfig,
) {
    write(launch, view);
    launch.arg(match (config.grid_dim, config.block_dim) {
        ((blocks, 1, 1), (threads, 1, 1)) => u64::from(blocks) * u64::from(threads),
        _ => 0,
    });
}

fn shape(launch: &mut LaunchArgs<'_>, name: &str, layout: MatrixLayout) -> Result<()> {
    let (count, kernel) = (layout.batch_count(), launch.function.name());
    if count != 1 {
        return Err(Error::invalid(format!(
            "cannot launch `{kernel}`: `{name}` is one matrix, and the argument is a batch of {count}"
        )));
    }
    for word in [layout.shape(), layout.strides()].into_iter().flatten() {
        launch.arg(word);
    }
    Ok(())
}

/// A matrix that the kernel reads.
///
/// # Errors
///
/// If it is a batch.
pub fn read_matrix<'a, 'v: 'a, T>(
    launch: &mut LaunchArgs<'a>,
    name: &str,
    view: MatrixView<'v, T>,
) -> Result<()> {
    read_address(launch, view.data());
    shape(launch, name, view.layout())
}

/// A matrix that the kernel may write.
///
/// # Errors
///
/// If it is a batch.
pub fn write_matrix<'a, 'v: 'a, T>(
    launch: &mut LaunchArgs<'a>,
    name: &str,
    view: MatrixViewMut<'v, T>,
) -> Result<()> {
    let layout = view.layout();
    write_address(launch, view.into_data());
    shape(launch, name, layout)
}

/// `config` with the kernel's shared memory, whose parameters have these sizes for each thread or block.
///
/// # Errors
///
/// If the kernel has a fixed `block`, and that of `config` is another.
pub fn configure(
    launch: &LaunchArgs<'_>,
    mut config: LaunchConfig,
    block: Option<(u32, u32, u32)>,
    per_thread: &[u64],
    per_block: &[u64],
) -> Result<LaunchConfig> {
    if let Some(required) = block.filter(|&block| block != config.block_dim) {
        return Err(launch.refusal(LaunchProblem::RequiredBlock { required }, None));
    }
    let threads = volume(config.block_dim);
    let sizes = per_thread.iter().map(|size| size.saturating_mul(threads));
    let bytes = (sizes.chain(per_block.iter().copied()))
        .map(|size| size.min(u32::MAX.into()).next_multiple_of(SHARED_ALIGNMENT))
        .fold(0, u64::saturating_add);
    // What does not fit is more than any device has, so the launch is refused.
    config.shared_mem_bytes = u32::try_from(bytes)
        .unwrap_or(u32::MAX)
        .max(config.shared_mem_bytes);
    Ok(config)
}

/// Launches the kernel, and has its stream remember that it may panic.
///
/// # Errors
///
/// As [`LaunchArgs::launch`].
///
/// # Safety
///
/// As [`LaunchArgs::launch`].
pub unsafe fn launch(launch: &LaunchArgs<'_>, config: LaunchConfig) -> Result<()> {
    // SAFETY: the caller vouches for the kernel with these arguments.
    (launch.stream.timeline).watching_for_panics(|| unsafe { launch.launch(config) })
}
