//! Grids, barriers, and kernels that wait.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use rocm_sim_isa::{CLOCK_HZ, FaultKind};
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{modules, random_words};

static MODULES: LazyLock<Vec<(Config, Module)>> =
    LazyLock::new(|| modules(include_str!("kernels/scheduling.hip")));

#[test]
fn each_thread_of_a_ragged_grid_runs_once() {
    let launch = Launch {
        grid: [10, 11, 7],
        workgroup: [4, 5, 3],
        ..Launch::linear(0, 0)
    };
    let expected: Vec<u32> = (0..770)
        .map(|i| 1 + i % 10 + 100 * (i / 10 % 11) + 10000 * (i / 110))
        .collect();
    for (config, module) in &*MODULES {
        let output = Buffer::new(&[0_u32; 770]);
        module.run("identify", launch, &[&output]).unwrap();
        assert_eq!(output.read::<u32>(), expected, "{config:?}");
    }
}

#[test]
fn a_barrier_waits_for_slow_waves_and_not_for_ended_ones() {
    let values = random_words(8, 256 * 8);
    let mut expected = values.clone();
    expected
        .chunks_mut(256)
        .for_each(|group| group.rotate_left(3 * 67));
    for (config, module) in &*MODULES {
        let buffer = Buffer::new(&values);
        module
            .run("rotate", Launch::linear(384 * 8, 384), &[&buffer])
            .unwrap();
        assert_eq!(buffer.read::<u32>(), expected, "{config:?}");
    }
}

#[test]
fn workgroups_may_wait_for_later_ones() {
    for (config, module) in &*MODULES {
        for (cooperative, workgroups, sleeps) in [(false, 6, 0), (false, 40, 1), (true, 80, 1)] {
            let arrived = Buffer::new(&[0_u32]);
            let size = if cooperative { 1024 } else { 128 };
            let launch = Launch {
                cooperative,
                ..Launch::linear(workgroups * size, size)
            };
            module
                .run("meet", launch, &[&arrived, &Buffer::new(&[sleeps])])
                .unwrap();
            assert_eq!(arrived.read::<u32>(), [workgroups as u32], "{config:?}");
        }
    }
}

#[test]
fn the_clock_runs_no_faster_than_stated() {
    for (config, module) in &*MODULES {
        let start = Instant::now();
        module
            .run(
                "wait",
                Launch::linear(1, 1),
                &[&Buffer::new(&[CLOCK_HZ / 50])],
            )
            .unwrap();
        assert!(
            start.elapsed() >= Duration::from_micros(19_999),
            "{config:?}"
        );
    }
}

#[test]
fn an_endless_kernel_can_be_cancelled() {
    let module = &MODULES[0].1;
    let cancel = AtomicBool::new(false);
    thread::scope(|scope| {
        let launch = Launch {
            cancel: Some(&cancel),
            ..Launch::linear(4096, 64)
        };
        let kernel = scope.spawn(move || module.run("forever", launch, &[&Buffer::new(&[0_u32])]));
        thread::sleep(Duration::from_millis(20));
        cancel.store(true, Ordering::Relaxed);
        assert_eq!(
            kernel.join().unwrap().unwrap_err().kind,
            FaultKind::Cancelled
        );
    });
}
