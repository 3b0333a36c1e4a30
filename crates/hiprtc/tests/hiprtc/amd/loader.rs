//! What `hsaco` accepts, in the hands of HIP's own loader.
#![cfg(unix)]

use std::ptr::null_mut;

use hip_sys::{hipError_t, hipModule_t};
use hiprtc::Hsaco;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::on_device::{assert_computes, ok};
use crate::{target, uncached};

#[testkit::needs(amd)]
#[test]
fn hip_reads_our_bundles() {
    let source = "template <int K> __global__ void scale(float* x) { x[threadIdx.x] *= K; }";
    let options = uncached().name_expression("scale<3>");
    let bundle = options
        .compile_bundle(source, ["gfx906", target().as_str()])
        .unwrap()
        .into_output();
    assert_computes(
        bundle.as_bytes(),
        bundle.lowered_name("scale<3>").unwrap(),
        |x| 3.0 * x,
    );
}

/// Loads `image` from right before memory that cannot be read, and says whether HIP took it.
fn load_at_the_edge(image: &[u8]) -> bool {
    const READABLE: usize = 1 << 16;
    const RESERVED: usize = 1 << 33;
    assert!(image.len() <= READABLE);
    let mut module: hipModule_t = null_mut();
    // SAFETY: the copy lies in the readable part of a new mapping, which outlives the module. That
    // HIP reads nothing else is what is being tested, in a process of its own.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let mapping = libc::mmap(null_mut(), RESERVED, libc::PROT_NONE, flags, -1, 0);
        assert_eq!(
            libc::mprotect(mapping, READABLE, libc::PROT_READ | libc::PROT_WRITE),
            0
        );
        let copy = mapping.byte_add(READABLE - image.len());
        copy.copy_from(image.as_ptr().cast(), image.len());
        let is_loaded =
            hip_sys::hipModuleLoadData(&mut module, copy).unwrap() == hipError_t::hipSuccess;
        if is_loaded {
            ok(hip_sys::hipModuleUnload(module));
        }
        libc::munmap(mapping, RESERVED);
        is_loaded
    }
}

fn sample() -> Hsaco {
    let source = r#"__device__ int a = 1; __device__ int* b = &a; extern "C" __global__ void k(int* x) { *x = *b; }"#;
    uncached().compile(source, target()).unwrap().into_output()
}

#[testkit::needs(amd)]
#[test]
fn hip_survives_whatever_damage_is_accepted() {
    testkit::isolated(&[], || {
        let original = sample().as_bytes().to_vec();
        let section_table = u64::from_le_bytes(original[40..48].try_into().unwrap()) as usize;
        let mut random = StdRng::seed_from_u64(1);
        let mut loaded = 0;
        for _ in 0..3000 {
            let mut bytes = original.clone();
            for _ in 0..random.random_range(1..3) {
                let parts = [0..64, 64..600, section_table..bytes.len(), 0..bytes.len()];
                let part = parts[random.random_range(0..4)].clone();
                let at = random.random_range(part);
                bytes[at] = [0, 1, 0xff, bytes[at].wrapping_add(1), random.random()]
                    [random.random_range(0..5)];
            }
            if let Ok(hsaco) = Hsaco::from_binary(bytes) {
                loaded += usize::from(load_at_the_edge(hsaco.code_objects()[0].as_bytes()));
            }
        }
        assert!(loaded > 500, "only {loaded} reached the device");
    })
    .assert_success();
}

/// Shows that the test above can fail.
#[testkit::needs(amd)]
#[test]
fn hip_does_not_survive_an_image_that_is_short() {
    let outcome = testkit::isolated(&[], || {
        let hsaco = sample();
        println!("whole: {}", load_at_the_edge(hsaco.as_bytes()));
        load_at_the_edge(&hsaco.as_bytes()[..hsaco.as_bytes().len() - 8]);
    });
    outcome.assert_stdout("whole: true");
    assert_eq!(outcome.status.code(), None, "{outcome}");
}

#[testkit::needs(amd)]
#[test]
fn hip_and_hsaco_agree_on_code_for_another_target() {
    let hsaco = uncached()
        .compile("__global__ void k() {}", "gfx803")
        .unwrap()
        .into_output();
    assert!(hsaco.code_object_for(target()).is_err());
    // SAFETY: the image is whole.
    let status =
        unsafe { hip_sys::hipModuleLoadData(&mut null_mut(), hsaco.as_bytes().as_ptr().cast()) };
    assert_eq!(status.unwrap(), hipError_t::hipErrorNoBinaryForGpu);
}
