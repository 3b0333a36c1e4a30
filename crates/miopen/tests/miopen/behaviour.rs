//! What the raw library does, and the safe one therefore hides or checks.

use std::ptr;

use miopen::sys::{self, miopenConvAlgoPerf_t, miopenConvolutionMode_t, miopenDataType_t};
use miopen::{Error, result};

use crate::convolution::{WITHOUT_MISSING_SOLVERS, with_no_records};
use crate::support::*;

#[test]
fn a_raw_convolution_needs_find_which_overwrites_the_output_and_takes_no_scales() {
    let outcome = with_no_records(&WITHOUT_MISSING_SOLVERS, || {
        let gpu = Gpu::new();
        let [x, w] = [[2, 2, 5, 6], [4, 2, 3, 3]].map(|dims| gpu.random::<f32>(shape(&dims)));
        let y = gpu.output::<f32>(shape(&[2, 4, 3, 4]));
        let guard = gpu.miopen.lock().unwrap();
        let handle = guard.handle();
        // SAFETY: the handle is locked, each descriptor is that of its buffer, and all work is on the
        // buffers' stream. The process ends with the descriptors alive.
        unsafe {
            let [(x_is, x), (w_is, w), (y_is, y)] = [&x, &w, &y].map(|tensor| {
                let (descriptor, shape) = (result::tensor::create().unwrap(), tensor.shape);
                let (dims, strides) = (shape.dims().as_ptr(), shape.strides().as_ptr());
                result::tensor::describe(
                    descriptor,
                    miopenDataType_t::miopenFloat,
                    4,
                    dims,
                    strides,
                )
                .unwrap();
                (descriptor, tensor.buffer.address().as_ptr())
            });
            let (plain, mode) = (
                result::convolution::create().unwrap(),
                miopenConvolutionMode_t::miopenConvolution,
            );
            result::convolution::describe(
                plain,
                mode,
                2,
                [0; 2].as_ptr(),
                [1; 2].as_ptr(),
                [1; 2].as_ptr(),
            )
            .unwrap();
            let forward = |alpha: f32, best: miopenConvAlgoPerf_t| {
                let (alpha, beta) = (ptr::from_ref(&alpha).cast(), ptr::from_ref(&0f32).cast());
                let algorithm = best.anon_1.fwd_algo;
                let status = sys::miopenConvolutionForward(
                    handle,
                    alpha,
                    x_is,
                    x,
                    w_is,
                    w,
                    plain,
                    algorithm,
                    beta,
                    y_is,
                    y,
                    ptr::null_mut(),
                    0,
                );
                result::check("miopenConvolutionForward", status)
            };
            assert!(matches!(
                forward(1.0, Default::default()),
                Err(Error::Call { .. })
            ));

            let problem = result::convolution::Problem {
                convolution: plain,
                inputs: [w_is, x_is],
                output: y_is,
            };
            let (_, best) = result::convolution::forward::find(
                handle,
                problem,
                [w, x],
                y,
                (ptr::null_mut(), 0),
            )
            .unwrap();
            let mut first = f32::NAN;
            let stream = gpu.stream.hip_stream();
            hip::result::memory::copy_async(ptr::from_mut(&mut first).cast(), y, 4, stream)
                .unwrap();
            gpu.stream.synchronize().unwrap();
            assert!(!first.is_nan());
            forward(1.0, best).unwrap();
            assert!(forward(2.0, best).is_err());
        }
        gpu.stream.synchronize().unwrap();
    });
    outcome.assert_success().assert_stderr("Was find executed?");
}
