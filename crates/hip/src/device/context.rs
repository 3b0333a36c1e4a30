use std::ffi::c_int;
use std::io;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, Mutex, OnceLock};

use hsaco::Target;

use super::exit;
use super::properties::DeviceProperties;
use crate::sys::{self, hipDevice_t, hipError_t};
use crate::thread::{check_unrestricted, lock, relaxed};
use crate::{Error, Result, result};

/// A context, which lives as long as the process.
pub(crate) type Context = &'static Arc<HipContext>;

/// By ordinal. Never dropped, so nothing is destroyed at exit, when HIP may already be gone.
static CONTEXTS: OnceLock<Box<[OnceLock<Arc<HipContext>>]>> = OnceLock::new();

/// One GPU.
///
/// Devices are numbered from 0, and that number is their *ordinal*. There is one context for each, however
/// often it is asked for. To give it work, make a stream with [`new_stream`](Self::new_stream).
///
/// HIP keeps a *current* device for each thread, which matters only to raw calls. This crate's calls make
/// their device current and leave it so; they do not mind foreign code changing it.
///
/// ```
/// let ctx = hip::HipContext::new(0)?;
/// println!("{} ({})", ctx.name(), ctx.target());
/// assert_eq!(ctx, hip::HipContext::new(0)?);
/// # Ok::<(), hip::Error>(())
/// ```
#[doc(alias = "CudaContext")]
pub struct HipContext {
    pub(super) device: hipDevice_t,
    properties: DeviceProperties,
    /// By ordinal, whether this device's kernels can use that one's memory.
    pub(crate) peers: Box<[AtomicBool]>,
    unreported: Mutex<Option<Error>>,
}

impl HipContext {
    /// The context of device `ordinal`. The first call loads and starts HIP.
    ///
    /// # Errors
    ///
    /// [`Error::Load`] without ROCm, [`Error::NoDevice`] without a GPU, [`Error::InvalidOrdinal`];
    /// [`Error::TempFile`] if HIP has no room to compile its own kernels.
    pub fn new(ordinal: usize) -> Result<Arc<Self>> {
        let count = Self::device_count()?;
        if count == 0 {
            return Err(Error::NoDevice);
        }
        let contexts = CONTEXTS.get_or_init(|| (0..count).map(|_| OnceLock::new()).collect());
        let invalid = Error::InvalidOrdinal { ordinal, count };
        let cell = contexts.get(ordinal).ok_or(invalid)?;
        if let Some(context) = cell.get() {
            return Ok(context.clone());
        }
        check_room_to_compile()?;
        let device = ordinal as c_int;
        let properties = DeviceProperties::new(result::device::properties(device)?)?;
        tracing::debug!(ordinal, name = properties.name(), target = %properties.target(), "opened a device");
        rocm_loader::__private::settle_at_exit(|| {
            Self::opened().all(|context| exit::settle(context.device))
        });
        compile_hips_kernels(device)?;
        let create = || {
            Arc::new(Self {
                device,
                properties,
                peers: (0..count).map(|_| AtomicBool::new(false)).collect(),
                unreported: Mutex::default(),
            })
        };
        Ok(cell.get_or_init(create).clone())
    }

    /// How many GPUs HIP sees, which may be none.
    ///
    /// # Errors
    ///
    /// [`Error::Load`] without ROCm.
    pub fn device_count() -> Result<usize> {
        check_unrestricted()?;
        match result::device::init().and_then(|()| result::device::count()) {
            Ok(count) => Ok(usize::try_from(count).unwrap_or(0)),
            Err(Error::NoDevice) => Ok(0),
            Err(error) => Err(error),
        }
    }

    /// The ordinal of the calling thread's current device.
    ///
    /// # Errors
    ///
    /// If HIP cannot be loaded or has no device.
    pub fn current_device() -> Result<usize> {
        check_unrestricted()?;
        Ok(result::device::current()?.unsigned_abs() as usize)
    }

    /// The contexts that have been asked for so far.
    pub(crate) fn opened() -> impl Iterator<Item = Context> {
        let contexts = CONTEXTS.get().into_iter().flatten();
        contexts.filter_map(OnceLock::get)
    }

    pub(crate) fn shared(&self) -> Context {
        let stored = CONTEXTS.get().and_then(|all| all[self.ordinal()].get());
        stored.expect("a context is stored before anyone can refer to it")
    }

    /// The device's number.
    #[inline]
    pub fn ordinal(&self) -> usize {
        self.device as usize
    }

    /// The raw handle.
    #[doc(alias = "cu_device", alias = "cu_ctx")]
    pub fn hip_device(&self) -> hipDevice_t {
        self.device
    }

    /// What the device is and can do.
    #[doc(alias = "uuid", alias = "total_mem", alias = "compute_capability")]
    pub fn properties(&self) -> &DeviceProperties {
        &self.properties
    }

    /// The device's marketing name.
    pub fn name(&self) -> &str {
        self.properties.name()
    }

