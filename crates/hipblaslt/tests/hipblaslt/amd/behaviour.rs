//! Where the library would exit, mislead or repeat work.

use hip::HipContext;
use hipblaslt::DataType::{BF16, F16, F32, I8, I32};
use hipblaslt::{Activation, Error, HipBlasLT, MatmulOperands, result};

use crate::case::{Case, FAVOURED};
use crate::fusion::check_if;
use crate::plans::layer;
use crate::{assert_refused, flushing_handle, handle, square, stream};

#[testkit::needs(amd)]
#[test]
fn an_earlier_search_does_not_lend_its_kernel_to_another_bias_type_or_activation() {
    let lt = flushing_handle();
    let floats = Case::new(F32, F32, [16, 16, 16], FAVOURED);
    let halves = Case::new(F16, F16, [16, 16, 16], FAVOURED);
    let integers = |activation| Case {
        activation: Some(activation),
        ..Case::new(I8, I32, [16, 16, 16], FAVOURED)
    };
    let pairs = [
        (floats.biased(F32), floats.biased(F16)),
        (halves.biased(F16), halves.biased(BF16)),
        (integers(Activation::Relu), integers(Activation::Gelu)),
    ];
    for (supported, lacking) in pairs {
        for limit in [0, 1, usize::MAX] {
            lt.set_workspace_limit(limit).unwrap();
            supported.check(&lt);
            check_if(false, lacking, &lt);
        }
    }
}

#[testkit::needs(amd)]
#[test]
fn a_run_is_one_matmul_call() {
    let outcome = testkit::isolated(&[("HIPBLASLT_LOG_MASK", "16")], || {
        let (lt, case) = (handle(), layer());
        let plan = lt.plan(&case.problem()).unwrap();
        let [mut first, mut second] = [1, 2].map(|seed| case.data(&lt.stream(), seed));
        first.with(|operands| lt.run(&plan, operands)).unwrap();
        first
            .with(|operands| lt.run_cached(&case.problem(), operands))
            .unwrap();
        eprintln!("<runs>");
        first.with(|operands| lt.run(&plan, operands)).unwrap();
        first
            .with(|operands| lt.run_cached(&case.problem(), operands))
            .unwrap();
        second.with(|operands| lt.run(&plan, operands)).unwrap();
        eprintln!("<runs>");
    });
    let log = outcome
        .assert_success()
        .stderr
        .split("<runs>")
        .nth(1)
        .unwrap();
    let calls: Vec<_> = log
        .split("[Api][rocblaslt_")
        .skip(1)
        .filter_map(|line| line.split(']').next())
        .collect();
    // The third run has another bias, whose address the descriptor has to learn.
    assert_eq!(
        calls,
        ["matmul", "matmul", "matmul_desc_set_attribute", "matmul"],
        "{outcome}"
    );
}

#[testkit::needs(set_memory)]
#[test]
fn too_little_memory_for_a_handle_is_an_error_and_dropped_handles_make_room() {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "128M")], || {
        let stream = stream();
        let mut handles = Vec::new();
        let error = loop {
            match HipBlasLT::new(stream.clone()) {
                Ok(lt) => handles.push(lt),
                Err(error) => break error,
            }
        };
        assert!(matches!(error, Error::OutOfMemory { .. }), "{error}");
        assert!((1..=5).contains(&handles.len()));
        handles.clear();
        layer().check(&HipBlasLT::new(stream).unwrap());
        println!("survived");
    })
    .assert_success()
    .assert_stdout("survived");
}

#[testkit::needs(amd)]
#[test]
fn a_library_without_kernels_for_the_target_has_no_algorithm() {
    let empty = tempfile::tempdir().unwrap();
    testkit::isolated(
        &[("HIPBLASLT_TENSILE_LIBPATH", empty.path().to_str().unwrap())],
        || {
            let lt = handle();
            (0..2).for_each(|_| check_if(false, layer(), &lt));
        },
    )
    .assert_success();
}

#[testkit::needs(faults)]
#[test]
fn after_a_device_fault_every_call_is_an_error() {
    testkit::isolated(&[], || {
        let (lt, case) = (handle(), layer());
        let (stream, plan) = (lt.stream(), lt.plan(&case.problem()).unwrap());
        let mut data = case.data(&stream, 1);
        let word = stream.alloc_zeros::<u32>(1).unwrap();
        let x = stream.clone_htod(&[1f32]).unwrap();
        // SAFETY: none. The process exists to fault, which on the simulator harms nothing.
        let mut nowhere = unsafe {
            hip::HipSlice::from_foreign(&stream, word.address().byte_add(1 << 40), 1, ())
        };
        // The fault may arrive before this returns.
        let _ = lt.run_cached(&square(1), MatmulOperands::new(&x, &x, &mut nowhere));
        assert!(stream.synchronize().is_err());

        assert_refused(data.with(|operands| lt.run(&plan, operands)), "faulted");
        assert_refused(lt.plan(&square(3)), "faulted");
        assert_refused(HipBlasLT::new(stream.clone()), "faulted");
        drop(lt);
        assert!(stream.context().trim().is_err());
    })
    .assert_success();
}

