//! Tests that need two devices.

use hip::{AllocationMode, Error, HipContext, LaunchConfig, LaunchProblem, result};

use crate::launch::refusal;
use crate::model::Program;
use crate::support::*;

#[testkit::needs(two_gpus)]
#[test]
fn foreign_code_may_change_the_current_device_between_any_two_calls() {
    for ordinal in 0..2 {
        let meddle = || result::device::set_current(1 - ordinal).unwrap();
        macro_rules! meddled {
            ($call:expr) => {{
                meddle();
                $call.unwrap()
            }};
        }
        let (context, data) = (device(ordinal as usize), random_words(1, 64));
        let stream = meddled!(context.new_stream());
        let module = meddled!(context.load_module(code()));
        let mixer = meddled!(module.load_function("mix"));
        let total = meddled!(module.get_global("total", &stream));
        let x = meddled!(stream.clone_htod(&data));
        let mut y = meddled!(stream.alloc_zeros(64));
        meddled!(mix(&stream, &mixer, 1, &x, &mut y));
        assert_eq!(HipContext::current_device().unwrap(), context.ordinal());
        meddled!(stream.begin_capture(hip::CaptureMode::ThreadLocal));
        meddled!(mix(&stream, &mixer, 2, &x, &mut y));
        let graph = meddled!(stream.end_capture());
        meddled!(graph.launch());
        let event = meddled!(stream.record_event(None));
        meddled!(event.synchronize());

        let mut expected = vec![0; 64];
        [1, 2]
            .into_iter()
            .for_each(|salt| mix_on_host(salt, &data, &mut expected));
        assert_eq!(meddled!(stream.clone_dtoh(&y)), expected);
        assert_eq!(meddled!(stream.clone_dtoh(&total)), 5u32.to_ne_bytes());
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn another_devices_things_are_refused_until_there_is_peer_access() {
    alone(|| {
        let (near, far) = (device(0), device(1));
        let (stream, far_stream, mixer) = (
            near.new_stream().unwrap(),
            far.new_stream().unwrap(),
            kernel(&near, "mix"),
        );
        let (x, mut y) = (
            stream.clone_htod(&[1u32; 4]).unwrap(),
            far_stream.alloc_zeros::<u32>(4).unwrap(),
        );
        let graph = far_stream
            .capture(|| far_stream.memset_zeros(&mut y))
            .unwrap();
        let refusals = [
            stream.fill(&mut y, 1),
            stream.memcpy_htod(&[1], &mut y),
            stream.clone_dtoh(&y).map(drop),
            stream.memcpy_dtod(&far_stream.alloc_zeros(4).unwrap(), &mut y),
            mix(&far_stream, &mixer, 0, &x, &mut y),
            graph.launch_on(&stream),
            near.new_event(None).unwrap().record(&far_stream),
            mixer.module().get_global("total", &far_stream).map(drop),
        ];
        refusals
            .into_iter()
            .for_each(|refusal| assert_err!(refusal, Error::WrongDevice { .. }));
        let problem = refusal(
            stream
                .launch_builder(&mixer)
                .arg(4u32)
                .arg(0u32)
                .arg(&x)
                .arg(&mut y),
            LaunchConfig::new(1, 4),
        );
        assert!(matches!(
            problem,
            LaunchProblem::UnreachableArgument {
                index: 3,
                owner: 1,
                ..
            }
        ));

        near.enable_peer_access(&far).unwrap();
        assert!(near.has_peer_access(&far) && !far.has_peer_access(&near));
        let mut later = far_stream.alloc_zeros::<u32>(4).unwrap();
        mix(&stream, &mixer, 1, &x, &mut y).unwrap();
        mix(&stream, &mixer, 1, &y, &mut later).unwrap();
        assert_eq!(far_stream.clone_dtoh(&later).unwrap(), [3; 4]);
        assert_err!(HipContext::new(2), Error::InvalidOrdinal { count: 2, .. });
    });
}

fn copy_across_devices() {
    let contexts = [0, 1].map(device);

    let streams = contexts
        .each_ref()
        .map(|context| context.new_stream().unwrap());
    for (from, to) in [(0, 0), (0, 1), (1, 0)] {
        contexts[from].enable_peer_access(&contexts[to]).unwrap();
        for (len, copier, src) in [7, 100_000]
            .into_iter()
            .flat_map(|len| [(len, 0, 0), (len, 1, 0), (len, 0, 1), (len, 1, 1)])
        {
            let (data, dst) = (random_words((from + copier + src) as u64, len), 1 - src);
            let (x, mut y) = (
                streams[src].clone_htod(&data).unwrap(),
                streams[dst].alloc_zeros(len).unwrap(),
            );
            streams[copier].memcpy_dtod(&x, &mut y).unwrap();
            assert!(
                streams[dst].clone_dtoh(&y).unwrap() == data,
                "{len} from {src} on {copier}"
            );
        }
        let mut y = streams[to].alloc_zeros::<u32>(2).unwrap();
        streams[from].fill(&mut y, 5).unwrap();
        assert_eq!(streams[from].clone_dtoh(&y).unwrap(), [5; 2]);
    }
}

#[testkit::needs(two_gpus)]
#[test]
fn copies_cross_devices_with_and_without_peer_access() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "3")], copy_across_devices);
}

