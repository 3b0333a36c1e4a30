//! Buffers that grow in place, and every operation on memory that spans pages.

use hip::{BulkTransfer, CaptureError, CopyRect, DevicePtr, Error, GrowableBuffer, HipStream, Pod};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::{
    Gate, alone, alone_with, assert_err, device, eventually, kernel, mix, mix_on_host, new_stream,
    new_streams, random_words, warm_streams,
};

const PAGE: usize = 2 << 20;
/// The words in a page.
const WORDS: usize = PAGE / 4;

fn grown<T: Pod>(stream: &HipStream, len: usize) -> GrowableBuffer<T> {
    let mut buffer = stream.alloc_growable((1 << 30) / size_of::<T>()).unwrap();
    buffer.resize(len).unwrap();
    buffer
}

#[track_caller]
fn assert_holds(stream: &HipStream, buffer: &impl DevicePtr<u32>, expected: &[u32]) {
    let found = stream.clone_dtoh(buffer).unwrap();
    assert_eq!(found.len(), expected.len());
    let wrong = found.iter().zip(expected).position(|(a, b)| a != b);
    assert_eq!(wrong, None, "an element differs");
}

#[test]
fn it_behaves_as_a_vec_and_keeps_its_address() {
    let (streams, mut rng) = (new_streams::<2>(), StdRng::seed_from_u64(1));
    let mut buffer = streams[0].alloc_growable::<u32>(3 * WORDS + 5).unwrap();
    let (address, mut model) = (buffer.address(), Vec::new());
    for step in 0..16 {
        let stream = &streams[rng.random_range(0..2)];
        let near_a_page = rng.random_range(0..=3) * WORDS + rng.random_range(0..=10);
        let len = near_a_page.saturating_sub(5);
        buffer.resize_on(stream, len).unwrap();
        model.resize(len, 0);
        if rng.random() {
            buffer.shrink_to_fit().unwrap();
            assert_eq!(
                buffer.capacity(),
                len.next_multiple_of(WORDS).min(buffer.max_len())
            );
        }
        assert_holds(&streams[0], &buffer, &model);
        // What lies beyond the next length must not show again.
        let start = len.saturating_sub(20);
        streams[1]
            .fill(&mut buffer.slice_mut(start..), step + 1)
            .unwrap();
        model[start..].fill(step + 1);
        assert_eq!(buffer.address(), address);
    }
}

#[test]
fn lengths_that_cannot_be_are_refused() {
    let stream = new_stream();
    let mut buffer = stream.alloc_growable::<[u8; 3]>(10).unwrap();
    buffer.resize(10).unwrap();
    assert_err!(buffer.resize(11), Error::InvalidInput(why) if why.contains("10 at most"));
    assert_err!(buffer.reserve(usize::MAX), Error::InvalidInput(_));
    buffer.truncate(12);
    assert_eq!((buffer.len(), buffer.capacity()), (10, 10));
    assert_err!(
        stream.alloc_growable::<u32>(usize::MAX),
        Error::SizeOverflow { .. }
    );
    assert_err!(
        stream.alloc_growable::<u8>(1 << 62),
        Error::OutOfMemory { .. }
    );

    let mut nothing = stream.alloc_growable::<u8>(0).unwrap();
    assert_err!(nothing.resize(1), Error::InvalidInput(_));
    assert_eq!(stream.clone_dtoh(&nothing).unwrap(), []);
    let mut units = stream.alloc_growable::<()>(usize::MAX).unwrap();
    units.resize(usize::MAX).unwrap();
    units.shrink_to_fit().unwrap();
    assert_eq!((units.len(), units.num_bytes()), (usize::MAX, 0));
}

