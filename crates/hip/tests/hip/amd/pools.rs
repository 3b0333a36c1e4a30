//! Running out of each kind of memory, and the faults that AMD reports in its pools.

use std::thread;

use hip::{AllocationMode, Error};

use crate::support::*;

#[testkit::needs(set_memory)]
#[test]
fn no_kind_of_allocation_succeeds_without_memory() {
    alone_with(&[("ROCM_SIM_MEMORY", "256M")], || {
        let (context, stream) = (device(0), new_stream());
        for bytes in [1 << 47, isize::MAX as usize - 4096, isize::MAX as usize] {
            assert_err!(context.alloc_pinned::<u8>(bytes), Error::OutOfMemory { .. });
            assert_err!(
                context.alloc_unified::<u8>(bytes),
                Error::OutOfMemory { .. }
            );
        }
        for mode in [AllocationMode::Uncached, AllocationMode::DriverPool] {
            context.set_allocation_mode(mode).unwrap();
            for bytes in [257 << 20, 1 << 47, isize::MAX as usize] {
                assert_err!(stream.alloc_zeros::<u8>(bytes), Error::OutOfMemory { .. });
            }
        }
    });
}

/// rocm-systems#11642.
#[testkit::needs(set_memory)]
#[test]
fn a_pool_that_runs_out_gives_back_what_it_took() {
    alone_with(&[("ROCM_SIM_MEMORY", "1G")], || {
        let (context, stream) = (device(0), new_stream());
        // SAFETY: nothing is read.
        let alloc = |mib: usize| unsafe { stream.alloc::<u8>(mib << 20) };
        let _held = alloc(640).unwrap();
        context
            .set_allocation_mode(AllocationMode::DriverPool)
            .unwrap();
        assert_err!(alloc(512), Error::OutOfMemory { .. });
        assert!(context.mem_get_info().unwrap().0 >= 300 << 20);
        let small = stream.clone_htod(&[1, 2]).unwrap();
        assert_eq!(stream.clone_dtoh(&small).unwrap(), [1, 2]);
    });
}

#[testkit::needs(amd)]
#[test]
fn a_pool_grows_while_another_stream_is_held_up() {
    alone(|| {
        let [held, stream] = warm_streams().0;
        device(0)
            .set_allocation_mode(AllocationMode::DriverPool)
            .unwrap();
        let _gate = Gate::on(&held);
        let numbers = random_words(1, 1 << 10);
        let mut large = stream.alloc_zeros::<u32>(1 << 22).unwrap();
        stream.memcpy_htod(&numbers, &mut large).unwrap();
        assert_eq!(stream.clone_dtoh(&large.slice(..1 << 10)).unwrap(), numbers);
    });
}

#[testkit::needs(amd)]
#[test]
fn threads_allocate_from_a_pool_while_others_wait_for_events() {
    alone(|| {
        device(0)
            .set_allocation_mode(AllocationMode::DriverPool)
            .unwrap();
        let work = |seed| {
            let stream = new_stream();
            for round in 1..200 {
                let numbers = random_words(seed, round * 37);
                let x = stream.clone_htod(&numbers).unwrap();
                stream.record_event(None).unwrap().synchronize().unwrap();
                assert_eq!(stream.clone_dtoh(&x).unwrap(), numbers);
            }
        };
        thread::scope(|scope| (0..4).for_each(|seed| drop(scope.spawn(move || work(seed)))));
    });
}
