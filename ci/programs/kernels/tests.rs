//! Runs the kernels, and compares them with the CPU.

use std::time::Duration;
use std::{ptr, thread};

use ported::kernels::Kernels;
use rocm::hip::{CaptureMode, HipContext, LaunchConfig, Result, f16};

#[test]
fn typed_functions_take_buffers_views_and_null() -> Result<()> {
    let ctx = HipContext::new(0)?;
    let (stream, kernels) = (ctx.new_stream()?, Kernels::load(&ctx)?);
    let config = LaunchConfig::new(1, 2);
    let (x, mut y) = (
        stream.clone_htod(&[1.0f32, 2.0, 3.0])?,
        stream.alloc_zeros(2)?,
    );
    // SAFETY: each buffer has two elements or more.
    unsafe { kernels.axpy_f32(&stream, config, 2, 10.0, &x, x.slice(1..), &mut y) }?;
    assert_eq!(stream.clone_dtoh(&y)?, [12.0, 23.0]);

    let half = f16::from_f32;
    let (x, mut y) = (
        stream.clone_htod(&[1.5, -2.0].map(half))?,
        stream.alloc_zeros(2)?,
    );
    // SAFETY: both buffers have two elements, and the kernel checks for null.
    unsafe { kernels.axpy_f16(&stream, config, 2, half(3.0), &x, ptr::null(), &mut y) }?;
    assert_eq!(stream.clone_dtoh(&y)?, [4.5, -6.0].map(half));

    let mut filled = stream.alloc_zeros(3)?;
    // SAFETY: two threads write an element each.
    unsafe { kernels.ops_fill_double(&stream, config, Some(filled.slice_mut(1..)), 0.1) }?;
    assert_eq!(stream.clone_dtoh(&filled)?, [0.0, 0.1, 0.1]);
    Ok(())
}

#[test]
fn typed_functions_take_structs_and_vectors() -> Result<()> {
    let ctx = HipContext::new(0)?;
    let (stream, kernels) = (ctx.new_stream()?, Kernels::load(&ctx)?);
    let (blocks, mut out) = (
        stream.clone_htod(&[1i8, 2, 3, -4, -5, -6])?,
        stream.alloc_zeros(8)?,
    );
    let (config, affine) = (LaunchConfig::new(1, 2), [0.5f32, 9.0]);
    // SAFETY: each of two threads reads three bytes and writes four floats.
    unsafe {
        kernels.dequantize(
            &stream,
            config,
            &affine,
            &blocks,
            true,
            [1.0, -1.0],
            &mut out,
        )
    }?;
    assert_eq!(
        stream.clone_dtoh(&out)?,
        [-0.5, -1.0, -1.5, 9.0, 2.0, 2.5, 3.0, 9.0]
    );
    Ok(())
}

#[test]
fn a_launcher_is_ordered_between_other_streams() -> Result<()> {
    let ctx = HipContext::new(0)?;
    let [writer, launcher, reader] = [ctx.new_stream()?, ctx.new_stream()?, ctx.new_stream()?];
    let (rows, columns) = (37, 100);
    let values = Vec::from_iter((0..rows * columns).map(|i| (i * 7 % 101) as f32 - 50.0));
    let source = writer.clone_htod(&values)?;
    let (mut x, mut sums) = (writer.alloc_zeros(values.len())?, writer.alloc_zeros(rows)?);
    // The first launch loads the code, which is slow enough to hide a missing wait.
    ported::row_sums(&launcher, &x, &mut sums)?;
    ctx.synchronize()?;

    // Unordered, the launcher would sum the zeros, and the reader would not wait for it.
    writer.launch_host_fn(|| thread::sleep(Duration::from_millis(300)))?;
    writer.memcpy_dtod(&source, &mut x)?;
    ported::row_sums(&launcher, &x, &mut sums)?;
    drop(x);
    let expected = Vec::from_iter(values.chunks(columns).map(|row| row.iter().sum::<f32>()));
    assert_eq!(reader.clone_dtoh(&sums)?, expected);
    Ok(())
}

#[test]
fn a_launcher_can_be_captured() -> Result<()> {
    let stream = HipContext::new(0)?.new_stream()?;
    let mut total = stream.alloc_zeros(1)?;
    stream.begin_capture(CaptureMode::ThreadLocal)?;
    ported::count(&stream, &mut total, 3)?;
    let graph = stream.end_capture()?;
    assert_eq!(stream.clone_dtoh(&total)?, [0]);
    graph.launch()?;
    graph.launch()?;
    assert_eq!(stream.clone_dtoh(&total)?, [6006]);
    Ok(())
}

#[test]
fn a_launch_that_hip_refuses_is_an_error_once() -> Result<()> {
    let stream = HipContext::new(0)?.new_stream()?;
    let mut total = stream.alloc_zeros(1)?;
    let error = ported::count(&stream, &mut total, 5000).unwrap_err();
    assert!(error.to_string().contains("a launcher"), "{error}");
    ported::count(&stream, &mut total, 2)?;
    assert_eq!(stream.clone_dtoh(&total)?, [2002]);
    Ok(())
}
