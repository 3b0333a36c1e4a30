//! Splitting and merging inside segments, giving them back, and looking at them.

use hip::{AllocationMode, HipSlice, HipStream, RangeState, result, sys};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

fn reserved() -> usize {
    device(0).memory_stats().reserved_bytes
}

/// Leaves one segment of `bytes` in the cache, and forbids any more.
fn confine_to(stream: &HipStream, bytes: usize) {
    device(0).trim().unwrap();
    device(0).set_memory_limit(Some(reserved() + bytes));
    uninit(stream, bytes).unwrap();
}

/// Holds `stream` up in a way that the allocator cannot tell from slow work.
fn slow_down(stream: &HipStream, helper: &HipStream) -> Gate {
    let gate = Gate::on(helper);
    let event = helper.record_event(None).unwrap();
    // SAFETY: both handles are alive.
    unsafe { result::stream::wait_event(stream.hip_stream(), event.hip_event()) }.unwrap();
    gate
}

#[test]
fn a_segment_is_split_and_merges_again_in_any_order() {
    cached(|| {
        let stream = new_stream();
        let start = uninit(&stream, 12 * MIB).unwrap().address();
        for order in [[0, 1, 2], [2, 1, 0], [0, 2, 1], [1, 0, 2]] {
            let mut parts = [5, 3, 4].map(|mib| uninit(&stream, mib * MIB).ok());
            let offsets = parts
                .each_ref()
                .map(|part| part.as_ref().unwrap().address().get() - start.get());
            assert_eq!(offsets, [0, 5 * MIB, 8 * MIB]);
            order.into_iter().for_each(|index| parts[index] = None);
            assert_eq!(uninit(&stream, 12 * MIB).unwrap().address(), start);
        }
        assert_eq!(device(0).memory_stats().driver_allocations, 1);
    });
}

#[test]
fn every_part_of_a_split_range_waits_for_the_work_on_the_whole() {
    cached(|| {
        let ([home, reader, helper], _) = warm_streams();
        let mut copy = reader.alloc_zeros::<u8>(16).unwrap();
        confine_to(&home, 4 * MIB);
        let mut whole = uninit(&home, 4 * MIB).unwrap();
        home.fill(&mut whole.slice_mut(2 * MIB..2 * MIB + 16), 7)
            .unwrap();
        let gate = slow_down(&reader, &helper);
        reader
            .memcpy_dtod(&whole.slice(2 * MIB..2 * MIB + 16), &mut copy)
            .unwrap();
        drop(whole);

        let mut halves = [(); 2].map(|()| uninit(&home, 2 * MIB).unwrap());
        home.fill(&mut halves[1].slice_mut(..16), 9).unwrap();
        gate.open_late();
        assert_eq!(home.clone_dtoh(&copy).unwrap(), [7; 16]);
    });
}

#[test]
fn a_merged_range_waits_for_the_work_on_each_part() {
    cached(|| {
        let ([home, reader, helper], _) = warm_streams();
        let mut copy = reader.alloc_zeros::<u8>(16).unwrap();
        confine_to(&home, 6 * MIB);
        for busy in 0..3 {
            let mut parts = [(); 3].map(|()| uninit(&home, 2 * MIB).unwrap());
            parts.sort_by_key(HipSlice::address);
            home.fill(&mut parts[busy].slice_mut(..16), 7).unwrap();
            let gate = slow_down(&reader, &helper);
            reader
                .memcpy_dtod(&parts[busy].slice(..16), &mut copy)
                .unwrap();
            drop(parts);

            let (mut whole, at) = (uninit(&home, 6 * MIB).unwrap(), busy * 2 * MIB);
            home.fill(&mut whole.slice_mut(at..at + 16), 9).unwrap();
            gate.open_late();
            assert_eq!(home.clone_dtoh(&copy).unwrap(), [7; 16], "part {busy}");
        }
    });
}

