//! The operands and modifiers of vector ALU instructions.

use super::{Operands, cdna, sgprs, source, vgprs, width};
use crate::Arch;
use crate::decode::fields::{Dpp, DppPattern, FIRST_VGPR, VCC, Vector, VectorForm};
use crate::number::Type;
use crate::semantics::{alu, matrix};

/// The operations whose third source is their destination.
const ACCUMULATING: [&str; 7] = [
    "mac_", "fmac_", "pk_fmac_", "dot2acc_", "dot4acc_", "dot8acc_", "cvt_sr_",
];

/// The operand's index that follows the sources', as in `op_sel`.
const DESTINATION: usize = 3;

pub(super) fn operands(arch: Arch, name: &str, fields: &Vector, literal: u32) -> Option<Operands> {
    if name.starts_with("v_wmma_") {
        let [factor, sum] = matrix::register_counts(arch, name, fields)?;
        let sources = fields.src.into_iter().zip([factor, factor, sum]);
        let sources = sources.map(|(code, count)| Some(source(code, count, literal)));
        let operands = Operands::new([Some(vgprs(fields.dst, sum))].into_iter().chain(sources));
        return Some(packed_modifiers(operands, fields, 3).with(fields.clamp, "clamp"));
    }
    let name = name.strip_prefix("v_")?;
    let operands = cdna::operands(name, fields)
        .or_else(|| cross_lane(name, fields, literal))
        .or_else(|| arithmetic(arch, name, fields, literal))?;
    Some(match fields.dpp {
        Some(dpp) => dpp_modifiers(arch, operands, dpp),
        None => operands,
    })
}

fn cross_lane(name: &str, fields: &Vector, literal: u32) -> Option<Operands> {
    if name == "swap_b16" {
        let halves = [DESTINATION, 0];
        return Some(Operands::new(
            halves.map(|index| Some(operand(fields, index, Type::B16, literal))),
        ));
    }
    let count = match name.split('_').next()? {
        "readfirstlane" | "permlane64" | "swap" | "swaprel" => 1,
        "movreld" | "movrels" | "movrelsd" => 1,
        "readlane" | "writelane" | "mbcnt" => 2,
        "permlane16" | "permlanex16" => 3 - usize::from(name.contains("_var_")),
        _ => return None,
    };
    let dst = if name.starts_with("read") {
        sgprs(fields.dst % 128, 1)
    } else {
        vgprs(fields.dst, 1)
    };
    let sources = fields.src[..count].iter();
    let sources = sources.map(|&code| Some(source(code, 1, literal)));
    let operands = Operands::new([Some(dst)].into_iter().chain(sources));
    Some(with_bits(operands, "op_sel", fields.op_sel, 2))
}

fn arithmetic(arch: Arch, name: &str, fields: &Vector, literal: u32) -> Option<Operands> {
    let (is_dual, is_scalar) = (name.starts_with("dual_"), name.starts_with("s_"));
    let name = name.trim_start_matches("dual_").trim_start_matches("s_");
    let operation = alu::vector(name, &mut { *fields })?;
    let has_carry = operation.writes_flag && operation.output != Type::None;
    // LLVM shows all of the constant of `v_fmaak_f16`, and otherwise the bits that count.
    let shown = |kind: Type| {
        if kind.is_narrow() && !name.ends_with("k_f16") {
            literal & 0xffff
        } else {
            literal
        }
    };
    let mask = |register| sgprs(register, 1 + u32::from(arch.is_cdna()));
    // CDNA has no names for halves.
    let operand = |fields: &Vector, index, kind: Type, literal| {
        let is_whole = arch.is_cdna() && kind.is_narrow();
        let text = operand(
            fields,
            index,
            if is_whole { Type::B32 } else { kind },
            literal,
        );
        match fields.sdwa {
            Some(sdwa) if sdwa.sign_extends >> index & 1 != 0 => format!("sext({text})"),
            _ => text,
        }
    };
    let is_mixed = name.starts_with("fma_mix");
    let mut fields = *fields;
    if has_carry && fields.form == VectorForm::Long {
        (fields.abs, fields.op_sel) = (0, 0);
    }

    let mut operands = Operands::new([
        match operation.output {
            Type::None => None,
            _ if is_scalar => Some(sgprs(fields.dst % 128, 1)),
            kind => Some(operand(&fields, DESTINATION, kind, literal)),
        },
        (operation.writes_flag && (arch.is_cdna() || !name.starts_with("cmpx_"))).then(|| {
            let register = if has_carry {
                fields.carry_dst
            } else {
                fields.dst % 128
            };
            mask(register)
        }),
    ]);
    let accumulates = ACCUMULATING.iter().any(|prefix| name.starts_with(prefix));
    let kinds = operation.inputs.into_iter().enumerate();
    for (index, kind) in kinds.take(3 - usize::from(accumulates)) {
        operands.listed.push(match (kind, fields.form) {
            (Type::None, _) => continue,
            (Type::Flag, _) if is_dual => continue,
            (Type::Flag, VectorForm::Short) => sgprs(VCC, 1),
            (Type::Flag, _) if fields.src[index] < 128 => mask(fields.src[index] as u8),
            (_, VectorForm::Packed) if !is_mixed => operand(&fields, index, kind, shown(kind)),
            _ => with_sign(operand(&fields, index, kind, shown(kind)), &fields, index),
        });
    }

    let count = operation.inputs.into_iter().filter_map(width).count();
    let operands = match fields.form {
        VectorForm::Packed if is_mixed => {
            let operands = with_bits(operands, "op_sel", fields.op_sel, count);
            with_bits(operands, "op_sel_hi", fields.op_sel_hi, count)
        }
        VectorForm::Packed => packed_modifiers(operands, &fields, count),
        _ if name.starts_with("cvt_sr_") && arch.is_cdna() => {
            with_bits(operands, "op_sel", fields.op_sel, 4)
        }
        _ if name.starts_with("cvt_sr_") => operands.with_number("byte_sel", fields.op_sel >> 2),
        _ if matches!(name, "cvt_f32_fp8" | "cvt_f32_bf8") => {
            operands.with_number("byte_sel", fields.op_sel.reverse_bits() >> 6)
        }
        _ => {
            // The destination's bit follows the last source's.
            let bits = fields.op_sel & ((1 << count) - 1) | fields.op_sel >> 3 << count;
            with_bits(operands, "op_sel", bits, count + 1)
        }
    };
    let scale = ["", "mul:2", "mul:4", "div:2"][usize::from(fields.output_scale % 4)];
    let operands = operands
        .with(fields.clamp, "clamp")
        .with(!scale.is_empty(), scale);
    Some(match fields.sdwa {
        Some(sdwa) => cdna::sdwa_modifiers(operands, name, sdwa, &operation),
        None => operands,
    })
}

