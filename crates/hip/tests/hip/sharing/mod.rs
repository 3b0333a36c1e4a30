//! Buffers and events between real processes.

mod peer;

use std::sync::Arc;
use std::time::Duration;

use hip::{
    AllocationMode, CaptureError, Error, HipStream, Pod, SharedBuffer, SharedEvent, SharedHandle,
    SharingError,
};

use self::peer::{Peer, pair, pair_with};
use crate::support::{
    Gate, assert_err, device, eventually, mix, mix_on_host, new_stream, new_streams, random_words,
    warm_streams,
};

fn import<T: Pod>(stream: &HipStream, handle: SharedHandle) -> hip::Result<SharedBuffer<T>> {
    // SAFETY: the processes of each test take turns.
    unsafe { stream.import_buffer(handle) }
}

fn import_event(handle: SharedHandle) -> hip::Result<SharedEvent> {
    // SAFETY: nothing but the crate touches the file.
    unsafe { device(0).import_event(handle) }
}

fn export<T: Pod>(stream: &HipStream, values: &[T]) -> SharedBuffer<T> {
    stream.clone_htod(values).unwrap().export().unwrap()
}

/// Streams that are past their first use, which may wait for the device. No kernel is compiled.
fn used_streams<const N: usize>() -> [Arc<HipStream>; N] {
    new_streams().map(|stream| {
        let zeros = stream.alloc_zeros::<u32>(64).unwrap();
        stream
            .clone_dtoh(&stream.clone_dtod(&zeros).unwrap())
            .unwrap();
        stream
    })
}

fn file_of(handle: SharedHandle) -> std::path::PathBuf {
    let name = String::from_utf8(handle.to_bytes()[8..24].to_vec()).unwrap();
    format!("/dev/shm/rocm-rs-{name}").into()
}

#[test]
fn buffers_at_any_offset_of_an_allocation_are_read_and_written() {
    const PARTS: [(usize, usize); 4] = [(0, 5), (77, 1000), (300_001, 9), (310_000, 0)];
    let all = random_words(1, 310_000);
    pair(
        |child| {
            let stream = new_stream();
            let whole = stream.clone_htod(&all).unwrap();
            let mut parts = PARTS.map(|(start, len)| {
                let address = whole.address().byte_add(4 * start);
                // SAFETY: the parts are disjoint, and `whole` outlives them and is not used meanwhile.
                let part = unsafe { hip::HipSlice::<u32>::from_foreign(&stream, address, len, ()) };
                part.export().unwrap()
            });
            parts.iter().for_each(|part| child.send(part.handle()));
            child.hear("written");
            parts
                .iter_mut()
                .for_each(|part| part.acquire(&stream).unwrap());
            let mut expected = all.clone();
            for (start, len) in PARTS {
                expected[start..start + len].fill(start as u32);
            }
            assert!(stream.clone_dtoh(&whole).unwrap() == expected);
        },
        |parent| {
            let stream = new_stream();
            let parts = PARTS.map(|(start, len)| {
                let mut part = import::<u32>(&stream, parent.receive()).unwrap();
                assert_eq!(stream.clone_dtoh(&part).unwrap(), all[start..start + len]);
                stream.fill(&mut part, start as u32).unwrap();
                part.publish(&stream).unwrap();
                part
            });
            // The segment is mapped once.
            assert_eq!(parts[1].address(), parts[0].address().byte_add(4 * 77));
            parent.say("written");
        },
    );
}

#[test]
fn neighbours_from_the_allocator_keep_their_own_contents() {
    let contents = |index: usize| random_words(index as u64, 1 + 1500 * index);
    pair(
        |child| {
            let stream = new_stream();
            let buffers = Vec::from_iter((0..6).map(|index| export(&stream, &contents(index))));
            buffers
                .iter()
                .for_each(|buffer| child.send(buffer.handle()));
            child.join();
        },
        |parent| {
            let stream = new_stream();
            for index in 0..6 {
                let buffer = import::<u32>(&stream, parent.receive()).unwrap();
                assert_eq!(stream.clone_dtoh(&buffer).unwrap(), contents(index));
                // Closes the segment, so that the next import opens it again.
                drop(buffer);
                device(0).trim().unwrap();
            }
            device(0).check_err().unwrap();
        },
    );
}

