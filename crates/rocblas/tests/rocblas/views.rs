//! Each operation on views, with every matrix row- or column-major, and every input perhaps conjugated.

use rocblas::Operation::{ConjugateTranspose, Transpose};
use rocblas::*;

use crate::dense::Dense;
use crate::number::{Exact, Field, Number};
use crate::operand::Operand;
use crate::setup;
use crate::suite::run;
use crate::trial::{Inc, Style, Trial, slack};

/// A column-major operand that is shown to the operation as it is, or as its transpose, which is row-major.
struct Shown<T> {
    stored: Operand<T>,
    op: Operation,
    is_conjugated: bool,
}

impl<T: Field> Shown<T> {
    /// An output. `make` is given the shape and the triangle as they are stored.
    fn new(
        t: &mut Trial<'_>,
        shape: [usize; 2],
        fill: FillMode,
        make: impl FnOnce(&mut Trial<'_>, [usize; 2], FillMode) -> Operand<T>,
    ) -> Self {
        let op = t.pick(&[Operation::None, Transpose]);
        let is_upper = (fill == FillMode::Upper) == (op == Operation::None);
        let fill = [FillMode::Lower, FillMode::Upper][usize::from(is_upper)];
        Self {
            stored: make(t, op.apply(shape), fill),
            op,
            is_conjugated: false,
        }
    }

    fn general(t: &mut Trial<'_>, shape: [usize; 2]) -> Self {
        Self::new(t, shape, FillMode::Upper, |t, shape, _| t.matrix(shape))
    }

    fn mirrored(t: &mut Trial<'_>, n: usize, fill: FillMode, mirror: Operation) -> Self {
        Self::new(t, [n; 2], fill, |t, _, fill| t.mirrored(n, fill, mirror))
    }

    fn for_input(mut self, t: &mut Trial<'_>) -> Self {
        self.is_conjugated = t.pick(&[false, true]);
        self
    }

    fn factor(t: &mut Trial<'_>, shape: [usize; 2]) -> Self {
        Self::general(t, shape).for_input(t)
    }

    fn layout(&self) -> MatrixLayout {
        let ([rows, cols], ld) = (self.stored.at.shape, self.stored.at.ld);
        let stored = MatrixLayout::column_major(rows, cols).with_leading_dimension(ld);
        if self.op == Transpose {
            stored.transposed()
        } else {
            stored
        }
    }

    fn input(&self) -> Result<MatrixInput<'_, T>> {
        let view = MatrixView::from_view(self.stored.view(), self.layout())?;
        Ok(if self.is_conjugated {
            adjoint(view.transposed())
        } else {
            view.into()
        })
    }

    fn output(&mut self) -> Result<MatrixViewMut<'_, T>> {
        let layout = self.layout();
        Ok(MatrixViewMut::from_view(self.stored.view_mut(), layout)?)
    }

    fn dense(&self) -> Dense {
        let shown = self.stored.dense().op(self.op);
        if self.is_conjugated {
            shown.op(ConjugateTranspose).op(Transpose)
        } else {
            shown
        }
    }

    #[track_caller]
    fn expect(&self, expected: Dense, terms: usize) {
        self.stored
            .expect(&[expected.op(self.op)], slack::<T>(terms));
    }
}

fn input<T: Field>(x: &Operand<T>) -> Result<VectorView<'_, T>> {
    Ok(VectorView::new(x.view(), x.at.shape[0], x.at.inc)?)
}

fn output<T: Field>(x: &mut Operand<T>) -> Result<VectorViewMut<'_, T>> {
    let at = x.at;
    Ok(VectorViewMut::new(x.view_mut(), at.shape[0], at.inc)?)
}

fn mirror(t: &mut Trial<'_>) -> Operation {
    t.pick(&[Transpose, ConjugateTranspose, ConjugateTranspose])
}

fn matvec<T: Field>(t: &mut Trial<'_>) {
    let ([m, n], alpha, beta) = (t.sizes(), t.scalar::<T>(), t.scalar::<T>());
    let (a, x, mut y) = (
        Shown::factor(t, [m, n]),
        t.vector(n, Inc::NonZero),
        t.vector(m, Inc::NonZero),
    );
    t.run((), |blas, ()| {
        blas.matvec(alpha, a.input()?, input(&x)?, beta, output(&mut y)?)
    });
    let product = (&a.dense() * &x.dense()).times(alpha.exact());
    y.expect(&[product + y.dense().times(beta.exact())], slack::<T>(n));
}

