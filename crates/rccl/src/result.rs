//! The C functions that this crate uses, returning [`Result`].
//!
//! Nothing here checks a count, orders work or takes a lock; see
//! [`Comm::lock`](crate::Comm::lock) for that. [`check`] serves any other function of [`sys`].

use std::env;
use std::ffi::{CStr, c_int, c_void};

use crate::sys::{
    self, LoadError, hipStream_t, ncclComm_t, ncclConfig_t, ncclDataType_t, ncclRedOp_t,
    ncclResult_t, ncclUniqueId,
};
use crate::{Error, Result, faults};

hip::c_functions! {
    safe:
    /// It gives major × 10,000 + minor × 100 + patch.
    fn get_version() -> (version: c_int) = ncclGetVersion;
    fn get_unique_id() -> (id: ncclUniqueId) = ncclGetUniqueId;
}

hip::c_functions! {
    unsafe "Every pointer and handle must be valid as the C function requires, for as long as any work \
            that it starts uses them. No other thread may be using the communicator. No safe call of this \
            crate may be made while this thread has a group open.":
    fn group_start() = ncclGroupStart;
    fn group_end() = ncclGroupEnd;
    fn comm_init_rank_config(
        comm: *mut ncclComm_t, world_size: c_int, id: ncclUniqueId, rank: c_int,
        config: *mut ncclConfig_t,
    ) = ncclCommInitRankConfig;
    fn comm_split(
        comm: ncclComm_t, color: c_int, key: c_int, child: *mut ncclComm_t,
        config: *mut ncclConfig_t,
    ) = ncclCommSplit;
    fn comm_count(comm: ncclComm_t) -> (count: c_int) = ncclCommCount;
    fn comm_user_rank(comm: ncclComm_t) -> (rank: c_int) = ncclCommUserRank;
    fn comm_abort(comm: ncclComm_t) = ncclCommAbort;
    fn comm_destroy(comm: ncclComm_t) = ncclCommDestroy;
    fn all_reduce(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        op: ncclRedOp_t, comm: ncclComm_t, stream: hipStream_t,
    ) = ncclAllReduce;
    fn broadcast(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        root: c_int, comm: ncclComm_t, stream: hipStream_t,
    ) = ncclBroadcast;
    fn reduce(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        op: ncclRedOp_t, root: c_int, comm: ncclComm_t, stream: hipStream_t,
    ) = ncclReduce;
    fn all_gather(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        comm: ncclComm_t, stream: hipStream_t,
    ) = ncclAllGather;
    fn reduce_scatter(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        op: ncclRedOp_t, comm: ncclComm_t, stream: hipStream_t,
    ) = ncclReduceScatter;
    fn all_to_all(
        send: *const c_void, recv: *mut c_void, count: usize, data_type: ncclDataType_t,
        comm: ncclComm_t, stream: hipStream_t,
    ) = ncclAllToAll;
    fn send(
        send: *const c_void, count: usize, data_type: ncclDataType_t, peer: c_int,
        comm: ncclComm_t, stream: hipStream_t,
    ) = ncclSend;
    fn recv(
        recv: *mut c_void, count: usize, data_type: ncclDataType_t, peer: c_int,
        comm: ncclComm_t, stream: hipStream_t,
    ) = ncclRecv;
}

/// Whether RCCL has finished the last call on `comm`, by
/// [`ncclCommGetAsyncError`](sys::ncclCommGetAsyncError).
///
/// # Errors
///
/// The communicator's asynchronous error.
///
/// # Safety
///
/// The communicator must be alive, and no other thread may be using it.
pub unsafe fn comm_is_ready(comm: ncclComm_t) -> Result<bool> {
    const CALL: &str = "ncclCommGetAsyncError";
    let mut state = ncclResult_t::ncclSuccess;
    // SAFETY: the caller has sole use of a live communicator, and the output outlives the call.
    let status = unsafe { sys::ncclCommGetAsyncError(comm, &mut state) };
    check(CALL, status)?;
    check(CALL, Ok(state)).map(|()| state == ncclResult_t::ncclSuccess)
}

/// Turns what the C function named `call` returned into a [`Result`].
///
/// "In progress" counts as success: RCCL goes on with the call until [`comm_is_ready`]. After a
/// failure it clears HIP's last error.
///
/// # Errors
///
/// For any other status.
#[inline]
pub fn check(call: &'static str, status: Result<ncclResult_t, LoadError>) -> Result<()> {
    match status? {
        ncclResult_t::ncclSuccess | ncclResult_t::ncclInProgress => Ok(()),
        status => Err(explain(call, status).or_hips(call)),
    }
}

#[cold]
fn explain(call: &'static str, status: ncclResult_t) -> Error {
    if status == ncclResult_t::ncclRemoteError {
        return Error::PeerLost { call };
    }
    // SAFETY: accepts any code.
    let mut description = match unsafe { sys::ncclGetErrorString(status) } {
        // SAFETY: RCCL returns a static, NUL-terminated string.
        Ok(text) if !text.is_null() => unsafe { CStr::from_ptr(text) }.to_string_lossy().into(),
        _ => String::from("unknown error"),
    };
    if let Some(warning) = latest_warning() {
        description = format!("{description}; RCCL's latest warning is \"{warning}\"");
    }
    if status == ncclResult_t::ncclSystemError && may_refuse_firmware(call) {
        description += "; on this GPU, RCCL does not start with old firmware unless the program is started with HSA_NO_SCRATCH_RECLAIM=1";
    }
    Error::Call {
        call,
        status,
        description,
    }
}

/// Whether `call` can have failed as [`faults::OLD_FIRMWARE`] describes.
fn may_refuse_firmware(call: &str) -> bool {
    (call == "ncclGetUniqueId" || call.starts_with("ncclCommInit"))
        && faults::OLD_FIRMWARE.is_present()
        && env::var_os("HSA_NO_SCRATCH_RECLAIM").is_none_or(|value| value != "1")
        && hip::result::device::properties(0).is_ok_and(|device| {
            let target = device.gcnArchName.map(|byte| byte as u8);
            target.starts_with(b"gfx942") || target.starts_with(b"gfx950")
        })
}

fn latest_warning() -> Option<String> {
    // SAFETY: the text is the process's, so it needs no communicator.
    let text = unsafe { sys::ncclGetLastError(sys::NCCL_COMM_NULL) }.ok()?;
    if text.is_null() {
        return None;
    }
    // RCCL's threads may be rewriting it, so no reference to it is made.
    // SAFETY: it is a static buffer whose last byte is always zero.
    let bytes = (0..).map(|at| unsafe { text.cast::<u8>().add(at).read_volatile() });
    let bytes: Vec<u8> = bytes.take_while(|&byte| byte != 0).collect();
    (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).trim().to_owned())
}
