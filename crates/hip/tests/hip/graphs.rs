//! Building and changing graphs.

use std::sync::Arc;

use hip::{Error, HipFunction, HipGraph, HipSlice, HipStream, LaunchArgs, LaunchConfig, NodeKind};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const CONFIG: LaunchConfig = LaunchConfig::new(1, 32);

fn mix_args<'a>(
    stream: &'a HipStream,
    mixer: &'a HipFunction,
    salt: u32,
    src: &'a HipSlice<u32>,
    dst: &'a mut HipSlice<u32>,
) -> LaunchArgs<'a> {
    let mut launch = stream.launch_builder(mixer);
    launch.arg(32u32).arg(salt).arg(src).arg(dst);
    launch
}

const SEEDS: u64 = 64;

/// Buffers, and the steps that a graph is to make on them.
struct Drawing {
    stream: Arc<HipStream>,
    mixer: HipFunction,
    buffers: Vec<HipSlice<u32>>,
    /// A salt for `mix`, or else `None` to copy; the source; the destination.
    steps: Vec<(Option<u32>, [usize; 2])>,
}

impl Drawing {
    fn draw(&mut self, rng: &mut StdRng, nodes: usize, depth: u32) -> HipGraph {
        let mut builder = self.stream.graph_builder().unwrap();
        let count = self.buffers.len();
        for _ in 0..nodes {
            // One buffer has many readers.
            let src = if rng.random() {
                0
            } else {
                rng.random_range(0..count)
            };
            let (pair, salt) = (
                [src, (src + rng.random_range(1..count)) % count],
                rng.random(),
            );
            let [src, dst] = self.buffers.get_disjoint_mut(pair).unwrap();
            match rng.random_range(0..8) {
                0 if depth > 0 => {
                    let nodes = rng.random_range(0..4);
                    builder
                        .child(&self.draw(rng, nodes, depth - 1), &[])
                        .unwrap();
                    continue;
                }
                1 => {
                    builder.copy(src, dst, &[]).unwrap();
                    self.steps.push((None, pair));
                    continue;
                }
                2 if depth > 0 => {
                    let captured = self
                        .stream
                        .capture(|| mix(&self.stream, &self.mixer, salt, src, dst));
                    builder.child(&captured.unwrap(), &[])
                }
                // SAFETY: both buffers hold 32 elements.
                _ => unsafe {
                    builder.kernel(
                        &mix_args(&self.stream, &self.mixer, salt, src, dst),
                        CONFIG,
                        &[],
                    )
                },
            }
            .unwrap();
            self.steps.push((Some(salt), pair));
        }
        let graph = builder.build().unwrap();
        assert_eq!(graph.nodes().unwrap().len(), nodes);
        graph
    }
}

fn check_random_graphs(seeds: std::ops::Range<u64>, depth: u32) {
    let ([stream], mixer) = warm_streams();
    for seed in seeds {
        let mut rng = StdRng::seed_from_u64(seed);
        let (count, nodes) = (
            rng.random_range(3..24),
            rng.random_range(2..[12, 60][seed as usize % 2]),
        );
        let buffers = (0..count)
            .map(|_| stream.alloc_zeros(32).unwrap())
            .collect();
        let mut drawing = Drawing {
            stream: stream.clone(),
            mixer: mixer.clone(),
            buffers,
            steps: Vec::new(),
        };
        let graph = drawing.draw(&mut rng, nodes, depth);
        device(0).synchronize().unwrap();

        // No branch may start before the stream's earlier work, or outlast the launch.
        let mut host: Vec<_> = (0..count).map(|_| random_words(rng.random(), 32)).collect();
        for (data, buffer) in host.iter().zip(&mut drawing.buffers) {
            stream.memcpy_htod(data, buffer).unwrap();
        }
        for _ in 0..2 {
            graph.launch().unwrap();
            for &(salt, pair) in &drawing.steps {
                let [src, dst] = host.get_disjoint_mut(pair).unwrap();
                match salt {
                    Some(salt) => mix_on_host(salt, src, dst),
                    None => dst.copy_from_slice(src),
                }
            }
        }
        let read: Vec<_> = drawing
            .buffers
            .iter()
            .map(|buffer| stream.clone_dtoh(buffer).unwrap())
            .collect();
        assert!(read == host, "seed {seed}");
    }
}

#[test]
fn random_graphs_compute_what_their_nodes_would_in_sequence() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "2")], || {
        check_random_graphs(0..SEEDS, 0)
    });
}

