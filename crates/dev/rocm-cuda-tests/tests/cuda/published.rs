//! Published kernels compile unedited, and give the kernels that nvcc finds in them.

use hiprtc::{CompileOptions, Source};

use crate::registry::{CANDLE, Crate, DFDX, MISTRALRS_QUANT};
use crate::short_digest;

/// For each file: its path, the number of its kernels, and a digest of their names.
const FOUND_BY_NVCC: &str = include_str!("../../nvidia/kernels.txt");

/// The files that do not compile, and what their errors must say. docs/porting.md lists them too.
const REFUSED: &[(&str, &str)] = &[
    ("/marlin_matmul_awq_bf16.cu", "help: inline PTX"),
    ("/marlin_matmul_awq_f16.cu", "help: inline PTX"),
    ("/marlin_matmul_bf16.cu", "help: inline PTX"),
    ("/marlin_matmul_f16.cu", "help: inline PTX"),
    ("/marlin_repack.cu", "help: inline PTX"),
    ("/mxfp4_gemm_wmma.cu", "has no <mma.h>"),
];

/// Compiles each of the crate's files, of which there must be `count`.
fn check(package: &Crate, count: usize, target: &str) {
    let folder = package.unpack();
    let prefix = package.folder_name() + "/";
    let lines = FOUND_BY_NVCC.lines();
    let files: Vec<_> = lines
        .filter_map(|line| line.strip_prefix(&prefix)?.split_once(' '))
        .collect();
    assert_eq!(files.len(), count);

    // dfdx's build script puts this folder on the include path.
    let utilities = Some(folder.join("src/tensor_ops/utilities")).filter(|path| path.is_dir());
    let options = utilities
        .into_iter()
        .fold(CompileOptions::new(), CompileOptions::include_path);
    let mut failures = Vec::new();
    for (file, expected) in files {
        let source = Source::from_file(folder.join(file)).unwrap();
        let refusal = REFUSED.iter().find(|(name, _)| file.ends_with(name));
        match (options.compile(source, target), refusal) {
            (Ok(compiled), None) => {
                let kernels = compiled.output().code_objects()[0].kernels().iter();
                // A file that includes CUB gets kernels of rocPRIM's own, and under nvcc of CUB's.
                let is_own = |name: &&str| {
                    !name.starts_with("_ZN7rocprim") && !name.starts_with("_ZN6hipcub")
                };
                let names = kernels.map(|kernel| kernel.name()).filter(is_own);
                // A mangled name spells out types, and HIP's stream is not CUDA's.
                let plain = |name| {
                    if str::starts_with(name, "_Z") {
                        "_Z"
                    } else {
                        name
                    }
                };
                let mut names: Vec<_> = names.map(plain).collect();
                names.sort_unstable();
                let found = format!(
                    "{} {}",
                    names.len(),
                    short_digest(names.join("\n").as_bytes())
                );
                if found != expected {
                    failures.push(format!(
                        "{file}: nvcc finds {expected}, not {found}: {names:?}"
                    ));
                }
            }
            (Ok(_), Some(_)) => failures.push(format!("{file} compiles now")),
            (Err(error), Some((_, reason))) if error.to_string().contains(reason) => {}
            (Err(error), _) => failures.push(error.to_string()),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

macro_rules! for_each_target {
    ($($name:ident: $package:ident, $count:literal;)*) => {$(
        mod $name {
            #[test]
            fn gfx1201() {
                super::check(&super::$package, $count, "gfx1201");
            }

            #[test]
            fn gfx1100() {
                super::check(&super::$package, $count, "gfx1100");
            }

            #[test]
            fn gfx942() {
                super::check(&super::$package, $count, "gfx942");
            }
        }
    )*};
}

for_each_target! {
    candle: CANDLE, 11;
    dfdx: DFDX, 49;
    mistralrs_quant: MISTRALRS_QUANT, 26;
}
