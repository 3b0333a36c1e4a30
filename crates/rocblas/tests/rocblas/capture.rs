//! What graphs need of a handle. That each operation replays is tested with the operation.

use std::thread;

use hip::{CaptureError, CaptureMode};
use rocblas::*;

use crate::{setup, square};

fn capture_error<T: std::fmt::Debug>(outcome: Result<T>) -> CaptureError {
    match outcome {
        Err(Error::Hip(hip::Error::Capture(error))) => error,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_graph_keeps_the_handle_and_each_workspace_that_it_used() {
    let (stream, blas) = setup();
    blas.set_workspace_size(0).unwrap();
    let (mut x, mut sums) = (
        stream.alloc_zeros::<f32>(9000).unwrap(),
        stream.alloc_zeros::<f32>(2).unwrap(),
    );
    let mut sizes = Vec::new();
    let graph = stream.capture(|| {
        for (mut sum, n) in sums.chunks_mut(1).unwrap().zip([600, 9000]) {
            blas.asum_into(AsumConfig { n, incx: 1 }, &x, &mut sum)?;
            sizes.push(blas.workspace_size()?);
        }
        Ok::<_, Error>(())
    });
    let graph = graph.unwrap();
    assert!(1 < sizes[0] && sizes[0] < sizes[1], "{sizes:?}");
    drop(blas);
    stream.context().synchronize().unwrap();
    stream.context().trim().unwrap();
    for value in [1.0, 2.0] {
        stream.fill(&mut x, value).unwrap();
        graph.launch().unwrap();
        assert_eq!(
            stream.clone_dtoh(&sums).unwrap(),
            [600.0 * value, 9000.0 * value]
        );
    }
}

#[test]
fn what_cannot_be_captured_is_refused_and_the_capture_survives() {
    let (stream, blas) = setup();
    let mut x = stream.clone_htod(&[1.0f32, 2.0]).unwrap();
    let cfg = ScalConfig {
        n: 2,
        alpha: 2.0,
        incx: 1,
    };
    let graph = stream.capture(|| {
        let sum = blas.dot(
            DotConfig {
                n: 2,
                incx: 1,
                incy: 1,
            },
            &x,
            &x,
        );
        assert!(matches!(capture_error(sum), CaptureError::NotCapturable(_)));
        assert_eq!(
            capture_error(RocBlas::new(stream.clone())),
            CaptureError::InProgress
        );
        let outsider =
            thread::scope(|scope| scope.spawn(|| blas.scal(cfg, &mut x)).join().unwrap());
        assert_eq!(capture_error(outsider), CaptureError::OtherThread);
        blas.scal(cfg, &mut x)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [2.0, 4.0]);
}

#[test]
fn the_handle_can_enter_follow_and_leave_a_capture() {
    let (outside, blas) = setup();
    let stream = outside.context().new_stream().unwrap();
    let [mut x, mut y] = [0; 2].map(|_| stream.clone_htod(&[1.0f32]).unwrap());
    let scale = |alpha| ScalConfig {
        n: 1,
        alpha,
        incx: 1,
    };
    blas.scal(scale(2.0), &mut x).unwrap();
    let graph = stream.capture(|| {
        blas.set_stream(stream.clone())?;
        blas.scal(scale(3.0), &mut x)?;
        blas.set_stream(stream.fork()?)?;
        blas.scal(scale(5.0), &mut x)?;
        thread::scope(|scope| {
            scope
                .spawn(|| blas.set_stream(outside.clone()))
                .join()
                .unwrap()
        })?;
        blas.scal(scale(7.0), &mut y)
    });
    let graph = graph.unwrap();
    assert_eq!(
        [
            stream.clone_dtoh(&x).unwrap(),
            stream.clone_dtoh(&y).unwrap()
        ],
        [[2.0], [1.0]],
        "what the capturing thread gives any stream belongs to the graph"
    );
    graph.launch().unwrap();
    assert_eq!(
        [
            stream.clone_dtoh(&x).unwrap(),
            stream.clone_dtoh(&y).unwrap()
        ],
        [[30.0], [7.0]]
    );
}

/// rocBLAS loads its kernels on first use, which a capture in global mode would not survive.
#[test]
fn the_first_calls_of_a_process_can_be_captured() {
    testkit::isolated(&[], || {
        let (stream, blas) = setup();
        let (a, mut c) = (
            stream.clone_htod(&[3.0; 16]).unwrap(),
            stream.alloc_zeros(16).unwrap(),
        );
        stream.begin_capture(CaptureMode::Global).unwrap();
        blas.gemm(square(4), &a, &a, &mut c).unwrap();
        blas.scal(
            ScalConfig {
                n: 16,
                alpha: 0.5,
                incx: 1,
            },
            &mut c,
        )
        .unwrap();
        // SAFETY: takes no arguments.
        hip::result::check("a successful call", unsafe { hip::sys::hipGetLastError() }).unwrap();
        let graph = stream.end_capture().unwrap();
        assert_eq!(stream.clone_dtoh(&c).unwrap(), [0.0; 16]);
        graph.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&c).unwrap(), [18.0; 16]);
    })
    .assert_success();
}
