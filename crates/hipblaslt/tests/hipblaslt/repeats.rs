//! Later runs of a plan with only A, B and D, which take a shorter way than the first.

use std::thread;
use std::time::Duration;

use hip::{HipContext, HipSlice, LaunchConfig};
use hipblaslt::DataType::{F32, I8, I32};
use hipblaslt::{ErrorKind, HipBlasLT, MatmulOperands, MatmulPlan};

use crate::case::{Case, FAVOURED, all_orders};
use crate::{assert_refused, handle, square, stream};

/// A plan for 2 × 2 matrices that has run, a matrix of ones, and an output.
fn warm_plan(lt: &HipBlasLT) -> (MatmulPlan<f32>, HipSlice<f32>, HipSlice<f32>) {
    let plan = lt.plan(&square(2)).unwrap();
    let [x, mut d] = [(); 2].map(|()| lt.stream().clone_htod(&[1.0; 4]).unwrap());
    lt.run(&plan, MatmulOperands::new(&x, &x, &mut d)).unwrap();
    (plan, x, d)
}

#[test]
fn each_run_has_its_own_buffers_and_scalars_in_every_order() {
    let lt = handle();
    let floats = all_orders().map(|orders| Case::new(F32, F32, [7, 5, 9], orders).padded());
    let integers = Case::new(I8, I32, [16, 16, 16], FAVOURED);
    for mut case in floats.chain([integers]) {
        let plan = lt.plan(&case.problem()).unwrap();
        for (seed, scalars) in [(1, [1.0, 0.0]), (2, [2.0, -3.0]), (3, [-1.0, 0.0])] {
            [case.alpha, case.beta] = scalars;
            let mut data = case.data(&lt.stream(), seed);
            data.with(|operands| lt.run(&plan, operands)).unwrap();
            data.verify();
        }
    }
}

#[test]
fn wrong_operands_are_still_refused() {
    let lt = handle();
    let (plan, x, mut d) = warm_plan(&lt);
    let short = x.slice(1..);
    let run = |operands: MatmulOperands<'_, f32>| lt.run(&plan, operands);
    assert_refused(run(MatmulOperands::new(&short, &x, &mut d)), "matrix A");
    assert_refused(run(MatmulOperands::new(&x, &short, &mut d)), "matrix B");
    let mut cut = d.slice_mut(1..);
    assert_refused(run(MatmulOperands::new(&x, &x, &mut cut)), "output matrix");
    let biased = MatmulOperands::new(&x, &x, &mut d).bias(&x);
    assert_refused(run(biased), "bias is in the operands");

    let case = Case::new(I8, I32, [16, 16, 16], FAVOURED);
    let plan = lt.plan(&case.problem()).unwrap();
    let mut data = case.data(&lt.stream(), 1);
    data.with(|operands| lt.run(&plan, operands)).unwrap();
    let halved = data.with(|operands| lt.run(&plan, operands.alpha(0.5)));
    assert_refused(halved, "needs an i32");
}

#[testkit::needs(two_gpus)]
#[test]
fn another_devices_buffer_or_handle_is_still_refused() {
    let lt = handle();
    let (plan, x, mut d) = warm_plan(&lt);
    let other = HipContext::new(1).unwrap().new_stream().unwrap();
    let [y, mut e] = [(); 2].map(|()| other.clone_htod(&[1.0; 4]).unwrap());
    let mixed = lt.run(&plan, MatmulOperands::new(&x, &y, &mut d));
    assert_refused(mixed, "device 1");
    let other = HipBlasLT::new(other).unwrap();
    warm_plan(&other);
    let foreign = other.run(&plan, MatmulOperands::new(&y, &y, &mut e));
    assert_refused(foreign, "a plan");
}

#[test]
fn it_is_ordered_with_other_streams_and_can_be_captured() {
    let (lt, other) = (handle(), stream());
    let (plan, mut x, mut d) = warm_plan(&lt);
    let nap = || thread::sleep(Duration::from_millis(100));
    other.launch_host_fn(nap).unwrap();
    other.fill(&mut x, 2.0).unwrap();
    lt.run(&plan, MatmulOperands::new(&x, &x, &mut d)).unwrap();
    assert_eq!(other.clone_dtoh(&d).unwrap(), [8.0; 4]);

    let record = || lt.run(&plan, MatmulOperands::new(&x, &x, &mut d));
    let graph = lt.stream().capture(record).unwrap();
    other.fill(&mut x, 3.0).unwrap();
    drop((lt, plan, x));
    graph.launch().unwrap();
    assert_eq!(other.clone_dtoh(&d).unwrap(), [18.0; 4]);
}

/// hipBLASLt itself would end the process. With one device, a launch leaves out the call that tells.
#[testkit::needs(faults, known_processor)]
#[test]
fn it_reports_an_earlier_fault() {
    testkit::isolated(&[("HIP_VISIBLE_DEVICES", "0")], || {
        let lt = handle();
        let (plan, x, mut d) = warm_plan(&lt);
        let source = r#"extern "C" __global__ void stray() { *(volatile int *)8 = 1; }"#;
        let code = hiprtc::compile(source, lt.context().target()).unwrap();
        let module = lt.context().load_module(code).unwrap();
        let (stream, stray) = (lt.stream(), module.load_function("stray").unwrap());
        let launch = stream.launch_builder(&stray);
        // SAFETY: it is not, but the simulator stops the kernel.
        let launched = unsafe { launch.launch(LaunchConfig::new(1, 1)) };
        launched.and(stream.synchronize()).unwrap_err();
        let run = lt.run(&plan, MatmulOperands::new(&x, &x, &mut d));
        assert_eq!(run.unwrap_err().kind(), ErrorKind::DeviceFault);
    })
    .assert_success();
}
