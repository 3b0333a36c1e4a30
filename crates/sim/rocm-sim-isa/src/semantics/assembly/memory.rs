//! The operands of memory instructions.

use super::{Operands, in_file, sgprs, source, vgprs};
use crate::Arch;
use crate::decode::fields::{Buffer, File, Flat, Lds, NULL, ScalarMemory, Segment};
use crate::semantics::lds;
use crate::semantics::transfer::Transfer;

/// The registers that a transfer writes, and those that it reads.
fn registers(name: &str, transfer: Transfer, file: File) -> [Option<String>; 2] {
    let vgprs = |first, count| in_file(file, first, count);
    let count = transfer.size().div_ceil(4);
    match transfer {
        Transfer::Load { dst, .. } => [Some(vgprs(dst, count)), None],
        Transfer::Store { data, .. } => [None, Some(vgprs(data, count))],
        Transfer::Atomic { data, dst, .. } => [
            dst.map(|dst| vgprs(dst, count)),
            Some(vgprs(data[0], count << u8::from(name.contains("cmpswap")))),
        ],
    }
}

fn off() -> String {
    "off".to_owned()
}

pub(super) fn scalar(name: &str, fields: ScalarMemory) -> Option<Operands> {
    if name.starts_with("s_mem") {
        return Some(Operands::new([Some(sgprs(fields.dst, 2))]));
    }
    let is_buffer = name.starts_with("s_buffer_");
    let name = name.trim_start_matches("s_").trim_start_matches("buffer_");
    let size =
        Transfer::with_atomics(name, 0, 0, false)?.size() << u8::from(name.contains("cmpswap"));
    let has_register = fields.scalar_offset != NULL;
    let sign = if fields.offset < 0 { "-" } else { "" };
    let offset = format!("{sign}{:#x}", fields.offset.unsigned_abs());
    let operands = Operands::new([
        Some(sgprs(fields.dst, size.div_ceil(4))),
        Some(sgprs(fields.base, if is_buffer { 4 } else { 2 })),
        has_register.then(|| sgprs(fields.scalar_offset, 1)),
        (!has_register).then(|| offset.clone()),
    ]);
    let has_both = has_register && fields.offset != 0;
    Some(operands.with(has_both, format_args!("offset:{offset}")))
}

pub(super) fn lds(name: &str, fields: Lds) -> Option<Operands> {
    let name = name.strip_prefix("ds_")?;
    let word = |register| Some(vgprs(register, 1));
    if name == "swizzle_b32" {
        return Some(Operands::new([fields.dst, fields.address].map(word)));
    }
    if name == "gws_barrier" {
        return Some(
            Operands::new([word(fields.address)])
                .with_number("offset", fields.offset)
                .with(true, "gds"),
        );
    }
    if name.contains("permute") {
        let operands = Operands::new([fields.dst, fields.address, fields.data[0]].map(word));
        return Some(operands.with_number("offset", fields.offset));
    }
    let transfer = lds::transfer(name, fields.dst, fields.data)?;
    let count = transfer.size().div_ceil(4);
    let is_double = name.contains("2addr");
    let has_second = is_double || name.starts_with("cmpst") || name.starts_with("mskor");
    let [dst, data] = registers(name, transfer, fields.file);
    let second =
        (data.is_some() && has_second).then(|| in_file(fields.file, fields.data[1], count));
    let operands = Operands::new([
        dst.map(|_| in_file(fields.file, fields.dst, count << u8::from(is_double))),
        word(fields.address).filter(|_| !name.contains("addtid")),
        data,
        second,
    ]);
    let [near, far] = fields.offset.to_le_bytes();
    let operands = if is_double {
        operands
            .with_number("offset0", near)
            .with_number("offset1", far)
    } else {
        operands.with_number("offset", fields.offset)
    };
    Some(operands.with(fields.global_data_share, "gds"))
}

pub(super) fn flat(name: &str, fields: Flat) -> Option<Operands> {
    let has_flag = fields.to_lds && !name.contains("_lds_");
    let name = name
        .split_once('_')?
        .1
        .replace("_tr_", "_")
        .replace("_lds_", "_");
    let transfer = Transfer::with_atomics(&name, fields.dst, fields.data, fields.returns)?;
    let [dst, data] = registers(&name, transfer, fields.file);
    let dst = dst.filter(|_| !fields.to_lds);
    let whole = 1 + u32::from(fields.segment != Segment::Scratch);
    let count = if fields.base.is_some() { 1 } else { whole };
    let address = fields.address.map_or_else(off, |first| vgprs(first, count));
    let base = fields.base.map_or_else(off, |first| sgprs(first, whole));
    let base = (fields.segment != Segment::Flat).then_some(base);
    Some(
        Operands::new([dst, Some(address), data, base])
            .with_number("offset", fields.offset)
            .with(has_flag, "lds"),
    )
}

pub(super) fn buffer(arch: Arch, name: &str, fields: Buffer) -> Option<Operands> {
    let name = name.strip_prefix("buffer_")?;
    let transfer = Transfer::with_atomics(name, fields.data, fields.data, fields.returns)?;
    let [dst, data] = registers(name, transfer, fields.file);
    let returns = dst.is_some() && data.is_some();
    let address = match (fields.index, fields.vector_offset) {
        (Some(first), Some(_)) => vgprs(first, 2),
        (Some(only), None) | (None, Some(only)) => vgprs(only, 1),
        (None, None) => off(),
    };
    let operands = Operands::new([
        data.or(dst).filter(|_| !fields.to_lds),
        Some(address),
        Some(sgprs(fields.resource, 4)),
        Some(source(fields.scalar_offset, 1, 0)),
    ]);
    Some(
        operands
            .with(fields.index.is_some(), "idxen")
            .with(fields.vector_offset.is_some(), "offen")
            .with_number("offset", fields.offset)
            .with(
                returns && matches!(arch, Arch::Gfx1100 | Arch::Gfx90a),
                "glc",
            )
            .with(returns && arch == Arch::Gfx942, "sc0")
            .with(fields.to_lds, "lds")
            .with(returns && arch == Arch::Gfx1201, "th:TH_ATOMIC_RETURN")
            .with(fields.reports_residency, "tfe"),
    )
}
