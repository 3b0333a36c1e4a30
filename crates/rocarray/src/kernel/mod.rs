//! From a call to a launch.
//!
//! A call is split in two. What its code depends on goes into a [`Recipe`], which finds or compiles the
//! kernel. What only its arguments depend on, such as addresses, strides and scalars, goes into a list of *words*.

mod cache;
mod emit;
mod recipe;

use hip::{HipFunction, HipSlice, HipStream, LaunchArgs, LaunchConfig};
use smallvec::SmallVec;

pub(crate) use self::cache::loads;
use self::recipe::{Access, Function, Passing, Recipe};
pub(crate) use self::recipe::{Kernel, Role, Side, Sorted};
use crate::expr::Traced;
use crate::operand::{Arrays, Kind, Place, Source};
use crate::scalar::Type;
use crate::tuning::Geometry;
use crate::{Result, RocArray};

/// What `Divisor` in `kernels/operands.h` needs to divide by `divisor`, which is from 1 to 2⁶³.
pub(crate) fn divisor(divisor: usize) -> [u64; 2] {
    let shift = divisor.next_power_of_two().ilog2();
    let excess = (1u128 << shift) - divisor as u128;
    [((excess << 64) / divisor as u128) as u64 + 1, shift.into()]
}

/// The size of the widest of `types`.
#[inline]
pub(crate) fn widest(types: impl IntoIterator<Item = Type>) -> usize {
    types.into_iter().map(Type::size).fold(1, usize::max)
}

/// At least the size of a record of `types`, whatever padding it has.
#[inline]
pub(crate) fn record_size(types: impl IntoIterator<Item = Type>) -> usize {
    widest_and_record_size(types).1
}

/// [`widest`] and [`record_size`], in one pass.
#[inline]
pub(crate) fn widest_and_record_size(types: impl IntoIterator<Item = Type>) -> (usize, usize) {
    let add = |(count, widest), ty: Type| (count + 1, ty.size().max(widest));
    let (count, widest) = types.into_iter().fold((0, 1), add);
    (widest, count * widest)
}

/// A call that is being put together.
pub(crate) struct Call<'g> {
    stream: &'g HipStream,
    recipe: Recipe,
    words: SmallVec<[u64; Passing::SEVERAL]>,
    is_aligned: bool,
    /// These live here so that a launch can borrow them.
    function: Option<HipFunction>,
    words_in_memory: Option<HipSlice<u64>>,
}

impl<'g> Call<'g> {
    #[inline]
    pub(crate) fn new(gpu: &'g RocArray, kernel: Kernel, geometry: Geometry) -> Self {
        Self {
            stream: &gpu.stream,
            recipe: Recipe {
                device: gpu.stream.context().ordinal(),
                wave: gpu.tuning.wave,
                kernel,
                geometry,
                passing: Passing::Few,
                accesses: SmallVec::new(),
                functions: SmallVec::new(),
                nodes: SmallVec::new(),
            },
            words: SmallVec::new(),
            is_aligned: true,
            function: None,
            words_in_memory: None,
        }
    }

    /// Adds the values that the kernel reads.
    #[inline]
    pub(crate) fn reading(&mut self, source: &Source<'_>) -> &mut Self {
        self.arrays(Side::Inputs, &source.arrays.places);
        self.function(Role::Compute, &source.function)
    }

    /// Adds the arrays that the kernel writes.
    #[inline]
    pub(crate) fn writing(&mut self, outputs: &Arrays<'_>) -> &mut Self {
        self.arrays(Side::Outputs, &outputs.places)
    }

