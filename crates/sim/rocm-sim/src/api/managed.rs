//! Shared virtual memory, on which managed memory, advice and prefetching stand.

use super::{Array, call, unknown_attribute};
use crate::memory::attributes::{self, Access, Attributes};
use crate::memory::host;
use crate::queue::copy;
use crate::signal::SignalHandle;
use crate::status::{Result, Status};
use crate::topology::AgentHandle;

const GLOBAL_FLAG: u64 = 0;
const READ_ONLY: u64 = 1;
const PREFERRED_LOCATION: u64 = 4;
const PREFETCH_LOCATION: u64 = 5;
const READ_MOSTLY: u64 = 6;
const AGENT_ACCESSIBLE: u64 = 0x200;
const AGENT_ACCESSIBLE_IN_PLACE: u64 = 0x201;
const AGENT_NO_ACCESS: u64 = 0x202;
const ACCESS_QUERY: u64 = 0x203;

/// The `GLOBAL_FLAG` of a range whose pages differ.
const INDETERMINATE: u64 = 2;

/// `hsa_amd_svm_attribute_pair_t`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Pair {
    attribute: u64,
    value: u64,
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_set(
    start: u64,
    len: u64,
    pairs: Array<Pair>,
    count: usize,
) -> Status {
    // SAFETY: `count` is its length.
    let pairs = unsafe { pairs.get(count) };
    call(|| pairs.iter().try_for_each(|&pair| set(start, len, pair)))
}

fn set(start: u64, len: u64, Pair { attribute, value }: Pair) -> Result {
    let update = |change: &dyn Fn(&mut Attributes)| attributes::update(start, len, change);
    match attribute {
        GLOBAL_FLAG => update(&|pages| pages.coarse_grained = value != 0),
        READ_ONLY => update(&|pages| pages.read_only = value != 0),
        READ_MOSTLY => update(&|pages| pages.read_mostly = value != 0),
        PREFERRED_LOCATION => update(&|pages| pages.preferred_location = AgentHandle(value)),
        AGENT_ACCESSIBLE | AGENT_ACCESSIBLE_IN_PLACE => {
            let agent = AgentHandle(value).get()?;
            let in_place = attribute == AGENT_ACCESSIBLE_IN_PLACE;
            let access = if in_place {
                Access::InPlace
            } else {
                Access::Migrating
            };
            host::manage(start, len)?;
            update(&|pages| _ = pages.access.insert(agent, access));
        }
        AGENT_NO_ACCESS => {
            let agent = AgentHandle(value).get()?;
            update(&|pages| _ = pages.access.remove(&agent));
        }
        _ => return unknown_attribute("managed memory", attribute as u32),
    }
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_attributes_get(
    start: u64,
    len: u64,
    pairs: *mut Pair,
    count: usize,
) -> Status {
    // SAFETY: the caller vouches for `count` pairs.
    let mut pairs = (0..count).map(|index| unsafe { &mut *pairs.add(index) });
    call(|| pairs.try_for_each(|pair| get(start, len, pair)))
}

fn get(start: u64, len: u64, pair: &mut Pair) -> Result {
    let uniform = |read: fn(&Attributes) -> u64| attributes::uniform(start, len, read);
    pair.value = match pair.attribute {
        GLOBAL_FLAG => uniform(|pages| pages.coarse_grained.into()).unwrap_or(INDETERMINATE),
        READ_ONLY => uniform(|pages| pages.read_only.into()).unwrap_or(0),
        READ_MOSTLY => uniform(|pages| pages.read_mostly.into()).unwrap_or(0),
        PREFERRED_LOCATION => uniform(|pages| pages.preferred_location.0).unwrap_or(0),
        PREFETCH_LOCATION => uniform(|pages| pages.prefetch_location.0).unwrap_or(0),
        ACCESS_QUERY => {
            let agent = AgentHandle(pair.value).get()?;
            let access = attributes::uniform(start, len, |pages| pages.access.get(&agent).copied());
            pair.attribute = match access.flatten() {
                Some(Access::Migrating) => AGENT_ACCESSIBLE,
                Some(Access::InPlace) => AGENT_ACCESSIBLE_IN_PLACE,
                None => AGENT_NO_ACCESS,
            };
            pair.value
        }
        other => return unknown_attribute("managed memory", other as u32),
    };
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hsa_amd_svm_prefetch_async(
    start: u64,
    len: u64,
    agent: AgentHandle,
    count: u32,
    after: Array<SignalHandle>,
    done: SignalHandle,
) -> Status {
    // SAFETY: `count` is its length.
    let after = unsafe { after.get(count as usize) };
    call(|| {
        agent.get()?;
        attributes::update(start, len, |pages| pages.prefetch_location = agent);
        copy::schedule(after, done, |_| {})
    })
}
