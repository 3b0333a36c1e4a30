//! rocBLAS, hipBLASLt, MIOpen, rocRAND and rocFFT.

use std::ptr::null_mut;

use rand::RngExt;

use crate::{OnDevice, rng};

#[test]
fn rocblas_computes_on_a_stream_of_hip_sys() {
    use rocblas_sys::*;
    let mut rng = rng();
    // Small whole numbers, so that the result is exact.
    let mut draw = || rocblas_float_complex {
        x: rng.random_range(-99..99) as f32,
        y: rng.random_range(-99..99) as f32,
    };
    let alpha = draw();
    let [xs, ys]: [[_; 37]; 2] = [(); 2].map(|()| std::array::from_fn(|_| draw()));
    let (x, y) = (OnDevice::new(&xs), OnDevice::new(&ys));

    let (mut handle, mut stream, mut read) = (null_mut(), null_mut(), null_mut());
    check!(hip_sys::hipStreamCreate(&mut stream));
    check!(rocblas_create_handle(&mut handle));
    check!(rocblas_set_stream(handle, stream));
    check!(rocblas_get_stream(handle, &mut read));
    assert_eq!(read, stream);
    check!(rocblas_caxpy_64(
        handle, 37, &alpha, x.pointer, 1, y.pointer, 1
    ));
    check!(hip_sys::hipStreamSynchronize(stream));
    for ((x, y), sum) in xs.iter().zip(ys).zip(y.download()) {
        assert_eq!(sum.x, alpha.x * x.x - alpha.y * x.y + y.x);
        assert_eq!(sum.y, alpha.x * x.y + alpha.y * x.x + y.y);
    }
    check!(rocblas_destroy_handle(handle));
    check!(hip_sys::hipStreamDestroy(stream));
}

#[test]
fn hipblaslt_descriptors_keep_what_they_are_given() {
    use hipblaslt_sys::*;
    let (mut matmul, mut written) = (null_mut(), 0);
    let compute = hipblasComputeType_t::HIPBLAS_COMPUTE_32F;
    check!(hipblasLtMatmulDescCreate(
        &mut matmul,
        compute,
        hip_sys::hipDataType::HIP_R_32F
    ));
    let attribute = hipblasLtMatmulDescAttributes_t::HIPBLASLT_MATMUL_DESC_TRANSA;
    let mut read = hipblasOperation_t::default();
    let (given, out) = (hipblasOperation_t::HIPBLAS_OP_T, (&raw mut read).cast());
    check!(hipblasLtMatmulDescGetAttribute(
        matmul,
        attribute,
        out,
        4,
        &mut written
    ));
    assert_eq!((read, written), (hipblasOperation_t::HIPBLAS_OP_N, 4));
    check!(hipblasLtMatmulDescSetAttribute(
        matmul,
        attribute,
        (&raw const given).cast(),
        4
    ));
    check!(hipblasLtMatmulDescGetAttribute(
        matmul,
        attribute,
        out,
        4,
        &mut written
    ));
    assert_eq!(read, given);
    check!(hipblasLtMatmulDescDestroy(matmul));
}

#[test]
fn miopen_works_out_the_shape_of_a_convolution() {
    use miopen_sys::*;
    let [input, filter] = [[2, 3, 31, 40], [5, 3, 3, 4]].map(|[n, c, h, w]| {
        let mut tensor = null_mut();
        check!(miopenCreateTensorDescriptor(&mut tensor));
        check!(miopenSet4dTensorDescriptor(
            tensor,
            miopenDataType_t::miopenHalf,
            n,
            c,
            h,
            w
        ));
        tensor
    });
    let (mut convolution, mode) = (null_mut(), miopenConvolutionMode_t::miopenConvolution);
    check!(miopenCreateConvolutionDescriptor(&mut convolution));
    check!(miopenInitConvolutionDescriptor(
        convolution,
        mode,
        1,
        2,
        2,
        3,
        4,
        5
    ));
    let mut shape = [0; 4];
    let [n, c, h, w] = &mut shape;
    check!(miopenGetConvolutionForwardOutputDim(
        convolution,
        input,
        filter,
        n,
        c,
        h,
        w
    ));
    let extent = |size, window, pad, stride, dilation| -> i32 {
        (size + 2 * pad - (dilation * (window - 1) + 1)) / stride + 1
    };
    assert_eq!(
        shape,
        [2, 5, extent(31, 3, 1, 2, 4), extent(40, 4, 2, 3, 5)]
    );

    let mut bytes = 0;
    check!(miopenGetTensorNumBytes(filter, &mut bytes));
    assert_eq!(bytes, 5 * 3 * 3 * 4 * 2);
    check!(miopenDestroyConvolutionDescriptor(convolution));
    check!(miopenDestroyTensorDescriptor(input));
    check!(miopenDestroyTensorDescriptor(filter));
}

