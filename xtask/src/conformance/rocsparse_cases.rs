//! Choosing among rocSPARSE's 360,000 test cases, which are fixed-size records. The program reads its
//! whole file for each of its suites, so it also starts far sooner with a few.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

const HEADER_SIZE: usize = 820;
const RECORD_SIZE: usize = 800;
const SIZES: [usize; 3] = [0, 4, 8];
const BLOCK_SIZES: [usize; 5] = [16, 20, 24, 28, 32];
const FILE_NAME: usize = 437;
const FUNCTION: usize = 565;
const CATEGORY: usize = 693;

const SMALL: i32 = 130;

/// The tests of what the `rocsparse` crate calls, and of the older routines beneath those. A thorough run
/// takes no others either, but more of each.
const FUNCTIONS: &str = "spmv_csr spmv_bsr csrmv bsrmv csrmm bsrmm spmm_csc spmm_bsr sddmm spgemm_csr \
                         spgemm_reuse_csr spsv_csr spsm_csr csrsv csrsm csrilu0 csric0 csr2csc";

/// How many cases of each function a quick and a thorough run take.
const CASES: [usize; 2] = [12, 100];

/// Whether a quick run has passed enough.
pub(super) fn is_enough(passed: usize) -> bool {
    passed >= FUNCTIONS.split_whitespace().count() * CASES[0] * 9 / 10
}

fn text(record: &[u8], offset: usize) -> &[u8] {
    record[offset..]
        .split(|&byte| byte == 0)
        .next()
        .unwrap_or_default()
}

fn number(record: &[u8], offset: usize) -> i32 {
    i32::from_le_bytes(record.as_chunks().0[offset / 4])
}

/// The case's work, roughly, if it is quick, computes something, and needs no file of SuiteSparse's.
fn size(record: &[u8]) -> Option<i32> {
    let [rows, cols, inner] = SIZES.map(|offset| number(record, offset));
    let block = BLOCK_SIZES
        .map(|offset| number(record, offset))
        .into_iter()
        .max()?;
    let size = rows.max(cols).max(inner).saturating_mul(block / 2 + 1);
    let is_wanted = text(record, CATEGORY) == b"quick"
        && matches!(text(record, FILE_NAME), b"" | b"*")
        && rows.min(cols) > 0
        && inner != 0;
    is_wanted.then_some(size)
}

/// Writes a selection of the cases in `all` to `chosen`.
pub(super) fn select(all: &Path, chosen: &Path, thorough: bool) -> Result<()> {
    let all = fs::read(all)?;
    let (header, records) = all.split_at(HEADER_SIZE.min(all.len()));
    ensure!(
        header.ends_with(b"ROCsparse\0") && records.len().is_multiple_of(RECORD_SIZE),
        "its layout has changed"
    );
    let mut candidates = BTreeMap::from_iter(
        FUNCTIONS
            .split_whitespace()
            .map(|name| (name.as_bytes(), Vec::new())),
    );
    for (index, record) in (0u64..).zip(records.chunks(RECORD_SIZE)) {
        if let Some((cases, size)) = candidates.get_mut(text(record, FUNCTION)).zip(size(record)) {
            // Small cases are equally welcome, and Fibonacci hashing spreads the choice over their types.
            cases.push((
                size.max(SMALL),
                index.wrapping_mul(0x9e37_79b9_7f4a_7c15),
                record,
            ));
        }
    }
    let mut output = header.to_vec();
    for cases in candidates.values_mut() {
        cases.sort_unstable();
        let taken = cases.iter().take(CASES[usize::from(thorough)]);
        output.extend(taken.flat_map(|&(_, _, record)| record));
    }
    Ok(fs::write(chosen, output)?)
}
