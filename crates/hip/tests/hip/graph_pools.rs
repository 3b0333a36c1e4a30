//! The memory of captures, and graphs that share it.

use hip::{CaptureError, CaptureMode, Error, GraphPool, HipGraph, HipSlice, HipStream};

use crate::support::*;

const LEN: usize = 256;

/// A graph that fills a temporary with `value`, and leaves nothing behind.
fn scribbler(stream: &HipStream, pool: &GraphPool, value: u32) -> HipGraph {
    let scribble = || stream.fill(&mut stream.alloc_zeros(LEN)?, value);
    stream.capture_in(pool, scribble).unwrap().0
}

/// A graph that returns a buffer full of `value`.
fn producer(stream: &HipStream, pool: &GraphPool, value: u32) -> (HipGraph, HipSlice<u32>) {
    let produce = || {
        let mut output = stream.alloc_zeros(LEN)?;
        stream.fill(&mut output, value).map(|()| output)
    };
    stream.capture_in(pool, produce).unwrap()
}

#[test]
fn a_capture_splits_and_merges_what_it_drops() {
    cached(|| {
        let stream = new_stream();
        let (_graph, [whole, half, merged]) = stream
            .capture_with(|| {
                let whole = stream.alloc_zeros::<u8>(4096)?.address();
                let halves = [stream.alloc_zeros::<u8>(2048)?, stream.alloc_zeros(2048)?];
                let half = halves[1].address();
                drop(halves);
                Ok::<_, Error>([whole, half, stream.alloc_zeros::<u8>(4096)?.address()])
            })
            .unwrap();
        assert_eq!([half, merged], [whole.byte_add(2048), whole]);
        let stats = device(0).memory_stats();
        assert_eq!(
            (
                stats.live_allocations,
                stats.allocated_bytes,
                stats.graph_bytes
            ),
            (0, 4096, 4096)
        );
    });
}

#[test]
fn a_graphs_temporaries_are_not_handed_out_until_its_launches_are_over() {
    cached(|| {
        let ([stream, other], _) = warm_streams();
        let mut sum = stream.alloc_zeros::<u32>(LEN).unwrap();
        let graph = stream.capture(|| {
            let mut temporary = stream.alloc_zeros(LEN)?;
            stream.fill(&mut temporary, 7)?;
            stream.memcpy_dtod(&temporary, &mut sum)
        });
        let (graph, gate) = (graph.unwrap(), Gate::on(&stream));
        let before = [(); 8].map(|()| other.clone_htod(&[1u32; LEN]).unwrap());
        graph.launch().unwrap();
        drop(graph);
        assert_eq!(device(0).memory_stats().graph_bytes, 0);
        let after = [(); 8].map(|()| other.clone_htod(&[1u32; LEN]).unwrap());
        gate.open_late();
        assert_eq!(stream.clone_dtoh(&sum).unwrap(), [7; LEN]);
        for buffer in before.iter().chain(&after) {
            assert_eq!(stream.clone_dtoh(buffer).unwrap(), [1; LEN]);
        }
    });
}

#[test]
fn a_branch_that_takes_anothers_buffer_comes_after_it() {
    alone_with(
        &[("ROCM_RS_NO_CACHE", "0"), ("ROCM_SIM_DELAY_SEED", "2")],
        || {
            let ([stream, side], mixer) = warm_streams();
            let (mut sums, mut expected) = (
                [(); 2].map(|()| stream.alloc_zeros(LEN).unwrap()),
                [[0; LEN]; 2],
            );
            device(0).set_memory_limit(Some(device(0).memory_stats().reserved_bytes));
            let mut ballast = Vec::from_iter(std::iter::from_fn(|| uninit(&stream, 4 * LEN).ok()));
            ballast.pop();
            let graph = stream.capture(|| {
                (0..8).try_for_each(|turn| {
                    let (lane, sum) = ([&stream, &side][turn % 2], &mut sums[turn % 2]);
                    let mut only_room = lane.alloc_zeros(LEN)?;
                    lane.fill(&mut only_room, turn as u32)?;
                    mix(lane, &mixer, 0, &only_room, sum)
                })
            });
            let graph = graph.unwrap();
            for turn in 0..40 {
                if turn % 8 == 0 {
                    graph.launch().unwrap();
                }
                mix_on_host(0, &[turn as u32 % 8; LEN], &mut expected[turn % 2]);
            }
            for (sum, expected) in sums.iter().zip(expected) {
                assert_eq!(stream.clone_dtoh(sum).unwrap(), expected);
            }
        },
    );
}

#[test]
fn the_graphs_of_a_pool_need_the_memory_of_one() {
    alone(|| {
        let (stream, pool) = (new_stream(), device(0).new_graph_pool());
        let graphs = Vec::from_iter((0..8).map(|value| scribbler(&stream, &pool, value)));
        // Outputs that the program has let go of are temporaries from then on.
        let more = Vec::from_iter((0..8).map(|value| producer(&stream, &pool, value).0));
        assert_eq!(device(0).memory_stats().allocated_bytes, 4 * LEN);
        graphs
            .iter()
            .chain(&more)
            .for_each(|graph| graph.launch().unwrap());
        drop((graphs, more));
        assert_eq!(
            device(0).memory_stats().allocated_bytes,
            4 * LEN,
            "the pool lives"
        );
        drop(pool);
        device(0).trim().unwrap();
        assert_eq!(device(0).memory_stats().reserved_bytes, 0);
    });
}

