//! Choosing a few thousand of rocBLAS's million and a half test cases, which are fixed-size records.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Result, ensure};

const HEADER_SIZE: usize = 592;
const RECORD_SIZE: usize = 576;
const FUNCTION: usize = 0;
const CATEGORY: usize = 128;
const SIZES: [usize; 3] = [344, 352, 360];
const BATCH_COUNT: usize = 432;
/// Four characters such as `12??`, for a case that only some processors run.
const PROCESSORS: usize = 512;

/// Cases up to this size are equally welcome. Larger ones serve for functions that have too few.
const SMALL: i64 = 130;
const LARGEST: i64 = 1100;
const LARGEST_BATCH: i64 = 5;

struct Record([u8; RECORD_SIZE]);

impl Record {
    fn text(&self, offset: usize) -> &[u8] {
        self.0[offset..]
            .split(|&byte| byte == 0)
            .next()
            .unwrap_or_default()
    }

    fn number(&self, offset: usize) -> i64 {
        i64::from_le_bytes(self.0.as_chunks().0[offset / 8])
    }

    fn runs_on(&self, arch: &str) -> bool {
        let (pattern, number) = (self.text(PROCESSORS), arch.trim_start_matches("gfx"));
        let mut pairs = pattern.iter().take(4).zip(number.bytes());
        pairs.all(|(&wanted, digit)| wanted == b'?' || wanted == digit)
    }

    /// Its largest dimension, if it is a quick case that computes something.
    fn size(&self) -> Option<i64> {
        let sizes = SIZES.map(|offset| self.number(offset));
        let wanted = self.text(CATEGORY) == b"quick"
            && !self.text(FUNCTION).ends_with(b"_bad_arg")
            && sizes.iter().all(|size| (1..=LARGEST).contains(size))
            && (1..=LARGEST_BATCH).contains(&self.number(BATCH_COUNT));
        sizes.into_iter().max().filter(|_| wanted)
    }
}

/// Writes a selection of the cases in `all` that `arch` runs to `chosen`.
pub(super) fn select(all: &Path, chosen: &Path, arch: &str, per_function: usize) -> Result<()> {
    let file = File::open(all)?;
    let records = (file.metadata()?.len() as usize).saturating_sub(HEADER_SIZE);
    ensure!(
        records.is_multiple_of(RECORD_SIZE),
        "its layout has changed"
    );
    let mut reader = BufReader::with_capacity(1 << 20, &file);
    let mut output = vec![0; HEADER_SIZE];
    reader.read_exact(&mut output)?;

    let mut candidates = BTreeMap::<_, Vec<_>>::new();
    let mut record = Record([0; RECORD_SIZE]);
    for index in 0..(records / RECORD_SIZE) as u64 {
        reader.read_exact(&mut record.0)?;
        if let Some(size) = record.size().filter(|_| record.runs_on(arch)) {
            // Fibonacci hashing spreads the choice evenly over types and transposes.
            let rank = (size.max(SMALL), index.wrapping_mul(0x9e37_79b9_7f4a_7c15));
            candidates
                .entry(record.text(FUNCTION).to_vec())
                .or_default()
                .push((rank, index));
        }
    }

    for cases in candidates.values_mut() {
        cases.sort_unstable();
        for (_, index) in cases.iter().take(per_function) {
            file.read_exact_at(
                &mut record.0,
                HEADER_SIZE as u64 + index * RECORD_SIZE as u64,
            )?;
            output.extend(record.0);
        }
    }
    Ok(fs::write(chosen, output)?)
}
