//! From HIP source to a code object.

use std::ffi::CString;
use std::fmt::Display;

use hiprtc_sys::hiprtcResult;
use hsaco::Hsaco;

use super::kernel::{Kernel, Kind};
use super::options::Options;
use super::{Failure, Input, Output, code_object, cubin, nvrtc, ptx, signatures};

/// The oldest architecture in whose PTX the compiler marks the parameters that are pointers.
const MARKS_POINTERS: &str = "compute_100";

pub(super) fn run(input: &Input, options: &[CString]) -> Result<Output, Failure> {
    if !nvrtc::is_installed() {
        let reason = "CUDA's compiler, libnvrtc.so.13, is not on the library path";
        return Err(Failure::new(
            hiprtcResult::HIPRTC_ERROR_INTERNAL_ERROR,
            reason,
        ));
    }
    let options = Options::translate(options)
        .map_err(|reason| Failure::new(hiprtcResult::HIPRTC_ERROR_INVALID_OPTION, reason))?;
    let compiled = nvrtc::compile(input, &options.target, &options.nvrtc)?;

    let mut kernels = ptx::kernels(&compiled.ptx);
    let log = cubin::take_resources(&compiled.log, &mut kernels);
    let marked = |input: &Input| nvrtc::compile(input, MARKS_POINTERS, &options.nvrtc).ok();
    let is_unclear = kernels.iter().any(Kernel::has_unknown_parameter);
    // The question does not compile for a kernel in a namespace, and then goes unanswered.
    let marked = (signatures::ask(input, &kernels).and_then(|asking| marked(&asking)))
        .or_else(|| is_unclear.then(|| marked(input))?);
    let marked = marked.map(|marked| marked.ptx).unwrap_or_default();
    tell_pointers_from_integers(&mut kernels, &ptx::kernels(&marked));

    let internal =
        |error: &dyn Display| Failure::new(hiprtcResult::HIPRTC_ERROR_INTERNAL_ERROR, error);
    let variables = cubin::variables(&compiled.cubin).map_err(|error| internal(&error))?;
    let code = code_object::wrap(&compiled.cubin, &options.target, &kernels, &variables);
    let table = signatures::table(&marked, &kernels);
    Ok(Output {
        code: with_table(code, &table).map_err(|error| internal(&error))?,
        log,
        lowered_names: compiled.lowered_names,
    })
}

fn with_table(code: Vec<u8>, table: &str) -> hsaco::Result<Vec<u8>> {
    if table.is_empty() {
        return Ok(code);
    }
    let typed =
        Hsaco::from_binary(code)?.code_objects()[0].with_signature_table(table.as_bytes())?;
    Ok(Hsaco::from(typed).as_bytes().to_vec())
}

/// `marked` is the same source for another architecture, where a kernel might be different.
fn tell_pointers_from_integers(kernels: &mut [Kernel], marked: &[Kernel]) {
    for kernel in kernels {
        let is_twin = |other: &&Kernel| {
            let [ours, theirs] =
                [&*kernel, other].map(|k| k.parameters.iter().map(|p| (p.offset, p.size)));
            other.name == kernel.name && ours.eq(theirs)
        };
        let Some(twin) = marked.iter().find(is_twin) else {
            continue;
        };
        for (ours, theirs) in kernel.parameters.iter_mut().zip(&twin.parameters) {
            ours.kind = if theirs.kind == Kind::Pointer {
                Kind::Pointer
            } else {
                Kind::Value
            };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_kernel_with_the_same_parameters_lends_its_marks() {
        let mut kernels = ptx::kernels(
            ".entry same(.param .u64 a, .param .u64 b) {}
             .entry changed(.param .u64 a) {}
             .entry gone(.param .u64 a) {}",
        );
        let marked = ptx::kernels(
            ".entry changed(.param .u64 .ptr .align 1 a, .param .u32 b) {}
             .entry same(.param .u64 a, .param .u64 .ptr .align 1 b) {}",
        );
        tell_pointers_from_integers(&mut kernels, &marked);
        let kinds = kernels
            .iter()
            .flat_map(|kernel| &kernel.parameters)
            .map(|p| p.kind);
        let expected = [Kind::Value, Kind::Pointer, Kind::Unknown, Kind::Unknown];
        assert_eq!(kinds.collect::<Vec<_>>(), expected);
    }
}