/// A source or, for [`DESTINATION`], the destination.
fn operand(fields: &Vector, index: usize, kind: Type, literal: u32) -> String {
    let dst = FIRST_VGPR + u16::from(fields.dst);
    let code = fields.src.get(index).copied().unwrap_or(dst);
    match (code.checked_sub(FIRST_VGPR), fields.form) {
        _ if !kind.is_narrow() => source(code, width(kind).unwrap_or(1), literal),
        (None, _) | (_, VectorForm::Packed) => source(code, 1, literal),
        (Some(register @ 128..), VectorForm::Short) => format!("v{}.h", register - 128),
        (Some(register), _) if fields.op_sel >> index & 1 != 0 => format!("v{register}.h"),
        (Some(register), _) => format!("v{register}.l"),
    }
}

fn with_sign(operand: String, fields: &Vector, index: usize) -> String {
    let is_number = !operand.starts_with(char::is_alphabetic);
    match [fields.neg, fields.abs].map(|bits| bits >> index & 1 != 0) {
        [false, false] => operand,
        [false, true] => format!("|{operand}|"),
        [true, true] => format!("-|{operand}|"),
        [true, false] if is_number => format!("neg({operand})"),
        [true, false] => format!("-{operand}"),
    }
}

/// `[a,b,..]` of the first `count` fields of `width` bits.
fn list(fields: u32, width: usize, count: usize) -> String {
    let field = |index: usize| (fields >> (index * width) & ((1_u32 << width) - 1)).to_string();
    format!("[{}]", (0..count).map(field).collect::<Vec<_>>().join(","))
}

/// Adds the first `count` of `bits`, unless all are clear.
pub(super) fn with_bits(operands: Operands, name: &str, bits: u8, count: usize) -> Operands {
    if bits & ((1 << count) - 1) == 0 {
        return operands;
    }
    operands.with(true, format_args!("{name}:{}", list(bits.into(), 1, count)))
}

pub(super) fn packed_modifiers(operands: Operands, fields: &Vector, count: usize) -> Operands {
    let is_usual = !fields.op_sel_hi & ((1 << count) - 1) == 0;
    let high = list(fields.op_sel_hi.into(), 1, count);
    let operands = with_bits(operands, "op_sel", fields.op_sel, count)
        .with(!is_usual, format_args!("op_sel_hi:{high}"));
    let operands = with_bits(operands, "neg_lo", fields.neg, count);
    with_bits(operands, "neg_hi", fields.abs, count)
}

fn dpp_modifiers(arch: Arch, operands: Operands, dpp: Dpp) -> Operands {
    let operands = match dpp.pattern {
        DppPattern::Octet(lanes) => operands.with(true, format_args!("dpp8:{}", list(lanes, 3, 8))),
        DppPattern::Row(control) => operands
            .with(true, row_pattern(arch, control))
            .with(true, format_args!("row_mask:{:#x}", dpp.row_mask))
            .with(true, format_args!("bank_mask:{:#x}", dpp.bank_mask))
            .with_number("bound_ctrl", dpp.zero_fill),
    };
    operands.with_number("fi", dpp.fetch_inactive)
}

fn row_pattern(arch: Arch, control: u32) -> String {
    let name = match control >> 4 {
        ..0x10 => return format!("quad_perm:{}", list(control, 2, 4)),
        0x10 => "row_shl",
        0x11 => "row_shr",
        0x12 => "row_ror",
        0x13 if control.is_multiple_of(4) => {
            let direction = ["shl", "rol", "shr", "ror"][control as usize / 4 % 4];
            return format!("wave_{direction}:1");
        }
        0x15 if arch.is_cdna() => "row_newbcast",
        0x15 => "row_share",
        0x16 => "row_xmask",
        _ if control == 0x140 => return "row_mirror".to_owned(),
        _ if control == 0x141 => return "row_half_mirror".to_owned(),
        _ if control == 0x142 => return "row_bcast:15".to_owned(),
        _ if control == 0x143 => return "row_bcast:31".to_owned(),
        _ => return format!("dpp_ctrl:{control:#x}"),
    };
    format!("{name}:{}", control % 16)
}
