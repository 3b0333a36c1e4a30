use std::cmp::Ordering;
use std::fmt;
use std::mem::offset_of;

use hip::HipContext;
use hip::sys::HipVersion;

use crate::session::{Session, ask};
use crate::sys::{amdsmi_asic_info_t, amdsmi_enumeration_info_t};
use crate::{Error, PciAddress, Result};

/// The longest text in any release.
const TEXT_LEN: usize = crate::sys::AMDSMI_MAX_STRING_LENGTH as usize;

/// One of the machine's GPUs, or one partition of a GPU that is divided.
///
/// It is only a name: it holds nothing open, and each method takes a new reading. A method gives `None`
/// for what the device, its driver or this release of ROCm does not offer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "Device", alias = "Nvml", alias = "amdsmi_processor_handle")]
pub struct Gpu {
    /// What `amdsmi_get_gpu_bdf_id` gives.
    pub(crate) id: u64,
    /// How many partitions before it have the same `id`, as with a driver that does not number them.
    pub(crate) twin: usize,
}

impl Gpu {
    /// Every GPU of the machine, in the order of their addresses. With no driver there are none.
    ///
    /// `HIP_VISIBLE_DEVICES` and its like do not apply, so a place in this list is no ordinal of HIP's.
    /// This does not start HIP.
    ///
    /// # Errors
    ///
    /// If AMD SMI is not installed, or cannot start.
    pub fn all() -> Result<Vec<Self>> {
        let mut session = Session::open()?;
        Ok(session.gpus()?.iter().map(|&(gpu, _)| gpu).collect())
    }

    /// The GPU on which `context` runs, found by its PCI address.
    ///
    /// # Errors
    ///
    /// [`Error::NotListed`] if AMD SMI does not see it, and [`Error::AmbiguousPartition`] if it could be one
    /// of several partitions. Otherwise as [`Self::all`].
    pub fn of(context: &HipContext) -> Result<Self> {
        let device = HipDevice {
            address: PciAddress::of(context)?,
            uuid: hexadecimal(&String::from_utf8_lossy(&context.properties().uuid())),
            knows_function: hip::sys::library()?.hip_version() >= HipVersion::new(6, 4),
        };
        device.find_among(Self::all()?, Self::uuid)
    }

    /// Where it is. The partitions of a GPU may share one address.
    pub fn pci_address(self) -> PciAddress {
        PciAddress::from_id(self.id)
    }

    /// The product's name, such as `AMD Radeon RX 7900 XTX`.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_gpu_asic_info")]
    pub fn name(self) -> Result<Option<String>> {
        let mut session = Session::open()?;
        let record = ask!(session, self, Zeros, amdsmi_get_gpu_asic_info()).offered()?;
        Ok(record
            .and_then(|record| record.text(offset_of!(amdsmi_asic_info_t, market_name), TEXT_LEN)))
    }

    /// The version of the `amdgpu` driver, or that of the kernel which it is a part of.
    ///
    /// # Errors
    ///
    /// If the GPU is gone, or the library fails.
    #[doc(alias = "amdsmi_get_gpu_driver_info")]
    pub fn driver_version(self) -> Result<Option<String>> {
        let mut session = Session::open()?;
        let reply = ask!(session, self, Zeros, amdsmi_get_gpu_driver_info());
        let layout = session.layout()?;
        // The version is written first. The rest needs access to the device's file.
        match reply
            .record
            .text(layout.driver_version, layout.driver_version_len)
        {
            None => reply.offered().map(|_| None),
            version => Ok(version),
        }
    }

    /// What HIP's UUID of it spells. Releases before ROCm 6.4 do not tell.
    fn uuid(self) -> Result<Option<u64>> {
        let mut session = Session::open()?;
        let record = ask!(session, self, Zeros, amdsmi_get_gpu_enumeration_info()).offered()?;
        let offset = offset_of!(amdsmi_enumeration_info_t, hip_uuid);
        Ok(record.and_then(|record| hexadecimal(&record.text(offset, TEXT_LEN)?)))
    }
}

