//! What every operation does around its C calls. The lock, the pointer mode and the workspace are `rocblas`'s.

use hip::interop::take_last_error;
use hip::sys::hipError_t;
use rocblas::extension::{self, Arg, Call, Operands, pieces};
use rocblas::sys::rocblas_handle;

use crate::{Result, RocSolver, faults};

/// Pointers to batches, which move on together.
pub(crate) trait Members: Copy {
    /// The same batches without their first `count` members.
    fn skip(self, count: usize) -> Self;

    /// The largest distance from one member to the next.
    fn widest_stride(self) -> usize;
}

/// A column-major matrix on the device.
pub(crate) trait Block {
    /// What lies from this row and column on.
    fn at(self, row: usize, col: usize) -> Self;
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        impl<T> Members for Arg<$pointer> {
            fn skip(self, count: usize) -> Self {
                let ptr = self.ptr.wrapping_add(count * self.stride as usize);
                Self { ptr, ..self }
            }

            fn widest_stride(self) -> usize {
                self.stride as usize
            }
        }

        impl<T> Block for Arg<$pointer> {
            fn at(self, row: usize, col: usize) -> Self {
                let ptr = self.ptr.wrapping_add(row + col * self.step as usize);
                Self { ptr, ..self }
            }
        }
    )*};
}

pointers!(*const T, *mut T);

macro_rules! tuples {
    ($(($($type:ident.$index:tt),*))*) => {$(
        impl<$($type: Members),*> Members for ($($type,)*) {
            fn skip(self, count: usize) -> Self {
                ($(self.$index.skip(count),)*)
            }

            fn widest_stride(self) -> usize {
                0 $(.max(self.$index.widest_stride()))*
            }
        }
    )*};
}

tuples!((P.0, Q.1)(P.0, Q.1, R.2));

/// The same matrices, to be read.
pub(crate) fn as_input<T>(Arg { ptr, step, stride }: Arg<*mut T>) -> Arg<*const T> {
    let ptr = ptr.cast_const();
    Arg { ptr, step, stride }
}

/// How to call a routine for a batch.
pub(crate) struct BatchCall<'a> {
    solver: &'a RocSolver,
    call: Call<'a>,
    count: usize,
    most_members: usize,
}

impl RocSolver {
    /// A call for `count` members. With none, nothing is called.
    #[inline]
    pub(crate) fn call(&self, count: usize) -> BatchCall<'_> {
        BatchCall {
            solver: self,
            call: extension::call(self.blas()),
            count,
            most_members: match faults::SHORT_BATCH_GRID.is_present() {
                true => faults::MOST_MEMBERS,
                false => i32::MAX as usize,
            },
        }
    }
}

impl BatchCall<'_> {
    /// The routine takes one matrix.
    pub(crate) fn one_by_one(mut self) -> Self {
        self.most_members = 1;
        self
    }

    /// The routine is several calls, so it cannot be tried again once one has lacked workspace.
    pub(crate) fn composite(mut self) -> Self {
        self.call = self.call.with_full_workspace();
        self
    }

    /// The routine waits for the device.
    pub(crate) fn waiting(mut self, operation: &'static str) -> Self {
        self.call = self.call.waiting(operation);
        self
    }

    /// Queues `routine` for each part of the batch. It gets the locked handle, the operands from the part's first
    /// member on, and the number of its members. Each operand must be one matrix, or have all the members.
    #[inline]
    pub(crate) fn run<O: Operands<Args: Members>>(
        self,
        operands: O,
        routine: impl Fn(rocblas_handle, O::Args, usize) -> rocblas::Result<()>,
    ) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        self.solver.make_room_for_kernels()?;
        Ok(self.call.run(operands, |handle, args| {
            let mut most = self.most_members;
            if faults::SHORT_OFFSETS.is_present() {
                // A member's workspace is a few times its largest operand.
                most = (faults::MOST_ELEMENTS / 8 / args.widest_stride().max(1)).clamp(1, most);
            }
            // The first part is the largest, so a lack of workspace shows before anything is queued.
            pieces(self.count, most).try_for_each(|part| {
                checking_launches(|| routine(handle, args.skip(part.start), part.len()))
            })
        })?)
    }
}

/// Fails if a launch in `routine` did, for [`faults::UNCHECKED_LAUNCHES`].
#[inline]
fn checking_launches(routine: impl FnOnce() -> rocblas::Result<()>) -> rocblas::Result<()> {
    const CALL: &str = "launching a kernel of rocSOLVER";
    if !faults::UNCHECKED_LAUNCHES.is_present() {
        return routine();
    }
    // What was set before is someone else's. A fault would come back.
    take_last_error(CALL);
    routine()?;
    // rocBLAS leaves this behind as it searches its modules for a kernel.
    let is_real = |error: &hip::Error| error.status() != Some(hipError_t::hipErrorNotFound);
    take_last_error(CALL)
        .filter(is_real)
        .map_or(Ok(()), |error| Err(error.into()))
}