#[test]
fn an_import_waits_for_work_that_was_queued_before_the_export() {
    pair(
        |child| {
            let [own, other] = used_streams();
            let mut buffer = own.alloc_zeros::<u32>(64).unwrap();
            child.hear("warm");
            let (gate, (queued, heard)) = (Gate::on(&other), std::sync::mpsc::channel());
            // A driver whose export waits for the device is not held up for ever.
            let opener = std::thread::spawn(move || {
                let _ = heard.recv_timeout(Duration::from_secs(10));
                gate.open_late();
            });
            other.fill(&mut buffer, 9).unwrap();
            let buffer = buffer.export().unwrap();
            child.send(buffer.handle());
            child.hear("queued");
            let _ = queued.send(());
            opener.join().unwrap();
            child.join();
        },
        |parent| {
            let [importer, reader] = used_streams();
            parent.say("warm");
            let buffer = import::<u32>(&importer, parent.receive()).unwrap();
            let copy = reader.clone_dtod(&buffer).unwrap();
            parent.say("queued");
            assert_eq!(reader.clone_dtoh(&copy).unwrap(), [9; 64]);
        },
    );
}

/// HIP's own events between processes fail at the 33rd.
#[test]
fn processes_take_many_turns_without_waiting_on_the_host() {
    const TURNS: u32 = 40;
    let input = random_words(2, 96);
    let take_turns = |peer: &mut Peer, buffer: &mut SharedBuffer<u32>, parity| {
        let ([signals, work], mixer) = warm_streams();
        let input = work.clone_htod(&input).unwrap();
        for turn in 0..TURNS {
            peer.hear("yours");
            buffer.acquire(&signals).unwrap();
            if turn % 8 == 0 {
                let pause = || std::thread::sleep(Duration::from_millis(20));
                work.launch_host_fn(pause).unwrap();
            }
            mix(&work, &mixer, 2 * turn + parity, &input, buffer).unwrap();
            buffer.publish(&signals).unwrap();
            peer.say("yours");
        }
    };
    pair(
        |child| {
            let stream = new_stream();
            let mut buffer = export(&stream, &[0u32; 96]);
            child.send(buffer.handle());
            child.say("yours");
            take_turns(child, &mut buffer, 1);
            let mut expected = [0; 96];
            (0..2 * TURNS).for_each(|salt| mix_on_host(salt, &input, &mut expected));
            assert_eq!(stream.clone_dtoh(&buffer).unwrap(), expected);
            child.say("done");
        },
        |parent| {
            let mut buffer = import(&new_stream(), parent.receive()).unwrap();
            take_turns(parent, &mut buffer, 0);
            parent.hear("yours");
            parent.hear("done");
        },
    );
}

#[test]
fn an_event_orders_streams_and_hosts_in_both_directions() {
    let record_late = |peer: &mut Peer, event: &SharedEvent| {
        let [first, second] = used_streams();
        peer.hear("ready");
        let gate = Gate::on(&first);
        event.record(&first).unwrap();
        // It must not stand in for the recording that is held up.
        event.record(&second).unwrap();
        peer.say("recorded");
        peer.hear("waiting");
        gate.open_late();
        event.synchronize().unwrap();
    };
    let wait = |peer: &mut Peer, event: &SharedEvent| {
        let [stream] = used_streams();
        assert!(event.is_complete().unwrap());
        peer.say("ready");
        peer.hear("recorded");
        stream.wait_shared(event).unwrap();
        std::thread::sleep(Duration::from_millis(50));
        assert!(!event.is_complete().unwrap() && !stream.is_idle().unwrap());
        peer.say("waiting");
        stream.synchronize().unwrap();
        assert!(event.is_complete().unwrap());
    };
    pair(
        |child| {
            let event = device(0).new_shared_event().unwrap();
            child.send(event.handle());
            record_late(child, &event);
            wait(child, &event);
        },
        |parent| {
            let event = import_event(parent.receive()).unwrap();
            wait(parent, &event);
            record_late(parent, &event);
        },
    );
}

