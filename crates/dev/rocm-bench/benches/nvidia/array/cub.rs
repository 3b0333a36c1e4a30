//! The CUB of the machine's own CUDA, which its `nvcc` compiles when the benchmark starts.

use std::ffi::{c_int, c_void};
use std::process::Command;
use std::ptr::null_mut;

use anyhow::{Context, Result, ensure};
use hip::{HipSlice, HipStream};
use libloading::Library;

/// As in `cub.cu`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub(super) enum Algorithm {
    Sum,
    Scan,
    Select,
    Sort,
}

type Run = unsafe extern "C" fn(
    Algorithm,
    *mut c_void,
    &mut usize,
    *const u32,
    *mut u32,
    *mut i64,
    c_int,
) -> c_int;

pub(super) struct Cub {
    run: Run,
    synchronize: unsafe extern "C" fn() -> c_int,
}

fn check(status: c_int) -> Result<()> {
    ensure!(status == 0, "CUB failed with CUDA's status {status}");
    Ok(())
}

impl Cub {
    pub(super) fn compile() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        std::fs::write(folder.path().join("cub.cu"), include_str!("cub.cu"))?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args("-O3 -arch=native -shared -Xcompiler=-fPIC cub.cu -o cub.so".split(' '));
        let status = nvcc.current_dir(&folder).status();
        ensure!(
            status.context("cannot start nvcc")?.success(),
            "nvcc failed"
        );
        // SAFETY: the library is the one above, these are its signatures, and it is never closed.
        unsafe {
            let library = Box::leak(Box::new(Library::new(folder.path().join("cub.so"))?));
            Ok(Self {
                run: *library.get("run")?,
                synchronize: *library.get("synchronize")?,
            })
        }
    }

    /// Returns what runs `algorithm` so many times and waits for it. Its scratch memory is allocated once, here.
    pub(super) fn plan<'a>(
        &'a self,
        stream: &HipStream,
        algorithm: Algorithm,
        input: &'a HipSlice<u32>,
        output: &'a mut HipSlice<u32>,
    ) -> Result<impl FnMut(u32) -> Result<()> + use<'a>> {
        ensure!(input.len() == output.len(), "the lengths differ");
        let (len, count, mut bytes) = (input.len().try_into()?, stream.alloc_zeros::<i64>(1)?, 0);
        let run = move |scratch, bytes: &mut usize| {
            let (from, to) = (input.address().as_ptr(), output.address().as_ptr());
            // SAFETY: both buffers have `len` elements and are borrowed until the work has finished. The
            // scratch memory is null, or has the size that CUB asked for.
            check(unsafe {
                (self.run)(
                    algorithm,
                    scratch,
                    bytes,
                    from,
                    to,
                    count.address().as_ptr(),
                    len,
                )
            })
        };
        run(null_mut(), &mut bytes)?;
        let scratch = stream.alloc_zeros::<u8>(bytes)?;
        stream.synchronize()?;
        Ok(move |times| {
            (0..times).try_for_each(|_| run(scratch.address().as_ptr(), &mut bytes))?;
            // SAFETY: it takes no arguments.
            check(unsafe { (self.synchronize)() })
        })
    }
}
