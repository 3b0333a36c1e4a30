use rocblas::Operation::{self, ConjugateTranspose, Transpose};
use rocblas::{
    DgmmConfig, DiagType, FillMode, GeamConfig, Her2kConfig, SideMode, SymmConfig, Syr2kConfig,
    SyrkConfig, TrmmConfig, TrsmConfig,
};

use crate::dense::{Dense, is_stored};
use crate::number::{Exact, Field, Number};
use crate::operand::Operand;
use crate::trial::{Inc, Trial, slack};

suite!(
    ALL = symm,
    hemm,
    syrk,
    herk,
    syr2k,
    her2k,
    trmm,
    trmm_in_place,
    trsm,
    geam,
    dgmm
);

/// The shape in memory of a matrix that has this one after `operation`.
pub(crate) fn stored(operation: Operation, [rows, cols]: [usize; 2]) -> [usize; 2] {
    if operation == Operation::None {
        [rows, cols]
    } else {
        [cols, rows]
    }
}

fn symm<T: Field>(t: &mut Trial<'_>) {
    mirrored::<T>(t, Transpose);
}

fn hemm<T: Field>(t: &mut Trial<'_>) {
    mirrored::<T>(t, ConjugateTranspose);
}

fn mirrored<T: Field>(t: &mut Trial<'_>, mirror: Operation) {
    let (uplo, [m, n], alpha, beta) = (t.fill(), t.sizes(), t.scalar::<T>(), t.scalar::<T>());
    let (side, order) = t.side([m, n]);
    let (a, b, c) = (
        t.mirrored(order, uplo, mirror),
        t.matrix([m, n]),
        t.grid([m, n]),
    );
    let mut c = t.scaled(c, beta.exact());
    t.run(
        SymmConfig {
            side,
            uplo,
            m,
            n,
            alpha,
            lda: a.at.ld,
            ldb: b.at.ld,
            beta,
            ldc: c.at.ld,
        },
        |blas, cfg| match mirror {
            Transpose => blas.symm(cfg, &a.view(), &b.view(), &mut c.view_mut()),
            _ => blas.hemm(cfg, &a.view(), &b.view(), &mut c.view_mut()),
        },
    );
    let product = a.dense().mirrored(uplo, mirror).beside(side, &b.dense());
    c.expect(
        &[product.times(alpha.exact()) + c.dense().times(beta.exact())],
        slack::<T>(order),
    );
}

/// The sizes, options and output of a rank update.
struct Update<T> {
    uplo: FillMode,
    trans: Operation,
    n: usize,
    k: usize,
    c: Operand<T>,
}

impl<T: Field> Update<T> {
    fn draw(t: &mut Trial<'_>, mirror: Operation) -> Self {
        let trans = if T::IS_COMPLEX {
            t.pick(&[Operation::None, mirror])
        } else {
            t.operation()
        };
        let (uplo, n, [k]) = (t.fill(), t.size(), t.sizes());
        Self {
            uplo,
            trans,
            n,
            k,
            c: t.mirrored(n, uplo, mirror),
        }
    }

    fn factor(&self, t: &mut Trial<'_>) -> Operand<T> {
        t.matrix(stored(self.trans, [self.n, self.k]))
    }

    /// `α·op(A)·op(B)`, with the second mirrored.
    fn product(&self, alpha: Exact, a: &Operand<T>, b: &Operand<T>, mirror: Operation) -> Dense {
        (&a.dense().op(self.trans) * &b.dense().op(self.trans).op(mirror)).times(alpha)
    }

    #[track_caller]
    fn expect(&self, update: Dense, beta: Exact) {
        let sum = update + self.c.dense().times(beta);
        let triangle = sum.scaled(|i, j| {
            if is_stored(self.uplo, i, j) {
                Exact::ONE
            } else {
                f64::NAN.into()
            }
        });
        self.c.expect(&[triangle], slack::<T>(2 * self.k));
    }
}

fn syrk<T: Field>(t: &mut Trial<'_>) {
    let mut u = Update::<T>::draw(t, Transpose);
    let (a, alpha, beta) = (u.factor(t), t.scalar::<T>(), t.scalar::<T>());
    let cfg = SyrkConfig {
        uplo: u.uplo,
        trans: u.trans,
        n: u.n,
        k: u.k,
        alpha,
        lda: a.at.ld,
        beta,
        ldc: u.c.at.ld,
    };
    t.run(cfg, |blas, cfg| {
        blas.syrk(cfg, &a.view(), &mut u.c.view_mut())
    });
    u.expect(u.product(alpha.exact(), &a, &a, Transpose), beta.exact());
}

