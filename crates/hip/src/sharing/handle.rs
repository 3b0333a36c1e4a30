use std::fmt;

use crate::{Result, SharingError};

const MAGIC: &[u8; 8] = b"ROCM-SH1";
pub(super) const NAME_LEN: usize = 16;

/// Names a [`SharedBuffer`](crate::SharedBuffer) or a [`SharedEvent`](crate::SharedEvent) to other processes
/// of the same user. It is plain bytes, and keeps nothing alive.
///
/// ```
/// use hip::SharedHandle;
/// # let ctx = hip::HipContext::new(0)?;
/// let event = ctx.new_shared_event()?;
/// let bytes = event.handle().to_bytes();
/// assert_eq!(SharedHandle::from_bytes(&bytes)?, event.handle());
/// assert!(SharedHandle::from_bytes(&bytes[1..]).is_err());
/// # Ok::<(), hip::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "hipIpcMemHandle_t", alias = "hipIpcEventHandle_t")]
pub struct SharedHandle {
    /// Letters and digits, as it becomes part of a path.
    name: [u8; NAME_LEN],
}

impl SharedHandle {
    /// The size of a handle in bytes.
    pub const SIZE: usize = MAGIC.len() + NAME_LEN + size_of::<u64>();

    pub(super) fn named(name: &[u8]) -> Result<Self> {
        match <[u8; NAME_LEN]>::try_from(name) {
            Ok(name) if name.iter().all(u8::is_ascii_alphanumeric) => Ok(Self { name }),
            _ => Err(SharingError::Malformed("they hold no valid name").into()),
        }
    }

    pub(super) fn name(&self) -> String {
        String::from_utf8_lossy(&self.name).into()
    }

    /// The handle as bytes, to send to another process.
    pub fn to_bytes(self) -> [u8; Self::SIZE] {
        let mut bytes = [0; Self::SIZE];
        let checksum = checksum(&self.name).to_le_bytes();
        bytes.copy_from_slice(&[MAGIC, &self.name[..], &checksum].concat());
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) gave.
    ///
    /// # Errors
    ///
    /// [`SharingError::Malformed`] if any byte is missing, added or changed.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let malformed = |why| Err(SharingError::Malformed(why).into());
        if bytes.len() != Self::SIZE {
            return malformed("there must be exactly `SharedHandle::SIZE` of them");
        }
        let Some(rest) = bytes.strip_prefix(MAGIC) else {
            return malformed("they do not begin as one of this release does");
        };
        let (name, sum) = rest.split_at(NAME_LEN);
        if sum != checksum(name).to_le_bytes() {
            return malformed("their checksum is wrong");
        }
        Self::named(name)
    }
}

/// FNV-1a, which unlike the standard library's hashers is the same in every build.
pub(super) fn checksum(bytes: &[u8]) -> u64 {
    let step = |sum: u64, &byte| (sum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, step)
}

impl fmt::Debug for SharedHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedHandle").field(&self.name()).finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_a_path_is_refused_whatever_its_checksum() {
        let name = b"/../../etc/group";
        let bytes = [MAGIC, &name[..], &checksum(name).to_le_bytes()].concat();
        let refused = SharedHandle::from_bytes(&bytes).unwrap_err();
        assert!(refused.to_string().contains("no valid name"), "{refused}");
    }
}
