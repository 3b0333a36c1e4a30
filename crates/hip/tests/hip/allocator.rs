//! The caching allocator.

use hip::{AllocationMode, Error, HipSlice, result};

use crate::support::*;

#[test]
fn a_stream_reuses_its_own_blocks_at_once() {
    cached(|| {
        let (context, stream) = (device(0), new_stream());
        let first = stream.alloc_zeros::<u8>(MIB - 9).unwrap().address();
        for _ in 0..100 {
            assert_eq!(stream.alloc_zeros::<u32>(MIB / 4).unwrap().address(), first);
        }
        let stats = context.memory_stats();
        assert_eq!((stats.driver_allocations, stats.cache_hits), (1, 100));
        assert_eq!(
            (
                stats.allocated_bytes,
                stats.peak_allocated_bytes,
                stats.reserved_bytes
            ),
            (0, MIB, 2 * MIB)
        );
        context.reset_peak_memory();
        assert_eq!(context.memory_stats().peak_allocated_bytes, 0);
    });
}

#[test]
fn a_reused_block_waits_for_its_last_owners_work() {
    cached(|| {
        let ([home, reader, third], _) = warm_streams();
        let context = device(0);
        context.trim().unwrap();
        let data = random_words(1, 4096);
        let (x, mut copy) = (
            home.clone_htod(&data).unwrap(),
            reader.alloc_zeros::<u32>(4096).unwrap(),
        );
        let address = x.address();
        context.set_memory_limit(Some(context.memory_stats().reserved_bytes));
        let _rest_of_the_segment =
            Vec::from_iter(std::iter::from_fn(|| uninit(&home, 16 << 10).ok()));
        // A slow reader that the allocator cannot tell from a busy one.
        let gate = Gate::on(&third);
        let event = third.record_event(None).unwrap();
        // SAFETY: both handles are alive.
        unsafe { result::stream::wait_event(reader.hip_stream(), event.hip_event()) }.unwrap();
        reader.memcpy_dtod(&x, &mut copy).unwrap();
        drop(x);

        let reused = home.alloc_zeros::<u32>(4096).unwrap();
        assert_eq!(reused.address(), address);
        gate.open_late();
        assert_eq!(home.clone_dtoh(&copy).unwrap(), data);
        assert_eq!(reader.clone_dtoh(&reused).unwrap(), [0; 4096]);
    });
}

#[test]
fn allocating_does_not_tie_a_stream_to_one_that_is_blocked() {
    alone(|| {
        let ([home, blocked], _) = warm_streams();
        let buffers: Vec<_> = (0..8)
            .map(|_| home.alloc_zeros::<u32>(4096).unwrap())
            .collect();
        let _gate = Gate::on(&blocked);
        for mut buffer in buffers {
            blocked.fill(&mut buffer, 1).unwrap();
        }
        assert_eq!(
            home.clone_dtoh(&home.alloc_zeros::<u32>(4096).unwrap())
                .unwrap(),
            [0; 4096]
        );
    });
}

#[test]
fn a_pipeline_across_streams_needs_few_blocks() {
    cached(|| {
        let ([producer, consumer], mixer) = warm_streams();
        let (mut sum, mut expected) = (consumer.alloc_zeros(256).unwrap(), vec![0; 256]);
        let before = device(0).memory_stats().driver_allocations;
        for step in 0..200 {
            let batch = random_words(step, 256);
            mix(
                &consumer,
                &mixer,
                0,
                &producer.clone_htod(&batch).unwrap(),
                &mut sum,
            )
            .unwrap();
            mix_on_host(0, &batch, &mut expected);
        }
        assert_eq!(consumer.clone_dtoh(&sum).unwrap(), expected);
        assert!(device(0).memory_stats().driver_allocations - before <= 3);
    });
}

#[test]
fn the_limit_trims_before_it_refuses() {
    alone(|| {
        let (context, stream) = (device(0), new_stream());
        context.set_memory_limit(Some(8 * MIB));
        drop(stream.alloc_zeros::<u8>(4 * MIB).unwrap());
        let large = stream.alloc_zeros::<u8>(6 * MIB).unwrap();
        assert_err!(stream.alloc_zeros::<u8>(3 * MIB), Error::OutOfMemory { bytes, .. } if bytes == Some(3 * MIB));
        drop(large);
        stream.alloc_zeros::<u8>(3 * MIB).unwrap();
        assert_eq!(context.memory_limit(), Some(8 * MIB));
    });
}

#[test]
fn running_out_of_memory_spoils_nothing() {
    alone(|| {
        let stream = new_stream();
        let kept = stream.clone_htod(&[1u8, 2]).unwrap();
        for bytes in [
            device(0).properties().total_memory() * 2,
            isize::MAX as usize,
        ] {
            assert_err!(stream.alloc_zeros::<u8>(bytes), Error::OutOfMemory { .. });
        }
        assert_eq!(
            stream.clone_dtoh(&kept.try_clone().unwrap()).unwrap(),
            [1, 2]
        );
        // SAFETY: takes no arguments.
        let last = unsafe { hip::sys::hipGetLastError() };
        assert_eq!(last.unwrap(), hip::sys::hipError_t::hipSuccess);
    });
}

