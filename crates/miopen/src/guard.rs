//! The locked handle, from which every operation starts.

use std::ops::Deref;

use bytemuck::Pod;
use hip::HipSlice;
use hip::interop::{Locked, beside_captures};

use crate::element::is_f32;
use crate::handle::RawHandle;
use crate::sys::{miopenDataType_t, miopenHandle_t};
use crate::{Element, Error, Miopen, Result, faults};

/// Sole use of a handle, inside this crate.
pub(crate) struct Guard<'a>(Locked<'a, RawHandle>);

impl Miopen {
    pub(crate) fn guard(&self) -> Result<Guard<'_>> {
        Ok(Guard(self.handle.lock()?))
    }
}

impl Guard<'_> {
    /// Enlarges the handle's workspace if that has fewer than `bytes`.
    pub(crate) fn with_workspace(mut self, bytes: usize) -> Result<Self> {
        self.0.reserve_workspace(bytes).map(|()| self)
    }

    /// The device's processor, such as `gfx1201`.
    pub(crate) fn processor(&self) -> &str {
        self.context().target().processor()
    }

    /// Whether MIOpen's fast convolutions of `T` meet [`faults::FLUSHED_SUBNORMALS`], and the user minds.
    pub(crate) fn loses_subnormals<T: Element>(&self) -> bool {
        self.processor() == "gfx90a"
            && T::DATA_TYPE == miopenDataType_t::miopenHalf
            && !self.state().may_flush_subnormals
            && faults::FLUSHED_SUBNORMALS.is_present()
    }

    /// Memory that only kernels see, and write before they read.
    pub(crate) fn scratch<T: Pod>(&self, len: usize) -> Result<HipSlice<T>> {
        // SAFETY: no caller reads it on the host, or hands it to the user.
        Ok(unsafe { self.stream().alloc(len) }?)
    }

    /// Whether a kernel of MIOpen's would now go into a graph that replays it wrongly.
    pub(crate) fn would_replay_wrongly(&self) -> bool {
        faults::UNEVEN_GRID_REPLAYS.is_present() && self.stream().is_capturing()
    }

    /// Whether MIOpen's element-wise kernels are right for `T` now, whatever they compute.
    pub(crate) fn suits_miopen<T: Element>(&self) -> bool {
        (is_f32::<T>() || !faults::HALF_ARITHMETIC.is_present()) && !self.would_replay_wrongly()
    }

    /// Fails if work on the handle would be captured. The error names `operation`.
    pub(crate) fn refuse_capture(&self, operation: &'static str) -> Result<()> {
        let mut work = self.work();
        work.not_capturable(operation);
        work.submit(|_| Ok(()))
    }

    /// Fails if rocBLAS, which does MIOpen's matrix products, would abort on loading its kernels.
    pub(crate) fn check_blas(&self) -> Result<()> {
        if !self.state().has_blas_kernels.get() {
            rocblas::check_kernels(self.context()).map_err(Error::from_rocblas)?;
            self.state().has_blas_kernels.set(true);
        }
        Ok(())
    }

    /// Makes calls that queue no work, but may load kernels.
    pub(crate) fn set_up<R>(&self, call: impl FnOnce(miopenHandle_t) -> Result<R>) -> Result<R> {
        self.make_room_for_kernels()?;
        beside_captures(self.context(), || call(self.raw()))
    }
}

impl<'a> Deref for Guard<'a> {
    type Target = Locked<'a, RawHandle>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}
