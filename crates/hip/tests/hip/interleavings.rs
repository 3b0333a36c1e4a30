//! Calls that meet at the worst moment.

use std::ffi::c_void;
use std::sync::mpsc::channel;
use std::thread;
use std::time::Duration;

use hip::{CaptureMode, CaptureStatus, Error, result};

use crate::capture::assert_works;
use crate::support::*;

/// Long enough for another thread to get as far as it can.
fn pause() {
    thread::sleep(Duration::from_millis(200));
}

unsafe extern "C" fn pause_stream(_: *mut c_void) {
    pause();
}

#[test]
fn a_reader_waits_for_a_blocking_write_that_a_capture_began_in_the_middle_of() {
    alone(|| {
        let ([stream, reader], _) = warm_streams();
        assert_works(&stream);
        let mut x = stream.alloc_zeros::<u32>(8).unwrap();
        let ((entered, inside), (read, was_read)) = (channel(), channel::<()>());
        let stream = &stream;
        thread::scope(|scope| {
            scope.spawn(move || {
                inside.recv().unwrap();
                stream.begin_capture(CaptureMode::ThreadLocal).unwrap();
                was_read.iter().for_each(drop);
                stream.end_capture().unwrap();
            });
            let mut work = stream.work();
            let words = work.write(&mut x);
            let write = |raw| {
                entered.send(()).unwrap();
                pause();
                // SAFETY: the function uses no data, and `x` holds eight words.
                unsafe {
                    result::stream::launch_host_fn(raw, Some(pause_stream), std::ptr::null_mut())?;
                    result::memory::set_32_async(words.cast(), 7, 8, raw)
                }
            };
            work.submit_blocking(write).unwrap();
            assert_eq!(reader.clone_dtoh(&x).unwrap(), [7; 8]);
            drop(read);
        });
    });
}

#[test]
fn a_library_may_allocate_in_a_call_that_a_global_capture_begins_in_the_middle_of() {
    alone(|| {
        let [captured, other] = new_streams();
        for blocking in [false, true] {
            let (entered, inside) = channel();
            let allocate = |_| {
                entered.send(()).unwrap();
                pause();
                result::memory::malloc(256).map(drop)
            };
            thread::scope(|scope| {
                let library = scope.spawn(|| match other.work() {
                    work if blocking => work.submit_blocking(allocate),
                    work => work.submit(allocate),
                });
                inside.recv().unwrap();
                captured.begin_capture(CaptureMode::Global).unwrap();
                library.join().unwrap().unwrap();
                assert_eq!(captured.capture_status().unwrap(), CaptureStatus::Active);
                captured.end_capture().unwrap();
            });
        }
    });
}

#[test]
fn an_event_that_moves_while_a_stream_is_about_to_wait_for_it_hides_no_write() {
    alone(|| {
        let ([writer, reader, idle], _) = warm_streams();
        let [mut x, mut copy] = [(); 2].map(|()| reader.alloc_zeros::<u32>(8).unwrap());
        let gate = Gate::on(&writer);
        writer.fill(&mut x, 3).unwrap();
        let event = writer.record_event(None).unwrap();
        let (entered, inside) = channel();
        thread::scope(|scope| {
            scope.spawn(|| {
                let hold_the_stream = |_| {
                    entered.send(()).unwrap();
                    pause();
                    pause();
                    Ok::<_, Error>(())
                };
                reader.work().submit(hold_the_stream).unwrap();
            });
            inside.recv().unwrap();
            scope.spawn(|| reader.wait(&event).unwrap());
            pause();
            event.hip_event();
            event.record(&idle).unwrap();
        });
        reader.memcpy_dtod(&x, &mut copy).unwrap();
        gate.open_late();
        assert_eq!(reader.clone_dtoh(&copy).unwrap(), [3; 8]);
    });
}

#[test]
fn an_upload_inside_captured_work_is_refused() {
    let stream = new_stream();
    let mut x = stream.alloc_zeros::<u32>(1).unwrap();
    let refusal = stream.capture(|| stream.work().submit(|_| stream.memcpy_htod(&[1], &mut x)));
    assert_err!(refusal, Error::InSubmit);
}

#[test]
fn a_reader_does_not_wait_for_a_later_copy_that_hip_makes_on_the_host() {
    type Pinned = hip::PinnedHostSlice<u32>;
    type Transfer = fn(&hip::HipStream, &Pinned, &mut Pinned) -> hip::Result<()>;
    let copies: [Transfer; 5] = [
        |stream, src, dst| stream.memcpy_dtod(src, dst),
        |stream, src, dst| stream.memcpy_2d_dtod(src, dst, hip::CopyRect::new(2, 2)),
        |stream, _, dst| stream.memcpy_htod(&[5; 4], dst),
        |stream, _, dst| stream.fill(dst, 5),
        |stream, src, dst| stream.memcpy_dtoh(src, &mut dst.as_mut_slice()?),
    ];
    alone(|| {
        let ([stream, reader], _) = warm_streams();
        let mut src = device(0).alloc_pinned(4).unwrap();
        src.as_mut_slice().unwrap().fill(5);
        for copy in copies {
            let mut dst = device(0).alloc_pinned(4).unwrap();
            let written = stream.clone_htod(&[1u32; 4]).unwrap();
            let gate = Gate::on(&stream);
            thread::scope(|scope| {
                scope.spawn(|| copy(&stream, &src, &mut dst).unwrap());
                pause();
                assert_eq!(reader.clone_dtoh(&written).unwrap(), [1; 4]);
                drop(gate);
            });
            assert_eq!(*dst.as_slice().unwrap(), [5; 4]);
        }
    });
}