#[testkit::needs(two_gpus)]
#[test]
fn memory_of_the_drivers_pool_stays_on_its_device() {
    alone_with(&[("ROCM_RS_NO_CACHE", "0")], || {
        device(1)
            .set_allocation_mode(AllocationMode::DriverPool)
            .unwrap();
        device(0).enable_peer_access(&device(1)).unwrap();
        device(1).enable_peer_access(&device(0)).unwrap();
        let [near, far] = [0, 1].map(|ordinal| device(ordinal).new_stream().unwrap());
        let [mut ordinary, mut pooled] =
            [&near, &far].map(|stream| stream.clone_htod(&[1u32]).unwrap());
        for stream in [&near, &far] {
            assert_err!(
                stream.memcpy_dtod(&ordinary, &mut pooled),
                Error::InvalidInput(_)
            );
            assert_err!(
                stream.memcpy_dtod(&pooled, &mut ordinary),
                Error::InvalidInput(_)
            );
        }
        assert_err!(near.fill(&mut pooled, 2), Error::WrongDevice { .. });
        assert_eq!(far.clone_dtoh(&pooled).unwrap(), [1]);
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn peer_access_covers_buffers_that_are_being_allocated_meanwhile() {
    alone_with(&[("ROCM_RS_NO_CACHE", "1")], || {
        let [near, far] = [0, 1].map(|ordinal| device(ordinal).new_stream().unwrap());
        let allocate = || {
            let buffers = (0..150).map(|_| {
                let (src, mut dst) = (
                    near.clone_htod(&[1u32, 2]).unwrap(),
                    far.alloc_zeros(3).unwrap(),
                );
                far.memcpy_dtod(&src, &mut dst).unwrap();
                dst
            });
            buffers.collect::<Vec<_>>()
        };
        let buffers = std::thread::scope(|scope| {
            let threads = [(); 3].map(|()| scope.spawn(allocate));
            while device(1).memory_stats().live_allocations < 60 {
                std::thread::yield_now();
            }
            device(0).enable_peer_access(&device(1)).unwrap();
            threads.map(|thread| thread.join().unwrap())
        });
        for mut buffer in buffers.into_iter().flatten() {
            near.fill(&mut buffer.slice_mut(2..), 3).unwrap();
            assert_eq!(near.clone_dtoh(&buffer).unwrap(), [1, 2, 3]);
        }
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn random_programs_match_their_sequential_result() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "4")], || {
        for seed in 0..4 {
            assert_eq!(Program::new(seed, 2).run(600), 0, "seed {seed}");
        }
    });
}

#[testkit::needs(two_gpus)]
#[test]
fn random_programs_go_wrong_with_ordering_switched_off() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "4")], || {
        assert_ne!(Program::new(0, 2).without_ordering().run(600), 0);
    });
}

fn check_memory_stays_flat(operations: usize) {
    let program = Program::new(9, 2);
    let quarters = [(); 4].map(|()| {
        assert_eq!(program.run(operations / 4), 0);
        (0..2).for_each(|ordinal| device(ordinal).synchronize().unwrap());
        let stats = [0, 1].map(|ordinal| device(ordinal).memory_stats());
        let reserved: usize = stats.iter().map(|stats| stats.reserved_bytes).sum();
        let peak: usize = stats.iter().map(|stats| stats.peak_allocated_bytes).sum();
        assert!(reserved <= peak * 3 / 2 + 2 * 32 * MIB, "{stats:?}");
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| {
            line.strip_prefix("VmRSS:")?
                .strip_suffix("kB")?
                .trim()
                .parse::<usize>()
                .ok()
        });
        let sizes = (
            crate::heap::live_bytes() >> 10,
            reserved >> 10,
            resident.unwrap(),
        );
        eprintln!("KiB of heap, device and resident memory: {sizes:?}");
        sizes
    });
    program.assert_coverage();
    let [_, (heap, _, resident), _, end] = quarters;
    assert!(
        end.0 <= heap + 64 && end.2 <= resident + (32 << 10),
        "{quarters:?}"
    );
    drop(program);
    for context in (0..2).map(device) {
        context.trim().unwrap();
        let stats = context.memory_stats();
        eprintln!("{stats:?}");
        assert_eq!((stats.reserved_bytes, stats.allocated_bytes), (0, 0));
        context.check_err().unwrap();
    }
}

/// For a long run, set `HIP_TEST_OPERATIONS` and select only this test.
#[testkit::needs(two_gpus)]
#[test]
fn memory_stays_flat() {
    match std::env::var("HIP_TEST_OPERATIONS") {
        Ok(operations) => check_memory_stays_flat(operations.parse().unwrap()),
        Err(_) => alone(|| check_memory_stays_flat(8000)),
    }
}
