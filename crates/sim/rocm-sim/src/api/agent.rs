//! What the CPU and the GPUs say of themselves.

use std::sync::atomic::AtomicU32;

use rocm_sim_isa::{Arch, CLOCK_HZ};

use super::{Attribute, UserData, Visitor, call, unknown_attribute, visit};
use crate::processor::Processor;
use crate::status::{Result, Status};
use crate::topology::{Agent, AgentHandle, Gpu, machine};
use crate::{clock, queue};

const NAME: u32 = 0;
const VENDOR_NAME: u32 = 1;
const FEATURE: u32 = 2;
const PROFILE: u32 = 4;
const WAVEFRONT_SIZE: u32 = 6;
const WORKGROUP_MAX_DIM: u32 = 7;
const WORKGROUP_MAX_SIZE: u32 = 8;
const GRID_MAX_DIM: u32 = 9;
const GRID_MAX_SIZE: u32 = 10;
const QUEUE_MIN_SIZE: u32 = 13;
const QUEUE_MAX_SIZE: u32 = 14;
const NODE: u32 = 16;
const DEVICE: u32 = 17;
const CACHE_SIZE: u32 = 18;
const ISA: u32 = 19;
const EXTENSIONS: u32 = 20;
const VERSION_MAJOR: u32 = 21;
const VERSION_MINOR: u32 = 22;
const IMAGE_1D_MAX_ELEMENTS: u32 = 0x3000;
const IMAGE_1DB_MAX_ELEMENTS: u32 = 0x3002;
const IMAGE_2D_MAX_ELEMENTS: u32 = 0x3003;
const IMAGE_2DADEPTH_MAX_ELEMENTS: u32 = 0x3006;
const IMAGE_3D_MAX_ELEMENTS: u32 = 0x3007;
const IMAGE_ARRAY_MAX_LAYERS: u32 = 0x3008;
const MAX_SAMPLER_HANDLERS: u32 = 0x300b;
const CHIP_ID: u32 = 0xa000;
const CACHELINE_SIZE: u32 = 0xa001;
const COMPUTE_UNIT_COUNT: u32 = 0xa002;
const MAX_CLOCK_FREQUENCY: u32 = 0xa003;
const DRIVER_NODE_ID: u32 = 0xa004;
const BDFID: u32 = 0xa006;
const MEMORY_WIDTH: u32 = 0xa007;
const MEMORY_MAX_FREQUENCY: u32 = 0xa008;
const PRODUCT_NAME: u32 = 0xa009;
const MAX_WAVES_PER_CU: u32 = 0xa00a;
const NUM_SIMDS_PER_CU: u32 = 0xa00b;
const NUM_SHADER_ENGINES: u32 = 0xa00c;
const NUM_SHADER_ARRAYS_PER_SE: u32 = 0xa00d;
const HDP_FLUSH: u32 = 0xa00e;
const DOMAIN: u32 = 0xa00f;
const COOPERATIVE_QUEUES: u32 = 0xa010;
const UUID: u32 = 0xa011;
const ASIC_REVISION: u32 = 0xa012;
const SVM_DIRECT_HOST_ACCESS: u32 = 0xa013;
const COOPERATIVE_COMPUTE_UNIT_COUNT: u32 = 0xa014;
const MEMORY_AVAIL: u32 = 0xa015;
const TIMESTAMP_FREQUENCY: u32 = 0xa016;
const NUM_SDMA_ENG: u32 = 0xa10a;
const NUM_SDMA_XGMI_ENG: u32 = 0xa10b;
const NUM_XCC: u32 = 0xa111;
const DRIVER_UID: u32 = 0xa112;
const NEAREST_CPU: u32 = 0xa113;
const MEMORY_PROPERTIES: u32 = 0xa114;
const AQL_EXTENSIONS: u32 = 0xa115;
const SCRATCH_LIMIT_MAX: u32 = 0xa116;
const SCRATCH_LIMIT_CURRENT: u32 = 0xa117;
const CLOCK_COUNTERS: u32 = 0xa118;

const ISA_NAME_LENGTH: u32 = 0;
const ISA_NAME: u32 = 1;

pub(super) const COPY_ENGINES: u32 = 2;
/// Its bit in the first byte of `EXTENSIONS`.
const IMAGE_EXTENSION: u8 = 1 << 1;
/// All GPUs have the same `hsa_isa_t`.
const THE_ISA: u64 = 1;
/// The registers to which HIP writes in order to flush the host data path.
static HDP_REGISTERS: [AtomicU32; 2] = [const { AtomicU32::new(0) }; 2];

