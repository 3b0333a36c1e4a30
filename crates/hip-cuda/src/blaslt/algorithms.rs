//! Numbers cuBLASLt's algorithms, whose 64 bytes do not fit in hipBLASLt's 16.

use std::sync::{PoisonError, RwLock};

use cudarc::cublaslt::sys::cublasLtMatmulAlgo_t;
use hipblaslt_sys::hipblasLtMatmulAlgo_t;

/// Each distinct algorithm that a search has returned.
static KNOWN: RwLock<Vec<[u64; 8]>> = RwLock::new(Vec::new());

/// Tells an algorithm from the one that had its number in another process.
fn fingerprint(data: [u64; 8]) -> [u8; 8] {
    let mix = |sum: u64, word: u64| (sum.rotate_left(5) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    data.into_iter().fold(1, mix).to_le_bytes()
}

pub(super) fn to_hip(cuda: cublasLtMatmulAlgo_t, workspace: usize) -> hipblasLtMatmulAlgo_t {
    let mut known = KNOWN.write().unwrap_or_else(PoisonError::into_inner);
    let index = known
        .iter()
        .position(|data| *data == cuda.data)
        .unwrap_or_else(|| {
            known.push(cuda.data);
            known.len() - 1
        });
    // hipBLASLt too starts with a 32-bit index.
    let mut data = [0; 16];
    data[..4].copy_from_slice(&(index as u32).to_ne_bytes());
    data[8..].copy_from_slice(&fingerprint(cuda.data));
    hipblasLtMatmulAlgo_t {
        data,
        max_workspace_bytes: workspace,
    }
}

pub(super) fn to_cuda(hip: &hipblasLtMatmulAlgo_t) -> Option<cublasLtMatmulAlgo_t> {
    let index = u32::from_ne_bytes(*hip.data.first_chunk()?) as usize;
    let data = *KNOWN
        .read()
        .unwrap_or_else(PoisonError::into_inner)
        .get(index)?;
    (hip.data[8..] == fingerprint(data)).then_some(cublasLtMatmulAlgo_t { data })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_algorithm_comes_back_whole_and_a_foreign_one_is_refused() {
        let [a, b] = [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 5, 6, 7, 9]];
        let [first, second, again] = [a, b, a].map(|data| to_hip(cublasLtMatmulAlgo_t { data }, 0));
        assert_eq!(first.data, again.data);
        assert_eq!(to_cuda(&first).unwrap().data, a);
        assert_eq!(to_cuda(&second).unwrap().data, b);

        let mut foreign = first;
        foreign.data[..4].copy_from_slice(&second.data[..4]);
        assert!(to_cuda(&foreign).is_none());
        foreign.data[..4].fill(0xff);
        assert!(to_cuda(&foreign).is_none());
    }
}
