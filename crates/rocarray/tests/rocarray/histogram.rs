//! Histograms.

use crate::support::*;

#[test]
fn values_are_counted_in_few_bins_and_in_many() -> Outcome {
    let mut random = random(22);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().zip(0..) {
            let bins = [1, 7, 8192, 8193, 0][turn % 5];
            let values =
                Vec::from_iter((0..len + turn % 2).map(|_| random.random_range(-2..bins + 2)));
            let mut expected = vec![0; bins as usize];
            (values[turn % 2..]
                .iter()
                .filter(|it| (0..bins).contains(*it)))
            .for_each(|&it| expected[it as usize] += 1);
            let found = gpu.bincount::<i32>(gpu.up(&values).slice(turn % 2..), bins as usize)?;
            assert_same(&gpu.down(&found), &expected, (len, bins));
        }
    }
    Ok(())
}

#[test]
fn frequent_values_among_many_bins_are_counted() -> Outcome {
    let (mut random, bins) = (random(32), 5_000_000);
    // Round numbers, and others that fall ever more thinly.
    let values = Vec::from_iter((0..40_000).map(|turn| {
        let value = random.random_range(0..bins) >> random.random_range(0..23);
        if turn % 3 == 0 {
            value & !0xffff
        } else {
            value
        }
    }));
    let mut expected = vec![0; bins];
    values.iter().for_each(|&it| expected[it] += 1);
    for gpu in both() {
        let found = gpu.bincount(&gpu.up(&values), bins)?;
        assert_same(&gpu.down(&found), &expected, bins);
    }
    Ok(())
}

#[test]
fn a_block_can_take_several_tiles() -> Outcome {
    let gpu = other_gpu();
    let found = gpu.bincount(rocarray::mapped(0..3_000_000u32, |i| i >> 20), 4)?;
    assert_eq!(
        gpu.down(&found),
        [1 << 20, 1 << 20, 3_000_000 - (2 << 20), 0]
    );
    Ok(())
}

#[test]
fn integers_fall_in_their_exact_bins() -> Outcome {
    let gpu = gpu();
    for (start, end, bins) in [(-1000, 1000, 7), (3, 52, 49), (0, 10, 33)] {
        let mut expected = vec![0; bins as usize];
        (start..end)
            .for_each(|value| expected[((value - start) * bins / (end - start)) as usize] += 1);
        let found = gpu.histogram(-2000..2000, start.into()..end.into(), bins as usize)?;
        assert_eq!(gpu.down(&found), expected);
    }
    Ok(())
}

#[test]
fn integers_that_no_f64_holds_fall_in_their_exact_bins() -> Outcome {
    let gpu = gpu();
    let start = -(1i64 << 60);
    let range = start as f64..(start + 1024) as f64;
    let found = gpu.histogram(start - 500..start + 1500, range, 32)?;
    assert_eq!(gpu.down(&found), [32; 32]);

    for (range, expected) in [
        (-2f64.powi(63)..2f64.powi(63), [2, 3]),
        (-1e300..0.5, [0, 3]),
        (-0.5..1.25, [1, 1]),
        (0.25..0.75, [0, 0]),
        (2f64.powi(63)..1e300, [0, 0]),
        (-1e300..-1e299, [0, 0]),
    ] {
        let values = gpu.up(&[i64::MIN, -5000, 0, 1, i64::MAX]);
        let found = gpu.down(&gpu.histogram(&values, range.clone(), 2)?);
        assert_eq!(found, expected, "{range:?}");
    }
    let found = gpu.histogram(&gpu.up(&[0, u64::MAX]), 0.0..2f64.powi(64), 2)?;
    assert_eq!(gpu.down(&found), [1, 1]);
    Ok(())
}

#[test]
fn floats_at_the_edges_are_counted_once_or_not_at_all() -> Outcome {
    let gpu = gpu();
    let values = gpu.up(&[
        -1.0,
        (-1f64).next_down(),
        1e-30f64.next_down(),
        1e-30,
        f64::NAN,
        f64::INFINITY,
        1.7e308,
    ]);
    assert_eq!(
        gpu.down(&gpu.histogram(&values, -1.0..1e-30, 3)?),
        [1, 0, 1]
    );
    assert_eq!(
        gpu.down(&gpu.histogram(&values, 0.0..f64::MAX, 4)?),
        [2, 0, 0, 1]
    );
    for range in [
        1.0..1.0,
        0.0..f64::INFINITY,
        f64::NAN..1.0,
        f64::MIN..f64::MAX,
    ] {
        assert!(
            gpu.histogram(&values, range, 2)
                .unwrap_err()
                .to_string()
                .contains("positive, finite width")
        );
    }
    Ok(())
}
