//! The handle's state, and its use from several streams and threads.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use hip::{HipContext, HipStream};
use rocblas::*;

use crate::{new_handle, setup, square};

static_assertions::assert_impl_all!(RocBlas: Send, Sync);
static_assertions::assert_impl_all!(Error: Send, Sync);

fn scale(alpha: f32, n: usize) -> ScalConfig<f32> {
    ScalConfig { n, alpha, incx: 1 }
}

/// Holds back the stream until the result is dropped.
fn stall(stream: &HipStream) -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    stream.launch_host_fn(move || _ = released.recv()).unwrap();
    release
}

#[test]
fn safe_calls_neither_follow_nor_change_the_pointer_mode() {
    let (stream, blas) = setup();
    assert_eq!(blas.get_pointer_mode().unwrap(), PointerMode::Host);
    for mode in [PointerMode::Device, PointerMode::Host] {
        blas.set_pointer_mode(mode).unwrap();
        let mut x = stream.clone_htod(&[1.0, -2.0]).unwrap();
        blas.scal(scale(3.0, 2), &mut x).unwrap();
        assert_eq!(blas.get_pointer_mode().unwrap(), mode);
        assert_eq!(blas.asum(AsumConfig { n: 2, incx: 1 }, &x).unwrap(), 9.0);
        assert_eq!(blas.get_pointer_mode().unwrap(), mode);
    }
}

#[test]
fn raw_calls_follow_the_pointer_mode() {
    let (stream, blas) = setup();
    let (alpha, mut x) = (
        stream.clone_htod(&[5.0f32]).unwrap(),
        stream.clone_htod(&[2.0f32]).unwrap(),
    );
    // SAFETY: no other thread has the handle.
    unsafe {
        result::set_pointer_mode(
            blas.handle(),
            sys::rocblas_pointer_mode::rocblas_pointer_mode_device,
        )
    }
    .unwrap();
    blas.scal(scale(3.0, 1), &mut x).unwrap();
    {
        let guard = blas.lock().unwrap();
        let handle = guard.handle();
        let mut work = guard.work();
        let (alpha, x) = (work.read(&alpha), work.write(&mut x));
        // SAFETY: the handle is locked and in device mode, and each buffer holds one element.
        work.submit(|_| unsafe { result::scal(handle, 1, alpha, x, 1) })
            .unwrap();
    }
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [30.0]);
}

#[test]
fn the_atomics_mode_is_kept() {
    let (_, blas) = setup();
    for mode in [AtomicsMode::Allowed, AtomicsMode::NotAllowed] {
        blas.set_atomics_mode(mode).unwrap();
        assert_eq!(blas.atomics_mode().unwrap(), mode);
    }
}

#[test]
fn an_error_names_the_call_and_the_status() {
    let (_, blas) = setup();
    // SAFETY: no other thread has the handle, and rocBLAS checks for null.
    let error = unsafe { result::scal::<f64>(blas.handle(), 1, &2.0, std::ptr::null_mut(), 1) }
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "rocblas_dscal_64 failed with rocblas_status_invalid_pointer"
    );
    assert_eq!(
        error.status(),
        Some(sys::rocblas_status::rocblas_status_invalid_pointer)
    );
}

#[test]
fn degraded_performance_is_no_error() {
    let check = |status| result::check("call", Ok(status));
    assert!(check(sys::rocblas_status::rocblas_status_perf_degraded).is_ok());
    assert!(matches!(
        check(sys::rocblas_status::rocblas_status_not_implemented),
        Err(Error::NotSupported { .. })
    ));
}

#[test]
fn the_workspace_grows_for_safe_calls_only() {
    let (stream, blas) = setup();
    assert!(blas.workspace_size().unwrap() >= 32 << 20);
    blas.set_workspace_size(0).unwrap();
    let (x, mut sum) = (
        stream.clone_htod(&[1.0f32; 5000]).unwrap(),
        stream.alloc_zeros::<f32>(1).unwrap(),
    );
    {
        let guard = blas.lock().unwrap();
        let handle = guard.handle();
        let mut work = guard.work();
        let (x, mut sum) = (work.read(&x), 0.0);
        // SAFETY: the handle is locked and in host mode, and `x` holds 5000 elements.
        let outcome = work.submit(|_| unsafe { result::asum(handle, 5000, x, 1, &raw mut sum) });
        assert!(
            matches!(outcome, Err(Error::OutOfMemory { .. })),
            "{outcome:?}"
        );
    }
    blas.asum_into(AsumConfig { n: 5000, incx: 1 }, &x, &mut sum)
        .unwrap();
    assert_eq!(stream.clone_dtoh(&sum).unwrap(), [5000.0]);
    assert!(blas.workspace_size().unwrap() > 1);
}

#[test]
fn complex_elements_need_only_the_alignment_of_their_parts() {
    let (stream, blas) = setup();
    let (parts, mut out) = (
        stream
            .clone_htod(&[0.0f32, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0, 1.0, 2.0])
            .unwrap(),
        stream.alloc_zeros::<f32>(9).unwrap(),
    );
    let a = parts.slice(1..).transmute::<Complex<f32>>(4).unwrap();
    let mut c = out
        .slice_mut(1..)
        .into_transmuted::<Complex<f32>>(4)
        .unwrap();
    let a = MatrixView::row_major(&a, 2, 2).unwrap();
    blas.matmul_views(
        Complex::ONE,
        a,
        a,
        Complex::ZERO,
        MatrixViewMut::row_major(&mut c, 2, 2).unwrap(),
    )
    .unwrap();
    assert_eq!(stream.clone_dtoh(&c).unwrap(), [Complex::new(-6.0, 8.0); 4]);
}

