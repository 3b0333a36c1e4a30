//! Streams raise and wait for the counters of a [board](super::board).

use std::sync::Arc;

use super::board::{Board, PAGE_BYTES};
use super::description::Description;
use super::handle::SharedHandle;
use crate::device::Context;
use crate::order::{Reach, Resource, Role, Use};
use crate::thread::{check_unrestricted, is_forked, relaxed, wait_until};
use crate::{DeviceAddress, HipStream, Result, result, sys};

/// A seat at a board whose page a device can reach.
pub(super) struct Signals {
    pub(super) board: Arc<Board>,
    /// Where the device sees the page.
    page: DeviceAddress,
    /// Keeps the page and the seat for our work. Each signal writes it, which puts them in order.
    resource: Arc<Resource>,
    /// Tells later imports that the program still has this one.
    _user: Arc<()>,
}

impl Signals {
    pub(super) fn create(context: Context, description: &Description) -> Result<Self> {
        context.deferred().relieve(context)?;
        let user = Arc::default();
        Self::register(context, Board::create(description, &user)?, user)
    }

    /// Joins the board of `handle`, if its description passes `check`.
    pub(super) fn join(
        context: Context,
        handle: SharedHandle,
        check: impl FnOnce(&Description) -> Result<()>,
    ) -> Result<Self> {
        context.deferred().relieve(context)?;
        // Nothing else would order the new import's work after that of a dropped one.
        for device in std::iter::once(context).chain(crate::HipContext::opened()) {
            if Board::is_lingering(handle) {
                device.deferred().collect(device)?;
            }
        }
        let user = Arc::default();
        let board = Board::join(handle, &user)?;
        check(board.description())?;
        Self::register(context, board, user)
    }

    fn register(context: Context, board: Board, user: Arc<()>) -> Result<Self> {
        context.bind_to_thread()?;
        let flags = sys::hipHostRegisterPortable | sys::hipHostRegisterMapped;
        // SAFETY: the page stays mapped until it has been unregistered.
        relaxed(|| unsafe { result::memory::register_host(board.address(), PAGE_BYTES, flags) })?;
        let board = Arc::new(board);
        let registered = board.clone();
        let resource = Resource::releasing(context, Reach::Owner, PAGE_BYTES, move || {
            // SAFETY: we registered it, and a resource is released only once it is unused.
            let outcome = unsafe { result::memory::unregister_host(registered.address()) };
            outcome.inspect_err(|_| std::mem::forget(registered))
        });
        // SAFETY: the page is registered.
        let page = unsafe { result::memory::host_device_pointer(board.address()) }?.into();
        Ok(Self {
            board,
            page,
            resource,
            _user: user,
        })
    }

    pub(super) fn context(&self) -> Context {
        self.resource.context
    }

    /// Announces what `stream` has queued so far, and all that conflicts with the use of `buffer`.
    pub(super) fn signal(&self, stream: &HipStream, buffer: Option<Use<'_>>) -> Result<()> {
        self.resource.check_reachable_from(stream.context())?;
        let uses = buffer
            .into_iter()
            .chain([self.resource.use_as(Role::Write)]);
        let slot = (stream.timeline).begin_uncaptured("signalling to another process", uses)?;
        // Another stream's signal must wait for this one, so it cannot open its slot before we close ours.
        self.board.announce(|promise| {
            let counter = self.page.byte_add(promise.offset()).raw();
            // SAFETY: the counter is in the page, which the slot has retained.
            relaxed(|| unsafe { result::sharing::write_value(slot.raw(), counter, promise.number) })
        })
    }

    /// Makes `stream`, and what conflicts with the use of `buffer`, wait for all that has been announced.
    pub(super) fn wait(&self, stream: &HipStream, buffer: Option<Use<'_>>) -> Result<()> {
        self.resource.check_reachable_from(stream.context())?;
        let uses = buffer.into_iter().chain([self.resource.use_as(Role::Keep)]);
        let mut slot = (stream.timeline).begin_uncaptured("waiting for another process", uses)?;
        let promises = self.board.outstanding()?;
        if !promises.is_empty() {
            slot.will_stall()?;
        }
        promises.into_iter().try_for_each(|promise| {
            let (raw, counter) = (slot.raw(), self.page.byte_add(promise.offset()).raw());
            // SAFETY: the counter is in the page, which the slot has retained.
            relaxed(|| unsafe { result::sharing::wait_for_at_least(raw, counter, promise.number) })
        })
    }

    /// Whether all that has been announced is done.
    pub(super) fn is_complete(&self) -> Result<bool> {
        // This is what reports a fault of our own device.
        self.context().bind_to_thread()?;
        Ok(self.board.outstanding()?.is_empty())
    }

    /// Blocks until all that has been announced so far is done.
    pub(super) fn synchronize(&self) -> Result<()> {
        check_unrestricted()?;
        let mut promises = self.board.outstanding()?;
        let mut outcome = Ok(());
        wait_until(|| {
            outcome = (self.context().bind_to_thread())
                .and_then(|()| self.board.drop_kept(&mut promises));
            outcome.is_err() || promises.is_empty()
        });
        outcome
    }
}

impl Drop for Signals {
    fn drop(&mut self) {
        if is_forked() {
            // The locks and the file are the parent's.
            std::mem::forget(self.board.clone());
        } else if self.board.is_exporter() {
            self.context().record_err(self.board.withdraw());
        }
    }
}
