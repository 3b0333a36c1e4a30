use std::ffi::CStr;
use std::fmt;
use std::str::FromStr;

use hip::HipContext;

use crate::{Error, Result};

/// Where a GPU is on the PCI bus. Unlike an ordinal, it is the same in every process and every tool.
///
/// It is written as `lspci -D` does:
///
/// ```
/// let address: amdsmi::PciAddress = "0000:C3:00.0".parse()?;
/// assert_eq!((address.bus(), address.to_string().as_str()), (0xc3, "0000:c3:00.0"));
/// # Ok::<(), amdsmi::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "BDF", alias = "pci_bus_id")]
pub struct PciAddress {
    domain: u32,
    bus: u8,
    device: u8,
    function: u8,
}

impl PciAddress {
    /// The address of a context's device, as HIP gives it. This does not load AMD SMI.
    ///
    /// # Errors
    ///
    /// If HIP fails.
    pub fn of(context: &HipContext) -> Result<Self> {
        const CALL: &str = "hipDeviceGetPCIBusId";
        const LENGTH: u8 = 32;
        // The device's properties lack the function, which may tell its partitions apart.
        let (mut text, device) = ([0u8; LENGTH as usize + 1], context.ordinal() as i32);
        // SAFETY: it writes no more than the length that it is given.
        let status = unsafe {
            hip::sys::hipDeviceGetPCIBusId(text.as_mut_ptr().cast(), LENGTH.into(), device)
        };
        hip::result::check(CALL, status)?;
        let text = CStr::from_bytes_until_nul(&text).unwrap_or_default();
        text.to_string_lossy().parse()
    }

    /// From the number that `amdsmi_get_gpu_bdf_id` gives.
    pub(crate) fn from_id(id: u64) -> Self {
        let [slot, bus, ..] = id.to_le_bytes();
        Self {
            domain: (id >> 32) as u32,
            bus,
            device: slot >> 3,
            function: slot & 7,
        }
    }

    /// The first part, which is 0 in most machines.
    pub fn domain(self) -> u32 {
        self.domain
    }

    /// The second part.
    pub fn bus(self) -> u8 {
        self.bus
    }

    /// The third part, below 32.
    pub fn device(self) -> u8 {
        self.device
    }

    /// The last part, below 8. Some drivers number a GPU's partitions with it.
    pub fn function(self) -> u8 {
        self.function
    }

    pub(crate) fn is_of_one_card_with(self, other: Self) -> bool {
        (self.domain, self.bus, self.device) == (other.domain, other.bus, other.device)
    }

    fn parse(text: &str) -> Option<Self> {
        let number = |digits| u8::from_str_radix(digits, 16).ok();
        let (rest, function) = text.rsplit_once('.')?;
        let (rest, device) = rest.rsplit_once(':')?;
        let (domain, bus) = rest.split_once(':').unwrap_or(("0", rest));
        Some(Self {
            domain: u32::from_str_radix(domain, 16).ok()?,
            bus: number(bus)?,
            device: number(device).filter(|&device| device < 32)?,
            function: number(function).filter(|&function| function < 8)?,
        })
    }
}

impl FromStr for PciAddress {
    type Err = Error;

    /// A domain of 0 may be left out, as plain `lspci` does.
    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text.trim()).ok_or_else(|| {
            Error::invalid(format!("{text:?} is no PCI address such as 0000:c3:00.0"))
        })
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            domain,
            bus,
            device,
            function,
        } = self;
        f.pad(&format!("{domain:04x}:{bus:02x}:{device:02x}.{function:x}"))
    }
}

impl fmt::Debug for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn each_part_has_its_own_bits_and_the_partition_is_in_none() {
        let id = 0x1_0002 << 32 | 5 << 28 | 0xc3 << 8 | 0x1e << 3 | 6;
        assert_eq!(PciAddress::from_id(id).to_string(), "10002:c3:1e.6");
        assert_eq!(PciAddress::from_id(id), "10002:c3:1e.6\n".parse().unwrap());
        assert_eq!(PciAddress::from_id(0x300), "03:00.0".parse().unwrap());
    }

    #[test]
    fn what_is_no_address_is_refused_by_name() {
        for text in [
            "",
            "3",
            "0000:03:00",
            "0:0:03:00.0",
            "0000:100:00.0",
            "03:20.0",
            "03:00.8",
            "é:0.0",
        ] {
            let error = text.parse::<PciAddress>().unwrap_err();
            assert_eq!(error.kind(), ErrorKind::InvalidInput);
            assert!(error.to_string().contains(&format!("{text:?}")), "{error}");
        }
    }
}
