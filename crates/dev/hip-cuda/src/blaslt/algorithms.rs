//! Stands in for cuBLASLt's algorithms, whose 64 bytes do not fit in hipBLASLt's 16.
//!
//! Ours are a 32-bit number that callers may compare and save, as hipBLASLt's start with, then a
//! place in a table and a fingerprint of what is there.

use std::sync::{PoisonError, RwLock};

use cudarc::cublaslt::sys::{
    self as lt, cublasLtMatmulAlgo_t, cublasLtMatmulAlgoConfigAttributes_t as Setting,
};
use hipblaslt_sys::hipblasLtMatmulAlgo_t;

use super::{Result, check};

/// Each distinct algorithm that a search has returned.
static KNOWN: RwLock<Vec<[u64; 8]>> = RwLock::new(Vec::new());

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
        let (value, mut written) = (std::ptr::from_mut(value).cast(), 0);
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
) -> hipblasLtMatmulAlgo_t {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    let place = known.iter().position(|data| *data == cuda.data);
    let place = place.unwrap_or_else(|| {
        known.push(cuda.data);
        known.len() - 1
    });
    let mut data = [0; 16];
    data[..4].copy_from_slice(&number.to_ne_bytes());
    data[4..8].copy_from_slice(&(place as u32).to_ne_bytes());
    data[8..].copy_from_slice(&fingerprint(&cuda.data).to_ne_bytes());
    hipblasLtMatmulAlgo_t {
        data,
        max_workspace_bytes: workspace,
    }
}

/// `None` for an algorithm that no search in this process has returned.
pub(super) fn to_cuda(hip: &hipblasLtMatmulAlgo_t) -> Option<cublasLtMatmulAlgo_t> {
    let place = u32::from_ne_bytes(*hip.data[4..].first_chunk()?) as usize;
    let data = *KNOWN
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .get(place)?;
    (hip.data[8..] == fingerprint(&data).to_ne_bytes()).then_some(cublasLtMatmulAlgo_t { data })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_algorithm_comes_back_whole_and_a_foreign_one_is_refused() {
        let [a, b] = [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 9]];
        let [first, second, again] =
            [a, b, a].map(|data| to_hip(cublasLtMatmulAlgo_t { data }, 7, 0));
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
