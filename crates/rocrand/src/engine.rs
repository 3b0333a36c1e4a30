use crate::sys::rocrand_rng_type;
use crate::{Error, Result, faults};

/// How many dimensions rocRAND has Sobol direction vectors for.
const MAX_DIMENSIONS: usize = 20_000;
/// rocRAND counts the points of a Sobol sequence in 32 bits, even for the 64-bit engines.
const SOBOL_POINTS: u64 = 1 << 32;

/// An algorithm that makes random numbers. The [crate's page](crate#engines) compares them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// Philox with four 32-bit words and 10 rounds.
    #[default]
    Philox4x32,
    /// Threefry with two 32-bit words and 20 rounds.
    Threefry2x32,
    /// Threefry with two 64-bit words and 20 rounds.
    Threefry2x64,
    /// Threefry with four 32-bit words and 20 rounds.
    Threefry4x32,
    /// Threefry with four 64-bit words and 20 rounds.
    Threefry4x64,
    /// Marsaglia's xorshift with a Weyl sequence, which is rocRAND's own default.
    Xorwow,
    /// L'Ecuyer and Touzin's combined multiple recursive generator.
    Mrg31k3p,
    /// L'Ecuyer's combined multiple recursive generator.
    Mrg32k3a,
    /// L'Ecuyer's combined Tausworthe generator.
    Lfsr113,
    /// The Mersenne Twister for graphics processors.
    Mtgp32,
    /// The Mersenne Twister.
    Mt19937,
    /// The Sobol sequence, with 32 bits.
    Sobol32,
    /// The Sobol sequence, with 64 bits.
    Sobol64,
    /// The Sobol sequence, with 32 bits and a fixed scrambling.
    ScrambledSobol32,
    /// The Sobol sequence, with 64 bits and a fixed scrambling.
    ScrambledSobol64,
}

/// Where an engine keeps its place in the sequence.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    Host,
    Device,
    Both,
}

impl Engine {
    /// Whether it spreads points evenly, rather than imitating chance.
    pub fn is_quasi_random(self) -> bool {
        matches!(
            self,
            Self::Sobol32 | Self::Sobol64 | Self::ScrambledSobol32 | Self::ScrambledSobol64
        )
    }

    pub(crate) fn has_64_bits(self) -> bool {
        matches!(
            self,
            Self::Threefry2x64 | Self::Threefry4x64 | Self::Sobol64 | Self::ScrambledSobol64
        )
    }

    pub(crate) fn is_scrambled_wrongly(self) -> bool {
        matches!(self, Self::ScrambledSobol32 | Self::ScrambledSobol64)
            && faults::WRONG_SCRAMBLE_CONSTANTS.is_present()
    }

    pub(crate) fn has_offset(self) -> bool {
        !matches!(self, Self::Mtgp32 | Self::Mt19937)
    }

    pub(crate) fn position(self) -> Position {
        match self {
            Self::Xorwow | Self::Mrg31k3p | Self::Mrg32k3a | Self::Lfsr113 | Self::Mtgp32 => {
                Position::Device
            }
            Self::Mt19937 => Position::Both,
            _ => Position::Host,
        }
    }

    pub(crate) fn lacks(self, what: &'static str) -> Error {
        Error::NotSupported { engine: self, what }
    }