#[test]
fn sizes_that_overflow_are_refused() {
    let (context, stream) = (device(0), new_stream());
    for len in [usize::MAX, usize::MAX / 4 + 1, usize::MAX / 8 + 1] {
        assert_err!(stream.alloc_zeros::<u32>(len), Error::SizeOverflow { .. });
        assert_err!(context.alloc_pinned::<u32>(len), Error::SizeOverflow { .. });
        assert_err!(
            context.alloc_unified::<u32>(len),
            Error::SizeOverflow { .. }
        );
    }
    let x = stream.alloc_zeros::<u32>(4).unwrap();
    assert!(x.try_slice(..=usize::MAX).is_none() && x.try_slice(usize::MAX..).is_none());
    assert!(x.transmute::<u64>(usize::MAX / 8 + 2).is_none());
    assert!(x.try_split_at(5).is_none() && x.chunks(0).is_none());
}

#[test]
fn every_mode_computes_the_same_and_gives_everything_back() {
    cached(|| {
        let (([first, second], mixer), context) = (warm_streams(), device(0));
        let (mut sum, mut expected) = (first.alloc_zeros(300).unwrap(), vec![0; 300]);
        for mode in [
            AllocationMode::DriverPool,
            AllocationMode::Uncached,
            AllocationMode::Cached,
        ] {
            context.set_allocation_mode(mode).unwrap();
            assert_eq!(context.allocation_mode(), mode);
            for (step, (producer, consumer)) in (0..12).zip(
                [(&first, &first), (&first, &second), (&second, &first)]
                    .into_iter()
                    .cycle(),
            ) {
                let batch = random_words(step, 300);
                mix(
                    consumer,
                    &mixer,
                    0,
                    &producer.clone_htod(&batch).unwrap(),
                    &mut sum,
                )
                .unwrap();
                mix_on_host(0, &batch, &mut expected);
            }
            assert_eq!(first.clone_dtoh(&sum).unwrap(), expected, "{mode:?}");
        }
        drop(sum);
        context.trim().unwrap();
        assert_eq!(
            (
                context.memory_stats().reserved_bytes,
                context.memory_stats().live_allocations
            ),
            (0, 0)
        );
        context.check_err().unwrap();
    });
}

#[test]
fn the_variable_forces_exact_sizes() {
    alone_with(&[("ROCM_RS_NO_CACHE", "1")], || {
        let context = device(0);
        context.set_allocation_mode(AllocationMode::Cached).unwrap();
        let buffer = new_stream().alloc_zeros::<u8>(1001).unwrap();
        assert_eq!(context.memory_stats().reserved_bytes, 1001);
        drop(buffer);
        context.synchronize().unwrap();
        assert_eq!(context.memory_stats().reserved_bytes, 0);
    });
}

#[test]
fn memory_changes_hands_with_raw_code() {
    alone(|| {
        let (context, stream) = (device(0), new_stream());
        let address = stream.clone_htod(&[4u32; 9]).unwrap().leak();
        context.trim().unwrap();
        // SAFETY: it was leaked with nine elements.
        let taken: HipSlice<u32> = unsafe { stream.upgrade_device_ptr(address, 9) };
        assert_eq!(stream.clone_dtoh(&taken).unwrap(), [4; 9]);

        let mut copy = stream.alloc_zeros(9).unwrap();
        let graph = stream
            .capture(|| stream.memcpy_dtod(&taken, &mut copy))
            .unwrap();
        let (error, taken) = taken.into_raw().unwrap_err().into_parts();
        assert!(error.to_string().contains("a graph"), "{error}");
        drop(graph);
        // SAFETY: the memory is ours now.
        unsafe { result::memory::free(taken.into_raw().unwrap().as_ptr()) }.unwrap();
        assert_eq!(stream.clone_dtoh(&copy).unwrap(), [0; 9]);
        drop(copy);
        context.trim().unwrap();
        assert_eq!(context.memory_stats().reserved_bytes, 0);
        context.check_err().unwrap();
    });
}

#[test]
fn scratch_can_be_allocated_inside_work_but_not_in_a_capture() {
    let stream = new_stream();
    let mut x = stream.alloc_zeros::<u32>(4).unwrap();
    let mut work = stream.work();
    let words = work.write(&mut x);
    let submitted = work.submit(|raw| {
        let scratch = hip::interop::Scratch::new(&stream, 16)?;
        // SAFETY: both hold four words, and the scratch is not reused before the work has run.
        unsafe {
            result::memory::set_32_async(scratch.address().as_ptr(), 6, 4, raw)?;
            result::memory::copy_async(words.cast(), scratch.address().as_ptr(), 16, raw)
        }
    });
    submitted.unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [6; 4]);
    assert_err!(
        stream.capture(|| hip::interop::Scratch::new(&stream, 16).map(drop)),
        Error::Capture(_)
    );
}
