//! Kernels that go wrong are stopped and reported.

use std::sync::LazyLock;

use rocm_sim_isa::{Access, Arch, Code, Device, Dispatch, Fault, FaultKind, Region};
use rocm_sim_tests::{Buffer, Config, Launch, Module};

use crate::{modules, random_words};

static MODULES: LazyLock<Vec<(Config, Module)>> =
    LazyLock::new(|| modules(include_str!("kernels/faults.hip")));

fn faults(kernel: &str, launch: Launch<'_>, buffers: &[&Buffer]) -> Vec<Fault> {
    MODULES
        .iter()
        .map(|(_, module)| module.run(kernel, launch, buffers).unwrap_err())
        .collect()
}

#[test]
fn a_store_one_byte_too_long_names_address_instruction_and_workgroup() {
    let buffer = Buffer::new(&[0_u8; 4 * 1024 - 1]);
    let last = buffer.address() + 4 * 1023;
    for fault in faults("store", Launch::linear(1024, 64), &[&buffer]) {
        let start = format!("invalid write of 4 bytes at {last:#x}: `global_store_");
        assert!(fault.to_string().starts_with(&start), "{fault}");
        assert_eq!(fault.workgroup, [15, 0, 0]);
    }
}

#[test]
fn loads_are_checked_too() {
    let output = Buffer::new(&[0_u32; 4 * 64]);
    // Few lanes are checked one by one, and many at once.
    let vector = [2, 20, 64].map(|lanes| {
        let input = Buffer::new(&vec![0_u8; 16 * lanes - 1]);
        faults("load", Launch::linear(lanes, lanes), &[&input, &output])
    });
    let scalar = faults(
        "scalar_load",
        Launch::linear(1, 1),
        &[&Buffer::new(&[0_u32]), &output],
    );
    for fault in vector.iter().flatten().chain(&scalar) {
        assert!(
            matches!(
                fault.kind,
                FaultKind::Memory {
                    access: Access::Read,
                    ..
                }
            ),
            "{fault}"
        );
    }
}

#[test]
fn each_other_fault_has_its_kind() {
    type Test = fn(FaultKind) -> bool;
    let cases: [(&str, Test); 6] = [
        ("misaligned", |kind| {
            matches!(kind, FaultKind::MisalignedAtomic { .. })
        }),
        ("overflow", |kind| matches!(kind, FaultKind::Scratch { .. })),
        ("trap", |kind| kind == FaultKind::Trap(2)),
        ("illegal", |kind| kind == FaultKind::UnknownInstruction),
        ("round_up", |kind| kind == FaultKind::FloatMode),
        ("jump", |kind| kind == FaultKind::InvalidJump),
    ];
    for (kernel, is_expected) in cases {
        for fault in faults(kernel, Launch::linear(1, 1), &[&Buffer::new(&[0_u64])]) {
            assert!(is_expected(fault.kind), "{kernel}: {fault}");
        }
    }
}

#[test]
fn impossible_workgroups_are_refused() {
    for size in [0, 1025] {
        for fault in faults("trap", Launch::linear(2048, size), &[]) {
            assert!(
                matches!(fault.kind, FaultKind::InvalidDispatch(_)),
                "{fault}"
            );
        }
    }
}

/// Damaged code may compute anything, but it must neither panic nor touch the host's memory.
#[test]
fn random_code_ends_or_faults() {
    struct NoMemory;
    impl Device for NoMemory {
        fn region(&self, _: u64) -> Option<Region> {
            None
        }
    }
    let mut ended = 0;
    for (&arch, seed) in Arch::ALL.iter().cycle().zip(0..400) {
        // A descriptor with LDS, scratch memory and either wave size, and the code right after.
        let mut image = vec![0_u32; 16];
        (image[0], image[1], image[4], image[12], image[14]) =
            (512, 64, 64, 0xf_003f, (seed as u32 & 4) << 8);
        for words in random_words(seed, 3 * 400).as_chunks::<3>().0 {
            let Some(instruction) =
                rocm_sim_isa::Instruction::decode(arch, bytemuck::cast_slice(words))
            else {
                continue;
            };
            let name = instruction.to_string();
            let leaves = ["branch", "pc_b64", "call", "load", "store", "atomic", "gws"]
                .iter()
                .any(|part| name.contains(part));
            if instruction.is_implemented()
                && (!leaves
                    || name.starts_with("ds_") && !name.contains("gws")
                    || seed % 32 < 8 && !name.starts_with("s_"))
            {
                image.extend(&words[..instruction.size() / 4]);
            }
        }
        let end = if arch.is_cdna() {
            0xbf81_0000
        } else {
            0xbfb0_0000
        };
        image.push(end);
        let image = Buffer::new(&image);
        let mut dispatch = Dispatch::default();
        dispatch.kernel_object = image.address();
        (dispatch.grid_size, dispatch.workgroup_size) = ([100, 1, 1], [100, 1, 1]);
        ended += u32::from(
            Code::new(arch, image.region())
                .run(&dispatch, &NoMemory)
                .is_ok(),
        );
    }
    assert!(ended > 100, "only {ended} programs ran to their end");
}
