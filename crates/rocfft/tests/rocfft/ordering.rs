//! Plans among other streams, threads and graphs.

use std::thread;
use std::time::Duration;

use hip::{Complex32, HipSlice, HipStream};
use rocfft::{Error, FftDirection, FftPlan, FftProblem, result};

use crate::{stream, turn};

/// An odd length, so that the plan needs its work buffer.
const N: usize = 31;

fn plan() -> FftPlan<f32, Complex32> {
    let plan = FftPlan::real_forward(&FftProblem::new([N]).batched(2), stream()).unwrap();
    assert!(plan.workspace_size() > 0);
    plan
}

fn buffers(stream: &HipStream, level: f32) -> (HipSlice<f32>, HipSlice<Complex32>) {
    (
        stream.clone_htod(&[level; 2 * N]).unwrap(),
        stream.alloc_zeros(2 * (N / 2 + 1)).unwrap(),
    )
}

/// Checks the spectra of constant signals.
#[track_caller]
fn assert_level(spectra: &HipSlice<Complex32>, level: f32) {
    for (at, z) in stream()
        .clone_dtoh(spectra)
        .unwrap()
        .into_iter()
        .enumerate()
    {
        let expected = if at % (N / 2 + 1) == 0 {
            level * N as f32
        } else {
            0.0
        };
        assert!(
            (z - expected).l1_norm() < 1e-3,
            "element {at} is {z}, not {expected}"
        );
    }
}

#[test]
fn work_is_ordered_across_streams_and_outlives_its_plan() {
    let _turn = turn();
    let (plan, producer) = (plan(), stream());
    let ((mut first, mut early), (mut second, mut late)) =
        (buffers(&producer, 0.0), buffers(&stream(), 2.0));
    producer
        .launch_host_fn(|| thread::sleep(Duration::from_millis(300)))
        .unwrap();
    producer.fill(&mut first, 1.0).unwrap();
    plan.run(&mut first, &mut early).unwrap();
    let done = plan.stream().record_event(None).unwrap();

    plan.set_stream(producer.context().default_stream())
        .unwrap();
    plan.run(&mut second, &mut late).unwrap();
    drop((plan, first, second));
    assert_level(&late, 2.0);
    assert!(
        done.is_complete().unwrap(),
        "the two runs share a work buffer"
    );
    assert_level(&early, 1.0);
    producer.context().synchronize().unwrap();
    producer.context().check_err().unwrap();
}

#[test]
fn threads_share_a_plan_and_an_input() {
    let _turn = turn();
    let plan = plan();
    let (shared, _) = buffers(&stream(), 3.0);
    thread::scope(|scope| {
        for level in [1.0, 2.0, 4.0] {
            let (plan, shared) = (&plan, &shared);
            scope.spawn(move || {
                for _ in 0..5 {
                    let (mut own, mut spectra) = buffers(&stream(), level);
                    plan.set_stream(own.stream().clone()).unwrap();
                    plan.run(&mut own, &mut spectra).unwrap();
                    assert_level(&spectra, level);
                    plan.run_keeping_input(shared, &mut spectra).unwrap();
                    assert_level(&spectra, 3.0);
                }
            });
        }
    });
    assert_eq!(stream().clone_dtoh(&shared).unwrap(), [3.0; 2 * N]);
}

#[test]
fn a_graph_keeps_its_plan_and_work_buffer() {
    let _turn = turn();
    let plan = plan();
    let stream = plan.stream();
    let (mut signal, mut spectra) = buffers(&stream, 0.0);
    let graph = stream.capture(|| {
        let another = FftPlan::<f32, _>::real_forward(&FftProblem::new([N]), stream.clone());
        assert!(matches!(another, Err(Error::Hip(hip::Error::Capture(_)))));
        plan.run_keeping_input(&signal, &mut spectra)
    });
    let graph = graph.unwrap();
    drop(plan);
    for level in [1.0, 5.0] {
        stream.context().trim().unwrap();
        stream.fill(&mut signal, level).unwrap();
        graph.launch().unwrap();
        assert_level(&spectra, level);
    }
}

#[test]
fn a_graph_holds_the_copies_around_a_strided_transform() {
    let _turn = turn();
    let stream = stream();
    let padded = FftProblem::new([3, 4]).with_input_strides([5, 1], 0);
    let plan = FftPlan::complex_in_place(&padded, FftDirection::Forward, stream.clone()).unwrap();
    let mut matrix = stream.alloc_zeros::<Complex32>(14).unwrap();
    let graph = stream.capture(|| plan.run_in_place(&mut matrix)).unwrap();
    drop(plan);
    for level in [1.0, 5.0].map(Complex32::from) {
        stream.context().trim().unwrap();
        stream.fill(&mut matrix, level).unwrap();
        graph.launch().unwrap();
        let mut expected = [Complex32::ZERO; 14];
        (expected[0], expected[4], expected[9]) = (12.0 * level, level, level);
        for (got, expected) in stream.clone_dtoh(&matrix).unwrap().iter().zip(expected) {
            assert!((got - expected).l1_norm() < 1e-5, "{got}, not {expected}");
        }
    }
}

#[test]
fn a_graph_keeps_the_plan_of_a_raw_call() {
    let _turn = turn();
    let plan = plan();
    let stream = plan.stream();
    let (mut signal, mut spectra) = buffers(&stream, 4.0);
    let bytes = plan.workspace_size();
    let mut scratch = stream.alloc_zeros::<u8>(bytes).unwrap();
    let graph = stream.capture(|| {
        let guard = plan.lock()?;
        let mut work = guard.work();
        let (mut from, mut to) = (
            work.write(&mut signal).cast(),
            work.write(&mut spectra).cast(),
        );
        let scratch = work.write(&mut scratch).cast();
        // SAFETY: the plan is locked, the buffers are as long as it needs, and the record is ours.
        work.submit(|raw| unsafe {
            let info = result::execution_info_create()?;
            result::execution_info_set_stream(info, raw)?;
            result::execution_info_set_work_buffer(info, scratch, bytes)?;
            result::execute(guard.handle(), &mut from, &mut to, info)?;
            result::execution_info_destroy(info)
        })
    });
    let graph = graph.unwrap();
    drop(plan);
    stream.context().trim().unwrap();
    graph.launch().unwrap();
    assert_level(&spectra, 4.0);
}
