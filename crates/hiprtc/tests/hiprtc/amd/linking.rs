use hiprtc::{Bitcode, CompileOptions, Error};

use super::TARGET;
use crate::on_device::assert_computes;
use crate::{Sandbox, assert_mentions, object, target, uncached};

#[testkit::needs(amd)]
#[test]
fn parts_link_with_no_gpu_and_failures_say_why() {
    let sandbox = Sandbox::new();
    let options = sandbox.options();
    let library = |gain: &str, target| -> Bitcode {
        let source = format!(
            "__device__ {gain} gain = 2; __device__ float amplify(float x) {{ return gain * sinf(x); }}"
        );
        options.compile_bitcode(source, target).unwrap().into()
    };
    let (narrow, wide) = (library("float", TARGET), library("double", TARGET));
    let named = options.clone().name_expression("apply<float>");
    let source = "__device__ float amplify(float); template <typename T> __global__ void apply(T* x) { *x = amplify(*x); }";
    let kernel: Bitcode = named.compile_bitcode(source, TARGET).unwrap().into();
    assert!(kernel.as_bytes().starts_with(b"BC"));

    // The cache tells two links apart by their bitcode.
    for (library, size, is_cached) in [(&narrow, 4, false), (&wide, 8, false), (&narrow, 4, true)] {
        let linked = named.link([&kernel, library]).unwrap();
        assert!(object(&linked).kernel("apply<float>").is_some());
        let globals: Vec<_> = object(&linked)
            .globals()
            .iter()
            .map(|global| (global.name(), global.size()))
            .collect();
        assert_eq!(
            (&globals[..], linked.is_cached()),
            (&[("gain", size)][..], is_cached)
        );
    }

    assert_mentions(&options.link([&kernel]).unwrap_err(), "amplify(float)");
    assert_mentions(
        &options.link([&kernel, &narrow, &wide]).unwrap_err(),
        "multiply defined",
    );
    assert_mentions(
        &options
            .link([&kernel, &library("float", "gfx942")])
            .unwrap_err(),
        "both gfx1100 and gfx942",
    );
    assert!(matches!(options.link([]), Err(Error::InvalidInput { .. })));
}

#[testkit::needs(amd)]
#[test]
fn parts_and_the_link_must_agree_on_waves_and_the_version() {
    for (option, named) in [
        ("-mwavefrontsize64", "`-mwavefrontsize64`"),
        ("-mcode-object-version=4", "`-mcode-object-version=`"),
    ] {
        let (plain, special) = (uncached(), uncached().option(option));
        let library = special.compile_bitcode("__device__ int f() { return 1; }", TARGET);
        let library: Bitcode = library.unwrap().into();
        let source = "__device__ int f(); __global__ void k(int* x) { *x = f(); }";
        let kernel = |options: &CompileOptions| -> Bitcode {
            options.compile_bitcode(source, TARGET).unwrap().into()
        };
        let other = kernel(&plain);
        for options in [&plain, &special] {
            assert_mentions(&options.link([&library, &other]).unwrap_err(), named);
        }
        let linked = special.link([&library, &kernel(&special)]).unwrap();
        assert_eq!(object(&linked).kernels().len(), 1);
    }
}

#[testkit::needs(amd)]
#[test]
fn the_options_for_waves_change_nothing_where_all_have_64_threads() {
    let part = |option, source| -> Bitcode {
        let options = uncached().option(option);
        options.compile_bitcode(source, "gfx942").unwrap().into()
    };
    let library = part("-mwavefrontsize64", "__device__ int f() { return 1; }");
    let source = "__device__ int f(); __global__ void k(int* x) { *x = f(); }";
    let kernel = part("-mno-wavefrontsize64", source);
    let linked = uncached().link([&library, &kernel]).unwrap();
    assert_eq!(object(&linked).kernels()[0].wave_size(), Some(64));
}

#[testkit::needs(amd)]
#[test]
fn linked_bitcode_computes() {
    let target = target();
    let library = "__device__ float gain = 2.5f; __device__ float amplify(float x) { return gain * sinf(x); }";
    let kernel = "__device__ float amplify(float); extern __device__ float gain;
        template <int K> __global__ void apply(float* x) { x[threadIdx.x] = amplify(x[threadIdx.x]) + K * gain; }";
    let library = uncached().compile_bitcode(library, target).unwrap();
    let kernel = uncached()
        .name_expression("apply<2>")
        .compile_bitcode(kernel, target)
        .unwrap();
    let linked = uncached()
        .link([library.output(), kernel.output()])
        .unwrap()
        .into_output();
    let object = linked.code_object_for(target).unwrap();
    assert_computes(
        object.as_bytes(),
        linked.lowered_name("apply<2>").unwrap(),
        |x| 2.5 * x.sin() + 5.0,
    );
}

#[testkit::needs(amd)]
#[test]
fn bitcode_and_linked_code_are_cached_apart() {
    let sandbox = Sandbox::new();
    let (options, source) = (sandbox.options(), "__global__ void k() {}");
    options.compile(source, TARGET).unwrap();
    for is_cached in [false, true] {
        let bitcode = options.compile_bitcode(source, TARGET).unwrap();
        assert_eq!(bitcode.is_cached(), is_cached);
    }
}