#[test]
fn a_blocked_streams_range_does_not_hold_up_its_neighbours() {
    cached(|| {
        let ([home, blocked], _) = warm_streams();
        confine_to(&home, 6 * MIB);
        let [mut used, rest] = [2, 4].map(|mib| uninit(&home, mib * MIB).unwrap());
        let _gate = Gate::on(&blocked);
        blocked.fill(&mut used.slice_mut(..4), 1).unwrap();
        drop((used, rest));
        let mut again = uninit(&home, 4 * MIB).unwrap();
        home.fill(&mut again.slice_mut(..4), 2).unwrap();
        assert_eq!(home.clone_dtoh(&again.slice(..4)).unwrap(), [2; 4]);
    });
}

fn check_that_outgrown_memory_goes_back(mode: AllocationMode) {
    let (context, stream) = (device(0), new_stream());
    context.set_allocation_mode(mode).unwrap();
    let mut buffer = stream.alloc_zeros::<u8>(4).unwrap();
    stream.fill(&mut buffer, 7).unwrap();
    for mib in (8..=96).step_by(4) {
        let mut next = uninit(&stream, mib * MIB).unwrap();
        stream.memcpy_dtod(&buffer.slice(..4), &mut next).unwrap();
        buffer = next;
    }
    assert_eq!(stream.clone_dtoh(&buffer.slice(..4)).unwrap(), [7; 4]);
    context.synchronize().unwrap();
    let stats = context.memory_stats();
    assert!(stats.driver_frees > 0, "{stats:?}");
    assert!(
        reserved() <= stats.peak_allocated_bytes * 3 / 2 + 32 * MIB,
        "{stats:?}"
    );
    drop(buffer);
    context.trim().unwrap();
    assert_eq!(
        (reserved(), context.memory_snapshot().segments.len()),
        (0, 0)
    );
    context.check_err().unwrap();
}

#[test]
fn outgrown_segments_go_back_to_the_driver() {
    cached(|| check_that_outgrown_memory_goes_back(AllocationMode::Cached));
}

#[test]
fn outgrown_pages_go_back_to_the_driver() {
    cached(|| check_that_outgrown_memory_goes_back(AllocationMode::Virtual));
}

#[test]
fn giving_memory_back_waits_neither_for_another_stream_nor_for_a_stalled_one() {
    cached(|| {
        let ([home, other], _) = warm_streams();
        for held in [&other, &home] {
            device(0).trim().unwrap();
            let _gate = Gate::on(held);
            for mib in [40, 80, 160] {
                uninit(&home, mib * MIB).unwrap();
            }
        }
    });
}

#[test]
fn allocating_does_not_wait_for_a_call_that_is_held_up_on_another_stream() {
    cached(|| {
        let [home, other] = new_streams();
        other.alloc_zeros::<u8>(2 * MIB).unwrap();
        std::thread::scope(|scope| {
            let (begin, begun) = std::sync::mpsc::channel();
            let allocating = scope.spawn(move || {
                begun.recv().unwrap();
                uninit(&home, 20 * MIB).unwrap();
            });
            let hold_up = |_| {
                begin.send(()).unwrap();
                eventually("the allocation returns", || allocating.is_finished());
                Ok::<_, hip::Error>(())
            };
            other.work().submit(hold_up).unwrap();
        });
    });
}

#[test]
fn allocating_spares_a_foreign_capture_of_another_stream() {
    cached(|| {
        let [home, other] = new_streams();
        other.alloc_zeros::<u8>(2 * MIB).unwrap();
        let (raw, mut graph) = (other.hip_stream(), std::ptr::null_mut());
        let mode = sys::hipStreamCaptureMode::hipStreamCaptureModeRelaxed;
        let success = Some(sys::hipError_t::hipSuccess);
        // SAFETY: the stream is alive, and the graph is ours.
        unsafe {
            assert_eq!(sys::hipStreamBeginCapture(raw, mode).ok(), success);
            uninit(&home, 20 * MIB).unwrap();
            assert_eq!(sys::hipStreamEndCapture(raw, &mut graph).ok(), success);
            assert_eq!(sys::hipGraphDestroy(graph).ok(), success);
        }
    });
}

