//! Writes the host's function for each kernel.

use std::collections::BTreeSet;

use crate::description::{Kernel, Parameter, Role};

const NUMBERS: [&str; 14] = [
    "u8", "u16", "u32", "u64", "u128", "usize", "i8", "i16", "i32", "i64", "i128", "isize", "f32",
    "f64",
];

/// Gives out identifiers, each once.
struct Names(BTreeSet<String>);

impl Names {
    /// `name`, with underscores until it is free. It is raw, as it may be a keyword.
    fn claim(&mut self, name: &str) -> String {
        let mut name = name.to_owned();
        while !self.0.insert(name.clone()) {
            name.push('_');
        }
        format!("r#{name}")
    }

    fn without(taken: &[&str]) -> Self {
        Self(taken.iter().map(|&name| name.into()).collect())
    }
}

/// The file for the crate `name`, whose code lies beside it.
pub(crate) fn generate(name: &str, kernels: &[Kernel]) -> String {
    let mut names = Names::without(&["load", "module"]);
    let methods = kernels.iter().enumerate();
    let methods = String::from_iter(
        methods.map(|(index, kernel)| method(&names.claim(&kernel.name), index, kernel)),
    );
    let functions = kernels
        .iter()
        .map(|kernel| format!("module.load_function({:?})?, ", kernel.name));
    let file = format!("{name}.hsaco");
    let (count, functions) = (kernels.len(), String::from_iter(functions));
    format!(
        r#"// Written by rocm-device-build.

#[allow(unreachable_pub, unused_imports, reason = "it is generated")]
pub use self::__{name}::Kernels;

// The safe functions trust the fields, which a module of their own keeps from the code around it.
#[allow(non_snake_case, unused_imports, clippy::wildcard_imports, reason = "it is generated")]
mod __{name} {{
use super::*;

/// The kernels of the crate `{name}`, loaded on one device. Clones are cheap.
#[derive(Debug, Clone)]
#[allow(dead_code, unreachable_pub, reason = "it is generated")]
pub struct Kernels {{
    module: ::std::sync::Arc<hip::HipModule>,
    functions: [hip::HipFunction; {count}],
}}

#[allow(dead_code, non_snake_case, unreachable_pub, unsafe_code, unused_mut, reason = "it is generated")]
#[allow(clippy::all, clippy::pedantic, clippy::missing_safety_doc, rustdoc::all, reason = "it is generated")]
impl Kernels {{
    /// Loads the code that is for this device.
    ///
    /// # Errors
    ///
    /// If it was built for other targets.
    pub fn load(context: &hip::HipContext) -> hip::Result<Self> {{
        let code = ::core::include_bytes!({file:?});
        let module = context.load_module(hip::Hsaco::from_binary(code.to_vec())?)?;
        Ok(Self {{ functions: [{functions}], module }})
    }}

    /// The loaded code.
    pub fn module(&self) -> &::std::sync::Arc<hip::HipModule> {{
        &self.module
    }}
{methods}}}
}}
"#
    )
}

