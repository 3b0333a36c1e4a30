//! Operations as data, and how a group of them is queued.

use std::ffi::{c_int, c_void};
use std::ptr;

use hip::interop::Work;
use hip::{HipSlice, HipView, HipViewMut};

use crate::guard::{HandleGuard, Interruptible, OpenGroup, complete, enter_all, position};
use crate::sys::ncclDataType_t;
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
    /// The side to send from and the side to receive at start so many bytes into one buffer.
    InPlace(HipViewMut<'a, u8>, [usize; 2]),
    /// What is sent is a copy, as RCCL cannot do the operation in place.
    Staged {
        copy: HipSlice<u8>,
        recv: HipViewMut<'a, u8>,
    },
    Widened(Widened<'a>),
}

impl Buffers<'_> {
    /// Names the buffers in `work`.
    fn declare<'w>(&'w mut self, work: &mut Work<'w>) -> Addresses {
        let (send, recv) = match self {
            Self::Apart { send, recv } => {
                let recv = recv.as_mut().map(|recv| work.write(recv));
                let send = send.as_ref().map(|send| work.read(send));
                (send.unwrap_or_default(), recv.unwrap_or_default())
            }
            Self::InPlace(buffer, offsets) => {
                let start = work.write(buffer);
                let [send, recv] = offsets.map(|offset| start.wrapping_add(offset));
                (send.cast_const(), recv)
            }
            Self::Staged { copy, recv } => (work.read(copy), work.write(recv)),
            Self::Widened(widened) => return widened.declare(work),
        };
        (send.cast(), recv.cast())
    }
}

/// Where to send from, and where to receive at.
pub(crate) type Addresses = (*const c_void, *mut c_void);

impl Call {
    pub(crate) fn is_collective(self) -> bool {
        !matches!(self.kind, Kind::Send { .. } | Kind::Recv { .. })
    }

    /// # Safety
    ///
    /// This must be called in an open group, inside the submission of work that names the buffers. They
    /// must hold all that the call reaches, and lie apart or as RCCL's in-place forms ask.
    unsafe fn make(self, (send, recv): Addresses, guard: &HandleGuard<'_>) -> Result<()> {
        let (count, ty) = (self.count, self.data_type);
        let (comm, stream) = (guard.handle()?, guard.stream().hip_stream());
        // SAFETY: the communicator is locked, and the caller vouches for the buffers. Other ranks reach
        // only RCCL's own buffers, never these. Ranks are below the world size, so they fit a `c_int`.
        unsafe {
            match self.kind {
                Kind::AllReduce(op) => {
                    result::all_reduce(send, recv, count, ty, op.raw(), comm, stream)
                }
                Kind::Broadcast { root } => {
                    result::broadcast(send, recv, count, ty, root as c_int, comm, stream)
                }
                Kind::Reduce { op, root } => {
                    result::reduce(send, recv, count, ty, op.raw(), root as c_int, comm, stream)
                }
                Kind::AllGather => result::all_gather(send, recv, count, ty, comm, stream),
                Kind::ReduceScatter(op) => {
                    result::reduce_scatter(send, recv, count, ty, op.raw(), comm, stream)
                }
                Kind::AllToAll => result::all_to_all(send, recv, count, ty, comm, stream),
                Kind::Send { peer } => result::send(send, count, ty, peer as c_int, comm, stream),
                Kind::Recv { peer } => result::recv(recv, count, ty, peer as c_int, comm, stream),
            }
        }
    }
}

/// A call with its communicator and its buffers.
type Prepared<'a> = (&'a HandleGuard<'a>, Call, Addresses);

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
    for operation in &mut operations {
        let (at, mut call) = (position(&guards, operation.comm), operation.call);
        // Only now, so that the ranks' own types are the ones that were compared.
        if let Buffers::Widened(_) = operation.buffers {
            call.data_type = ncclDataType_t::ncclFloat32;
        }
        calls.push((&guards[at], call, operation.buffers.declare(&mut works[at])));
    }
    copy_where_alone(&mut calls);
    // Ordering the works blocks if a stream's queue is full.
    let ordering = Interruptible::begin(&guards);
    Work::submit_all(works, || {
        drop(ordering);
        let group = OpenGroup::start()?;
        let called = calls.into_iter().try_for_each(|(guard, call, addresses)| {
            // SAFETY: `Group` checked the buffers' lengths and placed them, and the works name them.
            unsafe { call.make(addresses, guard) }
        });
        complete(&guards, called.and(group.end(&guards)))
    })?;
    for (guard, count) in guards.iter_mut().zip(counts) {
        guard.locked.state_mut().collectives = count;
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
