//! Stands in for cuBLASLt's algorithms, whose 64 bytes do not fit in hipBLASLt's 16.
//!
//! Ours are a 32-bit number that callers may compare and save, as hipBLASLt's start with, then a
//! place in a table and a fingerprint of what is there.

use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, PoisonError};

use cudarc::cublaslt::sys::{
    self as lt, cublasLtMatmulAlgo_t, cublasLtMatmulAlgoConfigAttributes_t as Setting,
};
use hipblaslt_sys::{hipblasLtMatmulAlgo_t, hipblasStatus_t};

use super::{Result, check};

/// An algorithm that a search has returned. It is never freed or changed, so a product takes no lock.
struct Known {
    cuda: cublasLtMatmulAlgo_t,
    fingerprint: u64,
}

/// Each distinct one, and then nulls. Only the pages in use take memory.
static KNOWN: [AtomicPtr<Known>; 1 << 20] = [const { AtomicPtr::new(ptr::null_mut()) }; 1 << 20];

#[inline]
fn known(place: usize) -> Option<&'static Known> {
    // SAFETY: only leaked boxes are stored.
    unsafe { KNOWN.get(place)?.load(Ordering::Acquire).as_ref() }
}

/// What an algorithm consists of, and the size of each part.
const SETTINGS: [(Setting, usize); 9] = [
    (Setting::CUBLASLT_ALGO_CONFIG_ID, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_TILE_ID, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_SPLITK_NUM, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_STAGES_ID, 4),
    (Setting::CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, 2),
    (Setting::CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, 2),
];

fn fingerprint(words: &[u64]) -> u64 {
    let mix =
        |sum: u64, word: &u64| (sum.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    words.iter().fold(1, mix)
}

/// Comes from the settings, as the bytes of one algorithm can differ between two searches.
pub(super) fn number(cuda: &cublasLtMatmulAlgo_t) -> Result<u32> {
    let mut values = [0u64; SETTINGS.len()];
    for (value, (setting, size)) in values.iter_mut().zip(SETTINGS) {
        let (value, mut written) = (ptr::from_mut(value).cast(), 0);
        // SAFETY: the value has room for `size` bytes.
        check(unsafe {
            lt::cublasLtMatmulAlgoConfigGetAttribute(cuda, setting, value, size, &mut written)
        })?;
    }
    Ok((fingerprint(&values) >> 33) as u32)
}

pub(super) fn to_hip(
    cuda: cublasLtMatmulAlgo_t,
    number: u32,
    workspace: usize,
) -> Result<hipblasLtMatmulAlgo_t> {
    static ADDING: Mutex<()> = Mutex::new(());
    let _adding = ADDING.lock().unwrap_or_else(PoisonError::into_inner);
    let fits = |&place: &usize| known(place).is_none_or(|known| known.cuda.data == cuda.data);
    let place = (0..KNOWN.len()).find(fits);
    let place = place.ok_or(hipblasStatus_t::HIPBLAS_STATUS_ALLOC_FAILED)?;
    let fingerprint = fingerprint(&cuda.data);
    if known(place).is_none() {
        let new = Box::new(Known { cuda, fingerprint });
        KNOWN[place].store(Box::into_raw(new), Ordering::Release);
    }
    let mut data = [0; 16];
    data[..4].copy_from_slice(&number.to_ne_bytes());
    data[4..8].copy_from_slice(&(place as u32).to_ne_bytes());
    data[8..].copy_from_slice(&fingerprint.to_ne_bytes());
    Ok(hipblasLtMatmulAlgo_t {
        data,
        max_workspace_bytes: workspace,
    })
}

/// `None` for an algorithm that no search in this process has returned.
#[inline]
pub(super) fn to_cuda(hip: &hipblasLtMatmulAlgo_t) -> Option<&'static cublasLtMatmulAlgo_t> {
    let known = known(u32::from_ne_bytes(*hip.data[4..].first_chunk()?) as usize)?;
    (hip.data[8..] == known.fingerprint.to_ne_bytes()).then_some(&known.cuda)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_algorithm_comes_back_whole_and_a_foreign_one_is_refused() {
        let [a, b] = [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 9]];
        let [first, second, again] =
            [a, b, a].map(|data| to_hip(cublasLtMatmulAlgo_t { data }, 7, 0).unwrap());
        assert_eq!(first.data, again.data);
        assert_eq!(second.data[..4], 7u32.to_ne_bytes());
        assert_eq!(to_cuda(&first).unwrap().data, a);
        assert_eq!(to_cuda(&second).unwrap().data, b);

        let mut foreign = first;
        foreign.data[4..8].copy_from_slice(&second.data[4..8]);
        assert!(to_cuda(&foreign).is_none());
        foreign.data[4..8].fill(0xff);
        assert!(to_cuda(&foreign).is_none());
    }
}
