//! What the compiler produced and `hsaco` accepted, in the hands of HIP itself. The calls are raw,
//! so that nothing stands between the bytes and HIP's loader.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use hip_sys::{LoadError, hipDeviceProp_t, hipError_t, hipMemcpyKind};
use hiprtc::Target;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::{Sandbox, object, target};

#[track_caller]
pub(crate) fn ok(status: Result<hipError_t, LoadError>) {
    assert_eq!(status.unwrap(), hipError_t::hipSuccess);
}

pub(crate) fn device_target() -> Target {
    let mut properties = hipDeviceProp_t::default();
    // SAFETY: HIP fills the struct, whose name field is a C string.
    let name = unsafe {
        ok(hip_sys::hipGetDevicePropertiesR0600(&mut properties, 0));
        CStr::from_ptr(properties.gcnArchName.as_ptr())
    };
    name.to_str().unwrap().parse().unwrap()
}

/// Runs a kernel that takes one `float*` on random numbers, and compares it with `reference`.
pub(crate) fn assert_computes(image: &[u8], kernel: &str, reference: fn(f32) -> f32) {
    let mut random = StdRng::seed_from_u64(7);
    let inputs: [f32; 64] = std::array::from_fn(|_| random.random_range(-3.0..3.0));
    let (mut outputs, len) = (inputs, size_of_val(&inputs));
    let (mut module, mut function, mut buffer) = (null_mut(), null_mut(), null_mut());
    let name = CString::new(kernel).unwrap();
    // SAFETY: the image is whole, the buffer has a float for each thread, and the last copy waits.
    unsafe {
        ok(hip_sys::hipModuleLoadData(
            &mut module,
            image.as_ptr().cast(),
        ));
        ok(hip_sys::hipModuleGetFunction(
            &mut function,
            module,
            name.as_ptr(),
        ));
        ok(hip_sys::hipMalloc(&mut buffer, len));
        ok(hip_sys::hipMemcpy(
            buffer,
            inputs.as_ptr().cast(),
            len,
            hipMemcpyKind::hipMemcpyHostToDevice,
        ));
        let mut arguments = [(&raw mut buffer).cast::<c_void>()];
        ok(hip_sys::hipModuleLaunchKernel(
            function,
            1,
            1,
            1,
            64,
            1,
            1,
            0,
            null_mut(),
            arguments.as_mut_ptr(),
            null_mut(),
        ));
        ok(hip_sys::hipMemcpy(
            outputs.as_mut_ptr().cast(),
            buffer,
            len,
            hipMemcpyKind::hipMemcpyDeviceToHost,
        ));
        ok(hip_sys::hipFree(buffer));
        ok(hip_sys::hipModuleUnload(module));
    }
    for (input, output) in inputs.into_iter().zip(outputs) {
        assert!(
            (output - reference(input)).abs() < 1e-5,
            "{input} gave {output}"
        );
    }
}

#[test]
fn a_template_computes_fresh_and_from_the_cache() {
    let source = "#include <hip/hip_fp16.h>
        template <typename T> __global__ void scale(T* x) { x[threadIdx.x] *= float(__half(GAIN)); }";
    let sandbox = Sandbox::new();
    let options = sandbox
        .options()
        .define("GAIN", "2.5f")
        .name_expression("scale<float>");
    for is_cached in [false, true] {
        let compiled = options.compile(source, target()).unwrap();
        assert_eq!(compiled.is_cached(), is_cached);
        let kernel = object(&compiled).kernel("scale<float>").unwrap();
        assert_computes(object(&compiled).as_bytes(), kernel.name(), |x| 2.5 * x);
    }
}
