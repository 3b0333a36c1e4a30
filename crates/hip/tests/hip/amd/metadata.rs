//! What only an AMD code object reveals.

use hip::{Error, LaunchConfig, LaunchProblem};

use crate::launch::refusal;
use crate::support::*;

#[testkit::needs(amd)]
#[test]
fn pointers_values_and_mutability_are_told_apart() {
    let (context, stream) = (device(0), new_stream());
    let (add, kinds, narrow) = (
        kernel(&context, "add3"),
        kernel(&context, "kinds"),
        kernel(&context, "narrow"),
    );
    let (x, one) = (
        stream.alloc_zeros::<u32>(1).unwrap(),
        LaunchConfig::new(1, 1),
    );
    let problem = refusal(
        stream
            .launch_builder(&add)
            .arg(1u32)
            .arg(&x)
            .arg(&x)
            .arg(hip::ReadOnly(&x)),
        one,
    );
    assert!(matches!(
        problem,
        LaunchProblem::ExpectedMutable { index: 3, .. }
    ));
    let problem = refusal(
        stream
            .launch_builder(&add)
            .arg(1u32)
            .arg(0f64)
            .arg(&x)
            .arg(&x),
        one,
    );
    assert!(matches!(
        problem,
        LaunchProblem::ExpectedPointer { index: 1, .. }
    ));
    let problem = refusal(
        stream
            .launch_builder(&kinds)
            .arg(true)
            .arg(&[0u64; 2])
            .arg(&x)
            .arg(0i16)
            .arg(&x)
            .arg(&x),
        one,
    );
    assert!(matches!(
        problem,
        LaunchProblem::ExpectedValue { index: 2, .. }
    ));
    let problem = refusal(&stream.launch_builder(&narrow), LaunchConfig::new(1, 65));
    assert!(matches!(problem, LaunchProblem::BlockSize { max: 64, .. }));
}

#[testkit::needs(amd)]
#[test]
fn a_code_object_for_another_target_is_refused() {
    let foreign = hiprtc::compile(r#"extern "C" __global__ void nothing() {}"#, "gfx900").unwrap();
    let error = device(0).load_module(foreign).unwrap_err();
    assert!(
        matches!(error, Error::CodeObject(_)) && error.to_string().contains("gfx900"),
        "{error}"
    );
}

#[testkit::needs(amd)]
#[test]
fn initialisers_need_unsafe() {
    let source = r#"
        __device__ long ready;
        __device__ void prepare() { ready = 1; }
        __attribute__((section(".init_array"), used)) __device__ void (*hook)() = prepare;
        extern "C" __global__ void peek(long *x) { *x = ready; }"#;
    let (context, stream) = (device(0), new_stream());
    let code = hiprtc::compile(source, context.target()).unwrap();
    assert_err!(context.load_module(&code), Error::HasInitializers);
    // SAFETY: the initialiser writes one global.
    let module = unsafe { context.load_module_with_initializers(code) }.unwrap();
    assert_eq!(module.get_global("ready", &stream).unwrap().len(), 8);
}