fn hexadecimal(uuid: &str) -> Option<u64> {
    let digits = uuid.trim_start_matches("GPU-").trim_start_matches("0x");
    u64::from_str_radix(digits, 16).ok()
}

/// What HIP tells of where one of its devices is.
struct HipDevice {
    address: PciAddress,
    uuid: Option<u64>,
    /// Whether a function of 0 in the address is real, and not printed for every device.
    knows_function: bool,
}

impl HipDevice {
    fn find_among(
        &self,
        mut gpus: Vec<Gpu>,
        uuid_of: impl Fn(Gpu) -> Result<Option<u64>>,
    ) -> Result<Gpu> {
        let address = self.address;
        gpus.retain(|gpu| gpu.pci_address().is_of_one_card_with(address));
        if self.knows_function || address.function() != 0 {
            let is_there = |gpu: &Gpu| gpu.pci_address() == address;
            if gpus.iter().any(is_there) {
                gpus.retain(is_there);
            }
        }
        match gpus[..] {
            [] => return Err(Error::NotListed { address }),
            [only] => return Ok(only),
            _ => {}
        }
        let mut namesakes = Vec::new();
        for gpu in gpus {
            if self.uuid.is_some() && uuid_of(gpu)? == self.uuid {
                namesakes.push(gpu);
            }
        }
        match namesakes[..] {
            [only] => Ok(only),
            _ => Err(Error::AmbiguousPartition { address }),
        }
    }
}

/// By address, and then by partition.
impl Ord for Gpu {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |gpu: &Self| (gpu.pci_address(), gpu.id, gpu.twin);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Gpu {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let partition = (self.id >> 28 & 0xf) as usize + self.twin;
        let mut fields = f.debug_struct("Gpu");
        fields.field("pci_address", &self.pci_address());
        fields.field("partition", &partition).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PARTITION: u64 = 1 << 28;

    /// The `id` of HIP's device among GPUs with these, each of which is also that GPU's UUID.
    fn find(ids: &[u64], address: &str, uuid: Option<u64>, knows_function: bool) -> Result<u64> {
        let device = HipDevice {
            address: address.parse()?,
            uuid,
            knows_function,
        };
        let gpus = ids.iter().map(|&id| Gpu { id, twin: 0 }).collect();
        Ok(device.find_among(gpus, |gpu| Ok(Some(gpu.id)))?.id)
    }

    #[test]
    fn a_whole_gpu_is_found_by_its_address() {
        let ids = [0x300, 0x400, 1 << 32 | 0x400];
        assert_eq!(find(&ids, "0001:04:00.0", None, false).unwrap(), ids[2]);
        assert!(matches!(
            find(&ids, "0000:05:00.0", Some(0x300), true),
            Err(Error::NotListed { .. })
        ));
    }

    #[test]
    fn a_partition_is_found_by_its_function_or_its_uuid_and_never_guessed() {
        let is_ambiguous = |found| matches!(found, Err(Error::AmbiguousPartition { .. }));
        let by_function = [0x300, 0x301, 0x302];
        assert_eq!(find(&by_function, "03:00.2", None, false).unwrap(), 0x302);
        assert_eq!(find(&by_function, "03:00.0", None, true).unwrap(), 0x300);
        assert_eq!(
            find(&by_function, "03:00.0", Some(0x301), false).unwrap(),
            0x301
        );
        assert!(is_ambiguous(find(&by_function, "03:00.0", None, false)));

        let by_number = [0x300, PARTITION | 0x300];
        assert_eq!(
            find(&by_number, "03:00.0", Some(by_number[1]), true).unwrap(),
            by_number[1]
        );
        assert!(is_ambiguous(find(&by_number, "03:00.0", Some(7), true)));
    }

    #[test]
    fn a_uuid_is_read_as_hip_and_each_release_write_it() {
        for uuid in [
            "00c9a7d31f0e5b42",
            "GPU-00c9a7d31f0e5b42",
            "GPU-0xC9A7D31F0E5B42",
        ] {
            assert_eq!(hexadecimal(uuid), Some(0xc9_a7d3_1f0e_5b42));
        }
        assert_eq!(hexadecimal("XX\0\0"), None);
    }
}
