//! Queues, and copies beside them.

use std::sync::atomic::Ordering::SeqCst;
use std::thread;
use std::time::Duration;

use super::agent::COPY_ENGINES;
use super::{Array, Out, UserData, call};
use crate::queue::copy::{self, Rows};
use crate::queue::{self, Descriptor};
use crate::signal::SignalHandle;
use crate::status::Status;
use crate::topology::AgentHandle;

const FULL_RING_NAP: Duration = Duration::from_millis(1);

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_create(
    agent: AgentHandle,
    size: u32,
    kind: u32,
    on_error: Option<extern "C" fn(Status, u64, UserData)>,
    data: UserData,
    _private_segment_size: u32,
    _group_segment_size: u32,
    queue: Out<u64>,
) -> Status {
    let on_error = Box::new(move |status, queue| {
        if let Some(on_error) = on_error {
            on_error(status, queue, data);
        }
    });
    call(|| queue.set(queue::create(agent.gpu()?, kind, size, on_error)?))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_destroy(queue: u64) -> Status {
    call(|| queue::destroy(queue))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_add_write_index_screlease(queue: &Descriptor, count: u64) -> u64 {
    queue.write_index.fetch_add(count, SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_write_index_relaxed(queue: &Descriptor) -> u64 {
    queue.write_index.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_relaxed(queue: &Descriptor) -> u64 {
    queue.read_index.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_queue_load_read_index_scacquire(queue: &Descriptor) -> u64 {
    // HIP spins on this while the ring is full, on a core that emptying it needs.
    if queue.is_full() {
        thread::sleep(FULL_RING_NAP);
    }
    queue.read_index.load(SeqCst)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_copy_engine_status(
    _to: AgentHandle,
    _from: AgentHandle,
    free: Out<u32>,
) -> Status {
    call(|| free.set((1 << COPY_ENGINES) - 1))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_get_preferred_copy_engine(
    to: AgentHandle,
    from: AgentHandle,
    preferred: Out<u32>,
) -> Status {
    hsa_amd_memory_copy_engine_status(to, from, preferred)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy(
    to: u64,
    _to_agent: AgentHandle,
    from: u64,
    _from_agent: AgentHandle,
    len: u64,
    count: u32,
    after: Array<SignalHandle>,
    done: SignalHandle,
) -> Status {
    // SAFETY: `count` is its length.
    let after = unsafe { after.get(count as usize) };
    call(|| {
        copy::copy(
            Rows::single(to),
            Rows::single(from),
            [len, 1, 1],
            after,
            done,
        )
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy_on_engine(
    to: u64,
    to_agent: AgentHandle,
    from: u64,
    from_agent: AgentHandle,
    len: u64,
    count: u32,
    after: Array<SignalHandle>,
    done: SignalHandle,
    _engine: u32,
    _force_engine: bool,
) -> Status {
    hsa_amd_memory_async_copy(to, to_agent, from, from_agent, len, count, after, done)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_memory_async_copy_rect(
    to: &[u64; 3],
    to_origin: &[u32; 3],
    from: &[u64; 3],
    from_origin: &[u32; 3],
    size: &[u32; 3],
    _agent: AgentHandle,
    _direction: u32,
    count: u32,
    after: Array<SignalHandle>,
    done: SignalHandle,
) -> Status {
    let rows = |&[start, pitch, slice]: &[u64; 3], origin: &[u32; 3]| {
        let whole = Rows {
            start,
            pitch,
            slice,
        };
        let start = start.saturating_add(whole.offset(origin.map(u64::from)));
        Rows { start, ..whole }
    };
    let (to, from) = (rows(to, to_origin), rows(from, from_origin));
    // SAFETY: `count` is its length.
    let after = unsafe { after.get(count as usize) };
    call(|| copy::copy(to, from, size.map(u64::from), after, done))
}
