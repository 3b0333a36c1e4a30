//! Reads the kernels' signatures from the PTX that NVRTC wrote.

use super::kernel::{Kernel, Kind, Parameter};

/// Each `.entry NAME(PARAMETERS) DIRECTIVES {`.
pub(super) fn kernels(ptx: &str) -> Vec<Kernel> {
    let code = ptx
        .lines()
        .map(|line| line.split("//").next().unwrap_or_default());
    let code: Vec<_> = code
        .filter(|line| !line.trim_start().starts_with(".file"))
        .collect();
    code.join("\n")
        .split(".entry ")
        .skip(1)
        .filter_map(kernel)
        .collect()
}

fn kernel(text: &str) -> Option<Kernel> {
    let (head, _) = text.split_at(text.find(['{', ';'])?);
    if text[head.len()..].starts_with(';') {
        // A declaration. The definition follows.
        return None;
    }
    let (name, rest) = head.split_once('(')?;
    let (parameters, directives) = rest.split_once(')')?;
    let mut kernel = Kernel {
        name: name.trim().into(),
        ..Kernel::default()
    };
    for text in parameters.split(',').filter(|text| !text.trim().is_empty()) {
        kernel
            .parameters
            .push(parameter(text, kernel.parameter_bytes())?);
    }
    kernel.max_threads = directives.split_once(".maxntid").and_then(|(_, rest)| {
        let extents = rest.split('.').next()?.split(',');
        extents
            .map(|extent| extent.trim().parse::<u32>().ok())
            .product()
    });
    Some(kernel)
}

/// `.param .u32 NAME`, `.param .u64 .ptr .align 1 NAME` or `.param .align 8 .b8 NAME[24]`.
fn parameter(text: &str, after: u32) -> Option<Parameter> {
    let words: Vec<_> = text.split_whitespace().collect();
    let (alignment, element) = match words[..] {
        [".param", ".align", alignment, element, ..] => (Some(alignment.parse().ok()?), element),
        [".param", element, ..] => (None, element),
        _ => return None,
    };
    let element_size = element.get(2..)?.parse::<u32>().ok()? / 8;
    let count = match words.last()?.split_once('[') {
        Some((_, count)) => count.strip_suffix(']')?.parse().ok()?,
        None => 1,
    };
    let kind = match element {
        _ if words.contains(&".ptr") => Kind::Pointer,
        ".u64" => Kind::Unknown,
        _ => Kind::Value,
    };
    let offset = after.checked_next_multiple_of(alignment.unwrap_or(element_size))?;
    Some(Parameter {
        offset,
        size: element_size * count,
        kind,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const PTX: &str = "
        // .entry in_a_comment() {
        .file 1 \"a .entry b() {.hip\"
        .extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 list);
        .visible .entry none();
        .visible .entry mixed(
            .param .u8 mixed_param_0,
            .param .u32 mixed_param_1,
            .param .u16 mixed_param_2,
            .param .align 16 .b8 mixed_param_3[20],
            .param .u64 mixed_param_4,
            .param .u64 .ptr .align 1 mixed_param_5,
            .param .f64 mixed_param_6
        )
        .maxntid 64, 2, 1
        .minnctapersm 2
        { .param .b64 call_argument; ret; }
        .visible .entry none()
        { ret; }";

    #[test]
    fn parameters_are_laid_out_as_a_c_struct() {
        let [mixed, none] = &kernels(PTX)[..] else {
            panic!("{:?}", kernels(PTX))
        };
        let parameters = mixed.parameters.iter().map(|p| (p.offset, p.size, p.kind));
        assert_eq!(
            parameters.collect::<Vec<_>>(),
            [
                (0, 1, Kind::Value),
                (4, 4, Kind::Value),
                (8, 2, Kind::Value),
                (16, 20, Kind::Value),
                (40, 8, Kind::Unknown),
                (48, 8, Kind::Pointer),
                (56, 8, Kind::Value),
            ]
        );
        assert_eq!((&*mixed.name, mixed.max_threads), ("mixed", Some(128)));
        assert_eq!(
            (&*none.name, none.max_threads, none.parameter_bytes()),
            ("none", None, 0)
        );
    }
}
