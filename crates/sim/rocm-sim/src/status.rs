//! `hsa_status_t`.

use std::ffi::CStr;

pub(crate) type Result<T = (), E = Status> = std::result::Result<T, E>;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub(crate) struct Status(u32);

macro_rules! statuses {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        impl Status {
            $(pub(crate) const $name: Self = Self($code);)*

            pub(crate) fn description(self) -> Option<&'static CStr> {
                match self {
                    $(Self::$name => Some($text),)*
                    _ => None,
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0, c"success";
    INVALID_MEMORY_POOL = 40, c"no such memory pool";
    MEMORY_APERTURE_VIOLATION = 41, c"the device accessed memory outside every allocation";
    ILLEGAL_INSTRUCTION = 42, c"the device met an instruction that it cannot run";
    NOT_SUPPORTED = 47, c"not supported by the simulator";
    ERROR = 0x1000, c"the simulator failed";
    INVALID_ARGUMENT = 0x1001, c"invalid argument";
    INVALID_ALLOCATION = 0x1003, c"no such allocation";
    INVALID_AGENT = 0x1004, c"no such agent";
    INVALID_SIGNAL = 0x1006, c"no such signal";
    INVALID_QUEUE = 0x1007, c"no such queue";
    OUT_OF_RESOURCES = 0x1008, c"out of memory";
    INVALID_PACKET_FORMAT = 0x1009, c"malformed packet";
    NOT_INITIALIZED = 0x100b, c"not initialised";
    INCOMPATIBLE_ARGUMENTS = 0x100d, c"the code object is for another target";
    INVALID_CODE_OBJECT = 0x1010, c"malformed code object";
    INVALID_EXECUTABLE = 0x1011, c"no such executable";
    INVALID_SYMBOL_NAME = 0x1013, c"no symbol has this name";
    VARIABLE_UNDEFINED = 0x1015, c"the code object uses an undefined symbol";
    EXCEPTION = 0x1016, c"the kernel trapped";
}

impl Status {
    pub(crate) fn into_result(self) -> Result {
        if self == Self::SUCCESS {
            Ok(())
        } else {
            Err(self)
        }
    }
}
