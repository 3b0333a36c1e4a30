//! Scans.

use rocarray::reduction::{ArgMax, Sum};
use rocarray::{Error, RocArray, f16};

use crate::reduce::{affine_maps, compose, composed};
use crate::support::*;

#[test]
fn any_length_at_any_offset_is_scanned_in_order() -> Outcome {
    let mut random = random(15);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().zip(0..) {
            let (offset, (a, b)) = (turn % 2, affine_maps(&mut random, len + turn % 2));
            let (x, y) = (gpu.up(&a), gpu.up(&b));
            let mut states = vec![(1, 0)];
            a.iter()
                .zip(&b)
                .skip(offset)
                .for_each(|(&a, &b)| states.push(composed(states[states.len() - 1], (a, b))));
            let (factors, terms): (Vec<_>, Vec<_>) = states.into_iter().unzip();

            let found = gpu.inclusive_scan(compose(), (x.slice(offset..), y.slice(offset..)))?;
            assert_same(&gpu.down(&found.0), &factors[1..], len);
            assert_same(&gpu.down(&found.1), &terms[1..], len);

            let (mut first, mut second) = (found.0, gpu.up(&vec![7; len + 2]));
            let outputs = (&mut first, second.slice_mut(1..=len));
            gpu.exclusive_scan_into(compose(), (x.slice(offset..), y.slice(offset..)), outputs)?;
            assert_same(
                &gpu.down(&second),
                &[&[7], &terms[..len], &[7]].concat(),
                len,
            );
        }
    }
    Ok(())
}

#[test]
fn the_order_holds_across_groups_of_tiles() -> Outcome {
    for gpu in both() {
        // Three groups and a bit, in either tuning.
        let (a, b) = affine_maps(&mut random(16), 400_003);
        let (_, found) = gpu.inclusive_scan(compose(), (&gpu.up(&a), &gpu.up(&b)))?;
        let states = a.into_iter().zip(b).scan((1, 0), |state, map| {
            *state = composed(*state, map);
            Some(state.1)
        });
        assert_same(
            &gpu.down(&found),
            &Vec::from_iter(states),
            gpu.tuning().wave,
        );
    }
    Ok(())
}

#[test]
fn there_can_be_more_groups_than_a_wave_watches() -> Outcome {
    let (gpu, len) = (other_gpu(), 66 * 64 * 640u64);
    let sums = gpu.exclusive_scan(Sum, 1..len + 1)?;
    assert!(
        gpu.down(&sums)
            .into_iter()
            .zip(0..)
            .all(|(sum, i)| sum == i * (i + 1) / 2)
    );
    Ok(())
}

#[test]
fn a_float_scan_is_accurate_and_has_the_same_bits_on_every_run() -> Outcome {
    let (gpu, mut random) = (other_gpu(), random(17));
    let values = Vec::from_iter(
        (0..420_000).map(|_| random.random::<f32>() * 2f32.powi(random.random_range(0..12))),
    );
    let buffer = gpu.up(&values);
    let first = gpu.down(&gpu.inclusive_scan(Sum, &buffer)?);
    for run in 0..3 {
        assert_identical(&gpu.down(&gpu.inclusive_scan(Sum, &buffer)?), &first, run);
    }
    let mut exact = 0.0;
    for (value, found) in values.into_iter().zip(first) {
        exact += f64::from(value);
        assert!(
            (f64::from(found) - exact).abs() <= 5e-7 * exact,
            "{found}, not {exact}"
        );
    }
    Ok(())
}

fn counts<T: Sample<Total: Sample>>(gpu: &RocArray) -> Outcome {
    for len in SOME_LENGTHS {
        let found = gpu.inclusive_scan(Sum, &gpu.up(&vec![T::ONE; len]))?;
        let wrapped = |count: usize| {
            if size_of::<T>() == 1 {
                count % 256
            } else {
                count
            }
        };
        let expected =
            Vec::from_iter((1..=len).map(|count| Sample::from_f64(wrapped(count) as f64)));
        assert_same(&gpu.down(&found), &expected, len);
    }
    Ok(())
}

#[test]
fn bytes_wrap_and_halves_are_summed_in_f32() -> Outcome {
    for_types!(counts: u8, f16, f64)
}

#[test]
fn a_scan_finishes_each_state() -> Outcome {
    let gpu = gpu();
    let values = gpu.up(&[1.0f32, 5.0, 2.0, 5.0, 7.0]);
    assert_eq!(
        gpu.down(&gpu.inclusive_scan(ArgMax, &values)?),
        [0, 1, 1, 1, 4]
    );
    let means = gpu.down(&gpu.exclusive_scan(rocarray::reduction::Mean, &values)?);
    assert_same(&means, &[f32::NAN, 1.0, 3.0, 8.0 / 3.0, 3.25], "means");
    assert!(matches!(
        gpu.inclusive_scan_into(Sum, &values, &mut gpu.up(&[0.0])),
        Err(Error::Shape { .. })
    ));
    Ok(())
}

#[test]
fn the_largest_state_passes_between_tiles() -> Outcome {
    type Word = rocarray::Expr<u64>;
    type Words = (Word, Word, Word, Word, Word, Word, Word, Word);
    let add = |a: Words, b: Words| {
        let [a, b] = [a, b].map(<[Word; 8]>::from);
        Words::from(std::array::from_fn(|field| a[field] + b[field]))
    };
    let sums = rocarray::reduction::Operator::new(
        <(u64, u64, u64, u64, u64, u64, u64, u64)>::default(),
        add,
    );
    let multiples =
        |i: Word| Words::from(std::array::from_fn(|field| i * (0x1_0000_0001 << field)));
    let (gpu, len) = (other_gpu(), 22_000u64);
    let found = gpu.inclusive_scan(sums, rocarray::mapped(0..len, multiples))?;
    for (field, found) in <[_; 8]>::from(found).iter().enumerate() {
        let expected = (0..len).map(|i| (i * (i + 1) / 2).wrapping_mul(0x1_0000_0001 << field));
        assert_same(&gpu.down(found), &Vec::from_iter(expected), field);
    }
    Ok(())
}
