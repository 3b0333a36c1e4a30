//! Recognises, by their names, the kernels that the library offers for problems that they get
//! wrong. A name has parts such as `MT64x32x16`, the tile's `m`, `n` and `k`.

use hip::interop::Extent;
use hip::matrix::{Factor, MatrixLayout, Operation};

use crate::DataType;
use crate::lowering::Lowered;

/// How far from the first column of a tile a kernel can address C, D and the auxiliary output.
const REACH: usize = 1 << 31;

pub(crate) fn is_flawed(kernel: &str, problem: &Lowered) -> bool {
    let tile = tile(kernel);
    reads_past_a_factor(kernel, tile, problem)
        || tile.is_some_and(|tile| wraps_around(tile, problem) || falls_short(tile[1], problem))
}

fn tile(kernel: &str) -> Option<[usize; 3]> {
    let mut edges = kernel
        .split('_')
        .find_map(|part| part.strip_prefix("MT"))?
        .split('x');
    let mut edge = || edges.next()?.parse().ok();
    Some([edge()?, edge()?, edge()?])
}

/// On gfx12, a factor that goes "direct to VGPRs" and is contiguous across the sum is loaded by an
/// instruction that has no bound. It reads whole tiles, and faults where they are not mapped.
fn reads_past_a_factor(kernel: &str, tile: Option<[usize; 3]>, problem: &Lowered) -> bool {
    let product = &problem.product;
    let is_unbounded = kernel.split('_').any(|part| match part {
        "DTVA1" => product.left.operation == Operation::None,
        "DTVB1" => product.right.operation != Operation::None,
        _ => false,
    });
    let fills = |[m, n, k]: [usize; 3]| {
        product.m.is_multiple_of(m) && product.n.is_multiple_of(n) && product.k.is_multiple_of(k)
    };
    is_unbounded && kernel.contains("_ISA12") && !tile.is_some_and(fills)
}

/// A kernel finds each element of a factor's tile, even those past the matrix, by a 32-bit offset.
/// One that overflows can land just before the matrix.
fn wraps_around([m, n, k]: [usize; 3], problem: &Lowered) -> bool {
    let overflows = |factor: Factor, tile, data_type: DataType| {
        let [_, cols] = factor.operation.apply(tile);
        let stride = factor.layout.leading_dimension();
        let span = Extent::contiguous(stride).axis(cols, stride).span();
        span.is_none_or(|span| span > u32::MAX as usize / data_type.size())
    };
    let [left, right] = problem.sides([problem.spec.types.a, problem.spec.types.b]);
    overflows(problem.product.left, [m, k], left) || overflows(problem.product.right, [k, n], right)
}

/// What lies beyond [`REACH`] is silently skipped. The library allows twice as much, and does not
/// check the auxiliary output at all.
fn falls_short(tile_cols: usize, problem: &Lowered) -> bool {
    let is_beyond = |layout: MatrixLayout, data_type: DataType| {
        let columns = Extent::contiguous(layout.rows())
            .axis(layout.cols().min(tile_cols), layout.leading_dimension());
        columns
            .span()
            .is_none_or(|span| span > REACH / data_type.size())
    };
    let types = problem.spec.types;
    is_beyond(problem.c, types.c)
        || is_beyond(problem.product.output, types.d)
        || problem.aux.is_some_and(|aux| is_beyond(aux, types.d))
}
