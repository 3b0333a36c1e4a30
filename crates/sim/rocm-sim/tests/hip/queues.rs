//! Streams run side by side and in order.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hip_sys::{hipError_t, hipStream_t};
use testkit::isolated;

use crate::support::*;

#[test]
fn a_spinning_kernel_lets_another_stream_release_it() {
    // HIP shares few queues among a process's streams, so this needs them to itself.
    isolated(&[], || {
        let (kernels, flag) = (Kernels::load(), upload(&[0]));
        let (waiting, other) = (new_stream(), new_stream());
        kernels.launch(c"wait_for", waiting, 1, &[flag as u64]);
        assert_eq!(
            status!(hipStreamQuery(waiting)),
            hipError_t::hipErrorNotReady
        );
        kernels.increment(other, flag, 1);
        hip!(hipStreamSynchronize(waiting));
    })
    .assert_success();
}

#[test]
fn a_long_kernel_gets_every_core() {
    isolated(&[], || {
        let cores = thread::available_parallelism().unwrap().get();
        let (kernels, flag) = (Kernels::load(), upload(&[0]));
        let (waiting, other) = (new_stream(), new_stream());
        kernels.launch(c"wait_for", waiting, (cores + 100) * 256, &[flag as u64]);
        // The queue's own thread takes the last core.
        while thread_statuses("rocm-sim-core").len() < cores - 1 {
            thread::sleep(Duration::from_millis(1));
        }
        kernels.increment(other, flag, 1);
        hip!(hipStreamSynchronize(waiting));
    })
    .assert_success();
}

#[test]
fn a_stream_can_wait_for_a_value_in_a_signal() {
    isolated(&[], || {
        let (waiting, other) = (new_stream(), new_stream());
        let signal = get!(hipExtMallocWithFlags(8, hip_sys::hipMallocSignalMemory));
        hip!(hipStreamWaitValue64(
            waiting,
            signal,
            42,
            hip_sys::hipStreamWaitValueEq,
            u64::MAX
        ));
        assert_eq!(
            status!(hipStreamQuery(waiting)),
            hipError_t::hipErrorNotReady
        );
        hip!(hipStreamWriteValue64(other, signal, 42, 0));
        hip!(hipStreamSynchronize(waiting));
    })
    .assert_success();
}

#[test]
fn the_ring_of_packets_wraps_around() {
    isolated(&[("ROC_AQL_QUEUE_SIZE", "64")], || {
        let (kernels, counter) = (Kernels::load(), upload(&[0]));
        (0..1000).for_each(|_| kernels.increment(NULL_STREAM, counter, 1));
        assert_eq!(download(counter, 1), [1000]);
    })
    .assert_success();
}

#[test]
fn callbacks_run_in_stream_order_and_events_time_them() {
    extern "C" fn pause(sender: Address) {
        thread::sleep(Duration::from_millis(20));
        // SAFETY: the test leaks a sender for this.
        unsafe { &*sender.cast::<mpsc::Sender<()>>() }
            .send(())
            .unwrap();
    }
    let (sender, receiver) = mpsc::channel::<()>();
    let (stream, start, end) = (new_stream(), get!(hipEventCreate()), get!(hipEventCreate()));
    hip!(hipEventRecord(start, stream));
    hip!(hipLaunchHostFunc(
        stream,
        Some(pause),
        Box::into_raw(Box::new(sender)).cast()
    ));
    hip!(hipEventRecord(end, stream));
    hip!(hipEventSynchronize(end));
    receiver.try_recv().unwrap();
    let milliseconds: f32 = get!(hipEventElapsedTime(start, end));
    assert!((20.0..300_000.0).contains(&milliseconds), "{milliseconds}");
}

#[test]
fn kernels_print() {
    isolated(&[], || {
        Kernels::load().launch(c"greet", NULL_STREAM, 40, &[12_345_678_901]);
        hip!(hipDeviceSynchronize());
    })
    .assert_success()
    .assert_stdout("thread 0 says 12345678901\n")
    .assert_stdout("thread 39 says 12345678901\n");
}

#[test]
fn a_cooperative_grid_meets() {
    let words = random_words(16);
    let mut address = upload(&words);
    let (rotate, mut arguments) = (
        Kernels::load().function(c"rotate"),
        [(&raw mut address).cast()],
    );
    hip!(hipModuleLaunchCooperativeKernel(
        rotate,
        8,
        1,
        1,
        64,
        1,
        1,
        0,
        NULL_STREAM,
        arguments.as_mut_ptr()
    ));
    let mut expected = incremented(&words[..8]);
    expected.rotate_left(1);
    assert_eq!(download(address, 16)[8..], expected);
}

/// How often of 200 times a copy on one stream misses the write that another queued before it.
fn stale_reads([writer, reader]: [hipStream_t; 2], ordered: bool) -> usize {
    let kernels = Kernels::load();
    let (counter, seen, event) = (upload(&[0]), upload(&[0]), get!(hipEventCreate()));
    let stale = (1..=200).filter(|&count| {
        kernels.increment(writer, counter, 1);
        if ordered {
            hip!(hipEventRecord(event, writer));
            hip!(hipStreamWaitEvent(reader, event, 0));
        }
        hip!(hipMemcpyAsync(seen, counter, 4, ANY_DIRECTION, reader));
        hip!(hipDeviceSynchronize());
        download(seen, 1) != [count]
    });
    stale.count()
}

#[test]
fn random_delays_expose_a_missing_wait_and_respect_a_present_one() {
    isolated(&[("ROCM_SIM_DELAY_SEED", "1")], || {
        let streams = [new_stream(), new_stream()];
        assert_eq!(stale_reads(streams, true), 0);
        assert_ne!(stale_reads(streams, false), 0);
    })
    .assert_success();
}
