//! Copies and fills, against the same done on the host.

use hip::{CopyRect, Error, LaunchConfig, Pod};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::support::*;

#[test]
fn data_survives_the_round_trip_on_both_sides_of_the_staging_limit() {
    let [up, down] = new_streams();
    for len in [1, 33, 65_535, 65_536, 65_537, 1_300_001] {
        let data = random_words(len as u64, len);
        let x = up.clone_htod(&data).unwrap();
        assert!(
            down.clone_dtoh(&down.clone_dtod(&x).unwrap()).unwrap() == data,
            "{len}"
        );
        let mut longer = vec![9; len + 1];
        up.memcpy_dtoh(&x, &mut longer).unwrap();
        assert!(longer[..len] == data && longer[len] == 9, "{len}");
    }
}

#[test]
fn a_small_upload_neither_waits_nor_needs_its_source_afterwards() {
    alone(|| {
        let ([stream], _) = warm_streams();
        // Enough to fill several chunks of staging memory.
        let mut buffers: Vec<_> = (0..24)
            .map(|_| stream.alloc_zeros::<u32>(60_000).unwrap())
            .collect();
        let gate = Gate::on(&stream);
        let mut source = vec![0; 60_000];
        for (value, buffer) in (1..).zip(&mut buffers) {
            source.fill(value);
            stream.memcpy_htod(&source, buffer).unwrap();
        }
        drop((source, gate));
        for (value, buffer) in (1..).zip(&buffers) {
            assert!(
                stream
                    .clone_dtoh(buffer)
                    .unwrap()
                    .iter()
                    .all(|&word| word == value)
            );
        }
    });
}

#[test]
fn a_copy_is_done_with_a_slice_of_pinned_memory_when_it_returns() {
    alone(|| {
        let ([stream], _) = warm_streams();
        for len in [16, 100_000] {
            let (mut pinned, mut x) = (
                device(0).alloc_pinned::<u32>(len).unwrap(),
                stream.alloc_zeros(len).unwrap(),
            );
            let mut elements = pinned.as_mut_slice().unwrap();
            elements.fill(1);
            let gate = Gate::on(&stream);
            std::thread::spawn(|| gate.open_late());
            stream.memcpy_htod(&elements[..], &mut x).unwrap();
            elements.fill(2);
            stream.memcpy_dtoh(&x, &mut elements[..]).unwrap();
            assert!(elements.iter().all(|&word| word == 1));
        }
    });
}

#[test]
fn a_short_destination_is_refused_and_untouched() {
    let stream = new_stream();
    let (long, mut short) = (
        stream.clone_htod(&[1, 2, 3]).unwrap(),
        stream.clone_htod(&[7, 7]).unwrap(),
    );
    let mut host = [7; 2];
    let refusals = [
        stream.memcpy_dtod(&long, &mut short),
        stream.memcpy_htod(&[1, 2, 3], &mut short),
        stream.memcpy_dtoh(&long, &mut host),
    ];
    for refusal in refusals {
        assert_eq!(
            refusal.unwrap_err().to_string(),
            "the destination holds 2 elements, but 3 are needed"
        );
    }
    assert_eq!(
        (stream.clone_dtoh(&short).unwrap(), host),
        (vec![7; 2], [7; 2])
    );
}

fn check_fill<T: Pod>(value: T) {
    let stream = new_stream();
    for (offset, len) in [(0, 1), (1, 2), (3, 77), (2, 1024)] {
        let (offset, bytes) = (offset * align_of::<T>(), len * size_of::<T>());
        let mut expected = vec![0xaa_u8; offset + bytes + 5];
        let [mut filled, mut built] = [(); 2].map(|()| stream.clone_htod(&expected).unwrap());
        stream
            .fill(
                &mut filled.slice_mut(offset..).transmute_mut(len).unwrap(),
                value,
            )
            .unwrap();
        let mut builder = stream.graph_builder().unwrap();
        builder
            .fill(
                &mut built.slice_mut(offset..).transmute_mut(len).unwrap(),
                value,
                &[],
            )
            .unwrap();
        builder.build().unwrap().launch().unwrap();

        expected[offset..][..bytes].copy_from_slice(bytemuck::cast_slice(&vec![value; len]));
        assert_eq!(stream.clone_dtoh(&filled).unwrap(), expected);
        assert_eq!(stream.clone_dtoh(&built).unwrap(), expected);
    }
}

#[test]
fn fill_writes_exactly_its_elements_whatever_their_size() {
    check_fill(0x81u8);
    check_fill(0x8102u16);
    check_fill(-1.5f32);
    check_fill(-1i64);
    check_fill(0x0102_0304_0102_0304u64);
    check_fill(std::f64::consts::PI);
    check_fill([1u8, 2, 3]);
    check_fill([1u8, 2, 3, 4]);
}