fn mirrored_matvec<T: Field>(t: &mut Trial<'_>) {
    let (n, fill, mirror, alpha, beta) = (
        t.size(),
        t.fill(),
        mirror(t),
        t.scalar::<T>(),
        t.scalar::<T>(),
    );
    let a = Shown::mirrored(t, n, fill, mirror).for_input(t);
    let (x, mut y) = (t.vector(n, Inc::NonZero), t.vector(n, Inc::NonZero));
    t.run((), |blas, ()| {
        let (a, x, y) = (a.input()?, input(&x)?, output(&mut y)?);
        match mirror {
            Transpose => blas.symmetric_matvec(fill, alpha, a, x, beta, y),
            _ => blas.hermitian_matvec(fill, alpha, a, x, beta, y),
        }
    });
    let product = (&a.dense().mirrored(fill, mirror) * &x.dense()).times(alpha.exact());
    y.expect(&[product + y.dense().times(beta.exact())], slack::<T>(n));
}

fn outer_product<T: Field>(t: &mut Trial<'_>) {
    let ([m, n], mirror, alpha) = (t.sizes(), mirror(t), t.scalar::<T>());
    let (x, y, mut a) = (
        t.vector(m, Inc::NonZero),
        t.vector(n, Inc::NonZero),
        Shown::general(t, [m, n]),
    );
    t.run((), |blas, ()| match mirror {
        Transpose => blas.add_outer_product(alpha, input(&x)?, input(&y)?, a.output()?),
        _ => blas.add_conjugate_outer_product(alpha, input(&x)?, input(&y)?, a.output()?),
    });
    a.expect(
        (&x.dense() * &y.dense().op(mirror)).times(alpha.exact()) + a.dense(),
        1,
    );
}

/// `α·a·mirror(b)` plus its mirror image, or for an update by one factor `α·a·mirror(a)`.
fn update(alpha: Exact, a: Dense, b: Option<Dense>, mirror: Operation) -> Dense {
    let half = (&a * &b.as_ref().unwrap_or(&a).op(mirror)).times(alpha);
    if b.is_some() {
        half.op(mirror) + half
    } else {
        half
    }
}

fn vector_updates<T: Field>(t: &mut Trial<'_>) {
    let (n, fill, mirror, real) = (t.size(), t.fill(), mirror(t), t.scalar::<T::Real>());
    let (x, mut a) = (
        t.vector::<T>(n, Inc::NonZero),
        Shown::mirrored(t, n, fill, mirror),
    );
    let y = t.pick(&[false, true]).then(|| t.vector(n, Inc::NonZero));
    let alpha = if y.is_some() {
        t.scalar()
    } else {
        T::round(real.exact())
    };
    t.run((), |blas, ()| {
        let (x, a) = (input(&x)?, a.output()?);
        match (mirror, &y) {
            (Transpose, None) => blas.symmetric_rank_1_update(fill, alpha, x, a),
            (_, None) => blas.hermitian_rank_1_update(fill, real, x, a),
            (Transpose, Some(y)) => blas.symmetric_rank_2_update(fill, alpha, x, input(y)?, a),
            (_, Some(y)) => blas.hermitian_rank_2_update(fill, alpha, x, input(y)?, a),
        }
    });
    let added = update(alpha.exact(), x.dense(), y.map(|y| y.dense()), mirror);
    a.expect(added + a.dense(), 2);
}

fn matrix_updates<T: Field>(t: &mut Trial<'_>) {
    let ([n, k], fill, mirror) = (t.sizes(), t.fill(), mirror(t));
    let (real, real_beta) = (t.scalar::<T::Real>(), t.value::<T::Real>());
    let (a, mut c) = (
        Shown::<T>::factor(t, [n, k]),
        Shown::mirrored(t, n, fill, mirror),
    );
    let b = t.pick(&[false, true]).then(|| Shown::factor(t, [n, k]));
    let alpha = if b.is_some() {
        t.scalar()
    } else {
        T::round(real.exact())
    };
    let beta = T::round(real_beta.exact());
    t.run((), |blas, ()| {
        let (a, c) = (a.input()?, c.output()?);
        match (mirror, &b) {
            (Transpose, None) => blas.symmetric_rank_k_update(fill, alpha, a, beta, c),
            (_, None) => blas.hermitian_rank_k_update(fill, real, a, real_beta, c),
            (Transpose, Some(b)) => {
                blas.symmetric_rank_2k_update(fill, alpha, a, b.input()?, beta, c)
            }
            (_, Some(b)) => blas.hermitian_rank_2k_update(fill, alpha, a, b.input()?, real_beta, c),
        }
    });
    let added = update(alpha.exact(), a.dense(), b.map(|b| b.dense()), mirror);
    c.expect(added + c.dense().times(beta.exact()), 2 * k);
}