    pub(crate) fn raw(self) -> rocrand_rng_type {
        match self {
            Self::Philox4x32 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_PHILOX4_32_10,
            Self::Threefry2x32 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_THREEFRY2_32_20,
            Self::Threefry2x64 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_THREEFRY2_64_20,
            Self::Threefry4x32 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_THREEFRY4_32_20,
            Self::Threefry4x64 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_THREEFRY4_64_20,
            Self::Xorwow => rocrand_rng_type::ROCRAND_RNG_PSEUDO_XORWOW,
            Self::Mrg31k3p => rocrand_rng_type::ROCRAND_RNG_PSEUDO_MRG31K3P,
            Self::Mrg32k3a => rocrand_rng_type::ROCRAND_RNG_PSEUDO_MRG32K3A,
            Self::Lfsr113 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_LFSR113,
            Self::Mtgp32 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_MTGP32,
            Self::Mt19937 => rocrand_rng_type::ROCRAND_RNG_PSEUDO_MT19937,
            Self::Sobol32 => rocrand_rng_type::ROCRAND_RNG_QUASI_SOBOL32,
            Self::Sobol64 => rocrand_rng_type::ROCRAND_RNG_QUASI_SOBOL64,
            Self::ScrambledSobol32 => rocrand_rng_type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL32,
            Self::ScrambledSobol64 => rocrand_rng_type::ROCRAND_RNG_QUASI_SCRAMBLED_SOBOL64,
        }
    }
}

/// Which sequence a generator makes, and where in it it starts.
///
/// ```
/// use rocrand::{Engine, GeneratorOptions, RocRand};
/// # let stream = hip::HipContext::new(0)?.new_stream()?;
/// let options = GeneratorOptions::new(Engine::Sobol32).dimensions(2).offset(1);
/// let mut points = stream.alloc_zeros::<f32>(6)?;
/// RocRand::with_options(options, stream.clone())?.fill_with_uniform(&mut points)?;
/// // Three points: their x, and then their y.
/// assert_eq!(stream.clone_dtoh(&points)?, [0.5, 0.75, 0.25, 0.5, 0.25, 0.75]);
/// # Ok::<(), rocrand::Error>(())
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct GeneratorOptions {
    pub(crate) engine: Engine,
    pub(crate) seed: Option<u64>,
    pub(crate) offset: u64,
    pub(crate) dimensions: usize,
}

impl GeneratorOptions {
    /// The start of the sequence that `engine` makes from rocRAND's default seed.
    pub const fn new(engine: Engine) -> Self {
        Self {
            engine,
            seed: None,
            offset: 0,
            dimensions: 1,
        }
    }

    /// Chooses the sequence of a pseudo-random engine.
    pub const fn seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }

    /// Skips `offset` of the engine's own words, or points if it is quasi-random. The Mersenne
    /// Twisters cannot.
    pub const fn offset(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// Gives the points of a quasi-random engine from 1 to 20,000 coordinates. A buffer is then
    /// filled with the first coordinate of every point, followed by the second, and so on.
    pub const fn dimensions(self, dimensions: usize) -> Self {
        Self { dimensions, ..self }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let (engine, offset, dimensions) = (self.engine, self.offset, self.dimensions);
        if engine.is_quasi_random() && self.seed.is_some() {
            return Err(engine.lacks("a seed"));
        }
        if !engine.is_quasi_random() && dimensions != 1 {
            return Err(engine.lacks("dimensions"));
        }
        if !engine.has_offset() && offset != 0 {
            return Err(engine.lacks("an offset"));
        }
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            return Err(Error::invalid(format!(
                "a Sobol sequence has from 1 to {MAX_DIMENSIONS} dimensions, not {dimensions}"
            )));
        }
        self.advance(offset, 0).map(drop)
    }

    /// The next point of a quasi-random sequence, after `len` numbers from point `next`.
    pub(crate) fn advance(&self, next: u64, len: usize) -> Result<u64> {
        let dimensions = self.dimensions;
        if !self.engine.is_quasi_random() {
            return Ok(next);
        }
        if !len.is_multiple_of(dimensions) {
            return Err(Error::invalid(format!(
                "{len} elements are no whole number of points with {dimensions} dimensions"
            )));
        }
        let end = next
            .checked_add((len / dimensions) as u64)
            .filter(|&end| end <= SOBOL_POINTS);
        end.ok_or_else(|| Error::invalid("rocRAND's Sobol sequences end after 2^32 points"))
    }
}
