//! Audits every instruction of the files given or, with none, of rocBLAS and hipBLASLt.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use rocm_sim_isa::Arch;
use rocm_sim_tests::audit::{self, Audit};

fn main() -> ExitCode {
    let mut files: BTreeSet<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    if files.is_empty() {
        files.extend(Arch::ALL.iter().flat_map(|&arch| audit::kernel_files(arch)));
        files.insert(audit::library_folder().join("librocblas.so"));
    }
    let mut audits: Vec<Audit> = Arch::ALL.iter().copied().map(Audit::new).collect();
    for (file, number) in files.iter().zip(1..) {
        eprintln!("[{number}/{}] {}", files.len(), file.display());
        audit::for_each_code_object(file, |hsaco| {
            for audit in &mut audits {
                audit.read(hsaco, usize::MAX);
            }
        });
    }
    for audit in &audits {
        println!("{audit}");
    }
    let passed = audits.iter().all(|audit| audit.problems.is_empty())
        && audits.iter().any(|audit| audit.instructions > 0);
    if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
