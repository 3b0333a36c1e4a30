//! The operands of scalar ALU and control instructions.

use super::{Operands, sgprs, source, width};
use crate::decode::fields::{Immediate, Scalar};
use crate::semantics::alu;

pub(super) fn with_registers(name: &str, fields: Scalar, literal: u32) -> Option<Operands> {
    let whole = Some(1 + u32::from(name.ends_with("_b64")));
    let (dst, sources) = match name.strip_prefix("s_")? {
        "getpc_b64" | "sendmsg_rtn_b32" | "sendmsg_rtn_b64" => (whole, [None; 3]),
        "setpc_b64" | "barrier_signal" | "sleep_var" | "setvskip" => (None, [whole; 3]),
        "set_gpr_idx_on" | "set_gpr_idx_idx" => (None, [whole, None, None]),
        name => alu::scalar(name).map_or((whole, [whole; 3]), |operation| {
            (width(operation.output), operation.inputs.map(width))
        }),
    };
    let sources = fields.src.into_iter().zip(sources).take(fields.encoded);
    let sources = sources.map(|(code, count)| Some(source(code, count?, literal)));
    let dst = dst.map(|count| sgprs(fields.dst, count));
    Some(Operands::new([dst].into_iter().chain(sources)))
}

pub(super) fn with_immediate(name: &str, fields: Immediate, literal: u32) -> Option<Operands> {
    let register = |count| Some(sgprs(fields.register, count));
    let value = Some(fields.value.cast_signed().to_string());
    Some(Operands::new(match name {
        "s_barrier" | "s_endpgm" | "s_sendmsg" | "s_code_end" => return None,
        "s_set_gpr_idx_off" | "s_set_gpr_idx_mode" => return None,
        "s_getreg_b32" | "s_setreg_b32" => [register(1), None],
        "s_setreg_imm32_b32" => [None, Some(format!("{literal:#x}"))],
        "s_call_b64" => [register(2), value],
        _ if name.contains("k_") => [register(1), Some(format!("{:#x}", fields.value))],
        _ => [None, value],
    }))
}
