//! Fills among other streams, threads, graphs and callbacks.

use std::collections::HashSet;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hip::{CaptureError, HipContext, HipStream};
use rocrand::{Engine, Error, RocRand};

use crate::definitions::assert_moments;
use crate::{draw, generator, stream};

/// Holds `stream` back long enough for work that ought to wait for it to overtake.
fn delay(stream: &HipStream) {
    stream
        .launch_host_fn(|| thread::sleep(Duration::from_millis(300)))
        .unwrap();
}

#[testkit::needs(two_gpus)]
#[test]
fn the_sequence_goes_on_across_streams_and_outlives_its_generator() {
    let twin = generator(Engine::Mtgp32);
    let expected = [draw::<u32>(&twin, 100), draw(&twin, 100)];

    let (rng, other) = (generator(Engine::Mtgp32), stream());
    let [mut first, mut second] = [(); 2].map(|()| other.alloc_zeros::<u32>(100).unwrap());
    delay(&rng.stream());
    rng.fill_with_uniform(&mut first).unwrap();
    assert!(
        rng.set_stream(HipContext::new(1).unwrap().new_stream().unwrap())
            .is_err()
    );
    rng.set_stream(other.clone()).unwrap();
    assert_eq!(rng.stream(), other);
    rng.fill_with_uniform(&mut second).unwrap();
    drop(rng);
    assert_eq!(
        [first, second].map(|buffer| stream().clone_dtoh(&buffer).unwrap()),
        expected
    );
    other.context().synchronize().unwrap();
    other.context().check_err().unwrap();
}

#[test]
fn threads_share_out_one_sequence() {
    let rng = generator(Engine::Sobol32);
    let drawn = thread::scope(|scope| {
        let take = || Vec::from_iter((0..25).flat_map(|_| draw::<u32>(&rng, 10)));
        [(); 4]
            .map(|()| scope.spawn(take))
            .map(|thread| thread.join().unwrap())
    });
    let whole = draw::<u32>(&generator(Engine::Sobol32), 1000);
    assert_eq!(
        HashSet::<u32>::from_iter(drawn.concat()),
        HashSet::from_iter(whole)
    );
}

/// rocRAND alone would draw the last fill from the table of the one before.
#[test]
fn poisson_means_may_alternate_on_a_busy_stream() {
    let rng = generator(Engine::Philox4x32);
    let stream = rng.stream();
    let mut counts = stream.alloc_zeros(5000).unwrap();
    rng.fill_with_poisson(&mut counts, 500.0).unwrap();
    stream.synchronize().unwrap();
    delay(&stream);
    rng.fill_with_poisson(&mut counts, 2.0).unwrap();
    rng.fill_with_poisson(&mut counts, 500.0).unwrap();
    assert_moments(
        stream
            .clone_dtoh(&counts)
            .unwrap()
            .into_iter()
            .map(f64::from),
        500.0,
        500.0,
    );
}

#[test]
fn replays_draw_new_numbers_from_the_state_that_they_captured() {
    for engine in [Engine::Mtgp32, Engine::Mrg31k3p] {
        let rng = generator(engine);
        let stream = rng.stream();
        let mut buffer = stream.alloc_zeros::<u32>(8).unwrap();
        let graph = stream
            .capture(|| rng.fill_with_uniform(&mut buffer))
            .unwrap();
        let mut seen = HashSet::new();
        let mut replay = || {
            stream.context().synchronize().unwrap();
            graph.launch().unwrap();
            assert!(
                stream
                    .clone_dtoh(&buffer)
                    .unwrap()
                    .into_iter()
                    .all(|word| seen.insert(word))
            );
        };
        replay();
        replay();
        rng.set_seed(5).unwrap();
        replay();
        drop(rng);
        replay();
    }
}

#[test]
fn what_a_graph_cannot_hold_is_refused() {
    let (counter, stateful) = (generator(Engine::Philox4x32), generator(Engine::Mtgp32));
    let stream = counter.stream();
    stateful.set_stream(stream.clone()).unwrap();
    let mut buffer = stream.alloc_zeros::<u32>(4).unwrap();
    let graph = stream.capture(|| {
        for outcome in [
            counter.fill_with_uniform(&mut buffer),
            stateful.fill_with_poisson(&mut buffer, 1.0),
            stateful.fill_with_poisson(&mut buffer, 2.0),
            stateful.set_seed(1),
            RocRand::new(1, stream.clone()).map(drop),
        ] {
            assert!(matches!(
                outcome,
                Err(Error::Hip(hip::Error::Capture(
                    CaptureError::NotCapturable(_) | CaptureError::InProgress
                )))
            ));
        }
        stream.fill(&mut buffer, 9)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&buffer).unwrap(), [9; 4]);
    assert_eq!(
        draw::<u32>(&counter, 4),
        draw::<u32>(&generator(Engine::Philox4x32), 4)
    );
}

#[test]
fn a_host_callback_cannot_enter_rocrand() {
    let (rng, (sender, outcomes)) = (generator(Engine::Philox4x32), mpsc::channel());
    let stream = rng.stream();
    let mut buffer = stream.alloc_zeros::<u8>(1).unwrap();
    let calls = move || {
        let another = RocRand::new(1, rng.stream()).map(drop);
        sender
            .send([rng.fill_with_uniform(&mut buffer), rng.set_seed(1), another])
            .unwrap();
    };
    stream.launch_host_fn(calls).unwrap();
    for outcome in outcomes.recv().unwrap() {
        assert!(matches!(outcome, Err(Error::Hip(hip::Error::InCallback))));
    }
}
