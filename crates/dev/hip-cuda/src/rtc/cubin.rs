//! Reads what the assembler made of the PTX.

use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, SectionHeader, Sym};

use super::kernel::{Kernel, Variable};

const LE: LittleEndian = LittleEndian;

/// Where the program's variables are. The other constant banks are the compiler's.
const VARIABLE_SECTIONS: [&[u8]; 3] = [b".nv.global", b".nv.global.init", b".nv.constant3"];

pub(super) fn variables(cubin: &[u8]) -> object::Result<Vec<Variable>> {
    let sections = FileHeader64::<LittleEndian>::parse(cubin)?.sections(LE, cubin)?;
    let symbols = sections.symbols(LE, cubin, elf::SHT_SYMTAB)?;
    let mut variables = Vec::new();
    for (index, symbol) in symbols.enumerate() {
        let section = symbols.symbol_section(LE, symbol, index)?;
        let Some(section) = section.filter(|_| symbol.st_type() == elf::STT_OBJECT) else {
            continue;
        };
        let section = sections.section(section)?;
        let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
        let is_generated = name.contains('$') || name.starts_with("__");
        if VARIABLE_SECTIONS.contains(&sections.section_name(LE, section)?) && !is_generated {
            let placement = symbol.st_value(LE) | section.sh_addralign(LE).max(1);
            variables.push(Variable {
                name: name.into(),
                size: symbol.st_size(LE),
                alignment: 1 << placement.trailing_zeros(),
            });
        }
    }
    Ok(variables)
}

/// Moves the report of `ptxas -v` from `log` into `kernels`, and returns the rest of the log.
pub(super) fn take_resources(log: &str, kernels: &mut [Kernel]) -> String {
    let is_report = |line: &&str| line.starts_with("ptxas info") || line.starts_with("ptxas    ");
    let (report, rest): (Vec<_>, Vec<_>) = log.lines().partition(is_report);
    let mut current = None;
    for line in report {
        if let Some((_, name)) = line.split_once("Compiling entry function '") {
            let name = name.split('\'').next();
            current = kernels
                .iter()
                .position(|kernel| Some(&*kernel.name) == name);
        } else if let Some(index) = current.filter(|_| line.contains(": Used ")) {
            let number_before = |unit| {
                let (before, _) = line.split_once(unit)?;
                before.rsplit(' ').next()?.parse().ok()
            };
            let kernel = &mut kernels[index];
            kernel.registers = number_before(" registers").unwrap_or(0);
            kernel.shared_bytes = number_before(" bytes smem").unwrap_or(0);
            kernel.stack_bytes = number_before(" bytes cumulative stack size").unwrap_or(0);
        }
    }
    rest.join("\n").trim().into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_leaves_the_log_and_a_warning_stays() {
        let log = "\
a.hip(4): warning #177-D: unused
ptxas info    : Compiling entry function 'b' for 'sm_90'
ptxas         .     0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 4 registers, used 0 barriers
ptxas info    : Compiling entry function 'a' for 'sm_90'
ptxas info    : Used 24 registers, used 1 barriers, 8 bytes cumulative stack size, 256 bytes smem
ptxas warning : something
";
        let mut kernels = ["a", "b"].map(|name| Kernel {
            name: name.into(),
            ..Kernel::default()
        });
        let rest = take_resources(log, &mut kernels);
        assert_eq!(
            rest,
            "a.hip(4): warning #177-D: unused\nptxas warning : something"
        );
        let resources = kernels.map(|k| (k.registers, k.shared_bytes, k.stack_bytes));
        assert_eq!(resources, [(24, 256, 8), (4, 0, 0)]);
    }
}