#[test]
fn so_do_random_graphs_with_children() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "2")], || {
        check_random_graphs(0..SEEDS / 4, 2)
    });
}

#[test]
fn only_conflicts_and_explicit_dependencies_make_edges() {
    let stream = new_stream();
    let [mut a, mut b, mut c] = [(); 3].map(|()| stream.alloc_zeros::<u32>(4).unwrap());
    let mut builder = stream.graph_builder().unwrap();
    let first = builder.fill(&mut a, 1, &[]).unwrap();
    let copies = [
        builder.copy(&a, &mut b, &[first, first]).unwrap(),
        builder.copy(&a, &mut c, &[]).unwrap(),
    ];
    let last = builder.empty(&copies).unwrap();
    assert_err!(
        stream.graph_builder().unwrap().empty(&[last]),
        Error::InvalidInput(_)
    );
    let graph = builder.build().unwrap();
    assert_eq!(graph.to_dot().unwrap().matches("->").count(), 4);
    assert_eq!(
        [first, copies[0], last].map(|node| node.kind()),
        [NodeKind::Fill, NodeKind::Copy, NodeKind::Empty]
    );
    let nodes = graph.nodes().unwrap();
    assert!(
        [first, copies[0], copies[1], last]
            .iter()
            .all(|node| nodes.contains(node))
    );
}

#[test]
fn changed_arguments_apply_to_later_launches_and_release_the_old_buffers() {
    alone(|| {
        let ([stream], mixer) = warm_streams();
        let (mut sum, mut expected) = (stream.alloc_zeros(32).unwrap(), vec![0; 32]);
        let zeros = stream.alloc_zeros(32).unwrap();
        let mut graph = stream
            .capture(|| mix(&stream, &mixer, 0, &zeros, &mut sum))
            .unwrap();
        graph.launch().unwrap();
        let node = graph.nodes().unwrap()[0];
        assert_eq!(graph.kernel_of(node).unwrap().name(), "mix");
        let batches: Vec<_> = (0..8).map(|seed| random_words(seed, 32)).collect();
        let inputs: Vec<_> = batches
            .iter()
            .map(|batch| stream.clone_htod(batch).unwrap())
            .collect();

        // All launches are still queued when the next change is made.
        let gate = Gate::on(&stream);
        for (salt, (batch, input)) in (1..).zip(batches.iter().zip(inputs)) {
            // SAFETY: both buffers hold 32 elements, and there is no other node.
            unsafe {
                graph.set_kernel_args(
                    node,
                    &mix_args(&stream, &mixer, salt, &input, &mut sum),
                    CONFIG,
                )
            }
            .unwrap();
            graph.launch().unwrap();
            mix_on_host(salt, batch, &mut expected);
        }
        drop((gate, zeros));
        assert_eq!(stream.clone_dtoh(&sum).unwrap(), expected);
        assert_eq!(device(0).memory_stats().live_allocations, 2);
    });
}

#[test]
fn a_change_that_does_not_fit_the_node_is_refused() {
    let (stream, mixer, count) = (
        new_stream(),
        kernel(&device(0), "mix"),
        kernel(&device(0), "count"),
    );
    let (x, mut y) = (
        stream.clone_htod(&[1; 32]).unwrap(),
        stream.alloc_zeros(32).unwrap(),
    );
    let [mut graph, other] = [(); 2].map(|()| {
        stream
            .capture(|| mix(&stream, &mixer, 1, &x, &mut y))
            .unwrap()
    });
    let (node, foreign) = (graph.nodes().unwrap()[0], other.nodes().unwrap()[0]);
    // SAFETY: every change is refused.
    unsafe {
        let good = mix_args(&stream, &mixer, 9, &x, &mut y);
        assert_err!(
            graph.set_kernel_args(foreign, &good, CONFIG),
            Error::InvalidInput(_)
        );
        assert_err!(
            graph.set_kernel_args(node, &good, LaunchConfig::new(0, 32)),
            Error::InvalidInput(_)
        );
        assert_err!(
            graph.set_kernel_args(node, &stream.launch_builder(&count), CONFIG),
            Error::InvalidInput(_)
        );
        assert_err!(
            graph.set_kernel_args(node, &stream.launch_builder(&mixer), CONFIG),
            Error::Launch { .. }
        );
    }
    graph.launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [2; 32]);
}

