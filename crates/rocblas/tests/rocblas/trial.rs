//! One random use of an operation.

use std::cell::Cell;
use std::fmt::Debug;
use std::rc::Rc;
use std::sync::Arc;

use hip::HipStream;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rocblas::{DiagType, Element, Error, FillMode, Operation, RocBlas, SideMode, bf16};

use crate::dense::is_stored;
use crate::number::{Exact, Number};
use crate::operand::{Operand, Placement};

/// What kind of configuration to draw.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// Odd sizes that span several of rocBLAS's tiles, and scalars with no shortcut.
    Odd,
    /// Sizes at which rocBLAS splits its work into blocks, or has special kernels.
    Large,
    /// Sizes of 0 and 1 and around powers of two, scalars of 0 and 1, and unused strides that are huge.
    Edges,
    /// Like `Odd`, but captured, and run only once the call's stack is gone.
    Captured,
    /// Like `Edges`, but captured: shortcuts are other code in rocBLAS.
    CapturedEdges,
    /// Sizes of 2, and most strides beyond this.
    Far(usize),
    /// Sizes of 2, and only strides between batches beyond this.
    FarBatches(usize),
    /// Odd sizes, and strides beyond 2²⁸.
    FarAndWide,
    /// Odd sizes and offsets, hard values, and scalars of 0 and 1 too.
    Hard(Data),
    /// Small sizes but for this one of the operation's, which is beyond 16 bits.
    Long(usize),
}

/// Values that careless arithmetic gets wrong.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Data {
    /// 30 ± 0.01.
    LargeMean,
    /// All 3.3, so that every rounding goes the same way.
    Constant,
    /// Products come near the greatest value.
    Huge,
    /// Products have less than full precision.
    Tiny,
    /// About one element of every other operand is ±∞.
    Infinite,
    /// Likewise, NaN.
    NotANumber,
}

const LONG: usize = 65_601;

/// Which increments a vector may have.
#[derive(Clone, Copy)]
pub(crate) enum Inc {
    Positive,
    NonZero,
    Any,
}

pub(crate) struct Trial<'a> {
    blas: &'a RocBlas,
    stream: Arc<HipStream>,
    style: Style,
    rng: StdRng,
    /// The switches that shorten each operand that is not empty.
    shorteners: Vec<Rc<Cell<bool>>>,
}

