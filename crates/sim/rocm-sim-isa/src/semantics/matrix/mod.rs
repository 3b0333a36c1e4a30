//! The matrix instructions: `D = A × B + C` on matrices that are spread over a wave's registers.
//!
//! In every layout, 16 neighbouring lanes of a register, a *line*, hold part of a column of A, of a
//! row of B, or of a row of C and D. An instruction is therefore compiled to lists of lines. It
//! converts those of A and B, and then computes D one *tile* of 16 lines at a time.
//!
//! Terms are added in order, each with one rounding, and every NaN comes out as the same one. The
//! result thus does not depend on which vector instructions the [host](host::Host) has.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod element;
mod factor;
#[cfg(target_arch = "x86_64")]
mod fused;
mod host;
mod line;
mod mfma;
mod sums;
#[cfg(test)]
mod tests;
mod wmma;

use self::element::Element;
use self::factor::{Factor, MAX_LINES};
use self::host::{Host, Kind};
use self::line::{Line, Lines, SIDE, each};
use self::sums::{Sums, Tile};
pub(super) use self::wmma::register_counts;
use super::Step;
use crate::Arch;
use crate::decode::fields::{Matrix, Vector};
use crate::number::Float;
use crate::wave::{LANES, Wave};

/// The side of the smallest blocks, four of which lie beside each other in a line.
const QUAD: usize = 4;

/// Room for the numbers of one instruction.
#[derive(Debug, Default)]
pub(super) struct Staging {
    factors: [Lines<f32, MAX_LINES>; 2],
    addends: Lines<u32, SIDE>,
    sums: Lines<f32, SIDE>,
}

/// One instruction, for one size of wave.
#[derive(Debug)]
struct Product {
    factors: [Factor; 2],
    /// Terms in each sum.
    depth: usize,
    sums: Sums,
    tiles: Box<[Tile]>,
}

pub(super) fn wmma(arch: Arch, name: &str, fields: &Vector) -> Option<Step> {
    let for_lanes = |lanes| wmma::product(arch, name, fields, lanes);
    Some(Kind::best().step(vec![for_lanes(LANES)?, for_lanes(2 * LANES)?]))
}

pub(super) fn mfma(arch: Arch, name: &str, fields: &Matrix) -> Option<Step> {
    Some(Kind::best().step(vec![mfma::product(arch, name, fields)?]))
}

impl Product {
    fn new(factors: [Factor; 2], depth: usize, sums: Sums, tiles: Box<[Tile]>) -> Self {
        Self {
            factors,
            depth,
            sums,
            tiles,
        }
    }

    #[inline(always)]
    fn run(&self, host: impl Host, wave: &mut Wave, staging: &mut Staging) {
        if self.sums.element == Element::F64 {
            return self.run_in_f64(wave);
        }
        let Staging {
            factors,
            addends: Lines(addends),
            sums: Lines(sums),
        } = staging;
        for (factor, lines) in self.factors.iter().zip(&mut *factors) {
            factor.read(host, wave, &mut lines.0);
        }
        for tile in &self.tiles {
            let [a, b] = tile.terms(factors, self.depth);
            self.sums.read(wave, tile, addends, sums);
            if tile.rows.len() == QUAD {
                multiply_quads(a, b, sums);
            } else {
                host.multiply(a, b, sums);
            }
            self.sums.write(wave, tile, addends, sums);
        }
    }

    #[inline(always)]
    fn run_in_f64(&self, wave: &mut Wave) {
        let mut factors = [Lines::<f64, QUAD>::default(), Lines::default()];
        for (factor, lines) in self.factors.iter().zip(&mut factors) {
            factor.read_f64(wave, &mut lines.0);
        }
        for tile in &self.tiles {
            let [a, b] = tile.terms(&factors, self.depth);
            let mut sums = [[0.0; SIDE]; SIDE];
            self.sums.read_f64(wave, tile, &mut sums);
            if tile.rows.len() == 2 * QUAD {
                multiply_quads(a, b, &mut sums);
            } else {
                multiply(a, b, &mut sums);
            }
            self.sums.write_f64(wave, tile, &sums);
        }
    }
}

/// Adds the product of the columns `a` and the rows `b` to `sums`.
#[inline(always)]
fn multiply<T: Float + Default>(a: &[Line<T>], b: &[Line<T>], sums: &mut [Line<T>; SIDE]) {
    for (row, sum) in sums.iter_mut().enumerate() {
        let mut partial = *sum;
        for (column, line) in a.iter().zip(b) {
            partial = each(
                #[inline(always)]
                |lane| column[row].fma(line[lane], partial[lane]),
            );
        }
        *sum = partial;
    }
}

/// Like [`multiply`], for four products of 4 × 4 that lie side by side in the first four `sums`.
#[inline(always)]
fn multiply_quads<T: Float + Default>(a: &[Line<T>], b: &[Line<T>], sums: &mut [Line<T>; SIDE]) {
    for (columns, line) in a.iter().zip(b) {
        for (row, sum) in sums[..QUAD].iter_mut().enumerate() {
            *sum = each(
                #[inline(always)]
                |lane| columns[lane / QUAD * QUAD + row].fma(line[lane], sum[lane]),
            );
        }
    }
}
