//! A little of HIP, as thin as can be.

use std::ffi::{CStr, CString, c_void};
use std::fs;
use std::ptr::null_mut;
use std::sync::LazyLock;

use hip_sys::{hipError_t, hipFunction_t, hipModule_t, hipStream_t};
use rand::RngExt;
use rand::SeedableRng;
use rand::rngs::StdRng;

/// Calls HIP and gives its status.
macro_rules! status {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: the tests pass live host memory, and the simulator checks device addresses.
        unsafe { hip_sys::$function($($argument),*) }.unwrap()
    };
}

/// Calls HIP and expects success.
macro_rules! hip {
    ($function:ident($($argument:expr),* $(,)?)) => {
        assert_eq!(
            status!($function($($argument),*)),
            hip_sys::hipError_t::hipSuccess,
            stringify!($function),
        )
    };
}

/// Calls a function of HIP whose first argument is its result.
macro_rules! get {
    ($function:ident($($argument:expr),* $(,)?)) => {{
        let mut result = Default::default();
        hip!($function(&mut result, $($argument),*));
        result
    }};
}

pub(crate) type Address = *mut c_void;

pub(crate) const NULL_STREAM: hipStream_t = null_mut();
pub(crate) const ANY_DIRECTION: hip_sys::hipMemcpyKind = hip_sys::hipMemcpyKind::hipMemcpyDefault;

pub(crate) fn device_name() -> String {
    let properties: hip_sys::hipDeviceProp_t = get!(hipGetDeviceProperties(0));
    let name = properties.name.map(|c| c as u8);
    CStr::from_bytes_until_nul(&name)
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned()
}

pub(crate) fn hip_major() -> i32 {
    let version: i32 = get!(hipRuntimeGetVersion());
    version / 10_000_000
}

pub(crate) fn new_stream() -> hipStream_t {
    get!(hipStreamCreateWithFlags(hip_sys::hipStreamNonBlocking))
}

/// What the kernel says of each of this process's threads whose name begins with `name`.
pub(crate) fn thread_statuses(name: &str) -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
    let statuses = threads.flat_map(|thread| fs::read_to_string(thread.path().join("status")));
    let named = statuses.filter(|status| status.starts_with(&format!("Name:\t{name}")));
    named.collect()
}

pub(crate) fn random_words(len: usize) -> Vec<u32> {
    let mut random = StdRng::seed_from_u64(len as u64);
    (0..len)
        .map(|_| random.random_range(0..u32::MAX / 2))
        .collect()
}

pub(crate) fn incremented(words: &[u32]) -> Vec<u32> {
    words.iter().map(|word| word + 1).collect()
}

pub(crate) fn write(address: Address, words: &[u32]) {
    hip!(hipMemcpy(
        address,
        words.as_ptr().cast(),
        size_of_val(words),
        ANY_DIRECTION
    ));
}

pub(crate) fn upload(words: &[u32]) -> Address {
    let address = get!(hipMalloc(size_of_val(words)));
    write(address, words);
    address
}

pub(crate) fn download(address: Address, len: usize) -> Vec<u32> {
    let mut words = vec![0u32; len];
    hip!(hipMemcpy(
        words.as_mut_ptr().cast(),
        address,
        len * 4,
        ANY_DIRECTION
    ));
    words
}

static CODE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let variable = |name| std::env::var(name).expect("run this with `cargo xtask test`");
    let source = CString::new(include_str!("kernels.hip")).unwrap();
    let options = [
        format!("--offload-arch={}", variable("ROCM_SIM_ARCH")),
        format!("-I{}/include", variable("ROCM_PATH")),
    ];
    let options = options.map(|option| CString::new(option).unwrap());
    let options = options.each_ref().map(|option| option.as_ptr());
    let (mut program, mut len) = (null_mut(), 0);
    let check = |status: Result<_, _>| {
        assert_eq!(status.unwrap(), hiprtc_sys::hiprtcResult::HIPRTC_SUCCESS)
    };
    // SAFETY: every pointer is live, and `code` has the length that hipRTC asked for.
    unsafe {
        use hiprtc_sys::*;
        let (name, none) = (c"kernels.hip".as_ptr(), null_mut());
        check(hiprtcCreateProgram(
            &mut program,
            source.as_ptr(),
            name,
            0,
            none,
            none,
        ));
        check(hiprtcCompileProgram(program, 2, options.as_ptr()));
        check(hiprtcGetCodeSize(program, &mut len));
        let mut code = vec![0u8; len];
        check(hiprtcGetCode(program, code.as_mut_ptr().cast()));
        code
    }
});

/// `kernels.hip`, loaded on the current device.
pub(crate) struct Kernels(pub(crate) hipModule_t);

impl Kernels {
    pub(crate) fn load() -> Self {
        Self(get!(hipModuleLoadData(CODE.as_ptr().cast())))
    }

    pub(crate) fn function(&self, name: &CStr) -> hipFunction_t {
        get!(hipModuleGetFunction(self.0, name.as_ptr()))
    }

    /// Queues a kernel, all of whose arguments have 64 bits.
    pub(crate) fn launch(
        &self,
        name: &CStr,
        stream: hipStream_t,
        threads: usize,
        arguments: &[u64],
    ) {
        let mut pointers = Vec::from_iter(arguments.iter().map(|a| &raw const *a as Address));
        let (function, pointers) = (self.function(name), pointers.as_mut_ptr());
        let (grid, block) = (threads.div_ceil(256) as u32, threads.min(256) as u32);
        // After a fault this fails, which the next call will show as well.
        let launched = status!(hipModuleLaunchKernel(
            function,
            grid,
            1,
            1,
            block,
            1,
            1,
            0,
            stream,
            pointers,
            null_mut()
        ));
        assert_ne!(launched, hipError_t::hipErrorInvalidValue);
    }

    pub(crate) fn increment(&self, stream: hipStream_t, address: Address, len: usize) {
        self.launch(c"increment", stream, len, &[address as u64, len as u64]);
    }
}

/// Checks that a kernel on the current device reads and writes the `len` words at `address`.
pub(crate) fn assert_kernels_reach(address: Address, len: usize) {
    let words = random_words(len);
    write(address, &words);
    Kernels::load().increment(NULL_STREAM, address, len);
    hip!(hipStreamSynchronize(NULL_STREAM));
    assert!(download(address, len) == incremented(&words));
}
