//! A panic fails every wait of its process, so each test has its own.

use hip::matrix::{Matrix, MatrixLayout};
use hip::{BulkTransfer, CopyRect, Error, ErrorKind, LaunchConfig, take_kernel_panic};

use crate::setup::open;

const SOURCE: &str = include_str!("../kernels/src/panics.rs");

#[test]
fn the_host_gets_the_message_and_the_place() {
    let body = || {
        let (kernels, stream) = open();
        let x = stream.clone_htod(&[-12_i16, 0, 0]).unwrap();
        let matrix = Matrix::zeros(&stream, MatrixLayout::row_major(2, 3)).unwrap();
        let messages = [
            "index out of bounds: the len is 3 but the index is 171",
            "plain",
            "-12 -1.5 odd \"odd\" 0xab true",
            "assertion `left == right` failed: of 171\n  left: -12\n right: 7",
            "it is there",
            "called `Result::unwrap()` on an `Err` value: _",
            "attempt to divide by zero",
            "range end index 171 out of range for slice of length 3",
            "index out of bounds: the matrix is 2 by 3 but the index is (0, 171)",
            "index out of bounds: the block has 100 threads but the rank is 171",
        ];
        let fail = |how| {
            (kernels.fail(&stream, LaunchConfig::new(3, 100), how, 171, &x, &matrix)).unwrap();
            let error = stream.synchronize().unwrap_err();
            let panic = take_kernel_panic().unwrap();
            assert_eq!(error.to_string(), panic.to_string());
            assert_eq!((panic.block, panic.thread), ((1, 0, 0), (71, 0, 0)));
            assert!(
                panic.file.ends_with("tests/kernels/src/panics.rs"),
                "{panic}"
            );
            panic
        };
        for (how, message) in (0..).zip(messages) {
            let panic = fail(how);
            assert_eq!(panic.message, message);
            let line = SOURCE.lines().nth(panic.line as usize - 1).unwrap();
            assert!(
                line.trim_start().starts_with(&format!("{how} =>")),
                "{panic}"
            );
        }
        let long = fail(99).message;
        assert!(long.starts_with("171xxx") && long.ends_with("x…"), "{long}");
    };
    testkit::isolated(&[], body).assert_success();
}

#[test]
fn no_result_reaches_the_host_until_the_panic_is_taken() {
    let body = || {
        let (kernels, stream) = open();
        let (ctx, other) = (stream.context(), stream.context().new_stream().unwrap());
        let x = stream.clone_htod(&[7_u32; 150]).unwrap();
        let mut y = stream.alloc_zeros::<u32>(1 << 19).unwrap();
        let mut pinned = ctx.alloc_pinned::<u32>(8).unwrap();
        let grid = LaunchConfig::new(4, 256);
        (kernels.fail_among_barriers(&stream, grid, &x, y.slice_mut(..1000))).unwrap();
        stream.memcpy_dtoh(&y.slice(..8), &mut pinned).unwrap();
        let event = stream.record_event(None).unwrap();

        let errors = [
            other.clone_dtoh(&y.slice(..8)).err(),
            other.clone_dtoh(&y).err(),
            other
                .memcpy_2d_dtoh(&y, &mut [0; 4], CopyRect::new(2, 2))
                .err(),
            BulkTransfer::new(other.clone()).clone_dtoh(&y).err(),
            pinned.as_slice().err(),
            stream.synchronize().err(),
            stream.is_idle().err(),
            event.synchronize().err(),
            event.is_complete().err(),
            pollster::block_on(stream.completion()).err(),
            ctx.synchronize().err(),
        ];
        let kinds = errors
            .each_ref()
            .map(|error| error.as_ref().map(Error::kind));
        assert_eq!(kinds, [Some(ErrorKind::KernelPanic); 11]);

        assert!(
            take_kernel_panic()
                .unwrap()
                .message
                .contains("the len is 150")
        );
        assert_eq!(take_kernel_panic(), None);
        let row = LaunchConfig::new(1, 75);
        (kernels.fail_among_barriers(&stream, row, &x, y.slice_mut(..150))).unwrap();
        assert_eq!(other.clone_dtoh(&y.slice(..150)).unwrap(), [7; 150]);
        assert!(pinned.as_mut_slice().is_ok());
    };
    testkit::isolated(&[], body).assert_success();
}

#[test]
fn each_launch_of_a_graph_reports_its_own_panic() {
    let body = || {
        let (kernels, stream) = open();
        let mut x = stream.clone_htod(&[7_i16]).unwrap();
        let matrix = Matrix::zeros(&stream, MatrixLayout::row_major(1, 1)).unwrap();
        let launch = || kernels.fail(&stream, LaunchConfig::new(1, 64), 3, 5, &x, &matrix);
        let graph = stream.capture(launch).unwrap();
        for first in [7, 8, 7, 9] {
            stream.fill(&mut x, first).unwrap();
            graph.launch().unwrap();
            assert_eq!(stream.synchronize().is_ok(), first == 7);
            let said =
                take_kernel_panic().map(|panic| panic.message.contains(&format!("left: {first}")));
            assert_eq!(said, (first != 7).then_some(true));
        }
    };
    testkit::isolated(&[], body).assert_success();
}

#[test]
fn another_thread_that_takes_a_panic_does_not_hide_it() {
    let body = || {
        let (kernels, stream) = open();
        let new_stream = || stream.context().new_stream().unwrap();
        let (reader, innocent) = (new_stream(), new_stream());
        let x = stream.clone_htod(&[7_u32; 8]).unwrap();
        let mut y = stream.alloc_zeros::<u32>(9).unwrap();
        let mut pinned = stream.context().alloc_pinned::<u32>(9).unwrap();
        let row = LaunchConfig::new(1, 9);
        let graph = stream.capture(|| kernels.fail_among_barriers(&stream, row, &x, &mut y));
        let graph = graph.unwrap();
        let take = || {
            assert!(stream.context().synchronize().is_err());
            assert!(take_kernel_panic().is_some());
        };
        for way in 0..7 {
            let eight = LaunchConfig::new(1, 8);
            (kernels.fail_among_barriers(&innocent, eight, &x, y.slice_mut(..8))).unwrap();
            innocent.synchronize().unwrap();
            match way {
                0 => graph.launch().unwrap(),
                _ => (kernels.fail_among_barriers(&stream, row, &x, &mut y)).unwrap(),
            }
            if way == 2 {
                stream.memcpy_dtoh(&y, &mut pinned).unwrap();
            }
            let event = stream.record_event(None).unwrap();
            std::thread::scope(|scope| scope.spawn(take).join().unwrap());

            innocent.synchronize().unwrap();
            let wait = || match way {
                0 | 1 => stream.synchronize(),
                2 => pinned.as_slice().map(drop),
                3 => reader.clone_dtoh(&y).map(drop),
                4 => event.synchronize(),
                5 => pollster::block_on(stream.completion()),
                _ => stream.context().synchronize(),
            };
            let error = wait().expect_err(&format!("way {way}"));
            assert!(error.to_string().contains("the len is 8"), "{error}");
            wait().unwrap();
            stream.synchronize().unwrap();
        }
    };
    testkit::isolated(&[], body).assert_success();
}
