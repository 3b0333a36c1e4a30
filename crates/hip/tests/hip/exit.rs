//! The end of the process, while other threads are inside HIP.

use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use hip::Error;
use testkit::{exits_cleanly, keep_busy};

use crate::support::*;

fn create_streams() {
    keep_busy(|| device(0).new_stream()?.synchronize());
}

fn capture_graphs() {
    let ([stream], mixer) = warm_streams();
    let [x, mut y, mut z] = [(); 3].map(|()| stream.alloc_zeros::<u32>(64).unwrap());
    keep_busy(move || {
        let graph = stream.capture(|| {
            mix(&*stream.fork()?, &mixer, 1, &x, &mut y)?;
            mix(&stream, &mixer, 2, &x, &mut z)
        })?;
        graph.launch()?;
        drop(graph);
        stream.synchronize()
    });
}

fn allocate() {
    let stream = new_stream();
    keep_busy(move || {
        stream.clone_dtoh(&stream.clone_htod(&[7u8; 4096])?)?;
        drop(stream.context().alloc_pinned::<u8>(4096)?);
        stream.context().trim()
    });
}

fn queue_callbacks() {
    let stream = new_stream();
    keep_busy(move || {
        (0..8).try_for_each(|_| stream.launch_host_fn(thread::yield_now))?;
        pollster::block_on(stream.completion())
    });
}

#[test]
fn main_returns_while_threads_create_streams() {
    exits_cleanly(&[], || (0..3).for_each(|_| create_streams()));
}

#[test]
fn main_returns_while_threads_capture_graphs() {
    exits_cleanly(&[], || (0..3).for_each(|_| capture_graphs()));
}

#[test]
fn main_returns_while_threads_allocate_and_queue_callbacks() {
    exits_cleanly(&[], || {
        (0..2).for_each(|_| allocate());
        (0..2).for_each(|_| queue_callbacks());
    });
}

/// As on a busy host. HIP wakes whoever waits for finished work first, and lets go of that work afterwards.
#[cfg(target_os = "linux")]
#[test]
fn main_returns_while_hips_callback_thread_lags() {
    exits_cleanly(&[], || {
        let yield_to_any_thread = || {
            let lowest = libc::sched_param { sched_priority: 0 };
            // SAFETY: the call reads the record, and changes only this thread's policy.
            let status = unsafe { libc::sched_setscheduler(0, libc::SCHED_IDLE, &lowest) };
            assert_eq!(status, 0);
        };
        // SAFETY: an empty set is all zeros, and the number of a running processor is within it.
        unsafe {
            let mut this_processor = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut this_processor);
            let size = size_of_val(&this_processor);
            assert_eq!(libc::sched_setaffinity(0, size, &this_processor), 0);
        }
        let stream = new_stream();
        stream.launch_host_fn(yield_to_any_thread).unwrap();
        stream.synchronize().unwrap();
        // Work that ends only once the exit is waiting for it.
        let nap = || thread::sleep(Duration::from_millis(30));
        stream.launch_host_fn(nap).unwrap();
    });
}

/// As the thread of a handler for Ctrl-C does.
#[test]
fn a_thread_that_never_used_hip_exits_while_the_others_do() {
    exits_cleanly(&[], || {
        capture_graphs();
        create_streams();
        allocate();
        queue_callbacks();
        let _ = thread::spawn(|| std::process::exit(0)).join();
    });
}

#[test]
fn a_thread_that_waits_for_ever_neither_holds_up_the_exit_nor_changes_its_status() {
    let outcome = testkit::isolated(&[], || {
        let stream = new_stream();
        std::mem::forget(Gate::on(&stream));
        thread::spawn(move || stream.synchronize());
        thread::sleep(Duration::from_millis(50));
        print!("not yet flushed");
        std::process::exit(3);
    });
    assert_eq!(outcome.status.code(), Some(3), "{outcome}");
    outcome.assert_stdout("not yet flushed");
}

#[test]
fn a_thread_may_exit_inside_a_capture_while_another_has_left_one_open() {
    let outcome = testkit::isolated(&[], || {
        let [stream, other, open] = new_streams();
        let (begun, has_begun) = mpsc::channel();
        thread::spawn(move || {
            begun
                .send(open.begin_capture(hip::CaptureMode::Global))
                .unwrap();
            thread::park();
        });
        has_begun.recv().unwrap().unwrap();
        let exit = || {
            other
                .work()
                .submit(|_| -> hip::Result<()> { std::process::exit(3) })
        };
        stream.capture(exit).unwrap();
    });
    assert_eq!(outcome.status.code(), Some(3), "{outcome}");
}

#[test]
fn a_callback_may_exit() {
    let outcome = testkit::isolated(&[], || {
        let stream = new_stream();
        stream.launch_host_fn(|| std::process::exit(3)).unwrap();
        let _ = stream.synchronize();
        thread::park();
    });
    assert_eq!(outcome.status.code(), Some(3), "{outcome}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn an_exit_handler_can_use_hip_and_wait_for_a_thread_that_is_refused() {
    use std::sync::Mutex;

    static REFUSAL: Mutex<Option<mpsc::Receiver<Error>>> = Mutex::new(None);
    extern "C" fn handler() {
        let refusal = REFUSAL.lock().unwrap().take().unwrap().recv().unwrap();
        let devices = hip::result::device::count().unwrap();
        eprintln!("{refusal:?}, with devices: {}", devices > 0);
    }
    let outcome = testkit::isolated(&[], || {
        let (stream, (refused, refusal)) = (new_stream(), mpsc::channel());
        *REFUSAL.lock().unwrap() = Some(refusal);
        // SAFETY: the handler is newer than HIP's, so it runs before them.
        assert_eq!(unsafe { libc::atexit(handler) }, 0);
        thread::spawn(move || {
            let error = std::iter::repeat_with(|| stream.synchronize()).find_map(Result::err);
            refused.send(error.unwrap())
        });
    });
    outcome
        .assert_success()
        .assert_stderr("Exiting, with devices: true");
}
