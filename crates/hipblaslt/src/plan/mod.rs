mod own;
mod repeat;

use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use hip::HipContext;
use hip::interop::{Library, check_device, lock, make_room};

pub(crate) use self::own::OwnKernels;
use crate::descriptors::Descriptors;
use crate::element::Accumulator;
use crate::handle::{Locked, RawHandle};
use crate::lowering::Lowered;
use crate::operands::{ByRole, Need, Role, Untyped};
use crate::pieces::Piece;
use crate::problem::Elements;
use crate::relay::Streams;
use crate::sys::{hipStream_t, hipblasLtHandle_t};
use crate::{Algorithm, Error, HipBlasLT, MatmulOperands, MatmulProblem, Result, result};

/// A checked problem and its algorithm, from [`HipBlasLT::plan`].
///
/// Any handle of the same device can [run](HipBlasLT::run) it, on any buffers. It holds no device
/// memory, and queued work and graphs do not need it, so it may be dropped at any time.
pub struct MatmulPlan<A, B = A, C = A, D = C> {
    pub(crate) plan: Box<Plan>,
    elements: Elements<A, B, C, D>,
}

impl<A, B, C, D> MatmulPlan<A, B, C, D> {
    pub(crate) fn new(plan: Plan) -> Self {
        Self {
            plan: Box::new(plan),
            elements: PhantomData,
        }
    }

    /// What it computes.
    pub fn problem(&self) -> MatmulProblem<A, B, C, D> {
        MatmulProblem::from_spec(self.plan.problem.spec)
    }

    /// How it computes that, or `None` if D is empty.
    pub fn algorithm(&self) -> Option<Algorithm> {
        self.plan.kernel.as_ref().map(|kernel| kernel.algorithm)
    }

    /// The device that it is for.
    pub fn context(&self) -> &Arc<HipContext> {
        &self.plan.context
    }
}

impl<A, B, C, D> fmt::Debug for MatmulPlan<A, B, C, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MatmulPlan")
            .field("problem", &self.problem())
            .field("algorithm", &self.algorithm())
            .field("device", &self.context().ordinal())
            .finish()
    }
}

impl HipBlasLT {
    /// Queues the product that `plan` describes.
    ///
    /// This checks the buffers and makes one `hipblasLtMatmul` call. It searches for nothing and
    /// allocates nothing, unless the handle's workspace has to grow for another handle's plan.
    /// A product that is too large for one grid takes several calls, and amax or `f16` on gfx90a
    /// may take kernels of this crate too.
    ///
    /// # Errors
    ///
    /// If an operand is missing, unexpected, too short or of another type, or it or the plan
    /// belongs to another device. Nothing is queued then. The first run loads the kernel, and
    /// fails with [`Error::OutOfMemory`] unless 32 MiB can be freed for that.
    #[inline]
    #[doc(alias = "hipblasLtMatmul", alias = "execute")]
    pub fn run<A, B, C, D>(
        &self,
        plan: &MatmulPlan<A, B, C, D>,
        mut operands: MatmulOperands<'_, A, B, C, D>,
    ) -> Result<()> {
        plan.plan
            .run(&mut self.handle.lock()?, &mut operands.untyped)
    }
}

/// A plan without its type parameters.
pub(crate) struct Plan {
    context: Arc<HipContext>,
    pub(crate) problem: Lowered,
    /// `None` if there is nothing to compute.
    kernel: Option<Kernel>,
    /// The needs of A, B and D, if there are no others and one call does it all.
    plain_needs: Option<[Need; 3]>,
    has_run: AtomicBool,
}

impl Plan {
    pub(crate) fn new(context: Arc<HipContext>, problem: Lowered, kernel: Option<Kernel>) -> Self {
        let is_one_call = |kernel: &Kernel| {
            kernel.pieces.len() == 1 && kernel.own.is_none() && kernel.given.product.k > 0
        };
        let plain_needs = problem.needs.plain();
        Self {
            plain_needs: plain_needs.filter(|_| kernel.as_ref().is_some_and(is_one_call)),
            context,
            problem,
            kernel,
            has_run: AtomicBool::new(false),
        }
    }