#[test]
fn graphs_of_rising_size_do_not_each_keep_what_their_warm_up_left() {
    cached(|| {
        let (stream, pool) = (new_stream(), device(0).new_graph_pool());
        let graphs = (1..=32).map(|batch| {
            let model = || stream.fill(&mut uninit(&stream, batch * 2 * MIB)?.slice_mut(..4), 1);
            model().unwrap();
            stream.capture_in(&pool, model).unwrap()
        });
        let _graphs = Vec::from_iter(graphs);
        let kept = device(0).memory_stats().graph_bytes;
        assert!(kept <= 2 * 64 * MIB, "{}", device(0).memory_snapshot());
    });
}

#[test]
fn an_overwritten_output_is_refused_until_its_graph_runs_again() {
    let (stream, pool) = (new_stream(), device(0).new_graph_pool());
    let earlier = scribbler(&stream, &pool, 9);
    let (later, output) = producer(&stream, &pool, 1);
    let (reader, copy) = stream.capture_with(|| stream.clone_dtod(&output)).unwrap();
    earlier.launch().unwrap();
    assert_err!(
        stream.clone_dtoh(&output),
        Error::Capture(CaptureError::NotLaunchedYet)
    );
    for _ in 0..2 {
        later.launch().unwrap();
        reader.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&output).unwrap(), [1; LEN]);
        earlier.launch().unwrap();
        assert_err!(
            stream.clone_dtoh(&output),
            Error::Capture(CaptureError::Overwritten)
        );
        assert_err!(reader.launch(), Error::Capture(CaptureError::Overwritten));
        assert_eq!(stream.clone_dtoh(&copy).unwrap(), [1; LEN]);
    }
}

#[test]
fn a_graph_spares_the_outputs_that_were_alive_in_its_capture() {
    let (stream, pool) = (new_stream(), device(0).new_graph_pool());
    let (first, output) = producer(&stream, &pool, 1);
    let (second, copy) = stream
        .capture_in(&pool, || stream.clone_dtod(&output))
        .unwrap();
    // Only the second graph still reads the first one's output.
    first.launch().unwrap();
    drop((first, output));
    stream
        .begin_capture_in(&pool, CaptureMode::Relaxed)
        .unwrap();
    stream
        .fill(&mut stream.alloc_zeros(LEN).unwrap(), 9u32)
        .unwrap();
    let third = stream.end_capture().unwrap();
    for graph in [&third, &second, &third] {
        graph.launch().unwrap();
    }
    assert_eq!(stream.clone_dtoh(&copy).unwrap(), [1; LEN]);
}

#[test]
fn overwriting_waits_for_the_outputs_readers_even_once_it_is_dropped() {
    alone(|| {
        let ([stream, reader], _) = warm_streams();
        let mut copy = reader.alloc_zeros(LEN).unwrap();
        for captures_again in [false, true] {
            let pool = device(0).new_graph_pool();
            let earlier = scribbler(&stream, &pool, 9);
            let (later, output) = producer(&stream, &pool, 1);
            later.launch().unwrap();
            stream.synchronize().unwrap();
            let gate = Gate::on(&reader);
            reader.memcpy_dtod(&output, &mut copy).unwrap();
            drop((later, output));
            let _third = captures_again.then(|| scribbler(&stream, &pool, 8));
            earlier.launch().unwrap();
            gate.open_late();
            assert_eq!(stream.clone_dtoh(&copy).unwrap(), [1; LEN]);
        }
    });
}

#[test]
fn a_failed_capture_leaves_its_pool_whole() {
    alone(|| {
        let (stream, pool) = (new_stream(), device(0).new_graph_pool());
        let (graph, mut escaped) = (scribbler(&stream, &pool, 9), None);
        let failed = stream.capture_in(&pool, || {
            escaped = Some(stream.alloc_zeros::<u32>(LEN)?);
            stream.synchronize()
        });
        assert_err!(failed, Error::Capture(_));
        drop(escaped);
        let outside = [(); 4].map(|()| stream.clone_htod(&[1u32; LEN]).unwrap());
        graph.launch().unwrap();
        for buffer in &outside {
            assert_eq!(stream.clone_dtoh(buffer).unwrap(), [1; LEN]);
        }
        drop((graph, pool, outside));
        device(0).trim().unwrap();
        assert_eq!(device(0).memory_stats().reserved_bytes, 0);
    });
}

#[test]
fn a_child_keeps_its_own_memory_and_cannot_come_from_a_pool() {
    let (stream, pool) = (new_stream(), device(0).new_graph_pool());
    let mut builder = stream.graph_builder().unwrap();
    assert_err!(
        builder.child(&scribbler(&stream, &pool, 9), &[]),
        Error::InvalidInput(_)
    );
    let own = stream.capture(|| stream.fill(&mut stream.alloc_zeros(LEN)?, 9u32));
    builder.child(&own.unwrap(), &[]).unwrap();
    let outside = [(); 4].map(|()| stream.clone_htod(&[1u32; LEN]).unwrap());
    builder.build().unwrap().launch().unwrap();
    for buffer in &outside {
        assert_eq!(stream.clone_dtoh(buffer).unwrap(), [1; LEN]);
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn a_pool_serves_one_device() {
    let (stream, pool) = (new_stream(), device(1).new_graph_pool());
    assert_err!(
        stream.capture_in(&pool, || Ok(())),
        Error::WrongDevice { .. }
    );
    assert!(!stream.is_capturing());
}
