use miopen::{Affine, BatchNorm, LayerNorm, Statistics};

use super::*;
use crate::support::{LAST, laid_out, shape};

/// A normalisation by definition, with the mean taken first and the variance after it.
struct Reference<'a> {
    /// The elements that share their statistics.
    groups: &'a Groups,
    /// Those that share their parameters.
    learners: &'a Groups,
    scale: &'a [f64],
    mean: Vec<f64>,
    variance: Vec<f64>,
    deviation: Vec<f64>,
    normalized: Vec<f64>,
}

impl<'a> Reference<'a> {
    fn new([groups, learners]: [&'a Groups; 2], x: &[f64], scale: &'a [f64], epsilon: f64) -> Self {
        let mean = groups.mean(|at| x[at]);
        let centred = |at: usize| x[at] - mean[groups.of[at]];
        let variance = groups.mean(|at| centred(at).powi(2));
        let deviation = Vec::from_iter(variance.iter().map(|v| (v + epsilon).sqrt()));
        let normalized = (0..x.len())
            .map(|at| centred(at) / deviation[groups.of[at]])
            .collect();
        Self {
            groups,
            learners,
            scale,
            mean,
            variance,
            deviation,
            normalized,
        }
    }

    fn y(&self, bias: &[f64], at: usize) -> Expected {
        let learner = self.learners.of[at];
        let (scaled, bias) = (self.normalized[at] * self.scale[learner], bias[learner]);
        Expected::from_terms(scaled + bias, scaled.abs() + bias.abs())
    }

    fn check_gradients<T: Float, P: Float>(
        &self,
        bench: &Bench,
        case: impl Debug,
        dy: &[f64],
        (dx, dscale, dbias): (&Odd<T>, &Odd<P>, &Odd<P>),
    ) {
        let Self {
            groups,
            learners,
            normalized,
            ..
        } = self;
        let scaled = |at: usize| dy[at] * self.scale[learners.of[at]];
        let mean = groups.mean(scaled);
        let slope = groups.mean(|at| scaled(at) * normalized[at]);
        let centred = |at: usize| scaled(at) - mean[groups.of[at]];
        // The mean of `dy` must cancel almost without error, so it counts for little among the terms.
        let spread = groups.mean(|at| centred(at).abs() + 1e-5 * scaled(at).abs());
        bench.check((&case, "dx"), dx, |at| {
            let group = groups.of[at];
            let along = normalized[at] * slope[group];
            let terms = centred(at).abs() + along.abs() + spread[group];
            let deviation = self.deviation[group];
            Expected::from_terms((centred(at) - along) / deviation, terms / deviation)
        });

        let sums = learners.sum(|at| dy[at] * normalized[at]);
        let sizes =
            learners.sum(|at| dy[at].abs() * (normalized[at].abs() + <f32 as Float>::MIN_POSITIVE));
        bench.check((&case, "dscale"), dscale, |i| {
            Expected::from_terms(sums[i], sizes[i])
        });
        let (sums, sizes) = (learners.sum(|at| dy[at]), learners.sum(|at| dy[at].abs()));
        bench.check((&case, "dbias"), dbias, |i| {
            Expected::from_terms(sums[i], sizes[i])
        });
    }
}

/// The data of `x`, that of `dy`, and epsilon.
type Case = (Data, Data, f64);

fn hard_cases() -> Vec<Case> {
    let of_x = Data::all().into_iter().map(|x| (x, Data::ORDINARY, 1e-5));
    let of_dy = Data::HARD.map(|dy| (Data::Around(10_000.0, 100.0), dy, 1e-5));
    of_x.chain(of_dy)
        .chain([(Data::Tiny, Data::Tiny, 0.0)])
        .collect()
}

const LONG_CASES: [Case; 2] = [
    (Data::Crowded, Data::Rising, 1e-5),
    (Data::First(30_000.0), Data::Crowded, 1e-5),
];

fn layer_norm<T: Float>(bench: &Bench, [rows, len]: [usize; 2], cases: &[Case]) {
    let (whole, row) = (shape(&[rows, len]), shape(&[1, len]));
    let [groups, learners] = [shape(&[rows, 1]), row].map(|part| Groups::new(whole, part));
    let [scale, bias] = [(); 2].map(|()| bench.input::<T>(row, Data::Around(1.0, 0.5)));
    for &case @ (x, dy, epsilon) in cases {
        let [x, dy] = [x, dy].map(|data| bench.input::<T>(whole, data));
        let [mut y, mut dx, mut dscale, mut dbias] =
            [whole, whole, row, row].map(|shape| bench.output(shape));
        let norm = LayerNorm::from_axis(1).with_epsilon(epsilon);
        let affine = Affine {
            scale: scale.slice(),
            bias: bias.slice(),
        };
        let saved = bench
            .gpu
            .miopen
            .layer_norm(norm, x.view(), affine, y.view_mut())
            .unwrap();
        let gradients = Affine {
            scale: dscale.slice_mut(),
            bias: dbias.slice_mut(),
        };
        saved
            .backward(
                x.view(),
                &scale.slice(),
                dy.view(),
                dx.view_mut(),
                gradients,
            )
            .unwrap();

        let reference = Reference::new([&groups, &learners], &x.values, &scale.values, epsilon);
        bench.check(case, &y, |at| reference.y(&bias.values, at));
        reference.check_gradients(bench, case, &dy.values, (&dx, &dscale, &dbias));
    }
}

#[test]
fn layer_norm_and_its_gradients() {
    Bench::run(|bench| each_type!(layer_norm(bench, [3, 256], &hard_cases())));
}

#[test]
fn layer_norm_of_a_constant_row() {
    // Whether `E[x²] − E[x]²` comes out negative depends on how the sums round.
    let cases = [(Data::Constant(33.3), Data::ORDINARY, 1e-5)];
    Bench::run(|bench| {
        for len in [256, 300, 768, 1000] {
            layer_norm::<f32>(bench, [1, len], &cases);
        }
    });
}

#[test]
fn layer_norm_of_long_rows_and_of_many() {
    Bench::run(|bench| {
        layer_norm::<f32>(bench, [1, LONG], &LONG_CASES);
        layer_norm::<f32>(bench, [LONG / 3, 3], &LONG_CASES[..1]);
        layer_norm::<half::f16>(bench, [1, LONG], &LONG_CASES[..1]);
    });
}

/// `each` is the shape of a parameter.
fn batch_norm<T: Float>(bench: &Bench, norm: BatchNorm, [whole, each]: [Shape; 2], cases: &[Case]) {
    const MOMENTUM: f64 = 0.25;
    let (miopen, groups) = (&bench.gpu.miopen, Groups::new(whole, each));
    let parameter = || bench.input::<f32>(each, Data::Around(1.0, 0.5));
    let [scale, bias] = [(); 2].map(|()| parameter());
    let affine = Affine {
        scale: scale.slice(),
        bias: bias.slice(),
    };
    for &case @ (x, dy, epsilon) in cases {
        let [x, dy] = [x, dy].map(|data| bench.input::<T>(whole, data));
        let [mut y, mut inferred, mut dx] = [(); 3].map(|()| bench.output(whole));
        let [mut dscale, mut dbias] = [(); 2].map(|()| bench.output(each));
        let [mut mean, mut variance] = [(); 2].map(|()| parameter());
        let norm = norm.with_epsilon(epsilon).with_momentum(MOMENTUM);
        let running = Statistics {
            mean: mean.slice_mut(),
            variance: variance.slice_mut(),
        };
        let saved = miopen
            .batch_norm_training(norm, x.view(), affine, Some(running), y.view_mut())
            .unwrap();
        let gradients = Affine {
            scale: dscale.slice_mut(),
            bias: dbias.slice_mut(),
        };
        saved
            .backward(
                x.view(),
                &scale.slice(),
                dy.view(),
                dx.view_mut(),
                gradients,
            )
            .unwrap();

        let mut reference = Reference::new([&groups; 2], &x.values, &scale.values, epsilon);
        bench.check(case, &y, |at| reference.y(&bias.values, at));
        reference.check_gradients(bench, case, &dy.values, (&dx, &dscale, &dbias));
        let blend = |old: f64, new: f64| {
            Expected::from_terms((1.0 - MOMENTUM) * old + MOMENTUM * new, old + new.abs())
        };
        let count = groups.members[0].len() as f64;
        bench.check((case, "mean"), &mean, |i| {
            blend(mean.values[i], reference.mean[i])
        });
        bench.check((case, "variance"), &variance, |i| {
            blend(
                variance.values[i],
                reference.variance[i] * count / (count - 1.0),
            )
        });

        // Inference, by statistics near those of `x`.
        let mean = bench.upload(
            each,
            reference.mean.iter().map(|mean| mean.clamp(-1e30, 1e30)),
        );
        let variance = bench.upload(
            each,
            reference.variance.iter().map(|v| v.clamp(1e-30, 1e30)),
        );
        let known = Statistics {
            mean: mean.slice(),
            variance: variance.slice(),
        };
        miopen
            .batch_norm(norm, x.view(), affine, known, inferred.view_mut())
            .unwrap();
        for (at, &i) in groups.of.iter().enumerate() {
            reference.normalized[at] =
                (x.values[at] - mean.values[i]) / (variance.values[i] + epsilon).sqrt();
        }
        bench.check((case, "inference"), &inferred, |at| {
            reference.y(&bias.values, at)
        });
    }
}

fn per_channel<T: Float>(bench: &Bench, whole: Shape, cases: &[Case]) {
    let mut each = vec![1; whole.rank()];
    each[1] = whole.dims()[1];
    batch_norm::<T>(
        bench,
        BatchNorm::per_channel(),
        [whole, shape(&each)],
        cases,
    );
}

#[test]
fn batch_norm_of_one_channel() {
    Bench::run(|bench| each_type!(per_channel(bench, shape(&[2, 1, 8, 8]), &hard_cases())));
}

#[test]
fn batch_norm_in_each_layout_and_mode() {
    Bench::run(|bench| {
        let (dims, cases) = ([3, 5, 3, 7], hard_cases());
        per_channel::<f32>(bench, shape(&dims), &cases);
        per_channel::<f32>(bench, laid_out(&dims, LAST), &cases);
        let shapes = [shape(&[9, 2, 3]), shape(&[1, 2, 3])];
        batch_norm::<f32>(bench, BatchNorm::per_activation(), shapes, &cases);
    });
}

#[test]
fn batch_norm_of_large_images() {
    Bench::run(|bench| {
        // Neither two nor four divides an image, which MIOpen's vector accesses overlook.
        let dims = [2, 2, 1, LONG / 4 + 1];
        per_channel::<f32>(bench, shape(&dims), &LONG_CASES);
        per_channel::<half::f16>(bench, laid_out(&dims, LAST), &LONG_CASES[..1]);
    });
}

#[test]
fn inference_reaches_past_65536_positions_of_many_channels() {
    let (channels, positions) = (129, 65_538);
    let (gpu, images) = (Gpu::new(), laid_out(&[1, channels, 1, positions], LAST));
    let stream = &gpu.stream;
    let last = Vec::from_iter((0..channels).map(|channel| channel as f32));
    let [mut x, mut y] = [(); 2].map(|()| stream.alloc_zeros::<f32>(images.span()).unwrap());
    let tail = images.span() - channels;
    stream.memcpy_htod(&last, &mut x.slice_mut(tail..)).unwrap();
    let [bias, four] =
        [last.clone(), vec![4.0; channels]].map(|values| stream.clone_htod(&values).unwrap());
    let (affine, known) = (Affine::new(&four, &bias), Statistics::new(&four, &four));
    let norm = BatchNorm::per_channel().with_epsilon(0.0);
    let (x, output) = (images.view(&x).unwrap(), images.view_mut(&mut y).unwrap());
    gpu.miopen
        .batch_norm(norm, x, affine, known, output)
        .unwrap();

    let of_zeros = last.iter().map(|bias| bias - 8.0);
    let expected = Vec::from_iter(of_zeros.chain(last.iter().map(|x| 3.0 * x - 8.0)));
    assert_eq!(
        stream.clone_dtoh(&y.slice(tail - channels..)).unwrap(),
        expected
    );
}
