use std::time::Duration;

use crate::sys::ncclResult_t as Status;

hip::library_error! {
    /// Why a call failed.
    #[doc(alias = "NcclError")]
    pub enum Error {
        /// The communicator has no such rank.
        #[error("there is no rank {rank} in a communicator of {world_size}")]
        #[non_exhaustive]
        InvalidRank {
            /// The rank that was named.
            rank: usize,
            /// How many ranks there are.
            world_size: usize,
        },

        /// A buffer's length does not fit the other buffer, or the number of ranks.
        #[error("{buffer} holds {len} elements, but must hold exactly {needed}")]
        #[non_exhaustive]
        WrongLength {
            /// Which buffer.
            buffer: &'static str,
            /// Its length.
            len: usize,
            /// The length that the operation needs.
            needed: usize,
        },

        /// Operations of one group do not match each other. None of them was queued.
        #[error("the operations do not match: {description}")]
        #[non_exhaustive]
        Mismatch {
            /// Which ranks differ, and in what.
            description: String,
        },

        /// RCCL cannot reduce this element type on this device.
        #[error("RCCL cannot reduce {element} on {processor}, whose fp8 is another format or absent")]
        #[non_exhaustive]
        NotSupported {
            /// The element type.
            element: &'static str,
            /// The device's processor, such as `gfx1100`.
            processor: String,
        },

        /// The other ranks did not answer in time. The communicator is now aborted.
        #[error(
            "gave up on the other ranks after {timeout:?} and aborted the communicator; one may have \
             died, or made other calls than this one"
        )]
        #[non_exhaustive]
        TimedOut {
            /// How long the call waited.
            timeout: Duration,
        },

        /// RCCL lost its connection to another rank. The communicator is now aborted.
        #[error("{call} reports that another rank has exited, or that the network failed")]
        #[non_exhaustive]
        PeerLost {
            /// The C function that reported it.
            call: &'static str,
        },

        /// The communicator was aborted, on request or after an earlier failure.
        #[error(
            "the communicator has been aborted, and its unfinished results are meaningless; create a \
             new one on every rank"
        )]
        Aborted,

        /// Any other failure of a C function. A communicator that it involved is now aborted.
        #[error("{call} failed: {description} ({})", status.0)]
        #[non_exhaustive]
        Call {
            /// The C function.
            call: &'static str,
            /// Its status code.
            status: Status,
            /// RCCL's words for the code, and its latest warning.
            description: String,
        },
    }
    kind {
        Self::InvalidRank { .. } | Self::WrongLength { .. } | Self::Mismatch { .. } => InvalidInput,
        Self::Call { status: Status::ncclInvalidArgument | Status::ncclInvalidUsage, .. } => InvalidInput,
        Self::NotSupported { .. } => Unsupported,
        Self::TimedOut { .. } | Self::PeerLost { .. } | Self::Aborted => Disconnected,
    }
    status: Status {
        Self::Call { status, .. } => *status,
        Self::PeerLost { .. } => Status::ncclRemoteError,
    }
}
