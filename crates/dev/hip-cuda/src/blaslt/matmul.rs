//! Finding an algorithm, and running one.

use std::ffi::{c_int, c_void};
use std::{mem, ptr};

use cudarc::cublaslt::sys::{self as lt, cublasLtMatmulPreferenceAttributes_t as Preference};
use hip_sys::hipStream_t;
use hipblaslt_sys::{
    hipblasLtHandle_t, hipblasLtMatmulAlgo_t, hipblasLtMatmulDesc_t,
    hipblasLtMatmulHeuristicResult_t, hipblasLtMatmulPreference_t,
    hipblasLtMatrixLayout_t as Layout, hipblasStatus_t,
};

use super::{INVALID, Result, UNSUPPORTED, algorithms, check};
use crate::export::put;

/// What cuBLASLt's fastest kernels need of a matrix's address. hipBLASLt's need nothing.
const FULL_ALIGNMENT: usize = 16;

/// The live descriptors of one matmul.
#[derive(Clone, Copy)]
struct Problem {
    handle: hipblasLtHandle_t,
    matmul: hipblasLtMatmulDesc_t,
    layouts: [Layout; 4],
}

impl Problem {
    /// Up to `most` algorithms, the best first.
    ///
    /// # Safety
    ///
    /// The descriptors and `preference` must be live.
    unsafe fn search(
        self,
        preference: lt::cublasLtMatmulPreference_t,
        most: c_int,
    ) -> Result<Vec<lt::cublasLtMatmulHeuristicResult_t>> {
        let [a, b, c, d] = self.layouts.map(|layout| layout.cast());
        let mut count = 0;
        // SAFETY: the caller's promise. Zero is a valid result, and there is room for `most`.
        unsafe {
            let mut found = vec![mem::zeroed(); usize::try_from(most).map_err(|_| INVALID)?];
            let (handle, matmul) = (self.handle.cast(), self.matmul.cast());
            match check(lt::cublasLtMatmulAlgoGetHeuristic(
                handle,
                matmul,
                a,
                b,
                c,
                d,
                preference,
                most,
                found.as_mut_ptr(),
                &mut count,
            )) {
                // To hipBLASLt, finding nothing is a success.
                Err(UNSUPPORTED) => found.clear(),
                other => other?,
            }
            found.truncate(count as usize);
            found.retain(|result| check(result.state).is_ok());
            Ok(found)
        }
    }

    /// The best algorithm for matrices whose addresses are only multiples of `alignment`.
    ///
    /// # Safety
    ///
    /// The descriptors must be live.
    #[cold]
    unsafe fn best_for(self, alignment: u32, workspace: usize) -> Result<lt::cublasLtMatmulAlgo_t> {
        let mut preference = ptr::null_mut();
        // SAFETY: the caller's promise. Each value has the type that cuBLASLt documents for it.
        unsafe {
            check(lt::cublasLtMatmulPreferenceCreate(&mut preference))?;
            let set = |attribute, value: &[u8]| {
                let (value, size) = (value.as_ptr().cast(), value.len());
                check(lt::cublasLtMatmulPreferenceSetAttribute(
                    preference, attribute, value, size,
                ))
            };
            let found = [
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
                Preference::CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
            ]
            .into_iter()
            .try_for_each(|attribute| set(attribute, &alignment.to_ne_bytes()))
            .and_then(|()| {
                set(
                    Preference::CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                    &workspace.to_ne_bytes(),
                )
            })
            .and_then(|()| self.search(preference, 1));
            check(lt::cublasLtMatmulPreferenceDestroy(preference))?;
            found?.first().map(|result| result.algo).ok_or(UNSUPPORTED)
        }
    }
}

with_cublas! {
    fn hipblasLtMatmulAlgoGetHeuristic(
        handle: hipblasLtHandle_t, matmul: hipblasLtMatmulDesc_t,
        a: Layout, b: Layout, c: Layout, d: Layout, preference: hipblasLtMatmulPreference_t,
        most: c_int, results: *mut hipblasLtMatmulHeuristicResult_t, count: *mut c_int,
    ) {
        if results.is_null() {
            return Err(INVALID);
        }
        let found = Problem { handle, matmul, layouts: [a, b, c, d] }.search(preference.cast(), most)?;
        for (index, cuda) in found.iter().enumerate() {
            results.add(index).write(hipblasLtMatmulHeuristicResult_t {
                algo: algorithms::to_hip(cuda.algo, algorithms::number(&cuda.algo)?, cuda.workspaceSize)?,
                workspaceSize: cuda.workspaceSize,
                state: hipblasStatus_t::HIPBLAS_STATUS_SUCCESS,
                wavesCount: cuda.wavesCount,
                reserved: [0; 4],
            });
        }
        put(count, found.len() as c_int)
    }

    fn hipblasLtMatmul(
        handle: hipblasLtHandle_t, matmul: hipblasLtMatmulDesc_t,
        alpha: *const c_void, a: *const c_void, a_layout: Layout, b: *const c_void, b_layout: Layout,
        beta: *const c_void, c: *const c_void, c_layout: Layout, d: *mut c_void, d_layout: Layout,
        algorithm: *const hipblasLtMatmulAlgo_t, workspace: *mut c_void, workspace_size: usize,
        stream: hipStream_t,
    ) {
        let mut algorithm =
            algorithm.as_ref().map(|hip| algorithms::to_cuda(hip).ok_or(INVALID)).transpose()?;
        let addresses = a.addr() | b.addr() | c.addr() | d.addr();
        let unaligned;
        if !addresses.is_multiple_of(FULL_ALIGNMENT) {
            let problem = Problem { handle, matmul, layouts: [a_layout, b_layout, c_layout, d_layout] };
            unaligned = problem.best_for(1 << addresses.trailing_zeros(), workspace_size)?;
            algorithm = Some(&unaligned);
        }
        check(lt::cublasLtMatmul(
            handle.cast(), matmul.cast(), alpha, a, a_layout.cast(), b, b_layout.cast(),
            beta, c, c_layout.cast(), d, d_layout.cast(),
            algorithm.map_or(ptr::null(), ptr::from_ref), workspace, workspace_size,
            stream.cast(),
        ))
    }
}