    pub(crate) fn workspace_size(&self) -> usize {
        self.kernel.as_ref().map_or(0, Kernel::workspace_size)
    }

    #[cfg(test)]
    pub(crate) fn call_count(&self) -> usize {
        self.kernel.as_ref().map_or(0, |kernel| kernel.pieces.len())
    }

    /// Runs any plan. [`Self::run`] first tries a shorter way.
    #[inline(never)]
    fn run_fully(&self, locked: &mut Locked<'_>, operands: &mut Untyped<'_>) -> Result<()> {
        check_device("a plan", &self.context, locked.context())?;
        operands.check(&self.problem.needs)?;
        let accumulator = self.problem.spec.types.a.accumulator();
        let alpha = Scalar::new("alpha", operands.alpha, accumulator)?;
        let beta = Scalar::new("beta", operands.beta, accumulator)?;
        let Some(kernel) = &self.kernel else {
            return run_empty(locked, operands);
        };

        locked.reserve_workspace(kernel.workspace_size())?;
        // A plan always runs the same kernel, so later runs need not ask the driver about memory.
        if !self.has_run.load(Ordering::Relaxed) {
            make_room(&self.context, RawHandle::NAME, RawHandle::ROOM_FOR_KERNELS)?;
        }
        let mut descriptors = lock(&kernel.descriptors);
        let relay = Streams::relay_for(locked)?;
        if let Some(relay) = &relay {
            relay.join(locked.stream())?;
        }
        let mut work = locked.work_on(relay.as_ref().unwrap_or(locked.stream()));
        let workspace: *mut c_void = locked.workspace().address().as_ptr();
        let single_beta = operands.beta as f32;
        let addresses = operands.declare(&mut work);
        let queued = work.submit(|stream| {
            let on = (locked.raw(), workspace, stream);
            // SAFETY: each buffer was checked against its layout, outputs are borrowed exclusively, and
            // the work keeps them all alive and ordered. The workspace is large enough, with room for
            // our kernels, the scalars have the scale type, and the handle is locked.
            unsafe {
                let Some(own) = &kernel.own else {
                    return kernel.multiply(&mut descriptors, addresses, [alpha, beta], on);
                };
                let room = workspace.wrapping_byte_add(kernel.own_room_offset());
                own.queue(
                    &self.problem,
                    addresses,
                    room,
                    single_beta,
                    stream,
                    |bare| kernel.multiply(&mut descriptors, bare, [alpha, Scalar([0; 8])], on),
                )
            }
        });
        if let Some(relay) = &relay {
            locked.stream().join(relay)?;
        }
        queued?;
        self.has_run.store(true, Ordering::Relaxed);
        Ok(())
    }
}

/// How a problem that is not empty is computed.
pub(crate) struct Kernel {
    algorithm: Algorithm,
    /// What the library computes: the problem, or with an epilogue of ours its bare product.
    given: Lowered,
    /// Each has the index of its descriptors, which pieces of one size share.
    pieces: Vec<(Piece, usize)>,
    /// The lock is taken after the handle's.
    descriptors: Mutex<Vec<Descriptors>>,
    own: Option<OwnKernels>,
}

impl Kernel {
    /// `algorithm` is from a search for `given`, and `describe` describes a piece of that.
    pub(crate) fn new(
        algorithm: Algorithm,
        given: Lowered,
        pieces: Vec<Piece>,
        own: Option<OwnKernels>,
        describe: impl Fn([usize; 2]) -> Result<Descriptors>,
    ) -> Result<Self> {
        let mut sizes = Vec::from_iter(pieces.iter().map(|piece| piece.size));
        sizes.sort_unstable();
        sizes.dedup();
        let indexed = |piece: Piece| (piece, sizes.partition_point(|&size| size < piece.size));
        Ok(Self {
            algorithm,
            given,
            pieces: pieces.into_iter().map(indexed).collect(),
            descriptors: Mutex::new(sizes.into_iter().map(describe).collect::<Result<_>>()?),
            own,
        })
    }

