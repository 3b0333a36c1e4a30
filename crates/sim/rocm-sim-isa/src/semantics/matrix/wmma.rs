//! The layouts of WMMA, whose matrices are 16 × 16.
//!
//! Lane `l` holds row `l % 16` of A and column `l % 16` of B, C and D. On gfx11 each group of 16
//! lanes has all of A and B, and the groups take turns with the rows of D. On gfx12 each group has
//! its share of both.

use super::Product;
use super::element::Element;
use super::factor::Factor;
use super::line::{Place, SIDE};
use super::sums::{Row, Sums, Tile};
use crate::Arch;
use crate::decode::fields::{FIRST_VGPR, Vector};
use crate::semantics::operand::Scalar;
use crate::wave::LANES;

/// What a mnemonic says, for one size of wave.
struct Shape {
    is_gfx11: bool,
    groups: usize,
    depth: usize,
    factors: [Element; 2],
    sum: Element,
}

impl Shape {
    fn new(arch: Arch, name: &str, fields: &Vector, lanes: usize) -> Option<Self> {
        let mut parts = name.strip_prefix("v_wmma_")?.split('_');
        let sum = Element::new(parts.next()?, true)?;
        let depth = parts.next()?.strip_prefix("16x16x")?.parse().ok()?;
        let a = parts.next()?;
        Some(Self {
            is_gfx11: arch == Arch::Gfx1100,
            groups: lanes / SIDE,
            depth,
            factors: [
                Element::new(a, fields.neg & 1 != 0)?,
                Element::new(parts.next().unwrap_or(a), fields.neg & 2 != 0)?,
            ],
            sum,
        })
    }

    fn factor_registers(&self) -> usize {
        let sharing = if self.is_gfx11 { 1 } else { self.groups };
        self.factors[0].registers(self.depth / sharing)
    }

    /// The group that holds a row of the sums, and the bit of its registers at which the row starts.
    fn position(&self, row: usize, high_half: bool) -> (usize, usize) {
        if self.is_gfx11 {
            let shift = usize::from(high_half && self.sum.bits() == 16) * 16;
            (row % self.groups, row / self.groups * 32 + shift)
        } else {
            let share = SIDE / self.groups;
            (row / 8 + row % 8 / share * 2, row % share * self.sum.bits())
        }
    }
}

/// How many registers a factor and a sum take, in a wave of 32 lanes.
pub(in crate::semantics) fn register_counts(
    arch: Arch,
    name: &str,
    fields: &Vector,
) -> Option<[u32; 2]> {
    let shape = Shape::new(arch, name, fields, LANES)?;
    let (_, last_bit) = shape.position(SIDE - 1, false);
    Some([shape.factor_registers(), last_bit / 32 + 1].map(|count| count as u32))
}

pub(super) fn product(arch: Arch, name: &str, fields: &Vector, lanes: usize) -> Option<Product> {
    let shape = Shape::new(arch, name, fields, lanes)?;
    // For integers, the bits of `neg` say which factors are signed.
    let signs = |source: usize| {
        [fields.neg, fields.abs].map(|bits| shape.sum != Element::I32 && bits >> source & 1 != 0)
    };
    let factor = |source: usize| {
        let (element, share) = (shape.factors[source], shape.factor_registers());
        let places = (0..element.registers(shape.depth))
            .map(|word| Place::new(fields.src[source], word % share, word / share));
        Some(Factor {
            negated: signs(source),
            ..Factor::new(element, places.collect::<Option<_>>()?)
        })
    };
    let (c, d) = (fields.src[2], FIRST_VGPR + u16::from(fields.dst));
    let (c, constant) = match c {
        FIRST_VGPR.. => (c, None),
        _ => (d, Some(Scalar::new(c, shape.sum.operand_type(), 0)?)),
    };
    let rows = (0..SIDE).map(|row| {
        let (group, bit) = shape.position(row, fields.op_sel & 4 != 0);
        Some(Row {
            c: Place::new(c, bit / 32, group)?,
            d: Place::new(d, bit / 32, group)?,
            shift: (bit % 32) as u8,
        })
    });
    let tile = Tile {
        first_terms: [0; 2],
        rows: rows.collect::<Option<_>>()?,
    };
    let [negates, takes_magnitude] = signs(2);
    let sums = Sums {
        negates,
        takes_magnitude,
        saturates: fields.clamp,
        ..Sums::new(shape.sum, constant)
    };
    let factors = [factor(0)?, factor(1)?];
    Some(Product::new(factors, shape.depth, sums, Box::new([tile])))
}
