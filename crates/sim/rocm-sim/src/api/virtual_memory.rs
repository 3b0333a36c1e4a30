//! Virtual memory management, on which `hipMemMap` and `hipMallocAsync` stand.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::os::fd::{IntoRawFd, RawFd};
use std::sync::Arc;

use super::{Array, Fd, Out, call};
use crate::memory::reservation::{self, Permission, Physical};
use crate::status::{Result, Status};
use crate::topology::{AgentHandle, PoolHandle};

/// `hsa_amd_vmem_alloc_handle_t`: a counted reference that the caller owns.
#[repr(transparent)]
struct Handle(*const Physical);

impl Handle {
    fn new(memory: Arc<Physical>) -> Self {
        Self(Arc::into_raw(memory))
    }

    fn get(&self) -> Result<ManuallyDrop<Arc<Physical>>> {
        // SAFETY: the caller vouches that it came from `new` and has not been released.
        let memory = (!self.0.is_null()).then(|| unsafe { Arc::from_raw(self.0) });
        memory
            .map(ManuallyDrop::new)
            .ok_or(Status::INVALID_ALLOCATION)
    }
}

fn export(file: &File) -> Result<RawFd> {
    Ok(file
        .try_clone()
        .map_err(|_| Status::OUT_OF_RESOURCES)?
        .into_raw_fd())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve(
    address: Out<u64>,
    len: u64,
    hint: u64,
    flags: u64,
) -> Status {
    hsa_amd_vmem_address_reserve_align(address, len, hint, 0, flags)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_reserve_align(
    address: Out<u64>,
    len: u64,
    hint: u64,
    alignment: u64,
    _flags: u64,
) -> Status {
    call(|| address.set(reservation::reserve(len, alignment, hint)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_address_free(address: u64, _len: u64) -> Status {
    call(|| reservation::free(address))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_create(
    pool: PoolHandle,
    len: u64,
    _kind: u32,
    _flags: u64,
    handle: Out<Handle>,
) -> Status {
    call(|| handle.set(Handle::new(Arc::new(Physical::new(pool.get()?, len)?))))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_handle_release(handle: Handle) -> Status {
    call(|| handle.get().map(ManuallyDrop::into_inner).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_retain_alloc_handle(handle: Out<Handle>, address: u64) -> Status {
    call(|| {
        let window = reservation::window(address).ok_or(Status::INVALID_ALLOCATION)?;
        handle.set(Handle::new(window.memory))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_map(
    address: u64,
    len: u64,
    offset: u64,
    handle: Handle,
    _flags: u64,
) -> Status {
    call(|| reservation::map(address, len, Arc::clone(&*handle.get()?), offset))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_unmap(address: u64, len: u64) -> Status {
    call(|| reservation::unmap(address, len))
}

/// `hsa_amd_memory_access_desc_t`.
#[repr(C)]
struct Grant {
    permission: Permission,
    agent: AgentHandle,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_set_access(
    address: u64,
    len: u64,
    grants: Array<Grant>,
    count: usize,
) -> Status {
    // SAFETY: `count` is its length.
    let grants = unsafe { grants.get(count) };
    call(|| {
        grants.iter().try_for_each(|grant| {
            reservation::set_permission(address, len, grant.agent.get()?, grant.permission)
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_get_access(
    address: u64,
    permission: Out<Permission>,
    agent: AgentHandle,
) -> Status {
    call(|| {
        let window = reservation::window(address).ok_or(Status::INVALID_ALLOCATION)?;
        permission.set(window.permission(agent.get()?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_export_shareable_handle(
    file: Out<RawFd>,
    handle: Handle,
    _flags: u64,
) -> Status {
    call(|| file.set(export(&handle.get()?.file)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_vmem_import_shareable_handle(file: Fd, handle: Out<Handle>) -> Status {
    call(|| handle.set(Handle::new(Arc::new(Physical::import(file.duplicate()?)?))))
}

/// Only mapped physical memory has a file behind it.
#[unsafe(no_mangle)]
extern "C" fn hsa_amd_portable_export_dmabuf(
    address: u64,
    _len: u64,
    file: Out<RawFd>,
    offset: Out<u64>,
) -> Status {
    call(|| {
        let window = reservation::window(address).ok_or(Status::NOT_SUPPORTED)?;
        offset.set(window.offset + (address - window.start))?;
        file.set(export(&window.memory.file)?)
    })
}