#[test]
fn every_truncated_or_garbled_handle_is_refused() {
    let bytes = device(0).new_shared_event().unwrap().handle().to_bytes();
    let refuse = |bytes: &[u8]| {
        assert_err!(
            SharedHandle::from_bytes(bytes),
            Error::Sharing(SharingError::Malformed(_))
        );
    };
    (0..bytes.len()).for_each(|len| refuse(&bytes[..len]));
    refuse(&[&bytes[..], &[0]].concat());
    for bit in 0..8 * bytes.len() {
        let mut garbled = bytes;
        garbled[bit / 8] ^= 1 << (bit % 8);
        refuse(&garbled);
    }
}

#[test]
fn an_import_that_does_not_fit_names_the_cause() {
    pair(
        |child| {
            let stream = new_stream();
            let (buffer, event) = (
                export(&stream, &[1u32, 2]),
                device(0).new_shared_event().unwrap(),
            );
            assert_err!(
                import::<u32>(&stream, buffer.handle()),
                Error::Sharing(SharingError::SameProcess)
            );
            assert_err!(
                import_event(event.handle()),
                Error::Sharing(SharingError::SameProcess)
            );
            let dropped = [
                export(&stream, &[3u32]).handle(),
                device(0).new_shared_event().unwrap().handle(),
            ];
            assert!(file_of(buffer.handle()).exists() && !file_of(dropped[0]).exists());
            for handle in [buffer.handle(), event.handle(), dropped[0], dropped[1]] {
                child.send(handle);
            }
            child.join();
        },
        |parent| {
            let stream = new_stream();
            let [buffer, event, dropped_buffer, dropped_event] = [(); 4].map(|()| parent.receive());
            assert_eq!(
                import::<f32>(&stream, buffer).unwrap_err().to_string(),
                "the handle stands for a buffer of `u32` (size 4, alignment 4), but a buffer of `f32` \
                 (size 4, alignment 4) was asked for"
            );
            assert_err!(
                import::<u32>(&stream, event),
                Error::Sharing(SharingError::WrongType { .. })
            );
            assert_err!(
                import_event(buffer),
                Error::Sharing(SharingError::WrongType { .. })
            );
            assert_err!(
                import::<u32>(&stream, dropped_buffer),
                Error::Sharing(SharingError::Gone)
            );
            assert_err!(
                import_event(dropped_event),
                Error::Sharing(SharingError::Gone)
            );

            let mut first = import::<u32>(&stream, buffer).unwrap();
            assert_err!(
                import::<u32>(&stream, buffer),
                Error::Sharing(SharingError::AlreadyImported)
            );
            // The next import comes after this one's work, though nothing was published.
            let pause = || std::thread::sleep(Duration::from_millis(100));
            stream.launch_host_fn(pause).unwrap();
            stream.fill(&mut first, 5).unwrap();
            drop(first);
            let other = new_stream();
            let second = import::<u32>(&other, buffer).unwrap();
            assert_eq!(other.clone_dtoh(&second).unwrap(), [5, 5]);
        },
    );
}

