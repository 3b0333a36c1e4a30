//! Loaded code objects and their kernels.

mod function;
mod limits;
mod spirv;

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt;
use std::sync::{Arc, Mutex, Weak};

use hsaco::{CodeObject, Hsaco};

pub use self::function::HipFunction;
use crate::device::Context;
use crate::order::{Access, Reach, Resource};
use crate::sys::hipModule_t;
use crate::thread::{RawHandle, lock, relaxed};
use crate::{Error, HipContext, HipSlice, HipStream, Result, result};

/// Code that has been loaded on a device. It stays loaded while any work or graph uses it.
#[doc(alias = "CudaModule")]
pub struct HipModule {
    raw: RawHandle<hipModule_t>,
    code: CodeObject,
    resource: Arc<Resource>,
    /// The globals that have been handed out, by name.
    claims: Mutex<HashMap<String, Weak<()>>>,
}

struct Loaded {
    context: Context,
    raw: RawHandle<hipModule_t>,
    /// HIP keeps pointing into the image.
    image: Option<CodeObject>,
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: the module is ours, and a resource's object is dropped only once it is unused.
        let unloaded = unsafe { result::module::unload(self.raw.0) };
        if unloaded.is_err() {
            std::mem::forget(self.image.take());
        }
        self.context.record_err(unloaded);
    }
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
    /// If there is none for this device, or it has initialisers.
    pub fn load_module(&self, hsaco: impl Into<Hsaco>) -> Result<Arc<HipModule>> {
        let code = self.code_from(&hsaco.into())?;
        if code.has_initializers() {
            return Err(Error::HasInitializers);
        }
        // SAFETY: there are none.
        unsafe { self.load_module_with_initializers(code) }
    }

    /// Like [`load_module`](Self::load_module), but accepts a code object that runs code when it is
    /// loaded or unloaded.
    ///
    /// # Errors
    ///
    /// If there is none for this device.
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
        // SAFETY: `hsaco` has checked that the image is whole, and `Loaded` keeps it.
        let raw = RawHandle(relaxed(|| unsafe {
            result::module::load(code.as_bytes().as_ptr().cast())
        })?);
        tracing::debug!(
            device = self.ordinal(),
            bytes,
            kernels = code.kernels().len(),
            "loaded a module"
        );
        let resource = Resource::object(
            context,
            Reach::Owner,
            Loaded {
                context,
                raw,
                image: Some(code.clone()),
            },
            bytes,
        );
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

    /// The kernel with this symbol, or this name expression if it was compiled with one.
    ///
    /// # Errors
    ///
    /// [`Error::SymbolNotFound`], which lists the kernels that there are.
    pub fn load_function(self: &Arc<Self>, name: &str) -> Result<HipFunction> {
        let kernel = self
            .code
            .kernel(self.code.lowered_name(name).unwrap_or(name))
            .ok_or_else(|| {
                let available = self
                    .code
                    .kernels()
                    .iter()
                    .map(|kernel| self.spelling(kernel.name()))
                    .collect();
                Error::SymbolNotFound {
                    kind: "kernel",
                    name: name.into(),
                    available,
                }
            })?;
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
        let global = self
            .code
            .global(self.code.lowered_name(name).unwrap_or(name))
            .ok_or_else(|| {
                let available = self
                    .code
                    .globals()
                    .iter()
                    .map(|global| self.spelling(global.name()))
                    .collect();
                Error::SymbolNotFound {
                    kind: "global",
                    name: name.into(),
                    available,
                }
            })?;
        let symbol = c_name(global.name())?;
        self.context().bind_to_thread()?;
        let mut claims = lock(&self.claims);
        // Two symbols can name the same bytes.
        let extent = |global: &hsaco::Global| {
            global.address()..global.address().saturating_add(global.size() as u64)
        };
        let overlaps = |other: &hsaco::Global| {
            other.name() == global.name()
                || (extent(other).start < extent(global).end
                    && extent(global).start < extent(other).end)
        };
        claims.retain(|_, claim| claim.strong_count() > 0);
        if let Some(held) = claims
            .keys()
            .find(|held| self.code.global(held).is_some_and(overlaps))
        {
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
        Ok(HipSlice::from_parts(
            stream,
            self.resource.clone(),
            address.into(),
            bytes.min(global.size()),
        )
        .claiming(claim))
    }
}

impl fmt::Debug for HipModule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HipModule")
            .field("device", &self.context().ordinal())
            .field("code", &self.code)
            .finish_non_exhaustive()
    }
}
