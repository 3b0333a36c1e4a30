//! Every reduction of every type, on every pair of its extreme values.

use std::fmt::Debug;

use hip::{F8E4M3, F8E4M3Fnuz, F8E5M2, F8E5M2Fnuz, HipSlice, bf16, f16};
use rccl::{Element, ReduceOp};

use crate::world::{Fp8, World};

const OPS: [ReduceOp; 5] = [
    ReduceOp::Sum,
    ReduceOp::Prod,
    ReduceOp::Max,
    ReduceOp::Min,
    ReduceOp::Avg,
];

/// Reduces each pair of `values`, in buffers that start at an odd offset. Returns the pairs, each
/// with what a rank got for it.
fn reduce_pairs<T: Element>(world: &World, values: &[T], op: ReduceOp) -> Vec<([T; 2], T)> {
    let pairs = Vec::from_iter(
        values
            .iter()
            .flat_map(|&a| values.iter().map(move |&b| [a, b])),
    );
    let column = |rank: usize| {
        [T::zeroed()]
            .into_iter()
            .chain(pairs.iter().map(|pair| pair[rank]))
            .collect()
    };
    let mut buffers: [HipSlice<T>; 2] = world.upload(&[column(0), column(1)]);
    let reduced = world.each(&mut buffers, |group, comm, at| {
        group.all_reduce_in_place(comm, at.slice_mut(1..), op)
    });
    reduced.unwrap();
    let ranks = world.download(&buffers).into_iter();
    Vec::from_iter(ranks.flat_map(|got| pairs.iter().copied().zip(got.into_iter().skip(1))))
}

macro_rules! check_integers {
    ($world:expr, $($type:ty),*) => {$({
        let (least, most) = (<$type>::MIN, <$type>::MAX);
        let values = [least, least + 1, !0, 0, 1, 3, most / 2, most / 2 + 1, most - 1, most];
        for op in OPS {
            for ([a, b], got) in reduce_pairs($world, &values, op) {
                let expected = match op {
                    ReduceOp::Sum => a.wrapping_add(b),
                    ReduceOp::Prod => a.wrapping_mul(b),
                    ReduceOp::Max => a.max(b),
                    ReduceOp::Min => a.min(b),
                    _ => a.wrapping_add(b) / 2,
                };
                assert_eq!(got, expected, "{op:?} of {a} and {b} in {}", stringify!($type));
            }
        }
    })*};
}

#[testkit::needs(two_gpus)]
#[test]
fn integers() {
    let (_turn, world) = World::shared();
    check_integers!(world, i8, u8, i32, u32, i64, u64);
}

/// From `f64`, and back.
type Conversions<T> = (fn(f64) -> T, fn(T) -> f64);

/// The three limits are the least number above zero, the least normal one, and the greatest.
fn wrong_floats<T: Element + Debug>(
    world: &World,
    (round, widen): Conversions<T>,
    [tiny, normal, huge]: [f64; 3],
) -> Vec<String> {
    let positive = [
        0.0,
        tiny,
        3.0 * tiny,
        normal,
        0.3,
        1.0,
        33.3,
        33.4,
        huge / 2.0,
        huge,
        f64::INFINITY,
    ];
    let values = positive.into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]);
    let values = Vec::from_iter(values.map(round));
    let mut wrong = Vec::new();
    for op in OPS {
        for (pair, got) in reduce_pairs(world, &values, op) {
            let ([a, b], got) = (pair.map(widen), widen(got));
            let (exact, allowed) = match op {
                ReduceOp::Sum => (a + b, 0.0),
                ReduceOp::Prod => (a * b, 0.0),
                ReduceOp::Max => (a.max(b), 0.0),
                ReduceOp::Min => (a.min(b), 0.0),
                // Each rank's share is rounded first, which shows only among the subnormal numbers.
                _ => (a.midpoint(b), tiny),
            };
            let expected = widen(round(exact));
            if !(got == expected
                || (got.is_nan() && expected.is_nan())
                || (got - expected).abs() <= allowed)
            {
                let name = std::any::type_name::<T>();
                wrong.push(format!(
                    "{op:?} of {a:e} and {b:e} in {name} is {got:e}, not {expected:e}"
                ));
            }
        }
    }
    wrong
}