#[testkit::needs(two_gpus)]
#[test]
fn a_buffer_stays_on_its_gpu_and_an_event_serves_any() {
    pair(
        |child| {
            let stream = device(1).new_stream().unwrap();
            let (buffer, event) = (
                export(&stream, &[4u8; 3]),
                device(1).new_shared_event().unwrap(),
            );
            assert_err!(event.record(&new_stream()), Error::WrongDevice { .. });
            event.record(&stream).unwrap();
            child.send(buffer.handle());
            child.send(event.handle());
            child.join();
        },
        |parent| {
            let (near, far) = (new_stream(), device(1).new_stream().unwrap());
            let (buffer, event) = (parent.receive(), parent.receive());
            assert_err!(
                import::<u8>(&near, buffer),
                Error::Sharing(SharingError::WrongDevice { .. })
            );
            let buffer = import::<u8>(&far, buffer).unwrap();
            assert_eq!(far.clone_dtoh(&buffer).unwrap(), [4; 3]);
            assert_err!(near.clone_dtod(&buffer), Error::InvalidInput(_));
            near.wait_shared(&import_event(event).unwrap()).unwrap();
            near.synchronize().unwrap();
        },
    );
}

#[test]
fn dropped_memory_is_reused_only_after_the_importer_has_let_go() {
    const LEN: usize = 1 << 16;
    pair(
        |child| {
            let (context, stream) = (device(0), new_stream());
            for is_killed in [false, true] {
                let buffer = export(&stream, &[7u32; LEN]);
                child.send(buffer.handle());
                child.hear("imported");
                drop(buffer);
                context.trim().unwrap();
                assert!(context.memory_stats().allocated_bytes >= 4 * LEN);
                let next = stream.alloc_zeros::<u32>(LEN).unwrap();
                stream.synchronize().unwrap();
                child.say("dropped");
                child.hear("written");
                assert!(stream.clone_dtoh(&next).unwrap() == [0; LEN]);
                drop(next);
                match is_killed {
                    true => child.kill(),
                    false => child.say("let go"),
                }
                eventually("the memory is freed", || {
                    context.memory_stats().allocated_bytes == 0
                });
            }
        },
        |parent| loop {
            let stream = new_stream();
            let mut buffer = import::<u32>(&stream, parent.receive()).unwrap();
            parent.say("imported");
            parent.hear("dropped");
            assert!(stream.clone_dtoh(&buffer).unwrap() == [7; LEN]);
            stream.fill(&mut buffer, 1).unwrap();
            stream.synchronize().unwrap();
            parent.say("written");
            parent.hear("let go");
            // Nothing else is called, and yet the exporter gets its memory back.
            drop(buffer);
        },
    );
}

#[test]
fn a_killed_exporter_is_reported_and_frees_the_streams_that_waited() {
    pair(
        |child| {
            let [stream] = used_streams();
            let [event, late_buffer, late_event] = [(); 3].map(|()| child.receive());
            let event = import_event(event).unwrap();
            stream.wait_shared(&event).unwrap();
            child.kill();
            assert!(!stream.is_idle().unwrap());
            assert_err!(event.synchronize(), Error::Sharing(SharingError::Abandoned));
            stream.synchronize().unwrap();
            assert_err!(event.is_complete(), Error::Sharing(SharingError::Abandoned));
            assert_err!(
                stream.wait_shared(&event),
                Error::Sharing(SharingError::Abandoned)
            );

            assert_err!(
                import::<u8>(&stream, late_buffer),
                Error::Sharing(SharingError::Gone)
            );
            // A process's first export clears away what the dead have left.
            let _own = device(0).new_shared_event().unwrap();
            assert!(!file_of(late_event).exists() && !file_of(event.handle()).exists());
        },
        |parent| {
            let stream = new_stream();
            let buffer = export(&stream, &[1u8]);
            let [event, other] = [(); 2].map(|()| device(0).new_shared_event().unwrap());
            let _gate = Gate::on(&stream);
            event.record(&stream).unwrap();
            for handle in [event.handle(), buffer.handle(), other.handle()] {
                parent.send(handle);
            }
            parent.hear("never");
        },
    );
}

