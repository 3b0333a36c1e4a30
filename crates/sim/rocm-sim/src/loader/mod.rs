//! Executables: code objects in memory, and their symbols.

mod elf;

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::sync::Arc;

use rocm_sim_isa::Code;

use crate::check::origin;
use crate::check::source::Lines;
use crate::memory::{self, Kind, PAGE};
use crate::status::Result;
use crate::sync::Mutex;
use crate::topology::{Agent, Gpu, machine};

#[derive(Debug)]
pub(crate) struct Symbol {
    pub(crate) name: CString,
    pub(crate) address: u64,
    pub(crate) kind: SymbolKind,
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum SymbolKind {
    Variable {
        size: u64,
        constant: bool,
    },
    Kernel {
        group_segment_size: u32,
        private_segment_size: u32,
        kernarg_size: u32,
        dynamic_stack: bool,
    },
}

impl SymbolKind {
    fn kernel(descriptor: &[u8; 64]) -> Self {
        const USES_DYNAMIC_STACK: u32 = 1 << 11;
        let word = |index: usize| u32::from_le_bytes(descriptor.as_chunks().0[index]);
        Self::Kernel {
            group_segment_size: word(0),
            private_segment_size: word(1),
            kernarg_size: word(2),
            dynamic_stack: word(14) & USES_DYNAMIC_STACK != 0,
        }
    }
}

/// A loaded code object. A running kernel keeps its own alive.
#[derive(Debug)]
pub(crate) struct CodeObject {
    pub(crate) code: Code,
    pub(crate) start: u64,
    pub(crate) lines: Arc<Lines>,
    /// Whether it belongs to one of AMD's libraries. Only the checker finds that out.
    pub(crate) is_of_library: bool,
    gpu: Gpu,
    /// Sorted by name.
    symbols: Vec<Symbol>,
}

impl CodeObject {
    /// The code object that contains `address`.
    pub(crate) fn at(address: u64) -> Option<Arc<Self>> {
        match memory::find(address)?.kind {
            Kind::Code(_, object) => object.upgrade(),
            _ => None,
        }
    }

    /// The name of the kernel whose descriptor is at `address`.
    pub(crate) fn kernel_name(&self, address: u64) -> Option<&str> {
        let symbol = self
            .symbols
            .iter()
            .find(|symbol| symbol.address == address)?;
        symbol.name.to_str().ok()?.strip_suffix(".kd")
    }

    pub(crate) fn symbols(&self) -> &[Symbol] {
        &self.symbols
    }
}

impl Drop for CodeObject {
    fn drop(&mut self) {
        // Only this removes an allocation of this kind, so it is there.
        let _ = memory::remove(self.start, |kind| matches!(kind, Kind::Code(..)));
    }
}

#[derive(Debug, Default)]
pub(crate) struct Executable {
    /// Variables that the host has defined for code objects yet to be loaded.
    externals: Mutex<HashMap<CString, u64>>,
    objects: Mutex<Vec<Arc<CodeObject>>>,
}

impl Executable {
    pub(crate) fn define(&self, name: &CStr, address: u64) {
        self.externals.lock().insert(name.to_owned(), address);
    }

    pub(crate) fn load(&self, gpu: Gpu, file: &[u8]) -> Result<Arc<CodeObject>> {
        let machine = machine()?;
        let arch = machine.config.arch;
        let image = elf::load(file, arch, &self.externals.lock()).map_err(|error| {
            crate::report(format_args!("cannot load a code object: {error}"));
            error.status()
        })?;
        let charge = machine.charge(Agent::Gpu(gpu), image.pages.len().next_multiple_of(PAGE))?;
        let object = Arc::new_cyclic(|object| {
            let kind = Kind::Code(gpu, object.clone());
            let allocation = memory::insert(Arc::new(image.pages), kind, charge);
            CodeObject {
                code: Code::new(arch, allocation.region()),
                start: allocation.start,
                lines: Arc::new(Lines::of(file)),
                is_of_library: machine.config.check.is_some() && origin::is_called_by_library(),
                gpu,
                symbols: image.symbols,
            }
        });
        self.objects.lock().push(object.clone());
        Ok(object)
    }

    pub(crate) fn objects(&self) -> Vec<Arc<CodeObject>> {
        self.objects.lock().clone()
    }

    /// The symbol's address in our memory, which stays put for as long as `self` lives.
    pub(crate) fn symbol(&self, name: &CStr, gpu: Option<Gpu>) -> Option<*const Symbol> {
        let objects = self.objects.lock();
        let mut objects = objects
            .iter()
            .filter(|object| gpu.is_none_or(|gpu| gpu == object.gpu));
        objects.find_map(|object| {
            let index = object
                .symbols
                .binary_search_by_key(&name, |symbol| &symbol.name);
            Some(&raw const object.symbols[index.ok()?])
        })
    }
}