fn herk<T: Field>(t: &mut Trial<'_>) {
    let mut u = Update::<T>::draw(t, ConjugateTranspose);
    let (a, alpha, beta) = (u.factor(t), t.scalar::<T::Real>(), t.scalar::<T::Real>());
    let cfg = SyrkConfig {
        uplo: u.uplo,
        trans: u.trans,
        n: u.n,
        k: u.k,
        alpha,
        lda: a.at.ld,
        beta,
        ldc: u.c.at.ld,
    };
    t.run(cfg, |blas, cfg| {
        blas.herk(cfg, &a.view(), &mut u.c.view_mut())
    });
    u.expect(
        u.product(alpha.exact(), &a, &a, ConjugateTranspose),
        beta.exact(),
    );
}

fn syr2k<T: Field>(t: &mut Trial<'_>) {
    let mut u = Update::<T>::draw(t, Transpose);
    let (a, b, alpha, beta) = (u.factor(t), u.factor(t), t.scalar::<T>(), t.scalar::<T>());
    let (lda, ldb, ldc) = (a.at.ld, b.at.ld, u.c.at.ld);
    let cfg = Syr2kConfig {
        uplo: u.uplo,
        trans: u.trans,
        n: u.n,
        k: u.k,
        alpha,
        lda,
        ldb,
        beta,
        ldc,
    };
    t.run(cfg, |blas, cfg| {
        blas.syr2k(cfg, &a.view(), &b.view(), &mut u.c.view_mut())
    });
    let half = u.product(alpha.exact(), &a, &b, Transpose);
    u.expect(half.op(Transpose) + half, beta.exact());
}

fn her2k<T: Field>(t: &mut Trial<'_>) {
    let mut u = Update::<T>::draw(t, ConjugateTranspose);
    let (a, b, alpha, beta) = (
        u.factor(t),
        u.factor(t),
        t.scalar::<T>(),
        t.scalar::<T::Real>(),
    );
    let (lda, ldb, ldc) = (a.at.ld, b.at.ld, u.c.at.ld);
    let cfg = Her2kConfig {
        uplo: u.uplo,
        trans: u.trans,
        n: u.n,
        k: u.k,
        alpha,
        lda,
        ldb,
        beta,
        ldc,
    };
    t.run(cfg, |blas, cfg| {
        blas.her2k(cfg, &a.view(), &b.view(), &mut u.c.view_mut())
    });
    let half = u.product(alpha.exact(), &a, &b, ConjugateTranspose);
    u.expect(half.op(ConjugateTranspose) + half, beta.exact());
}

/// A configuration for `trmm` in place, its `A` and `B`, and `op(A)`.
fn triangular<T: Field>(t: &mut Trial<'_>) -> (TrmmConfig<T>, Operand<T>, Operand<T>, Dense) {
    let (uplo, trans, diag, [m, n], alpha) =
        (t.fill(), t.operation(), t.diagonal(), t.sizes(), t.scalar());
    let (side, order) = t.side([m, n]);
    let (a, b) = (t.triangular(order, uplo, diag), t.matrix([m, n]));
    let cfg = TrmmConfig {
        side,
        uplo,
        trans,
        diag,
        m,
        n,
        alpha,
        lda: a.at.ld,
        ldb: b.at.ld,
        ldc: b.at.ld,
    };
    let factor = a.dense().triangle(uplo, diag).op(trans);
    (cfg, a, b, factor)
}

fn trmm<T: Field>(t: &mut Trial<'_>) {
    let (cfg, a, b, factor) = triangular::<T>(t);
    let c = t.grid([cfg.m, cfg.n]);
    let mut c = t.scaled(c, Exact::ZERO);
    t.run(
        TrmmConfig {
            ldc: c.at.ld,
            ..cfg
        },
        |blas, cfg| blas.trmm(cfg, &a.view(), &b.view(), &mut c.view_mut()),
    );
    c.expect(
        &[factor.beside(cfg.side, &b.dense()).times(cfg.alpha.exact())],
        slack::<T>(factor.shape[0]),
    );
    b.expect(&[b.dense()], 0.0);
}

