//! Loading code objects and finding their symbols.

use std::sync::Arc;

use super::{Array, Attribute, Out, Text, UserData, call};
use crate::loader::{CodeObject, Executable, Symbol, SymbolKind};
use crate::status::{Result, Status};
use crate::topology::AgentHandle;

const TYPE: u32 = 0;
const NAME_LENGTH: u32 = 1;
const NAME: u32 = 2;
const VARIABLE_SIZE: u32 = 9;
const VARIABLE_IS_CONST: u32 = 10;
const KERNARG_SEGMENT_SIZE: u32 = 11;
const GROUP_SEGMENT_SIZE: u32 = 13;
const PRIVATE_SEGMENT_SIZE: u32 = 14;
const DYNAMIC_CALLSTACK: u32 = 15;
const VARIABLE_ADDRESS: u32 = 21;
const KERNEL_OBJECT: u32 = 22;

/// A file in the caller's memory, which outlives the reader.
struct Reader {
    bytes: Array<u8>,
    len: usize,
}

fn valid(executable: Option<&Executable>) -> Result<&Executable> {
    executable.ok_or(Status::INVALID_EXECUTABLE)
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_create_from_memory(
    bytes: Array<u8>,
    len: usize,
    reader: Out<Box<Reader>>,
) -> Status {
    call(|| reader.set(Box::new(Reader { bytes, len })))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_code_object_reader_destroy(reader: Option<Box<Reader>>) -> Status {
    call(|| reader.map(drop).ok_or(Status::INVALID_ARGUMENT))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_create_alt(
    _profile: u32,
    _rounding: u32,
    _options: Text,
    executable: Out<Box<Executable>>,
) -> Status {
    call(|| executable.set(Box::default()))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_destroy(executable: Option<Box<Executable>>) -> Status {
    call(|| executable.map(drop).ok_or(Status::INVALID_EXECUTABLE))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_agent_global_variable_define(
    executable: Option<&Executable>,
    _agent: AgentHandle,
    name: Text,
    address: u64,
) -> Status {
    call(|| {
        valid(executable)?.define(name.get()?, address);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_load_agent_code_object(
    executable: Option<&Executable>,
    agent: AgentHandle,
    reader: Option<&Reader>,
    _options: Text,
    loaded: Out<*const CodeObject>,
) -> Status {
    call(|| {
        let reader = reader.ok_or(Status::INVALID_ARGUMENT)?;
        // SAFETY: `len` came with the bytes.
        let file = unsafe { reader.bytes.get(reader.len) };
        let object = valid(executable)?.load(agent.gpu()?, file)?;
        loaded.set_if_wanted(Arc::as_ptr(&object));
        Ok(())
    })
}

/// Code objects are relocated as they are loaded, so nothing is left to do.
#[unsafe(no_mangle)]
extern "C" fn hsa_executable_freeze(executable: Option<&Executable>, _options: Text) -> Status {
    call(|| valid(executable).map(drop))
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_get_symbol_by_name(
    executable: Option<&Executable>,
    name: Text,
    agent: Option<&AgentHandle>,
    symbol: Out<*const Symbol>,
) -> Status {
    call(|| {
        let gpu = agent.map(|agent| agent.gpu()).transpose()?;
        let found = valid(executable)?.symbol(name.get()?, gpu);
        symbol.set(found.ok_or(Status::INVALID_SYMBOL_NAME)?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_iterate_symbols(
    executable: Option<&Executable>,
    visitor: Option<extern "C" fn(&Executable, &Symbol, UserData) -> Status>,
    data: UserData,
) -> Status {
    call(|| {
        let (executable, visitor) = (valid(executable)?, visitor.ok_or(Status::INVALID_ARGUMENT)?);
        let objects = executable.objects();
        let mut symbols = objects.iter().flat_map(|object| object.symbols());
        symbols.try_for_each(|symbol| visitor(executable, symbol, data).into_result())
    })
}

#[unsafe(no_mangle)]
extern "C" fn hsa_executable_symbol_get_info(
    symbol: Option<&Symbol>,
    attribute: u32,
    value: Attribute,
) -> Status {
    use SymbolKind::{Kernel, Variable};
    call(|| {
        let symbol = symbol.ok_or(Status::INVALID_ARGUMENT)?;
        match (attribute, symbol.kind) {
            (TYPE, kind) => value.set(u32::from(matches!(kind, Kernel { .. }))),
            (NAME_LENGTH, _) => value.set(symbol.name.count_bytes() as u32),
            (NAME, _) => value.set_bytes(symbol.name.as_bytes()),
            (VARIABLE_ADDRESS, _) | (KERNEL_OBJECT, Kernel { .. }) => value.set(symbol.address),
            (VARIABLE_SIZE, Variable { size, .. }) => value.set(size as u32),
            (VARIABLE_IS_CONST, Variable { constant, .. }) => value.set(constant),
            (KERNARG_SEGMENT_SIZE, Kernel { kernarg_size, .. }) => value.set(kernarg_size),
            (
                GROUP_SEGMENT_SIZE,
                Kernel {
                    group_segment_size, ..
                },
            ) => value.set(group_segment_size),
            (
                PRIVATE_SEGMENT_SIZE,
                Kernel {
                    private_segment_size,
                    ..
                },
            ) => value.set(private_segment_size),
            (DYNAMIC_CALLSTACK, Kernel { dynamic_stack, .. }) => value.set(dynamic_stack),
            // HIP asks every symbol for the attributes of a variable, and expects this.
            _ => Err(Status::INVALID_ARGUMENT),
        }
    })
}
