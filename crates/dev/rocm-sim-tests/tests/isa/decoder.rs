//! The decoder against LLVM's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use rocm_sim_isa::{Arch, Instruction};
use rocm_sim_tests::audit::Audit;
use rocm_sim_tests::{Disassembler, kernel_files, syntax};

use crate::random_words;

/// Parts of the mnemonics that the interpreter lacks.
const NOT_IMPLEMENTED: &[&str] = &[
    // Graphics and ray tracing.
    "_format_",
    "_bvh_",
    "v_cube",
    "v_mullit",
    "qsad",
    "_ordered_",
    "v_cvt_pkaccum",
    "v_screen_partition",
    "s_setkill",
    "ds_append",
    "ds_consume",
    "ds_condxchg32",
    "ds_wrap",
    "global_load_addtid",
    "global_store_addtid",
    // Sparse matrices.
    "v_swmmac",
    "v_smfmac",
    // Trap handlers, and modes that HIP does not use.
    "s_rfe",
    "s_endpgm_saved",
    "s_sendmsghalt",
    "s_alloc_vgpr",
    "_block",
    "s_subvector_loop",
    "s_cbranch_g_fork",
    "s_cbranch_i_fork",
    "s_cbranch_join",
    "s_scratch_",
    "buffer_store_lds",
    // Named barriers and semaphores.
    "ds_gws_sema",
    "s_barrier_init",
    "s_barrier_join",
    "s_barrier_leave",
    "s_barrier_signal_isfirst",
    "s_get_barrier_state",
    // These are meant to fault.
    "s_code_end",
    "v_illegal",
];

/// Each compute format's first word, the lowest bit of its opcode, and how many opcodes it has.
const RDNA_FORMATS: [(u32, u32, u32); 18] = [
    (0x0000_0000, 25, 62),   // VOP2
    (0x7c00_0000, 17, 256),  // VOPC
    (0x7e00_0000, 9, 256),   // VOP1
    (0x8000_0000, 23, 125),  // SOP2 and SOPK
    (0xbe80_0000, 8, 256),   // SOP1
    (0xbf00_0000, 16, 256),  // SOPC and SOPP
    (0xc800_0000, 17, 512),  // VOPD
    (0xcc00_0000, 16, 128),  // VOP3P
    (0xd400_0000, 16, 1024), // VOP3
    (0xd800_0000, 18, 256),  // DS
    (0xf400_0000, 18, 256),  // gfx11 SMEM
    (0xdc00_0000, 16, 512),  // gfx11 flat, scratch and global
    (0xe000_0000, 18, 256),  // gfx11 buffer
    (0xf400_0000, 13, 64),   // gfx12 SMEM
    (0xec00_0000, 14, 256),  // gfx12 flat
    (0xed00_0000, 14, 256),  // gfx12 scratch
    (0xee00_0000, 14, 256),  // gfx12 global
    (0xc400_0000, 14, 256),  // gfx12 buffer
];

const CDNA_FORMATS: [(u32, u32, u32); 11] = [
    (0x0000_0000, 25, 62),   // VOP2
    (0x7c00_0000, 17, 256),  // VOPC
    (0x7e00_0000, 9, 256),   // VOP1
    (0x8000_0000, 23, 125),  // SOP2 and SOPK
    (0xbe80_0000, 8, 256),   // SOP1
    (0xbf00_0000, 16, 256),  // SOPC and SOPP
    (0xc000_0000, 18, 256),  // SMEM
    (0xd000_0000, 16, 1024), // VOP3 and VOP3P
    (0xd800_0000, 16, 512),  // DS, and its bit for the global data share
    (0xdc00_0000, 14, 2048), // flat, scratch and global
    (0xe000_0000, 16, 512),  // buffer, and its bit for LDS
];

/// Operand bits of the first and the second word. Some pair of them is legal with each opcode.
const OPERANDS: (&[u32], &[u32]) = (
    &[0, 0x7c, 0x100, 0x4000, 0x83, 0xc1, 0xffff, 1],
    &[
        0,
        0x100,
        0x2_0100,
        0x402_0100,
        0x1c02_0100,
        0x7c_0000,
        0x10_0000,
    ],
);