fn trmm_in_place<T: Field>(t: &mut Trial<'_>) {
    let (cfg, a, mut b, factor) = triangular::<T>(t);
    t.run(cfg, |blas, cfg| {
        blas.trmm_in_place(cfg, &a.view(), &mut b.view_mut())
    });
    b.expect(
        &[factor.beside(cfg.side, &b.dense()).times(cfg.alpha.exact())],
        slack::<T>(factor.shape[0]),
    );
}

fn trsm<T: Field>(t: &mut Trial<'_>) {
    t.without_infinities();
    let (
        TrmmConfig {
            side,
            uplo,
            trans,
            diag,
            m,
            n,
            alpha,
            lda,
            ldb,
            ..
        },
        a,
        mut b,
        factor,
    ) = triangular::<T>(t);
    let cfg = TrsmConfig {
        side,
        uplo,
        trans,
        diag,
        m,
        n,
        alpha,
        lda,
        ldb,
    };
    t.run(cfg, |blas, cfg| {
        blas.trsm(cfg, &a.view(), &mut b.view_mut())
    });
    b.expect(
        &[factor
            .inverse()
            .beside(side, &b.dense())
            .times(alpha.exact())],
        slack::<T>(factor.shape[0]),
    );
}

/// These are sizes at which rocBLAS, left to itself, does not conjugate the diagonal.
#[test]
fn trsm_conjugates_the_diagonal() {
    let (stream, blas) = crate::setup();
    let (m, n) = (65, 33);
    let a = Dense::new([m, m], |i, j| if i == j { Exact::I } else { Exact::ZERO });
    let a = stream.clone_htod(&a.values).unwrap();
    let mut b = stream.clone_htod(&vec![Exact::ONE; m * n]).unwrap();
    let (side, uplo, trans, diag) = (
        SideMode::Left,
        FillMode::Lower,
        ConjugateTranspose,
        DiagType::NonUnit,
    );
    let cfg = TrsmConfig {
        side,
        uplo,
        trans,
        diag,
        m,
        n,
        alpha: Exact::new(2.0, 1.0),
        lda: m,
        ldb: m,
    };
    blas.trsm(cfg, &a, &mut b).unwrap();
    assert_eq!(
        stream.clone_dtoh(&b).unwrap(),
        vec![Exact::new(-1.0, 2.0); m * n]
    );
}

fn geam<T: Field>(t: &mut Trial<'_>) {
    let (transa, transb, [m, n]) = (t.operation(), t.operation(), t.sizes());
    let (alpha, beta) = (t.scalar::<T>(), t.scalar::<T>());
    let (a, b, c) = (
        t.matrix(stored(transa, [m, n])),
        t.matrix(stored(transb, [m, n])),
        t.grid([m, n]),
    );
    let mut c = t.scaled(c, Exact::ZERO);
    let cfg = GeamConfig {
        transa,
        transb,
        m,
        n,
        alpha,
        lda: a.at.ld,
        beta,
        ldb: b.at.ld,
        ldc: c.at.ld,
    };
    t.run(cfg, |blas, cfg| {
        blas.geam(cfg, &a.view(), &b.view(), &mut c.view_mut())
    });
    c.expect(
        &[a.dense().op(transa).times(alpha.exact()) + b.dense().op(transb).times(beta.exact())],
        slack::<T>(2),
    );
}

fn dgmm<T: Field>(t: &mut Trial<'_>) {
    let [m, n] = t.sizes();
    let (side, order) = t.side([m, n]);
    let (a, x, c) = (
        t.matrix::<T>([m, n]),
        t.vector(order, Inc::Any),
        t.grid([m, n]),
    );
    let mut c = t.scaled(c, Exact::ZERO);
    let cfg = DgmmConfig {
        side,
        m,
        n,
        lda: a.at.ld,
        incx: x.at.inc,
        ldc: c.at.ld,
    };
    t.run(cfg, |blas, cfg| {
        blas.dgmm(cfg, &a.view(), &x.view(), &mut c.view_mut())
    });
    let x = x.dense();
    let factor = |i, j| x[(if side == SideMode::Left { i } else { j }, 0)];
    c.expect(&[a.dense().scaled(factor)], slack::<T>(1));
}