/// HIP sees each page as an allocation of its own, and checks some operations against that.
#[test]
fn every_operation_spans_pages_on_a_stream_and_in_a_graph() {
    const LEN: usize = 600;
    let (context, stream) = (device(0), new_stream());
    let mixer = kernel(&context, "mix");
    let mut buffer = grown::<u32>(&stream, 3 * WORDS);
    let mut plain = stream.alloc_zeros::<u32>(LEN).unwrap();
    let mut pinned = context.alloc_pinned::<u32>(LEN).unwrap();
    let mut rng = StdRng::seed_from_u64(2);
    for (round, operation) in (0..4).flat_map(|round| (0..13).map(move |which| (round, which))) {
        let [a, b] = [1, 2].map(|page| page * WORDS - rng.random_range(1..LEN / 2));
        let (mut left, mut right) = buffer.split_at_mut(a + LEN);
        let (mut src, mut dst) = (left.slice_mut(a..), right.slice_mut(b - a - LEN..b - a));
        let (from, mut expected) = (
            random_words(rng.random(), LEN),
            random_words(rng.random(), LEN),
        );
        stream.memcpy_htod(&from, &mut src).unwrap();
        stream.memcpy_htod(&expected, &mut dst).unwrap();

        let (width, height) = (rng.random_range(1..=20), 20);
        let [src_pitch, dst_pitch] = [(); 2].map(|()| rng.random_range(20..=30));
        let rect = CopyRect::new(width, height)
            .with_src_pitch(src_pitch)
            .with_dst_pitch(dst_pitch);
        let same = rect.with_dst_pitch(src_pitch);
        match operation {
            0..=3 => expected.copy_from_slice(&from),
            4..=7 => (0..height).for_each(|row| {
                expected[row * dst_pitch..][..width]
                    .copy_from_slice(&from[row * src_pitch..][..width]);
            }),
            8 => expected.fill(0x0707_0707),
            9 => expected.fill(0x0102_0102),
            10 => expected.fill(0x0102_0304),
            11 => expected = [1, 2, 3].repeat(LEN / 3),
            _ => mix_on_host(5, &from, &mut expected),
        }
        let mut run = || match operation {
            0 => stream.memcpy_dtod(&src, &mut dst),
            1 => stream.memcpy_htod(&from, &mut dst),
            2 => (stream.memcpy_dtod(&src, &mut plain))
                .and_then(|()| stream.memcpy_dtod(&plain, &mut dst)),
            3 => (stream.memcpy_dtoh(&src, &mut pinned))
                .and_then(|()| stream.memcpy_htod(&pinned, &mut dst)),
            4 => stream.memcpy_2d_dtod(&src, &mut dst, rect),
            5 => stream.memcpy_2d_htod(&from, &mut dst, rect),
            6 => (stream.memcpy_2d_dtod(&src, &mut plain, same))
                .and_then(|()| stream.memcpy_2d_dtod(&plain, &mut dst, rect)),
            7 => (stream.memcpy_2d_dtoh(&src, &mut pinned, same))
                .and_then(|()| stream.memcpy_2d_htod(&pinned, &mut dst, rect)),
            8 => stream.fill(&mut dst, 0x0707_0707),
            9 => stream.fill(&mut dst, 0x0102_0102),
            10 => stream.fill(&mut dst, 0x0102_0304),
            11 => stream.fill(&mut dst.transmute_mut(LEN / 3).unwrap(), [1u32, 2, 3]),
            _ => mix(&stream, &mixer, 5, &src, &mut dst),
        };
        match round % 2 {
            0 => run().unwrap(),
            _ => stream.capture(run).unwrap().launch().unwrap(),
        }
        println!("operation {operation} of round {round}");
        assert_holds(&stream, &dst, &expected);

        let mut rows = vec![0; width * height];
        let packed = rect.with_dst_pitch(width);
        stream.memcpy_2d_dtoh(&src, &mut rows, packed).unwrap();
        assert!(
            rows.chunks(width)
                .eq(from.chunks(src_pitch).take(height).map(|row| &row[..width]))
        );
    }
}