#[unsafe(no_mangle)]
extern "C" fn hsa_iterate_agents(visitor: Visitor<AgentHandle>, data: UserData) -> Status {
    call(|| visit(machine()?.agents().map(Agent::handle), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_get_info(agent: AgentHandle, attribute: u32, value: Attribute) -> Status {
    call(|| match (agent.get()?, attribute) {
        (agent, DEVICE | FEATURE) => value.set(u32::from(agent != Agent::Cpu)),
        (agent, NODE | DRIVER_NODE_ID | DRIVER_UID) => value.set(agent.node()),
        (_, VERSION_MAJOR | VERSION_MINOR) => value.set(1u16),
        (Agent::Cpu, EXTENSIONS) => value.set([0u8; 128]),
        (_, NEAREST_CPU) => value.set(Agent::Cpu.handle()),
        (Agent::Cpu, NAME | PRODUCT_NAME | VENDOR_NAME) => value.set_text("CPU"),
        (Agent::Cpu, _) => unknown_attribute("the CPU", attribute),
        (Agent::Gpu(gpu), _) => gpu_attribute(gpu, attribute, value),
    })
}

pub(super) fn product_name(arch: Arch) -> String {
    format!("rocm-sim {arch} (simulated)")
}

fn gpu_attribute(gpu: Gpu, attribute: u32, value: Attribute) -> Result {
    let machine = machine()?;
    let arch = machine.config.arch;
    let processor = Processor::of(arch);
    match attribute {
        NAME => value.set_text(arch.name()),
        PRODUCT_NAME => value.set_text(&product_name(arch)),
        VENDOR_NAME => value.set_text("AMD"),
        UUID => value.set_text(&format!("GPU-{:016x}", gpu.index() + 1)),
        CHIP_ID => value.set(processor.chip_id),
        ISA => value.set(THE_ISA),
        BDFID => value.set(gpu.pci_id()),
        PROFILE | DOMAIN | ASIC_REVISION | NUM_SDMA_XGMI_ENG => value.set(0u32),
        MEMORY_PROPERTIES | AQL_EXTENSIONS => value.set([0u8; 8]),

        WAVEFRONT_SIZE => value.set(processor.wave_lanes),
        MAX_WAVES_PER_CU => value.set(32u32),
        WORKGROUP_MAX_DIM => value.set([1024u16; 3]),
        WORKGROUP_MAX_SIZE => value.set(1024u32),
        GRID_MAX_DIM => value.set([u32::MAX; 3]),
        GRID_MAX_SIZE => value.set(u32::MAX),
        COMPUTE_UNIT_COUNT | COOPERATIVE_COMPUTE_UNIT_COUNT => {
            value.set(machine.config.compute_units)
        }
        NUM_SIMDS_PER_CU => value.set(processor.simds_per_compute_unit),
        NUM_SHADER_ENGINES | NUM_SHADER_ARRAYS_PER_SE => value.set(1u32),
        NUM_XCC => value.set(processor.dies),
        QUEUE_MIN_SIZE => value.set(queue::MIN_SIZE),
        QUEUE_MAX_SIZE => value.set(queue::MAX_SIZE),
        COOPERATIVE_QUEUES => value.set(true),
        NUM_SDMA_ENG => value.set(COPY_ENGINES),

        MEMORY_AVAIL => value.set(machine.free_memory(gpu)),
        MEMORY_WIDTH => value.set(256u32),
        CACHE_SIZE => value.set::<[u32; 4]>([32 << 10, 4 << 20, 0, 0]),
        CACHELINE_SIZE => value.set(128u32),
        SCRATCH_LIMIT_MAX | SCRATCH_LIMIT_CURRENT => value.set(1u64 << 30),
        SVM_DIRECT_HOST_ACCESS => value.set(false),
        HDP_FLUSH => value.set(HDP_REGISTERS.each_ref().map(AtomicU32::as_ptr)),

        // Without the extension HIP has no alignment for `hipMallocPitch`. So we have it, with
        // room for no image.
        EXTENSIONS => value.set_bytes(&[&[IMAGE_EXTENSION][..], &[0; 127]].concat()),
        IMAGE_1D_MAX_ELEMENTS..=IMAGE_1DB_MAX_ELEMENTS => value.set(0u32),
        IMAGE_2D_MAX_ELEMENTS..=IMAGE_2DADEPTH_MAX_ELEMENTS => value.set([0u32; 2]),
        IMAGE_3D_MAX_ELEMENTS => value.set([0u32; 3]),
        IMAGE_ARRAY_MAX_LAYERS..=MAX_SAMPLER_HANDLERS => value.set(0u32),

        MAX_CLOCK_FREQUENCY | MEMORY_MAX_FREQUENCY => value.set((CLOCK_HZ / 1_000_000) as u32),
        TIMESTAMP_FREQUENCY => value.set(CLOCK_HZ),
        CLOCK_COUNTERS => {
            let (now, rate) = (clock::now(), clock::TICKS_PER_SECOND);
            value.set([now / (rate / CLOCK_HZ), now, now, rate])
        }
        _ => unknown_attribute("a GPU", attribute),
    }
}

#[unsafe(no_mangle)]
extern "C" fn hsa_agent_iterate_isas(
    agent: AgentHandle,
    visitor: Visitor<u64>,
    data: UserData,
) -> Status {
    call(|| visit(agent.get()?.gpu().map(|_| THE_ISA), visitor, data))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_isa_get_info_alt(_isa: u64, attribute: u32, value: Attribute) -> Status {
    call(|| {
        let arch = machine()?.config.arch;
        let name = format!("amdgcn-amd-amdhsa--{arch}{}", Processor::of(arch).features);
        match attribute {
            ISA_NAME_LENGTH => value.set(name.len() as u32 + 1),
            ISA_NAME => value.set_text(&name),
            _ => unknown_attribute("an instruction set", attribute),
        }
    })
}
