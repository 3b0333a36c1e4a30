use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hip::interop::{self, Retained, Work};
use hip::{HipContext, HipSlice, HipStream};

use crate::convert::scramble_flips;
use crate::engine::Position;
use crate::owned::OwnedGenerator;
use crate::sys::rocrand_generator;
use crate::{Engine, GeneratorOptions, Result, result};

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
pub struct RocRand {
    engine: Engine,
    context: Arc<HipContext>,
    /// Its lock also guards all that is behind the handle, and comes before the stream's.
    state: Mutex<State>,
    /// The same as the state's, where reading it never waits for a call.
    stream: Mutex<Arc<HipStream>>,
}

pub(crate) struct State {
    generator: Retained<OwnedGenerator>,
    stream: Arc<HipStream>,
    pub(crate) options: GeneratorOptions,
    /// Counted only for a quasi-random engine.
    pub(crate) next_point: u64,
    /// The mean of the last Poisson fill that used rocRAND's table.
    pub(crate) lambda: Option<f64>,
    /// Whether a fill has made HIP load the engine's kernels.
    pub(crate) has_kernels: bool,
    /// What [`scramble_flips`] gave, on the device.
    pub(crate) scramble_flips: Option<HipSlice<u64>>,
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
    /// device this [enables peer access](HipContext::enable_peer_access) to that one.
    ///
    /// # Errors
    ///
    /// If rocRAND cannot be loaded, the engine does not support the options, memory runs out, or a
    /// stream [is being captured](interop::without_captures).
    pub fn with_options(options: GeneratorOptions, stream: Arc<HipStream>) -> Result<Self> {
        let generator = OwnedGenerator::new(options, &stream)?;
        let flips = scramble_flips(options)?.map(|flips| stream.clone_htod(&flips));
        let state = State {
            generator,
            scramble_flips: flips.transpose()?,
            stream: stream.clone(),
            options,
            next_point: options.offset,
            lambda: None,
            has_kernels: false,
        };
        Ok(Self {
            engine: options.engine,
            context: stream.context().clone(),
            state: Mutex::new(state),
            stream: Mutex::new(stream),
        })
    }

    /// The algorithm.
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The device that the generator serves.
    pub fn context(&self) -> &Arc<HipContext> {
        &self.context
    }

    /// The stream that work is queued on.
    pub fn stream(&self) -> Arc<HipStream> {
        lock(&self.stream).clone()
    }

    /// Queues later work on `stream`, after what the generator has queued so far. The host does not
    /// wait, and the sequence goes on.
    ///
    /// # Errors
    ///
    /// If the stream is another device's, or is being captured. The generator then keeps its stream.
    pub fn set_stream(&self, stream: Arc<HipStream>) -> Result<()> {
        let mut guard = self.lock()?;
        let mut work = stream.work();
        work.mutate(&guard.state.generator);
        work.not_capturable("changing a generator's stream");
        // SAFETY: the generator is locked, and the state keeps the old stream and then the new alive.
        work.submit(|raw| unsafe { result::set_stream(guard.handle(), raw) })?;
        guard.state.stream = stream.clone();
        let _previous = std::mem::replace(&mut *lock(&self.stream), stream);
        // The last reference to a borrowed stream waits for it when dropped.
        drop(guard);
        Ok(())
    }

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
        let state = &mut *self.lock()?.state;
        let options = change(state.options);
        if self.engine.position() == Position::Host {
            options.check()?;
            // SAFETY: the generator is locked, and has no state on the device.
            unsafe { state.generator.restart(options) }?;
        } else {
            // rocRAND would free the old state, which graphs may still point to.
            state.generator = OwnedGenerator::new(options, &state.stream)?;
            state.lambda = None;
        }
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
    /// Inside a host callback or [`Work::submit`], where waiting for the lock could deadlock.
    #[inline]
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        interop::check_may_block()?;
        Ok(HandleGuard {
            state: lock(&self.state),
        })
    }
}

/// Locks through poison: a panic under a [`HandleGuard`] leaves nothing of ours half done.
#[inline]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl fmt::Debug for RocRand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RocRand")
            .field("engine", &self.engine)
            .field("device", &self.context.ordinal())
            .finish_non_exhaustive()
    }
}

/// Sole use of a generator, from [`RocRand::lock`].
#[must_use = "the generator is unlocked when the guard is dropped"]
pub struct HandleGuard<'a> {
    pub(crate) state: MutexGuard<'a, State>,
}

impl HandleGuard<'_> {
    /// The raw generator, valid until the guard is dropped. Leave its stream, seed, offset, ordering
    /// and dimensions as they are.
    #[inline]
    pub fn handle(&self) -> rocrand_generator {
        self.state.generator.raw
    }

    /// The stream that the generator queues work on.
    #[inline]
    pub fn stream(&self) -> &Arc<HipStream> {
        &self.state.stream
    }

    /// Begins describing a raw call. The generator is already declared.
    #[inline]
    pub fn work(&self) -> Work<'_> {
        let mut work = self.state.stream.work();
        work.mutate(&self.state.generator);
        work
    }
}

impl fmt::Debug for HandleGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HandleGuard")
            .field("handle", &self.handle())
            .field("stream", self.stream())
            .finish()
    }
}
