//! The `NT_AMDGPU_METADATA` notes, as LLVM's "User Guide for AMDGPU Backend" defines them.

use crate::error::ensure;
use crate::kernel::Access;
use crate::msgpack::Reader;
use crate::{Argument, ArgumentKind, Error, Kernel, Result, Target};

/// Every kernel has a descriptor of this size in the image.
const DESCRIPTOR_LEN: usize = 64;
/// Ten times the longest real target.
const MAX_TARGET_LEN: usize = 512;

#[derive(Default)]
pub(crate) struct Metadata<'a> {
    /// Nine bytes can name a kernel, whose record here takes over ten times as many.
    max_kernels: usize,
    pub(crate) target: Option<Target>,
    pub(crate) kernels: Vec<Kernel>,
    /// The symbols that the kernels name as their descriptors.
    pub(crate) descriptors: Vec<&'a str>,
    pub(crate) has_initializers: bool,
}

impl<'a> Metadata<'a> {
    pub(crate) fn new(image_len: usize) -> Self {
        Self {
            max_kernels: image_len / DESCRIPTOR_LEN,
            ..Self::default()
        }
    }

    /// Adds one note. A code object linked from assembly files has one for each.
    pub(crate) fn read(&mut self, note: &'a [u8]) -> Result<()> {
        Reader(note).map(|reader, key| match key {
            "amdhsa.target" => self.set_target(reader.str()?),
            "amdhsa.kernels" => reader.array(|reader| self.read_kernel(reader)),
            _ => reader.skip(),
        })
    }

    fn set_target(&mut self, id: &str) -> Result<()> {
        ensure(id.len() <= MAX_TARGET_LEN, "its target's name is too long")?;
        // ROCm goes by the ELF header, so a spelling that is new to us must not refuse the code.
        let Ok(target) = Target::new(id) else {
            return Ok(());
        };
        match self.target.get_or_insert_with(|| target.clone()) {
            first if *first == target => Ok(()),
            first => Err(Error::malformed(format!(
                "its metadata names both {first} and {target}"
            ))),
        }
    }

    fn read_kernel(&mut self, reader: &mut Reader<'a>) -> Result<()> {
        ensure(
            self.kernels.len() < self.max_kernels,
            "it lists more kernels than it has room for",
        )?;
        let mut kernel = Kernel {
            name: Box::default(),
            source_name: None,
            arguments: Vec::new(),
            kernarg_size: 0,
            max_workgroup_size: None,
            required_workgroup_size: None,
            lds_size: 0,
            scratch_size: 0,
            uses_dynamic_stack: false,
            vgpr_count: 0,
            sgpr_count: 0,
            agpr_count: 0,
            vgpr_spill_count: 0,
            sgpr_spill_count: 0,
            wave_size: None,
        };
        let mut arguments_end = 0;
        reader.map(|reader, key| {
            match key {
                ".name" => kernel.name = reader.str()?.into(),
                ".symbol" => self.descriptors.push(reader.str()?),
                ".kind" => self.has_initializers |= reader.str()? != "normal",
                ".args" => reader.array(|reader| {
                    let (argument, hidden) = read_argument(reader)?;
                    arguments_end =
                        arguments_end.max(u64::from(argument.offset) + u64::from(argument.size));
                    kernel.arguments.extend((!hidden).then_some(argument));
                    Ok(())
                })?,
                ".kernarg_segment_size" => kernel.kernarg_size = reader.u32()? as usize,
                ".max_flat_workgroup_size" => {
                    kernel.max_workgroup_size = Some(reader.u32()?).filter(|&n| n != 0)
                }
                ".reqd_workgroup_size" => kernel.required_workgroup_size = read_shape(reader)?,
                ".group_segment_fixed_size" => kernel.lds_size = reader.u32()?,
                ".private_segment_fixed_size" => kernel.scratch_size = reader.u32()?,
                ".uses_dynamic_stack" => kernel.uses_dynamic_stack = reader.bool()?,
                ".vgpr_count" => kernel.vgpr_count = reader.u32()?,
                ".sgpr_count" => kernel.sgpr_count = reader.u32()?,
                ".agpr_count" => kernel.agpr_count = reader.u32()?,
                ".vgpr_spill_count" => kernel.vgpr_spill_count = reader.u32()?,
                ".sgpr_spill_count" => kernel.sgpr_spill_count = reader.u32()?,
                ".wavefront_size" => kernel.wave_size = Some(reader.u32()?),
                _ => reader.skip()?,
            }
            Ok(())
        })?;
        if kernel.name.is_empty() || kernel.name.contains('\0') {
            return Err(Error::malformed("a kernel has no usable name"));
        }
        if arguments_end > kernel.kernarg_size as u64 {
            return Err(Error::malformed(format!(
                "the arguments of `{}` end at byte {arguments_end}, but it has room for {}",
                kernel.name, kernel.kernarg_size
            )));
        }
        self.kernels.push(kernel);
        Ok(())
    }
}

/// An argument, and whether it is one that the runtime fills in.
fn read_argument(reader: &mut Reader<'_>) -> Result<(Argument, bool)> {
    let (mut offset, mut size, mut value_kind) = (None, None, "");
    let (mut name, mut access) = (None, Access::Unknown);
    reader.map(|reader, key| {
        match key {
            ".offset" => offset = Some(reader.u32()?),
            ".size" => size = Some(reader.u32()?),
            ".value_kind" => value_kind = reader.str()?,
            ".name" => name = Some(reader.str()?).filter(|name| !name.is_empty()),
            ".actual_access" => {
                access = match reader.str()? {
                    "read_only" => Access::OnlyRead,
                    "write_only" | "read_write" => Access::Written,
                    _ => Access::Unknown,
                }
            }
            _ => reader.skip()?,
        }
        Ok(())
    })?;
    let (offset, size) = offset
        .zip(size)
        .ok_or_else(|| Error::malformed("a kernel argument has no offset or size"))?;
    let kind = match value_kind {
        "global_buffer" => ArgumentKind::Pointer,
        "by_value" => ArgumentKind::Value,
        _ => ArgumentKind::Unknown,
    };
    Ok((
        Argument {
            offset,
            size,
            kind,
            access,
            name: name.map(Box::from),
            ty: None,
        },
        value_kind.starts_with("hidden_"),
    ))
}

fn read_shape(reader: &mut Reader<'_>) -> Result<Option<[u32; 3]>> {
    let mut extents = Vec::new();
    reader.array(|reader| reader.u32().map(|extent| extents.push(extent)))?;
    let shape: [u32; 3] = extents
        .try_into()
        .map_err(|_| Error::malformed("a workgroup size does not have three dimensions"))?;
    Ok((shape != [0; 3]).then_some(shape))
}
