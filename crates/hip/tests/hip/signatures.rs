//! Launches are checked and ordered by what the kernel declares.

use std::sync::{Arc, OnceLock};

use hip::{
    Complex32, DeviceAddress, DeviceRepr, Error, F8E4M3, F8E4M3Fnuz, F8E5M2, HipFunction,
    HipModule, HipStream, KernelArg, LaunchArgs, LaunchConfig, LaunchProblem, Pod, ReadOnly, bf16,
    f16,
};

use crate::launch::refusal;
use crate::support::*;

const ONE: LaunchConfig = LaunchConfig::new(1, 1);

fn typed(name: &str) -> HipFunction {
    static MODULE: OnceLock<Arc<HipModule>> = OnceLock::new();
    let module = MODULE.get_or_init(|| {
        let options = hiprtc::CompileOptions::new().name_expression("scale_any<float>");
        let code = options.compile(include_str!("signatures.hip"), device(0).target());
        device(0).load_module(code.unwrap()).unwrap()
    });
    module.load_function(name).unwrap()
}

/// The arguments with which one of the kernels `scale…` doubles `x` into `out`.
fn doubling<'a, X, Out>(
    stream: &'a HipStream,
    kernel: &'a HipFunction,
    x: impl KernelArg<'a, X>,
    out: impl KernelArg<'a, Out>,
) -> LaunchArgs<'a> {
    let mut launch = stream.launch_builder(kernel);
    launch.arg(2f32).arg(x).arg(out);
    launch
}

fn run(launch: &LaunchArgs<'_>) -> hip::Result<()> {
    // SAFETY: the kernels `scale…` read one element of `x` and write one of `out`.
    unsafe { launch.launch(ONE) }
}

/// Streams that have run `kernel` and a download once.
fn warm_for(kernel: &HipFunction) -> [Arc<HipStream>; 2] {
    let (streams, _) = warm_streams();
    for stream in &streams {
        let [x, mut out] = [(); 2].map(|()| stream.alloc_zeros::<f32>(1).unwrap());
        run(&doubling(stream, kernel, &x, &mut out)).unwrap();
        stream.synchronize().unwrap();
    }
    streams
}

#[test]
fn an_integer_for_a_float_and_doubles_for_floats_are_refused_by_name() {
    let stream = new_stream();
    let [x, mut out] = [(); 2].map(|()| stream.clone_htod(&[3f32]).unwrap());
    let wide = stream.clone_htod(&[3f64]).unwrap();
    for kernel in ["scale", "scale_any<float>"].map(typed) {
        // The adapter for NVIDIA knows the types, but not the names.
        let [factor, input, _] = [0, 1, 2].map(|at| kernel.metadata().arguments()[at].name());
        let named = |name: Option<&str>| name.map(|name| format!(" {name}")).unwrap_or_default();
        let (name, factor, input) = (kernel.name(), named(factor), named(input));

        let error = run(stream.launch_builder(&kernel).arg(2).arg(&x).arg(&mut out));
        assert_eq!(
            error.unwrap_err().to_string(),
            format!(
                "cannot launch `{name}`: argument 0 has the wrong type: \
                 the parameter is `float{factor}`, and the argument is `i32`"
            )
        );
        let error = run(&doubling(&stream, &kernel, &wide, &mut out));
        assert_eq!(
            error.unwrap_err().to_string(),
            format!(
                "cannot launch `{name}`: argument 1 has the wrong type: \
                 the parameter is `const float*{input}`, and the argument is a buffer of `f64`"
            )
        );
    }
    assert_eq!(stream.clone_dtoh(&out).unwrap(), [3.0]);
}

#[testkit::needs(amd)]
#[test]
fn a_wrong_count_is_answered_with_the_parameters() {
    let error = run(new_stream().launch_builder(&typed("scale")).arg(2f32));
    assert_eq!(
        error.unwrap_err().to_string(),
        "cannot launch `scale`: it takes 3 arguments, but was given 1: \
         its parameters are `(float factor, const float* x, float* out)`"
    );
}

/// Which of `kernels` accept `arg`.
fn takers<'a, Kind>(
    stream: &'a HipStream,
    kernels: &'a [HipFunction],
    arg: impl KernelArg<'a, Kind> + Copy,
) -> String {
    let takes = |kernel: &&'a HipFunction| {
        // SAFETY: the kernels do nothing.
        match unsafe { stream.launch_builder(kernel).arg(arg).launch(ONE) } {
            Err(Error::Launch { .. }) => false,
            other => other.map(|()| true).unwrap(),
        }
    };
    Vec::from_iter(kernels.iter().filter(takes).map(HipFunction::name)).join(" ")
}

