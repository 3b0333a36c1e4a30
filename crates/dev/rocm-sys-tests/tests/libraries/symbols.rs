//! The bindings against the symbol tables of the loaded release, in both directions.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use rocm_loader::{Component, HipVersion, Release, components};

/// How the names of ROCm's C functions begin.
const PREFIXES: [&str; 7] = ["amdsmi", "hip", "roc", "miopen", "nccl", "rccl", "msccl"];

/// Exports that are left unbound on purpose.
const UNBOUND: &[&str] = &[
    // No public header declares these.
    "amdsmi_free_name_value_pairs",
    "hipGetCmdName",
    "hipRegisterTracerCallback",
    "hipblaslt_abort",
    "miopenConvolutionABBackwardWeightsGetWorkSpaceSize",
    "miopenGetTensorCastType",
    "miopenHiddenGetConvolutionFindMode",
    "miopenHiddenSetConvolutionFindMode",
    "miopen_sqlite3_memvfs_init",
    "rcclGetAlgoInfo",
    "rcclGetAlgoName",
    "rcclGetProtocolName",
    "rocblas_shutdown",
    "rocsparse_create_csr_descr_SWDEV_453599",
    "roctxRegisterTracerCallback",
    // The ABI from before HIP 6. As in C, the Rust names stand for the `R0600` functions.
    "hipChooseDevice",
    "hipGetDeviceProperties",
    // Variadic.
    "rocblas_device_malloc_alloc",
    "rocblas_set_optimal_device_memory_size_impl",
];

/// The endings of rocSOLVER's functions that no public header declares, in each precision.
const ROCSOLVERS_OWN: [&str; 8] = [
    "_info32",
    "_inplace",
    "_notransv",
    "_notransv_strided_batched",
    "_outofplace",
    "_ptr_batched",
    "stedcj",
    "stedcx",
];

fn is_unbound_on_purpose(name: &str) -> bool {
    let is_rocsolvers_own = || ROCSOLVERS_OWN.iter().any(|end| name.ends_with(end));
    UNBOUND.contains(&name)
        || (name.starts_with("rocsolver_") && is_rocsolvers_own())
        || name.starts_with("rocsparse_argdescr_")
}

/// Whether a function with this doc comment is said to be in `hip`.
fn is_promised(doc: &str, hip: HipVersion) -> bool {
    let releases = Release::all();
    let latest = releases.iter().rfind(|r| r.hip_version() <= hip).unwrap();
    releases.iter().all(|release| {
        let says = |words| doc.contains(&format!("{words} {release}."));
        let too_old = says("Since") && hip < release.hip_version();
        let too_new = says("Not after") && hip > release.hip_version();
        !(too_old || too_new || (says("Missing from the library of") && release == latest))
    })
}

/// The C functions in a library's symbol table, as `nm` reads it.
fn exports(file: &Path) -> BTreeSet<String> {
    let mut nm = Command::new("nm");
    let outcome = testkit::run(nm.args(["--dynamic", "--defined-only"]).arg(file));
    let lines = outcome.assert_success().stdout.lines();
    let functions = lines.filter_map(|line| line.split_once(" T ")?.1.split('@').next());
    functions
        .filter(|name| PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
        .map(str::to_owned)
        .collect()
}

pub(crate) fn assert_bindings_match(component: &'static Component) {
    let library = component.load().unwrap_or_else(|error| panic!("{error}"));
    let name = component.name().to_lowercase().replace(' ', "");
    let source = format!("../../{name}-sys/src/generated/functions.rs");
    let source =
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(source)).unwrap();
    let lines: Vec<_> = source.lines().map(str::trim).collect();

    let mut unbound = exports(library.path());
    let mut resolved = 0;
    for (before, line) in lines.iter().zip(&lines[1..]) {
        let words: Vec<_> = line.split([' ', '(']).collect();
        let [mode @ ("linked" | "lazy"), "fn", name, ..] = words[..] else {
            continue;
        };
        let renamed = words.iter().skip_while(|word| **word != "=").nth(1);
        let symbol = *renamed.unwrap_or(&name);
        if is_promised(before, library.hip_version()) {
            assert!(library.has_symbol(symbol), "{component} lacks {symbol}");
            resolved += usize::from(unbound.remove(symbol));
        } else {
            assert_eq!(mode, "lazy", "{symbol} would break linking");
        }
    }
    assert!(!library.has_symbol("noSuchFunction") && !library.has_symbol("nul\0inside"));
    assert!(library.path().starts_with(library.install().prefix()));

    // HIP 6 also holds a copy of hipRTC.
    let is_copy = |name: &str| *component == components::HIP && name.starts_with("hiprtc");
    unbound.retain(|name| !is_unbound_on_purpose(name) && !is_copy(name));
    assert!(resolved > unbound.len(), "only {resolved} in {component}");
    assert!(
        unbound.is_empty() || library.release().is_none(),
        "{component} of a release that was read also exports {unbound:?}"
    );
}

#[test]
fn what_is_bound_is_exported_and_what_is_exported_is_bound() {
    // RCCL has a test of its own, as not every SDK has it.
    let apart = [&components::AMDSMI, &components::RCCL];
    let others = components::ALL.iter().filter(|c| !apart.contains(c));
    others.for_each(|component| assert_bindings_match(component));
}

/// Only Debian's AMD SMI is known to be the one that was read, and the simulator would stand in for it.
#[testkit::needs(simulator)]
#[test]
fn the_same_holds_for_amd_smi() {
    let check = || assert_bindings_match(&components::AMDSMI);
    testkit::isolated(&[testkit::without_simulator()], check).assert_success();
}

#[test]
fn a_bit_field_of_more_than_32_bits_is_set_whole() {
    let mut address = amdsmi_sys::amdsmi_bdf_t { as_uint: u64::MAX };
    unsafe { address.bdf.set_domain_number(0x8000_0001) };
    assert_eq!(unsafe { address.as_uint }, 0x8000_0001_ffff);
    assert_eq!(unsafe { address.bdf.domain_number() }, 0x8000_0001);
}
