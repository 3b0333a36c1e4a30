//! A description for people to read. Names come from the file, so they are escaped.

use std::fmt::{self, Display, Formatter};

use super::description::{Argument, Code, Description, Global, Kernel, Names, Spirv};
use crate::output::{BOLD, YELLOW, counted};

impl Display for Description {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (file, size) = (&self.file, counted(self.size, "byte"));
        writeln!(f, "{BOLD}{file}{BOLD:#}: {size}")?;
        self.code_objects.iter().try_for_each(|code| code.fmt(f))?;
        self.spirv.iter().try_for_each(|spirv| spirv.fmt(f))
    }
}

impl Display for Spirv {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (size, kernels) = (
            counted(self.size, "byte"),
            counted(self.kernels.len(), "kernel"),
        );
        writeln!(
            f,
            "\n{BOLD}SPIR-V{BOLD:#}, compiled when it is loaded: {size}, {kernels}"
        )?;
        self.kernels
            .iter()
            .try_for_each(|names| names.write("kernel", f))
    }
}

impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (target, size) = (&self.target, counted(self.size, "byte"));
        let kernels = counted(self.kernels.len(), "kernel");
        writeln!(f, "\n{BOLD}target {target}{BOLD:#}: {size}, {kernels}")?;
        if self.has_initializers {
            writeln!(f, "  {YELLOW}runs code when it is loaded{YELLOW:#}")?;
        }
        self.kernels.iter().try_for_each(|kernel| kernel.fmt(f))?;
        self.globals.iter().try_for_each(|global| global.fmt(f))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.names.write("kernel", f)?;
        if let Some(signature) = &self.signature {
            row(f, "signature", signature.escape_debug())?;
        }
        for (index, argument) in self.arguments.iter().enumerate() {
            row(f, &format!("argument {index}"), argument)?;
        }

        let mut registers = format!("{} vector, {} scalar", self.vgpr_count, self.sgpr_count);
        if self.agpr_count != 0 {
            registers += &format!(", {} accumulation", self.agpr_count);
        }
        row(f, "registers", registers)?;
        let (vector, scalar) = (self.vgpr_spill_count, self.sgpr_spill_count);
        if (vector, scalar) != (0, 0) {
            let spills = format!("{YELLOW}{vector} vector, {scalar} scalar{YELLOW:#}");
            row(f, "spilled", spills)?;
        }

        row(f, "LDS", format!("{} bytes a workgroup", self.lds_size))?;
        let more = if self.uses_dynamic_stack {
            " or more"
        } else {
            ""
        };
        row(
            f,
            "scratch",
            format!("{} bytes{more} a thread", self.scratch_size),
        )?;
        match (self.required_workgroup_size, self.max_workgroup_size) {
            (Some([x, y, z]), _) => {
                row(f, "workgroup", format!("exactly {x} x {y} x {z} threads"))?
            }
            (None, Some(most)) => row(
                f,
                "workgroup",
                format!("up to {}", counted(most as usize, "thread")),
            )?,
            (None, None) => {}
        }
        self.wave_size
            .map_or(Ok(()), |size| row(f, "wave", format!("{size} threads")))
    }
}

impl Display for Argument {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (kind, size, offset) = (self.kind, counted(self.size, "byte"), self.offset);
        let access = match (self.written, self.read_only) {
            (true, _) => ", written",
            (_, true) => ", only read",
            _ => "",
        };
        write!(f, "{kind}, {size} at {offset}{access}")
    }
}

impl Display for Global {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.names.write(
            if self.writable {
                "variable"
            } else {
                "constant"
            },
            f,
        )?;
        row(f, "size", counted(self.size, "byte"))
    }
}

impl Names {
    fn write(&self, kind: &str, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  {kind} {BOLD}{}{BOLD:#}", self.name.escape_debug())?;
        if let Some(name) = &self.demangled {
            row(f, "C++ name", name.escape_debug())?;
        }
        for expression in &self.name_expressions {
            row(f, "loads as", expression.escape_debug())?;
        }
        Ok(())
    }
}

fn row(f: &mut Formatter<'_>, label: &str, value: impl Display) -> fmt::Result {
    writeln!(f, "    {label:<12} {value}")
}