#[test]
fn large_copies_and_built_nodes_span_many_pages() {
    let (stream, len) = (new_stream(), 2 * WORDS + 77);
    let (mut first, mut second) = (grown::<u32>(&stream, len + 9), grown::<u32>(&stream, len));
    let mut words = random_words(3, len);
    stream
        .memcpy_htod(&words, &mut first.slice_mut(9..))
        .unwrap();
    let mut builder = stream.graph_builder().unwrap();
    let copied = builder.copy(&first.slice(9..), &mut second, &[]).unwrap();
    builder
        .fill(
            &mut second.slice_mut(WORDS - 3..WORDS + 3),
            0x0102_0304,
            &[copied],
        )
        .unwrap();
    builder.build().unwrap().launch().unwrap();
    words[WORDS - 3..WORDS + 3].fill(0x0102_0304);
    let mut bulk = BulkTransfer::new(stream.clone());
    assert!(bulk.clone_dtoh(&second).unwrap() == words);

    // Rows that are longer than a page.
    let (width, mut rows) = (WORDS + 1, random_words(4, 2 * WORDS + 2));
    let rect = CopyRect::new(width, 2).with_dst_pitch(width + 7);
    stream.memcpy_2d_htod(&rows, &mut second, rect).unwrap();
    rows.splice(width..width, words[width..width + 7].iter().copied());
    assert_holds(&stream, &second.slice(..rows.len()), &rows);
    let (rect, mut column) = (CopyRect::new(1, 2).with_src_pitch(width + 7), [0; 2]);
    stream.memcpy_2d_dtoh(&second, &mut column, rect).unwrap();
    assert_eq!(column, [rows[0], rows[width + 7]]);
}

#[test]
fn a_graph_from_before_it_grew_still_runs_and_keeps_its_pages() {
    let (stream, mut expected) = (new_stream(), vec![0; 2 * WORDS]);
    let mut buffer = grown::<u32>(&stream, WORDS + 8);
    let graph = stream
        .capture(|| stream.fill(&mut buffer.slice_mut(WORDS - 8..), 3))
        .unwrap();
    buffer.resize(2 * WORDS).unwrap();
    graph.launch().unwrap();
    expected[WORDS - 8..WORDS + 8].fill(3);
    assert_holds(&new_stream(), &buffer, &expected);

    buffer.truncate(1);
    assert_err!(buffer.shrink_to_fit(), Error::InvalidInput(why) if why.contains("graph"));
    // It writes beyond the length, and growing hides that.
    graph.launch().unwrap();
    buffer.resize_on(&new_stream(), WORDS + 8).unwrap();
    assert_holds(&stream, &buffer.slice(WORDS - 8..), &[0; 16]);
    buffer.truncate(1);
    drop(graph);
    buffer.shrink_to_fit().unwrap();
    assert_eq!(buffer.capacity(), WORDS);

    let graph = stream.capture(|| stream.fill(&mut buffer, 4)).unwrap();
    drop(buffer);
    device(0).trim().unwrap();
    graph.launch().unwrap();
    stream.synchronize().unwrap();
}

#[test]
fn a_capture_refuses_growth_and_goes_on() {
    let [stream, other] = new_streams();
    let mut buffer = grown::<u32>(&other, 4);
    let graph = stream.capture(|| {
        assert_err!(
            buffer.resize(5),
            Error::Capture(CaptureError::NotCapturable(_))
        );
        buffer.reserve(WORDS)?;
        assert_err!(
            buffer.shrink_to_fit(),
            Error::Capture(CaptureError::NotCapturable(_))
        );
        buffer.resize(3)?;
        stream.fill(&mut buffer, 6)
    });
    graph.unwrap().launch().unwrap();
    assert_holds(&other, &buffer, &[6; 3]);
}

