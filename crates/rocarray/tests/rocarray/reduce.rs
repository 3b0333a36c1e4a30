//! Reductions.

use rocarray::reduction::{All, ArgMax, Max, Mean, Operator, Sum, Variance};
use rocarray::{ArrayView, Error, Expr, Reduction, RocArray, bf16, f16, mapped};

use crate::support::*;
use crate::views::Model;

type Affine = (Expr<u32>, Expr<u32>);

/// Composes maps `x ↦ a·x + b`, whose order matters.
pub(crate) fn compose() -> Operator<(u32, u32), impl Fn(Affine, Affine) -> Affine> {
    Operator::new((1, 0), |(a, b): Affine, (c, d): Affine| (a * c, b * c + d))
}

pub(crate) fn composed((a, b): (u32, u32), (c, d): (u32, u32)) -> (u32, u32) {
    (a.wrapping_mul(c), b.wrapping_mul(c).wrapping_add(d))
}

/// The factors are odd, so that no map forgets the ones before it.
pub(crate) fn affine_maps(random: &mut StdRng, len: usize) -> (Vec<u32>, Vec<u32>) {
    (0..len)
        .map(|_| (random.random::<u32>() | 1, random.random::<u32>()))
        .unzip()
}

#[test]
fn any_length_at_any_offset_is_reduced_in_order() -> Outcome {
    let mut random = random(8);
    for gpu in both() {
        for (len, turn) in lengths().into_iter().zip(0..) {
            let (offset, (a, b)) = (turn % 2, affine_maps(&mut random, len + turn % 2));
            let (x, y) = (gpu.up(&a), gpu.up(&b));
            let sum = b[offset..]
                .iter()
                .fold(0, |sum: u32, &b| sum.wrapping_add(b));
            assert_eq!(gpu.sum(y.slice(offset..))?, sum, "{len}");
            let whole = a.into_iter().zip(b).skip(offset).fold((1, 0), composed);
            assert_eq!(
                gpu.reduce(compose(), (x.slice(offset..), y.slice(offset..)))?,
                whole,
                "{len}"
            );
        }
    }
    Ok(())
}

#[test]
fn three_passes_leave_one_sum() -> Outcome {
    let len = 4_000_001u64;
    assert_eq!(other_gpu().sum(0..len)?, len * (len - 1) / 2);
    Ok(())
}

