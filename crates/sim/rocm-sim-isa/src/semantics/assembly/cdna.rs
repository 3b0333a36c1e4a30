//! The operands and modifiers that only CDNA has.

use super::vector::{packed_modifiers, with_bits};
use super::{Operands, in_file, source, vgprs, width};
use crate::Arch;
use crate::decode::fields::{BitField, File, Matrix, Sdwa, Unused, Vector};
use crate::number::Type;
use crate::semantics::operation::Operation;

/// For moves of accumulation registers, and for operations on pairs of 32-bit values.
pub(super) fn operands(name: &str, fields: &Vector) -> Option<Operands> {
    if let Some(verb) = name.strip_prefix("accvgpr_") {
        let dst = in_file(File::new(verb != "read_b32"), fields.dst, 1);
        return Some(Operands::new([dst, source(fields.src[0], 1, 0)].map(Some)));
    }
    let count = match name {
        "pk_add_f32" | "pk_mul_f32" | "pk_mov_b32" => 2,
        "pk_fma_f32" => 3,
        _ => return None,
    };
    let sources = fields.src[..count].iter().map(|&code| source(code, 2, 0));
    let operands = Operands::new([vgprs(fields.dst, 2)].into_iter().chain(sources).map(Some));
    Some(packed_modifiers(operands, fields, count).with(fields.clamp, "clamp"))
}

/// For a name such as `v_mfma_f32_16x16x4_4b_f16`: 4 blocks of 16 × 16 sums of 4 products.
pub(super) fn matrix(arch: Arch, name: &str, fields: Matrix) -> Option<Operands> {
    let mut parts = name.strip_prefix("v_mfma_")?.split('_');
    let bits = |kind: &str| kind.trim_matches(char::is_alphabetic).parse::<u32>().ok();
    let sum = bits(parts.next()?)?;
    let mut sides = parts.next()?.split('x').map(bits);
    let (rows, columns, depth) = (sides.next()??, sides.next()??, sides.next()??);
    let (blocks, factor) = match parts.next()? {
        blocks if blocks.ends_with('b') => (bits(blocks)?, bits(parts.next()?)?),
        factor => (1, bits(factor)?),
    };
    // A register holds 64 words.
    let [factors, sums] = [depth * factor, columns * sum].map(|row| blocks * rows * row / 2048);
    let [a, b, c] = fields.src;
    let listed = [(fields.dst, sums), (a, factors), (b, factors), (c, sums)];
    let operands = Operands::new(listed.map(|(code, count)| Some(source(code, count, 0))))
        .with_number("cbsz", fields.cbsz)
        .with_number("abid", fields.abid);
    Some(if arch == Arch::Gfx942 && sum == 64 {
        with_bits(operands, "neg", fields.blgp, 3)
    } else {
        operands.with_number("blgp", fields.blgp)
    })
}

pub(super) fn sdwa_modifiers(
    operands: Operands,
    name: &str,
    sdwa: Sdwa,
    operation: &Operation,
) -> Operands {
    let field = |BitField { low, width }| match width {
        8 => format!("BYTE_{}", low / 8),
        16 => format!("WORD_{}", low / 16),
        _ => "DWORD".to_owned(),
    };
    let unused = match sdwa.unused {
        Unused::Zeros => "PAD",
        Unused::Sign => "SEXT",
        Unused::Kept => "PRESERVE",
    };
    // LLVM leaves out the field of a widened 8-bit float.
    let has_dst = operation.output != Type::None && !name.ends_with("fnuz");
    let [first, second] = sdwa.sources.map(field);
    operands
        .with(has_dst, format_args!("dst_sel:{}", field(sdwa.dst)))
        .with(has_dst, format_args!("dst_unused:UNUSED_{unused}"))
        .with(true, format_args!("src0_sel:{first}"))
        .with(
            width(operation.inputs[1]).is_some(),
            format_args!("src1_sel:{second}"),
        )
}
