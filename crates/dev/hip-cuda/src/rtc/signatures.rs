//! Finds the parameters' types of `extern "C"` kernels. Those of the others are in their names.
//!
//! The source is followed by a variable for each kernel, whose value is the text of its types. The
//! PTX of that compilation shows the values. The parameters' names cannot be had this way.

use std::ffi::CString;

use super::Input;
use super::kernel::Kernel;

const VARIABLE: &str = "__hip_cuda_types_";

fn unmangled(kernels: &[Kernel]) -> impl Iterator<Item = &str> {
    let with_parameters = kernels.iter().filter(|it| !it.parameters.is_empty());
    let names = with_parameters.map(|kernel| kernel.name.as_str());
    names.filter(|name| !name.starts_with("_Z"))
}

/// `input` with those variables. `None` if no kernel needs one.
pub(super) fn ask(input: &Input, kernels: &[Kernel]) -> Option<Input> {
    let variables = unmangled(kernels).enumerate().map(|(index, name)| {
        format!(
            "__device__ __hip_cuda::Text {VARIABLE}{index} = \
             __hip_cuda::Parameters<decltype({name})>::spell();\n"
        )
    });
    let variables = Some(variables.collect::<String>()).filter(|text| !text.is_empty())?;
    let appendix = [include_str!("signatures.h"), &variables].concat();
    Some(Input {
        source: CString::new([input.source.as_bytes(), appendix.as_bytes()].concat()).ok()?,
        name: input.name.clone(),
        headers: input.headers.clone(),
        name_expressions: input.name_expressions.clone(),
    })
}

/// The table of signatures that `hsaco` reads, from the PTX of what [`ask`] gave.
pub(super) fn table(ptx: &str, kernels: &[Kernel]) -> String {
    let rows = unmangled(kernels).enumerate().filter_map(|(index, name)| {
        let (_, rest) = ptx.split_once(&format!(" {VARIABLE}{index}["))?;
        let (_, values) = rest.split(['}', ';']).next()?.split_once('{')?;
        let bytes = values.split(',').map(|byte| byte.trim().parse().ok());
        let bytes = bytes.take_while(|&byte| byte != Some(0));
        let types = String::from_utf8(bytes.collect::<Option<_>>()?).ok()?;
        Some(format!("symbol {name}\t{types}\n"))
    });
    rows.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rtc::ptx;

    #[test]
    fn each_variable_becomes_the_row_of_its_kernel() {
        let ptx = "
            .global .align 4 .b8 __hip_cuda_types_1[4100] = {9, 105, 56, 0, 0, 3};
            .global .align 4 .b8 __hip_cuda_types_0[4100] = {9, 102, 51, 50};
            .entry _Z1ki(.param .u32 a) {}
            .entry first(.param .f32 a) {}
            .entry empty() {}
            .entry second(.param .u8 a) {}
            .entry lost(.param .u8 a) {}";
        let expected = "symbol first\t\tf32\nsymbol second\t\ti8\n";
        assert_eq!(table(ptx, &ptx::kernels(ptx)), expected);
    }
}
