use std::ffi::c_char;
use std::fmt;
use std::str::FromStr;

use hip::interop;

use crate::sys::ncclUniqueId;
use crate::{Error, Result, result};

/// Where the ranks of one new communicator meet.
///
/// One process makes it and sends it to the others by any means, as bytes or as text. Whoever has it
/// can join, so share it only with the ranks.
///
/// ```
/// use rccl::CommId;
///
/// let id = CommId::new()?;
/// assert_eq!(CommId::from_bytes(*id.as_bytes()), id);
/// assert_eq!(id.to_string().parse::<CommId>()?, id);
/// # Ok::<(), rccl::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[doc(alias = "Id", alias = "UniqueId", alias = "ncclUniqueId")]
pub struct CommId([u8; Self::LEN]);

impl CommId {
    /// The size of an id in bytes. Its text is twice as long.
    pub const LEN: usize = 128;

    /// Opens a meeting point in this process, which must go on running until all ranks have joined.
    /// It listens on the network interface that `NCCL_SOCKET_IFNAME` selects, and serves one
    /// communicator.
    ///
    /// # Errors
    ///
    /// If RCCL cannot be loaded, or finds no interface.
    pub fn new() -> Result<Self> {
        interop::check_may_block()?;
        // Linked functions check nothing, and this finds a library of another install.
        crate::sys::library()?;
        let id = result::get_unique_id()?;
        Ok(Self(id.internal.map(|byte| byte as u8)))
    }

    /// The id that has these bytes.
    pub const fn from_bytes(bytes: [u8; Self::LEN]) -> Self {
        Self(bytes)
    }

    /// The bytes, which are those of RCCL's own `ncclUniqueId`.
    pub const fn as_bytes(&self) -> &[u8; Self::LEN] {
        &self.0
    }

    pub(crate) fn raw(&self) -> ncclUniqueId {
        ncclUniqueId {
            internal: self.0.map(|byte| byte as c_char),
        }
    }
}

impl TryFrom<&[u8]> for CommId {
    type Error = Error;

    fn try_from(bytes: &[u8]) -> Result<Self> {
        let (needed, len) = (Self::LEN, bytes.len());
        let wrong =
            |_| Error::invalid(format!("a communicator's id has {needed} bytes, not {len}"));
        bytes.try_into().map(Self).map_err(wrong)
    }
}

/// Hexadecimal digits, for a command line or an environment variable.
impl fmt::Display for CommId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

/// Reads what [`Display`](fmt::Display) wrote, and ignores white space around it.
impl FromStr for CommId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let digits: Option<Vec<u32>> = text.trim().chars().map(|c| c.to_digit(16)).collect();
        match digits {
            Some(digits) if digits.len() == 2 * Self::LEN => {
                let byte = |at| (digits[2 * at] << 4 | digits[2 * at + 1]) as u8;
                Ok(Self(std::array::from_fn(byte)))
            }
            _ => Err(Error::invalid(format!(
                "a communicator's id is {} hexadecimal digits",
                2 * Self::LEN
            ))),
        }
    }
}

/// Leaves the bytes out, so that they do not end up in logs.
impl fmt::Debug for CommId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CommId").finish_non_exhaustive()
    }
}
