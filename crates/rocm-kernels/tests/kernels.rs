//! Kernels of our own, on a device.

use half::bf16;
use hip::{Error, HipContext};
use rocm_kernels::{KernelFile, grid_stride};

static KERNELS: KernelFile = KernelFile::new(
    "convert.hip",
    r#"
    #include "prelude.h"
    template <typename From, typename To> __global__ void convert(u64 n, const From *x, To *y) {
        for (u64 i = thread_index(); i < n; i += thread_count()) y[i] = To(f32(x[i]));
    }"#,
);

#[test]
fn a_kernel_that_is_first_needed_in_a_capture_rounds_to_bf16_as_the_host_does() -> hip::Result<()> {
    // Every exponent and sign, at and around the ties.
    let lower_halves = [0, 1, 0x7fff, 0x8000, 0x8001, 0xffff];
    let values: Vec<f32> = (0..=0xffff_u32)
        .flat_map(|upper| lower_halves.map(|lower| f32::from_bits(upper << 16 | lower)))
        .collect();
    let stream = HipContext::new(0)?.new_stream()?;
    let x = stream.clone_htod(&values)?;
    let mut y = stream.alloc_zeros::<bf16>(values.len())?;

    let graph = stream.capture(|| {
        let convert = KERNELS.function(stream.context(), "convert<f32, bf16>")?;
        let n = values.len() as u64;
        let mut launch = stream.launch_builder(&convert);
        launch.arg(&n).arg(&x).arg(&mut y);
        // SAFETY: both buffers hold the `n` elements that the kernel touches.
        unsafe { launch.launch(grid_stride(1000)) }
    })?;
    graph.launch()?;

    for (value, rounded) in values.iter().zip(stream.clone_dtoh(&y)?) {
        assert_eq!(
            rounded.to_bits(),
            bf16::from_f32(*value).to_bits(),
            "{value:e}"
        );
    }
    Ok(())
}

#[test]
fn a_kernel_is_loaded_once() -> hip::Result<()> {
    let context = HipContext::new(0)?;
    let first = KERNELS.function(&context, "convert<f16, f32>")?;
    let second = KERNELS.function(&context, "convert<f16, f32>")?;
    assert_eq!(first.hip_function(), second.hip_function());
    Ok(())
}

#[test]
fn a_failure_to_compile_names_the_kernel_and_the_cause() -> hip::Result<()> {
    let error = KERNELS
        .function(&*HipContext::new(0)?, "absent")
        .unwrap_err();
    assert!(matches!(error, Error::OwnKernel { .. }));
    let message = error.to_string();
    assert!(
        message.contains("`absent`") && message.contains("undeclared"),
        "{message}"
    );
    Ok(())
}
