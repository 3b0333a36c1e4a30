//! The bf16 product `C = A B` of square, column-major matrices.

use anyhow::{Result, ensure};
use half::bf16;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::kernel::Repeats;
use crate::{Comparison, Unit};

/// The workspace of the raw contenders: what both peers take on a data-centre GPU.
pub const WORKSPACE_BYTES: usize = 32 << 20;

const CHECKED_ELEMENTS: usize = 256;

/// Random factors: zeros would draw less power, and run faster.
#[derive(Debug)]
pub struct Problem {
    /// Rows and columns.
    pub size: usize,
    /// The left factor.
    pub a: Vec<bf16>,
    /// The right factor.
    pub b: Vec<bf16>,
}

/// A stream of its own and a problem's three matrices, behind one API.
pub trait Multiplier {
    /// Queues the product.
    fn multiply(&mut self) -> Result<()>;
    /// Waits for the stream.
    fn synchronize(&mut self) -> Result<()>;
    /// Downloads `C`.
    fn product(&mut self) -> Result<Vec<bf16>>;
}

/// A multiplier and the name of its API.
pub type Named = (&'static str, Box<dyn Multiplier>);

impl Problem {
    /// The same for the same `size`.
    pub fn new(size: usize) -> Self {
        let mut random = StdRng::seed_from_u64(2);
        let mut element = || bf16::from_f32(random.random_range(-1.0..1.0));
        let [a, b] = [(); 2].map(|()| (0..size * size).map(|_| element()).collect());
        Self { size, a, b }
    }

    /// Checks that each of `multipliers` is right, and times it.
    pub fn compare<'a>(
        &self,
        multipliers: &'a mut [Named],
        unit: Unit,
        repeats: Repeats,
    ) -> Result<Comparison<'a>> {
        let Repeats {
            clock,
            rounds,
            batch,
        } = repeats;
        let mut all = Comparison::new(unit, rounds);
        for (name, multiplier) in multipliers {
            multiplier.multiply()?;
            ensure!(
                self.is_solved_by(&multiplier.product()?),
                "the product of {name} is wrong"
            );
            all = all.with(name, move || {
                clock.time(
                    &mut **multiplier,
                    batch,
                    Multiplier::multiply,
                    Multiplier::synchronize,
                )
            });
        }
        Ok(all)
    }

    fn is_solved_by(&self, product: &[bf16]) -> bool {
        let mut random = StdRng::seed_from_u64(3);
        (0..CHECKED_ELEMENTS).all(|_| {
            let [row, column] = [(); 2].map(|()| random.random_range(0..self.size));
            let a = self.a[row..].iter().step_by(self.size);
            let b = &self.b[column * self.size..][..self.size];
            let exact: f64 = a.zip(b).map(|(a, b)| a.to_f64() * b.to_f64()).sum();
            // One unit in the last of bf16's eight bits, and room for the order of the sum.
            (product[column * self.size + row].to_f64() - exact).abs() <= exact.abs() / 128.0 + 0.01
        })
    }
}
