//! Loaded code objects and their kernels.

mod function;
mod limits;
mod parameter;
mod spirv;

use std::collections::HashMap;
use std::ffi::CString;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Mutex, Weak};

use hsaco::{CodeObject, Global, Hsaco, Kernel};

pub use self::function::HipFunction;
pub(crate) use self::parameter::{Class, Element, Parameter, Passing, fits};
use crate::device::link_panic_report;
use crate::order::{Access, Reach, Resource};
use crate::sys::hipModule_t;
use crate::thread::{RawHandle, lock, relaxed};
use crate::{Error, HipContext, HipSlice, HipStream, Result, result};

/// Code that has been loaded on a device. It stays loaded while any work or graph uses it.
///
/// The compiler's output for one target is a *code object*, and an [`Hsaco`] holds one or more. Give that to
/// [`HipContext::load_module`], take a kernel with [`load_function`](Self::load_function), and launch it
/// as [`LaunchArgs`](crate::LaunchArgs) shows.
#[doc(alias = "CudaModule")]
pub struct HipModule {
    raw: RawHandle<hipModule_t>,
    code: CodeObject,
    resource: Arc<Resource>,
    /// The globals that have been handed out, by name.
    claims: Mutex<HashMap<String, Weak<()>>>,
}

impl HipContext {
    /// Loads the code object that `hsaco` has for this device. If it has none but has
    /// [SPIR-V](Hsaco::spirv), HIP compiles that first.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// let code = hiprtc::compile(r#"extern "C" __global__ void nothing() {}"#, ctx.target())?;
    /// let module = ctx.load_module(code)?;
    /// assert_eq!(module.load_function("nothing")?.name(), "nothing");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no code for this device, or it has initialisers: code that would run as it is loaded.
    pub fn load_module(&self, hsaco: impl Into<Hsaco>) -> Result<Arc<HipModule>> {
        let code = self.code_from(&hsaco.into())?;
        if code.has_initializers() {
            return Err(Error::HasInitializers);
        }
        // SAFETY: the code object has no initialisers.
        unsafe { self.load_module_with_initializers(code) }
    }

    /// Like [`load_module`](Self::load_module), but accepts a code object that runs code when it is
    /// loaded or unloaded.
    ///
    /// # Errors
    ///
    /// If there is no code for this device.
    ///
    /// # Safety
    ///
    /// That code must be sound, like a kernel that one launches.
    pub unsafe fn load_module_with_initializers(
        &self,
        hsaco: impl Into<Hsaco>,
    ) -> Result<Arc<HipModule>> {
        let (context, code) = (self.shared(), self.code_from(&hsaco.into())?);
        self.deferred().relieve(self)?;
        let bytes = code.as_bytes().len();
        let image = link_panic_report(self, &code)?.unwrap_or_else(|| code.clone());
        // SAFETY: the caller vouches for any initialisers, and the resource keeps the image.
        let raw = RawHandle(self.with_room(|| unsafe { load(self, &image) })?);
        let (device, kernels) = (self.ordinal(), code.kernels().len());
        tracing::debug!(device, bytes, kernels, "loaded a module");
        // HIP keeps pointing into the image, which therefore leaks if the module cannot be unloaded.
        let image = ManuallyDrop::new(image);
        let resource = Resource::releasing(context, Reach::Owner, bytes, move || {
            // SAFETY: the module is ours, and a resource is released only once it is unused.
            unsafe { result::module::unload({ raw }.0) }?;
            drop(ManuallyDrop::into_inner(image));
            Ok(())
        });
        Ok(Arc::new(HipModule {
            raw,
            code,
            resource,
            claims: Mutex::default(),
        }))
    }

    fn code_from(&self, hsaco: &Hsaco) -> Result<CodeObject> {
        match (hsaco.code_object_for(self.target()), hsaco.spirv()) {
            (Err(_), Some(portable)) => spirv::compile(self, portable),
            (code, _) => Ok(code?.clone()),
        }
    }
}

/// Loads `code` on `context`, which is current. HIP reports a want of memory as code for the wrong target.
///
/// # Safety
///
/// Its initialisers must be sound, and its image must live until the module is unloaded.
unsafe fn load(context: &HipContext, code: &CodeObject) -> Result<hipModule_t> {
    /// The driver hands out memory in pieces of 2 MiB, and HIP needs a few of its own.
    const SLACK: usize = 8 << 20;
    let image = code.as_bytes();
    // Asked first too, since another thread may free memory right after a failure.
    let (free_before, _) = context.mem_get_info()?;
    // SAFETY: `hsaco` has checked that the image is whole, and the caller keeps it.
    let loaded = relaxed(|| unsafe { result::module::load(image.as_ptr().cast()) });
    if let Err(Error::Call { call, .. }) = loaded {
        let globals = code.globals().iter().map(Global::size);
        let needed = globals.fold(image.len(), usize::saturating_add);
        if free_before.min(context.mem_get_info()?.0) < needed.saturating_add(SLACK) {
            return Err(Error::out_of_memory(call, needed));
        }
    }
    loaded
}

fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::invalid("a symbol's name cannot contain NUL"))
}

impl HipModule {
    /// The device that the module is loaded on.
    pub fn context(&self) -> &Arc<HipContext> {
        self.resource.context
    }

    /// The code that was loaded, with its list of kernels and globals.
    pub fn code_object(&self) -> &CodeObject {
        &self.code
    }

    /// The raw handle, valid while the module lives.
    pub fn hip_module(&self) -> hipModule_t {
        self.raw.0
    }

    /// The name expression that `symbol` was compiled from, or else the symbol.
    fn spelling(&self, symbol: &str) -> String {
        let mut names = self.code.lowered_names();
        let found = names.find(|&(_, lowered)| lowered == symbol);
        found.map_or(symbol, |(expression, _)| expression).into()
    }

    fn not_found<'a>(
        &self,
        kind: &'static str,
        name: &str,
        symbols: impl Iterator<Item = &'a str>,
    ) -> Error {
        Error::SymbolNotFound {
            kind,
            name: name.into(),
            available: symbols.map(|symbol| self.spelling(symbol)).collect(),
        }
    }

    /// The kernel with this name. One that is not `extern "C"` has a mangled symbol, so give the compiler a
    /// *name expression* for it, such as `scale<float>`, and spell it the same here.
    ///
    /// # Errors
    ///
    /// [`Error::SymbolNotFound`], whose message names the nearest few.
    pub fn load_function(self: &Arc<Self>, name: &str) -> Result<HipFunction> {
        let symbols = self.code.kernels().iter().map(Kernel::name);
        let Some(kernel) = self.code.kernel(name) else {
            return Err(self.not_found("kernel", name, symbols));
        };
        let symbol = c_name(kernel.name())?;
        // HIP 6.4 aborts if another device is current.
        self.context().bind_to_thread()?;
        // SAFETY: the module is alive.
        let raw = relaxed(|| unsafe { result::module::function(self.raw.0, &symbol) })?;
        Ok(HipFunction::new(self.clone(), raw, name, kernel))
    }

    /// The bytes of a `__device__` or `__constant__` variable, as a buffer on `stream`.
    ///
    /// From now on every kernel of the module counts as using its globals, so work on them is
    /// ordered like any other, and its kernels on different streams may have to take turns.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// let source = r#"
    ///     __device__ int counter = 40;
    ///     extern "C" __global__ void count() { atomicAdd(&counter, 1); }"#;
    /// let module = ctx.load_module(hiprtc::compile(source, ctx.target())?)?;
    /// let (count, counter) = (module.load_function("count")?, module.get_global("counter", &stream)?);
    /// // SAFETY: the kernel touches only its global.
    /// unsafe { stream.launch_builder(&count).launch(hip::LaunchConfig::new(1, 2)) }?;
    /// assert_eq!(stream.clone_dtoh(&counter.transmute::<i32>(1).unwrap())?, [42]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there is no such global, an earlier slice of it is alive, or the stream is another
    /// device's.
    pub fn get_global(&self, name: &str, stream: &HipStream) -> Result<HipSlice<u8>> {
        self.resource.check_reachable_from(stream.context())?;
        let symbols = self.code.globals().iter().map(Global::name);
        let Some(global) = self.code.global(name) else {
            return Err(self.not_found("global", name, symbols));
        };
        // The panic handler of kernels in Rust follows the addresses in these.
        if global.name().starts_with("rocm.panic.") {
            return Err(Error::invalid(format!(
                "`{name}` is the panic handler's own"
            )));
        }
        let symbol = c_name(global.name())?;
        self.context().bind_to_thread()?;
        let mut claims = lock(&self.claims);
        // Two symbols can name the same bytes.
        let end = |global: &Global| global.address().saturating_add(global.size() as u64);
        let overlaps = |other: &Global| {
            other.name() == global.name()
                || (other.address() < end(global) && global.address() < end(other))
        };
        claims.retain(|_, claim| claim.strong_count() > 0);
        let is_in_the_way = |held: &&String| self.code.global(held).is_some_and(overlaps);
        if let Some(held) = claims.keys().find(is_in_the_way) {
            return Err(Error::GlobalInUse(held.clone()));
        }
        // SAFETY: the module is alive.
        let (address, bytes) = relaxed(|| unsafe { result::module::global(self.raw.0, &symbol) })?;
        self.resource.track_kernels(if global.is_writable() {
            Access::Write
        } else {
            Access::Read
        });
        let claim = Arc::new(());
        claims.insert(global.name().into(), Arc::downgrade(&claim));
        let (resource, len) = (self.resource.clone(), bytes.min(global.size()));
        Ok(HipSlice::from_parts(stream, resource, address.into(), len).claiming(claim))
    }
}

debug_fields! { HipModule as module: device = module.context().ordinal(), code = module.code }
