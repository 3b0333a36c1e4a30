use miopen::Reduction::{self, *};
use rand::RngExt;

use super::*;
use crate::support::{LAST, laid_out, shape};

const EACH: [Reduction; 8] = [Max, Min, AbsMax, Norm2, Sum, Mean, Norm1, Product];

/// The result, and where it was found if it is one of `values`: the first NaN or the first of equals.
fn reference(reduction: Reduction, values: &[f64]) -> (Expected, Option<usize>) {
    let sum = |term: fn(f64) -> f64| values.iter().map(|&x| term(x)).sum::<f64>();
    let pick = |key: fn(f64) -> f64, sign: f64| {
        let best = values
            .iter()
            .map(|&x| key(x))
            .fold(f64::NEG_INFINITY, f64::max);
        let nan = values.iter().position(|x| x.is_nan());
        let at = nan
            .or_else(|| values.iter().position(|&x| key(x) == best))
            .unwrap();
        (Expected::from_terms(sign * key(values[at]), 0.0), Some(at))
    };
    let len = values.len() as f64;
    // Sums are in `f64`, so their terms count for little.
    let terms = 1e-6 * sum(f64::abs);
    let value = match reduction {
        Max => return pick(|x| x, 1.0),
        Min => return pick(|x| -x, -1.0),
        AbsMax => return pick(f64::abs, 1.0),
        Sum => Expected::from_terms(sum(|x| x), terms),
        Mean => Expected::from_terms(sum(|x| x) / len, terms / len),
        Norm1 => Expected::relative(sum(f64::abs)),
        Norm2 => Expected::relative(sum(|x| x * x).sqrt()),
        _ => {
            let sign: f64 = values.iter().map(|x| x.signum()).product();
            Expected::relative(sign * sum(|x| x.abs().ln()).exp())
        }
    };
    (value, None)
}

fn reduce<T: Float>(bench: &Bench, from: Shape, to: &[usize], each: &[Reduction], sets: &[Data]) {
    let (miopen, to) = (&bench.gpu.miopen, shape(to));
    let groups = Groups::new(from, to);
    for &data in sets {
        let x = bench.input::<T>(from, data);
        let gather = |members: &Vec<usize>| Vec::from_iter(members.iter().map(|&at| x.values[at]));
        let rows = Vec::from_iter(groups.members.iter().map(gather));
        for &reduction in each {
            let right = Vec::from_iter(rows.iter().map(|row| reference(reduction, row)));
            let mut y = bench.output(to);
            miopen.reduce(reduction, x.view(), y.view_mut()).unwrap();
            bench.check((reduction, data), &y, |at| right[at].0);

            let places = right.iter().map(|(_, at)| at.map(|at| at as u32));
            let Some(places) = places.collect::<Option<Vec<_>>>() else {
                continue;
            };
            let mut y = bench.output(to);
            let mut found = bench
                .gpu
                .stream
                .clone_htod(&vec![u32::MAX; to.span()])
                .unwrap();
            miopen
                .reduce_with_indices(reduction, x.view(), y.view_mut(), &mut found)
                .unwrap();
            bench.check((reduction, data, "with indices"), &y, |at| right[at].0);
            let found = bench.gpu.stream.clone_dtoh(&found).unwrap();
            if found != places {
                let miss = format!("{reduction:?} of {data:?} is at {found:?}, not {places:?}");
                bench.misses.borrow_mut().push(miss);
            }
        }
    }
}

#[test]
fn each_reduction() {
    Bench::run(|bench| each_type!(reduce(bench, shape(&[5, 70]), &[5, 1], &EACH, &Data::all())));
}

#[test]
fn a_long_axis() {
    let sets = [Data::Constant(0.3), Data::Rising];
    Bench::run(|bench| {
        reduce::<f32>(bench, shape(&[LONG]), &[1], &EACH, &sets);
        reduce::<half::f16>(
            bench,
            shape(&[LONG / 3, 3]),
            &[1, 3],
            &[Sum, Mean, Max],
            &sets,
        );
    });
}

#[test]
fn every_choice_of_axes_in_both_layouts() {
    let dims = [3, 4, 2, 9, 5];
    Bench::run(|bench| {
        for kept in 0..(1 << dims.len()) - 1 {
            let len = |axis: usize| if kept >> axis & 1 == 1 { dims[axis] } else { 1 };
            let to = Vec::from_iter((0..dims.len()).map(len));
            for from in [shape(&dims), laid_out(&dims, LAST)] {
                reduce::<f32>(bench, from, &to, &[Sum, Min], &[Data::Crowded]);
            }
        }
    });
}

/// Shapes decide how threads share the work. `MIOPEN_TEST_ROUNDS` multiplies their number.
#[test]
fn random_shapes() {
    let rounds = std::env::var("MIOPEN_TEST_ROUNDS").map_or(1, |text| text.parse().unwrap());
    Bench::run(|bench| {
        for _ in 0..20 * rounds {
            let mut room = 40_000f64;
            let [len, inner, outer] = [(); 3].map(|()| {
                let len = room.powf(bench.gpu.rng().random_range(0.0..1.0));
                room /= len;
                len as usize
            });
            for to in [[outer, 1, inner], [1, len, 1]] {
                reduce::<f32>(
                    bench,
                    shape(&[outer, len, inner]),
                    &to,
                    &[Sum, Max],
                    &[Data::Crowded],
                );
            }
        }
    });
}
