//! Recognises the kernels that read past the end of a factor.
//!
//! On gfx12, some kernels load a factor straight into registers with a transposing instruction
//! that has no bound. They read whole tiles, and fault if the memory behind the matrix is not
//! mapped. Only a kernel's name tells them apart, and only the C++ interface gives that.

use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::slice;

use hip::matrix::{Operation, Product};

use crate::sys::{self, hipblasLtHandle_t, hipblasLtMatmulAlgo_t};

/// Whether `algorithm` would read outside the factors of `product`.
///
/// # Safety
///
/// `handle` must be alive, not in use, and its device current. Its search returned `algorithm`.
pub(crate) unsafe fn overreads(
    handle: hipblasLtHandle_t,
    algorithm: hipblasLtMatmulAlgo_t,
    product: &Product,
) -> bool {
    // The instruction is for a factor whose contiguous axis is not the one that is summed.
    let transposes_left = product.left.operation == Operation::None;
    let transposes_right = product.right.operation != Operation::None;
    // SAFETY: the caller's promise.
    let Some(name) = (unsafe { kernel_name(handle, algorithm) }) else {
        return false;
    };
    let is_unbounded = name
        .split('_')
        .any(|part| (transposes_left && part == "DTVA1") || (transposes_right && part == "DTVB1"));
    is_unbounded
        && name.contains("_ISA12")
        && !fills_tiles(&name, [product.m, product.n, product.k])
}

/// Whether the sizes are multiples of the kernel's tile, which its name gives as `_MT64x32x16_`.
fn fills_tiles(name: &str, sizes: [usize; 3]) -> bool {
    let Some(tile) = name.split('_').find_map(|part| part.strip_prefix("MT")) else {
        return false;
    };
    let mut edges = tile.split('x').map(str::parse);
    sizes
        .into_iter()
        .all(|size| matches!(edges.next(), Some(Ok(edge)) if size.is_multiple_of(edge)))
}

/// libstdc++'s `std::string`, which the symbol below names in its ABI tag.
#[repr(C)]
struct CxxString {
    data: *const u8,
    len: usize,
    inline: MaybeUninit<[u8; 16]>,
}

/// `std::string hipblaslt_ext::getKernelNameFromAlgo(hipblasLtHandle_t, hipblasLtMatmulAlgo_t &)`
const GET_NAME: &str =
    "_ZN13hipblaslt_ext21getKernelNameFromAlgoB5cxx11EPvR22_hipblasLtMatmulAlgo_t";
type GetName = unsafe extern "C" fn(hipblasLtHandle_t, *mut hipblasLtMatmulAlgo_t) -> CxxString;

/// `std::string::~string()`
const DESTROY: &str = "_ZNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEED1Ev";
type Destroy = unsafe extern "C" fn(*mut CxxString);

/// `None` if the library does not tell.
///
/// # Safety
///
/// As [`overreads`].
unsafe fn kernel_name(
    handle: hipblasLtHandle_t,
    mut algorithm: hipblasLtMatmulAlgo_t,
) -> Option<String> {
    let library = sys::library().ok()?;
    let (get_name, destroy) = (library.address(GET_NAME)?, library.address(DESTROY)?);
    // SAFETY: a mangled name fixes its function's signature, and C++ returns a string through a
    // hidden pointer, as C does a struct of this size. A string that is too long to be inline has
    // no pointer to itself, so it survives being moved; a shorter one is left alone.
    unsafe {
        let get_name = mem::transmute::<*mut c_void, GetName>(get_name.as_ptr());
        let destroy = mem::transmute::<*mut c_void, Destroy>(destroy.as_ptr());
        let mut string = get_name(handle, &mut algorithm);
        (string.len >= size_of_val(&string.inline)).then(|| {
            let name = String::from_utf8_lossy(slice::from_raw_parts(string.data, string.len))
                .into_owned();
            destroy(&mut string);
            name
        })
    }
}
