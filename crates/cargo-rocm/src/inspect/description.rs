//! What is shown of a file. The fields are the keys of the JSON.

use std::path::Path;

use hsaco::{ArgumentKind, CodeObject, Hsaco};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub(crate) struct Description {
    pub(super) file: String,
    pub(super) size: usize,
    pub(super) code_objects: Vec<Code>,
    pub(super) spirv: Option<Spirv>,
}

#[derive(Debug, Serialize)]
pub(super) struct Spirv {
    pub(super) size: usize,
    pub(super) kernels: Vec<Names>,
}

#[derive(Debug, Serialize)]
pub(super) struct Code {
    pub(super) target: String,
    pub(super) size: usize,
    pub(super) has_initializers: bool,
    pub(super) kernels: Vec<Kernel>,
    pub(super) globals: Vec<Global>,
}

/// The names of a kernel or a variable.
#[derive(Debug, Serialize)]
pub(super) struct Names {
    pub(super) name: String,
    pub(super) demangled: Option<String>,
    pub(super) name_expressions: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Kernel {
    #[serde(flatten)]
    pub(super) names: Names,
    pub(super) signature: Option<String>,
    pub(super) arguments: Vec<Argument>,
    pub(super) kernarg_size: usize,
    pub(super) vgpr_count: u32,
    pub(super) sgpr_count: u32,
    pub(super) agpr_count: u32,
    pub(super) vgpr_spill_count: u32,
    pub(super) sgpr_spill_count: u32,
    pub(super) lds_size: u32,
    pub(super) scratch_size: u32,
    pub(super) uses_dynamic_stack: bool,
    pub(super) wave_size: Option<u32>,
    pub(super) max_workgroup_size: Option<u32>,
    pub(super) required_workgroup_size: Option<[u32; 3]>,
}

#[derive(Debug, Serialize)]
pub(super) struct Argument {
    pub(super) kind: &'static str,
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) written: bool,
    pub(super) read_only: bool,
    pub(super) name: Option<String>,
    #[serde(rename = "type")]
    pub(super) ty: Option<String>,
}

#[derive(Debug, Serialize)]
pub(super) struct Global {
    #[serde(flatten)]
    pub(super) names: Names,
    pub(super) size: usize,
    pub(super) writable: bool,
}

impl Description {
    pub(crate) fn of(path: &Path, hsaco: &Hsaco) -> Self {
        Self {
            file: path.display().to_string(),
            size: hsaco.as_bytes().len(),
            code_objects: hsaco.code_objects().iter().map(Code::of).collect(),
            spirv: hsaco.spirv().map(|spirv| Spirv {
                size: spirv.as_bytes().len(),
                kernels: spirv.kernel_names().map(Names::plain).collect(),
            }),
        }
    }
}

impl Code {
    fn of(code: &CodeObject) -> Self {
        let global = |global: &hsaco::Global| Global {
            names: Names::of(global.name(), code),
            size: global.size(),
            writable: global.is_writable(),
        };
        let kernel = |kernel| Kernel::of(kernel, code);
        Self {
            target: code.target().to_string(),
            size: code.as_bytes().len(),
            has_initializers: code.has_initializers(),
            kernels: code.kernels().iter().map(kernel).collect(),
            globals: code.globals().iter().map(global).collect(),
        }
    }
}

impl Names {
    fn of(name: &str, code: &CodeObject) -> Self {
        let expressions = code.lowered_names().filter(|&(_, lowered)| lowered == name);
        Self {
            name_expressions: expressions.map(|(text, _)| text.to_owned()).collect(),
            ..Self::plain(name)
        }
    }

    fn plain(name: &str) -> Self {
        // The demangler would also take a plain name, such as `f`, for that of a type.
        let symbol = name
            .starts_with("_Z")
            .then(|| cpp_demangle::Symbol::new(name));
        Self {
            name: name.to_owned(),
            demangled: symbol.and_then(|symbol| symbol.ok()?.demangle().ok()),
            name_expressions: Vec::new(),
        }
    }

    pub(super) fn contain(&self, text: &str) -> bool {
        let others = self.demangled.iter().chain(&self.name_expressions);
        others.chain([&self.name]).any(|name| name.contains(text))
    }
}

impl Kernel {
    fn of(kernel: &hsaco::Kernel, code: &CodeObject) -> Self {
        let argument = |argument: &hsaco::Argument| Argument {
            kind: match argument.kind() {
                ArgumentKind::Pointer => "pointer",
                ArgumentKind::Value => "value",
                _ => "unknown",
            },
            offset: argument.offset(),
            size: argument.size(),
            written: argument.is_written(),
            read_only: argument.is_read_only(),
            name: argument.name().map(str::to_owned),
            ty: argument.ty().map(ToString::to_string),
        };
        Self {
            names: Names::of(kernel.name(), code),
            signature: kernel.signature(),
            arguments: kernel.arguments().iter().map(argument).collect(),
            kernarg_size: kernel.kernarg_size(),
            vgpr_count: kernel.vgpr_count(),
            sgpr_count: kernel.sgpr_count(),
            agpr_count: kernel.agpr_count(),
            vgpr_spill_count: kernel.vgpr_spill_count(),
            sgpr_spill_count: kernel.sgpr_spill_count(),
            lds_size: kernel.lds_size(),
            scratch_size: kernel.scratch_size(),
            uses_dynamic_stack: kernel.uses_dynamic_stack(),
            wave_size: kernel.wave_size(),
            max_workgroup_size: kernel.max_workgroup_size(),
            required_workgroup_size: kernel.required_workgroup_size(),
        }
    }
}