#[testkit::needs(amd)]
#[test]
fn growth_waits_for_no_other_stream_and_zeroes_after_earlier_readers() {
    // With HIP's usual four hardware queues, one of these streams shares the null stream's.
    testkit::isolated(&[], || {
        let (streams, own) = (new_streams::<8>(), new_stream());
        let mut buffer = grown::<u32>(&own, 8);
        own.fill(&mut buffer, 9).unwrap();
        let mut copy = streams[0].clone_dtod(&buffer).unwrap();
        streams[0].memset_zeros(&mut copy).unwrap();
        streams[0].synchronize().unwrap();
        let gates = streams.each_ref().map(|stream| Gate::on(stream));
        streams[0].memcpy_dtod(&buffer, &mut copy).unwrap();
        buffer.truncate(0);
        buffer.resize(WORDS + 1).unwrap();
        drop(grown::<u32>(&own, 1));
        let _another = grown::<u32>(&own, 1);
        gates.into_iter().for_each(drop);
        assert_holds(&own, &copy, &[9; 8]);
        assert_holds(&own, &buffer.slice(..8), &[0; 8]);
    })
    .assert_success();
}

#[test]
fn neither_dropping_nor_shrinking_takes_pages_from_running_work() {
    alone(|| {
        let ([own, reader], _) = warm_streams();
        for is_dropped in [true, false] {
            let mut buffer = grown::<u32>(&own, WORDS + 4);
            own.fill(&mut buffer.slice_mut(WORDS..), 7).unwrap();
            let mut copy = reader.alloc_zeros::<u32>(4).unwrap();
            let gate = Gate::on(&reader);
            reader
                .memcpy_dtod(&buffer.slice(WORDS..), &mut copy)
                .unwrap();
            let opener = std::thread::spawn(|| gate.open_late());
            if is_dropped {
                drop(buffer);
                device(0).trim().unwrap();
            } else {
                buffer.truncate(0);
                buffer.shrink_to_fit().unwrap();
            }
            opener.join().unwrap();
            assert_holds(&own, &copy, &[7; 4]);
        }
        device(0).check_err().unwrap();
    });
}

#[test]
fn its_pages_are_counted_and_limited_and_push_out_the_cache() {
    alone(|| {
        let (context, stream) = (device(0), new_stream());
        let counted = || {
            let stats = context.memory_stats();
            (stats.allocated_bytes / PAGE, stats.reserved_bytes / PAGE)
        };
        let mut buffer = stream.alloc_growable::<u8>(1 << 36).unwrap();
        assert_eq!(counted(), (0, 0));
        buffer.resize(3).unwrap();
        buffer.reserve(2 * PAGE).unwrap();
        assert_eq!(counted(), (3, 3));

        // SAFETY: it is never read.
        drop(unsafe { stream.alloc::<u8>(16 * PAGE) }.unwrap());
        context.set_memory_limit(Some(20 * PAGE));
        buffer.reserve(20 * PAGE - 3).unwrap();
        assert_eq!(counted(), (20, 20));
        assert_err!(buffer.resize(20 * PAGE + 1), Error::OutOfMemory { .. });
        assert_err!(stream.alloc_shared::<u8>(1), Error::OutOfMemory { .. });
        assert_eq!((buffer.len(), buffer.capacity()), (3, 20 * PAGE));

        buffer.shrink_to_fit().unwrap();
        assert_eq!(counted(), (1, 1));
        drop(buffer);
        // Making the next is enough to have it freed.
        let _next = stream.alloc_growable::<u8>(1).unwrap();
        eventually("the page is freed", || counted() == (0, 0));
    });
}

#[testkit::needs(set_memory)]
#[test]
fn running_out_halfway_leaves_it_whole_and_leaks_nothing() {
    alone_with(&[("ROCM_SIM_MEMORY", "128M")], || {
        let (context, stream) = (device(0), new_stream());
        let free = || context.mem_get_info().unwrap().0;
        let mut buffer = grown::<u32>(&stream, 4);
        stream.fill(&mut buffer, 8).unwrap();
        stream.synchronize().unwrap();
        let (before, reserved) = (free(), context.memory_stats().reserved_bytes);
        assert_err!(buffer.resize(100 * WORDS), Error::OutOfMemory { .. });
        assert_eq!(
            (free(), context.memory_stats().reserved_bytes),
            (before, reserved)
        );
        assert_eq!(buffer.capacity(), WORDS);
        assert_holds(&stream, &buffer, &[8; 4]);

        // What is kept for the libraries is not taken.
        hip::interop::make_room(&context, "a library", 16 << 20).unwrap();
        while buffer.reserve(buffer.capacity() + WORDS - 4).is_ok() {}
        assert!(
            (16 << 20..(16 << 20) + PAGE).contains(&free()),
            "{}",
            free()
        );
        buffer.shrink_to_fit().unwrap();
        assert_eq!(free(), before);
    });
}

