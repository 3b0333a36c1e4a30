use rocblas::{
    AsumConfig, AxpyConfig, CopyConfig, DotConfig, Nrm2Config, Operation, Position, RocBlas,
    RotConfig, ScalConfig, SwapConfig,
};

use crate::dense::Dense;
use crate::number::{Exact, Field, Number};
use crate::operand::{Operand, is_close};
use crate::trial::{Inc, Trial, slack};

suite!(
    ALL = axpy,
    copy,
    rot,
    scal,
    swap,
    asum,
    nrm2,
    dot,
    dotc,
    iamax,
    iamin
);

fn axpy<T: Field>(t: &mut Trial<'_>) {
    let (n, alpha) = (t.length(), t.scalar::<T>());
    let (x, mut y) = (t.vector(n, Inc::Any), t.vector(n, Inc::NonZero));
    let cfg = AxpyConfig {
        n,
        alpha,
        incx: x.at.inc,
        incy: y.at.inc,
    };
    t.run(cfg, |blas, cfg| {
        blas.axpy(cfg, &x.view(), &mut y.view_mut())
    });
    y.expect(&[x.dense().times(alpha.exact()) + y.dense()], slack::<T>(1));
}

fn copy<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (x, mut y) = (t.vector::<T>(n, Inc::Any), t.vector(n, Inc::NonZero));
    let cfg = CopyConfig {
        n,
        incx: x.at.inc,
        incy: y.at.inc,
    };
    t.run(cfg, |blas, cfg| {
        blas.copy(cfg, &x.view(), &mut y.view_mut())
    });
    y.expect(&[x.dense()], 0.0);
}

fn rot<T: Field>(t: &mut Trial<'_>) {
    let (n, c, s) = (t.length(), t.scalar::<T::Real>(), t.scalar::<T>());
    let (mut x, mut y) = (t.vector(n, Inc::NonZero), t.vector(n, Inc::NonZero));
    let cfg = RotConfig {
        n,
        incx: x.at.inc,
        incy: y.at.inc,
        c,
        s,
    };
    t.run(cfg, |blas, cfg| {
        blas.rot(cfg, &mut x.view_mut(), &mut y.view_mut())
    });
    let (c, s) = (c.exact(), s.exact());
    let times = |vector: &Operand<T>, factor| vector.dense().scaled(|_, _| factor);
    x.expect(&[times(&x, c) + times(&y, s)], slack::<T>(2));
    y.expect(&[times(&y, c) + times(&x, -s.conj())], slack::<T>(2));
}

fn scal<T: Field>(t: &mut Trial<'_>) {
    let (n, alpha) = (t.length(), t.scalar::<T>());
    let mut x = t.vector(n, Inc::Positive);
    t.run(
        ScalConfig {
            n,
            alpha,
            incx: x.at.inc,
        },
        |blas, cfg| blas.scal(cfg, &mut x.view_mut()),
    );
    x.expect(&[x.dense().scaled(|_, _| alpha.exact())], slack::<T>(1));
}

fn swap<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (mut x, mut y) = (t.vector::<T>(n, Inc::NonZero), t.vector(n, Inc::NonZero));
    let cfg = SwapConfig {
        n,
        incx: x.at.inc,
        incy: y.at.inc,
    };
    t.run(cfg, |blas, cfg| {
        blas.swap(cfg, &mut x.view_mut(), &mut y.view_mut())
    });
    x.expect(&[y.dense()], 0.0);
    y.expect(&[x.dense()], 0.0);
}

/// Checks both forms of a reduction of `n` elements.
#[track_caller]
fn expect_sum<T: Number>(on_device: &Operand<T>, on_host: T, expected: Dense, n: usize) {
    let slack = slack::<T>(n);
    let (value, magnitude) = (expected.values[0], expected.magnitudes[0]);
    on_device.expect(&[expected], slack);
    let is_right = match on_device.is_hard {
        true => is_close(on_host, value, slack, magnitude),
        false => (on_host.exact() - value).norm() <= slack,
    };
    assert!(is_right, "{on_host:?} is not {value}");
}

/// Rounds less than a running sum, which in `f64` is worse than what it would judge.
fn pairwise_sum(terms: &[f64]) -> f64 {
    match terms.split_at(terms.len() / 2) {
        ([], rest) => rest.iter().sum(),
        (left, right) => pairwise_sum(left) + pairwise_sum(right),
    }
}

fn magnitudes<T: Number>(x: &Operand<T>) -> Vec<f64> {
    x.dense()
        .values
        .iter()
        .map(|value| value.l1_norm())
        .collect()
}

