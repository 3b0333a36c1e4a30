//! Stream capture on one thread.

use std::panic::{AssertUnwindSafe, catch_unwind};

use hip::{
    CaptureError, CaptureMode, CaptureStatus, DevicePtrMut, Error, HipStream, LaunchConfig, result,
};

use crate::support::*;

#[track_caller]
pub(crate) fn assert_works(stream: &HipStream) {
    assert_eq!(stream.capture_status().unwrap(), CaptureStatus::None);
    let mut x = stream.clone_htod(&[1u32; 4]).unwrap();
    stream
        .capture(|| stream.fill(&mut x.slice_mut(2..), 2))
        .unwrap()
        .launch()
        .unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [1, 1, 2, 2]);
}

#[test]
fn a_graph_runs_after_all_that_it_captured_is_gone() {
    alone_with(&[("ROCM_RS_NO_CACHE", "1")], || {
        let (stream, data) = (new_stream(), random_words(1, 64));
        let mut sum = stream.alloc_zeros(64).unwrap();
        let graph = {
            let (mixer, x, mut upload) = (
                kernel(&device(0), "mix"),
                stream.clone_htod(&data).unwrap(),
                data.clone(),
            );
            let graph = stream.capture(|| {
                mix(&stream, &mixer, 1, &x, &mut sum)?;
                mix(&stream, &mixer, 2, &stream.clone_htod(&upload)?, &mut sum)
            });
            upload.fill(0);
            graph.unwrap()
        };
        device(0).trim().unwrap();
        let _scribbles = [(); 4].map(|()| stream.clone_htod(&[u32::MAX; 64]).unwrap());
        let mut expected = vec![0; 64];
        for _ in 0..3 {
            graph.launch().unwrap();
            [1, 2]
                .into_iter()
                .for_each(|salt| mix_on_host(salt, &data, &mut expected));
        }
        drop(graph);
        device(0).trim().unwrap();
        assert_eq!(stream.clone_dtoh(&sum).unwrap(), expected);
        assert_eq!(device(0).memory_stats().live_allocations, 5);
    });
}

#[test]
fn a_launch_is_ordered_with_other_streams_both_ways() {
    alone(|| {
        let ([stream, writer, reader], _) = warm_streams();
        let [mut input, mut output, mut copy] =
            [(); 3].map(|()| stream.alloc_zeros::<u32>(8).unwrap());
        let graph = stream
            .capture(|| stream.memcpy_dtod(&input, &mut output))
            .unwrap();
        graph.launch().unwrap();
        let gate = Gate::on(&writer);
        writer.fill(&mut input, 4).unwrap();
        graph.launch().unwrap();
        reader.memcpy_dtod(&output, &mut copy).unwrap();
        gate.open_late();
        assert_eq!(reader.clone_dtoh(&copy).unwrap(), [4; 8]);
    });
}

#[test]
fn a_panic_or_an_error_ends_the_capture_on_every_stream() {
    let [stream, side] = new_streams();
    let mut x = stream.clone_htod(&[1u32]).unwrap();
    let mut work = || side.join(&stream).and_then(|()| side.memset_zeros(&mut x));
    let panicked = catch_unwind(AssertUnwindSafe(|| {
        stream.capture::<Error>(|| panic!("on purpose: {:?}", work()))
    }));
    assert!(panicked.is_err());
    assert_works(&stream);
    assert_works(&side);
    assert_err!(
        stream.capture(|| work().and(Err(Error::NoDevice))),
        Error::NoDevice
    );
    assert_works(&stream);
    assert_works(&side);
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [1]);
}

#[test]
fn a_refused_call_leaves_the_capture_intact() {
    let (context, stream) = (device(0), new_stream());
    let (count, unified) = (
        kernel(&context, "count"),
        context.alloc_unified::<u8>(1).unwrap(),
    );
    let (mut x, large) = (
        stream.alloc_zeros::<u32>(2).unwrap(),
        stream.alloc_zeros::<u32>(1 << 17).unwrap(),
    );
    let earlier = stream.capture(|| stream.memset_zeros(&mut x)).unwrap();
    let graph = stream.capture(|| {
        stream.fill(&mut x.slice_mut(..1), 1)?;
        let event = stream.record_event(None)?;
        let refusals = [
            stream.synchronize(),
            stream.is_idle().map(drop),
            context.synchronize(),
            stream.clone_dtoh(&x).map(drop),
            stream.clone_dtoh(&large).map(drop),
            stream.launch_host_fn(|| ()),
            pollster::block_on(stream.completion()),
            event.synchronize(),
            event.is_complete().map(drop),
            earlier.launch(),
            earlier.upload(),
            unified.prefetch(&stream, hip::Location::Host),
            stream.begin_capture(CaptureMode::Global),
            context.default_stream().join(&stream),
            hip::interop::without_captures(&context, || Ok(())),
            // SAFETY: the kernel touches only its globals.
            unsafe {
                stream
                    .launch_builder(&count)
                    .launch_cooperative(LaunchConfig::new(1, 1))
            },
        ];
        for (index, refusal) in refusals.into_iter().enumerate() {
            assert!(
                matches!(refusal, Err(Error::Capture(_))),
                "call {index} gave {refusal:?}"
            );
        }
        assert_eq!(stream.capture_status()?, CaptureStatus::Active);
        stream.fill(&mut x.slice_mut(1..), 2)
    });
    graph.unwrap().launch().unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [1, 2]);
}