#[test]
fn many_threads_launch_one_graph() {
    let (stream, mixer, data) = (new_stream(), kernel(&device(0), "mix"), random_words(1, 32));
    let (x, mut y, mut expected) = (
        stream.clone_htod(&data).unwrap(),
        stream.alloc_zeros(32).unwrap(),
        vec![0; 32],
    );
    let graph = stream
        .capture(|| mix(&stream, &mixer, 1, &x, &mut y))
        .unwrap();
    std::thread::scope(|scope| {
        for own in new_streams::<3>() {
            let graph = &graph;
            scope.spawn(move || (0..20).for_each(|_| graph.launch_on(&own).unwrap()));
        }
    });
    (0..60).for_each(|_| mix_on_host(1, &data, &mut expected));
    assert_eq!(stream.clone_dtoh(&y).unwrap(), expected);
}

#[test]
fn a_child_is_a_copy_and_nodes_beside_it_can_be_changed() {
    let (stream, mixer) = (new_stream(), kernel(&device(0), "mix"));
    let (x, mut y) = (
        stream.clone_htod(&[1; 32]).unwrap(),
        stream.alloc_zeros(32).unwrap(),
    );
    let mut child = stream
        .capture(|| mix(&stream, &mixer, 1, &x, &mut y))
        .unwrap();
    let mut builder = stream.graph_builder().unwrap();
    assert_eq!(builder.child(&child, &[]).unwrap().kind(), NodeKind::Child);
    // SAFETY: both buffers hold 32 elements, and the changes name no others.
    let parent = unsafe {
        let node = builder
            .kernel(&mix_args(&stream, &mixer, 2, &x, &mut y), CONFIG, &[])
            .unwrap();
        let mut parent = builder.build().unwrap();
        parent
            .set_kernel_args(node, &mix_args(&stream, &mixer, 3, &x, &mut y), CONFIG)
            .unwrap();
        child
            .set_kernel_args(
                child.nodes().unwrap()[0],
                &mix_args(&stream, &mixer, 4, &x, &mut y),
                CONFIG,
            )
            .unwrap();
        parent
    };
    assert!(parent.hip_graph_exec().is_none() && child.hip_graph_exec().is_some());
    assert!(parent.to_dot().unwrap().contains("->"));
    parent.launch().unwrap();
    child.launch().unwrap();
    let mut expected = [0; 32];
    [1, 3, 4]
        .into_iter()
        .for_each(|salt| mix_on_host(salt, &[1; 32], &mut expected));
    assert_eq!(stream.clone_dtoh(&y).unwrap(), expected);
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    alone(|| {
        let stream = new_stream();
        let mut builder = stream.graph_builder().unwrap();
        let [mut x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<u32>(1).unwrap());
        // Short branches, so that HIP also recurses to launch it.
        let mut last = builder.fill(&mut y, 2, &[]).unwrap();
        for step in 0..30_000 {
            if step < 20 {
                builder.empty(&[last]).unwrap();
            }
            last = builder.empty(&[last]).unwrap();
        }
        builder.fill(&mut x, 1, &[last]).unwrap();
        builder.build().unwrap().launch().unwrap();
        assert_eq!(stream.clone_dtoh(&x).unwrap(), [1]);
        device(0).synchronize().unwrap();
    });
}

#[test]
fn a_node_on_a_global_follows_kernels_that_were_added_before_anyone_held_it() {
    let (stream, one) = (new_stream(), LaunchConfig::new(1, 1));
    for (captured, reads_first) in [(false, false), (false, true), (true, false), (true, true)] {
        let module = module(&device(0));
        let count = module.load_function("count").unwrap();
        let launch = stream.launch_builder(&count);
        let mut seen = stream.alloc_zeros::<u8>(4).unwrap();
        if reads_first {
            module.get_global("step", &stream).unwrap();
        }
        let total = || module.get_global("total", &stream).unwrap();
        let graph = if captured {
            stream.capture(|| {
                let side = stream.fork()?;
                // SAFETY: the kernel touches only its globals.
                unsafe { launch.launch(one) }?;
                side.memcpy_dtod(&total(), &mut seen)
            })
        } else {
            let mut builder = stream.graph_builder().unwrap();
            // SAFETY: as above.
            unsafe { builder.kernel(&launch, one, &[]) }.unwrap();
            builder.copy(&total(), &mut seen, &[]).unwrap();
            builder.build()
        };
        let graph = graph.unwrap();
        // SAFETY: the graph is alive.
        let edges = unsafe { hip::result::graph::edges(graph.hip_graph()) }.unwrap();
        assert_eq!(edges.len(), 1, "one chain: {captured}, {reads_first}");
        graph.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&seen).unwrap(), 6u32.to_ne_bytes());
    }
}

