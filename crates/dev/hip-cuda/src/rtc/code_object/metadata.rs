//! The MessagePack document in which an AMDGPU code object describes its kernels.

use rmp::encode::{self, ByteBuf};

use crate::rtc::kernel::{Kernel, Kind, Parameter};

const WARP_SIZE: u32 = 32;
const MAX_THREADS: u32 = 1024;

enum Value {
    Number(u32),
    Text(String),
    List(Vec<Value>),
    Map(Vec<(&'static str, Value)>),
}

use Value::{List, Map, Number, Text};

impl Value {
    /// Writing to memory cannot fail.
    fn write(&self, out: &mut ByteBuf) {
        match self {
            Number(number) => _ = encode::write_uint(out, (*number).into()),
            Text(text) => _ = encode::write_str(out, text),
            List(items) => {
                _ = encode::write_array_len(out, items.len() as u32);
                items.iter().for_each(|item| item.write(out));
            }
            Map(entries) => {
                _ = encode::write_map_len(out, entries.len() as u32);
                for (key, value) in entries {
                    _ = encode::write_str(out, key);
                    value.write(out);
                }
            }
        }
    }
}

pub(super) fn encode(target: &str, kernels: &[Kernel]) -> Vec<u8> {
    let mut out = ByteBuf::new();
    Map(vec![
        ("amdhsa.version", List(vec![Number(1), Number(2)])),
        ("amdhsa.target", Text(target.into())),
        ("amdhsa.kernels", List(kernels.iter().map(kernel).collect())),
    ])
    .write(&mut out);
    out.into_vec()
}

fn kernel(kernel: &Kernel) -> Value {
    Map(vec![
        (".name", Text(kernel.name.clone())),
        (
            ".args",
            List(kernel.parameters.iter().map(parameter).collect()),
        ),
        (".kernarg_segment_size", Number(kernel.parameter_bytes())),
        (
            ".max_flat_workgroup_size",
            Number(kernel.max_threads.unwrap_or(MAX_THREADS)),
        ),
        (".group_segment_fixed_size", Number(kernel.shared_bytes)),
        (".private_segment_fixed_size", Number(kernel.stack_bytes)),
        (".vgpr_count", Number(kernel.registers)),
        (".wavefront_size", Number(WARP_SIZE)),
    ])
}

fn parameter(parameter: &Parameter) -> Value {
    let kind = match parameter.kind {
        Kind::Pointer => "global_buffer",
        Kind::Value => "by_value",
        Kind::Unknown => "unknown",
    };
    Map(vec![
        (".offset", Number(parameter.offset)),
        (".size", Number(parameter.size)),
        (".value_kind", Text(kind.into())),
    ])
}
