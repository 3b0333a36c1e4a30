//! The attribute with which a test says what it needs of the machine. Use it as `testkit::needs`.
//!
//! Rust's test harness decides at build time which tests it ignores. So `cargo xtask test` first
//! looks at the machine, and lists what that lacks in the variable `ROCM_TEST_LACKS`. The attribute
//! reads the list and adds `#[ignore = "the reason"]`. Without the variable, every test runs.

use proc_macro::{TokenStream, TokenTree};

const VARIABLE: &str = "ROCM_TEST_LACKS";

/// Each need's name, the word of [`VARIABLE`] that denies it, and how a report describes it.
#[rustfmt::skip]
const NEEDS: [(&str, &str, &str); 11] = [
    ("two_gpus", "two_gpus", "two GPUs"),
    ("amd", "amd", "AMD's own runtime and libraries"),
    ("known_processor", "known_processor", "a gfx1201, gfx1100 or gfx90a, whose kernels it knows"),
    ("waves_of_32", "waves_of_32", "a GPU that has waves of 32 threads"),
    ("workspaces", "workspaces", "a gfx1100, for which hipBLASLt has kernels that use a workspace"),
    ("hipblaslt", "hipblaslt", "hipBLASLt's kernels, which Debian does not build for gfx942"),
    ("subnormal_sums", "subnormal_sums", "products that keep sums below 1.2e-38, which AMD's kernels for gfx90a flush"),
    ("simulator", "simulator", "the simulator and its SDK"),
    ("set_memory", "simulator", "the simulator, to set the size of the device's memory"),
    ("set_processor", "simulator", "the simulator, to choose the processor"),
    ("faults", "simulator", "the simulator, to stop a kernel at its first stray byte"),
];

/// Has the harness report a test as ignored, with the reason, on a machine that cannot run it.
///
/// It stands above `#[test]`, and names one need or more, as in `#[needs(amd, two_gpus)]`.
///
/// | Need | The test |
/// |---|---|
/// | `two_gpus` | uses device 1 |
/// | `amd` | is about AMD's runtime, compiler or kernels, so the adapter for NVIDIA cannot run it |
/// | `known_processor` | expects the kernels that AMD's libraries have for gfx1201, gfx1100 or gfx90a |
/// | `waves_of_32` | runs a kernel in waves of 32 threads, which Instinct GPUs lack |
/// | `workspaces` | needs a kernel of hipBLASLt that uses a workspace, and has the simulator be a gfx1100 for it |
/// | `hipblaslt` | runs a product of hipBLASLt, for which the SDK has no kernels on gfx942 |
/// | `subnormal_sums` | expects AMD's products to keep a sum that is subnormal in `f32`, which on gfx90a they do not |
/// | `set_memory` | sets `ROCM_SIM_MEMORY` |
/// | `set_processor` | sets `ROCM_SIM_ARCH` |
/// | `faults` | makes a kernel fault, or has no other way to see a stray access |
/// | `simulator` | relies on the simulator or its SDK in another way |
#[proc_macro_attribute]
pub fn needs(names: TokenStream, test: TokenStream) -> TokenStream {
    let lacks = std::env::var(VARIABLE).unwrap_or_default();
    let reason = match is_test(&test) {
        true => unmet(&names.to_string(), &lacks),
        false => Err("`needs` must stand above `#[test]`".into()),
    };
    // Cargo builds the crate again when a variable that `option_env!` names has changed.
    let watch = format!("const _: Option<&str> = option_env!({VARIABLE:?});");
    let prefix = match reason {
        Ok(None) => watch,
        Ok(Some(reason)) => format!("{watch} #[ignore = \"needs {reason}\"]"),
        Err(mistake) => format!("compile_error!({mistake:?});"),
    };
    let prefix: TokenStream = prefix.parse().expect("the prefix is Rust");
    prefix.into_iter().chain(test).collect()
}

/// A `#[test]` above `needs` has been expanded already, and would not see an `#[ignore]`.
fn is_test(item: &TokenStream) -> bool {
    (item.clone().into_iter())
        .any(|token| matches!(token, TokenTree::Group(g) if g.stream().to_string() == "test"))
}

/// The description of the first of `names` that `lacks` denies. Both are separated by commas.
fn unmet(names: &str, lacks: &str) -> Result<Option<&'static str>, String> {
    let mut first = None;
    for name in names.split(',').map(str::trim) {
        let Some(&(_, lack, reason)) = NEEDS.iter().find(|need| need.0 == name) else {
            let known = NEEDS.map(|need| need.0).join(", ");
            return Err(format!("`{name}` is not a need; choose from {known}"));
        };
        first = first.or(lacks.split(',').any(|word| word == lack).then_some(reason));
    }
    Ok(first)
}

#[cfg(test)]
mod tests {
    use super::unmet;

    #[test]
    fn the_first_need_that_is_denied_is_the_reason() {
        assert_eq!(unmet("two_gpus, faults", ""), Ok(None));
        assert_eq!(unmet("amd", "simulator,two_gpus"), Ok(None));
        assert_eq!(
            unmet("amd, two_gpus, faults", "simulator,two_gpus"),
            Ok(Some("two GPUs"))
        );
    }

    #[test]
    fn a_misspelt_need_is_refused_on_every_machine() {
        for names in ["", "two_gpus, simulater"] {
            assert!(unmet(names, "two_gpus").is_err(), "{names}");
        }
    }
}
