//! Audits every instruction of the files and folders given or, with none, of ROCm's libraries.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use rocm_sim_isa::Arch;
use rocm_sim_tests::audit::Audit;
use rocm_sim_tests::kernel_files;

fn main() -> ExitCode {
    let given: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let mut files = BTreeSet::new();
    files.extend(
        given
            .iter()
            .flat_map(|path| kernel_files::files_under(path)),
    );
    if given.is_empty() {
        files.extend(kernel_files::shared_libraries());
        files.extend(Arch::ALL.iter().copied().flat_map(kernel_files::gemm_files));
    }
    let mut audits: Vec<Audit> = Arch::ALL.iter().copied().map(Audit::new).collect();
    for (file, number) in files.iter().zip(1..) {
        eprintln!("[{number}/{}] {}", files.len(), file.display());
        kernel_files::for_each_code_object(file, |hsaco| {
            for audit in &mut audits {
                audit.read(hsaco, usize::MAX);
            }
        });
    }
    for audit in &audits {
        let names = Vec::from_iter(audit.names.iter().map(String::as_str));
        eprintln!("{}", names.join(" "));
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
