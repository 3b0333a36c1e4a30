//! The operations of a communicator, each a group of its own.

use hip::{DevicePtr, DevicePtrMut, HipView, HipViewMut, Pod};

use crate::{Comm, Element, ReduceOp, Result, group};

/// The operations. Where a buffer is made of *blocks*, it has one for each rank, in the ranks' order
/// and all of one length.
#[expect(
    clippy::missing_errors_doc,
    reason = "the type lists the errors of every operation"
)]
impl Comm {
    /// Combines the ranks' `send`, element by element, into every rank's `recv` of the same length.
    pub fn all_reduce<T: Element>(
        &self,
        send: &impl DevicePtr<T>,
        recv: &mut impl DevicePtrMut<T>,
        op: ReduceOp,
    ) -> Result<()> {
        group(|group| group.all_reduce(self, send, recv, op))
    }

    /// Like [`all_reduce`](Self::all_reduce), with the result replacing the input.
    pub fn all_reduce_in_place<T: Element>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        op: ReduceOp,
    ) -> Result<()> {
        group(|group| group.all_reduce_in_place(self, buffer, op))
    }

    /// Copies the `send` of rank `root` to every rank's `recv` of the same length, the root's too.
    /// The other ranks' `send` is not used.
    pub fn broadcast<T: Pod>(
        &self,
        send: Option<HipView<'_, T>>,
        recv: &mut impl DevicePtrMut<T>,
        root: usize,
    ) -> Result<()> {
        group(|group| group.broadcast(self, send, recv, root))
    }

    /// Copies the `buffer` of rank `root` to that of every other rank.
    pub fn broadcast_in_place<T: Pod>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        root: usize,
    ) -> Result<()> {
        group(|group| group.broadcast_in_place(self, buffer, root))
    }

    /// Combines the ranks' `send`, element by element, into the `recv` of rank `root`, which has the
    /// same length. The other ranks' `recv` is not used.
    pub fn reduce<T: Element>(
        &self,
        send: &impl DevicePtr<T>,
        recv: Option<HipViewMut<'_, T>>,
        op: ReduceOp,
        root: usize,
    ) -> Result<()> {
        group(|group| group.reduce(self, send, recv, op, root))
    }

    /// Like [`reduce`](Self::reduce), with the result replacing the root's input. The other ranks'
    /// stays as it is.
    pub fn reduce_in_place<T: Element>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        op: ReduceOp,
        root: usize,
    ) -> Result<()> {
        group(|group| group.reduce_in_place(self, buffer, op, root))
    }

    /// Copies the `send` of rank *r* to block *r* of every rank's `recv`.
    pub fn all_gather<T: Pod>(
        &self,
        send: &impl DevicePtr<T>,
        recv: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        group(|group| group.all_gather(self, send, recv))
    }

    /// Like [`all_gather`](Self::all_gather), where each rank sends its own block of `buffer`.
    pub fn all_gather_in_place<T: Pod>(&self, buffer: &mut impl DevicePtrMut<T>) -> Result<()> {
        group(|group| group.all_gather_in_place(self, buffer))
    }

    /// Combines block *r* of the ranks' `send`, element by element, into the `recv` of rank *r*.
    pub fn reduce_scatter<T: Element>(
        &self,
        send: &impl DevicePtr<T>,
        recv: &mut impl DevicePtrMut<T>,
        op: ReduceOp,
    ) -> Result<()> {
        group(|group| group.reduce_scatter(self, send, recv, op))
    }

    /// Like [`reduce_scatter`](Self::reduce_scatter), with each rank's result replacing its own block
    /// of `buffer`. RCCL promises nothing about the other blocks.
    pub fn reduce_scatter_in_place<T: Element>(
        &self,
        buffer: &mut impl DevicePtrMut<T>,
        op: ReduceOp,
    ) -> Result<()> {
        group(|group| group.reduce_scatter_in_place(self, buffer, op))
    }

    /// Copies block *s* of the `send` of rank *r* to block *r* of the `recv` of rank *s*.
    pub fn all_to_all<T: Pod>(
        &self,
        send: &impl DevicePtr<T>,
        recv: &mut impl DevicePtrMut<T>,
    ) -> Result<()> {
        group(|group| group.all_to_all(self, send, recv))
    }

    /// Like [`all_to_all`](Self::all_to_all), with the result replacing the input. RCCL has no such
    /// operation, so this allocates a copy of `buffer` to send from.
    pub fn all_to_all_in_place<T: Pod>(&self, buffer: &mut impl DevicePtrMut<T>) -> Result<()> {
        group(|group| group.all_to_all_in_place(self, buffer))
    }

    /// Like [`all_to_all`](Self::all_to_all), with blocks of the given lengths, which add up to their
    /// buffer's. `send_lens[s]` on rank *r* must equal `recv_lens[r]` on rank *s*.
    #[doc(alias = "ncclAllToAllv")]
    pub fn all_to_all_uneven<T: Pod>(
        &self,
        send: &impl DevicePtr<T>,
        send_lens: &[usize],
        recv: &mut impl DevicePtrMut<T>,
        recv_lens: &[usize],
    ) -> Result<()> {
        group(|group| group.all_to_all_uneven(self, send, send_lens, recv, recv_lens))
    }

    /// Sends `send` to rank `peer`, which must [receive](Self::recv) as many bytes.
    ///
    /// It holds up the stream until then. So two ranks that send to each other must each put their
    /// send and their receive in one [`group`].
    pub fn send<T: Pod>(&self, send: &impl DevicePtr<T>, peer: usize) -> Result<()> {
        group(|group| group.send(self, send, peer))
    }

    /// Fills `recv` with what rank `peer` [sends](Self::send) next.
    pub fn recv<T: Pod>(&self, recv: &mut impl DevicePtrMut<T>, peer: usize) -> Result<()> {
        group(|group| group.recv(self, recv, peer))
    }
}
