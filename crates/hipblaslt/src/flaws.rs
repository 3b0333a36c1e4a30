//! Recognises, by their names, the kernels that the library offers for problems that they get
//! wrong. A name has parts such as `MT64x32x16`, the tile's `m`, `n` and `k`. Of a kernel whose name
//! is unknown or says nothing, the largest tile and the worst loads are assumed.

use hip::interop::Extent;
use hip::matrix::{Factor, MatrixLayout, Operation};

use crate::faults::{self, Platform};
use crate::lowering::Lowered;
use crate::{Algorithm, DataType};

/// How far from the first column of a tile a kernel can address C, D and the auxiliary output.
const REACH: usize = 1 << 31;
/// The largest `m`, `n` and `k` of any kernel's tile.
pub(crate) const LARGEST_TILE: [usize; 3] = [512, 512, 256];

pub(crate) fn is_flawed(
    algorithm: &Algorithm,
    name: Option<&str>,
    problem: &Lowered,
    platform: Platform,
) -> bool {
    let tile = algorithm.tile.unwrap_or(LARGEST_TILE);
    let overreads = platform.is_gfx12 && reads_past_a_factor(name, tile, problem);
    let overflows = wraps_around(tile, problem) || falls_short(tile[1], problem);
    let splits_far = algorithm.most_splits(problem) > 1 && is_output_far(problem);
    let flaws = [
        (faults::UNBOUNDED_LOADS, overreads),
        (faults::FAR_COLUMNS, overflows),
        (faults::SIGNED_STEP, steps_backwards(algorithm, problem)),
        (faults::FAR_SPLIT_SUM, splits_far),
        (faults::WRONG_QUOTIENT, divides_wrongly(tile, problem)),
    ];
    platform.is_amd
        && flaws
            .into_iter()
            .any(|(fault, is_met)| is_met && fault.is_present())
}

pub(crate) fn tile(kernel: &str) -> Option<[usize; 3]> {
    let mut edges = kernel
        .split('_')
        .find_map(|part| part.strip_prefix("MT"))?
        .split('x');
    let mut edge = || edges.next()?.parse().ok().filter(|&edge| edge > 0);
    Some([edge()?, edge()?, edge()?])
}

/// On gfx12, a factor that goes "direct to VGPRs" and is contiguous across the sum is loaded by an
/// instruction that has no bound. It reads whole tiles, and faults where they are not mapped. That
/// instruction exists for elements of 8 and 16 bits.
fn reads_past_a_factor(name: Option<&str>, [m, n, k]: [usize; 3], problem: &Lowered) -> bool {
    let product = &problem.product;
    let has = |mark| match name {
        Some(name) => name.split('_').any(|part| part == mark),
        None => problem.spec.types.a.size() <= 2,
    };
    let is_unbounded = (has("DTVA1") && product.left.operation == Operation::None)
        || (has("DTVB1") && product.right.operation != Operation::None);
    let fills =
        product.m.is_multiple_of(m) && product.n.is_multiple_of(n) && product.k.is_multiple_of(k);
    is_unbounded && !fills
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

/// Each round of a kernel's loop moves a tile's `k` columns on, in a factor whose columns are terms.
fn steps_backwards(algorithm: &Algorithm, problem: &Lowered) -> bool {
    let product = &problem.product;
    let depth = match algorithm.tile {
        Some([.., depth]) if product.k <= depth => return false,
        Some([.., depth]) => depth,
        None => product.k.min(LARGEST_TILE[2]),
    };
    let is_far = |factor: Factor, data_type: DataType| {
        factor
            .layout
            .leading_dimension()
            .saturating_mul(depth * data_type.size())
            >= REACH
    };
    let [left, right] = problem.sides([problem.spec.types.a, problem.spec.types.b]);
    (product.left.operation == Operation::None && is_far(product.left, left))
        || (product.right.operation != Operation::None && is_far(product.right, right))
}

/// What lies beyond [`REACH`] is silently skipped. The library allows twice as much, and does not
/// check the auxiliary output at all.
fn falls_short(tile_cols: usize, problem: &Lowered) -> bool {
    let is_beyond = |layout: MatrixLayout, data_type: DataType| {
        let columns = Extent::contiguous(layout.rows())
            .axis(layout.cols().min(tile_cols), layout.leading_dimension());
        is_beyond_reach(&columns, data_type)
    };
    let types = problem.spec.types;
    is_beyond(problem.c, types.c)
        || is_beyond(problem.product.output, types.d)
        || problem.aux.is_some_and(|aux| is_beyond(aux, types.d))
}

/// A kernel divides by multiplying with a reciprocal, whose low 16 bits it applies in 32.
fn divides_wrongly(tile: [usize; 3], problem: &Lowered) -> bool {
    let product = &problem.product;
    tile.into_iter()
        .zip([product.m, product.n, product.k])
        .any(|(edge, size)| {
            let low_bits = ((1 << 33) / edge + 1) & 0xffff;
            !edge.is_power_of_two() && (size + edge) * low_bits > u32::MAX as usize
        })
}

fn is_output_far(problem: &Lowered) -> bool {
    is_beyond_reach(&problem.product.output.extent(), problem.spec.types.d)
}

fn is_beyond_reach(extent: &Extent, data_type: DataType) -> bool {
    extent
        .span()
        .is_none_or(|span| span > REACH / data_type.size())
}
