//! The decoder against LLVM's.

use std::collections::BTreeSet;
use std::fs;

use rocm_sim_isa::{Arch, Instruction};
use rocm_sim_tests::Disassembler;
use rocm_sim_tests::audit::{self, Audit};

use crate::random_words;

/// `audit-kernels` reads all files, whole.
#[test]
fn a_sample_of_the_libraries_kernels_is_decoded_and_implemented() {
    let mut instructions = 0;
    for &arch in Arch::ALL {
        let mut audit = Audit::new(arch);
        let is_small = |path: &_| fs::metadata(path).unwrap().len() < 60_000;
        for path in audit::kernel_files(arch)
            .into_iter()
            .filter(is_small)
            .step_by(3)
        {
            audit::for_each_code_object(&path, |hsaco| audit.read(hsaco, 100_000));
        }
        assert!(audit.problems.is_empty(), "{audit}");
        instructions += audit.instructions;
    }
    assert!(
        instructions > 20_000,
        "rocBLAS's kernels are needed, and only {instructions} instructions were found"
    );
}

/// Sparse random words reach nearly every opcode with operands that LLVM accepts.
#[test]
fn random_encodings_have_the_name_and_size_that_llvm_gives() {
    for &arch in Arch::ALL {
        let mut llvm = Disassembler::new(arch);
        let mut seen = BTreeSet::new();
        let mut disagreements = BTreeSet::new();
        for words in random_words(1, 6 * 150_000).as_chunks::<6>().0 {
            let [first, second, third, a, b, c] = *words;
            let sparse = [
                first & (0xffff_c000 | a & b),
                second & a & b & c & u32::from(a & 1 == 0).wrapping_neg(),
                third,
            ];
            let code: &[u8] = bytemuck::cast_slice(&sparse);
            let Some(ours) = Instruction::decode(arch, code) else {
                continue;
            };
            // Compiling must not panic on any operands.
            ours.is_implemented();
            let Some((text, size)) = llvm
                .instruction(code)
                .filter(|(text, _)| !text.contains("/*"))
            else {
                continue;
            };
            // Releases of LLVM differ in these aliases.
            let name = audit::mnemonics(&text);
            if (ours.to_string(), ours.size()) == (name.clone(), size) {
                seen.extend(name.split(" :: ").map(str::to_owned));
            } else {
                disagreements.insert(format!(
                    "{ours} is {name}; {} bytes against {size}",
                    ours.size()
                ));
            }
        }
        assert!(disagreements.is_empty(), "{arch}: {disagreements:#?}");
        assert!(
            seen.len() > 800,
            "{arch}: only {} mnemonics were compared",
            seen.len()
        );
    }
}