fn method(name: &str, index: usize, kernel: &Kernel) -> String {
    let mut names = Names::without(&["stream", "config", "launch"]);
    let (mut inputs, mut steps) = (String::new(), String::new());
    for (place, parameter) in kernel.parameters.iter().enumerate() {
        let element = spell(&parameter.element).unwrap_or_else(|| alias(kernel, place));
        let name = names.claim(&parameter.name);
        let Some((input, step)) = pass(parameter, &name, &element) else {
            continue;
        };
        let (size, alignment) = (parameter.size, parameter.alignment);
        let mismatch = format!(
            "`{}` of `{}` has another layout on the GPU than on the host",
            parameter.name, kernel.name
        );
        inputs += &format!("        {name}: {input},\n");
        steps += &format!(
            "        const _: () = ::core::assert!(::core::mem::size_of::<{element}>() == {size} \
             && ::core::mem::align_of::<{element}>() >= {alignment}, {mismatch:?});\n        {step};\n"
        );
    }
    let sizes = |role| {
        Vec::from_iter(
            kernel
                .parameters
                .iter()
                .filter(|it| it.role == role)
                .map(|it| it.size),
        )
    };
    let (per_thread, per_block) = (sizes(Role::SharedPerThread), sizes(Role::SharedPerBlock));
    let (block, docs) = (kernel.block, docs(kernel));
    let keyword = if kernel.is_unsafe { "unsafe " } else { "" };
    format!(
        "
{docs}    pub {keyword}fn {name}<'a>(
        &self,
        stream: &hip::HipStream,
        config: hip::LaunchConfig,
{inputs}    ) -> hip::Result<()> {{
        let mut launch = stream.launch_builder(&self.functions[{index}]);
{steps}        let config = hip::__rust_kernels::configure(&launch, config, {block:?}, &{per_thread:?}, &{per_block:?})?;
        // SAFETY: these are the arguments that the kernel's entry point expects, and it has its block and its
        // shared memory. Beyond that, the kernel is safe Rust or this function is `unsafe`.
        unsafe {{ hip::__rust_kernels::launch(&launch, config) }}
    }}
"
    )
}

/// The type that the host's function takes for a parameter, and the statement that passes it on.
fn pass(parameter: &Parameter, name: &str, element: &str) -> Option<(String, String)> {
    let view = |view| format!("impl ::core::convert::Into<hip::{view}<'a, {element}>>");
    let slice = |function| format!("hip::__rust_kernels::{function}(&mut launch, {name}.into())");
    let matrix = |function| {
        format!(
            "hip::__rust_kernels::{function}(&mut launch, {:?}, {name}.into())?",
            parameter.name
        )
    };
    Some(match parameter.role {
        Role::Number => (element.into(), format!("launch.arg({name})")),
        Role::Value => (
            element.into(),
            format!("hip::__rust_kernels::value(&mut launch, {name})"),
        ),
        Role::Read => (view("HipView"), slice("read")),
        Role::Write => (view("HipViewMut"), slice("write")),
        Role::Output => (
            view("HipViewMut"),
            format!("hip::__rust_kernels::output(&mut launch, {name}.into(), &config)"),
        ),
        Role::ReadMatrix => (view("matrix::MatrixView"), matrix("read_matrix")),
        Role::WriteMatrix => (view("matrix::MatrixViewMut"), matrix("write_matrix")),
        Role::SharedPerThread | Role::SharedPerBlock => return None,
    })
}

/// A type that the host can name without depending on the crate of kernels.
fn spell(ty: &str) -> Option<String> {
    if let Some((element, len)) = ty.strip_prefix('[').and_then(|rest| rest.rsplit_once("; ")) {
        return Some(format!("[{}; {len}", spell(element)?));
    }
    match ty {
        "half::binary16::f16" => Some("hip::f16".into()),
        "half::bfloat::bf16" => Some("hip::bf16".into()),
        _ => NUMBERS.contains(&ty).then(|| ty.into()),
    }
}

/// The alias that `#[kernel]` puts beside the function, where the type's own path may be private.
fn alias(kernel: &Kernel, parameter: usize) -> String {
    let modules = kernel
        .module
        .split("::")
        .map(|name| format!("::r#{}", name.trim_start_matches("r#")));
    format!(
        "{}::__{}_{parameter}",
        String::from_iter(modules),
        kernel.name
    )
}

fn docs(kernel: &Kernel) -> String {
    let mut text = match kernel.docs.trim() {
        "" => format!(" Queues the kernel `{}`.\n", kernel.name),
        _ => kernel.docs.clone(),
    };
    if let Some(block) = kernel.block {
        text += &format!("\n Its blocks must have the shape `{block:?}`.\n");
    }
    // Examples and links mean something only in the kernel's own crate.
    let mut is_in_code = false;
    let prose = text.lines().filter(|line| {
        let is_fence = line.trim_start().starts_with("```");
        is_in_code ^= is_fence;
        !is_fence && !is_in_code
    });
    String::from_iter(prose.map(|line| format!("    #[doc = {line:?}]\n")))
}
