//! Launching kernels.

mod arg;
mod check;
mod list;
mod pointer;
pub mod rust;
mod uses;

use std::ffi::c_void;
use std::sync::Arc;

use self::arg::Arg;
pub use self::arg::{DeviceRepr, KernelArg, ReadOnly};
use self::list::List;
pub use self::pointer::{ConstPtr, MutPtr};
use self::uses::Uses;
use crate::module::Parameter;
use crate::order::{Access, Resource, Use};
use crate::{
    DevicePtr, DevicePtrMut, EventKind, HipContext, HipEvent, HipFunction, HipStream, LaunchConfig,
    Result, result,
};

/// Up to this many arguments, a launch makes no heap allocation.
const INLINE_ARGS: usize = 16;

/// The array of pointers to arguments that HIP reads.
pub(crate) type Locations = List<*mut c_void, INLINE_ARGS>;

/// A kernel's arguments, checked against its parameters when it is launched.
///
/// ```
/// # use hip::LaunchConfig;
/// # let ctx = hip::HipContext::new(0)?;
/// # let stream = ctx.new_stream()?;
/// let source = r#"
///     extern "C" __global__ void scale(unsigned n, float a, float *x) {
///         unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
///         if (i < n) x[i] *= a;
///     }"#;
/// let scale = ctx.load_module(hiprtc::compile(source, ctx.target())?)?.load_function("scale")?;
/// let mut x = stream.clone_htod(&[1.0f32, 2.0, 3.0])?;
///
/// let mut launch = stream.launch_builder(&scale);
/// launch.arg(&3u32).arg(&2.0f32).arg(&mut x);
/// // SAFETY: the kernel writes the first three elements of `x`, and nothing else.
/// unsafe { launch.launch(LaunchConfig::for_num_elems(3)) }?;
/// assert_eq!(stream.clone_dtoh(&x)?, [2.0, 4.0, 6.0]);
///
/// let mut wrong = stream.launch_builder(&scale);
/// wrong.arg(&3u32).arg(2).arg(&mut x);
/// // SAFETY: the kernel stays inside `x`, and the launch is refused anyway.
/// let error = unsafe { wrong.launch(LaunchConfig::for_num_elems(3)) }.unwrap_err();
/// assert!(error.to_string().ends_with("the parameter is `float a`, and the argument is `i32`"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A buffer must outlive the call, though not the kernel:
///
/// ```compile_fail,E0505
/// # fn f(stream: &hip::HipStream, kernel: &hip::HipFunction) -> hip::Result<()> {
/// let x = stream.alloc_zeros::<f32>(1)?;
/// let mut launch = stream.launch_builder(kernel);
/// launch.arg(&x);
/// drop(x);
/// unsafe { launch.launch(hip::LaunchConfig::new(1, 1)) }
/// # }
/// ```
#[must_use = "nothing runs until `launch` is called"]
pub struct LaunchArgs<'a> {
    stream: &'a HipStream,
    function: &'a HipFunction,
    /// The function's. With copies here, the compiler reads them once for all arguments.
    parameters: &'a [Parameter],
    device: &'a Arc<HipContext>,
    args: List<Arg<'a>, INLINE_ARGS>,
    /// Those among the arguments, and those that were declared.
    buffers: List<(&'a Arc<Resource>, Access), INLINE_ARGS>,
    /// The kernel and the buffers are on the stream's device, and each argument is known to fit. It is
    /// worked out as they are added, where their types are constants.
    is_plain: bool,
}

impl HipStream {
    /// Begins a list of arguments with which to launch `function` on this stream.
    #[inline(always)]
    pub fn launch_builder<'a>(&'a self, function: &'a HipFunction) -> LaunchArgs<'a> {
        LaunchArgs {
            stream: self,
            function,
            parameters: function.parameters(),
            device: function.context(),
            args: List::new(),
            buffers: List::new(),
            is_plain: std::ptr::eq(self.context(), function.context()),
        }
    }
}

impl<'a> LaunchArgs<'a> {
    /// Adds the next argument. [`KernelArg`] lists what can be one.
    #[inline(always)]
    pub fn arg<Kind>(&mut self, arg: impl KernelArg<'a, Kind>) -> &mut Self {
        let arg = arg.into_arg();
        let parameter = self.parameters.get(self.args.len());
        self.is_plain &= parameter.is_some_and(|parameter| arg.is_known_to_fit(parameter));
        self.args.push(arg);
        if let Some(buffer) = arg.access_as(parameter) {
            self.add_buffer(buffer);
        }
        self
    }

    #[inline(always)]
    fn add_buffer(&mut self, (resource, access): (&'a Arc<Resource>, Access)) -> &mut Self {
        self.is_plain &= std::ptr::eq(resource.context, self.device);
        self.buffers.push((resource, access));
        self
    }

    /// Declares that the kernel reads `buffer` through a bare address, such as one in a struct.
    pub fn reads<T: 'a>(&mut self, buffer: &'a impl DevicePtr<T>) -> &mut Self {
        self.add_buffer((buffer.as_view().region().resource(), Access::Read))
    }

