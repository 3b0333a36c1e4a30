//! Pools, allocations and locked host memory.

use std::ffi::c_void;
use std::ptr;

use super::{Array, Attribute, Fd, Out, UserData, Visitor, call, unknown_attribute, visit};
use crate::memory::sharing::{self, Ticket};
use crate::memory::{self, Kind, PAGE, host, reservation};
use crate::status::Status;
use crate::topology::{
    Agent, AgentHandle, GROUP_SEGMENT_SIZE, Pool, PoolHandle, PoolKind, machine,
};

const SEGMENT: u32 = 0;
const GLOBAL_FLAGS: u32 = 1;
const SIZE: u32 = 2;
const ALLOC_ALLOWED: u32 = 5;
const ALLOC_GRANULE: u32 = 6;
const ALLOC_ALIGNMENT: u32 = 7;
const ACCESSIBLE_BY_ALL: u32 = 15;
const ALLOC_MAX_SIZE: u32 = 16;
const LOCATION: u32 = 17;
const ALLOC_RECOMMENDED_GRANULE: u32 = 18;

const ACCESS: u32 = 0;
const NUM_LINK_HOPS: u32 = 1;
const LINK_INFO: u32 = 2;

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_iterate_memory_pools(
    agent: AgentHandle,
    visitor: Visitor<PoolHandle>,
    data: UserData,
) -> Status {
    call(|| visit(agent.get()?.pools().map(Pool::handle), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_get_info(
    pool: PoolHandle,
    attribute: u32,
    value: Attribute,
) -> Status {
    const GLOBAL_SEGMENT: u32 = 0;
    const GROUP_SEGMENT: u32 = 3;
    call(|| {
        let pool = pool.get()?;
        let (on_host, global) = (pool.owner == Agent::Cpu, pool.kind != PoolKind::Group);
        match attribute {
            SEGMENT => value.set(if global {
                GLOBAL_SEGMENT
            } else {
                GROUP_SEGMENT
            }),
            GLOBAL_FLAGS => value.set(pool.global_flags()),
            SIZE | ALLOC_MAX_SIZE if on_host => value.set(host::total_memory()),
            SIZE | ALLOC_MAX_SIZE if global => value.set(machine()?.config.memory),
            SIZE | ALLOC_MAX_SIZE => value.set(GROUP_SEGMENT_SIZE),
            ALLOC_ALLOWED => value.set(global),
            ALLOC_GRANULE | ALLOC_ALIGNMENT | ALLOC_RECOMMENDED_GRANULE => value.set(PAGE),
            ACCESSIBLE_BY_ALL => value.set(on_host),
            LOCATION => value.set(u32::from(!on_host)),
            _ => unknown_attribute("a memory pool", attribute),
        }
    })
}

/// `hsa_amd_memory_pool_link_info_t`.
#[repr(C)]
struct Link {
    latency: [u32; 2],
    bandwidth: [u32; 2],
    /// Device `printf` needs both 32- and 64-bit atomics.
    atomics: [bool; 2],
    coherent: bool,
    kind: u32,
    numa_distance: u32,
}

pub(super) const PCIE_DISTANCE: u32 = 20;
const PCIE: Link = Link {
    latency: [0; 2],
    bandwidth: [0; 2],
    atomics: [true; 2],
    coherent: false,
    kind: 2,
    numa_distance: PCIE_DISTANCE,
};

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agent_memory_pool_get_info(
    agent: AgentHandle,
    pool: PoolHandle,
    attribute: u32,
    value: Attribute,
) -> Status {
    const NEVER: u32 = 0;
    const BY_DEFAULT: u32 = 1;
    const ON_REQUEST: u32 = 2;
    call(|| {
        let (agent, pool) = (agent.get()?, pool.get()?);
        match attribute {
            ACCESS if agent == pool.owner => value.set(BY_DEFAULT),
            // Without a window onto device memory, HIP copies in stream order and never by CPU.
            ACCESS if agent == Agent::Cpu || pool.kind == PoolKind::Group => value.set(NEVER),
            ACCESS => value.set(ON_REQUEST),
            NUM_LINK_HOPS => value.set(u32::from(agent != pool.owner)),
            LINK_INFO if agent == pool.owner => Ok(()),
            LINK_INFO => value.set(PCIE),
            _ => unknown_attribute("a link", attribute),
        }
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_allocate(
    pool: PoolHandle,
    len: u64,
    _flags: u32,
    address: Out<u64>,
) -> Status {
    call(|| address.set(memory::allocate(pool.get()?, len)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_pool_free(address: u64) -> Status {
    call(|| match address {
        0 => Ok(()),
        _ => memory::remove(address, |kind| matches!(kind, Kind::Pool(_))),
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_agents_allow_access(
    count: u32,
    agents: Array<AgentHandle>,
    _flags: *const u32,
    address: u64,
) -> Status {
    // SAFETY: `count` is its length.
    let agents = unsafe { agents.get(count as usize) };
    call(|| {
        agents.iter().try_for_each(|agent| match agent.get()? {
            Agent::Gpu(gpu) => memory::allow_access(address, gpu),
            Agent::Cpu => Ok(()),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_lock_to_pool(
    start: u64,
    len: u64,
    _agents: Array<AgentHandle>,
    _count: i32,
    _pool: PoolHandle,
    _flags: u32,
    device_address: Out<u64>,
) -> Status {
    call(|| host::lock(start, len).and_then(|()| device_address.set(start)))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_unlock(start: u64) -> Status {
    call(|| host::unlock(start))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_memory_copy(to: *mut u8, from: *const u8, len: usize) -> Status {
    if to.is_null() || from.is_null() {
        return Status::INVALID_ARGUMENT;
    }
    if let Some(shadow) = memory::resolve(to as u64, None)
        .as_ref()
        .and_then(memory::Extent::shadow)
    {
        shadow.assume_written();
    }
    // SAFETY: the caller vouches for both ranges, and the host can reach all memory.
    unsafe { ptr::copy(from, to, len) };
    Status::SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_interop_map_buffer(
    _count: u32,
    first_agent: &AgentHandle,
    file: Fd,
    _flags: u32,
    len: Out<u64>,
    address: Out<u64>,
    metadata_len: Out<usize>,
    metadata: Out<*const c_void>,
) -> Status {
    call(|| {
        let buffer = memory::import(&file.duplicate()?, first_agent.gpu()?)?;
        metadata_len.set_if_wanted(0);
        metadata.set_if_wanted(ptr::null());
        len.set(buffer.len).and(address.set(buffer.start))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_interop_unmap_buffer(address: u64) -> Status {
    call(|| memory::remove(address, |kind| matches!(kind, Kind::Imported(_))))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_create(address: u64, _len: u64, ticket: Out<Ticket>) -> Status {
    call(|| ticket.set(sharing::export(address)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_attach(
    ticket: &Ticket,
    _len: u64,
    count: u32,
    agents: Array<AgentHandle>,
    address: Out<u64>,
) -> Status {
    // SAFETY: `count` is its length.
    let agents = unsafe { agents.get(count as usize) };
    call(|| {
        let chosen = |agent: &Agent| agents.is_empty() || agents.contains(&agent.handle());
        let gpus = Vec::from_iter(machine()?.agents().filter(chosen).filter_map(Agent::gpu));
        address.set(sharing::attach(ticket, &gpus)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_ipc_memory_detach(address: u64) -> Status {
    hsa_amd_interop_unmap_buffer(address)
}

/// `hsa_amd_pointer_info_t`, after the size with which it begins.
#[derive(Default)]
#[repr(C, packed(4))]
struct PointerInfo {
    kind: u32,
    device_start: u64,
    host_start: u64,
    len: u64,
    user_data: u64,
    owner: AgentHandle,
    global_flags: u32,
    registered: u32,
}

impl PointerInfo {
    fn of(address: u64) -> Option<Self> {
        const ALLOCATED: u32 = 1;
        const LOCKED: u32 = 2;
        const GRAPHICS: u32 = 3;
        const RESERVED: u32 = 5;
        const MAPPED: u32 = 6;
        let coarse = |owner| Pool {
            owner,
            kind: PoolKind::Coarse,
        };
        let host = Pool {
            owner: Agent::Cpu,
            kind: PoolKind::Fine,
        };

        let (kind, start, len, pool) = if let Some(found) = memory::find(address) {
            let (kind, pool) = match found.kind {
                Kind::Pool(pool) => (ALLOCATED, pool),
                Kind::Code(gpu, _) => (ALLOCATED, coarse(Agent::Gpu(gpu))),
                Kind::Imported(gpu) => (GRAPHICS, coarse(Agent::Gpu(gpu))),
                Kind::Runtime => (ALLOCATED, host),
            };
            (kind, found.start, found.len, Some(pool))
        } else if let Some(window) = reservation::window(address) {
            (MAPPED, window.start, window.len, window.memory.pool)
        } else if let Some(range) = host::find_locked(address) {
            (LOCKED, range.start, range.end - range.start, Some(host))
        } else {
            let (start, len) = reservation::find(address)?;
            (RESERVED, start, len, None)
        };
        let on_host = pool.is_some_and(|pool| pool.owner == Agent::Cpu);
        Some(Self {
            kind,
            device_start: start,
            host_start: if on_host { start } else { 0 },
            len,
            user_data: 0,
            owner: pool.map(|pool| pool.owner.handle()).unwrap_or_default(),
            global_flags: pool.map_or(0, Pool::global_flags),
            registered: (kind != RESERVED).into(),
        })
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_pointer_info(
    address: u64,
    info: *mut u32,
    _allocate: *const c_void,
    agent_count: Out<u32>,
    agents: Out<*const AgentHandle>,
) -> Status {
    call(|| {
        // SAFETY: the caller vouches for the structure, which begins with its size.
        let size = unsafe { info.as_ref() }.ok_or(Status::INVALID_ARGUMENT)?;
        let len = (*size as usize)
            .saturating_sub(size_of::<u32>())
            .min(size_of::<PointerInfo>());
        let found = PointerInfo::of(address).unwrap_or_default();
        // SAFETY: both have `len` bytes there.
        unsafe { ptr::copy((&raw const found).cast::<u8>(), info.add(1).cast(), len) };
        agent_count.set_if_wanted(0);
        agents.set_if_wanted(ptr::null());
        Ok(())
    })
}
