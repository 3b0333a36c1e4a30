use crate::PciAddress;
use crate::sys::{LoadError, LoadErrorKind, amdsmi_status_t as Status};

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "NvmlError")]
    pub enum Error {
        /// AMD SMI lists no GPU at this address, or no longer does.
        #[error("AMD SMI lists no GPU at {address}; it needs the driver's files under /sys")]
        #[non_exhaustive]
        NotListed {
            /// Where it was sought.
            address: PciAddress,
        },

        /// A GPU has several partitions, and nothing tells which of them is HIP's device.
        #[error("the GPU at {address} has several partitions, which this ROCm does not tell apart")]
        #[non_exhaustive]
        AmbiguousPartition {
            /// The address that HIP gives.
            address: PciAddress,
        },

        /// Any other failure of a C function.
        #[error("{call} failed with {status:?}")]
        #[non_exhaustive]
        Call {
            /// The C function.
            call: &'static str,
            /// Its status code.
            status: Status,
        },
    }
    kind {
        Self::AmbiguousPartition { .. } => Unsupported,
        Self::NotListed { .. }
        | Self::Call {
            status: Status::AMDSMI_STATUS_DRIVER_NOT_LOADED
                | Status::AMDSMI_STATUS_FAIL_LOAD_MODULE
                | Status::AMDSMI_STATUS_INIT_ERROR
                | Status::AMDSMI_STATUS_NOT_INIT,
            ..
        } => Unavailable,
        Self::Call { status: Status::AMDSMI_STATUS_BUSY | Status::AMDSMI_STATUS_NO_PERM, .. } => NotAllowed,
        Self::Call { status: Status::AMDSMI_STATUS_FILE_ERROR | Status::AMDSMI_STATUS_IO, .. } => Io,
    }
    status: Status {
        Self::Call { status, .. } => *status,
    }
}

/// What a function of the sys crate returns.
pub(crate) type Outcome = Result<Status, LoadError>;

pub(crate) fn check(call: &'static str, outcome: Outcome) -> Result<()> {
    match outcome? {
        Status::AMDSMI_STATUS_SUCCESS => Ok(()),
        status => Err(Error::Call { call, status }),
    }
}

/// Like [`check`], but `false` if the device, its driver or this release has no such thing to tell.
pub(crate) fn is_offered(call: &'static str, outcome: Outcome) -> Result<bool> {
    match outcome {
        Ok(
            Status::AMDSMI_STATUS_NOT_SUPPORTED
            | Status::AMDSMI_STATUS_NOT_YET_IMPLEMENTED
            | Status::AMDSMI_STATUS_NO_DATA
            | Status::AMDSMI_STATUS_FILE_NOT_FOUND,
        ) => Ok(false),
        Err(error) if error.kind() == LoadErrorKind::MissingSymbol => Ok(false),
        outcome => check(call, outcome).map(|()| true),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind;

    #[test]
    fn a_missing_sensor_is_no_error_and_a_refusal_is() {
        let ask = |status| is_offered("amdsmi_get_temp_metric", Ok(status));
        assert!(ask(Status::AMDSMI_STATUS_SUCCESS).unwrap());
        assert!(!ask(Status::AMDSMI_STATUS_NOT_SUPPORTED).unwrap());
        let error = ask(Status::AMDSMI_STATUS_NO_PERM).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::NotAllowed);
        assert_eq!(
            error.to_string(),
            "amdsmi_get_temp_metric failed with AMDSMI_STATUS_NO_PERM"
        );
    }
}