#[test]
fn threads_share_a_handle_while_its_state_changes() {
    let (stream, blas) = setup();
    let streams = [stream.clone(), stream.context().new_stream().unwrap()];
    thread::scope(|scope| {
        for id in 1..=4u8 {
            let (blas, streams, value) = (&blas, &streams, f32::from(id));
            scope.spawn(move || {
                let own = blas.context().new_stream().unwrap();
                let (a, mut c) = (
                    own.clone_htod(&[value; 64]).unwrap(),
                    own.alloc_zeros(64).unwrap(),
                );
                for round in 0..8 {
                    blas.set_pointer_mode([PointerMode::Host, PointerMode::Device][round % 2])
                        .unwrap();
                    blas.gemm(square(8), &a, &a, &mut c).unwrap();
                    blas.set_stream(streams[(round + usize::from(id)) % 2].clone())
                        .unwrap();
                    blas.scal(scale(0.125, 64), &mut c).unwrap();
                    blas.set_workspace_size(round * 64).unwrap();
                    assert_eq!(
                        blas.asum(AsumConfig { n: 64, incx: 1 }, &c).unwrap(),
                        64.0 * value * value
                    );
                }
            });
        }
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn each_device_has_its_handle_whichever_is_current() {
    let streams = [0, 1].map(|ordinal| HipContext::new(ordinal).unwrap().new_stream().unwrap());
    let handles = streams.each_ref().map(new_handle);
    for (index, (stream, blas)) in streams.iter().zip(&handles).enumerate() {
        let (a, mut c) = (
            stream.clone_htod(&[3.0; 4]).unwrap(),
            stream.alloc_zeros(4).unwrap(),
        );
        streams[1 - index].context().bind_to_thread().unwrap();
        blas.gemm(square(2), &a, &a, &mut c).unwrap();
        assert_eq!(stream.clone_dtoh(&c).unwrap(), [18.0; 4]);
    }
}

/// Alone, since other tests would wait for the stalled device.
#[test]
fn stalled_work_is_ordered_and_outlives_its_owners() {
    testkit::isolated(&[], || {
        let (first, blas) = setup();
        let second = first.context().new_stream().unwrap();
        let [mut x, mut y, mut sum] = [0; 3].map(|_| first.clone_htod(&[1.0f32]).unwrap());
        let cfg = AsumConfig { n: 1, incx: 1 };
        blas.scal(scale(2.0, 1), &mut x).unwrap();
        blas.asum_into(cfg, &x, &mut sum).unwrap();
        first.synchronize().unwrap();

        let stalled = stall(&first);
        blas.scal(scale(3.0, 1), &mut x).unwrap();
        blas.asum_into(cfg, &x, &mut sum).unwrap();
        blas.set_stream(second.clone()).unwrap();
        blas.scal(scale(5.0, 1), &mut y).unwrap();
        drop((blas, x));
        thread::sleep(std::time::Duration::from_millis(200));
        assert!(
            !second.is_idle().unwrap(),
            "the new stream overtook the old"
        );
        drop(stalled);
        assert_eq!(
            [
                second.clone_dtoh(&y).unwrap(),
                second.clone_dtoh(&sum).unwrap()
            ],
            [[5.0], [6.0]]
        );
        first.context().synchronize().unwrap();
        first.context().check_err().unwrap();
    })
    .assert_success();
}

#[test]
fn a_host_callback_gets_an_error_even_while_the_handle_is_locked() {
    let (stream, blas) = setup();
    let (blas, mut x) = (Arc::new(blas), stream.alloc_zeros::<f32>(1).unwrap());
    let (report, reported) = mpsc::channel();
    let (_guard, shared) = (blas.lock().unwrap(), blas.clone());
    stream
        .launch_host_fn(move || report.send(shared.scal(scale(2.0, 1), &mut x)).unwrap())
        .unwrap();
    assert!(matches!(
        reported.recv().unwrap(),
        Err(Error::Hip(hip::Error::InCallback))
    ));
}

/// The first product of a process loads kernels, and its end unloads them.
#[testkit::needs(two_gpus)]
#[test]
fn threads_can_start_together_and_the_process_can_end_with_work_queued() {
    testkit::isolated(&[], || {
        let streams =
            [0, 0, 1, 1].map(|ordinal| HipContext::new(ordinal).unwrap().new_stream().unwrap());
        let (handles, start) = (streams.each_ref().map(new_handle), Barrier::new(4));
        thread::scope(|scope| {
            for (stream, blas) in streams.iter().zip(&handles) {
                let start = &start;
                scope.spawn(move || {
                    let (a, mut c) = (
                        stream.clone_htod(&[3.0; 4096]).unwrap(),
                        stream.alloc_zeros(4096).unwrap(),
                    );
                    start.wait();
                    blas.gemm(square(8), &a, &a, &mut c).unwrap();
                    assert_eq!(stream.clone_dtoh(&c.slice(..64)).unwrap(), [72.0; 64]);
                    (0..8).for_each(|_| blas.gemm(square(64), &a, &a, &mut c).unwrap());
                });
            }
        });
    })
    .assert_success();
}
