use hip::{HipView, HipViewMut, Pod};

use crate::element::data_type;
use crate::operation::{self, Buffers, Call, Kind, Operation};
use crate::sys::ncclDataType_t;
use crate::{Comm, Element, Error, ReduceOp, Result};

/// Queues the operations that `body` adds, all at once, when it returns.
///
/// A group lets one thread drive several ranks, lets a rank send and receive at the same time, and
/// fuses small operations into one kernel. RCCL sees none of it until `body` has succeeded, so after
/// an error or a panic nothing is queued and no group is left open.
///
/// The buffers stay borrowed until then:
///
/// ```compile_fail,E0502
/// # fn f(comm: &rccl::Comm, x: &mut hip::HipSlice<f32>) -> rccl::Result<Vec<f32>> {
/// rccl::group(|group| {
///     group.all_reduce_in_place(comm, &mut *x, rccl::ReduceOp::Sum)?;
///     Ok(comm.stream().clone_dtoh(&*x)?)
/// })
/// # }
/// ```
///
/// # Errors
///
/// What `body` returns, and as [any operation](Comm#errors-of-every-operation); a failure inside RCCL
/// aborts every communicator of the group. [`Error::Mismatch`] if ranks in the group disagree on a
/// collective, or a rank's sends to itself do not match its receives. [`Error::Hip`] if operations on
/// two streams use one allocation and either writes it.
pub fn group<'a, R, E: From<Error>>(
    body: impl FnOnce(&mut Group<'a>) -> Result<R, E>,
) -> Result<R, E> {
    let mut group = Group {
        operations: Vec::new(),
    };
    let value = body(&mut group)?;
    operation::submit(group.operations)?;
    Ok(value)
}

/// The operations of a [`group`] so far.
///
/// Each method adds the operation that [`Comm`]'s method of that name describes. It takes a reference
/// to a buffer, or a view by value. If it refuses its arguments, it adds nothing.
#[derive(Debug)]
pub struct Group<'a> {
    operations: Vec<Operation<'a>>,
}