#[testkit::needs(two_gpus)]
#[test]
fn floats() {
    let (_turn, world) = World::shared();
    let two = |power| 2f64.powi(power);
    let mut wrong = [
        wrong_floats(
            world,
            (f16::from_f64, f64::from),
            [two(-24), two(-14), f16::MAX.into()],
        ),
        wrong_floats(
            world,
            (bf16::from_f64, f64::from),
            [two(-133), two(-126), bf16::MAX.into()],
        ),
        wrong_floats(
            world,
            (|x| x as f32, f64::from),
            [two(-149), two(-126), f32::MAX.into()],
        ),
        wrong_floats(
            world,
            (|x| x, |x| x),
            [f64::from_bits(1), f64::MIN_POSITIVE, f64::MAX],
        ),
    ]
    .concat();
    if Fp8::of(&world.0[0]) == Some(Fp8::Ocp) {
        wrong.extend(wrong_floats(
            world,
            (|x| F8E4M3::from_f32(x as f32), |x| x.to_f32().into()),
            [two(-9), two(-6), 448.0],
        ));
        wrong.extend(wrong_floats(
            world,
            (|x| F8E5M2::from_f32(x as f32), |x| x.to_f32().into()),
            [two(-16), two(-14), 57_344.0],
        ));
    }
    if Fp8::of(&world.0[0]) == Some(Fp8::Fnuz) {
        wrong.extend(wrong_floats(
            world,
            (|x| F8E4M3Fnuz::from_f32(x as f32), |x| x.to_f32().into()),
            [two(-10), two(-7), 240.0],
        ));
        wrong.extend(wrong_floats(
            world,
            (|x| F8E5M2Fnuz::from_f32(x as f32), |x| x.to_f32().into()),
            [two(-17), two(-15), 57_344.0],
        ));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// On some releases these take a way of their own, which differs from one collective to the next.
#[testkit::needs(two_gpus)]
#[test]
fn the_extremes_of_negative_bf16_numbers() {
    let (_turn, world) = World::shared();
    let numbers = |values: &[f32]| Vec::from_iter(values.iter().copied().map(bf16::from_f32));
    let data = [
        numbers(&[-1.0, -8.0, 3.0, -5.0]),
        numbers(&[-2.0, -4.0, -6.0, -7.0]),
    ];
    let (greatest, least) = (
        numbers(&[-1.0, -4.0, 3.0, -5.0]),
        numbers(&[-2.0, -8.0, -6.0, -7.0]),
    );
    let send = world.upload(&data);

    let mut halves = world.zeros(2);
    let scattered = world.each(&mut halves, |group, comm, at| {
        group.reduce_scatter(comm, &send[comm.rank()], at, ReduceOp::Max)
    });
    scattered.unwrap();
    assert_eq!(world.download(&halves), [&greatest[..2], &greatest[2..]]);

    let mut buffers = world.upload(&data);
    let scattered = world.each(&mut buffers, |group, comm, at| {
        group.reduce_scatter_in_place(comm, at, ReduceOp::Min)
    });
    scattered.unwrap();
    let [first, second] = world.download(&buffers);
    assert_eq!([&first[..2], &second[2..]].concat(), least);

    let mut buffers = world.upload(&data);
    let reduced = world.each(&mut buffers, |group, comm, at| {
        group.reduce_in_place(comm, at, ReduceOp::Max, 1)
    });
    reduced.unwrap();
    assert_eq!(world.download(&buffers), [&data[0][..], &greatest]);

    let mut buffers = world.zeros(4);
    let reduced = world.each(&mut buffers, |group, comm, at| {
        group.reduce(comm, &send[comm.rank()], Some(at.into()), ReduceOp::Min, 0)
    });
    reduced.unwrap();
    assert_eq!(world.download(&buffers), [least, vec![bf16::ZERO; 4]]);
    assert_eq!(world.download(&send), data);

    let mut buffers = world.upload(&data);
    let empty = world.each(&mut buffers, |group, comm, at| {
        group.all_reduce_in_place(comm, at.slice_mut(..0), ReduceOp::Max)
    });
    empty.unwrap();
    assert_eq!(world.download(&buffers), data);
}

#[testkit::needs(two_gpus)]
#[test]
fn a_long_average_with_a_large_mean_and_a_small_spread() {
    let (_turn, world) = World::shared();
    let element = |rank: usize, at: usize| 1e4 + ((at * 7 + rank * 3) % 11) as f32 * 1e-3;
    let data = [0, 1].map(|rank| Vec::from_iter((0..300_001).map(|at| element(rank, at))));
    let mut buffers = world.upload(&data);
    let averaged = world.each(&mut buffers, |group, comm, at| {
        group.all_reduce_in_place(comm, at, ReduceOp::Avg)
    });
    averaged.unwrap();
    let mean = |(&a, &b): (&f32, &f32)| f64::from(a).midpoint(b.into()) as f32;
    let expected = Vec::from_iter(data[0].iter().zip(&data[1]).map(mean));
    assert!(world.download(&buffers) == [expected.clone(), expected]);
}
