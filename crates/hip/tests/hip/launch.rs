//! Arguments and configurations.

use hip::{DeviceAddress, DeviceRepr, Error, HipSlice, LaunchConfig, LaunchProblem};

use crate::support::*;

const ONE: LaunchConfig = LaunchConfig::new(1, 1);

#[derive(Clone, Copy)]
#[repr(C)]
struct Table {
    scale: u8,
    values: DeviceAddress,
}

// SAFETY: it is `repr(C)`, and holds only numbers.
unsafe impl DeviceRepr for Table {}

#[test]
fn every_kind_of_argument_arrives() {
    let [stream, other] = new_streams();
    let kinds = kernel(&device(0), "kinds");
    let (values, extra) = (
        other.clone_htod(&[1u32, 2]).unwrap(),
        other.clone_htod(&[1000u32]).unwrap(),
    );
    let (table, mut out) = (
        Table {
            scale: 10,
            values: values.address(),
        },
        stream.alloc_zeros::<f64>(2).unwrap(),
    );
    for (negate, optional, expected) in [
        (false, None::<&HipSlice<u32>>, [7.5, 17.5]),
        (true, Some(&extra), [-1007.5, -1017.5]),
    ] {
        let mut launch = stream.launch_builder(&kinds);
        launch
            .arg(&negate)
            .arg(&table)
            .arg(0.5f64)
            .arg(-3i16)
            .arg(optional)
            .arg(out.as_view_mut())
            .reads(&values);
        // SAFETY: two threads read two values, and write two results.
        unsafe { launch.launch(LaunchConfig::new(1, 2)) }.unwrap();
        assert_eq!(stream.clone_dtoh(&out).unwrap(), expected);
    }
    let address = out.address();
    let mut launch = stream.launch_builder(&kinds);
    launch
        .arg(false)
        .arg(&table)
        .arg(&0.0f64)
        .arg(&0i16)
        .arg(std::ptr::null::<u32>())
        .arg(&address);
    // SAFETY: as above, for one thread.
    unsafe { launch.reads(&values).writes(&mut out).launch(ONE) }.unwrap();
    assert_eq!(other.clone_dtoh(&out).unwrap(), [10.0, -1017.5]);
}

#[test]
fn a_long_list_can_be_built_at_run_time() {
    let (stream, wide) = (new_stream(), kernel(&device(0), "wide"));
    let (values, mut out) = (random_words(1, 18), stream.alloc_zeros::<u32>(18).unwrap());
    let mut launch = stream.launch_builder(&wide);
    for value in &values {
        launch.arg(value);
    }
    // SAFETY: eighteen threads write an element each.
    unsafe { launch.arg(&mut out).launch(LaunchConfig::new(1, 18)) }.unwrap();
    assert_eq!(stream.clone_dtoh(&out).unwrap(), values);
}

#[test]
fn dynamic_shared_memory_is_passed_and_a_launch_can_be_timed() {
    let (stream, reverse, mut data) = (
        new_stream(),
        kernel(&device(0), "reverse"),
        random_words(2, 96),
    );
    let mut x = stream.clone_htod(&data).unwrap();
    let config = LaunchConfig {
        shared_mem_bytes: 96 * 4,
        ..LaunchConfig::new(1, 96)
    };
    // SAFETY: each thread has an element of `x` and of shared memory.
    let (start, end) = unsafe {
        stream
            .launch_builder(&reverse)
            .arg(&mut x)
            .launch_timed(config)
    }
    .unwrap();
    assert!(start.elapsed_ms(&end).unwrap() > 0.0);
    data.reverse();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), data);
    assert_err!(
        start.elapsed(&stream.record_event(None).unwrap()),
        Error::InvalidInput(_)
    );
}

/// The problem with a launch that must be refused.
#[track_caller]
pub(crate) fn refusal(launch: &hip::LaunchArgs<'_>, config: LaunchConfig) -> LaunchProblem {
    // SAFETY: nothing is launched.
    match unsafe { launch.launch(config) } {
        Err(Error::Launch { problem, .. }) => problem,
        other => panic!("{launch:?} with {config:?} gave {other:?}"),
    }
}

#[test]
fn wrong_arguments_are_refused() {
    let (stream, mixer) = (new_stream(), kernel(&device(0), "mix"));
    let (x, mut y) = (
        stream.alloc_zeros::<u32>(1).unwrap(),
        stream.alloc_zeros::<u32>(1).unwrap(),
    );
    let problem = refusal(
        stream.launch_builder(&mixer).arg(1u32).arg(1u32).arg(&x),
        ONE,
    );
    assert_eq!(problem.to_string(), "it takes 4 arguments, but was given 3");
    let problem = refusal(
        stream
            .launch_builder(&mixer)
            .arg(1u32)
            .arg(1u32)
            .arg(&x)
            .arg(&mut y)
            .arg(1u32),
        ONE,
    );
    assert!(matches!(
        problem,
        LaunchProblem::ArgumentCount { given: 5, .. }
    ));
    let problem = refusal(
        stream
            .launch_builder(&mixer)
            .arg(1usize)
            .arg(1u32)
            .arg(&x)
            .arg(&mut y),
        ONE,
    );
    assert_eq!(
        problem.to_string(),
        "argument 0 must have 4 bytes, but has 8"
    );
    let problem = refusal(
        stream
            .launch_builder(&mixer)
            .arg(1u32)
            .arg(1u32)
            .arg(&[0u8; 4])
            .arg(&mut y),
        LaunchConfig::new(0, 1),
    );
    assert!(matches!(
        problem,
        LaunchProblem::ExpectedPointer { index: 2, .. }
            | LaunchProblem::ArgumentSize { index: 2, .. }
    ));
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [0]);
}