fn products<T: Field>(t: &mut Trial<'_>) {
    let ([m, n, k], alpha, beta) = (t.sizes(), t.scalar::<T>(), t.scalar::<T>());
    // Two products of a list may or may not have the same layouts.
    let is_list = t.pick(&[false, true]);
    let mut draw = || {
        (
            Shown::factor(t, [m, k]),
            Shown::factor(t, [k, n]),
            Shown::general(t, [m, n]),
        )
    };
    let mut all: Vec<(Shown<T>, Shown<T>, Shown<T>)> =
        (0..=usize::from(is_list)).map(|_| draw()).collect();
    t.run((), |blas, ()| {
        let views = all
            .iter_mut()
            .map(|(a, b, c)| Ok((a.input()?, b.input()?, c.output()?)));
        let mut views = views.collect::<Result<Vec<_>>>()?;
        if is_list {
            return blas.matmul_each::<T, T>(alpha, beta, views);
        }
        let (a, b, c) = views.remove(0);
        blas.matmul_views::<T, T>(alpha, a, b, beta, c)
    });
    for (a, b, c) in all {
        c.expect(
            (&a.dense() * &b.dense()).times(alpha.exact()) + c.dense().times(beta.exact()),
            k,
        );
    }
}

fn mirrored_matmul<T: Field>(t: &mut Trial<'_>) {
    let (shape, fill, mirror, alpha, beta) = (
        t.sizes(),
        t.fill(),
        mirror(t),
        t.scalar::<T>(),
        t.scalar::<T>(),
    );
    let (side, order) = t.side(shape);
    let a = Shown::mirrored(t, order, fill, mirror).for_input(t);
    let (b, mut c) = (Shown::factor(t, shape), Shown::general(t, shape));
    t.run((), |blas, ()| {
        let (a, b, c) = (a.input()?, b.input()?, c.output()?);
        match mirror {
            Transpose => blas.symmetric_matmul(side, fill, alpha, a, b, beta, c),
            _ => blas.hermitian_matmul(side, fill, alpha, a, b, beta, c),
        }
    });
    let product = a.dense().mirrored(fill, mirror).beside(side, &b.dense());
    c.expect(
        product.times(alpha.exact()) + c.dense().times(beta.exact()),
        order,
    );
}

/// A triangular matrix, and what is then done to it.
struct Triangle<T>(Shown<T>, FillMode, DiagType, Operation);

impl<T: Field> Triangle<T> {
    fn new(t: &mut Trial<'_>, n: usize) -> Self {
        let (fill, diag) = (t.fill(), t.diagonal());
        let shown = Shown::new(t, [n; 2], fill, |t, _, fill| t.triangular(n, fill, diag));
        Self(shown, fill, diag, t.operation())
    }

    fn input(&self) -> Result<Triangular<'_, T>> {
        let mut a = Triangular::new(self.1, self.0.input()?);
        if self.2 == DiagType::Unit {
            a = a.with_unit_diagonal();
        }
        Ok(match self.3 {
            Operation::None => a,
            Transpose => a.transposed(),
            ConjugateTranspose => a.adjoint(),
        })
    }

    fn dense(&self, is_inverted: bool) -> Dense {
        let a = self.0.dense().triangle(self.1, self.2).op(self.3);
        if is_inverted { a.inverse() } else { a }
    }
}

fn triangle_and_vector<T: Field>(t: &mut Trial<'_>) {
    let (n, solves) = (t.size(), t.pick(&[false, true]));
    let (a, mut x) = (Triangle::<T>::new(t, n), t.vector(n, Inc::NonZero));
    t.run((), |blas, ()| match solves {
        true => blas.triangular_solve_vector(a.input()?, output(&mut x)?),
        false => blas.triangular_matvec(a.input()?, output(&mut x)?),
    });
    x.expect(&[&a.dense(solves) * &x.dense()], slack::<T>(n));
}