/// HIP gives a graph's branches new streams, which go to the least used of its hardware queues.
#[test]
fn a_branching_graph_runs_where_new_streams_share_the_launching_streams_queue() {
    alone_with(&[("GPU_MAX_HW_QUEUES", "4")], || {
        let streams = Vec::from_iter((0..40).map(|_| new_stream()));
        let [mut x, mut y] = [(); 2].map(|()| streams[0].alloc_zeros::<u32>(1).unwrap());
        streams
            .iter()
            .for_each(|stream| stream.fill(&mut x, 1).unwrap());
        let stream = streams[39].clone();
        let others = streams
            .into_iter()
            .enumerate()
            .filter(|(index, _)| index % 4 != 3);
        let _others = Vec::from_iter(others);
        device(0).synchronize().unwrap();

        let graph = stream.capture(|| {
            stream.fork()?.fill(&mut x, 2)?;
            stream.fill(&mut y, 3)
        });
        let graph = graph.unwrap();
        graph.launch().unwrap();
        assert_eq!(
            [&x, &y].map(|buffer| stream.clone_dtoh(buffer).unwrap()),
            [[2], [3]]
        );
    });
}

/// With more than a few hundred roots or branches, the empty nodes that HIP needs form a tree.
#[test]
fn every_branch_of_a_very_wide_graph_follows_what_it_must() {
    alone(|| {
        let stream = new_stream();
        let mut source = stream.alloc_zeros::<u32>(1).unwrap();
        let mut copies = Vec::from_iter((0..600).map(|_| stream.alloc_zeros::<u32>(1).unwrap()));
        for (value, is_forked) in [(1, false), (2, true)] {
            let mut builder = stream.graph_builder().unwrap();
            if is_forked {
                builder.fill(&mut source, value, &[]).unwrap();
            }
            for copy in &mut copies {
                builder.copy(&source, copy, &[]).unwrap();
            }
            let graph = builder.build().unwrap();
            assert_eq!(graph.nodes().unwrap().len(), 600 + usize::from(is_forked));
            let gate = Gate::on(&stream);
            stream.fill(&mut source, 1).unwrap();
            // HIP may block once a queue is full.
            std::thread::spawn(|| gate.open_late());
            graph.launch().unwrap();
            for copy in &copies {
                assert_eq!(stream.clone_dtoh(copy).unwrap(), [value]);
            }
        }
    });
}

#[test]
fn kernels_before_and_after_a_child_take_new_arguments() {
    let (stream, mixer) = (new_stream(), kernel(&device(0), "mix"));
    let (x, mut y) = (
        stream.clone_htod(&[1u32]).unwrap(),
        stream.alloc_zeros::<u32>(1).unwrap(),
    );
    let child = stream
        .capture(|| mix(&stream, &mixer, 5, &x, &mut y))
        .unwrap();
    let (mut builder, one) = (
        stream.graph_builder().unwrap(),
        hip::LaunchConfig::new(1, 1),
    );
    let mut nodes = Vec::new();
    for place in 0..4 {
        if place == 2 {
            builder.child(&child, &[]).unwrap();
        }
        let mut launch = stream.launch_builder(&mixer);
        launch.arg(1u32).arg(0u32).arg(&x).arg(&mut y);
        // SAFETY: the kernel touches one element of each buffer.
        nodes.push(unsafe { builder.kernel(&launch, one, &[]) }.unwrap());
    }
    let mut graph = builder.build().unwrap();
    for (node, salt) in nodes.into_iter().zip([10u32, 20, 30, 40]) {
        let mut launch = stream.launch_builder(&mixer);
        launch.arg(1u32).arg(salt).arg(&x).arg(&mut y);
        // SAFETY: the buffers are the same.
        unsafe { graph.set_kernel_args(node, &launch, one) }.unwrap();
    }
    graph.launch().unwrap();
    let mut expected = [0];
    for salt in [10, 20, 5, 30, 40] {
        mix_on_host(salt, &[1], &mut expected);
    }
    assert_eq!(stream.clone_dtoh(&y).unwrap(), expected);
}