/// In C++, as which rocRAND is built, `uint4` is a class. It must still pass as the C struct does.
#[test]
fn rocrand_takes_a_vector_seed_by_value() {
    use rocrand_sys::*;
    let seed = [(); 4].map({
        let mut rng = rng();
        move |()| rng.random_range(128..u32::MAX)
    });
    let [x, y, z, w] = seed;
    let (mut generator, mut output) = (null_mut(), [0; 4]);
    let kind = rocrand_rng_type::ROCRAND_RNG_PSEUDO_LFSR113;
    check!(rocrand_create_generator_host_blocking(&mut generator, kind));
    check!(rocrand_set_seed_uint4(generator, uint4 { x, y, z, w }));
    check!(rocrand_generate(
        generator,
        output.as_mut_ptr(),
        output.len()
    ));
    check!(rocrand_destroy_generator(generator));

    // The first step of L'Ecuyer's LFSR113, from the parameters k, q and s of its four parts.
    let parts = [(31, 6, 18), (29, 2, 2), (28, 13, 7), (25, 3, 13)];
    let step = |(z, (k, q, s)): (u32, (u32, u32, u32))| {
        ((z & (u32::MAX << (32 - k))) << s) ^ (((z << q) ^ z) >> (k - s))
    };
    let first = seed.into_iter().zip(parts).map(step).fold(0, |a, b| a ^ b);
    assert_eq!(output[0], first);
}

#[test]
fn rocfft_transforms() {
    use rocfft_sys::*;
    const LENGTH: usize = 8;
    let signal: [[f32; 2]; LENGTH] = rng().random();
    let (buffer, mut plan, mut description) = (OnDevice::new(&signal), null_mut(), null_mut());
    check!(rocfft_setup());
    check!(rocfft_plan_description_create(&mut description));
    check!(rocfft_plan_description_set_scale_factor(description, 0.5));
    let placement = rocfft_result_placement::rocfft_placement_inplace;
    let kind = rocfft_transform_type::rocfft_transform_type_complex_forward;
    let precision = rocfft_precision::rocfft_precision_single;
    check!(rocfft_plan_create(
        &mut plan,
        placement,
        kind,
        precision,
        1,
        &LENGTH,
        1,
        description
    ));
    check!(rocfft_execute(
        plan,
        &mut buffer.pointer.cast(),
        null_mut(),
        null_mut()
    ));

    for (frequency, [re, im]) in buffer.download().into_iter().enumerate() {
        let (mut sum_re, mut sum_im) = (0.0, 0.0);
        for (time, [a, b]) in signal
            .map(|sample| sample.map(f64::from))
            .into_iter()
            .enumerate()
        {
            let turns = (frequency * time) as f64 / LENGTH as f64;
            let (sin, cos) = (-std::f64::consts::TAU * turns).sin_cos();
            sum_re += a * cos - b * sin;
            sum_im += a * sin + b * cos;
        }
        let error = (f64::from(re) - 0.5 * sum_re).hypot(f64::from(im) - 0.5 * sum_im);
        assert!(error < 1e-5, "frequency {frequency} is off by {error}");
    }
    check!(rocfft_plan_destroy(plan));
    check!(rocfft_plan_description_destroy(description));
}
