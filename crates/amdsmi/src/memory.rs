use std::mem::offset_of;

use crate::layout::Layout;
use crate::record::Record;
use crate::session::{Session, ask};
use crate::sys::{amdsmi_error_count_t as Counts, amdsmi_memory_type_t as Kind};
use crate::{Bytes, Gpu, Result};

/// How much there is of one kind of memory, and how much of it all processes together use.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Memory {
    /// The size.
    pub total: Bytes,
    /// What is allocated.
    pub used: Bytes,
}

impl Memory {
    /// What is not allocated.
    pub fn free(self) -> Bytes {
        Bytes(self.total.0.saturating_sub(self.used.0))
    }
}

/// The errors that a GPU's error correction has found since the driver was loaded.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct EccCounts {
    /// Those that were corrected.
    pub correctable: u64,
    /// Those that damaged data.
    pub uncorrectable: u64,
    /// Those that damaged data which nothing has used yet. Releases before ROCm 6.1.1 do not count them.
    pub deferred: Option<u64>,
}

impl EccCounts {
    fn read(record: &Record, layout: Layout) -> Self {
        Self {
            correctable: record.number(offset_of!(Counts, correctable_count)),
            uncorrectable: record.number(offset_of!(Counts, uncorrectable_count)),
            deferred: layout.deferred_errors.map(|offset| record.number(offset)),
        }
    }
}

impl Gpu {
    /// The GPU's own memory. For an APU, that is the part of the host's which is set aside for it.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(
        alias = "vram",
        alias = "memory_info",
        alias = "amdsmi_get_gpu_memory_usage"
    )]
    pub fn memory(self) -> Result<Option<Memory>> {
        self.memory_of(Kind::AMDSMI_MEM_TYPE_VRAM)
    }

    /// The host's memory that the driver may map for the GPU. An APU does most of its work there.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "gtt")]
    pub fn host_memory(self) -> Result<Option<Memory>> {
        self.memory_of(Kind::AMDSMI_MEM_TYPE_GTT)
    }

    fn memory_of(self, kind: Kind) -> Result<Option<Memory>> {
        let mut session = Session::open()?;
        let total = ask!(session, self, Zeros, amdsmi_get_gpu_memory_total(kind)).offered()?;
        let used = ask!(session, self, Zeros, amdsmi_get_gpu_memory_usage(kind)).offered()?;
        Ok(total.zip(used).map(|(total, used)| Memory {
            total: Bytes(total.number(0)),
            used: Bytes(used.number(0)),
        }))
    }

    /// The errors in all of the GPU's protected parts, or `None` if it corrects none.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_gpu_total_ecc_count", alias = "total_ecc_errors")]
    pub fn ecc_counts(self) -> Result<Option<EccCounts>> {
        let mut session = Session::open()?;
        // With no protected part, the library would report no errors in all of them.
        let parts = ask!(session, self, Zeros, amdsmi_get_gpu_ecc_enabled()).offered()?;
        if parts.is_none_or(|parts| parts.number::<u64>(0) == 0) {
            return Ok(None);
        }
        let record = ask!(session, self, Zeros, amdsmi_get_gpu_total_ecc_count()).offered()?;
        let layout = session.layout()?;
        Ok(record.map(|record| EccCounts::read(&record, layout)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Version;
    use crate::record::Fill;

    #[test]
    fn deferred_errors_are_counted_only_where_the_release_has_them() {
        let record = Record::with(Fill::Zeros, &[(0, &[5]), (8, &[6]), (16, &[7])]);
        let read = |major| EccCounts::read(&record, Layout::of(Version::new(major, 0, 0), false));
        let counts = |deferred| EccCounts {
            correctable: 5,
            uncorrectable: 6,
            deferred,
        };
        assert_eq!((read(23), read(26)), (counts(None), counts(Some(7))));
    }
}
