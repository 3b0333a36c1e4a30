//! The raw generator.

use std::sync::{Arc, OnceLock};

use hip::interop::{Footprint, Library};
use hip::{HipContext, HipSlice, HipStream};

use crate::engine::Position;
use crate::sys::{rocrand_generator, uint4};
use crate::{Engine, Error, GeneratorOptions, Result, faults, result};

/// rocRAND's part of a [`RocRand`](crate::RocRand).
#[derive(Debug)]
pub struct Generator {
    raw: rocrand_generator,
}

/// Where a generator is in its sequence.
#[derive(Debug)]
pub struct State {
    pub(crate) options: GeneratorOptions,
    /// Counted only for a quasi-random engine.
    pub(crate) next_point: u64,
    /// The mean of the last Poisson fill that used rocRAND's table.
    pub(crate) lambda: Option<f64>,
    /// Whether a fill has made HIP load the engine's kernels.
    pub(crate) has_kernels: bool,
    /// What [`scramble_flips`](crate::convert::scramble_flips) gave, on the device.
    pub(crate) scramble_flips: Option<HipSlice<u64>>,
}

// SAFETY: a generator is tied to no thread.
unsafe impl Library for Generator {
    type Raw = rocrand_generator;
    type State = State;
    type Error = Error;

    const NAME: &str = "rocRAND";
    /// An engine's kernels, which HIP loads all at once, take about 1 MiB.
    const ROOM_FOR_KERNELS: usize = 8 << 20;
    /// rocRAND may wait for the old stream, to finish a Poisson table.
    const BINDS_IN_CAPTURE: bool = false;

    fn raw(&self) -> rocrand_generator {
        self.raw
    }

    unsafe fn bind(&self, stream: &Arc<HipStream>) -> Result<()> {
        // SAFETY: the caller has sole use of the generator, and keeps the stream alive.
        unsafe { result::set_stream(self.raw, stream.hip_stream()) }
    }

    unsafe fn destroy(&mut self) -> Result<()> {
        // SAFETY: the caller has seen that nothing uses the generator any more.
        unsafe { result::destroy_generator(self.raw) }
    }
}

impl Generator {
    pub(crate) fn footprint(engine: Engine) -> Footprint {
        let has_state = engine.position() != Position::Host;
        Footprint {
            // It holds the state or the tables of any engine, and the kernels that start it.
            to_create: 32 << 20,
            kept: if has_state { 8 << 20 } else { 0 },
            workspace: 0,
        }
    }

    /// A generator with the checked `options` that has done all its allocating, so that filling never waits.
    /// The device of `stream` is current.
    pub(crate) fn start(options: GeneratorOptions, stream: &Arc<HipStream>) -> Result<Self> {
        // Linked functions check nothing, and this finds a library of another install.
        crate::sys::library()?;
        reach_table(options.engine, stream.context())?;
        // SAFETY: the engine's table, if any, is within the device's reach. The generator is this thread's
        // alone, and is destroyed only if it has no work.
        unsafe {
            let raw = result::create_generator(options.engine.raw())?;
            let mut this = Self { raw };
            let started = this.bind(stream).and_then(|()| this.restart(options));
            if started.is_err() && stream.synchronize().is_ok() {
                let _ = this.destroy();
            }
            started.map(|()| this)
        }
    }

    /// Goes to the start that the checked `options` name.
    ///
    /// # Safety
    ///
    /// No other thread may be using the generator. If it has state on the device, no work may have
    /// used that yet.
    pub(crate) unsafe fn restart(&self, options: GeneratorOptions) -> Result<()> {
        let mixes = options.engine == Engine::Lfsr113 && faults::WEAK_LFSR_SEEDS.is_present();
        // SAFETY: the caller has sole use of the generator, and no work uses the state that this replaces.
        unsafe {
            match options.seed {
                Some(seed) if mixes => result::set_seed_uint4(self.raw, lfsr_registers(seed))?,
                Some(seed) => result::set_seed(self.raw, seed)?,
                None => {}
            }
            if options.engine.has_offset() {
                result::set_offset(self.raw, options.offset)?;
            }
            if options.engine.is_quasi_random() {
                result::set_dimensions(self.raw, options.dimensions as u32)?;
            }
            result::initialize_generator(self.raw)
        }
    }
}

/// The first two words of SplitMix64 from `seed`. The top bit of each half is set, as a register whose
/// upper bits are all zero stays so.
fn lfsr_registers(seed: u64) -> uint4 {
    let [[x, y], [z, w]] = [1u64, 2].map(|step| {
        let mut bits = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        bits ^= bits >> 31;
        [bits as u32, (bits >> 32) as u32].map(|half| half | 1 << 31)
    });
    uint4 { x, y, z, w }
}

/// Lets `context` read the table of a Sobol engine, which is on the first device to use it.
fn reach_table(engine: Engine, context: &Arc<HipContext>) -> Result<()> {
    static HOMES: [OnceLock<Arc<HipContext>>; 4] = [const { OnceLock::new() }; 4];
    let index = match engine {
        _ if !faults::ONE_SOBOL_TABLE.is_present() => return Ok(()),
        Engine::Sobol32 => 0,
        Engine::ScrambledSobol32 => 1,
        Engine::Sobol64 => 2,
        Engine::ScrambledSobol64 => 3,
        _ => return Ok(()),
    };
    let home = HOMES[index].get_or_init(|| context.clone());
    if !context.can_access_peer(home)? {
        return Err(engine.lacks("two devices in one process that have no peer access"));
    }
    Ok(context.enable_peer_access(home)?)
}
