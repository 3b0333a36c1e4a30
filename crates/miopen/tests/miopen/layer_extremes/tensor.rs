use miopen::BinaryOp::{self, *};

use super::*;
use crate::support::shape;

/// Also factors beyond the range of `f16`, as a scaled loss has.
const FACTORS: [f32; 5] = [-0.7, 1.0, 0.0, 65_536.0, 1e-8];

/// A factor of 0 leaves the old output unread.
fn blend(new: f64, factor: f32, old: f64) -> Expected {
    let old = if factor == 0.0 {
        0.0
    } else {
        f64::from(factor) * old
    };
    Expected::from_terms(
        new + old,
        new.abs() + old.abs() + <f32 as Float>::MIN_POSITIVE,
    )
}

fn set_and_scale<T: Float>(bench: &Bench, len: usize, sets: &[Data]) {
    let (miopen, whole) = (&bench.gpu.miopen, shape(&[len]));
    for value in [
        33.3,
        1e-40,
        6e-8,
        7e4,
        f32::MAX,
        f32::NEG_INFINITY,
        f32::NAN,
    ] {
        let mut y = bench.output::<T>(whole);
        miopen.fill(y.view_mut(), value).unwrap();
        let rounded = T::from_f64(value.into()).to_f64();
        bench.check(("fill", value), &y, |_| Expected::from_terms(rounded, 0.0));
    }
    for &data in sets {
        let x = bench.input::<T>(whole, data);
        for factor in FACTORS {
            let mut y = bench.upload::<T>(whole, x.values.clone());
            miopen.scale(y.view_mut(), factor).unwrap();
            let scaled = |at: usize| f64::from(factor) * x.values[at];
            bench.check(("scale", factor, data), &y, |at| {
                Expected::relative(scaled(at))
            });

            for beta in [0.0, 0.5] {
                let mut y = bench.input::<T>(whole, Data::With(f64::NAN));
                miopen
                    .transform((factor, x.view()), (beta, y.view_mut()))
                    .unwrap();
                let case = ("transform", factor, beta, data);
                bench.check(case, &y, |at| blend(scaled(at), beta, y.values[at]));
            }
        }
    }
}

#[test]
fn fill_scale_and_transform() {
    Bench::run(|bench| each_type!(set_and_scale(bench, 67, &Data::HARD)));
}

fn join(op: BinaryOp, a: f64, b: f64) -> Expected {
    match op {
        Add => Expected::from_terms(a + b, a.abs() + b.abs()),
        Mul => Expected::relative(a * b),
        _ if a.is_nan() || b.is_nan() => Expected::relative(f64::NAN),
        Min => Expected::relative(a.min(b)),
        _ => Expected::relative(a.max(b)),
    }
}

fn combine<T: Float>(bench: &Bench, [whole, part]: [Shape; 2], sets: &[Data]) {
    let (miopen, groups) = (&bench.gpu.miopen, Groups::new(whole, part));
    let hard_on_one_side = |&data: &Data| [[data, Data::ORDINARY], [Data::ORDINARY, data]];
    for data in sets.iter().flat_map(hard_on_one_side) {
        let (a, b) = (
            bench.input::<T>(whole, data[0]),
            bench.input::<T>(part, data[1]),
        );
        for op in [Add, Mul, Min, Max] {
            for [alpha, beta, gamma] in [[1.0, 1.0, 0.0], [1e-8, -2.0, 0.5]] {
                let mut c = bench.input::<T>(whole, Data::With(f64::NAN));
                miopen
                    .combine(
                        op,
                        (alpha, a.view()),
                        (beta, b.view()),
                        (gamma, c.view_mut()),
                    )
                    .unwrap();
                bench.check((op, alpha, data), &c, |at| {
                    let b = f64::from(beta) * b.values[groups.of[at]];
                    let joined = join(op, f64::from(alpha) * a.values[at], b);
                    let blended = blend(joined.value, gamma, c.values[at]);
                    Expected::from_terms(blended.value, blended.terms + joined.terms)
                });
            }
        }
    }
}

#[test]
fn each_element_wise_operation() {
    let whole = shape(&[3, 23]);
    Bench::run(|bench| {
        each_type!(combine(bench, [whole, shape(&[1, 23])], &Data::HARD));
        combine::<f32>(bench, [whole; 2], &Data::HARD);
        for part in [[1, 2, 1, 3, 1], [3, 1, 5, 1, 3]] {
            let shapes = [shape(&[3, 2, 5, 3, 3]), shape(&part)];
            combine::<f32>(bench, shapes, &[Data::With(f64::INFINITY)]);
        }
    });
}

#[test]
fn a_long_axis() {
    Bench::run(|bench| {
        let (miopen, whole, part) = (&bench.gpu.miopen, shape(&[LONG, 2]), shape(&[LONG, 1]));
        let (a, b) = (
            bench.input::<f32>(whole, Data::Rising),
            bench.input(part, Data::Rising),
        );
        let mut c = bench.output(whole);
        miopen.fill(c.view_mut(), 3.0).unwrap();
        miopen.scale(c.view_mut(), 2.0).unwrap();
        miopen
            .transform((-1.0, a.view()), (0.5, c.view_mut()))
            .unwrap();
        miopen
            .combine_in_place(Mul, (1.0, c.view_mut()), (1.0, b.view()))
            .unwrap();
        miopen
            .combine_in_place(Min, (1.0, c.view_mut()), (0.5, b.view()))
            .unwrap();
        bench.check("the series", &c, |at| {
            let b = b.values[at / 2];
            Expected::relative(((3.0 - a.values[at]) * b).min(0.5 * b))
        });
    });
}

#[test]
fn offsets_of_almost_4_gib() {
    let (gpu, last) = (Gpu::new(), Shape::MAX_SPAN - 1);
    let (miopen, stream) = (&gpu.miopen, &gpu.stream);
    let ends = Shape::strided(&[2], &[last]).unwrap();
    // SAFETY: only its two ends are read, after they are filled.
    let mut wide = unsafe { stream.alloc::<f32>(ends.span()) }.unwrap();
    let (x, mut sum) = (
        stream.clone_htod(&[1.0, 2.0]).unwrap(),
        stream.alloc_zeros(1).unwrap(),
    );
    let (x, mut y) = (
        shape(&[2]).view(&x).unwrap(),
        ends.view_mut(&mut wide).unwrap(),
    );
    miopen.fill(y.reborrow(), 5.0).unwrap();
    miopen.scale(y.reborrow(), 2.0).unwrap();
    miopen.transform((1.0, x), (1.0, y.reborrow())).unwrap();
    let total = shape(&[1]).view_mut(&mut sum).unwrap();
    miopen
        .reduce(miopen::Reduction::Sum, y.as_view(), total)
        .unwrap();
    assert_eq!(stream.clone_dtoh(&wide.slice(last..)).unwrap(), [12.0]);
    assert_eq!(stream.clone_dtoh(&sum).unwrap(), [23.0]);
}