#[testkit::needs(amd)]
#[test]
fn an_imported_buffer_outlives_its_exporter() {
    pair(
        |child| {
            let stream = new_stream();
            let mut buffer = import::<u16>(&stream, child.receive()).unwrap();
            child.say("imported");
            child.join();
            buffer.acquire(&stream).unwrap();
            assert_eq!(stream.clone_dtoh(&buffer).unwrap(), [1, 2, 3]);
        },
        |parent| {
            let buffer = export(&new_stream(), &[1u16, 2, 3]);
            parent.send(buffer.handle());
            parent.hear("imported");
        },
    );
}

#[test]
fn signals_are_refused_in_a_capture_and_a_graph_uses_an_import() {
    pair(
        |child| {
            let stream = new_stream();
            let mut buffer = export(&stream, &[3u32; 8]);
            child.send(buffer.handle());
            child.hear("published");
            buffer.acquire(&stream).unwrap();
            assert_eq!(stream.clone_dtoh(&buffer).unwrap(), [3 * 31 + 1 + 2; 8]);
        },
        |parent| {
            let ([stream], mixer) = warm_streams();
            let mut buffer = import::<u32>(&stream, parent.receive()).unwrap();
            let (ones, event) = (
                stream.clone_htod(&[1; 8]).unwrap(),
                device(0).new_shared_event().unwrap(),
            );
            let own = stream.alloc_zeros::<u8>(1).unwrap();
            let stream = &*stream;
            let graph = stream.capture(|| {
                for refused in [
                    buffer.publish(stream),
                    buffer.acquire(stream),
                    event.record(stream),
                    stream.wait_shared(&event),
                    own.export().map(drop).map_err(Error::from),
                ] {
                    assert_err!(refused, Error::Capture(CaptureError::NotCapturable(_)));
                }
                mix(stream, &mixer, 2, &ones, &mut buffer)
            });
            graph.unwrap().launch().unwrap();
            buffer.publish(stream).unwrap();
            parent.say("published");
        },
    );
}

#[test]
fn pool_and_virtual_memory_are_refused_and_can_be_copied_out() {
    pair_with(
        &[("ROCM_RS_NO_CACHE", "0")],
        |child| {
            let stream = new_stream();
            let [_, buffer] = [AllocationMode::DriverPool, AllocationMode::Virtual].map(|mode| {
                device(0).set_allocation_mode(mode).unwrap();
                let refused = stream.clone_htod(&vec![6u8; 4 << 20]).unwrap().export();
                let (error, buffer) = refused.unwrap_err().into_parts();
                assert!(matches!(error, Error::Sharing(SharingError::Unshareable)));
                buffer
            });
            let mut shared = stream.alloc_shared::<u8>(11).unwrap();
            stream.memcpy_dtod(&buffer.slice(..9), &mut shared).unwrap();
            shared.publish(&stream).unwrap();
            child.send(shared.handle());
            child.join();
        },
        |parent| {
            let stream = new_stream();
            let buffer = import::<u8>(&stream, parent.receive()).unwrap();
            assert_eq!(
                stream.clone_dtoh(&buffer).unwrap(),
                [6, 6, 6, 6, 6, 6, 6, 6, 6, 0, 0]
            );
        },
    );
}

#[cfg(target_env = "gnu")]
#[test]
fn the_child_of_a_fork_leaves_the_offer_standing() {
    pair(
        |child| {
            let stream = new_stream();
            let mut held = Some((
                export(&stream, &[2u8; 5]),
                device(0).new_shared_event().unwrap(),
            ));
            stream.synchronize().unwrap();
            crate::fork::in_a_child(|| {
                let (buffer, event) = held.take().unwrap();
                assert_err!(buffer.publish(&stream), Error::Forked);
                assert_err!(event.synchronize(), Error::Forked);
            });
            let (buffer, event) = held.unwrap();
            child.send(buffer.handle());
            child.send(event.handle());
            child.join();
        },
        |parent| {
            let stream = new_stream();
            let buffer = import::<u8>(&stream, parent.receive()).unwrap();
            assert_eq!(stream.clone_dtoh(&buffer).unwrap(), [2; 5]);
            import_event(parent.receive()).unwrap();
        },
    );
}
