use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use hip::interop::{self, Extent, Handle, Library};
use hip::{Complex, DevicePtr, DevicePtrMut, HipStream, HipViewMut, Pod};

use crate::element::Precision;
use crate::layout::Placement::{self, OutOfPlace};
use crate::layout::{Layout, Transform};
use crate::program::Program;
use crate::route::{Limits, Route};
use crate::sys::rocfft_plan;
use crate::{Error, FftDirection, FftProblem, Float, Result};

/// Sole use of a plan, from [`FftPlan::lock`]. A raw call needs an execution record and a work buffer
/// of its own.
pub type HandleGuard<'a> = interop::HandleGuard<'a, Program>;

/// A transform from elements `I` to elements `O`, or [`InPlace`], ready to run on one stream.
///
/// Making one compiles its kernels, which can take seconds, so keep it. It owns its work buffer.
/// Threads may share it; their calls take turns. It may be dropped while its work is queued, or while
/// a graph holds it.
///
/// # Errors of every constructor
///
/// [`Error::Hip`] with
///
/// - [`InvalidInput`](hip::Error::InvalidInput): the problem has no elements, not one to three axes,
///   another number of strides, a scale that is not finite, more data than the device can hold, or
///   before ROCm 10.2 an axis of over 2³² elements (2³¹ with a prime factor above 17);
/// - [`Overlapping`](hip::Error::Overlapping) or [`ExtentOverflow`](hip::Error::ExtentOverflow) for
///   its strides;
/// - [`OwnKernel`](hip::Error::OwnKernel): it needs [a kernel of ours](crate#where-rocfft-is-wrong),
///   and hipRTC cannot compile that;
/// - [`TempFile`](hip::Error::TempFile): the compiler has no room for its files;
/// - [`Capture`](hip::Error::Capture): a stream [is being captured](interop::without_captures).
///
/// [`Error::OutOfMemory`] without room for the work buffer or rocFFT's own tables; [`Error::Call`]
/// if it finds no way to do the transform, or cannot compile it; and [`Error::Exiting`]. A plan that
/// is being made when `main` returns is finished first.
#[doc(alias = "CudaFft", alias = "rocfft_plan")]
pub struct FftPlan<I, O> {
    handle: Handle<Program>,
    input_len: usize,
    output_len: usize,
    elements: PhantomData<fn(I) -> O>,
}

/// Stands for the output of an [`FftPlan`] that replaces its input.
#[derive(Debug)]
pub enum InPlace {}

impl<T: Float> FftPlan<Complex<T>, Complex<T>> {
    /// Plans a transform from complex numbers to complex numbers.
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    pub fn complex(
        problem: &FftProblem,
        direction: FftDirection,
        stream: Arc<HipStream>,
    ) -> Result<Self> {
        Self::new::<T>(problem, Transform::Complex(direction), OutOfPlace, stream)
    }
}

impl<T: Float> FftPlan<T, Complex<T>> {
    /// Plans a forward transform from real numbers to the half of their spectrum that determines it.
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    #[doc(alias = "r2c", alias = "rfft")]
    pub fn real_forward(problem: &FftProblem, stream: Arc<HipStream>) -> Result<Self> {
        Self::new::<T>(problem, Transform::RealForward, OutOfPlace, stream)
    }
}

impl<T: Float> FftPlan<Complex<T>, T> {
    /// Plans the inverse of [`real_forward`](FftPlan::real_forward). If the input is not the spectrum
    /// of real numbers, the result is meaningless.
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    #[doc(alias = "c2r", alias = "irfft")]
    pub fn real_inverse(problem: &FftProblem, stream: Arc<HipStream>) -> Result<Self> {
        Self::new::<T>(problem, Transform::RealInverse, OutOfPlace, stream)
    }
}

impl<T: Float> FftPlan<Complex<T>, InPlace> {
    /// Like [`complex`](FftPlan::complex), in one buffer. The input's strides serve the output too,
    /// unless that has its own.
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    pub fn complex_in_place(
        problem: &FftProblem,
        direction: FftDirection,
        stream: Arc<HipStream>,
    ) -> Result<Self> {
        let transform = Transform::Complex(direction);
        Self::new::<T>(problem, transform, Placement::InPlace, stream)
    }
}