fn kernels(names: &str) -> Vec<HipFunction> {
    names.split_whitespace().map(typed).collect()
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Particle([f32; 3]);

// SAFETY: it is `repr(C)`, and holds only numbers.
unsafe impl hip::Zeroable for Particle {}
// SAFETY: it is `repr(C)`, and holds only numbers, with no padding.
unsafe impl Pod for Particle {}

// CUDA's vectors and structs of one pointer are other things to the compiler.
#[testkit::needs(amd)]
#[test]
fn a_value_is_taken_where_it_means_the_same() {
    let all = kernels(
        "a_bool a_byte a_short an_int a_size a_half a_bfloat a_float a_double a_half2 a_float2 \
         a_mode a_particle a_wrapped to_floats",
    );
    #[track_caller]
    fn check<T: DeviceRepr>(all: &[HipFunction], value: T, expected: &str) {
        assert_eq!(takers(&new_stream(), all, &value), expected);
    }
    let addresses = "a_size a_wrapped to_floats";
    check(&all, 1u8, "a_bool a_byte");
    check(&all, F8E4M3::from_f32(1.0), "a_byte");
    check(&all, 1u16, "a_short a_half a_bfloat");
    check(&all, f16::ONE, "a_short a_half");
    check(&all, bf16::ONE, "a_short a_bfloat");
    check(&all, 1u32, "an_int a_half2 a_mode");
    check(&all, 1i32, "an_int a_half2 a_mode");
    check(&all, 1f32, "a_float");
    check(&all, 1f64, "a_double");
    check(&all, 0usize, addresses);
    check(&all, 0i64, addresses);
    check(&all, DeviceAddress::NULL, addresses);
    check(&all, Complex32::ONE, "a_float2");
    check(
        &all,
        [0f32; 2],
        "a_size a_double a_float2 a_wrapped to_floats",
    );
    check(&all, Particle([0.0; 3]), "a_particle");
    let stream = new_stream();
    assert_eq!(takers(&stream, &all, true), "a_bool a_byte");
    assert_eq!(takers(&stream, &all, std::ptr::null::<u8>()), addresses);
    assert_eq!(
        takers(&stream, &all, None::<&hip::HipSlice<f64>>),
        addresses
    );
    let buffer = stream.alloc_zeros::<f32>(1).unwrap();
    assert_eq!(takers(&stream, &all, Some(&buffer)), "a_wrapped to_floats");
}

#[testkit::needs(amd)]
#[test]
fn a_buffer_is_taken_where_its_elements_mean_the_same() {
    const TYPED: &str = "to_bools to_shorts to_ints to_sizes to_e4m3 to_halves to_bfloats \
        to_floats to_doubles to_half2s to_float4s to_particles to_pointers";
    const UNTYPED: &str = "to_void to_bytes to_int4s";
    #[track_caller]
    fn check<T: Pod>(expected: &str) {
        let stream = new_stream();
        let buffer = stream.alloc_zeros::<T>(1).unwrap();
        assert_eq!(takers(&stream, &kernels(TYPED), &buffer), expected);
        assert_eq!(
            takers(&stream, &kernels(TYPED), ReadOnly(&buffer)),
            expected
        );
        assert_eq!(
            takers(&stream, &kernels(UNTYPED), buffer.as_view()),
            UNTYPED
        );
    }
    check::<u8>(TYPED);
    check::<i8>(TYPED);
    check::<F8E4M3>("to_e4m3 to_particles");
    check::<F8E4M3Fnuz>("to_particles");
    check::<F8E5M2>("to_particles");
    check::<i16>("to_shorts to_halves to_bfloats to_half2s to_particles");
    check::<f16>("to_shorts to_halves to_half2s to_particles");
    check::<bf16>("to_shorts to_bfloats to_particles");
    check::<u32>("to_ints to_half2s to_particles");
    check::<f32>("to_floats to_float4s to_particles");
    check::<Complex32>("to_floats to_float4s");
    check::<f64>("to_doubles");
    check::<usize>("to_sizes to_particles to_pointers");
    check::<DeviceAddress>("to_sizes to_pointers");
    check::<[u8; 3]>("to_bools to_e4m3");
    check::<Particle>(
        "to_bools to_shorts to_ints to_e4m3 to_halves to_bfloats to_floats to_half2s to_float4s \
         to_particles",
    );
}

#[test]
fn an_output_given_by_a_shared_borrow_is_ordered_as_a_write() {
    alone(|| {
        for kernel in ["scale", "scale_restricted", "scale_any<float>"].map(typed) {
            let [writer, reader] = warm_for(&kernel);
            let [x, out, mut copy] = [3f32, 0.0, 0.0].map(|x| reader.clone_htod(&[x]).unwrap());
            reader.synchronize().unwrap();
            let gate = Gate::on(&writer);
            run(&doubling(&writer, &kernel, &x, &out)).unwrap();
            reader.memcpy_dtod(&out, &mut copy).unwrap();
            gate.open_late();
            assert_eq!(reader.clone_dtoh(&copy).unwrap(), [6.0]);
        }
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn such_an_output_is_ordered_before_a_copy_to_another_device() {
    alone(|| {
        let (kernel, far) = (typed("scale"), device(1).new_stream().unwrap());
        let [writer, _] = warm_for(&kernel);
        let [x, out] = [3f32, 0.0].map(|x| writer.clone_htod(&[x]).unwrap());
        let mut copy = far.alloc_zeros::<f32>(1).unwrap();
        far.memcpy_dtod(&x, &mut copy).unwrap();
        far.synchronize().unwrap();
        let gate = Gate::on(&writer);
        run(&doubling(&writer, &kernel, &x, &out)).unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| gate.open_late());
            far.memcpy_dtod(&out, &mut copy).unwrap();
        });
        assert_eq!(far.clone_dtoh(&copy).unwrap(), [6.0]);
    });
}

#[test]
fn streams_share_weights_that_are_known_to_be_only_read() {
    alone(|| {
        for (name, is_declared, overtakes) in [
            ("scale", false, true),
            ("scale_any<float>", false, true),
            ("scale_careless", true, true),
            ("scale_careless", false, false),
        ] {
            let kernel = typed(name);
            let [held, free] = warm_for(&kernel);
            let weights = free.clone_htod(&[3f32]).unwrap();
            let mut outs = [&held, &free].map(|stream| stream.alloc_zeros::<f32>(1).unwrap());
            let gate = Gate::on(&held);
            for (stream, out) in [&held, &free].into_iter().zip(&mut outs) {
                let launch = match is_declared {
                    true => doubling(stream, &kernel, ReadOnly(&weights), out),
                    false => doubling(stream, &kernel, &weights, out),
                };
                run(&launch).unwrap();
            }
            if overtakes {
                free.synchronize().unwrap();
            } else {
                std::thread::sleep(std::time::Duration::from_millis(50));
                assert!(!free.is_idle().unwrap());
            }
            drop(gate);
            for out in &outs {
                assert_eq!(free.clone_dtoh(out).unwrap(), [6.0]);
            }
        }
    });
}

#[test]
fn a_kernel_cannot_write_what_the_host_is_reading() {
    let (stream, scale, careless) = (new_stream(), typed("scale"), typed("scale_careless"));
    let [mut x, out] = [(); 2].map(|()| device(0).alloc_pinned::<f32>(1).unwrap());
    x.as_mut_slice().unwrap()[0] = 3.0;
    let mut elsewhere = stream.alloc_zeros::<f32>(1).unwrap();
    // Twice, so that the guards also meet a stream that has grown used to the buffers.
    for _ in 0..2 {
        let guards = (x.as_slice().unwrap(), out.as_slice().unwrap());
        run(&doubling(&stream, &scale, &x, &mut elsewhere)).unwrap();
        run(&doubling(&stream, &careless, ReadOnly(&x), &mut elsewhere)).unwrap();
        for launch in [
            doubling(&stream, &scale, &x, &out),
            doubling(&stream, &careless, &x, &mut elsewhere),
        ] {
            assert_err!(run(&launch), Error::HostBorrowed);
        }
        drop(guards);
        run(&doubling(&stream, &scale, &x, &out)).unwrap();
        assert_eq!(*out.as_slice().unwrap(), [6.0]);
        run(&doubling(&stream, &scale, &x, &out)).unwrap();
    }
}

#[test]
fn graphs_count_a_shared_output_as_written_and_check_types() {
    let ([stream, other], scale) = (new_streams(), typed("scale"));
    let [x, middle] = [3f32, 0.0].map(|x| stream.clone_htod(&[x]).unwrap());
    let (out, wide) = (
        device(0).alloc_pinned::<f32>(1).unwrap(),
        stream.alloc_zeros::<f64>(1).unwrap(),
    );
    let first = doubling(&stream, &scale, &x, &middle);
    let second = doubling(&other, &scale, &middle, &out);
    let wrong = doubling(&stream, &scale, &x, &wide);
    let is_wrong = |problem| matches!(problem, LaunchProblem::ArgumentType { index: 2, .. });
    assert!(is_wrong(refusal(&wrong, ONE)));

    let captured = stream.capture(|| run(&first).and_then(|()| run(&second)));
    let mut builder = stream.graph_builder().unwrap();
    // SAFETY: as in `run`.
    let mut add = |launch| unsafe { builder.kernel(launch, ONE, &[]) };
    let (node, _) = (add(&first).unwrap(), add(&second).unwrap());
    assert_err!(add(&wrong), Error::Launch { problem, .. } if is_wrong(problem));
    let mut built = builder.build().unwrap();
    // SAFETY: it is refused.
    let changed = unsafe { built.set_kernel_args(node, &wrong, ONE) };
    assert_err!(changed, Error::Launch { problem, .. } if is_wrong(problem));

    for graph in [captured.unwrap(), built] {
        assert_eq!(graph.to_dot().unwrap().matches("->").count(), 1);
        graph.launch().unwrap();
        let guard = out.as_slice().unwrap();
        assert_eq!(*guard, [12.0]);
        assert_err!(graph.launch(), Error::HostBorrowed);
    }
}