fn triangle_and_matrix<T: Field>(t: &mut Trial<'_>) {
    let (shape, alpha, form) = (
        t.sizes(),
        t.scalar::<T>(),
        t.pick(&["solve", "in place", "apart"]),
    );
    let (side, order) = t.side(shape);
    let (a, mut c) = (Triangle::new(t, order), Shown::general(t, shape));
    let b = (form == "apart").then(|| Shown::factor(t, shape));
    t.run(form, |blas, form| match (form, &b) {
        ("solve", _) => blas.triangular_solve(side, alpha, a.input()?, c.output()?),
        (_, None) => blas.triangular_matmul_in_place(side, alpha, a.input()?, c.output()?),
        (_, Some(b)) => blas.triangular_matmul(side, alpha, a.input()?, b.input()?, c.output()?),
    });
    let product = a
        .dense(form == "solve")
        .beside(side, &b.as_ref().unwrap_or(&c).dense());
    c.expect(product.times(alpha.exact()), order);
}

fn sum<T: Field>(t: &mut Trial<'_>) {
    let (shape, alpha, beta) = (t.sizes(), t.scalar::<T>(), t.scalar::<T>());
    let (a, b, mut c) = (
        Shown::factor(t, shape),
        Shown::factor(t, shape),
        Shown::general(t, shape),
    );
    t.run((), |blas, ()| {
        blas.add_matrices(alpha, a.input()?, beta, b.input()?, c.output()?)
    });
    c.expect(
        a.dense().times(alpha.exact()) + b.dense().times(beta.exact()),
        2,
    );
}

fn diagonal<T: Field>(t: &mut Trial<'_>) {
    let shape = t.sizes();
    let (side, order) = t.side(shape);
    let (x, a, mut c) = (
        t.vector::<T>(order, Inc::Any),
        Shown::factor(t, shape),
        Shown::general(t, shape),
    );
    t.run((), |blas, ()| {
        blas.diagonal_matmul(side, input(&x)?, a.input()?, c.output()?)
    });
    let x = x.dense();
    c.expect(
        a.dense()
            .scaled(|i, j| x[(if side == SideMode::Left { i } else { j }, 0)]),
        1,
    );
}

macro_rules! tests {
    ($($name:ident)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn matches_the_reference_in_every_order() {
                let real: crate::suite::Cases = &[(stringify!($name<f32>), $name::<f32>)];
                let complex: crate::suite::Cases = &[(stringify!($name<c64>), $name::<Complex<f64>>)];
                run(&[real, complex], Style::Odd, 6);
                run(&[real], Style::Edges, 24);
                run(&[complex], Style::Edges, 64);
                run(&[complex], Style::Captured, 4);
            }
        }
    )*};
}

tests! {
    matvec mirrored_matvec outer_product vector_updates matrix_updates products mirrored_matmul
    triangle_and_vector triangle_and_matrix sum diagonal
}

#[test]
fn rows_columns_and_diagonals_are_vectors() -> Result<()> {
    let (stream, blas) = setup();
    for (order, values) in [
        (Order::RowMajor, [1.0f32, 2.0, -9.0, 4.0, 9.0, 6.0]),
        (Order::ColumnMajor, [1.0, 4.0, 2.0, 9.0, -9.0, 6.0]),
    ] {
        let mut matrix = Matrix::from_host(&stream, MatrixLayout::new(2, 3, order), &values)?;
        let read = |x: VectorView<'_, f32>| -> Result<Vec<f32>> {
            let mut copy = stream.alloc_zeros(x.len())?;
            blas.copy_vector(x, &mut copy)?;
            Ok(stream.clone_dtoh(&copy)?)
        };
        let a = matrix.as_view();
        assert_eq!(read(a.row(1)?)?, [4.0, 9.0, 6.0]);
        assert_eq!(read(a.column(2)?.reversed())?, [6.0, -9.0]);
        assert_eq!(read(a.block(.., 1..)?.diagonal()?)?, [2.0, 6.0]);
        assert_eq!(read(a.row(0)?.reversed().slice(1..)?)?, [2.0, 1.0]);
        assert_eq!(read(a.row(0)?.reversed().step_by(2)?)?, [-9.0, 1.0]);
        assert_eq!(read(a.row(0)?.step_by(usize::MAX)?)?, [1.0]);

        let backwards = a.row(0)?.reversed();
        assert_eq!(blas.absolute_sum(backwards)?, 12.0);
        assert_eq!(blas.norm(backwards)?, 86f32.sqrt());
        assert_eq!(blas.index_of_largest(backwards)?, Some(0));
        assert_eq!(blas.index_of_smallest(backwards)?, Some(2));
        assert_eq!(blas.inner_product(backwards, a.row(1)?)?, -12.0);

        blas.scale(2.0, matrix.as_view_mut().diagonal()?.reversed())?;
        assert_eq!(read(matrix.as_view().row(1)?)?, [4.0, 18.0, 6.0]);
    }
    Ok(())
}