#[expect(clippy::missing_errors_doc, reason = "`Comm` describes each operation")]
impl<'a> Group<'a> {
    /// Adds [`Comm::all_reduce`].
    pub fn all_reduce<T: Element>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        recv: impl Into<HipViewMut<'a, T>>,
        op: ReduceOp,
    ) -> Result<()> {
        let (send, recv) = (send.into(), recv.into());
        check_length("recv", recv.len(), send.len())?;
        let call = reducing::<T>(comm, Kind::AllReduce(op), send.len())?;
        self.add(comm, call, apart(Some(send), Some(recv)))
    }

    /// Adds [`Comm::all_reduce_in_place`].
    pub fn all_reduce_in_place<T: Element>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
        op: ReduceOp,
    ) -> Result<()> {
        let buffer = buffer.into();
        let call = reducing::<T>(comm, Kind::AllReduce(op), buffer.len())?;
        self.add(comm, call, in_place(buffer, 0, 0))
    }

    /// Adds [`Comm::broadcast`].
    pub fn broadcast<T: Pod>(
        &mut self,
        comm: &'a Comm,
        send: Option<HipView<'a, T>>,
        recv: impl Into<HipViewMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let recv = recv.into();
        let send = at_root(comm, root, "send", send)?;
        send.map_or(Ok(()), |send| check_length("recv", recv.len(), send.len()))?;
        let call = moving::<T>(Kind::Broadcast { root }, recv.len());
        self.add(comm, call, apart(send, Some(recv)))
    }

    /// Adds [`Comm::broadcast_in_place`].
    pub fn broadcast_in_place<T: Pod>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
        root: usize,
    ) -> Result<()> {
        let buffer = buffer.into();
        comm.place.check_rank(root)?;
        let call = moving::<T>(Kind::Broadcast { root }, buffer.len());
        self.add(comm, call, in_place(buffer, 0, 0))
    }

    /// Adds [`Comm::reduce`].
    pub fn reduce<T: Element>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        recv: Option<HipViewMut<'a, T>>,
        op: ReduceOp,
        root: usize,
    ) -> Result<()> {
        let send = send.into();
        let recv = at_root(comm, root, "recv", recv)?;
        recv.as_ref()
            .map_or(Ok(()), |recv| check_length("recv", recv.len(), send.len()))?;
        let call = reducing::<T>(comm, Kind::Reduce { op, root }, send.len())?;
        self.add(comm, call, apart(Some(send), recv))
    }

    /// Adds [`Comm::reduce_in_place`].
    pub fn reduce_in_place<T: Element>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
        op: ReduceOp,
        root: usize,
    ) -> Result<()> {
        let buffer = buffer.into();
        comm.place.check_rank(root)?;
        let call = reducing::<T>(comm, Kind::Reduce { op, root }, buffer.len())?;
        self.add(comm, call, in_place(buffer, 0, 0))
    }

    /// Adds [`Comm::all_gather`].
    pub fn all_gather<T: Pod>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        recv: impl Into<HipViewMut<'a, T>>,
    ) -> Result<()> {
        let (send, recv) = (send.into(), recv.into());
        check_blocks(comm, "recv", recv.len(), send.len())?;
        let call = moving::<T>(Kind::AllGather, send.len());
        self.add(comm, call, apart(Some(send), Some(recv)))
    }

    /// Adds [`Comm::all_gather_in_place`].
    pub fn all_gather_in_place<T: Pod>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
    ) -> Result<()> {
        let buffer = buffer.into();
        let block = block_len(comm, "buffer", buffer.len())?;
        let call = moving::<T>(Kind::AllGather, block);
        self.add(comm, call, in_place(buffer, comm.rank() * block, 0))
    }

    /// Adds [`Comm::reduce_scatter`].
    pub fn reduce_scatter<T: Element>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        recv: impl Into<HipViewMut<'a, T>>,
        op: ReduceOp,
    ) -> Result<()> {
        let (send, recv) = (send.into(), recv.into());
        check_blocks(comm, "send", send.len(), recv.len())?;
        let call = reducing::<T>(comm, Kind::ReduceScatter(op), recv.len())?;
        self.add(comm, call, apart(Some(send), Some(recv)))
    }

    /// Adds [`Comm::reduce_scatter_in_place`].
    pub fn reduce_scatter_in_place<T: Element>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
        op: ReduceOp,
    ) -> Result<()> {
        let buffer = buffer.into();
        let block = block_len(comm, "buffer", buffer.len())?;
        let call = reducing::<T>(comm, Kind::ReduceScatter(op), block)?;
        self.add(comm, call, in_place(buffer, 0, comm.rank() * block))
    }

    /// Adds [`Comm::all_to_all`].
    pub fn all_to_all<T: Pod>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        recv: impl Into<HipViewMut<'a, T>>,
    ) -> Result<()> {
        let (send, recv) = (send.into(), recv.into());
        let call = moving::<T>(Kind::AllToAll, block_len(comm, "send", send.len())?);
        check_length("recv", recv.len(), send.len())?;
        self.add(comm, call, apart(Some(send), Some(recv)))
    }

    /// Adds [`Comm::all_to_all_in_place`].
    pub fn all_to_all_in_place<T: Pod>(
        &mut self,
        comm: &'a Comm,
        buffer: impl Into<HipViewMut<'a, T>>,
    ) -> Result<()> {
        let buffer = buffer.into();
        let call = moving::<T>(Kind::AllToAll, block_len(comm, "buffer", buffer.len())?);
        let recv = bytes_mut(buffer);
        let copy = comm.stream().clone_dtod(&recv)?;
        self.add(comm, call, Buffers::Staged { copy, recv })
    }

    /// Adds [`Comm::all_to_all_uneven`].
    pub fn all_to_all_uneven<T: Pod>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        send_lens: &[usize],
        recv: impl Into<HipViewMut<'a, T>>,
        recv_lens: &[usize],
    ) -> Result<()> {
        let (mut send, mut recv) = (send.into(), recv.into());
        check_length("send_lens", send_lens.len(), comm.world_size())?;
        check_length("recv_lens", recv_lens.len(), comm.world_size())?;
        check_total("send", send.len(), send_lens)?;
        check_total("recv", recv.len(), recv_lens)?;
        for (peer, (&sent, &received)) in send_lens.iter().zip(recv_lens).enumerate() {
            let (outgoing, incoming);
            (outgoing, send) = send.split_at(sent);
            (incoming, recv) = recv.into_split_at(received).expect("the lengths add up");
            self.send(comm, outgoing, peer)?;
            self.recv(comm, incoming, peer)?;
        }
        Ok(())
    }

    /// Adds [`Comm::send`]. A rank may send to itself, if it receives in the same group.
    pub fn send<T: Pod>(
        &mut self,
        comm: &'a Comm,
        send: impl Into<HipView<'a, T>>,
        peer: usize,
    ) -> Result<()> {
        let send = send.into();
        comm.place.check_rank(peer)?;
        let call = moving::<T>(Kind::Send { peer }, send.len());
        self.add(comm, call, apart(Some(send), None))
    }

    /// Adds [`Comm::recv`].
    pub fn recv<T: Pod>(
        &mut self,
        comm: &'a Comm,
        recv: impl Into<HipViewMut<'a, T>>,
        peer: usize,
    ) -> Result<()> {
        let recv = recv.into();
        comm.place.check_rank(peer)?;
        let call = moving::<T>(Kind::Recv { peer }, recv.len());
        self.add(comm, call, apart(None, Some(recv)))
    }

    fn add(&mut self, comm: &'a Comm, call: Call, buffers: Buffers<'a>) -> Result<()> {
        if comm.is_aborted() {
            return Err(Error::Aborted);
        }
        let operation = Operation {
            comm,
            call,
            buffers,
        };
        self.operations.push(operation.widened_if_needed()?);
        Ok(())
    }
}

