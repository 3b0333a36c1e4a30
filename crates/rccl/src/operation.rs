//! Operations as data, and how a group of them is queued.

use std::ffi::{c_int, c_void};
use std::ptr;

use hip::interop::Work;
use hip::{HipSlice, HipView, HipViewMut};

use crate::guard::{HandleGuard, Interruptible, OpenGroup, complete, enter_all, position};
use crate::sys::{hipStream_t, ncclComm_t, ncclDataType_t};
use crate::widen::Widened;
use crate::{Comm, ReduceOp, Result, agreement, faults, result};

/// One rank's part in an operation. The buffers hold all that the call reaches on that rank.
#[derive(Debug)]
pub(crate) struct Operation<'a> {
    pub(crate) comm: &'a Comm,
    pub(crate) call: Call,
    pub(crate) buffers: Buffers<'a>,
}

/// What the ranks of a collective must agree on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Call {
    pub(crate) kind: Kind,
    pub(crate) count: usize,
    pub(crate) data_type: ncclDataType_t,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    AllReduce(ReduceOp),
    Broadcast { root: usize },
    Reduce { op: ReduceOp, root: usize },
    AllGather,
    ReduceScatter(ReduceOp),
    AllToAll,
    Send { peer: usize },
    Recv { peer: usize },
}

#[derive(Debug)]
pub(crate) enum Buffers<'a> {
    Apart {
        send: Option<HipView<'a, u8>>,
        recv: Option<HipViewMut<'a, u8>>,
    },
    /// The two sides start so many bytes into one buffer.
    InPlace {
        buffer: HipViewMut<'a, u8>,
        send_at: usize,
        recv_at: usize,
    },
    /// What is sent is a copy, as RCCL cannot do the operation in place.
    Staged {
        copy: HipSlice<u8>,
        recv: HipViewMut<'a, u8>,
    },
    Widened(Widened<'a>),
}

impl Buffers<'_> {
    /// Names the buffers in `work`, and returns the addresses to send from and to receive at.
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> (*const c_void, *mut c_void) {
        let (send, recv) = match self {
            Self::Apart { send, recv } => (
                send.as_ref().map_or(ptr::null(), |send| work.read(send)),
                recv.as_mut()
                    .map_or(ptr::null_mut(), |recv| work.write(recv)),
            ),
            Self::InPlace {
                buffer,
                send_at,
                recv_at,
            } => {
                let start = work.write(buffer);
                (
                    start.wrapping_add(*send_at).cast_const(),
                    start.wrapping_add(*recv_at),
                )
            }
            Self::Staged { copy, recv } => (work.read(copy), work.write(recv)),
            Self::Widened(widened) => return widened.declare(work),
        };
        (send.cast(), recv.cast())
    }
}

impl Call {
    pub(crate) fn is_collective(self) -> bool {
        !matches!(self.kind, Kind::Send { .. } | Kind::Recv { .. })
    }

    /// # Safety
    ///
    /// As the functions of [`result`].
    unsafe fn make(
        self,
        (send, recv): (*const c_void, *mut c_void),
        comm: ncclComm_t,
        stream: hipStream_t,
    ) -> Result<()> {
        let Self {
            kind,
            count,
            data_type,
        } = self;
        // SAFETY: the caller's promise. Ranks are below the world size, so they fit.
        unsafe {
            match kind {
                Kind::AllReduce(op) => {
                    result::all_reduce(send, recv, count, data_type, op.raw(), comm, stream)
                }
                Kind::Broadcast { root } => {
                    result::broadcast(send, recv, count, data_type, root as c_int, comm, stream)
                }
                Kind::Reduce { op, root } => {
                    let (op, root) = (op.raw(), root as c_int);
                    result::reduce(send, recv, count, data_type, op, root, comm, stream)
                }
                Kind::AllGather => result::all_gather(send, recv, count, data_type, comm, stream),
                Kind::ReduceScatter(op) => {
                    result::reduce_scatter(send, recv, count, data_type, op.raw(), comm, stream)
                }
                Kind::AllToAll => result::all_to_all(send, recv, count, data_type, comm, stream),
                Kind::Send { peer } => {
                    result::send(send, count, data_type, peer as c_int, comm, stream)
                }
                Kind::Recv { peer } => {
                    result::recv(recv, count, data_type, peer as c_int, comm, stream)
                }
            }
        }
    }
}

/// A call with its communicator, and the addresses to send from and to receive at.
type Prepared<'a> = (&'a HandleGuard<'a>, Call, (*const c_void, *mut c_void));

/// Turns the calls of a communicator with one rank into gathers, which RCCL does as plain copies. A
/// receive takes the address of the send that it meets, which [`agreement`] has matched with it.
fn copy_where_alone(calls: &mut Vec<Prepared<'_>>) {
    let is_alone =
        |guard: &HandleGuard<'_>| guard.comm.world_size() == 1 && faults::ONE_RANK.is_present();
    let is_send = |call: &Call| matches!(call.kind, Kind::Send { .. });
    let mut sends =
        Vec::from_iter(calls.extract_if(.., |(guard, call, _)| is_alone(guard) && is_send(call)));
    for (guard, call, (from, _)) in calls.iter_mut().filter(|(guard, ..)| is_alone(guard)) {
        if let Kind::Recv { .. } = call.kind
            && let Some(at) = sends
                .iter()
                .position(|(sender, ..)| ptr::eq(*sender, *guard))
        {
            (_, _, (*from, _)) = sends.remove(at);
        }
        call.kind = Kind::AllGather;
    }
}

/// Queues `operations` as one of RCCL's groups. Their buffers count as in use from here, since this
/// is where RCCL puts the work on the streams.
pub(crate) fn submit(mut operations: Vec<Operation<'_>>) -> Result<()> {
    if operations.is_empty() {
        return Ok(());
    }
    let mut guards = enter_all(operations.iter().map(|operation| operation.comm))?;
    let counts = agreement::check(&guards, &operations)?;

    let mut works: Vec<Work<'_>> = guards.iter().map(|guard| guard.work()).collect();
    let mut calls = Vec::with_capacity(operations.len());
    for Operation {
        comm,
        call,
        buffers,
    } in &mut operations
    {
        let at = position(&guards, comm);
        calls.push((&guards[at], *call, buffers.declare(&mut works[at])));
    }
    copy_where_alone(&mut calls);
    // Ordering the works blocks if a stream's queue is full.
    let ordering = Interruptible::begin(&guards);
    Work::submit_all(works, || {
        drop(ordering);
        let group = OpenGroup::start()?;
        let called = calls.into_iter().try_for_each(|(guard, call, addresses)| {
            // SAFETY: the communicator is locked. The buffers are disjoint or placed as RCCL's
            // in-place forms ask, are long enough, and are retained and ordered by the works until
            // RCCL has queued the call. Other ranks reach only RCCL's own buffers, never these.
            unsafe { call.make(addresses, guard.handle()?, guard.stream().hip_stream()) }
        });
        complete(&guards, called.and(group.end(&guards)))
    })?;
    for (guard, count) in guards.iter_mut().zip(counts) {
        guard.usage.collectives = count;
    }
    // A launch blocks if its stream's queue is full, and must not keep an abort from the locks then.
    drop(guards);
    for operation in &mut operations {
        if let Buffers::Widened(widened) = &mut operation.buffers {
            widened.narrow(operation.call.count, &operation.comm.stream())?;
        }
    }
    Ok(())
}
