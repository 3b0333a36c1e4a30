//! A handle whose stream is not the one that is being captured.

use rocm::hip::matrix::{MatrixView, MatrixViewMut};
use rocm::miopen::Shape;
use rocm::prelude::*;

use crate::new_stream;

/// Captures `double`, which must set `y` to twice `x`, and checks that it runs in every replay.
fn assert_replayed(mut double: impl FnMut(&HipSlice<f32>, &mut HipSlice<f32>) -> rocm::Result<()>) {
    let stream = new_stream();
    let mut x = stream.clone_htod(&[1.0; 4]).unwrap();
    let mut y = stream.alloc_zeros(4).unwrap();
    let graph = stream.capture(|| double(&x, &mut y)).unwrap();
    assert_eq!(stream.clone_dtoh(&y).unwrap(), [0.0; 4], "it ran at once");
    for value in [2.0, 3.0] {
        stream.fill(&mut x, value).unwrap();
        graph.launch().unwrap();
        assert_eq!(stream.clone_dtoh(&y).unwrap(), [2.0 * value; 4]);
    }
}

/// One test, as no handle can be created while another test captures.
#[test]
fn its_work_is_in_every_replay() -> rocm::Result<()> {
    let ones = new_stream().clone_htod(&[1f32; 4])?;
    let ones = MatrixView::row_major(&ones, 2, 2)?;

    let blas = RocBlas::new(new_stream())?;
    assert_replayed(|x, y| {
        let (x, y) = (
            MatrixView::row_major(x, 2, 2)?,
            MatrixViewMut::row_major(y, 2, 2)?,
        );
        Ok(blas.matmul_views(1.0, x, ones, 0.0, y)?)
    });

    let lt = HipBlasLT::new(new_stream())?;
    assert_replayed(|x, y| {
        let (x, y) = (
            MatrixView::row_major(x, 2, 2)?,
            MatrixViewMut::row_major(y, 2, 2)?,
        );
        Ok(lt.matmul_views(1.0, x, ones, 0.0, y)?)
    });

    let (miopen, shape) = (Miopen::new(new_stream())?, Shape::new(&[4])?);
    assert_replayed(|x, y| {
        miopen.stream().memcpy_dtod(x, y)?;
        Ok(miopen.scale(shape.view_mut(y)?, 2.0)?)
    });

    // Two transforms multiply by the length.
    let forward = FftPlan::real_forward(&FftProblem::new([2]).batched(2), new_stream())?;
    let inverse = FftPlan::real_inverse(&FftProblem::new([2]).batched(2), new_stream())?;
    assert_replayed(|x, y| {
        let mut spectrum = forward.stream().alloc_zeros(forward.output_len())?;
        forward.run_keeping_input(x, &mut spectrum)?;
        Ok(inverse.run(&mut spectrum, y)?)
    });

    let comm = Comm::from_devices([new_stream()])?.remove(0);
    assert_replayed(|x, y| {
        comm.all_reduce(x, y, ReduceOp::Sum)?;
        Ok(blas.scal(
            ScalConfig {
                n: 4,
                alpha: 2.0,
                incx: 1,
            },
            y,
        )?)
    });

    // Philox would repeat its numbers.
    let (rng, stream) = (RocRand::new(1, new_stream())?, new_stream());
    let mut numbers = stream.alloc_zeros::<f32>(4)?;
    assert!(
        stream
            .capture(|| rng.fill_with_uniform(&mut numbers))
            .is_err()
    );
    assert_eq!(stream.clone_dtoh(&numbers)?, [0.0; 4]);
    Ok(())
}
