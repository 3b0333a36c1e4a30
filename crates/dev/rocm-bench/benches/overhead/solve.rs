//! A batch of small linear systems, against rocSOLVER's own calls.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use rocblas::result::check;
use rocblas::sys::rocblas_operation;
use rocm_bench::{Clock, Comparison, Target, Unit, ours};
use rocsolver::{Matrix, MatrixLayout, RocSolver, sys};

const ORDER: usize = 8;
const COUNT: usize = 16;

#[derive(Clone, Copy)]
enum Way {
    Gesv,
    /// What `gesv` does, without the two copies by which it keeps `b` if `a` is singular.
    GetrfAndGetrs,
    Ours,
}

pub(crate) fn compare(target: Target) -> Result<bool> {
    let stream = ours::new_stream()?;
    let solver = RocSolver::new(stream.clone())?;
    // An upper triangle of ones is its own factorisation, so it can be solved in place again and again.
    let element = |index: usize| f32::from(index % ORDER <= index / ORDER % ORDER);
    let triangles = Vec::from_iter((0..COUNT * ORDER * ORDER).map(element));
    let layout = |cols| MatrixLayout::column_major(ORDER, cols).batched(COUNT);
    let a = Matrix::from_host(&stream, layout(ORDER), &triangles)?;
    let b = Matrix::<f32>::zeros(&stream, layout(1))?;
    let scratch = stream.alloc_zeros::<i32>(COUNT * (ORDER + 1))?;

    let (handle, info) = (solver.blas().handle(), scratch.address().as_ptr::<i32>());
    let [raw_a, raw_b] = [&a, &b].map(|it| it.as_view().data().address().as_ptr::<f32>());
    let (pivots, operands) = (info.wrapping_add(COUNT), RefCell::new((a, b)));
    let solve = |way| {
        let (n, count, column, square) = (
            ORDER as i32,
            COUNT as i32,
            ORDER as i64,
            (ORDER * ORDER) as i64,
        );
        let (a, b) = &mut *operands.borrow_mut();
        // SAFETY: the buffers have these sizes, and all work on them and the handle is this thread's, on one stream.
        unsafe {
            match way {
                Way::Ours => drop(solver.queue_solve_in_place(a, b)?),
                Way::Gesv => check(
                    "gesv",
                    sys::rocsolver_sgesv_strided_batched(
                        handle, n, 1, raw_a, n, square, pivots, column, raw_b, n, column, info,
                        count,
                    ),
                )?,
                Way::GetrfAndGetrs => {
                    check(
                        "getrf",
                        sys::rocsolver_sgetrf_strided_batched(
                            handle, n, n, raw_a, n, square, pivots, column, info, count,
                        ),
                    )?;
                    let none = rocblas_operation::rocblas_operation_none;
                    check(
                        "getrs",
                        sys::rocsolver_sgetrs_strided_batched(
                            handle, none, n, 1, raw_a, n, square, pivots, column, raw_b, n, column,
                            count,
                        ),
                    )?;
                }
            }
        }
        Ok(())
    };

    for way in [Way::Gesv, Way::GetrfAndGetrs, Way::Ours] {
        let sums = Vec::from_iter((0..COUNT * ORDER).map(|index| (ORDER - index % ORDER) as f32));
        stream.memcpy_htod(
            &sums,
            &mut operands.borrow_mut().1.as_view_mut().into_data(),
        )?;
        solve(way)?;
        stream.synchronize()?;
        ensure!(
            operands.borrow().1.to_host()? == [1.0; COUNT * ORDER],
            "the solution is wrong"
        );
    }
    let time = |way| {
        Clock::CallingThread.time(&mut (), 20, |()| solve(way), |()| Ok(stream.synchronize()?))
    };
    Comparison::new(Unit::Microseconds, 60)
        .with("raw", || time(Way::Gesv))
        .with("raw getrf and getrs", || time(Way::GetrfAndGetrs))
        .with("ours", || time(Way::Ours))
        .ratio("ours", "raw", target)
        .ratio("ours", "raw getrf and getrs", Target::None)
        .run()
}
