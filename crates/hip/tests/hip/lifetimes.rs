//! Anything may be dropped or forgotten, in any order and on any thread, while work is queued.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use hip::HipSlice;
use hip::interop::Retained;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const LEN: usize = 64;

type Owners = Vec<Box<dyn Any + Send>>;

/// Queues work behind a gate, and returns all that it uses, its output and what that should be.
fn queue_work(seed: u64) -> (Gate, Owners, HipSlice<u32>, Vec<u32>) {
    let ([first, second, keeper], mixer) = warm_streams();
    let (a, b) = (random_words(seed, LEN), random_words(!seed, LEN));
    let mut pinned = device(0).alloc_pinned::<u32>(LEN).unwrap();
    pinned.as_mut_slice().unwrap().copy_from_slice(&b);
    let (x, mut y) = (
        first.clone_htod(&a).unwrap(),
        second.alloc_zeros(LEN).unwrap(),
    );
    let mut output = keeper.alloc_zeros(LEN).unwrap();
    let graph = second
        .capture(|| mix(&second, &mixer, 2, &y, &mut output))
        .unwrap();
    graph.upload().unwrap();

    let gate = Gate::on(&first);
    first.memcpy_htod(&pinned, &mut y).unwrap();
    mix(&first, &mixer, 1, &x, &mut y).unwrap();
    let event = first.record_event(None).unwrap();
    second.wait(&event).unwrap();
    graph.launch().unwrap();

    let (mut mixed, mut expected) = (b, vec![0; LEN]);
    mix_on_host(1, &a, &mut mixed);
    mix_on_host(2, &mixed, &mut expected);
    let owners: Owners = vec![
        Box::new(mixer.module().clone()),
        Box::new(mixer),
        Box::new(first),
        Box::new(second),
        Box::new(pinned),
        Box::new(x),
        Box::new(y),
        Box::new(graph),
        Box::new(event),
    ];
    (gate, owners, output, expected)
}

fn dispose_at_random(seeds: std::ops::Range<u64>) {
    let scribbler = new_stream();
    for seed in seeds {
        let mut rng = StdRng::seed_from_u64(seed);
        let (gate, mut owners, output, expected) = queue_work(seed);
        owners.shuffle(&mut rng);
        for owner in owners {
            match rng.random_range(0..8) {
                0 => std::mem::forget(owner),
                1..4 => thread::spawn(move || drop(owner)).join().unwrap(),
                _ => drop(owner),
            }
        }
        // Whatever memory was released too soon is overwritten.
        let _scribbles: Vec<_> = (0..8)
            .map(|_| scribbler.clone_htod(&[u32::MAX; LEN]).unwrap())
            .collect();
        gate.open_late();
        assert_eq!(
            scribbler.clone_dtoh(&output).unwrap(),
            expected,
            "seed {seed}"
        );
        drop(output);
        device(0).synchronize().unwrap();
        device(0).check_err().unwrap();
    }
}

#[test]
fn owners_are_dropped_or_forgotten_in_any_order() {
    alone(|| dispose_at_random(0..8));
}

#[test]
fn owners_are_dropped_or_forgotten_in_any_order_without_the_cache() {
    alone_with(&[("ROCM_RS_NO_CACHE", "1")], || dispose_at_random(8..16));
}

#[test]
fn owners_are_dropped_inside_a_callback() {
    alone(|| {
        let other = new_stream();
        let (gate, owners, output, expected) = queue_work(1);
        other.launch_host_fn(move || drop(owners)).unwrap();
        drop(gate);
        assert_eq!(other.clone_dtoh(&output).unwrap(), expected);
        device(0).synchronize().unwrap();
        device(0).check_err().unwrap();
    });
}

#[test]
fn the_process_exits_cleanly_with_owners_in_thread_locals() {
    thread_local! {
        static OWNERS: std::cell::RefCell<Owners> = Default::default();
    }
    alone(|| {
        // Touched first, so that it is destroyed after HIP's own thread-local state.
        OWNERS.set(Vec::new());
        let (gate, owners, output, _) = queue_work(1);
        OWNERS.set(owners);
        drop(gate);
        output.stream().clone_dtoh(&output).unwrap();
    });
}

struct SetOnDrop(Arc<AtomicBool>);

impl Drop for SetOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
fn a_retained_value_outlives_its_work_and_its_graphs() {
    alone(|| {
        let ([stream, other], _) = warm_streams();
        let dropped = Arc::new(AtomicBool::new(false));
        let value = Retained::new(&device(0), SetOnDrop(dropped.clone()));
        let mut x = stream.alloc_zeros::<u8>(1).unwrap();
        let graph = stream.capture(|| {
            let mut work = stream.work();
            work.keep(&value);
            work.submit(|_| Ok::<_, hip::Error>(()))?;
            stream.memset_zeros(&mut x)
        });
        drop(value);
        device(0).synchronize().unwrap();
        assert!(!dropped.load(Ordering::SeqCst), "the graph holds it");

        let gate = Gate::on(&stream);
        graph.unwrap().launch().unwrap();
        other.synchronize().unwrap();
        assert!(!dropped.load(Ordering::SeqCst), "the launch holds it");
        drop(gate);
        stream.synchronize().unwrap();
        assert!(dropped.load(Ordering::SeqCst));
    });
}

#[test]
fn a_foreign_owner_is_dropped_after_the_last_work() {
    alone(|| {
        let ([stream, other], _) = warm_streams();
        let (dropped, memory) = (
            Arc::new(AtomicBool::new(false)),
            stream.alloc_zeros::<u32>(4).unwrap(),
        );
        // SAFETY: `memory` outlives the work, and is not used until that has finished.
        let mut foreign = unsafe {
            HipSlice::<u32>::from_foreign(&stream, memory.address(), 4, SetOnDrop(dropped.clone()))
        };
        let gate = Gate::on(&stream);
        stream.fill(&mut foreign, 3).unwrap();
        drop(foreign.into_raw().unwrap_err().into_inner());
        other.synchronize().unwrap();
        assert!(!dropped.load(Ordering::SeqCst));
        drop(gate);
        device(0).synchronize().unwrap();
        assert!(dropped.load(Ordering::SeqCst));
        assert_eq!(stream.clone_dtoh(&memory).unwrap(), [3; 4]);
    });
}

#[test]
fn a_program_that_never_synchronises_does_not_pile_up_dropped_objects() {
    alone(|| {
        let dropped = Arc::new(AtomicBool::new(false));
        drop(Retained::new(&device(0), SetOnDrop(dropped.clone())));
        let stream = new_stream();
        (0..64).for_each(|_| drop(stream.graph_builder().unwrap()));
        eventually("the value is dropped", || dropped.load(Ordering::SeqCst));
    });
}

#[test]
fn the_process_can_exit_right_after_a_graph_is_destroyed() {
    alone(|| {
        let stream = new_stream();
        let mut buffers = [(); 5].map(|()| stream.alloc_zeros::<u32>(8).unwrap());
        let mut builder = stream.graph_builder().unwrap();
        for buffer in &mut buffers {
            builder.fill(buffer, 1, &[]).unwrap();
        }
        let graph = builder.build().unwrap();
        (0..3).for_each(|_| graph.launch().unwrap());
        drop(graph);
        assert_eq!(stream.clone_dtoh(&buffers[4]).unwrap(), [1; 8]);
        stream.synchronize().unwrap();
    });
}
