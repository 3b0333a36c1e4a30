use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

use bytemuck::Pod;
use hiprtc::CompileOptions;
use hsaco::{CodeObject, Hsaco};
use object::{Object, ObjectSegment, ObjectSymbol, RelocationTarget};
use rocm_sim_isa::{Arch, Code, Device, Dispatch, Fault, Region, Stats};

const ALIGNMENT: usize = 256;
/// Scratch memory for a kernel that recurses.
const STACK_SIZE: u32 = 4096;

/// What a kernel is compiled for.
#[derive(Debug, Clone, Copy)]
pub struct Config {
    /// The architecture.
    pub arch: Arch,
    /// Lanes in a wave.
    pub lanes: usize,
}

impl Config {
    /// Every architecture with every wave size that it has.
    pub fn all() -> impl Iterator<Item = Self> {
        Arch::ALL
            .iter()
            .flat_map(|&arch| [32, 64].map(|lanes| Self { arch, lanes }))
            .filter(|config| config.lanes == 64 || !config.arch.is_cdna())
    }

    /// `arch` with the wave size that the compiler chooses for it.
    pub fn usual(arch: Arch) -> Self {
        let lanes = if arch.is_cdna() { 64 } else { 32 };
        Self { arch, lanes }
    }
}

/// Device memory of exactly the size of its contents.
#[derive(Debug, Clone)]
pub struct Buffer {
    storage: Arc<Vec<AtomicU8>>,
    len: usize,
}

impl Buffer {
    /// A copy of `values`.
    pub fn new<T: Pod>(values: &[T]) -> Self {
        let len = size_of_val(values);
        // The slack also keeps allocations from adjoining.
        let buffer = Self {
            storage: Arc::new((0..len + 2 * ALIGNMENT).map(|_| AtomicU8::new(0)).collect()),
            len,
        };
        buffer.write(0, bytemuck::cast_slice(values));
        buffer
    }

    /// The address of the first byte.
    pub fn address(&self) -> u64 {
        self.bytes().as_ptr().expose_provenance() as u64
    }

    /// The contents.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        let bytes: Vec<u8> = self.bytes().iter().map(|byte| byte.load(Relaxed)).collect();
        bytes
            .chunks_exact(size_of::<T>())
            .map(bytemuck::pod_read_unaligned)
            .collect()
    }

    fn write(&self, offset: u64, bytes: &[u8]) {
        for (slot, &byte) in self.bytes()[offset as usize..].iter().zip(bytes) {
            slot.store(byte, Relaxed);
        }
    }

    fn bytes(&self) -> &[AtomicU8] {
        &self.storage[self.storage.as_ptr().align_offset(ALIGNMENT)..][..self.len]
    }

    /// The buffer as the interpreter sees it.
    pub fn region(&self) -> Region {
        // SAFETY: the bytes are atomics, and belong to the owner.
        unsafe { Region::new(self.address(), self.len as u64, Some(self.storage.clone())) }
    }
}

pub(crate) struct Buffers<'a>(pub(crate) Vec<&'a Buffer>);

impl Device for Buffers<'_> {
    fn region(&self, address: u64) -> Option<Region> {
        let inside = |buffer: &&&Buffer| address.wrapping_sub(buffer.address()) < buffer.len as u64;
        self.0.iter().find(inside).map(|buffer| buffer.region())
    }
}

/// The shape of a launch.
#[derive(Debug, Clone, Copy)]
pub struct Launch<'a> {
    /// Threads in the grid.
    pub grid: [u32; 3],
    /// Threads in a workgroup.
    pub workgroup: [u16; 3],
    /// Whether all workgroups must run side by side.
    pub cooperative: bool,
    /// Ends the launch once set.
    pub cancel: Option<&'a AtomicBool>,
}

impl Launch<'_> {
    /// `threads` along x, in workgroups of `workgroup`.
    pub fn linear(threads: usize, workgroup: usize) -> Self {
        Self {
            grid: [threads as u32, 1, 1],
            workgroup: [workgroup as u16, 1, 1],
            cooperative: false,
            cancel: None,
        }
    }
}

/// A compiled and loaded code object.
#[derive(Debug)]
pub struct Module {
    object: CodeObject,
    image: Buffer,
    code: Code,
}

impl Module {
    /// Compiles HIP source, in which `LANES` is the wave size.
    pub fn compile(source: &str, config: Config, options: CompileOptions) -> Self {
        let options = options.define("LANES", config.lanes);
        let options = if config.lanes == 64 {
            options.option("-mwavefrontsize64")
        } else {
            options
        };
        let compiled = options
            .compile(source, config.arch.name())
            .unwrap_or_else(|error| panic!("{config:?}: {error}"));
        Self::load(compiled.output(), config.arch)
    }

