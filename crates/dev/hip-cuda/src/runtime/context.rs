//! Starting the driver, and each thread's current device.

use std::cell::Cell;
use std::ffi::c_int;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use cudarc::driver::sys::{self as cu, CUcontext, CUctx_st};
use hip_sys::hipError_t;

use super::error::{Check, Result};

/// CUDA 13.0, whose functions these are.
const OLDEST_DRIVER: c_int = 13_000;

thread_local! {
    static CURRENT: Cell<Option<c_int>> = const { Cell::new(None) };
}

/// The primary context of each device, or null until it is first used.
pub(super) fn devices() -> Result<&'static [AtomicPtr<CUctx_st>]> {
    static DEVICES: OnceLock<Result<Vec<AtomicPtr<CUctx_st>>>> = OnceLock::new();
    let devices = DEVICES.get_or_init(|| {
        let (mut version, mut count) = (0, 0);
        // SAFETY: loading the driver asks nothing of us, and the outputs outlive the calls.
        unsafe {
            if !cu::is_culib_present() {
                return Err(hipError_t::hipErrorNoDevice);
            }
            cu::cuInit(0).check()?;
            cu::cuDriverGetVersion(&mut version).check()?;
            cu::cuDeviceGetCount(&mut count).check()?;
        }
        if version < OLDEST_DRIVER {
            return Err(hipError_t::hipErrorInsufficientDriver);
        }
        Ok((0..count).map(|_| AtomicPtr::default()).collect())
    });
    devices.as_deref().map_err(|error| *error)
}

pub(super) fn slot(device: c_int) -> Result<&'static AtomicPtr<CUctx_st>> {
    let devices = devices()?;
    let slot = usize::try_from(device).ok().and_then(|at| devices.get(at));
    slot.ok_or(hipError_t::hipErrorInvalidDevice)
}

pub(super) fn primary(device: c_int) -> Result<CUcontext> {
    let slot = slot(device)?;
    let mut context = slot.load(Ordering::Acquire);
    if context.is_null() {
        // SAFETY: the output outlives the call. Threads that race here get the same context.
        unsafe { cu::cuDevicePrimaryCtxRetain(&mut context, device) }.check()?;
        slot.store(context, Ordering::Release);
    }
    Ok(context)
}

pub(super) fn select(device: c_int) -> Result {
    let context = primary(device)?;
    let mut current = ptr::null_mut();
    // SAFETY: the output outlives the call, and a primary context is never released.
    unsafe {
        // Unlike HIP, CUDA takes twice as long to set as to tell.
        cu::cuCtxGetCurrent(&mut current).check()?;
        if current != context {
            cu::cuCtxSetCurrent(context).check()?;
        }
    }
    CURRENT.set(Some(device));
    Ok(())
}

pub(super) fn current() -> c_int {
    CURRENT.get().unwrap_or(0)
}

/// HIP's threads start on device 0, and CUDA's on none.
#[inline]
pub(crate) fn bind() -> Result {
    CURRENT.get().map_or_else(|| select(0), |_| Ok(()))
}

/// Tells the current context from every other, and from itself before a reset.
pub(crate) fn id() -> Result<u64> {
    let (context, mut id) = (primary(current())?, 0);
    // SAFETY: the context is live, and the output outlives the call.
    unsafe { cu::cuCtxGetId(context, &mut id) }.check()?;
    Ok(id)
}

/// Destroys all that the current device holds.
///
/// # Safety
///
/// Nothing of it may be used again.
pub(super) unsafe fn reset() -> Result {
    let device = current();
    // SAFETY: the caller's promise.
    unsafe { cu::cuDevicePrimaryCtxReset_v2(device) }.check()?;
    // Retaining it again is what brings it back.
    slot(device)?.store(ptr::null_mut(), Ordering::Release);
    select(device)
}