#[test]
fn each_axis_of_any_shape_and_order_is_reduced() -> Outcome {
    let mut random = random(9);
    let shapes = [
        [3, 5, 7],
        [1, 70, 64],
        [65, 2, 130],
        [2, 3, 5000],
        [9000, 1, 3],
        [2, 0, 3],
    ];
    for (gpu, shape) in both()
        .iter()
        .flat_map(|gpu| shapes.map(|shape| (gpu, shape)))
    {
        let (a, b) = affine_maps(&mut random, shape.iter().product());
        let (x, y) = (gpu.up(&a), gpu.up(&b));
        let numbered = Model {
            shape: shape.into(),
            values: (0..a.len()).collect(),
        };
        let orders: &[_] = if shape[0] == 65 && gpu.tuning() == crate::support::gpu().tuning() {
            &[[0, 1, 2], [0, 2, 1]]
        } else {
            &[[0, 1, 2]]
        };
        for (order, axis) in orders
            .iter()
            .flat_map(|order| (0..3).map(move |axis| (order, axis)))
        {
            let [x, y] =
                [&x, &y].map(|it| ArrayView::new(it, shape).unwrap().permuted(order).unwrap());
            let found = gpu.reduce_axis(compose(), (x, y), axis)?;

            let axis_last = Vec::from_iter((0..3).filter(|&other| other != axis).chain([axis]));
            let Model {
                shape: sorted,
                values,
            } = numbered.permuted(order).permuted(&axis_last);
            let line = |at: usize| {
                values[at * sorted[2]..][..sorted[2]]
                    .iter()
                    .map(|&at| (a[at], b[at]))
            };
            let expected: (Vec<_>, Vec<_>) = (0..sorted[0] * sorted[1])
                .map(|at| line(at).fold((1, 0), composed))
                .unzip();
            assert_eq!(
                (gpu.down(&found.0), gpu.down(&found.1)),
                expected,
                "{shape:?} {order:?} {axis}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_position_counts_along_its_axis() -> Outcome {
    let (gpu, mut random) = (gpu(), random(10));
    for [rows, cols] in [[3, 20_000], [300, 100]] {
        let values = Vec::from_iter((0..rows * cols).map(|_| random.random_range(0..200u8)));
        let buffer = gpu.up(&values);
        let first_greatest = |line: Vec<u8>| {
            line.iter()
                .position(|it| Some(it) == line.iter().max())
                .unwrap()
        };
        let across = values.chunks(cols).map(|row| first_greatest(row.into()));
        let down = (0..cols)
            .map(|at| first_greatest(values[at..].iter().step_by(cols).copied().collect()));
        for (axis, expected) in [(1, Vec::from_iter(across)), (0, down.collect())] {
            let found = gpu.reduce_axis(ArgMax, ArrayView::new(&buffer, [rows, cols])?, axis)?;
            assert_same(&gpu.down(&found), &expected, (rows, axis));
        }
    }
    Ok(())
}

fn extremes<T: Sample>(gpu: &RocArray) -> Outcome {
    let mut random = random(11);
    let mut cases = Vec::from_iter([1, 33, 641, 1280].map(|len| draw::<T>(&mut random, len)));
    cases.extend(
        cases
            .clone()
            .into_iter()
            .map(|case| case.into_iter().filter(|it| !it.is_nan()).collect()),
    );
    cases.extend([T::LEAST, T::GREATEST].map(|only| vec![only; 70]));
    cases.extend([[0.0, -0.0], [-0.0, 0.0]].map(|zeros| zeros.map(T::from_f64).into()));
    for values in cases.into_iter().filter(|case| !case.is_empty()) {
        let (buffer, nan) = (gpu.up(&values), values.iter().position(|it| it.is_nan()));
        let (least, greatest) = (
            values.iter().copied().min_by(T::order),
            values.iter().copied().max_by(T::order),
        );
        let value = |extreme: Option<T>| nan.map(|at| values[at]).or(extreme).unwrap();
        let position = |extreme: Option<T>| {
            nan.or(values.iter().position(|&it| Some(it) == extreme))
                .unwrap()
        };
        assert_same(
            &[gpu.min(&buffer)?, gpu.max(&buffer)?],
            &[value(least), value(greatest)],
            values.len(),
        );
        assert_eq!(
            [gpu.argmin(&buffer)?, gpu.argmax(&buffer)?],
            [position(least), position(greatest)]
        );
    }
    Ok(())
}

#[test]
fn extremes_are_found_with_ties_and_nans() -> Outcome {
    for_types!(extremes: f32, i8, u64, f16)
}

#[test]
fn small_integers_wrap_and_halves_do_not_saturate() -> Outcome {
    let gpu = other_gpu();
    let odd = Vec::from_iter(
        draw::<i16>(&mut random(12), 2000)
            .into_iter()
            .map(|it| it | 1),
    );
    assert_eq!(
        gpu.product(&gpu.up(&odd))?,
        odd.iter().fold(1, |all: i16, &it| all.wrapping_mul(it))
    );
    assert_eq!(
        gpu.mean(&gpu.up(&odd))?,
        odd.iter().map(|&it| f64::from(it)).sum::<f64>() / 2000.0
    );
    assert_eq!(
        gpu.sum(&gpu.up(&[f16::from_f32(1025.0); 2500]))?,
        1025.0 * 2500.0
    );
    let add = Operator::new(0f32, |a, b| a + b);
    assert_eq!(gpu.reduce(add, &gpu.up(&[bf16::ONE; 1001]))?, 1001.0);
    Ok(())
}

#[test]
fn a_float_sum_is_accurate_and_has_the_same_bits_at_any_offset_on_any_stream() -> Outcome {
    let mut random = random(13);
    let values = Vec::from_iter(
        (0..300_000).map(|_| random.random::<f32>() * 2f32.powi(random.random_range(0..12))),
    );
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    let sums = [0, 1, 4, 0].map(|offset| {
        let gpu = gpu();
        gpu.sum(
            gpu.up(&[&vec![0.0; offset], &values[..]].concat())
                .slice(offset..),
        )
        .unwrap()
    });
    assert_identical(&sums, &[sums[0]; 4], "the sums");
    assert!(
        (f64::from(sums[0]) / exact - 1.0).abs() < 2e-7,
        "{sums:?} {exact}"
    );
    Ok(())
}

fn variances<T: Sample<Real = T>>(gpu: &RocArray) -> Outcome {
    let (mut random, epsilon) = (
        random(14),
        if size_of::<T>() == 4 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        },
    );
    // Ordinary; a spread of a few units in the last place; squares whose sum would overflow.
    let huge = T::edges()
        .into_iter()
        .map(T::to_f64)
        .filter(|it| it.is_finite())
        .fold(0.0, f64::max)
        .sqrt();
    for (centre, spread) in [(0.0, 1.0), (1.0 / epsilon, 9.0), (0.0, huge)] {
        for len in [2, 77, 30_000] {
            let values = Vec::from_iter(
                (0..len).map(|_| T::from_f64(centre + spread * random.random::<f64>())),
            );
            let deviations =
                Vec::from_iter(values.iter().map(|it| (it.to_f64() - centre) / spread));
            let mean = deviations.iter().sum::<f64>() / len as f64;
            let squares = deviations.iter().map(|it| (it - mean).powi(2)).sum::<f64>();
            let found = gpu.reduce(Variance::Sample, &gpu.up(&values))?.to_f64() / spread / spread;
            let expected = squares / (len - 1) as f64;
            // The reference sums in a chain, so in `f64` its own error is the larger.
            let tolerance = 8.0 * epsilon + (len as f64).sqrt() * f64::EPSILON;
            assert!(
                (found - expected).abs() <= tolerance * expected,
                "{centre} {len}: {found}, not {expected}"
            );
        }
    }
    assert_eq!(
        gpu.variance(&gpu.up(&[T::from_f64(huge * huge / 2.0); 99]))?,
        T::ZERO
    );
    assert!(gpu.variance(&gpu.up(&[T::GREATEST]))?.is_nan());
    Ok(())
}

#[test]
fn a_variance_is_accurate_far_from_zero() -> Outcome {
    for_types!(variances: f32, f64)
}

#[test]
fn a_variance_tells_integers_apart_that_no_f64_does() -> Outcome {
    let gpu = gpu();
    // Nanoseconds since 1970.
    let now = 1_800_000_000_000_000_000i64;
    let cases = [
        (Vec::from_iter(now..now + 99), (99.0 * 99.0 - 1.0) / 12.0),
        (vec![i64::MAX, i64::MAX - 2], 1.0),
        (vec![i64::MAX, i64::MIN], 2f64.powi(126)),
    ];
    for (values, expected) in cases {
        let found = gpu.variance(&gpu.up(&values))?;
        assert!(
            (found / expected - 1.0).abs() <= 8.0 * f64::EPSILON,
            "{found}, not {expected}"
        );
    }
    Ok(())
}

#[test]
fn a_mean_does_not_overflow() -> Outcome {
    let gpu = gpu();
    assert_eq!(gpu.mean(&gpu.up(&[f32::MAX; 500]))?, f32::MAX);
    let large = 2f64.powi(1023);
    assert_eq!(
        gpu.mean(&gpu.up(&[large, large, large, -large]))?,
        large / 2.0
    );
    assert_eq!(
        gpu.mean(&gpu.up(&[f64::from_bits(1), f64::from_bits(3)]))?,
        f64::from_bits(2)
    );
    assert_eq!(
        gpu.mean(&gpu.up(&[-large, -large, f64::INFINITY]))?,
        f64::INFINITY
    );
    Ok(())
}

#[test]
fn any_and_all_see_one_element_anywhere() -> Outcome {
    let gpu = gpu();
    for (len, odd_one) in [(0, 0), (1, 0), (4097, 4096), (4097, 4097), (4097, 2222)] {
        assert_eq!(gpu.any(0..len, |i| i.eq(odd_one))?, odd_one < len);
        let mut flag = gpu.up(&[9u8]);
        gpu.reduce_into(All, mapped(0..len, |i| i.ne(odd_one)), &mut flag)?;
        assert_eq!(
            (gpu.all(0..len, |i| i.ne(odd_one))?, gpu.down(&flag)[0]),
            (odd_one >= len, (odd_one >= len).into())
        );
    }
    Ok(())
}

#[test]
fn too_few_values_and_wrong_axes_are_refused() -> Outcome {
    fn needed<R: Reduction<f32>>(reduction: R, values: &[f32]) -> usize {
        let gpu = gpu();
        match gpu.reduce(reduction, &gpu.up(values)) {
            Err(Error::TooFew { len, needed, .. }) if len == values.len() => needed,
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(
        [
            needed(Max, &[]),
            needed(ArgMax, &[]),
            needed(Mean, &[]),
            needed(Variance::Sample, &[1.0])
        ],
        [1, 1, 1, 2]
    );

    let gpu = gpu();
    let (none, mut two) = (gpu.up::<u32>(&[]), gpu.up(&[7u32; 2]));
    assert!(
        gpu.reduce_axis(Max, ArrayView::new(&none, [0, 3])?, 1)?
            .is_empty()
    );
    assert!(
        gpu.reduce_axis(Sum, &none, 1)
            .unwrap_err()
            .to_string()
            .contains("no axis 1 in the shape [0]")
    );
    assert!(matches!(
        gpu.reduce_into(Sum, &none, &mut two),
        Err(Error::Shape { .. })
    ));
    gpu.reduce_axis_into(Sum, &none, 0, two.slice_mut(1..))?;
    assert_eq!(gpu.down(&two), [7, 0]);
    Ok(())
}