impl<'a> Trial<'a> {
    pub(crate) fn new(blas: &'a RocBlas, style: Style, seed: u64) -> Self {
        Self {
            blas,
            stream: blas.stream(),
            style,
            rng: StdRng::seed_from_u64(seed),
            shorteners: Vec::new(),
        }
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.random_range(0..choices.len())]
    }

    pub(crate) fn operation(&mut self) -> Operation {
        self.pick(&[
            Operation::None,
            Operation::Transpose,
            Operation::ConjugateTranspose,
        ])
    }

    pub(crate) fn fill(&mut self) -> FillMode {
        self.pick(&[FillMode::Upper, FillMode::Lower])
    }

    pub(crate) fn diagonal(&mut self) -> DiagType {
        self.pick(&[DiagType::NonUnit, DiagType::Unit])
    }

    /// A side, and the order of the matrix that multiplies one of this shape from there.
    pub(crate) fn side(&mut self, [m, n]: [usize; 2]) -> (SideMode, usize) {
        match [m, n] {
            [LONG, _] => (SideMode::Right, n),
            [_, LONG] => (SideMode::Left, m),
            _ => self.pick(&[(SideMode::Left, m), (SideMode::Right, n)]),
        }
    }

    pub(crate) fn size(&mut self) -> usize {
        match self.style {
            Style::Odd => self.pick(&[3, 5, 7, 11, 19, 35, 67]),
            Style::Edges | Style::CapturedEdges => {
                self.pick(&[0, 1, 1, 1, 2, 2, 3, 4, 8, 15, 16, 17, 32, 33])
            }
            Style::Captured => self.pick(&[5, 19, 35]),
            Style::Large => self.pick(&[1, 6, 64, 65, 128, 131, 260]),
            Style::Far(_) | Style::FarBatches(_) => 2,
            Style::FarAndWide => self.pick(&[19, 67, 70]),
            Style::Hard(_) => self.pick(&[1, 3, 7, 19, 35]),
            Style::Long(_) => self.pick(&[2, 3]),
        }
    }

    /// Sizes of which any one may be long.
    pub(crate) fn sizes<const N: usize>(&mut self) -> [usize; N] {
        std::array::from_fn(|axis| match self.style {
            Style::Long(long) if long % N == axis => LONG,
            _ => self.size(),
        })
    }

    /// Draws NaN for ∞. In a solve, the order of the steps decides which of them comes out.
    pub(crate) fn without_infinities(&mut self) {
        if self.style == Style::Hard(Data::Infinite) {
            self.style = Style::Hard(Data::NotANumber);
        }
    }

    /// A size for operations on vectors alone, which reaches a second workgroup.
    pub(crate) fn length(&mut self) -> usize {
        if self.style == Style::Large {
            self.pick(&[1024, 2051, 4097])
        } else {
            self.sizes::<1>()[0]
        }
    }

    pub(crate) fn batch_count(&mut self) -> usize {
        if self.style == Style::Edges {
            self.pick(&[0, 1, 1, 2, 3])
        } else {
            2
        }
    }

    pub(crate) fn value<T: Number>(&mut self) -> T {
        let mut part = || self.rng.random_range(-T::RANGE..T::RANGE);
        T::round(Exact::new(part(), part()))
    }

    fn is_gfx90a(&self) -> bool {
        self.stream.context().target().processor() == "gfx90a"
    }

    /// One of the `count` elements of an operand.
    fn element<T: Number>(&mut self, count: usize) -> T {
        let value = self.value::<T>();
        let [least, greatest] = T::LIMITS;
        let (exact, ones) = (value.exact(), Exact::new(1.0, 1.0));
        T::round(match self.style {
            // Integers have no hard values.
            _ if T::EPSILON == 0.0 => exact,
            Style::Hard(Data::LargeMean) => 30.0 * ones + exact / 100.0,
            Style::Hard(Data::Constant) => 3.3 * ones,
            Style::Hard(Data::Huge) => exact * greatest.sqrt() / 32.0,
            // As the README says, there the products of `bf16` must stay above the subnormals of `f32`.
            Style::Hard(Data::Tiny) if T::DATA_TYPE == bf16::DATA_TYPE && self.is_gfx90a() => {
                exact * 1e-16
            }
            Style::Hard(Data::Tiny) => exact * least.sqrt() / 4.0,
            Style::Hard(data) if self.rng.random_range(0..2 * count) == 0 => match data {
                Data::Infinite => (exact.re * f64::INFINITY).into(),
                _ => f64::NAN.into(),
            },
            _ => exact,
        })
    }

    pub(crate) fn scalar<T: Number>(&mut self) -> T {
        let random = T::round(self.value::<T>().exact() / T::RANGE.sqrt());
        match self.style {
            Style::Edges | Style::CapturedEdges | Style::Hard(_) => {
                self.pick(&[T::zeroed(), T::round(Exact::ONE), random, random])
            }
            _ => random,
        }
    }

    /// A stride of at least `least`, along an axis of `count`.
    fn stride(&mut self, least: usize, count: usize) -> usize {
        match self.style {
            Style::Edges if count <= 1 && self.rng.random_bool(0.3) => isize::MAX as usize,
            Style::Far(far) if least < far && self.rng.random_bool(0.6) => far + least,
            Style::FarAndWide => least + (1 << 28),
            _ => least + self.pick(&[0, 0, 1, 2, 5]),
        }
    }

    fn offset(&mut self) -> usize {
        if matches!(self.style, Style::Hard(_)) {
            self.pick(&[1, 3])
        } else {
            self.pick(&[0, 0, 1, 3])
        }
    }

    /// Where to put a vector.
    pub(crate) fn line(&mut self, n: usize, kind: Inc) -> Placement {
        let inc = self.stride(1, n) as isize;
        let inc = match kind {
            Inc::Positive => inc,
            Inc::NonZero => self.pick(&[inc, -inc]),
            Inc::Any => self.pick(&[inc, inc, -inc, -inc, 0]),
        };
        Placement {
            shape: [n, 1],
            count: 1,
            offset: self.offset(),
            inc,
            ld: 0,
            stride: 0,
        }
    }

    /// Where to put a column-major matrix.
    pub(crate) fn grid(&mut self, shape: [usize; 2]) -> Placement {
        let ld = self.stride(shape[0].max(1), shape[1]);
        Placement {
            shape,
            count: 1,
            offset: self.offset(),
            inc: 1,
            ld,
            stride: 0,
        }
    }

    /// Where to put `count` outputs that are each like `one`.
    pub(crate) fn outputs(&mut self, one: Placement, count: usize) -> Placement {
        let [rows, cols] = one.shape;
        let gap = if cols > 1 {
            one.ld
        } else {
            one.inc.unsigned_abs()
        };
        let line = if cols > 1 { rows } else { 1 };
        let interleaves = count * line <= gap && self.rng.random_bool(0.5);
        let stride = if interleaves {
            line
        } else {
            self.stride(one.len() - one.offset, count)
        };
        let stride = match self.style {
            Style::FarBatches(far) if self.rng.random_bool(0.7) => far + stride,
            _ => stride,
        };
        Placement {
            count,
            stride,
            ..one
        }
    }

    /// Like [`Self::outputs`], but they may also be one and the same, or overlap.
    pub(crate) fn inputs(&mut self, one: Placement, count: usize) -> Placement {
        let apart = self.outputs(one, count);
        Placement {
            stride: self.pick(&[apart.stride, apart.stride, 0, 1]),
            ..apart
        }
    }

    /// An operand whose elements are `shape(row, column, random value)`.
    pub(crate) fn shaped<T: Number>(
        &mut self,
        at: Placement,
        shape: impl Fn(usize, usize, T) -> T,
    ) -> Operand<T> {
        let count = at.shape[0] * at.shape[1] * at.count;
        let mut operand = Operand::new(&self.stream.clone(), at, |i, j| {
            shape(i, j, self.element(count))
        });
        operand.is_hard = matches!(self.style, Style::Hard(_) | Style::Long(_));
        if at.len() > at.offset {
            self.shorteners.push(operand.is_short.clone());
        }
        println!("  {at:?}");
        operand
    }

    pub(crate) fn random<T: Number>(&mut self, at: Placement) -> Operand<T> {
        self.shaped(at, |_, _, value| value)
    }

    /// An output that is scaled by `beta`, and so may hold anything if that is zero.
    pub(crate) fn scaled<T: Number>(&mut self, at: Placement, beta: Exact) -> Operand<T> {
        self.shaped(at, |_, _, value| {
            if beta == Exact::ZERO {
                T::poison()
            } else {
                value
            }
        })
    }

    pub(crate) fn vector<T: Number>(&mut self, n: usize, kind: Inc) -> Operand<T> {
        let at = self.line(n, kind);
        self.random(at)
    }

    pub(crate) fn matrix<T: Number>(&mut self, shape: [usize; 2]) -> Operand<T> {
        let at = self.grid(shape);
        self.random(at)
    }

    /// One triangle of a matrix that `mirror` leaves the same.
    pub(crate) fn mirrored<T: Number>(
        &mut self,
        n: usize,
        uplo: FillMode,
        mirror: Operation,
    ) -> Operand<T> {
        let at = self.grid([n, n]);
        self.shaped(at, |i, j, value: T| match is_stored(uplo, i, j) {
            true if i == j && mirror == Operation::ConjugateTranspose => {
                T::round(value.exact().re.into())
            }
            true => value,
            false => T::poison(),
        })
    }

    /// A triangular matrix whose diagonal dominates, so that solving with it loses no precision.
    pub(crate) fn triangular<T: Number>(
        &mut self,
        n: usize,
        uplo: FillMode,
        diag: DiagType,
    ) -> Operand<T> {
        let at = self.grid([n, n]);
        // Hard values would undo the dominance, so only the other operand has them.
        let style = std::mem::replace(&mut self.style, Style::Odd);
        let matrix = self.shaped(at, |i, j, value: T| match (i == j, diag) {
            (true, DiagType::NonUnit) => T::round(value.exact() / 2.0 + 1.5),
            (false, _) if is_stored(uplo, i, j) => T::round(value.exact() / n as f64),
            _ => T::poison(),
        });
        self.style = style;
        matrix
    }

    /// Runs `call` with each operand one element short, which must be refused, and then as it is.
    #[track_caller]
    pub(crate) fn run<C: Debug + Copy>(
        &self,
        cfg: C,
        mut call: impl FnMut(&RocBlas, C) -> rocblas::Result<()>,
    ) {
        println!("  {cfg:?}");
        for is_short in &self.shorteners {
            is_short.set(true);
            let outcome = call(self.blas, cfg);
            let Err(Error::Hip(hip::Error::TooShort { len, needed, .. })) = outcome else {
                panic!("a short operand gave {outcome:?}");
            };
            assert_eq!(needed, len + 1);
            is_short.set(false);
        }
        if matches!(self.style, Style::Captured | Style::CapturedEdges) {
            let graph = self.stream.capture(|| call(self.blas, cfg)).unwrap();
            overwrite_stack();
            graph.launch().unwrap();
        } else {
            call(self.blas, cfg).unwrap();
        }
    }

    /// The handle, for calls that cannot be captured.
    pub(crate) fn blas(&self) -> &'a RocBlas {
        self.blas
    }
}

/// The rounding error to allow in a sum of `terms` products of random values.
pub(crate) fn slack<T: Number>(terms: usize) -> f64 {
    2.0 * (terms + 4) as f64 * T::EPSILON
}

/// Spoils any scalar that a graph still points to.
#[inline(never)]
fn overwrite_stack() {
    std::hint::black_box([0xffu8; 1 << 16]);
}
