use std::sync::Arc;

use hip::HipStream;
use hip::interop::{self, Handle};

use crate::convert::scramble_flips;
use crate::engine::Position;
use crate::owned::{Generator, State};
use crate::{Engine, GeneratorOptions, Result};

/// Sole use of a generator, from [`RocRand::lock`]. Leave its seed, offset, ordering and dimensions as they are.
pub type HandleGuard<'a> = interop::HandleGuard<'a, Generator>;

/// A generator of random numbers, which fills buffers on one stream.
///
/// Threads may share it; their calls take turns. It may be dropped while its work is queued, or
/// while a graph holds it.
///
/// # Errors of every fill
///
/// A fill that is refused uses up no numbers. It returns [`Error::Hip`](crate::Error::Hip) with
///
/// - [`InvalidInput`](hip::Error::InvalidInput): the buffer is no whole number of quasi-random points,
///   or their sequence has run out;
/// - [`Capture`](hip::Error::Capture): a replay [would repeat the numbers](crate#graphs);
/// - [`OwnKernel`](hip::Error::OwnKernel): it needs [a kernel of ours](crate#where-rocrand-is-wrong), and
///   hipRTC cannot compile that;
/// - whatever refuses any other work on the stream, such as a buffer of another device.
///
/// The first fill loads kernels, and returns [`OutOfMemory`](crate::Error::OutOfMemory) unless 8 MiB
/// are free for them. So does a fill that finds no room for a [temporary buffer](crate#where-rocrand-is-wrong).
#[doc(alias = "CudaRng", alias = "rocrand_generator")]
#[derive(Debug)]
pub struct RocRand {
    engine: Engine,
    pub(crate) handle: Handle<Generator>,
}

impl RocRand {
    /// Creates a [Philox](Engine::Philox4x32) generator that queues its work on `stream`.
    ///
    /// Its fills cannot be captured. For a graph, choose [`Engine::Xorwow`] in
    /// [`with_options`](Self::with_options).
    ///
    /// # Errors
    ///
    /// As [`with_options`](Self::with_options).
    pub fn new(seed: u64, stream: Arc<HipStream>) -> Result<Self> {
        Self::with_options(GeneratorOptions::new(Engine::default()).seed(seed), stream)
    }

    /// Creates a generator that queues its work on `stream`.
    ///
    /// rocRAND keeps one table for each Sobol engine, on the first device to use it. On any other
    /// device this [enables peer access](hip::HipContext::enable_peer_access) to that one.
    ///
    /// # Errors
    ///
    /// If rocRAND cannot be loaded, the engine does not support the options, memory runs out, or a
    /// stream [is being captured](interop::without_captures).
    pub fn with_options(options: GeneratorOptions, stream: Arc<HipStream>) -> Result<Self> {
        options.check()?;
        let flips = scramble_flips(options)?.map(|flips| stream.clone_htod(&flips));
        let state = State {
            options,
            next_point: options.offset,
            lambda: None,
            has_kernels: false,
            scramble_flips: flips.transpose()?,
        };
        let (engine, start) = (options.engine, || Generator::start(options, &stream));
        let handle = Handle::create(stream.clone(), Generator::footprint(engine), state, start)?;
        Ok(Self { engine, handle })
    }

    /// The algorithm.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    hip::handle_methods!();

    /// Starts the sequence of `seed`, at the offset that was last set.
    ///
    /// A [counter-based](crate#engines) engine does this on the host, at no cost. For any other it is
    /// like creating a generator.
    ///
    /// # Errors
    ///
    /// As [`with_options`](Self::with_options). The generator then goes on as before.
    pub fn set_seed(&self, seed: u64) -> Result<()> {
        self.restart(|options| options.seed(seed))
    }

    /// Goes to [`offset`](GeneratorOptions::offset), counted from the start of the sequence. It
    /// costs what [`set_seed`](Self::set_seed) does.
    ///
    /// # Errors
    ///
    /// As [`set_seed`](Self::set_seed).
    pub fn set_offset(&self, offset: u64) -> Result<()> {
        self.restart(|options| options.offset(offset))
    }

    fn restart(&self, change: impl FnOnce(GeneratorOptions) -> GeneratorOptions) -> Result<()> {
        let mut generator = self.handle.lock()?;
        let options = change(generator.state().options);
        options.check()?;
        if self.engine.position() == Position::Host {
            // SAFETY: the generator is locked, and has no state on the device.
            unsafe { generator.library().restart(options) }?;
        } else {
            // rocRAND would free the old state, which graphs may still point to.
            let stream = generator.stream().clone();
            generator.replace(Generator::footprint(self.engine), || {
                Generator::start(options, &stream)
            })?;
            generator.state_mut().lambda = None;
        }
        let state = generator.state_mut();
        (state.options, state.next_point) = (options, options.offset);
        Ok(())
    }

    /// Reserves the generator for raw calls. Other calls on `self` block until the guard is dropped,
    /// so the thread that holds it must make none. Only the guard gives the raw generator, since
    /// [`set_seed`](Self::set_seed) may replace it.
    ///
    /// ```
    /// use rocrand::{RocRand, result};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let rng = RocRand::new(1, stream.clone())?;
    /// let mut numbers = stream.alloc_zeros::<f32>(3)?;
    /// {
    ///     let guard = rng.lock()?;
    ///     let mut work = guard.work();
    ///     let out = work.write(&mut numbers);
    ///     // SAFETY: the generator is locked, and the buffer holds three elements.
    ///     work.submit(|_| unsafe { result::uniform_f32(guard.handle(), out, 3) })?;
    /// }
    /// assert!(stream.clone_dtoh(&numbers)?.iter().all(|&x| x > 0.0));
    /// # Ok::<(), rocrand::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        Ok(self.handle.lock()?.into())
    }
}
