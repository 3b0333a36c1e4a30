//! The layouts of MFMA, which multiplies one or several blocks of 32 × 32, 16 × 16 or 4 × 4.
//!
//! Across the 64 lanes lie first the rows of A or the columns of B, then the blocks, and then shares
//! of the terms. Each lane holds the sums of one column, for runs of four rows, or of one in `f64`.

use super::element::{Element, Subnormals};
use super::factor::Factor;
use super::line::{Place, SIDE};
use super::sums::{Row, Sums, Tile};
use super::{Product, QUAD};
use crate::Arch;
use crate::decode::fields::Matrix;
use crate::semantics::operand::Scalar;

/// Groups of 16 lanes in a wave.
const GROUPS: usize = 4;

/// A tile's panels of A and of B, with the register and the group of each of its rows.
type TilePlan = ([usize; 2], Vec<(usize, usize)>);

/// What a mnemonic says, such as `v_mfma_f32_16x16x4_4b_f16`.
struct Shape {
    side: usize,
    depth: usize,
    blocks: usize,
    factors: [Element; 2],
    sum: Element,
}

impl Shape {
    fn new(name: &str) -> Option<Self> {
        let mut parts = name.strip_prefix("v_mfma_")?.split('_').peekable();
        let sum = Element::new(parts.next()?, true)?;
        let (side, depth) = parts.next()?.split_once('x')?.1.split_once('x')?;
        let blocks = parts.next_if(|part| part.ends_with('b')).unwrap_or("1b");
        let element = |name: &str| match name {
            "fp8" | "bf8" => Element::new(&format!("{name}fnuz"), true),
            _ => Element::new(name, true),
        };
        let a = parts.next()?;
        Some(Self {
            side: side.parse().ok()?,
            depth: depth.parse().ok()?,
            blocks: blocks.strip_suffix('b')?.parse().ok()?,
            factors: [element(a)?, element(parts.next().unwrap_or(a))?],
            sum,
        })
    }

    /// The groups of lanes that one term of all blocks takes. Each is a *panel* of the factors.
    fn panels(&self) -> usize {
        self.side * self.blocks / SIDE
    }

    /// The lines of each panel in turn. `source` says which group of lanes stands in for a group.
    fn factor(&self, index: usize, code: u16, source: impl Fn(usize) -> usize) -> Option<Factor> {
        let (element, shares) = (self.factors[index], GROUPS / self.panels());
        let mut places = Vec::new();
        for panel in 0..self.panels() {
            for share in 0..shares {
                let group = source(share * self.panels() + panel);
                for register in 0..element.registers(self.depth / shares) {
                    places.push(Place::new(code, register, group)?);
                }
            }
        }
        Some(Factor::new(element, places.into()))
    }

    fn tiles(&self) -> Vec<TilePlan> {
        let tile = |panels, rows, position: &dyn Fn(usize) -> (usize, usize)| {
            (panels, (0..rows).map(position).collect())
        };
        let panels = 0..self.panels();
        match (self.sum, self.side) {
            (Element::F64, QUAD) => vec![tile([0; 2], 2 * QUAD, &|at| (at % 2, at / 2))],
            (Element::F64, _) => vec![tile([0; 2], 2 * SIDE, &|at| {
                (at / 8 * 2 + at % 2, at / 2 % 4)
            })],
            (_, QUAD) => Vec::from_iter(panels.map(|at| tile([at; 2], QUAD, &|row| (row, at)))),
            (_, SIDE) => Vec::from_iter(
                panels.map(|at| tile([at; 2], SIDE, &|row| (4 * at + row % 4, row / 4))),
            ),
            // A block has two panels of A, which are its upper and lower rows, and two of B.
            _ => Vec::from_iter(panels.flat_map(|a| {
                [0, 1].map(|right| {
                    let position = |row| (8 * a + row / 8 * 4 + row % 4, row / 4 % 2 * 2 + right);
                    tile([a, a / 2 * 2 + right], SIDE, &position)
                })
            })),
        }
    }
}

pub(super) fn product(arch: Arch, name: &str, fields: &Matrix) -> Option<Product> {
    let shape = Shape::new(name)?;
    let [a, b, c] = fields.src;
    // Products of `f64` permute nothing. On gfx942 their `blgp` has a sign for each source.
    let is_f64 = shape.sum == Element::F64;
    let (cbsz, pattern) = if is_f64 {
        (0, 0)
    } else {
        (fields.cbsz, usize::from(fields.blgp))
    };
    let is_negated = |source: u8| is_f64 && arch == Arch::Gfx942 && fields.blgp >> source & 1 != 0;

    // The lane of A that stands in for one, once a block is broadcast to its neighbours.
    let sharing = (1 << cbsz).min(shape.blocks);
    let lane_of_a = |lane: usize| {
        let block = lane / shape.side / sharing * sharing + usize::from(fields.abid) % sharing;
        block * shape.side + lane % shape.side
    };
    let mut a = shape.factor(0, a, |group| lane_of_a(group * SIDE) / SIDE)?;
    a.quads = (shape.side == QUAD && sharing > 1)
        .then(|| std::array::from_fn(|quad| lane_of_a(quad * QUAD) % SIDE / QUAD));
    let b = shape.factor(1, b, |group| match pattern {
        0 => group,
        1 => group % 2,
        2 => group % 2 + 2,
        3 => (group + 1) % GROUPS,
        _ => pattern % GROUPS,
    })?;

    let subnormals = match shape.factors[0] {
        Element::F16 | Element::Bf16 if arch == Arch::Gfx90a => Subnormals::Flushed,
        Element::F32 => Subnormals::ByMode,
        _ => Subnormals::Kept,
    };
    let factors = [(a, 0), (b, 1)].map(|(factor, source)| Factor {
        negated: [is_negated(source); 2],
        subnormals,
        ..factor
    });
    let (addend, constant) = match Place::new(c, 0, 0) {
        Some(_) => (c, None),
        None => (
            fields.dst,
            Some(Scalar::new(c, shape.sum.operand_type(), 0)?),
        ),
    };
    let tiles = shape.tiles().into_iter().map(|(panels, rows)| {
        let row = |(register, group)| {
            Some(Row {
                c: Place::new(addend, register, group)?,
                d: Place::new(fields.dst, register, group)?,
                shift: 0,
            })
        };
        Some(Tile {
            first_terms: panels.map(|panel| panel * shape.depth),
            rows: rows.into_iter().map(row).collect::<Option<_>>()?,
        })
    });
    let sums = Sums {
        negates: is_negated(2),
        flushes_subnormals: subnormals == Subnormals::Flushed,
        ..Sums::new(shape.sum, constant)
    };
    Some(Product::new(
        factors,
        shape.depth,
        sums,
        tiles.collect::<Option<_>>()?,
    ))
}