/// LLVM prints illegal operands with a remark.
fn is_legal(text: &str) -> bool {
    !text.contains("/*") && !text.contains("Warning")
}

/// This covers the kernels that MIOpen and rocFFT compile at run time, whatever they are.
#[test]
fn every_opcode_that_llvm_knows_is_implemented_or_listed() {
    let mut missing = BTreeSet::new();
    for &arch in Arch::ALL {
        let mut llvm = Disassembler::new(arch);
        let mut implemented = BTreeMap::<String, bool>::new();
        let formats: &[_] = if arch.is_cdna() {
            &CDNA_FORMATS
        } else {
            &RDNA_FORMATS
        };
        let opcodes = formats
            .iter()
            .flat_map(|&(first, low, count)| (0..count).map(move |opcode| first | opcode << low));
        for first in opcodes.flat_map(|word| OPERANDS.0.iter().map(move |bits| word | bits)) {
            for &second in OPERANDS.1 {
                let code: [u8; 12] = bytemuck::cast([first, second, 0]);
                let Some((text, size)) = llvm.instruction(&code) else {
                    continue;
                };
                let name = syntax::mnemonics(&text);
                let is_right = |ours: Instruction| {
                    ours.to_string() == name
                        && ours.size() == size
                        && ours.is_implemented()
                        && syntax::same_registers(&format!("{ours:#}"), &text)
                };
                let runs = Instruction::decode(arch, &code).is_some_and(is_right);
                *implemented.entry(name).or_default() |= runs;
                if runs {
                    break;
                }
            }
        }
        assert!(implemented.len() > 1000, "{arch}: {}", implemented.len());
        implemented.retain(|_, &mut runs| !runs);
        missing.extend(implemented.into_keys());
    }
    for part in NOT_IMPLEMENTED {
        let before = missing.len();
        missing.retain(|name| !name.contains(part));
        assert!(missing.len() < before, "{part} is implemented");
    }
    assert!(missing.is_empty(), "{missing:?}");
}

/// `audit-kernels` reads all files, whole.
#[test]
fn a_sample_of_the_libraries_kernels_is_decoded_and_implemented() {
    let mut instructions = 0;
    for &arch in Arch::ALL {
        let mut audit = Audit::new(arch);
        let is_small = |path: &_| fs::metadata(path).unwrap().len() < 60_000;
        for path in kernel_files::gemm_files(arch)
            .into_iter()
            .filter(is_small)
            .step_by(3)
        {
            kernel_files::for_each_code_object(&path, |hsaco| audit.read(hsaco, 100_000));
        }
        audit
            .problems
            .retain(|problem, _| !problem.starts_with("v_mfma"));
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
fn random_encodings_have_the_name_size_and_registers_that_llvm_gives() {
    for &arch in Arch::ALL {
        let mut llvm = Disassembler::new(arch);
        let mut seen = BTreeSet::new();
        let mut disagreements = BTreeMap::new();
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
            // Compiling and printing must not panic on any operands.
            let (is_implemented, line) = (ours.is_implemented(), format!("{ours:#}"));
            let Some((text, size)) = llvm.instruction(code).filter(|(text, _)| is_legal(text))
            else {
                continue;
            };
            let name = syntax::mnemonics(&text);
            if (ours.to_string(), ours.size()) == (name.clone(), size)
                && (!is_implemented || syntax::same_registers(&line, &text))
            {
                seen.extend(name.split(" :: ").map(str::to_owned));
            } else {
                let sizes = format!("{} bytes against {size}", ours.size());
                disagreements.insert(name, format!("`{line}` is `{text}`; {sizes}"));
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

#[test]
fn the_comparison_sees_each_kind_of_difference() {
    let llvm = "v_add_f16_e64 v1.h, -v2.l, 0xff80 op_sel:[0,0,1] clamp";
    let ours = llvm.replace("_e64", "");
    assert!(syntax::agree(&ours, llvm));
    for (right, wrong) in [
        ("add", "sub"),
        ("v1.h", "v1.l"),
        ("v2.l", "v[2:3]"),
        ("-v2", "v2"),
        ("0xff80", "0x1ff80"),
        (" clamp", ""),
    ] {
        assert!(!syntax::agree(&ours.replace(right, wrong), llvm), "{wrong}");
    }
}