    /// Where in the workspace the room for our kernels starts, after what the algorithm uses.
    fn own_room_offset(&self) -> usize {
        self.algorithm.workspace_size().next_multiple_of(256)
    }

    fn workspace_size(&self) -> usize {
        match &self.own {
            Some(own) => self.own_room_offset().saturating_add(own.room()),
            None => self.algorithm.workspace_size(),
        }
    }

    /// Makes the library's call for each piece.
    ///
    /// # Safety
    ///
    /// `descriptors` must be this kernel's. `addresses` must be those of operands that meet the needs
    /// of what the library is given, and the workspace as large as the algorithm asks, all ordered on
    /// the stream. The handle must be locked.
    #[inline]
    unsafe fn multiply(
        &self,
        descriptors: &mut [Descriptors],
        addresses: ByRole<*mut c_void>,
        [alpha, beta]: [Scalar; 2],
        (handle, workspace, stream): (hipblasLtHandle_t, *mut c_void, hipStream_t),
    ) -> Result<()> {
        for (piece, index) in &self.pieces {
            let (descriptors, addresses) = (&mut descriptors[*index], piece.locate(addresses));
            descriptors.point_at(&addresses)?;
            // Empty factors are not read, but the library refuses their null addresses.
            let factors = if self.given.product.k == 0 {
                [Role::D; 2]
            } else {
                [Role::A, Role::B]
            };
            let [left, right] = self.given.sides(factors).map(|role| addresses[role]);
            let [left_layout, right_layout, c_layout, d_layout] = descriptors.layouts();
            // SAFETY: the descriptors hold this piece's sizes and addresses, which lie inside the
            // caller's operands, and the library offered the algorithm for the whole.
            unsafe {
                result::matmul(
                    handle,
                    descriptors.desc(),
                    alpha.as_ptr(),
                    left,
                    left_layout,
                    right,
                    right_layout,
                    beta.as_ptr(),
                    addresses[self.given.addend()],
                    c_layout,
                    addresses[Role::D],
                    d_layout,
                    &self.algorithm.raw,
                    workspace,
                    self.algorithm.workspace_size(),
                    stream,
                )
            }?;
        }
        Ok(())
    }
}

/// Of an empty product there remains only its amax, which is 0.
#[cold]
fn run_empty(locked: &Locked<'_>, operands: &mut Untyped<'_>) -> Result<()> {
    let mut work = locked.stream().work();
    let amax = operands.declare(&mut work)[Role::Amax];
    work.submit(|stream| {
        if !amax.is_null() {
            // SAFETY: the buffer was checked to hold an `f32`, and the work writes it.
            unsafe { hip::result::memory::set_32_async(amax, 0, 1, stream) }?;
        }
        Ok(())
    })
}

/// `alpha` or `beta` in the accumulator's type.
#[repr(C, align(8))]
struct Scalar([u8; 8]);

impl Scalar {
    fn new(name: &str, value: f64, accumulator: Accumulator) -> Result<Self> {
        Self::convert(value, accumulator).ok_or_else(|| {
            Error::invalid(format!(
                "{name} is {value}, but a product of integers needs an i32"
            ))
        })
    }

    /// `None` if an integer is needed, and `value` is none.
    #[inline]
    fn convert(value: f64, accumulator: Accumulator) -> Option<Self> {
        let mut bytes = [0; 8];
        match accumulator {
            Accumulator::F32 => bytes[..4].copy_from_slice(&(value as f32).to_ne_bytes()),
            Accumulator::F64 => bytes = value.to_ne_bytes(),
            Accumulator::I32 if f64::from(value as i32) == value => {
                bytes[..4].copy_from_slice(&(value as i32).to_ne_bytes());
            }
            Accumulator::I32 => return None,
        }
        Some(Self(bytes))
    }

    #[inline]
    fn as_ptr(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}
