//! Audits every instruction of the files and folders given or, with none, of ROCm's libraries.
//! Arguments that name processors restrict it to those.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use rocm_sim_isa::Arch;
use rocm_sim_tests::audit::Audit;
use rocm_sim_tests::kernel_files;

fn main() -> ExitCode {
    let (mut archs, mut given) = (Vec::new(), Vec::new());
    for argument in std::env::args_os().skip(1) {
        match argument.to_str().and_then(Arch::from_name) {
            Some(arch) => archs.push(arch),
            None => given.push(PathBuf::from(argument)),
        }
    }
    if archs.is_empty() {
        archs.extend(Arch::ALL);
    }
    let mut files = BTreeSet::new();
    files.extend(
        given
            .iter()
            .flat_map(|path| kernel_files::files_under(path)),
    );
    if given.is_empty() {
        files.extend(kernel_files::shared_libraries());
        files.extend(archs.iter().copied().flat_map(kernel_files::gemm_files));
    }
    let mut audits: Vec<Audit> = archs.into_iter().map(Audit::new).collect();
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
