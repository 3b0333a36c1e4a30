use rocblas::Operation::{self, ConjugateTranspose, Transpose};
use rocblas::{
    GemvConfig, GemvStridedBatchedConfig, GerConfig, SymvConfig, Syr2Config, SyrConfig, TrmvConfig,
};

use crate::number::{Exact, Field, Number};
use crate::trial::{Inc, Trial, slack};

suite!(
    ALL = gemv,
    gemv_strided_batched,
    symv,
    hemv,
    ger,
    gerc,
    syr,
    her,
    syr2,
    her2,
    trmv,
    trsv
);

fn gemv<T: Field>(t: &mut Trial<'_>) {
    general::<T>(t, None);
}

fn gemv_strided_batched<T: Field>(t: &mut Trial<'_>) {
    let count = t.batch_count();
    general::<T>(t, Some(count));
}

fn general<T: Field>(t: &mut Trial<'_>, batches: Option<usize>) {
    let (trans, [m, n], alpha, beta) = (t.operation(), t.sizes(), t.scalar::<T>(), t.scalar::<T>());
    let (outputs, inputs) = if trans == Operation::None {
        (m, n)
    } else {
        (n, m)
    };
    let batch_count = batches.unwrap_or(1);
    let (a, x, y) = (
        t.grid([m, n]),
        t.line(inputs, Inc::NonZero),
        t.line(outputs, Inc::NonZero),
    );
    let (a, x, y) = (
        t.inputs(a, batch_count),
        t.inputs(x, batch_count),
        t.outputs(y, batch_count),
    );
    let (a, x, mut y) = (t.random(a), t.random(x), t.scaled(y, beta.exact()));
    let gemv = GemvConfig {
        trans,
        m,
        n,
        alpha,
        lda: a.at.ld,
        incx: x.at.inc,
        beta,
        incy: y.at.inc,
    };
    let (stride_a, stride_x, stride_y) = (a.at.stride, x.at.stride, y.at.stride);
    t.run(
        GemvStridedBatchedConfig {
            gemv,
            batch_count,
            stride_a,
            stride_x,
            stride_y,
        },
        |blas, cfg| match batches {
            Some(_) => blas.gemv_strided_batched(cfg, &a.view(), &x.view(), &mut y.view_mut()),
            None => blas.gemv(cfg.gemv, &a.view(), &x.view(), &mut y.view_mut()),
        },
    );
    let beta = if inputs == 0 {
        Exact::ONE
    } else {
        beta.exact()
    };
    let expected =
        |i| (&a.member(i).op(trans) * &x.member(i)).times(alpha.exact()) + y.member(i).times(beta);
    y.expect(
        &Vec::from_iter((0..batch_count).map(expected)),
        slack::<T>(inputs),
    );
}

fn symv<T: Field>(t: &mut Trial<'_>) {
    mirrored::<T>(t, Transpose);
}

fn hemv<T: Field>(t: &mut Trial<'_>) {
    mirrored::<T>(t, ConjugateTranspose);
}

fn mirrored<T: Field>(t: &mut Trial<'_>, mirror: Operation) {
    let (uplo, n, alpha, beta) = (t.fill(), t.size(), t.scalar::<T>(), t.scalar::<T>());
    let (a, x, y) = (
        t.mirrored(n, uplo, mirror),
        t.vector(n, Inc::NonZero),
        t.line(n, Inc::NonZero),
    );
    let mut y = t.scaled(y, beta.exact());
    t.run(
        SymvConfig {
            uplo,
            n,
            alpha,
            lda: a.at.ld,
            incx: x.at.inc,
            beta,
            incy: y.at.inc,
        },
        |blas, cfg| match mirror {
            Transpose => blas.symv(cfg, &a.view(), &x.view(), &mut y.view_mut()),
            _ => blas.hemv(cfg, &a.view(), &x.view(), &mut y.view_mut()),
        },
    );
    let product = &a.dense().mirrored(uplo, mirror) * &x.dense();
    y.expect(
        &[product.times(alpha.exact()) + y.dense().times(beta.exact())],
        slack::<T>(n),
    );
}

fn ger<T: Field>(t: &mut Trial<'_>) {
    outer::<T>(t, Transpose);
}

fn gerc<T: Field>(t: &mut Trial<'_>) {
    outer::<T>(t, ConjugateTranspose);
}

