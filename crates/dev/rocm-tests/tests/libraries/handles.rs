//! What every library's handle promises.

use std::any::TypeId;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rocm::hip::ErrorKind;
use rocm::prelude::*;

use crate::new_stream;
use crate::subjects::Subject;

fn buffers(x: f32) -> (HipSlice<f32>, HipSlice<f32>) {
    let stream = new_stream();
    (
        stream.clone_htod(&[x; 4]).unwrap(),
        stream.alloc_zeros(4).unwrap(),
    )
}

#[track_caller]
fn assert_ran<S: Subject>(x: f32, y: &HipSlice<f32>) {
    let first = y.stream().clone_dtoh(y).unwrap()[0];
    assert!(
        S::expected(x).map_or(first > 0.0, |expected| first == expected),
        "{first} from {x}"
    );
}

#[track_caller]
fn assert_refused<T>(outcome: rocm::Result<T>, kind: ErrorKind) {
    assert_eq!(outcome.err().map(|error| error.kind()), Some(kind));
}

/// Holds `stream` back long enough for work that ought to wait to overtake. The flag says that it is over.
fn delay(stream: &HipStream) -> Arc<AtomicBool> {
    let is_over = Arc::new(AtomicBool::new(false));
    let flag = is_over.clone();
    let wait = move || {
        thread::sleep(Duration::from_millis(100));
        flag.store(true, SeqCst);
    };
    stream.launch_host_fn(wait).unwrap();
    is_over
}

/// Raw calls leave no trace, so the new stream waits for all of the old.
fn a_new_stream_waits_for_the_old<S: Subject>() {
    let (handle, next) = (S::create(new_stream()).unwrap(), new_stream());
    let (x, mut y) = buffers(3.0);
    let is_over = delay(&handle.stream());
    handle.set_stream(next.clone()).unwrap();
    assert_eq!(handle.stream(), next);
    next.synchronize().unwrap();
    assert!(is_over.load(SeqCst));
    handle.run(&x, &mut y).unwrap();
    assert_ran::<S>(3.0, &y);
}

fn another_devices_stream_is_refused<S: Subject>() {
    let stream = new_stream();
    let handle = S::create(stream.clone()).unwrap();
    let foreign = HipContext::new(1).unwrap().new_stream().unwrap();
    assert_refused(handle.set_stream(foreign), ErrorKind::InvalidInput);
    assert_eq!(handle.stream(), stream);
}

fn queued_work_and_graphs_outlive_it<S: Subject>() {
    let stream = new_stream();
    let handle = S::create(stream.clone()).unwrap();
    let ((x, mut queued), (_, mut replayed)) = (buffers(3.0), buffers(0.0));
    let graph = stream.capture(|| handle.run(&x, &mut replayed)).unwrap();
    delay(&stream);
    handle.run(&x, &mut queued).unwrap();
    drop(handle);
    stream.context().synchronize().unwrap();
    graph.launch().unwrap();
    assert_ran::<S>(3.0, &queued);
    assert_ran::<S>(3.0, &replayed);
    drop(graph);
    stream.context().synchronize().unwrap();
    stream.context().check_err().unwrap();
}

fn its_work_joins_a_capture_of_another_stream<S: Subject>() {
    let (handle, stream) = (S::create(new_stream()).unwrap(), new_stream());
    let (mut x, mut y) = buffers(1.0);
    let graph = stream.capture(|| handle.run(&x, &mut y)).unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [0.0; 4], "it ran at once");
    for value in [2.0, 3.0] {
        stream.fill(&mut x, value).unwrap();
        stream.memset_zeros(&mut y).unwrap();
        graph.launch().unwrap();
        assert_ran::<S>(value, &y);
    }
}