    /// What to compile kernels for.
    #[doc(alias = "gfx_arch", alias = "gfx_version")]
    pub fn target(&self) -> &Target {
        self.properties.target()
    }

    /// Makes this device current on the calling thread, as raw calls need.
    ///
    /// # Errors
    ///
    /// Inside a host callback, or after a device fault.
    #[inline]
    pub fn bind_to_thread(&self) -> Result<()> {
        check_unrestricted()?;
        self.make_current()
    }

    /// [`Self::bind_to_thread`], for a thread that is known to be unrestricted.
    #[inline(never)]
    pub(crate) fn make_current(&self) -> Result<()> {
        // Setting costs no more than asking.
        result::device::set_current(self.device)
    }

    /// Takes the first error that had no caller to return to: one from destroying a dropped
    /// object, a panic in a host callback, or one given to [`record_err`](Self::record_err).
    ///
    /// Each is also a `tracing` event. None affects later calls.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// ctx.record_err(hip::HipContext::new(9999));
    /// assert!(ctx.check_err().is_err());
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// That error.
    pub fn check_err(&self) -> Result<()> {
        lock(&self.unreported).take().map_or(Ok(()), Err)
    }

    /// Keeps the error of `result`, if any, for [`check_err`](Self::check_err).
    pub fn record_err<T>(&self, result: Result<T>) {
        if let Err(error) = result {
            tracing::error!(device = self.ordinal(), %error, "an error had no caller to return to");
            lock(&self.unreported).get_or_insert(error);
        }
    }

    /// Checks that `what`, which belongs to `owner`, is being used there.
    #[inline]
    pub(crate) fn check_owns(&self, what: &'static str, owner: usize) -> Result<()> {
        let device = self.ordinal();
        if owner == device {
            return Ok(());
        }
        Err(Error::WrongDevice {
            what,
            owner,
            device,
        })
    }

    /// Whether this device's kernels could be given access to `peer`'s memory.
    ///
    /// # Errors
    ///
    /// If HIP cannot tell.
    pub fn can_access_peer(&self, peer: &Self) -> Result<bool> {
        self.bind_to_thread()?;
        Ok(self == peer || result::device::can_access_peer(self.device, peer.device)? != 0)
    }

    /// Lets this device's kernels use `peer`'s buffers, for the rest of the process. Copies between
    /// devices work without it.
    ///
    /// ```
    /// # use hip::HipContext;
    /// let (first, last) = (HipContext::new(0)?, HipContext::new(HipContext::device_count()? - 1)?);
    /// let mut far = last.new_stream()?.clone_htod(&[1u32, 2])?;
    /// let stream = first.new_stream()?;
    /// if first.can_access_peer(&last)? {
    ///     first.enable_peer_access(&last)?;
    ///     stream.fill(&mut far, 7)?;
    ///     assert_eq!(stream.clone_dtoh(&far)?, [7, 7]);
    /// }
    /// # Ok::<(), hip::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the devices cannot reach each other.
    pub fn enable_peer_access(&self, peer: &Self) -> Result<()> {
        self.bind_to_thread()?;
        if self.has_peer_access(peer) {
            return Ok(());
        }
        if let Err(error) = result::device::enable_peer_access(peer.device)
            && error.status() != Some(hipError_t::hipErrorPeerAccessAlreadyEnabled)
        {
            return Err(error);
        }
        peer.open_pages_to(self)?;
        self.peers[peer.ordinal()].store(true, Release);
        Ok(())
    }

    /// Whether this device's kernels can use `peer`'s buffers now.
    pub fn has_peer_access(&self, peer: &Self) -> bool {
        self == peer || self.peers[peer.ordinal()].load(Acquire)
    }
}

impl PartialEq for HipContext {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.device == other.device
    }
}

impl Eq for HipContext {}

debug_fields! { HipContext as context:
    ordinal = context.ordinal(), name = context.name(), target = context.target()
}

/// Checks that ROCm's compiler has room for its files, as it ends the process if a write fails. Call it
/// before a call that may compile. It takes milliseconds.
///
/// # Errors
///
/// [`Error::TempFile`], which names the folder.
pub fn check_room_to_compile() -> Result<()> {
    rocm_scratch::check(0)
        .map_err(|error| Error::TempFile(io::Error::new(error.cause.kind(), error)))
}

/// Has HIP compile its own kernels for `device`, as it does for a device's first stream.
///
/// Otherwise any call might create that stream, such as a copy on the null stream. The compiler
/// deadlocks with a thread that loads a library, and the loader holds loads back only for the calls
/// that it knows to compile.
fn compile_hips_kernels(device: c_int) -> Result<()> {
    let previous = result::device::current()?;
    result::device::set_current(device)?;
    // A device that has no room for a stream can still be asked about, so a failure waits for the
    // first call that needs one.
    let _ = relaxed(|| {
        let stream = result::stream::create(sys::hipStreamNonBlocking, 0)?;
        // SAFETY: the stream was just created, and nobody else has seen it.
        unsafe { result::stream::destroy(stream) }
    });
    result::device::set_current(previous)
}