    #[inline]
    pub(crate) fn arrays<'p>(
        &mut self,
        side: Side,
        places: impl IntoIterator<Item = &'p Place>,
    ) -> &mut Self {
        for place in places {
            self.array(side, place);
        }
        self
    }

    #[inline(always)]
    fn array(&mut self, side: Side, place: &Place) {
        let word = self.words.len() as u32;
        self.words.push(place.origin);
        let is_dense = place.layout.is_dense();
        let rank = if is_dense { 0 } else { self.strides(place) };
        let is_packed = side == Side::Inputs || self.recipe.kernel.writes_packs();
        if is_dense && is_packed && place.kind == Kind::Buffer {
            let pack_bytes = self.recipe.geometry.pack * place.ty.size();
            self.is_aligned &= place.origin & (pack_bytes as u64 - 1) == 0;
        }
        self.recipe.accesses.push(Access {
            side,
            ty: place.ty,
            kind: place.kind,
            rank,
            word,
        });
    }

    /// Adds the words of `Strided` in `kernels/operands.h`, and returns its rank.
    #[inline(never)]
    fn strides(&mut self, place: &Place) -> u16 {
        let axes = place.layout.merged();
        self.words
            .extend(axes.last().map(|last| last.stride as u64));
        for (outer, inner) in axes.windows(2).rev().map(|pair| (pair[0], pair[1])) {
            let continued = inner.stride.wrapping_mul(inner.len as isize);
            self.words.extend(divisor(inner.len));
            self.words.push(outer.stride.wrapping_sub(continued) as u64);
        }
        axes.len() as u16
    }

    /// Adds a function. Those whose results are its parameters must come before it.
    pub(crate) fn function(&mut self, role: Role, traced: &Traced) -> &mut Self {
        self.recipe.functions.push(Function {
            role,
            nodes: traced.nodes.len() as u32,
            word: self.words.len() as u32,
        });
        self.recipe.nodes.extend_from_slice(&traced.nodes);
        self.words.extend_from_slice(&traced.scalars);
        self
    }

    /// Finds or compiles a kernel that has neither arrays nor functions.
    pub(crate) fn load(&self) -> Result<HipFunction> {
        cache::function(self.stream.context(), &self.recipe)
    }

    /// Finds or compiles the kernel, and launches it. Its first two arguments are the words, and whether the
    /// arrays are aligned. `finish` adds the others, and declares the arrays' memory.
    ///
    /// # Safety
    ///
    /// With the arguments that `finish` adds, and on the grid of `config`, the kernel must stay within the
    /// memory that `finish` has named.
    #[inline]
    pub(crate) unsafe fn launch<'l>(
        &'l mut self,
        config: LaunchConfig,
        finish: impl FnOnce(&mut LaunchArgs<'l>),
    ) -> Result<()> {
        let passing = Passing::of(self.words.len());
        self.recipe.passing = passing;
        let function = self.load()?;
        let mut launch = self.stream.launch_builder(self.function.insert(function));
        let padding = passing.room().map_or(0, |room| room - self.words.len());
        self.words.extend_from_slice(&[0; Passing::MANY][..padding]);
        let words = &self.words[..];
        if let Ok(words) = <&[u64; Passing::FEW]>::try_from(words) {
            launch.arg(words);
        } else if let Ok(words) = <&[u64; Passing::SEVERAL]>::try_from(words) {
            launch.arg(words);
        } else if let Ok(words) = <&[u64; Passing::MANY]>::try_from(words) {
            launch.arg(words);
        } else {
            let words = self.words_in_memory.insert(self.stream.clone_htod(words)?);
            launch.arg(words.address().get()).reads(words);
        }
        finish(launch.arg(self.is_aligned));
        // SAFETY: the caller vouches for the kernel with these arguments.
        Ok(unsafe { launch.launch(config) }?)
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    #[test]
    fn a_prepared_divisor_divides() {
        let mut random = StdRng::seed_from_u64(1);
        let mut draw = || (random.random::<u64>() >> random.random_range(1..64)).max(1);
        for _ in 0..100_000 {
            let (by, multiple) = (draw(), draw());
            let [multiplier, shift] = super::divisor(by as usize);
            let edge = multiple / by * by;
            for number in [edge, edge.saturating_sub(1), draw(), i64::MAX as u64] {
                let high = ((u128::from(number) * u128::from(multiplier)) >> 64) as u64;
                assert_eq!((high + number) >> shift, number / by, "{number} / {by}");
            }
        }
    }
}