fn outer<T: Field>(t: &mut Trial<'_>, mirror: Operation) {
    let ([m, n], alpha) = (t.sizes(), t.scalar::<T>());
    let (x, y, mut a) = (
        t.vector(m, Inc::NonZero),
        t.vector(n, Inc::NonZero),
        t.matrix([m, n]),
    );
    t.run(
        GerConfig {
            m,
            n,
            alpha,
            incx: x.at.inc,
            incy: y.at.inc,
            lda: a.at.ld,
        },
        |blas, cfg| match mirror {
            Transpose => blas.ger(cfg, &x.view(), &y.view(), &mut a.view_mut()),
            _ => blas.gerc(cfg, &x.view(), &y.view(), &mut a.view_mut()),
        },
    );
    a.expect(
        &[(&x.dense() * &y.dense().op(mirror)).times(alpha.exact()) + a.dense()],
        slack::<T>(1),
    );
}

fn syr<T: Field>(t: &mut Trial<'_>) {
    let (uplo, n, alpha) = (t.fill(), t.size(), t.scalar::<T>());
    let (x, mut a) = (t.vector(n, Inc::NonZero), t.mirrored(n, uplo, Transpose));
    let cfg = SyrConfig {
        uplo,
        n,
        alpha,
        incx: x.at.inc,
        lda: a.at.ld,
    };
    t.run(cfg, |blas, cfg| blas.syr(cfg, &x.view(), &mut a.view_mut()));
    a.expect(
        &[(&x.dense() * &x.dense().op(Transpose)).times(alpha.exact()) + a.dense()],
        slack::<T>(1),
    );
}

fn her<T: Field>(t: &mut Trial<'_>) {
    let (uplo, n, alpha) = (t.fill(), t.size(), t.scalar::<T::Real>());
    let (x, mut a) = (
        t.vector::<T>(n, Inc::NonZero),
        t.mirrored(n, uplo, ConjugateTranspose),
    );
    let cfg = SyrConfig {
        uplo,
        n,
        alpha,
        incx: x.at.inc,
        lda: a.at.ld,
    };
    t.run(cfg, |blas, cfg| blas.her(cfg, &x.view(), &mut a.view_mut()));
    a.expect(
        &[(&x.dense() * &x.dense().op(ConjugateTranspose)).times(alpha.exact()) + a.dense()],
        slack::<T>(1),
    );
}

fn syr2<T: Field>(t: &mut Trial<'_>) {
    rank_two::<T>(t, Transpose);
}

fn her2<T: Field>(t: &mut Trial<'_>) {
    rank_two::<T>(t, ConjugateTranspose);
}

fn rank_two<T: Field>(t: &mut Trial<'_>, mirror: Operation) {
    let (uplo, n, alpha) = (t.fill(), t.size(), t.scalar::<T>());
    let (x, y, mut a) = (
        t.vector(n, Inc::NonZero),
        t.vector(n, Inc::NonZero),
        t.mirrored(n, uplo, mirror),
    );
    t.run(
        Syr2Config {
            uplo,
            n,
            alpha,
            incx: x.at.inc,
            incy: y.at.inc,
            lda: a.at.ld,
        },
        |blas, cfg| match mirror {
            Transpose => blas.syr2(cfg, &x.view(), &y.view(), &mut a.view_mut()),
            _ => blas.her2(cfg, &x.view(), &y.view(), &mut a.view_mut()),
        },
    );
    let half = (&x.dense() * &y.dense().op(mirror)).times(alpha.exact());
    a.expect(&[half.op(mirror) + half + a.dense()], slack::<T>(2));
}

fn trmv<T: Field>(t: &mut Trial<'_>) {
    triangular::<T>(t, false);
}

fn trsv<T: Field>(t: &mut Trial<'_>) {
    t.without_infinities();
    triangular::<T>(t, true);
}

fn triangular<T: Field>(t: &mut Trial<'_>, solves: bool) {
    let (uplo, trans, diag, n) = (t.fill(), t.operation(), t.diagonal(), t.size());
    let (a, mut x) = (t.triangular::<T>(n, uplo, diag), t.vector(n, Inc::NonZero));
    t.run(
        TrmvConfig {
            uplo,
            trans,
            diag,
            n,
            lda: a.at.ld,
            incx: x.at.inc,
        },
        |blas, cfg| match solves {
            true => blas.trsv(cfg, &a.view(), &mut x.view_mut()),
            false => blas.trmv(cfg, &a.view(), &mut x.view_mut()),
        },
    );
    let a = a.dense().triangle(uplo, diag).op(trans);
    x.expect(
        &[&(if solves { a.inverse() } else { a }) * &x.dense()],
        slack::<T>(n),
    );
}
