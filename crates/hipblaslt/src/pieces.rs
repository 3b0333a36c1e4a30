//! Cuts a product that is too large for one grid into several calls, each of which has some columns
//! of some matrices of the batch. Everything here is in the library's column-major terms.
//!
//! All calls run the algorithm that was found for the whole. It suits them, as the cuts fall between
//! tiles and leave pieces of nearly one size.

use std::ffi::c_void;

use hip::matrix::{Factor, MatrixLayout};

use crate::faults::Platform;
use crate::flaws::LARGEST_TILE;
use crate::lowering::Lowered;
use crate::operands::{ByRole, Role};
use crate::{Algorithm, Scaling};

/// What one call computes.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Piece {
    /// How many columns, and how many matrices.
    pub(crate) size: [usize; 2],
    /// The bytes from the start of each operand to its part.
    offsets: ByRole<usize>,
}

impl Piece {
    /// The addresses of its parts, given those of the whole operands.
    #[inline]
    pub(crate) fn locate(&self, mut addresses: ByRole<*mut c_void>) -> ByRole<*mut c_void> {
        for (address, offset) in addresses.0.iter_mut().zip(self.offsets.0) {
            *address = address.wrapping_byte_add(offset);
        }
        addresses
    }
}

/// The pieces of a problem that is not empty. An ordinary one is a single piece.
pub(crate) fn cut(problem: &Lowered, algorithm: &Algorithm, platform: Platform) -> Vec<Piece> {
    let product = &problem.product;
    let count = product.output.batch_count();
    // Cuts are a multiple of `unit` columns apart, and those take `across` workgroups of the grid.
    let (unit, across, tile_rows) = match algorithm.tile {
        Some([rows, cols, _]) => (cols, 1, rows),
        None => (LARGEST_TILE[1], LARGEST_TILE[1], 16),
    };
    let across = across * algorithm.most_splits(problem);
    let tiles_in_unit = product.m.div_ceil(tile_rows).saturating_mul(across);
    let units = evenly(
        product.n.div_ceil(unit),
        (platform.most_across / across).min(platform.most_tiles / tiles_in_unit),
    );
    let columns = units * unit;
    let members = evenly(
        count,
        platform
            .most_across
            .min(platform.most_tiles / tiles_in_unit / units),
    );
    let starts = |len, step| (0..len).step_by(step);
    starts(count, members)
        .flat_map(|member| starts(product.n, columns).map(move |column| (column, member)))
        .map(|(column, member)| Piece {
            size: [columns.min(product.n - column), members.min(count - member)],
            offsets: offsets(problem, column, member),
        })
        .collect()
}

/// The size that divides `len` into the fewest parts of at most `most`, and at least 1.
fn evenly(len: usize, most: usize) -> usize {
    len.div_ceil(len.div_ceil(most.max(1)))
}

fn offsets(problem: &Lowered, column: usize, member: usize) -> ByRole<usize> {
    let product = &problem.product;
    let at = |layout: MatrixLayout, [row, column]: [usize; 2]| {
        member * layout.batch_stride() + column * layout.leading_dimension() + row
    };
    let [left, right] = problem.sides([Role::A, Role::B]);
    let mut offsets = ByRole::<usize>::default();
    if product.k > 0 {
        offsets[left] = at(product.left.layout, [0, 0]);
        offsets[right] = at(
            product.right.layout,
            product.right.operation.apply([0, column]),
        );
    }
    offsets[Role::C] = at(problem.c, [0, column]);
    offsets[Role::D] = at(product.output, [0, column]);
    offsets[Role::Aux] = problem.aux.map_or(0, |aux| at(aux, [0, column]));
    // The bias and the left factor's scales go down the rows, which are not cut.
    if problem.spec.fusion.scaling == Some(Scaling::PerVector) {
        offsets[problem.sides([Role::AScale, Role::BScale])[1]] = column;
    }
    for role in Role::ALL {
        offsets[role] *= problem.needs[role].map_or(0, |need| need.data_type.size());
    }
    offsets
}

/// The layouts of the library's A, B, C and D in a piece of this size.
pub(crate) fn layouts(problem: &Lowered, [columns, members]: [usize; 2]) -> [MatrixLayout; 4] {
    let product = &problem.product;
    let resized = |layout: MatrixLayout, [rows, cols]: [usize; 2]| {
        MatrixLayout::column_major(rows, cols)
            .with_leading_dimension(layout.leading_dimension())
            .batched(members)
            .with_batch_stride(layout.batch_stride())
    };
    let factor = |factor: Factor, shape| resized(factor.layout, factor.operation.apply(shape));
    [
        factor(product.left, [product.m, product.k]),
        factor(product.right, [product.k, columns]),
        resized(problem.c, [product.m, columns]),
        resized(product.output, [product.m, columns]),
    ]
}