#[testkit::needs(two_gpus, amd)]
#[test]
fn handles_plans_and_buffers_stay_on_their_device() {
    let (first, case) = (handle(), layer());
    let second = HipBlasLT::new(HipContext::new(1).unwrap().new_stream().unwrap()).unwrap();
    let plan = first.plan(&case.problem()).unwrap();
    case.check(&second);
    case.check(&first);

    let mut data = case.data(&second.stream(), 1);
    assert_refused(
        data.with(|operands| second.run(&plan, operands)),
        "device 1 cannot use a plan of device 0",
    );
    assert_refused(
        data.with(|operands| first.run(&plan, operands)),
        "device 0 cannot use",
    );
    assert_refused(
        first.set_stream(second.stream()),
        "cannot use a stream of device 1",
    );
    case.check(&first);
}

#[testkit::needs(amd)]
#[test]
fn the_raw_handle_works_with_the_result_layer() {
    let lt = handle();
    // SAFETY: the handle is alive, and a null descriptor is refused.
    let (version, refused) = unsafe {
        (
            result::get_version(lt.handle()),
            result::destroy_matmul_desc(std::ptr::null_mut()),
        )
    };
    let own = lt.version();
    let (major, minor, patch) = (own.major(), own.minor(), own.patch());
    assert_eq!(
        version.unwrap() as u32,
        major * 100_000 + minor * 100 + patch
    );
    assert!(major > 0 && minor < 100, "{}", lt.version());
    assert_refused(
        refused,
        "hipblasLtMatmulDescDestroy failed: an argument is invalid (3)",
    );
}

#[testkit::needs(amd)]
#[test]
fn threads_may_load_kernels_all_at_once() {
    testkit::isolated(&[], || {
        let start = std::sync::Barrier::new(6);
        std::thread::scope(|scope| {
            for (input, output) in [(F32, F32), (F16, F16), (I8, I32)].repeat(2) {
                let (lt, start) = (handle(), &start);
                scope.spawn(move || {
                    start.wait();
                    Case::new(input, output, [9, 8, 7], FAVOURED).check(&lt);
                });
            }
        });
    })
    .assert_success();
}

#[testkit::needs(set_memory)]
#[test]
fn a_full_device_does_not_end_the_process() {
    testkit::isolated(
        &[("ROCM_SIM_MEMORY", "128M"), ("ROCM_RS_NO_CACHE", "1")],
        || {
            let (lt, case) = (handle(), layer());
            let mut data = case.data(&lt.stream(), 1);
            let mut ballast = Vec::new();
            for size in [8 << 20, 1 << 20, 64 << 10, 4 << 10] {
                ballast.extend(std::iter::from_fn(|| {
                    lt.stream().alloc_zeros::<u8>(size).ok()
                }));
            }
            let last = testkit::take_last_memory();
            let ran = data.with(|operands| lt.run_cached(&case.problem(), operands));
            drop((ballast, last));
            lt.context().trim().unwrap();
            assert!(matches!(ran, Err(Error::OutOfMemory { .. })), "{ran:?}");
            data.with(|operands| lt.run_cached(&case.problem(), operands))
                .unwrap();
            data.verify();
            println!("survived");
        },
    )
    .assert_success()
    .assert_stdout("survived");
}

#[testkit::needs(set_memory)]
#[test]
fn a_cache_that_fills_the_device_makes_room_for_kernels() {
    testkit::isolated(&[("ROCM_SIM_MEMORY", "128M")], || {
        let (lt, case) = (handle(), layer());
        let stream = lt.stream();
        let mut data = case.data(&stream, 1);
        // SAFETY: nothing reads them.
        let take = |size| unsafe { stream.alloc::<u8>(size) }.ok();
        let sizes = [8 << 20, 1 << 20, 4 << 10].into_iter();
        let ballast = sizes.flat_map(|size| std::iter::from_fn(move || take(size)));
        let ballast = Vec::from_iter(ballast);
        let _last = testkit::take_last_memory();
        drop(ballast);
        data.with(|operands| lt.run_cached(&case.problem(), operands))
            .unwrap();
        data.verify();
    })
    .assert_success();
}