#[test]
fn the_capturing_thread_can_still_do_what_does_not_involve_the_stream() {
    alone(|| {
        let (context, [stream, other]) = (device(0), new_streams());
        for mode in [
            CaptureMode::Global,
            CaptureMode::ThreadLocal,
            CaptureMode::Relaxed,
        ] {
            let mut x = stream.clone_htod(&[1u32; 4]).unwrap();
            let before = stream.record_event(None).unwrap();
            stream.begin_capture(mode).unwrap();
            stream.wait(&before).unwrap();
            stream.fill(&mut x, 2).unwrap();
            before.synchronize().unwrap();
            other.synchronize().unwrap();
            other.record_event(None).unwrap().synchronize().unwrap();
            pollster::block_on(other.completion()).unwrap();
            drop((
                module(&context),
                new_stream(),
                context.alloc_pinned::<u8>(1).unwrap(),
            ));
            context.trim().unwrap();
            let graph = stream.end_capture().unwrap();
            assert_eq!(other.clone_dtoh(&x).unwrap(), [1; 4], "nothing has run yet");
            graph.launch().unwrap();
            assert_eq!(other.clone_dtoh(&x).unwrap(), [2; 4]);
        }
    });
}

#[test]
fn a_stream_works_after_a_raw_call_has_invalidated_its_capture() {
    let [stream, side] = new_streams();
    let mut x = stream.alloc_zeros::<u8>(1).unwrap();
    let spoilt = stream.capture(|| {
        side.join(&stream)?;
        side.memset_zeros(&mut x)?;
        // SAFETY: the stream is alive.
        assert!(unsafe { result::stream::query(stream.hip_stream()) }.is_err());
        assert_eq!(stream.capture_status()?, CaptureStatus::Invalidated);
        Ok::<_, hip::Error>(())
    });
    assert!(spoilt.is_err());
    assert_works(&stream);
    assert_works(&side);
}

#[test]
fn forked_streams_are_ordered_by_their_buffers_inside_the_graph() {
    alone_with(&[("ROCM_SIM_DELAY_SEED", "1")], || {
        let (streams, mixer) = warm_streams::<3>();
        let mut host: Vec<_> = (0..4).map(|seed| random_words(seed, 32)).collect();
        let mut buffers: Vec<_> = host
            .iter()
            .map(|data| streams[0].clone_htod(data).unwrap())
            .collect();
        let picks = random_words(9, 40);
        let steps = picks.iter().map(|&pick| {
            (
                pick,
                pick as usize % 3,
                pick as usize / 3 % 4,
                1 + pick as usize / 12 % 3,
            )
        });
        let steps: Vec<_> = steps
            .map(|(salt, stream, src, offset)| (salt, stream, [src, (src + offset) % 4]))
            .collect();
        let graph = streams[0].capture(|| {
            streams[1].join(&streams[0])?;
            streams[2].wait(&streams[1].record_event(None)?)?;
            steps.iter().try_for_each(|&(salt, stream, pair)| {
                let [src, dst] = buffers.get_disjoint_mut(pair).unwrap();
                mix(&streams[stream], &mixer, salt, src, dst)
            })
        });
        let graph = graph.unwrap();
        for stream in &streams {
            graph.launch_on(stream).unwrap();
            for &(salt, _, pair) in &steps {
                let [src, dst] = host.get_disjoint_mut(pair).unwrap();
                mix_on_host(salt, src, dst);
            }
        }
        for (buffer, expected) in buffers.iter().zip(&host) {
            assert_eq!(&streams[1].clone_dtoh(buffer).unwrap(), expected);
        }
    });
}