#[test]
fn views_that_disagree_are_refused() -> Result<()> {
    let (stream, blas) = setup();
    let zeros = |layout| Matrix::<f32>::zeros(&stream, layout);
    let (wide, square) = (MatrixLayout::row_major(2, 3), MatrixLayout::row_major(2, 2));
    let (a, pair, mut c, mut d) = (
        zeros(wide)?,
        zeros(square.batched(2))?,
        zeros(square)?,
        zeros(wide)?,
    );
    let (x, mut y, s) = (
        stream.alloc_zeros(3)?,
        stream.alloc_zeros(2)?,
        zeros(square)?,
    );
    let (fill, right) = (FillMode::Lower, SideMode::Right);
    let (lower, column) = (Triangular::new(fill, &s), a.as_view().column(0)?);
    let not_square = "matrix a is 2 × 3, but must be 2 × 2";
    for (outcome, message) in [
        (
            blas.add_scaled(1.0, &x, &mut y),
            "vector y has 2 elements, but must have 3",
        ),
        (blas.inner_product(&x, &y).map(drop), "vector y has 2"),
        (blas.matvec(1.0, &s, &x, 0.0, &mut y), "vector x has 3"),
        (blas.matvec(1.0, &pair, column, 0.0, &mut y), "a batch of 2"),
        (
            blas.symmetric_matvec(fill, 1.0, &a, column, 0.0, &mut y),
            not_square,
        ),
        (
            blas.triangular_matvec(Triangular::new(fill, &a), &mut y),
            not_square,
        ),
        (blas.add_outer_product(1.0, &x, &y, &mut d), "must be 3 × 2"),
        (
            blas.symmetric_rank_1_update(fill, 1.0, &y, &mut d),
            not_square,
        ),
        (
            blas.symmetric_rank_2_update(fill, 1.0, &y, &x, &mut c),
            "vector y has 3",
        ),
        (
            blas.symmetric_rank_k_update(fill, 1.0, &a, 0.0, &mut d),
            "matrix c is",
        ),
        (
            blas.symmetric_rank_2k_update(fill, 1.0, &a, &s, 0.0, &mut c),
            "matrix b is 2 × 2",
        ),
        (
            blas.symmetric_matmul(right, fill, 1.0, &s, &a, 0.0, &mut d),
            "must be 3 × 3",
        ),
        (
            blas.triangular_matmul(right, 1.0, lower, &a, &mut c),
            "matrix b is 2 × 3",
        ),
        (
            blas.triangular_solve(right, 1.0, lower, &mut d),
            "must be 3 × 3",
        ),
        (blas.add_matrices(1.0, &a, 1.0, &s, &mut c), not_square),
        (
            blas.diagonal_matmul(right, &y, &a, &mut d),
            "vector x has 2",
        ),
    ] {
        let error = outcome.unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(message),
            "{error}"
        );
    }
    assert!(a.as_view().row(2).is_err() && pair.as_view().diagonal().is_err());
    assert!(column.step_by(0).is_err() && column.slice(..3).is_err());
    assert!(VectorViewMut::new(&mut y, 2, 0).is_err() && VectorView::new(&y, 2, -2).is_err());
    assert!(
        [3, 5]
            .iter()
            .all(|&len| Matrix::from_host(&stream, square, &vec![0f32; len]).is_err())
    );
    Ok(())
}