fn what_a_capture_cannot_hold_is_refused<S: Subject>() {
    let stream = new_stream();
    let handle = S::create(stream.context().default_stream()).unwrap();
    let (x, mut y) = buffers(3.0);
    let graph = stream.capture(|| {
        assert_refused(S::create(stream.clone()), ErrorKind::Capture);
        assert_refused(handle.run(&x, &mut y), ErrorKind::Capture);
        stream.fill(&mut y, 9.0)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [9.0; 4]);
}

fn a_host_callback_cannot_use_it<S: Subject>() {
    let (stream, (sender, outcomes)) = (new_stream(), mpsc::channel());
    let (handle, (x, mut y)) = (S::create(stream.clone()).unwrap(), buffers(3.0));
    let calls = move || {
        let another = S::create(handle.stream()).map(drop);
        let _ = sender.send([
            handle.run(&x, &mut y),
            handle.set_stream(handle.stream()),
            another,
        ]);
    };
    stream.launch_host_fn(calls).unwrap();
    for outcome in outcomes.recv().unwrap() {
        assert_refused(outcome, ErrorKind::NotAllowed);
    }
}

fn threads_share_it_and_change_its_stream<S: Subject>() {
    let handle = S::create(new_stream()).unwrap();
    let use_it = |value| {
        let (x, mut y) = buffers(value);
        for _ in 0..10 {
            y.stream().clone().memset_zeros(&mut y).unwrap();
            handle.set_stream(x.stream().clone()).unwrap();
            handle.run(&x, &mut y).unwrap();
            assert_ran::<S>(value, &y);
        }
    };
    thread::scope(|scope| [1.0, 2.0, 3.0].map(|value| drop(scope.spawn(move || use_it(value)))));
}

/// Runs `body` in a process of its own, where every stream has a hardware queue to itself.
fn alone(body: impl FnOnce()) {
    testkit::isolated(&[("GPU_MAX_HW_QUEUES", "24")], body).assert_success();
}

/// Runs `call` while a callback holds up another stream, and checks that it does not wait for that.
#[track_caller]
fn at_once<T>(call: impl FnOnce() -> rocm::Result<T>) -> T {
    let ((open, closed), (verdict, gave_in)) = (mpsc::channel::<()>(), mpsc::channel());
    let hold = move || {
        let outcome = closed.recv_timeout(Duration::from_secs(120));
        let _ = verdict.send(outcome == Err(mpsc::RecvTimeoutError::Timeout));
    };
    let held = new_stream();
    held.launch_host_fn(hold).unwrap();
    let value = call().unwrap();
    drop(open);
    assert!(!gave_in.recv().unwrap(), "it waited for another stream");
    value
}

fn it_waits_for_no_other_stream<S: Subject>() {
    // Their documentation says that creating one waits for the device.
    let waits = [
        TypeId::of::<RocBlas>(),
        TypeId::of::<RocSolver>(),
        TypeId::of::<Comm>(),
        TypeId::of::<crate::subjects::Sparse>(),
    ]
    .contains(&TypeId::of::<S>());
    alone(|| {
        let ((x, mut y), create) = (buffers(3.0), || S::create(new_stream()));
        let handle = if waits {
            create().unwrap()
        } else {
            at_once(create)
        };
        at_once(|| handle.run(&x, &mut y));
        at_once(|| handle.set_stream(new_stream()));
        assert_ran::<S>(3.0, &y);
    });
}

/// Destroying it happens on another thread, at a moment that the program does not choose.
fn its_destruction_spoils_no_capture<S: Subject>() {
    struct Signal(mpsc::Sender<()>);
    impl Drop for Signal {
        fn drop(&mut self) {
            let _ = self.0.send(());
        }
    }
    let (stream, (x, mut y)) = (new_stream(), buffers(3.0));
    let (handle, (sender, destroyed)) = (S::create(new_stream()).unwrap(), mpsc::channel());
    handle.run(&x, &mut y).unwrap();
    stream.context().synchronize().unwrap();
    stream
        .begin_capture(rocm::hip::CaptureMode::Global)
        .unwrap();
    drop(handle);
    drop(rocm::hip::interop::Retained::holding(
        stream.context(),
        Signal(sender),
        1 << 30,
    ));
    let _wakes_the_janitor = new_stream();
    destroyed.recv_timeout(Duration::from_secs(60)).unwrap();
    stream.fill(&mut y, 9.0).unwrap();
    stream.end_capture().unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [9.0; 4]);
    stream.context().check_err().unwrap();
}

/// HIP tells a library that each page of virtual memory is an allocation of its own.
fn its_operands_may_span_pages<S: Subject>() {
    const PAGE: usize = (2 << 20) / size_of::<f32>();
    let stream = new_stream();
    let [mut x, mut y] = [(); 2].map(|()| {
        let mut pages = stream.alloc_growable::<f32>(2 * PAGE).unwrap();
        pages.resize(PAGE + 2).unwrap();
        let seam = pages.slice(PAGE - 2..).address();
        // SAFETY: the slice takes the only owner of these elements, whose zeroing is on its stream.
        unsafe { HipSlice::<f32>::from_foreign(&stream, seam, 4, pages) }
    });
    stream.fill(&mut x, 3.0).unwrap();
    let handle = S::create(stream.clone()).unwrap();
    handle.run(&x, &mut y).unwrap();
    let (ordinary_x, mut ordinary_y) = buffers(3.0);
    let second = S::create(stream.clone()).unwrap();
    second.run(&ordinary_x, &mut ordinary_y).unwrap();
    assert_ran::<S>(3.0, &y);
    assert_eq!(
        stream.clone_dtoh(&y).unwrap(),
        stream.clone_dtoh(&ordinary_y).unwrap()
    );
}

macro_rules! suite {
    ($($(#[$shared:meta])? $library:ident: $subject:ty,)*) => {$(
        mod $library {
            use super::*;

            suite!(@tests [$($shared)?] $subject:
                a_new_stream_waits_for_the_old
                #[testkit::needs(two_gpus)]
                another_devices_stream_is_refused
                queued_work_and_graphs_outlive_it
                its_work_joins_a_capture_of_another_stream
                what_a_capture_cannot_hold_is_refused
                a_host_callback_cannot_use_it
                its_operands_may_span_pages
                threads_share_it_and_change_its_stream
                it_waits_for_no_other_stream
                its_destruction_spoils_no_capture
            );
        }
    )*};
    (@tests $shared:tt $subject:ty: $($(#[$needs:meta])? $test:ident)*) => {$(
        suite!(@test $shared [$($needs)?] $subject: $test);
    )*};
    (@test [$($shared:meta)?] [$($needs:meta)?] $subject:ty: $test:ident) => {
        $(#[$shared])?
        $(#[$needs])?
        #[test]
        fn $test() {
            // No handle can be created while another test captures.
            let _alone = rocm::hip::interop::lock(&ONE_AT_A_TIME);
            super::$test::<$subject>();
        }
    };
}

static ONE_AT_A_TIME: std::sync::Mutex<()> = std::sync::Mutex::new(());

suite! {
    miopen: Miopen,
    rccl: Comm,
    rocblas: RocBlas,
    #[testkit::needs(hipblaslt)]
    hipblaslt: HipBlasLT,
    rocfft: crate::subjects::Fft,
    rocrand: RocRand,
    rocsolver: RocSolver,
    rocsparse: crate::subjects::Sparse,
}