impl<T: Float> FftPlan<T, InPlace> {
    /// Like [`real_forward`](FftPlan::real_forward), in one buffer of real numbers, where the spectrum
    /// lies as pairs. Unless strides are given, each row of `n` is padded to `2 * (n / 2 + 1)` to make
    /// room for that.
    ///
    /// ```
    /// use rocfft::{FftPlan, FftProblem};
    /// # let stream = hip::HipContext::new(0)?.new_stream()?;
    /// let plan = FftPlan::real_forward_in_place(&FftProblem::new([4]), stream.clone())?;
    /// let mut row = stream.clone_htod(&[0.0f32, 1.0, 0.0, -1.0, 0.0, 0.0])?;
    /// plan.run_in_place(&mut row)?;
    /// let spectrum: Vec<f32> = stream.clone_dtoh(&row)?.iter().map(|x| x.round()).collect();
    /// assert_eq!(spectrum, [0.0, 0.0, 0.0, -2.0, 0.0, 0.0]);
    /// # Ok::<(), rocfft::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    pub fn real_forward_in_place(problem: &FftProblem, stream: Arc<HipStream>) -> Result<Self> {
        Self::new::<T>(problem, Transform::RealForward, Placement::InPlace, stream)
    }

    /// Plans the inverse of [`real_forward_in_place`](Self::real_forward_in_place). What it leaves in
    /// the padding is meaningless.
    ///
    /// # Errors
    ///
    /// As [every constructor](Self#errors-of-every-constructor).
    pub fn real_inverse_in_place(problem: &FftProblem, stream: Arc<HipStream>) -> Result<Self> {
        Self::new::<T>(problem, Transform::RealInverse, Placement::InPlace, stream)
    }
}

impl<I: Pod, O: Pod> FftPlan<I, O> {
    /// Queues the transform of `input` into `output`. rocFFT may use `input` as scratch space, so its
    /// elements are meaningless afterwards.
    ///
    /// ```compile_fail,E0308
    /// # use hip::HipSlice;
    /// # fn f(plan: &rocfft::FftPlan<f32, hip::Complex32>, x: HipSlice<f32>, mut y: HipSlice<hip::Complex32>) {
    /// plan.run(&x, &mut y);
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// [`hip::Error::TooShort`] if a buffer is shorter than [`input_len`](Self::input_len) or
    /// [`output_len`](Self::output_len), or whatever refuses any other work on the stream. Nothing is
    /// then queued.
    #[doc(alias = "execute", alias = "rocfft_execute")]
    pub fn run(
        &self,
        input: &mut impl DevicePtrMut<I>,
        output: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        self.check_lengths(input.len(), output.len())?;
        self.queue(input.as_view_mut(), Some(output.as_view_mut()))
    }

    /// Like [`run`](Self::run), on a copy of `input` that it allocates.
    ///
    /// # Errors
    ///
    /// As [`run`](Self::run), and if memory runs out.
    pub fn run_keeping_input(
        &self,
        input: &impl DevicePtr<I>,
        output: &mut impl DevicePtrMut<O>,
    ) -> Result<()> {
        self.check_lengths(input.len(), output.len())?;
        let input = input.as_view().slice(..self.input_len);
        self.run(&mut self.stream().clone_dtod(&input)?, output)
    }

    /// The fewest elements that an output buffer may have.
    pub fn output_len(&self) -> usize {
        self.output_len
    }

    fn check_lengths(&self, input: usize, output: usize) -> hip::Result<()> {
        Extent::contiguous(self.input_len).check("input", input)?;
        Extent::contiguous(self.output_len).check("output", output)
    }
}

impl<I: Pod> FftPlan<I, InPlace> {
    /// Queues the transform of `buffer`.
    ///
    /// # Errors
    ///
    /// [`hip::Error::TooShort`] if it is shorter than [`input_len`](Self::input_len), or whatever
    /// refuses any other work on the stream. Nothing is then queued.
    pub fn run_in_place(&self, buffer: &mut impl DevicePtrMut<I>) -> Result<()> {
        Extent::contiguous(self.input_len).check("buffer", buffer.len())?;
        self.queue(buffer.as_view_mut(), None)
    }
}

impl<I, O> FftPlan<I, O> {
    /// `I` and `O` must be the types that `transform` and `placement` imply for `T`.
    fn new<T: Float>(
        problem: &FftProblem,
        transform: Transform,
        placement: Placement,
        stream: Arc<HipStream>,
    ) -> Result<Self> {
        let layout = Layout::new(problem, transform, placement)?;
        // Linked functions check nothing, and this finds a library of another install.
        crate::sys::library()?;
        let limits = Limits {
            shared_memory: stream.context().properties().max_shared_memory_per_block(),
            indices: 1 << 31,
        };
        Self::within::<T>(&layout, limits, stream)
    }