#[test]
fn the_pages_between_live_buffers_go_back() {
    cached(|| {
        let (context, stream) = (device(0), new_stream());
        context
            .set_allocation_mode(AllocationMode::Virtual)
            .unwrap();
        let [mut first, hole, mut last] = [3, 20, 3].map(|mib| uninit(&stream, mib * MIB).unwrap());
        stream.fill(&mut first.slice_mut(3 * MIB - 4..), 1).unwrap();
        stream.fill(&mut last.slice_mut(..4), 2).unwrap();
        drop(hole);
        context.trim().unwrap();
        assert_eq!(
            (reserved(), context.memory_snapshot().segments.len()),
            (8 * MIB, 2)
        );
        let mut refilled = uninit(&stream, 20 * MIB).unwrap();
        assert_eq!(refilled.address(), first.address().byte_add(3 * MIB));
        for at in [0, 10 * MIB, 20 * MIB - 4] {
            stream.fill(&mut refilled.slice_mut(at..at + 4), 3).unwrap();
        }
        assert_eq!(
            stream.clone_dtoh(&first.slice(3 * MIB - 4..)).unwrap(),
            [1; 4]
        );
        assert_eq!(stream.clone_dtoh(&last.slice(..4)).unwrap(), [2; 4]);
    });
}

#[test]
fn a_small_buffer_keeps_out_of_a_huge_segment() {
    cached(|| {
        let stream = new_stream();
        uninit(&stream, 256 * MIB).unwrap();
        let _survivors = [1, 8 * MIB].map(|bytes| uninit(&stream, bytes).unwrap());
        device(0).trim().unwrap();
        assert!(reserved() <= 40 * MIB, "{}", device(0).memory_snapshot());
    });
}

#[test]
fn the_fields_of_an_adaptive_mesh_do_not_strand_its_workspaces() {
    cached(|| {
        let (stream, mut rng) = (new_stream(), StdRng::seed_from_u64(0));
        let mut bytes = 20 * MIB;
        let mut fields = [(); 6].map(|()| uninit(&stream, bytes).unwrap());
        let mut most = 0;
        for _ in 0..200 {
            bytes = (bytes * rng.random_range(88..=114usize) / 100).clamp(4 * MIB, 120 * MIB);
            fields.fill_with(|| uninit(&stream, bytes).unwrap());
            uninit(&stream, 3 * bytes).unwrap();
            // How soon outgrown segments are freed depends on the machine's load, so they are left out.
            let segments = device(0).memory_snapshot().segments;
            most = most.max(segments.iter().map(|segment| segment.bytes).sum());
        }
        let stats = device(0).memory_stats();
        let bound = stats.peak_allocated_bytes * 3 / 2 + 32 * MIB;
        assert!(most <= bound, "{most} in segments: {stats:?}");
    });
}

#[test]
fn a_buffer_given_away_can_be_freed_and_its_neighbours_live_on() {
    cached(|| {
        let (context, stream) = (device(0), new_stream());
        for mode in [AllocationMode::Cached, AllocationMode::Virtual] {
            context.set_allocation_mode(mode).unwrap();
            for len in [9, MIB / 2] {
                let data = [0, 1, 2].map(|seed| random_words(seed, len));
                let [first, middle, last] =
                    data.each_ref().map(|data| stream.clone_htod(data).unwrap());
                for (buffer, data) in [(first, &data[0]), (middle, &data[1])] {
                    let address = buffer.into_raw().unwrap();
                    // SAFETY: it holds `len` words, and outlives the slice.
                    let raw = unsafe { HipSlice::<u32>::from_foreign(&stream, address, len, ()) };
                    assert!(stream.clone_dtoh(&raw).unwrap() == *data);
                    // SAFETY: the memory is ours, and its work has finished.
                    unsafe { result::memory::free(address.as_ptr()) }.unwrap();
                }
                assert!(stream.clone_dtoh(&last).unwrap() == data[2]);
            }
            context.trim().unwrap();
            assert_eq!(reserved(), 0);
        }
        context.check_err().unwrap();
    });
}