    /// Declares that the kernel writes `buffer` through a bare address, such as one in a struct.
    pub fn writes<T: 'a>(&mut self, buffer: &'a mut impl DevicePtrMut<T>) -> &mut Self {
        self.add_buffer((buffer.as_view_mut().region().resource(), Access::Write))
    }

    /// Queues the kernel. The buffers and the module may be dropped as soon as this returns.
    ///
    /// # Errors
    ///
    /// [`Error::Launch`](crate::Error::Launch) if the arguments or `config` do not fit the kernel;
    /// [`Error::HostBorrowed`](crate::Error::HostBorrowed) if the host is reading a buffer that the kernel may write. Nothing is
    /// then queued.
    ///
    /// # Safety
    ///
    /// The kernel must be free of undefined behaviour with these arguments and this configuration.
    /// It may read only inside the buffers that it was given or [declared](Self::reads), and write
    /// only inside those given mutably, or given as `&buffer` for a pointer that is not `const`, which
    /// are [ordered as written](ReadOnly). The caller orders, and keeps alive, any other memory that it
    /// touches. If the stream is being captured, all this must hold at every launch of the graph.
    pub unsafe fn launch(&self, config: LaunchConfig) -> Result<()> {
        let config = &config;
        if !self.plainly_fits(config) {
            self.check(config)?;
            if config.is_empty() {
                return Ok(());
            }
        }
        self.stream.timeline.one_call(
            self.uses(),
            #[inline(always)]
            move |stream, lane| {
                // Filled in place, as returning it would copy all its room.
                let mut locations = Locations::new();
                self.locate(&mut locations);
                let (kernel, args) = (self.function.hip_function(), locations.as_mut_ptr());
                // SAFETY: the arguments have the sizes that HIP reads, the stream has ordered and
                // retained what they name, and the caller vouches for the kernel.
                unsafe { result::module::launch(kernel, *config, stream, args) }?;
                lane.map_or(Ok(()), |lane| lane.note_kernel(self.function, self.uses()))
            },
        )
    }

    /// Like [`launch`](Self::launch), between two timing events, which it returns.
    ///
    /// # Errors
    ///
    /// As [`launch`](Self::launch).
    ///
    /// # Safety
    ///
    /// As [`launch`](Self::launch).
    #[doc(alias = "record_kernel_launch")]
    pub unsafe fn launch_timed(&self, config: LaunchConfig) -> Result<(HipEvent, HipEvent)> {
        self.check(&config)?;
        // Waits for other streams are queued here, so that they are not timed.
        self.stream
            .timeline
            .begin_uncaptured("timing a kernel", self.uses())?;
        let start = self.stream.record_event(EventKind::Timing)?;
        // SAFETY: the caller vouches for the kernel with these arguments.
        unsafe { self.launch(config) }?;
        Ok((start, self.stream.record_event(EventKind::Timing)?))
    }

    /// Like [`launch`](Self::launch), with all blocks running at once, so that they can wait for
    /// each other.
    ///
    /// ```
    /// # let ctx = hip::HipContext::new(0)?;
    /// # let stream = ctx.new_stream()?;
    /// let source = r#"
    ///     extern "C" __global__ void meet(unsigned *arrived) {
    ///         atomicAdd(arrived, 1);
    ///         while (atomicAdd(arrived, 0) < gridDim.x) {}
    ///     }"#;
    /// let meet = ctx.load_module(hiprtc::compile(source, ctx.target())?)?.load_function("meet")?;
    /// let mut arrived = stream.alloc_zeros::<u32>(1)?;
    /// // SAFETY: the kernel touches one word, atomically.
    /// unsafe { stream.launch_builder(&meet).arg(&mut arrived).launch_cooperative(hip::LaunchConfig::new(4, 1)) }?;
    /// assert_eq!(stream.clone_dtoh(&arrived)?, [4]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Also if the blocks do not all fit on the device, or the stream is being captured: HIP 6.4
    /// would run the kernel rather than capture it.
    ///
    /// # Safety
    ///
    /// As [`launch`](Self::launch).
    pub unsafe fn launch_cooperative(&self, config: LaunchConfig) -> Result<()> {
        self.check(&config)?;
        if config.is_empty() {
            return Ok(());
        }
        self.check_cooperative(&config)?;
        let mut locations = self.locations();
        let timeline = &self.stream.timeline;
        let slot = timeline.begin_uncaptured("a cooperative launch", self.uses())?;
        let (kernel, args) = (self.function.hip_function(), locations.as_mut_ptr());
        // SAFETY: the arguments have the sizes that HIP reads, the slot has ordered and retained what they
        // name, and the caller vouches for the kernel.
        unsafe { result::module::launch_cooperative(kernel, config, slot.raw(), args) }
    }

    #[inline]
    pub(crate) fn function(&self) -> &'a HipFunction {
        self.function
    }

    #[inline(always)]
    pub(crate) fn uses(&self) -> impl Iterator<Item = Use<'a>> + Clone {
        Uses::of(self)
    }

    /// Valid while `self` is borrowed.
    pub(crate) fn locations(&self) -> Locations {
        let mut locations = Locations::new();
        self.locate(&mut locations);
        locations
    }

    #[inline(always)]
    fn locate(&self, locations: &mut Locations) {
        locations.replace_with(self.args.as_slice(), Arg::location);
    }
}

debug_fields! { LaunchArgs<'_> as launch: kernel = launch.function.name(), args = launch.args.as_slice() }