    fn within<T: Float>(layout: &Layout, limits: Limits, stream: Arc<HipStream>) -> Result<Self> {
        let bytes = layout.input.reals().max(layout.output.reals()) * size_of::<T>();
        // rocFFT's planner trusts its lengths, and can exhaust the host on ones that no device could hold.
        let memory = stream.context().properties().total_memory();
        if bytes > memory {
            return Err(Error::invalid(format!(
                "the transform needs a buffer of {bytes} bytes, and the device has {memory}"
            )));
        }
        let route = Route::new(layout, Precision::of::<T>(), limits)?;
        Ok(Self {
            handle: Program::create(route, stream)?,
            input_len: match layout.placement {
                Placement::InPlace => bytes / size_of::<I>(),
                OutOfPlace => layout.input.len,
            },
            output_len: layout.output.len,
            elements: PhantomData,
        })
    }

    /// The buffers must be long enough.
    fn queue(&self, input: HipViewMut<'_, I>, output: Option<HipViewMut<'_, O>>) -> Result<()> {
        let locked = self.handle.lock()?;
        let mut work = locked.work();
        let stage = locked.workspace().address().as_ptr();
        let from: *mut c_void = work.write_view(input).cast();
        let to = output.map_or(from, |output| work.write_view(output).cast());
        // SAFETY: the plan is locked. The buffers hold all that its strides reach, and the work orders
        // and retains them with the program and its workspace.
        work.submit(|stream| unsafe { locked.library().queue(from, to, stage, stream) })
    }

    /// The fewest elements that an input buffer may have. In place, that includes room for the output.
    pub fn input_len(&self) -> usize {
        self.input_len
    }

    /// The size of the plan's work buffer in bytes, with any [dense copy](crate#where-rocfft-is-wrong)
    /// of the data.
    pub fn workspace_size(&self) -> usize {
        self.handle.library().workspace_size()
    }

    hip::handle_methods!();

    /// The raw plan, which lives as long as `self`. It is null if rocFFT
    /// [does only a part of the transform](crate#where-rocfft-is-wrong).
    ///
    /// It must not be used while another thread uses `self`. [`lock`](Self::lock) keeps other threads
    /// out, and lets graphs retain the plan.
    pub fn handle(&self) -> rocfft_plan {
        self.handle.library().raw()
    }

    /// Reserves the plan for raw calls, which need an execution record of their own. Runs of `self`
    /// block until the guard is dropped, so the thread that holds it must make none.
    ///
    /// # Errors
    ///
    /// Inside a host callback or [`Work::submit`](interop::Work::submit), where waiting for the lock
    /// could deadlock; and if there is no [raw plan](Self::handle).
    pub fn lock(&self) -> Result<HandleGuard<'_>> {
        if self.handle().is_null() {
            return Err(Error::invalid(
                "the transform has no raw plan, as rocFFT alone cannot be relied on for it; make one \
                 with `result::plan_create`",
            ));
        }
        Ok(self.handle.lock()?.into())
    }
}

impl<I, O> fmt::Debug for FftPlan<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("FftPlan").field(&self.handle).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A batch that really needs splitting takes gigabytes, so the limit is lowered.
    #[test]
    fn a_batch_may_take_several_calls() {
        let stream = hip::HipContext::new(0).unwrap().new_stream().unwrap();
        let problem = FftProblem::new([31]).batched(5);
        let layout = Layout::new(&problem, Transform::RealForward, OutOfPlace).unwrap();
        let limits = Limits {
            shared_memory: 64 << 10,
            indices: 2 * 4 * 31,
        };
        let plan = FftPlan::<f32, Complex<f32>>::within::<f32>(&layout, limits, stream.clone());
        let plan = plan.unwrap();
        let is_split = crate::faults::NARROW_INDICES.is_present();
        assert_eq!(plan.handle().is_null(), is_split);

        let levels = [1.0, 2.0, 3.0, 4.0, 5.0];
        let signals = levels.map(|level| [level; 31]);
        let mut signals = stream.clone_htod(signals.as_flattened()).unwrap();
        let mut spectra = stream.alloc_zeros(6 * 16).unwrap();
        plan.run(&mut signals, &mut spectra).unwrap();
        for (at, z) in stream.clone_dtoh(&spectra).unwrap().iter().enumerate() {
            let level = levels.get(at / 16).filter(|_| at % 16 == 0);
            let expected = level.map_or(0.0, |level| 31.0 * level);
            assert!((z - expected).l1_norm() < 1e-3, "element {at} is {z}");
        }
    }
}
