//! The machine that we present: one CPU, the GPUs, and their memory pools.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fmt, iter};

use crate::config::Config;
use crate::status::{Result, Status};

/// Bytes of LDS that a workgroup can have.
pub(crate) const GROUP_SEGMENT_SIZE: u64 = 64 << 10;

static MACHINE: OnceLock<Machine> = OnceLock::new();

#[derive(Debug)]
pub(crate) struct Machine {
    pub(crate) config: Config,
    memory_used: Vec<AtomicU64>,
}

/// The machine, once `hsa_init` has made it. It stays for good, as HIP calls in after `main`.
pub(crate) fn machine() -> Result<&'static Machine> {
    MACHINE.get().ok_or(Status::NOT_INITIALIZED)
}

impl Machine {
    pub(crate) fn start() -> Result<&'static Self> {
        machine().or_else(|_| {
            let config = Config::from_env().map_err(|error| {
                crate::report(error);
                Status::ERROR
            })?;
            Ok(MACHINE.get_or_init(|| Self {
                memory_used: (0..config.devices).map(|_| AtomicU64::new(0)).collect(),
                config,
            }))
        })
    }

    pub(crate) fn agents(&self) -> impl Iterator<Item = Agent> {
        iter::once(Agent::Cpu).chain((0..self.config.devices).map(|index| Agent::Gpu(Gpu(index))))
    }

    pub(crate) fn free_memory(&self, gpu: Gpu) -> u64 {
        self.config.memory - self.memory_used[gpu.index()].load(Ordering::Relaxed)
    }

    /// Takes `size` bytes of the memory of `owner`. The host's is limited only by the host.
    pub(crate) fn charge(&'static self, owner: Agent, size: u64) -> Result<Option<Charge>> {
        let Agent::Gpu(gpu) = owner else {
            return Ok(None);
        };
        let used = &self.memory_used[gpu.index()];
        let add = |used: u64| used.checked_add(size).filter(|&n| n <= self.config.memory);
        match used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add) {
            Ok(_) => Ok(Some(Charge { used, size })),
            Err(_) => Err(Status::OUT_OF_RESOURCES),
        }
    }
}

/// Device memory that counts as used until this is dropped.
#[derive(Debug)]
pub(crate) struct Charge {
    used: &'static AtomicU64,
    size: u64,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.used.fetch_sub(self.size, Ordering::Relaxed);
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Gpu(u8);

impl Gpu {
    pub(crate) fn index(self) -> usize {
        self.0.into()
    }

    /// Bus, device and function on our imaginary PCI bus.
    pub(crate) fn pci_id(self) -> u32 {
        (u32::from(self.0) + 1) << 8
    }
}

impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {}", self.0)
    }
}

/// A set of GPUs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct GpuSet(u64);

impl GpuSet {
    pub(crate) const ALL: Self = Self(u64::MAX);

    pub(crate) fn contains(self, gpu: Gpu) -> bool {
        self.0 >> gpu.0 & 1 == 1
    }

    pub(crate) fn set(&mut self, gpu: Gpu, member: bool) {
        self.0 = self.0 & !(1 << gpu.0) | u64::from(member) << gpu.0;
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Agent {
    Cpu,
    Gpu(Gpu),
}

/// `hsa_agent_t`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct AgentHandle(pub(crate) u64);

impl AgentHandle {
    pub(crate) fn get(self) -> Result<Agent> {
        let mut agents = machine()?.agents();
        agents
            .find(|agent| agent.handle() == self)
            .ok_or(Status::INVALID_AGENT)
    }

    pub(crate) fn gpu(self) -> Result<Gpu> {
        self.get()?.gpu().ok_or(Status::INVALID_AGENT)
    }
}

impl Agent {
    pub(crate) fn gpu(self) -> Option<Gpu> {
        match self {
            Self::Cpu => None,
            Self::Gpu(gpu) => Some(gpu),
        }
    }

    /// Its number in the kernel driver's topology.
    pub(crate) fn node(self) -> u32 {
        self.gpu().map_or(0, |gpu| u32::from(gpu.0) + 1)
    }

    pub(crate) fn handle(self) -> AgentHandle {
        AgentHandle(u64::from(self.node() + 1) << 8)
    }

    pub(crate) fn pools(self) -> impl Iterator<Item = Pool> {
        use PoolKind::{Coarse, ExtendedFine, Fine, Group, Kernarg};
        let kinds = match self {
            Self::Cpu => [Fine, Kernarg, ExtendedFine, Coarse],
            Self::Gpu(_) => [Coarse, Fine, ExtendedFine, Group],
        };
        kinds
            .into_iter()
            .map(move |kind| Pool { owner: self, kind })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Pool {
    pub(crate) owner: Agent,
    pub(crate) kind: PoolKind,
}

/// All memory is coherent here; the kinds differ in what they claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum PoolKind {
    Coarse,
    Fine,
    ExtendedFine,
    Kernarg,
    /// LDS, which only has a size.
    Group,
}

/// `hsa_amd_memory_pool_t`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct PoolHandle(u64);

impl PoolHandle {
    pub(crate) fn get(self) -> Result<Pool> {
        let mut pools = machine()?.agents().flat_map(Agent::pools);
        pools
            .find(|pool| pool.handle() == self)
            .ok_or(Status::INVALID_MEMORY_POOL)
    }
}

impl Pool {
    pub(crate) fn handle(self) -> PoolHandle {
        PoolHandle(self.owner.handle().0 + 1 + self.kind as u64)
    }

    /// Its `hsa_amd_memory_pool_global_flag_t`.
    pub(crate) fn global_flags(self) -> u32 {
        const KERNARG: u32 = 1;
        const FINE: u32 = 2;
        match self.kind {
            PoolKind::Group => 0,
            PoolKind::Fine => FINE,
            PoolKind::Kernarg => FINE | KERNARG,
            PoolKind::Coarse => 4,
            PoolKind::ExtendedFine => 8,
        }
    }
}