#[test]
fn buffers_allocated_in_a_capture_belong_to_the_graph() {
    alone(|| {
        let (([stream, other], mixer), data) = (warm_streams(), random_words(2, 256));
        let input = stream.clone_htod(&data).unwrap();
        let (graph, mut output) = stream
            .capture_with(|| {
                (0..20).try_fold(stream.clone_dtod(&input)?, |previous, salt| {
                    let mut next = stream.alloc_zeros(256)?;
                    mix(&stream, &mixer, salt, &previous, &mut next).map(|()| next)
                })
            })
            .unwrap();
        let stats = device(0).memory_stats();
        assert_eq!(
            (stats.live_allocations, stats.graph_bytes),
            (2, 1024),
            "two places take turns"
        );
        assert_err!(
            other.clone_dtoh(&output),
            Error::Capture(CaptureError::NotLaunchedYet)
        );
        assert_err!(
            stream.memset_zeros(&mut output),
            Error::Capture(CaptureError::NotLaunchedYet)
        );

        let bystanders = [(); 4].map(|()| stream.clone_htod(&data).unwrap());
        graph.launch().unwrap();
        let expected: Vec<_> = data
            .iter()
            .map(|word| word.wrapping_add((0..20).sum()))
            .collect();
        assert_eq!(other.clone_dtoh(&output).unwrap(), expected);
        assert!(
            bystanders
                .iter()
                .all(|buffer| stream.clone_dtoh(buffer).unwrap() == data)
        );
        drop((graph, bystanders));
        assert_eq!(other.clone_dtoh(&output).unwrap(), expected);
    });
}

#[test]
fn raw_work_under_a_guard_is_retained_and_ordered() {
    let [stream, side] = new_streams();
    let [mut x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<u32>(4).unwrap());
    let graph = stream.capture(|| {
        let (address, guard) = x.device_ptr_mut(&stream)?;
        side.join(&stream)?;
        // SAFETY: the buffer holds four words.
        unsafe { result::memory::set_32_async(address.as_ptr(), 8, 4, stream.hip_stream()) }?;
        drop(guard);
        side.memcpy_dtod(&x, &mut y)
    });
    drop(x);
    graph.unwrap().launch().unwrap();
    assert_eq!(side.clone_dtoh(&y).unwrap(), [8; 4]);
}

#[test]
fn misuse_of_begin_and_end_is_an_error() {
    let [stream, side, separate] = new_streams();
    assert_err!(
        stream.end_capture(),
        Error::Capture(CaptureError::NotCapturing)
    );
    assert_err!(
        device(0)
            .default_stream()
            .begin_capture(CaptureMode::Relaxed),
        Error::Capture(_)
    );
    stream.begin_capture(CaptureMode::Relaxed).unwrap();
    separate.begin_capture(CaptureMode::Relaxed).unwrap();
    let event = stream.record_event(None).unwrap();
    side.wait(&event).unwrap();
    assert_err!(
        side.end_capture(),
        Error::Capture(CaptureError::NotCapturing)
    );
    assert_err!(
        separate.wait(&event),
        Error::Capture(CaptureError::AlreadyCapturing)
    );
    assert!(stream.end_capture().unwrap().nodes().unwrap().is_empty());
    separate.end_capture().unwrap();
    assert_err!(
        side.wait(&event),
        Error::Capture(CaptureError::CapturedEvent)
    );
    event.record(&stream).unwrap();
    side.wait(&event).unwrap();
    [stream, side, separate]
        .iter()
        .for_each(|stream| assert_works(stream));
}

#[test]
fn a_buffer_leaked_in_a_capture_is_not_handed_out_again() {
    let stream = new_stream();
    let allocate = || stream.alloc_zeros::<u32>(4);
    let addresses = || Ok::<_, Error>((allocate()?.leak(), allocate()?.address()));
    let (_graph, (leaked, next)) = stream.capture_with(addresses).unwrap();
    assert_ne!(leaked, next);
}

#[test]
fn a_clone_joins_the_capture_whatever_stream_its_buffer_was_made_on() {
    alone(|| {
        let (loader, stream) = (new_stream(), new_stream());
        let mut x = loader.clone_htod(&random_words(1, 16)).unwrap();
        let (graph, copy) = stream.capture_with(|| x.try_clone()).unwrap();
        for seed in 2..4 {
            let data = random_words(seed, 16);
            loader.memcpy_htod(&data, &mut x).unwrap();
            graph.launch().unwrap();
            assert_eq!(stream.clone_dtoh(&copy).unwrap(), data);
        }
        assert_eq!(x.clone().stream(), &loader, "the capture has ended");

        let clone_with_the_stream_locked = || loader.work().submit(|_| x.try_clone());
        assert_err!(
            loader.capture_with(clone_with_the_stream_locked),
            Error::InSubmit
        );
    });
}
