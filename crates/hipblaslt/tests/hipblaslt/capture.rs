use std::thread;
use std::time::Duration;

use hip::CaptureError;
use hipblaslt::{Error, HipBlasLT, MatmulOperands};

use crate::algorithms::{WITH_WORKSPACES, plan_with_workspace};
use crate::plans::layer;
use crate::{handle, square, stream};

#[test]
fn a_first_product_can_be_planned_and_captured_at_once() {
    // In a process of its own, the library has yet to load its kernels.
    testkit::isolated(&[], || {
        let (lt, case) = (handle(), layer());
        let stream = lt.stream();
        let mut runs = [1, 2].map(|seed| case.data(&stream, seed));
        let graph = stream.capture(|| {
            runs.iter_mut()
                .try_for_each(|data| data.with(|operands| lt.run_cached(&case.problem(), operands)))
        });
        graph.unwrap().launch().unwrap();
        runs.iter().for_each(|data| data.verify());
    })
    .assert_success();
}

#[test]
fn a_graph_outlives_its_handle_plan_and_inputs() {
    let lt = handle();
    let stream = lt.stream();
    let plan = lt
        .plan(&square(2).with_bias(hipblaslt::BiasAxis::PerColumn))
        .unwrap();
    let (x, bias) = (
        stream.clone_htod(&[1f32, 2., 3., 4.]).unwrap(),
        stream.clone_htod(&[100f32, 200.]).unwrap(),
    );
    let mut sum = stream.alloc_zeros(4).unwrap();
    let graph = stream
        .capture(|| {
            lt.run(
                &plan,
                MatmulOperands::new(&x, &x, &mut sum).beta(1.0).bias(&bias),
            )
        })
        .unwrap();
    assert_eq!(stream.clone_dtoh(&sum).unwrap(), [0.0; 4]);

    drop((lt, plan, x, bias));
    stream.context().trim().unwrap();
    let _reusers = [4, 2].map(|len| stream.clone_htod(&vec![f32::NAN; len]).unwrap());
    graph.launch().unwrap();
    graph.launch().unwrap();
    assert_eq!(stream.clone_dtoh(&sum).unwrap(), [214., 420., 230., 444.]);
}

#[testkit::needs(workspaces)]
#[test]
fn a_graph_keeps_a_workspace_that_was_allocated_in_its_capture() {
    testkit::isolated(&[WITH_WORKSPACES], || {
        let (planner, lt) = (handle(), handle());
        let (case, plan) = plan_with_workspace(&planner);
        let stream = lt.stream();
        let [mut captured, mut direct] = [1, 2].map(|seed| case.data(&stream, seed));
        let graph = stream
            .capture(|| captured.with(|operands| lt.run(&plan, operands)))
            .unwrap();
        direct.with(|operands| lt.run(&plan, operands)).unwrap();
        assert_eq!(
            lt.workspace_size().unwrap(),
            plan.algorithm().unwrap().workspace_size()
        );

        lt.set_workspace_limit(0).unwrap();
        stream.context().trim().unwrap();
        graph.launch().unwrap();
        captured.verify();
        direct.verify();
    })
    .assert_success();
}

#[test]
fn creating_a_handle_or_timing_is_refused_and_leaves_the_capture_intact() {
    let (lt, case) = (handle(), layer());
    let (stream, plan) = (lt.stream(), lt.plan(&case.problem()).unwrap());
    let mut data = case.data(&stream, 1);
    let graph = stream.capture(|| {
        let created = HipBlasLT::new(stream.clone());
        assert!(
            matches!(
                created,
                Err(Error::Hip(hip::Error::Capture(CaptureError::InProgress)))
            ),
            "{created:?}"
        );
        for timed in [
            lt.time(&plan).map(drop),
            lt.plan_fastest(&case.problem(), 2).map(drop),
        ] {
            assert!(
                matches!(
                    timed,
                    Err(Error::Hip(hip::Error::Capture(
                        CaptureError::NotCapturable(_)
                    )))
                ),
                "{timed:?}"
            );
        }
        data.with(|operands| lt.run(&plan, operands))
    });
    graph.unwrap().launch().unwrap();
    data.verify();
}

#[test]
fn handles_come_and_go_beside_the_capture_of_another_thread() {
    testkit::isolated(&[], || {
        let (lt, doomed, case) = (handle(), handle(), layer());
        let capturing = lt.stream();
        let mut data = case.data(&capturing, 1);
        let mut creator = None;
        let graph = capturing.capture(|| {
            let user = thread::spawn(move || {
                case.check(&doomed);
                let context = doomed.context().clone();
                drop(doomed);
                context.trim().unwrap();
            });
            user.join().unwrap();
            // This one waits for the capture to end.
            creator = Some(thread::spawn(move || {
                case.check(&HipBlasLT::new(stream()).unwrap())
            }));
            thread::sleep(Duration::from_millis(100));
            data.with(|operands| lt.run_cached(&case.problem(), operands))
        });
        graph.unwrap().launch().unwrap();
        creator.unwrap().join().unwrap();
        data.verify();
    })
    .assert_success();
}
