use bytemuck::{Pod, Zeroable};

use super::handle::checksum;
use crate::{HipContext, Result, SharingError};

/// What a handle stands for. The exporter writes it once, before anyone has the handle.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Description {
    /// Of the whole text that [`Self::kind`] begins with.
    kind_checksum: u64,
    /// What it is, in words, padded with zeroes.
    kind: [u8; 96],
    hip_version: [u32; 2],
    /// The domain, bus and device. Ordinals differ between processes, and not every GPU has a UUID.
    pci_address: [i32; 4],
    uuid: [u8; 16],
    /// The number of elements.
    pub(super) len: u64,
    /// Where the elements start in the segment.
    pub(super) offset: u64,
    pub(super) segment: SegmentTicket,
}

/// How to open one allocation of HIP's.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct SegmentTicket {
    /// A random number for the exporting process, and the segment's address there.
    pub(super) identity: [u64; 2],
    pub(super) bytes: u64,
    pub(super) hip_handle: [u8; 64],
}

// SAFETY: both are `repr(C)`, and hold only integers. The assertion shows that there is no padding.
unsafe impl Zeroable for Description {}
// SAFETY: as for `Zeroable`.
unsafe impl Pod for Description {}
const _: () = assert!(size_of::<Description>() == 8 + 96 + 8 + 16 + 16 + 8 + 8 + (16 + 8 + 64));

pub(super) const EVENT: &str = "an event";

/// The words for a buffer of `T`. They leave out paths, as each program may define the type for itself.
pub(super) fn buffer_of<T>() -> String {
    let in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let paths = std::any::type_name::<T>().split_inclusive(|c| !in_path(c));
    let name = String::from_iter(paths.filter_map(|path| path.rsplit("::").next()));
    let (size, alignment) = (size_of::<T>(), align_of::<T>());
    format!("a buffer of `{name}` (size {size}, alignment {alignment})")
}

impl Description {
    /// Describes something of `kind` on a device, as yet without memory.
    pub(super) fn new(context: &HipContext, kind: &str) -> Result<Self> {
        let (hip, device) = (crate::version()?, context.properties());
        let raw = device.raw();
        let mut description = Self {
            kind_checksum: checksum(kind.as_bytes()),
            hip_version: [hip.major(), hip.minor()],
            pci_address: [raw.pciDomainID, raw.pciBusID, raw.pciDeviceID, 0],
            uuid: device.uuid(),
            ..Zeroable::zeroed()
        };
        for (place, byte) in description.kind.iter_mut().zip(kind.bytes()) {
            *place = byte;
        }
        Ok(description)
    }

    pub(super) fn check_kind(&self, expected: &str) -> Result<()> {
        if self.kind_checksum == checksum(expected.as_bytes()) {
            return Ok(());
        }
        let exported = String::from_utf8_lossy(&self.kind);
        let (exported, expected) = (exported.trim_end_matches('\0').into(), expected.into());
        Err(SharingError::WrongType { exported, expected }.into())
    }

    /// Checks that `context` can open the memory.
    pub(super) fn check_device(&self, context: &HipContext) -> Result<()> {
        let ours = Self::new(context, "")?;
        if (self.pci_address, self.uuid) != (ours.pci_address, ours.uuid) {
            let [exported, importing] = [self.pci_address, ours.pci_address]
                .map(|[domain, bus, device, _]| format!("{domain:04x}:{bus:02x}:{device:02x}"));
            return Err(SharingError::WrongDevice {
                exported,
                importing,
            }
            .into());
        }
        if self.hip_version != ours.hip_version {
            let [major, minor] = self.hip_version;
            return Err(SharingError::WrongRelease { major, minor }.into());
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn a_type_is_named_without_its_paths() {
        let words = buffer_of::<[std::num::Wrapping<crate::DeviceAddress>; 3]>();
        assert_eq!(
            words,
            "a buffer of `[Wrapping<DeviceAddress>; 3]` (size 24, alignment 8)"
        );
    }

    #[test]
    fn memory_from_another_release_of_hip_is_refused() {
        let context = HipContext::new(0).unwrap();
        let mut description = Description::new(&context, EVENT).unwrap();
        description.check_device(&context).unwrap();
        description.hip_version = [5, 7];
        assert!(matches!(
            description.check_device(&context),
            Err(Error::Sharing(SharingError::WrongRelease {
                major: 5,
                minor: 7
            }))
        ));
    }
}
