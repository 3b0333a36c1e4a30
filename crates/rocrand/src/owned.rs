//! Creating and destroying a raw generator.

use std::sync::{Arc, Mutex, PoisonError};

use hip::interop::{self, Retained};
use hip::{HipContext, HipStream};

use crate::engine::Position;
use crate::sys::{rocrand_generator, uint4};
use crate::{Engine, Error, GeneratorOptions, Result, faults, result};

/// Roughly what an engine keeps on the device, if it keeps its place there.
const STATE_BYTES: usize = 8 << 20;
/// Holds the state or the tables of any engine, and the kernels that start it.
const ROOM_TO_START: usize = 32 << 20;

/// For each Sobol engine, the device on which rocRAND has put the process's only table.
static TABLES: Mutex<Vec<(Engine, Arc<HipContext>)>> = Mutex::new(Vec::new());

pub(crate) struct OwnedGenerator {
    pub(crate) raw: rocrand_generator,
    context: Arc<HipContext>,
}

// SAFETY: a generator is tied to no thread.
unsafe impl Send for OwnedGenerator {}
// SAFETY: sharing it gives out only the pointer, which `RocRand` uses under its lock.
unsafe impl Sync for OwnedGenerator {}

impl OwnedGenerator {
    /// A generator on `stream` that has done all its allocating, so that filling never waits.
    pub(crate) fn new(options: GeneratorOptions, stream: &HipStream) -> Result<Retained<Self>> {
        options.check()?;
        // Linked functions check nothing, and this finds a library of another install.
        crate::sys::library()?;
        let context = stream.context();
        // Some engines copy synchronously as they start, which would spoil any capture.
        interop::without_captures(context, || {
            interop::make_room(context, "rocrand_create_generator", ROOM_TO_START)?;
            let owned = Self {
                raw: create(options.engine, context)?,
                context: context.clone(),
            };
            let bytes = if options.engine.position() == Position::Host {
                0
            } else {
                STATE_BYTES
            };
            let generator = Retained::holding(context, owned, bytes);
            let mut work = stream.work();
            work.mutate(&generator);
            // SAFETY: the generator is this thread's alone, and its owner keeps the stream alive.
            work.submit_blocking(|stream| unsafe {
                result::set_stream(generator.raw, stream)?;
                generator.restart(options)
            })?;
            Ok(generator)
        })
    }

    /// Goes to the start that the checked `options` name.
    ///
    /// # Safety
    ///
    /// No other thread may be using the generator. If it has state on the device, no work may have
    /// used that yet.
    pub(crate) unsafe fn restart(&self, options: GeneratorOptions) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            match options.seed {
                Some(seed)
                    if options.engine == Engine::Lfsr113
                        && faults::WEAK_LFSR_SEEDS.is_present() =>
                {
                    result::set_seed_uint4(self.raw, lfsr_registers(seed))?;
                }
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

fn create(engine: Engine, context: &Arc<HipContext>) -> Result<rocrand_generator> {
    let mut tables = TABLES.lock().unwrap_or_else(PoisonError::into_inner);
    match tables.iter().find(|(owner, _)| *owner == engine) {
        Some((_, home)) if context.can_access_peer(home)? => context.enable_peer_access(home)?,
        Some(_) => return Err(engine.lacks("two devices in one process that have no peer access")),
        None if engine.is_quasi_random() && faults::ONE_SOBOL_TABLE.is_present() => {
            tables.push((engine, context.clone()))
        }
        None => {}
    }
    // SAFETY: if the engine has a table, it goes on this device now or can be read from it.
    unsafe { result::create_generator(engine.raw()) }
}

impl Drop for OwnedGenerator {
    fn drop(&mut self) {
        // SAFETY: `Retained` drops this once no owner, graph or queued work is left.
        let destroyed = unsafe { result::destroy_generator(self.raw) };
        self.context
            .record_err(destroyed.map_err(|error: Error| hip::Error::Library(error.into())));
    }
}