    /// Loads the first code object of `hsaco`.
    pub fn load(hsaco: &Hsaco, arch: Arch) -> Self {
        let object = hsaco.code_objects()[0].clone();
        let elf = object::File::parse(object.as_bytes()).expect("hipRTC makes ELF files");
        let end = elf
            .segments()
            .map(|segment| segment.address() + segment.size())
            .max();
        let image = Buffer::new(&vec![0_u8; end.unwrap_or(0) as usize]);
        for segment in elf.segments() {
            image.write(
                segment.address(),
                segment.data().expect("segments lie in the file"),
            );
        }
        for (offset, relocation) in elf.dynamic_relocations().into_iter().flatten() {
            let target = elf
                .dynamic_symbols()
                .find(|symbol| relocation.target() == RelocationTarget::Symbol(symbol.index()));
            let address = image.address() + target.map_or(0, |symbol| symbol.address());
            image.write(
                offset,
                &address
                    .wrapping_add_signed(relocation.addend())
                    .to_le_bytes(),
            );
        }
        Self {
            code: Code::new(arch, image.region()),
            image,
            object,
        }
    }

    /// Runs the kernel `name`, whose arguments are pointers to `buffers`.
    ///
    /// # Errors
    ///
    /// The kernel's fault.
    pub fn run(&self, name: &str, launch: Launch<'_>, buffers: &[&Buffer]) -> Result<Stats, Fault> {
        let addresses = Vec::from_iter(buffers.iter().map(|buffer| buffer.address()));
        self.run_with(name, launch, &addresses, 0, buffers)
    }

    /// Like [`run`](Self::run), with the low bytes of `words` as its arguments, and dynamic shared memory.
    ///
    /// # Errors
    ///
    /// The kernel's fault.
    pub fn run_with(
        &self,
        name: &str,
        launch: Launch<'_>,
        words: &[u64],
        shared_bytes: u32,
        buffers: &[&Buffer],
    ) -> Result<Stats, Fault> {
        let kernel = self
            .object
            .kernel(name)
            .unwrap_or_else(|| panic!("no kernel {name}"));
        let elf = object::File::parse(self.object.as_bytes()).expect("parsed before");
        let descriptor = elf
            .symbol_by_name(&format!("{name}.kd"))
            .expect("kernels have descriptors");

        let mut arguments = Vec::new();
        for (declared, word) in kernel.arguments().iter().zip(words) {
            arguments.resize(declared.offset(), 0);
            arguments.extend(&word.to_le_bytes()[..declared.size()]);
        }
        arguments.resize(arguments.len().next_multiple_of(8), 0);
        // The hidden arguments begin with the count, the size and the remainder of the workgroups.
        let axes = || launch.grid.into_iter().zip(launch.workgroup.map(u32::from));
        arguments.extend(
            axes().flat_map(|(grid, size)| grid.checked_div(size).unwrap_or(0).to_le_bytes()),
        );
        arguments.extend(launch.workgroup.iter().flat_map(|size| size.to_le_bytes()));
        arguments.extend(
            axes().flat_map(|(grid, size)| {
                (grid.checked_rem(size).unwrap_or(0) as u16).to_le_bytes()
            }),
        );
        arguments.resize(arguments.len() + 256, 0);
        let arguments = Buffer::new(&arguments);
        let packet = Buffer::new(&[0_u8; 64]);
        packet.write(4, bytemuck::bytes_of(&launch.workgroup));
        packet.write(12, bytemuck::bytes_of(&launch.grid));

        let mut dispatch = Dispatch::default();
        dispatch.kernel_object = self.image.address() + descriptor.address();
        dispatch.kernarg_address = arguments.address();
        dispatch.packet_address = packet.address();
        dispatch.grid_size = launch.grid;
        dispatch.workgroup_size = launch.workgroup;
        dispatch.group_segment_size = kernel.lds_size() + shared_bytes;
        dispatch.private_segment_size = kernel.scratch_size()
            + if kernel.uses_dynamic_stack() {
                STACK_SIZE
            } else {
                0
            };
        dispatch.cooperative = launch.cooperative;
        dispatch.cancel = launch.cancel;
        self.code.run(
            &dispatch,
            &Buffers([buffers, &[&self.image, &arguments, &packet]].concat()),
        )
    }
}