fn asum<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (x, mut out) = (t.vector::<T>(n, Inc::Positive), t.vector(1, Inc::Positive));
    let cfg = AsumConfig { n, incx: x.at.inc };
    t.run(cfg, |blas, cfg| {
        blas.asum_into(cfg, &x.view(), &mut out.view_mut())
    });
    let expected = pairwise_sum(&magnitudes(&x));
    expect_sum(
        &out,
        t.blas().asum(cfg, &x.view()).unwrap(),
        Dense::new([1, 1], |_, _| expected.into()),
        n,
    );
}

fn nrm2<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (x, mut out) = (t.vector::<T>(n, Inc::Positive), t.vector(1, Inc::Positive));
    let cfg = Nrm2Config { n, incx: x.at.inc };
    t.run(cfg, |blas, cfg| {
        blas.nrm2_into(cfg, &x.view(), &mut out.view_mut())
    });
    let unit = magnitudes(&x)
        .into_iter()
        .fold(f64::MIN_POSITIVE, f64::max)
        .min(f64::MAX);
    let squares = x
        .dense()
        .values
        .into_iter()
        .map(|value| (value / unit).norm_sqr());
    let expected = unit * pairwise_sum(&Vec::from_iter(squares)).sqrt();
    expect_sum(
        &out,
        t.blas().nrm2(cfg, &x.view()).unwrap(),
        Dense::new([1, 1], |_, _| expected.into()),
        n,
    );
}

fn dot<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (x, y, mut out) = (
        t.vector::<T>(n, Inc::Any),
        t.vector(n, Inc::Any),
        t.vector(1, Inc::Positive),
    );
    let cfg = DotConfig {
        n,
        incx: x.at.inc,
        incy: y.at.inc,
    };
    t.run(cfg, |blas, cfg| {
        blas.dot_into(cfg, &x.view(), &y.view(), &mut out.view_mut())
    });
    let expected = &x.dense().op(Operation::Transpose) * &y.dense();
    expect_sum(
        &out,
        t.blas().dot(cfg, &x.view(), &y.view()).unwrap(),
        expected,
        n,
    );
}

fn dotc<T: Field>(t: &mut Trial<'_>) {
    let n = t.length();
    let (x, y, mut out) = (
        t.vector::<T>(n, Inc::Any),
        t.vector(n, Inc::Any),
        t.vector(1, Inc::Positive),
    );
    let cfg = DotConfig {
        n,
        incx: x.at.inc,
        incy: y.at.inc,
    };
    t.run(cfg, |blas, cfg| {
        blas.dotc_into(cfg, &x.view(), &y.view(), &mut out.view_mut())
    });
    let expected = &x.dense().op(Operation::ConjugateTranspose) * &y.dense();
    expect_sum(
        &out,
        t.blas().dotc(cfg, &x.view(), &y.view()).unwrap(),
        expected,
        n,
    );
}

fn iamax<T: Field>(t: &mut Trial<'_>) {
    extreme::<T>(
        t,
        f64::max,
        |blas, cfg, x| blas.iamax(cfg, &x.view()),
        |blas, cfg, x, out| blas.iamax_into(cfg, &x.view(), out),
    );
}

fn iamin<T: Field>(t: &mut Trial<'_>) {
    extreme::<T>(
        t,
        f64::min,
        |blas, cfg, x| blas.iamin(cfg, &x.view()),
        |blas, cfg, x, out| blas.iamin_into(cfg, &x.view(), out),
    );
}

fn extreme<T: Field>(
    t: &mut Trial<'_>,
    choose: fn(f64, f64) -> f64,
    to_host: impl Fn(&RocBlas, AsumConfig, &Operand<T>) -> rocblas::Result<Option<usize>>,
    to_device: impl Fn(
        &RocBlas,
        AsumConfig,
        &Operand<T>,
        &mut hip::HipSlice<Position>,
    ) -> rocblas::Result<()>,
) {
    let n = t.length();
    let at = t.line(n, Inc::Positive);
    // Sixteenths add exactly, and tie.
    let coarse = |part: f64| (part * 16.0).round() / 16.0;
    let x = t.shaped(at, |_, _, value: T| {
        T::round(Exact::new(
            coarse(value.exact().re),
            coarse(value.exact().im),
        ))
    });
    let stream = t.blas().stream();
    let mut out = stream
        .clone_htod(&[bytemuck::cast::<i64, Position>(99_999)])
        .unwrap();
    let cfg = AsumConfig { n, incx: at.inc };
    t.run(cfg, |blas, cfg| to_device(blas, cfg, &x, &mut out));

    let magnitudes = magnitudes(&x);
    let best = magnitudes.iter().copied().reduce(choose);
    let expected = magnitudes
        .iter()
        .position(|magnitude| magnitude.is_nan())
        .or(magnitudes
            .iter()
            .position(|&magnitude| Some(magnitude) == best));
    assert_eq!(stream.clone_dtoh(&out).unwrap()[0].index(), expected);
    assert_eq!(to_host(t.blas(), cfg, &x).unwrap(), expected);
}
