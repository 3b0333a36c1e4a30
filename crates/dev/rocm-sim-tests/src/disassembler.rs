use std::ffi::{CStr, CString, c_char, c_int, c_void};

use libloading::Library;
use rocm_sim_isa::Arch;

type Read = unsafe extern "C" fn(u64, *mut u8, u64, *mut c_void) -> u64;
type Print = unsafe extern "C" fn(*const c_char, *mut c_void);
type Annotate = unsafe extern "C" fn(u64, *mut c_void);
type Create = unsafe extern "C" fn(*const c_char, Read, Print, Annotate, *mut u64) -> c_int;
type Disassemble = unsafe extern "C" fn(u64, u64, *mut c_void, *mut u64) -> c_int;

/// LLVM's disassembler, as ROCm's comgr offers it.
#[derive(Debug)]
pub struct Disassembler {
    handle: u64,
    disassemble: Disassemble,
}

struct Exchange<'a> {
    code: &'a [u8],
    text: String,
}

impl Disassembler {
    /// Loads comgr, for the rest of the process's life.
    pub fn new(arch: Arch) -> Self {
        let isa = CString::new(format!("amdgcn-amd-amdhsa--{arch}")).expect("names have no NUL");
        let mut handle = 0;
        // SAFETY: the types are those of `amd_comgr.h`, and the library is never closed.
        unsafe {
            let library = Box::leak(Box::new(
                Library::new("libamd_comgr.so.3").expect("ROCm's comgr is needed"),
            ));
            let create = library
                .get::<Create>("amd_comgr_create_disassembly_info")
                .expect("comgr has it");
            assert_eq!(
                create(isa.as_ptr(), read, print, annotate, &raw mut handle),
                0
            );
            Self {
                handle,
                disassemble: *library
                    .get("amd_comgr_disassemble_instruction")
                    .expect("comgr has it"),
            }
        }
    }

    /// The text and the size of the instruction at the start of `code`.
    pub fn instruction(&mut self, code: &[u8]) -> Option<(String, usize)> {
        let mut exchange = Exchange {
            code,
            text: String::new(),
        };
        let mut size = 0;
        // SAFETY: the handle is live, and the callbacks expect an `Exchange`.
        let status = unsafe {
            (self.disassemble)(self.handle, 0, (&raw mut exchange).cast(), &raw mut size)
        };
        (status == 0).then_some((exchange.text, size as usize))
    }
}

unsafe extern "C" fn read(from: u64, to: *mut u8, size: u64, exchange: *mut c_void) -> u64 {
    // SAFETY: comgr passes our `Exchange` back, and room for `size` bytes.
    unsafe {
        let code = (*exchange.cast::<Exchange<'_>>()).code;
        let code = code.get(from as usize..).unwrap_or_default();
        let count = code.len().min(size as usize);
        to.copy_from_nonoverlapping(code.as_ptr(), count);
        count as u64
    }
}

unsafe extern "C" fn print(text: *const c_char, exchange: *mut c_void) {
    // SAFETY: comgr passes our `Exchange` back, and a C string.
    unsafe {
        (*exchange.cast::<Exchange<'_>>()).text =
            CStr::from_ptr(text).to_string_lossy().trim().to_owned()
    };
}

unsafe extern "C" fn annotate(_address: u64, _exchange: *mut c_void) {}