#[test]
fn rectangles_match_a_loop_on_the_host() {
    let (stream, mut rng) = (new_stream(), StdRng::seed_from_u64(4));
    let small = |rng: &mut StdRng| (rng.random_range(1..9), rng.random_range(1..9));
    let shapes: Vec<(usize, usize)> = (0..12)
        .map(|_| small(&mut rng))
        .chain([(300, 250)])
        .collect();
    for (width, height) in shapes {
        let (src_pitch, dst_pitch) = (
            width + rng.random_range(0..4),
            width + rng.random_range(0..4),
        );
        let rect = CopyRect::new(width, height)
            .with_src_pitch(src_pitch)
            .with_dst_pitch(dst_pitch);
        let src = random_words(rng.random(), (height - 1) * src_pitch + width);
        let before = random_words(rng.random(), (height - 1) * dst_pitch + width);
        let mut expected = before.clone();
        for row in 0..height {
            expected[row * dst_pitch..][..width].copy_from_slice(&src[row * src_pitch..][..width]);
        }

        let on_device = stream.clone_htod(&src).unwrap();
        let [mut uploaded, mut copied] = [(); 2].map(|()| stream.clone_htod(&before).unwrap());
        let (mut downloaded, mut pinned) = (
            before.clone(),
            device(0).alloc_pinned(before.len()).unwrap(),
        );
        pinned.as_mut_slice().unwrap().copy_from_slice(&before);
        stream.memcpy_2d_htod(&src, &mut uploaded, rect).unwrap();
        stream
            .memcpy_2d_dtod(&on_device, &mut copied, rect)
            .unwrap();
        stream
            .memcpy_2d_dtoh(&on_device, &mut downloaded, rect)
            .unwrap();
        stream
            .memcpy_2d_dtoh(&on_device, &mut pinned, rect)
            .unwrap();
        let fetch = |buffer| stream.clone_dtoh(buffer).unwrap();
        for result in [
            fetch(&uploaded),
            fetch(&copied),
            downloaded,
            pinned.as_slice().unwrap().to_vec(),
        ] {
            assert!(result == expected, "{rect:?}");
        }
        assert_err!(
            stream.memcpy_2d_dtod(&on_device.slice(1..), &mut copied, rect),
            Error::TooShort { .. }
        );
        assert_err!(
            stream.memcpy_2d_htod(&src, &mut copied.slice_mut(1..), rect),
            Error::TooShort { .. }
        );
    }
}

#[test]
fn impossible_rectangles_are_refused() {
    let stream = new_stream();
    let mut x = stream.alloc_zeros::<u32>(8).unwrap();
    let mut upload = |rect| stream.memcpy_2d_htod(&[1; 8], &mut x, rect);
    assert_err!(
        upload(CopyRect::new(2, 2).with_dst_pitch(1)),
        Error::InvalidInput(_)
    );
    assert_err!(
        upload(CopyRect::new(2, 3).with_src_pitch(usize::MAX / 2 + 1)),
        Error::ExtentOverflow { .. }
    );
    upload(
        CopyRect::new(2, 1)
            .with_src_pitch(usize::MAX)
            .with_dst_pitch(usize::MAX),
    )
    .unwrap();
    assert_eq!(stream.clone_dtoh(&x).unwrap(), [1, 1, 0, 0, 0, 0, 0, 0]);
}

#[test]
fn empty_buffers_work_everywhere() {
    let (context, stream) = (device(0), new_stream());
    let mut empty = stream.clone_htod::<u32>(&[]).unwrap();
    let (mut pinned, mut unified) = (
        context.alloc_pinned::<u32>(0).unwrap(),
        context.alloc_unified::<u32>(0).unwrap(),
    );
    assert!(
        empty.is_empty() && empty.address().is_null() && empty.chunks(3).unwrap().next().is_none()
    );
    stream.fill(&mut empty, 7).unwrap();
    stream
        .memcpy_dtod(&stream.null().unwrap(), &mut empty)
        .unwrap();
    stream.memcpy_dtoh(&empty, &mut pinned).unwrap();
    stream.memcpy_dtoh(&empty, &mut unified).unwrap();
    stream
        .memcpy_2d_dtod(&pinned, &mut empty, CopyRect::new(0, 9))
        .unwrap();
    unified.prefetch(&stream, hip::Location::Host).unwrap();
    assert!(pinned.as_mut_slice().unwrap().is_empty() && unified.as_slice().unwrap().is_empty());
    assert!(context.register_host(Vec::<u32>::new()).unwrap().is_empty());
    assert_eq!(LaunchConfig::for_num_elems(0).grid_dim, (0, 1, 1));
    mix(&stream, &kernel(&context, "mix"), 0, &pinned, &mut empty).unwrap();
    stream
        .capture(|| stream.memset_zeros(&mut empty))
        .unwrap()
        .launch()
        .unwrap();
    assert!(Vec::try_from(empty.clone()).unwrap().is_empty());

    let mut units = stream.alloc_zeros::<()>(5).unwrap();
    stream.fill(&mut units, ()).unwrap();
    stream.memcpy_htod(&[(); 5], &mut units).unwrap();
    assert_eq!(stream.clone_dtoh(&units).unwrap().len(), 5);
}

#[test]
fn offsets_beyond_4_gib_reach_the_right_bytes() {
    alone(|| {
        let stream = new_stream();
        let far = (4usize << 30) / 4 + 3;
        // SAFETY: only what has been written is read.
        let mut huge = unsafe { stream.alloc::<u32>(far + 64) }.unwrap();
        let (data, mut expected) = (random_words(5, 64), vec![1; 64]);
        stream.fill(&mut huge.slice_mut(far..), 1).unwrap();
        stream.memcpy_htod(&data, &mut huge.slice_mut(3..)).unwrap();
        let (near, mut end) = huge.split_at_mut(far);
        mix(
            &stream,
            &kernel(&device(0), "mix"),
            0,
            &near.slice(3..67),
            &mut end,
        )
        .unwrap();
        mix_on_host(0, &data, &mut expected);
        assert_eq!(stream.clone_dtoh(&end).unwrap(), expected);
        assert!(huge.num_bytes() > 4 << 30);
    });
}
