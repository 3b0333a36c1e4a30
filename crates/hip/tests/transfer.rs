//! `BulkTransfer`, against the stream's own copies.

use std::io::{self, ErrorKind, Read, Write};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use hip::{BulkTransfer, CaptureError, Error, HipContext, HipStream};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

static_assertions::assert_impl_all!(BulkTransfer: Send, Sync);

/// No multiple of any element's size, so chunks cut through elements.
const CHUNK: usize = 1001;

fn new_stream() -> Arc<HipStream> {
    HipContext::new(0).unwrap().new_stream().unwrap()
}

fn small_chunks(stream: &Arc<HipStream>, threads: usize) -> BulkTransfer {
    BulkTransfer::new(stream.clone())
        .threads(NonZeroUsize::new(threads).unwrap())
        .chunk_bytes(NonZeroUsize::new(CHUNK).unwrap())
}

fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    StdRng::seed_from_u64(len as u64).fill(&mut bytes[..]);
    bytes
}

#[track_caller]
fn io_failure(outcome: hip::Result<()>) -> (u64, ErrorKind) {
    match outcome {
        Err(Error::Io { offset, cause, .. }) => (offset, cause.kind()),
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_length_around_a_chunk_arrives_whole_and_nothing_beyond_it() {
    let stream = new_stream();
    for threads in [1, 3] {
        let mut transfer = small_chunks(&stream, threads);
        for len in [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, 11 * CHUNK + 7] {
            let data = random_bytes(len);
            let framed = [&[0; 3][..], &data, &[0; 5]].concat();

            let mut device = stream.alloc_zeros(framed.len()).unwrap();
            transfer
                .memcpy_htod(&data, &mut device.slice_mut(3..))
                .unwrap();
            assert!(stream.clone_dtoh(&device).unwrap() == framed, "{len} up");

            let mut host = vec![0; framed.len()];
            transfer
                .memcpy_dtoh(&device.slice(3..3 + len), &mut host[3..])
                .unwrap();
            assert!(host == framed, "{len} down");

            let mut written = Vec::new();
            transfer
                .write_to(&device.slice(3..3 + len), &mut written)
                .unwrap();
            assert!(written == data, "{len} written");
        }
        assert_eq!(transfer.pinned_bytes(), 2 * threads * CHUNK);
    }
}

#[test]
fn wide_elements_and_elements_of_no_size_make_the_round_trip() {
    let stream = new_stream();
    let mut transfer = small_chunks(&stream, 2);
    let data: Vec<u64> = bytemuck::pod_collect_to_vec(&random_bytes(8000));
    let device = transfer.clone_htod(&data).unwrap();
    assert!(stream.clone_dtoh(&device).unwrap() == data);
    assert!(transfer.clone_dtoh(&device).unwrap() == data);

    let nothing = transfer.clone_htod(&[(); 5]).unwrap();
    assert_eq!(transfer.clone_dtoh(&nothing).unwrap(), [(); 5]);
}

#[test]
fn the_defaults_move_several_huge_pages_and_pin_only_what_they_need() {
    let stream = new_stream();
    let mut transfer = BulkTransfer::new(stream.clone());
    assert_eq!(transfer.pinned_bytes(), 0);
    transfer.clone_htod(&[1u8]).unwrap();
    assert_eq!(transfer.pinned_bytes(), 4 << 20);

    let data = random_bytes((5 << 20) + 3);
    let device = transfer.clone_htod(&data).unwrap();
    assert!(stream.clone_dtoh(&device).unwrap() == data);
    assert!(transfer.clone_dtoh(&device).unwrap() == data);
}

#[test]
fn it_is_ordered_with_the_work_of_other_streams() {
    let (ours, other) = (new_stream(), new_stream());
    let mut transfer = small_chunks(&ours, 3);
    let data = random_bytes(20 * CHUNK);
    let mut device = transfer.clone_htod(&data).unwrap();
    let delay = || {
        other
            .launch_host_fn(|| std::thread::sleep(Duration::from_millis(100)))
            .unwrap()
    };

    delay();
    other.fill(&mut device, 7).unwrap();
    assert!(transfer.clone_dtoh(&device).unwrap() == [7; 20 * CHUNK]);

    delay();
    let before = other.clone_dtod(&device).unwrap();
    transfer.memcpy_htod(&data, &mut device).unwrap();
    assert!(other.clone_dtoh(&device).unwrap() == data);
    assert!(other.clone_dtoh(&before).unwrap() == [7; 20 * CHUNK]);
}

#[test]
fn an_upload_outlives_its_source_and_the_transfer() {
    let stream = new_stream();
    let (mut transfer, mut data) = (small_chunks(&stream, 1), random_bytes(2 * CHUNK));
    let mut device = transfer.clone_htod(&[0; 2 * CHUNK]).unwrap();
    stream
        .launch_host_fn(|| std::thread::sleep(Duration::from_millis(100)))
        .unwrap();
    transfer.memcpy_htod(&data, &mut device).unwrap();
    data.fill(0);
    drop(transfer);
    stream.context().trim().unwrap();
    assert!(stream.clone_dtoh(&device).unwrap() == random_bytes(2 * CHUNK));
}

#[test]
fn progress_rises_to_the_total_in_each_direction() {
    let (sender, receiver) = mpsc::channel();
    let mut transfer =
        small_chunks(&new_stream(), 3).on_progress(move |now| sender.send(now).unwrap());
    let total = 9 * CHUNK + 1;
    let check = || {
        let mut done = 0;
        for now in receiver.try_iter() {
            assert!(
                now.total == total && (1..=CHUNK).contains(&(now.done - done)),
                "{now:?} after {done}"
            );
            done = now.done;
        }
        assert_eq!(done, total);
    };
    let device = transfer.clone_htod(&random_bytes(total)).unwrap();
    check();
    transfer.clone_dtoh(&device).unwrap();
    check();
}

#[test]
fn a_panic_in_the_callback_reaches_the_caller_and_spoils_nothing() {
    let stream = new_stream();
    let mut transfer =
        small_chunks(&stream, 3).on_progress(|now| assert!(now.done < 4 * CHUNK, "enough"));
    let panic = catch_unwind(AssertUnwindSafe(|| {
        transfer.clone_htod(&random_bytes(50 * CHUNK))
    }));
    assert_eq!(panic.unwrap_err().downcast_ref(), Some(&"enough"));

    let data = random_bytes(3 * CHUNK);
    assert!(
        stream
            .clone_dtoh(&transfer.clone_htod(&data).unwrap())
            .unwrap()
            == data
    );
}

#[test]
fn a_file_is_read_from_an_offset_and_one_that_is_too_short_changes_nothing() {
    let stream = new_stream();
    let (mut transfer, data) = (small_chunks(&stream, 3), random_bytes(10 * CHUNK));
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(&data).unwrap();
    let mut device = stream.alloc_zeros::<u8>(data.len() - 13).unwrap();
    transfer.read_file(&file, 13, &mut device).unwrap();
    for offset in [14, u64::MAX] {
        assert_eq!(
            io_failure(transfer.read_file(&file, offset, &mut device)),
            (offset, ErrorKind::UnexpectedEof)
        );
    }
    assert!(stream.clone_dtoh(&device).unwrap() == data[13..]);
}

#[test]
fn a_file_that_shrinks_midway_is_an_error() {
    let stream = new_stream();
    let file = Arc::new(tempfile::tempfile().unwrap());
    file.set_len(50 * CHUNK as u64).unwrap();
    let shrinking = file.clone();
    let mut transfer = small_chunks(&stream, 3).on_progress(move |_| shrinking.set_len(0).unwrap());
    let outcome = transfer.read_file(&file, 0, &mut stream.alloc_zeros::<u8>(50 * CHUNK).unwrap());
    assert_eq!(io_failure(outcome).1, ErrorKind::UnexpectedEof);
}

#[test]
fn a_reader_gives_what_is_needed_and_no_more() {
    let stream = new_stream();
    let (mut transfer, data) = (small_chunks(&stream, 3), random_bytes(7 * CHUNK));
    // The seam makes one read come up short.
    let mut reader = data[..10].chain(&data[10..]);
    let mut device = stream.alloc_zeros::<u32>(CHUNK).unwrap();
    transfer.read_from(&mut reader, &mut device).unwrap();
    assert!(
        bytemuck::cast_slice::<_, u8>(&stream.clone_dtoh(&device).unwrap()) == &data[..4 * CHUNK]
    );

    let outcome = transfer.read_from(&mut reader, &mut device);
    assert_eq!(
        io_failure(outcome),
        (3 * CHUNK as u64, ErrorKind::UnexpectedEof)
    );
}

#[test]
fn a_writer_that_fills_up_is_an_error() {
    let stream = new_stream();
    let device = stream.alloc_zeros::<u8>(5 * CHUNK).unwrap();
    let outcome = small_chunks(&stream, 1).write_to(&device, &mut [0; 2 * CHUNK + 1][..]);
    assert_eq!(
        io_failure(outcome),
        (2 * CHUNK as u64, ErrorKind::WriteZero)
    );
}

#[test]
fn a_short_destination_is_refused() {
    let stream = new_stream();
    let mut transfer = small_chunks(&stream, 2);
    let mut device = stream.alloc_zeros::<u16>(3).unwrap();
    let up = transfer.memcpy_htod(&[1; 4], &mut device);
    assert!(
        matches!(
            up,
            Err(Error::TooShort {
                len: 3,
                needed: 4,
                ..
            })
        ),
        "{up:?}"
    );
    let down = transfer.memcpy_dtoh(&device, &mut [1; 2]);
    assert!(
        matches!(
            down,
            Err(Error::TooShort {
                len: 2,
                needed: 3,
                ..
            })
        ),
        "{down:?}"
    );
}

#[test]
fn a_capture_refuses_it_and_stays_intact() {
    let stream = new_stream();
    let mut transfer = small_chunks(&stream, 2);
    let mut device = stream.alloc_zeros::<u8>(3).unwrap();
    let graph = stream.capture(|| {
        for outcome in [
            transfer.clone_htod(&[1u8]).map(drop),
            transfer.clone_dtoh(&device).map(drop),
            transfer.read_from(io::repeat(1), &mut device),
        ] {
            assert!(
                matches!(outcome, Err(Error::Capture(CaptureError::NotCapturable(_)))),
                "{outcome:?}"
            );
        }
        stream.fill(&mut device, 9)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(transfer.clone_dtoh(&device).unwrap(), [9; 3]);
}