#[test]
fn impossible_configurations_are_refused() {
    use LaunchProblem::*;

    let (stream, count) = (new_stream(), kernel(&device(0), "count"));
    let launch = stream.launch_builder(&count);
    let block = |block_dim| refusal(&launch, LaunchConfig { block_dim, ..ONE });
    assert!(matches!(block((0, 1, 1)), BlockSize { threads: 0, .. }));
    assert!(matches!(
        block((32, 33, 1)),
        BlockSize { threads: 1056, .. }
    ));
    assert!(matches!(block((1 << 16, 1 << 16, 1)), BlockSize { .. }));
    assert!(matches!(
        block((u32::MAX, u32::MAX, u32::MAX)),
        BlockSize { .. }
    ));
    assert!(matches!(
        refusal(&launch, LaunchConfig::new(1 << 24, 256)),
        GridDimension { axis: 'x', .. }
    ));
    let tall = LaunchConfig {
        grid_dim: (1, u32::MAX, 1),
        block_dim: (1, 2, 1),
        shared_mem_bytes: 0,
    };
    assert!(matches!(
        refusal(&launch, tall),
        GridDimension { axis: 'y', .. }
    ));
    assert!(matches!(
        refusal(
            &launch,
            LaunchConfig {
                shared_mem_bytes: 1 << 20,
                ..ONE
            }
        ),
        SharedMemory { .. }
    ));
    // SAFETY: nothing is launched.
    let crowded = unsafe { launch.launch_cooperative(LaunchConfig::new(1 << 20, 256)) };
    assert_err!(
        crowded,
        Error::Launch {
            problem: TooManyCooperating { .. },
            ..
        }
    );
    assert_err!(
        count.occupancy_max_active_blocks_per_multiprocessor(0, 0),
        Error::InvalidInput(_)
    );
    assert_err!(
        count.occupancy_max_potential_block_size(u32::MAX, None),
        Error::InvalidInput(_)
    );
}

#[test]
fn a_missing_symbol_lists_what_there_is() {
    let module = module(&device(0));
    let message = module.load_function("revrese").unwrap_err().to_string();
    assert!(message.contains(" are [reverse; "), "{message}");
    for name in ["mixx", "mix\0", "", "total"] {
        assert_err!(module.load_function(name), Error::SymbolNotFound { available, .. } if available.contains(&"mix".into()));
    }
    assert_err!(
        module.get_global("mix", &new_stream()),
        Error::SymbolNotFound { kind: "global", .. }
    );
}

#[test]
fn a_template_is_loaded_by_its_name_expression() {
    let (context, stream) = (device(0), new_stream());
    let source = "template <int N> __global__ void put(int *x) { *x = N; }";
    let code = hiprtc::CompileOptions::new()
        .name_expression("put<7>")
        .compile(source, context.target())
        .unwrap();
    let put = context
        .load_module(code)
        .unwrap()
        .load_function("put<7>")
        .unwrap();
    let mut x = stream.alloc_zeros::<i32>(1).unwrap();
    // SAFETY: it writes one element.
    unsafe { stream.launch_builder(&put).arg(&mut x).launch(ONE) }.unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [7]);
    assert!(put.num_regs().unwrap() > 0 && put.shared_size_bytes().unwrap() == 0);
}

#[test]
fn no_truncation_of_a_code_object_reaches_hip() {
    // Without the records that may follow the image, as it is whole without them.
    let bytes = code().code_objects()[0].as_bytes();
    for len in 0..bytes.len() {
        assert!(
            hip::Hsaco::from_binary(bytes[..len].to_vec()).is_err(),
            "{len} of {} bytes",
            bytes.len()
        );
    }
    device(0)
        .load_module(hip::Hsaco::from_binary(bytes.to_vec()).unwrap())
        .unwrap();
}

#[test]
fn a_misspelt_name_expression_is_answered_with_the_right_spelling() {
    let options = hiprtc::CompileOptions::new().name_expression("pair<int, float>");
    let source = "template <class A, class B> __global__ void pair(A *, B *) {}";
    let code = options.compile(source, device(0).target()).unwrap();
    let module = device(0).load_module(code).unwrap();
    assert_err!(
        module.load_function("pair<int,float>"),
        Error::SymbolNotFound { available, .. } if available == ["pair<int, float>"]
    );
}

#[test]
fn with_one_device_a_launch_can_be_a_threads_first_call() {
    let one = [("HIP_VISIBLE_DEVICES", "0"), ("CUDA_VISIBLE_DEVICES", "0")];
    alone_with(&one, || {
        assert_eq!(hip::HipContext::device_count().unwrap(), 1);
        let (mixer, data) = (kernel(&device(0), "mix"), random_words(3, 64));
        for stream in [new_stream(), device(0).default_stream()] {
            let x = stream.clone_htod(&data).unwrap();
            let (mut y, mut expected) = (stream.alloc_zeros(64).unwrap(), vec![0; 64]);
            for salt in 0..3 {
                std::thread::scope(|scope| {
                    scope.spawn(|| mix(&stream, &mixer, salt, &x, &mut y).unwrap());
                });
                mix_on_host(salt, &data, &mut expected);
            }
            assert_eq!(stream.clone_dtoh(&y).unwrap(), expected);
        }
    });
}