#[test]
fn a_buffer_with_a_segment_to_itself_is_given_away_without_a_copy() {
    cached(|| {
        let buffer = uninit(&new_stream(), 63 * MIB + 5).unwrap();
        device(0).set_memory_limit(Some(reserved()));
        let address = buffer.address();
        assert_eq!((buffer.into_raw().unwrap(), reserved()), (address, 0));
        // SAFETY: the memory is ours.
        unsafe { result::memory::free(address.as_ptr()) }.unwrap();
    });
}

#[test]
fn a_buffer_that_there_is_no_room_to_give_away_is_kept() {
    cached(|| {
        let stream = new_stream();
        let buffer = stream.clone_htod(&[5u8; 3]).unwrap();
        device(0).set_memory_limit(Some(reserved()));
        let (error, buffer) = buffer.into_raw().unwrap_err().into_parts();
        assert_eq!(error.kind(), hip::ErrorKind::OutOfMemory);
        assert_eq!(stream.clone_dtoh(&buffer).unwrap(), [5; 3]);
    });
}

#[test]
fn a_leaked_buffer_keeps_its_place_until_it_is_taken_back() {
    cached(|| {
        let stream = new_stream();
        let [first, second] = [1u32, 2].map(|word| stream.clone_htod(&[word; 9]).unwrap());
        let addresses = [first.address(), second.address()];
        assert_eq!([first.leak(), second.leak()], addresses);
        device(0).trim().unwrap();
        stream.clone_htod(&[0u32; 1000]).unwrap();
        for (word, address) in (1..).zip(addresses) {
            // SAFETY: it was leaked with nine words.
            let taken = unsafe { HipSlice::<u32>::from_raw(&stream, address, 9) };
            assert_eq!(stream.clone_dtoh(&taken).unwrap(), [word; 9]);
            drop(taken);
            device(0).trim().unwrap();
        }
        assert_eq!(reserved(), 0);
        device(0).check_err().unwrap();
    });
}

#[test]
fn a_snapshot_shows_every_state_and_adds_up() {
    cached(|| {
        let (context, [stream, other]) = (device(0), new_streams());
        let empty = context.memory_snapshot();
        assert!(empty.segments.is_empty() && empty.to_svg().ends_with("</svg>\n"));
        let live = stream.alloc_zeros::<u8>(1000).unwrap();
        let _graph = stream
            .capture(|| stream.alloc_zeros::<u8>(2048).map(drop))
            .unwrap();
        let _gate = Gate::on(&other);
        other.alloc_zeros::<u8>(4096).unwrap();

        let snapshot = context.memory_snapshot();
        let states = [
            RangeState::Live,
            RangeState::Graph,
            RangeState::Busy,
            RangeState::Free,
        ];
        let sizes = states.map(|state| snapshot.bytes_in(state));
        assert_eq!(sizes, [1024, 2048, 4096, 2 * MIB - 7168]);
        assert_eq!(snapshot.stats, context.memory_stats());
        let (text, picture) = (snapshot.to_string(), snapshot.to_svg());
        assert!(
            text.contains("3.0 KiB allocated, 2.0 MiB reserved") && text.contains(" #..."),
            "{text}"
        );
        let picture = roxmltree::Document::parse(&picture).unwrap();
        let titles = picture
            .descendants()
            .filter(|node| node.has_tag_name("title"));
        let titles = Vec::from_iter(titles.filter_map(|title| title.text()));
        assert_eq!(titles.len(), 4);
        assert!(titles.contains(&&*format!("1.0 KiB at {:?}, live", live.address())));
    });
}