/// On a GPU, the memory of a page that stays in the host's address space stays allocated.
#[testkit::needs(simulator)]
#[test]
fn a_page_that_is_given_back_leaves_the_hosts_address_space() {
    let mut buffer = new_stream().alloc_growable::<u8>(PAGE).unwrap();
    buffer.reserve(1).unwrap();
    buffer.shrink_to_fit().unwrap();
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    let covers = |line: &&str| {
        let mut bounds = line
            .split(['-', ' '])
            .flat_map(|hex| usize::from_str_radix(hex, 16));
        (bounds.next().unwrap()..bounds.next().unwrap()).contains(&buffer.address().get())
    };
    let is_closed = maps.lines().find(covers).unwrap().contains(" ---p ");
    assert_eq!(is_closed, hip::version().unwrap().major() >= 7);
}

#[testkit::needs(two_gpus)]
#[test]
fn other_devices_copy_it_and_with_peer_access_use_it() {
    alone(|| {
        let [near, far] = [0, 1].map(|ordinal| device(ordinal).new_stream().unwrap());
        let (words, seam) = (random_words(5, 64), WORDS - 32..WORDS + 32);
        let [mut here, mut there] = [&near, &far].map(|stream| grown::<u32>(stream, WORDS + 32));
        let mut plain = far.clone_htod(&words).unwrap();
        for stream in [&near, &far] {
            stream
                .memcpy_dtod(&plain, &mut here.slice_mut(seam.clone()))
                .unwrap();
            far.memset_zeros(&mut plain).unwrap();
            stream
                .memcpy_dtod(
                    &here.slice(seam.clone()),
                    &mut there.slice_mut(seam.clone()),
                )
                .unwrap();
            assert_holds(&far, &there.slice(seam.clone()), &words);
            far.memset_zeros(&mut there.slice_mut(seam.clone()))
                .unwrap();
            stream
                .memcpy_dtod(&here.slice(seam.clone()), &mut plain)
                .unwrap();
            near.memset_zeros(&mut here.slice_mut(seam.clone()))
                .unwrap();
            assert_holds(&far, &plain, &words);
        }
        assert_err!(far.fill(&mut here, 1), Error::WrongDevice { .. });
        assert_err!(here.resize_on(&far, 2 * WORDS), Error::WrongDevice { .. });
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn peer_access_covers_pages_from_before_it_and_after() {
    alone(|| {
        let [near, far] = [0, 1].map(|ordinal| device(ordinal).new_stream().unwrap());
        let mut buffer = grown::<u32>(&near, WORDS);
        device(1).enable_peer_access(&device(0)).unwrap();
        buffer.resize_on(&far, WORDS + 4).unwrap();
        far.fill(&mut buffer.slice_mut(WORDS - 4..WORDS + 2), 1)
            .unwrap();
        for stream in [&near, &far] {
            assert_holds(
                stream,
                &buffer.slice(WORDS - 5..),
                &[0, 1, 1, 1, 1, 1, 1, 0, 0],
            );
        }
    });
}

#[cfg(target_os = "linux")]
#[test]
fn virtual_memory_is_not_exported() {
    let stream = new_stream();
    let buffer = grown::<u8>(&stream, 4);
    // SAFETY: the slice takes the only owner of these elements.
    let slice = unsafe { hip::HipSlice::<u8>::from_foreign(&stream, buffer.address(), 4, buffer) };
    let refused = slice.export().map_err(Error::from);
    assert_err!(refused, Error::Sharing(hip::SharingError::Unshareable));
}