fn reducing<T: Element>(comm: &Comm, kind: Kind, count: usize) -> Result<Call> {
    Ok(Call {
        kind,
        count,
        data_type: data_type::<T>(comm.context())?,
    })
}

/// A call that moves `len` elements of a buffer as bytes.
fn moving<T>(kind: Kind, len: usize) -> Call {
    Call {
        kind,
        count: len * size_of::<T>(),
        data_type: ncclDataType_t::ncclUint8,
    }
}

fn apart<'a, T>(send: Option<HipView<'a, T>>, recv: Option<HipViewMut<'a, T>>) -> Buffers<'a> {
    Buffers::Apart {
        send: send.map(bytes),
        recv: recv.map(bytes_mut),
    }
}

/// The two sides start so many elements into `buffer`.
fn in_place<T>(buffer: HipViewMut<'_, T>, send_at: usize, recv_at: usize) -> Buffers<'_> {
    let offsets = [send_at, recv_at].map(|at| at * size_of::<T>());
    Buffers::InPlace(bytes_mut(buffer), offsets)
}

fn bytes<T>(view: HipView<'_, T>) -> HipView<'_, u8> {
    view.transmute(view.num_bytes())
        .expect("bytes need no alignment")
}

fn bytes_mut<T>(view: HipViewMut<'_, T>) -> HipViewMut<'_, u8> {
    let len = view.num_bytes();
    view.into_transmuted(len).expect("bytes need no alignment")
}

/// The buffer that only the root uses: there it is required, and elsewhere left out.
fn at_root<B>(comm: &Comm, root: usize, name: &str, buffer: Option<B>) -> Result<Option<B>> {
    comm.place.check_rank(root)?;
    match buffer {
        _ if comm.rank() != root => Ok(None),
        None => Err(Error::invalid(format!(
            "rank {root} is the root, so it needs {name}"
        ))),
        buffer => Ok(buffer),
    }
}

fn check_length(buffer: &'static str, len: usize, needed: usize) -> Result<()> {
    if len == needed {
        Ok(())
    } else {
        Err(Error::WrongLength {
            buffer,
            len,
            needed,
        })
    }
}

/// Checks that the buffer is one block for each rank.
fn check_blocks(comm: &Comm, buffer: &'static str, len: usize, block: usize) -> Result<()> {
    check_length(buffer, len, block.saturating_mul(comm.world_size()))
}

fn check_total(buffer: &'static str, len: usize, lens: &[usize]) -> Result<()> {
    let total = lens.iter().copied().try_fold(0, usize::checked_add);
    let overflow = || Error::invalid(format!("the length that {buffer} would need overflows"));
    check_length(buffer, len, total.ok_or_else(overflow)?)
}

/// The length of each rank's share of a buffer.
fn block_len(comm: &Comm, buffer: &str, len: usize) -> Result<usize> {
    let ranks = comm.world_size();
    if len.is_multiple_of(ranks) {
        return Ok(len / ranks);
    }
    Err(Error::invalid(format!(
        "{buffer} holds {len} elements, which {ranks} ranks cannot share evenly"
    )))
}
