/// Defines a library crate's `Error` and `Result`, given only what is particular to that library.
///
/// The enum gains the variants `Hip`, `Load`, `OutOfMemory` and `Exiting`, conversions that sort
/// [`hip::Error`](crate::Error) and [`LoadError`](crate::sys::LoadError) into those, and the methods
/// `kind` and `status`. The crate must depend on `thiserror`. Two more methods are for the crate itself:
///
/// - `Error::invalid(message)` refuses an argument.
/// - `error.or_hips(call)`, after a C function has failed, clears HIP's last error, and prefers that if it
///   tells of a device fault, or of a lack of memory that the library's status does not.
///
/// ```
/// use hip::ErrorKind;
///
/// hip::library_error! {
///     /// Why a call failed.
///     pub enum Error {
///         /// Any other failure of a C function.
///         #[error("{call} failed with status {status}")]
///         Call { call: &'static str, status: i32 },
///     }
///     kind {
///         Self::Call { status: 7, .. } => Unsupported,
///     }
///     status: i32 {
///         Self::Call { status, .. } => *status,
///     }
/// }
///
/// # fn main() {
/// let error = Error::Call { call: "exampleSolve", status: 7 };
/// assert_eq!((error.kind(), error.status()), (ErrorKind::Unsupported, Some(7)));
/// assert_eq!(Error::from(hip::Error::NoDevice).kind(), ErrorKind::Unavailable);
/// # }
/// ```
#[macro_export]
macro_rules! library_error {
    (
        $(#[$meta:meta])*
        pub enum Error { $($variants:tt)* }
        kind { $($of_kind:pat => $kind:ident,)* }
        status: $status_type:ty { $($with_status:pat => $status:expr,)* }
    ) => {
        /// The result of a call of this crate.
        pub type Result<T, E = Error> = ::core::result::Result<T, E>;

        $(#[$meta])*
        #[derive(Debug, ::thiserror::Error)]
        #[non_exhaustive]
        pub enum Error {
            /// An argument was refused, as with [`hip::Error::TooShort`], or HIP failed.
            #[error(transparent)]
            Hip($crate::Error),

            /// The library, or one of its functions, could not be loaded.
            #[error(transparent)]
            Load($crate::sys::LoadError),

            /// Memory ran out, in the library or in HIP.
            #[error("{}", $crate::interop::out_of_memory_message(.call, *.bytes, .usage.as_deref()))]
            #[non_exhaustive]
            OutOfMemory {
                /// What refused the request.
                call: &'static str,
                /// The size of the request, if it is known.
                bytes: Option<usize>,
                /// Where the device's memory was, if the allocator was asked.
                usage: Option<Box<$crate::MemoryUsage>>,
            },

            /// Another thread is ending the process, and ROCm is being torn down.
            #[error("ROCm cannot be used, as the process is exiting")]
            Exiting,

            $($variants)*
        }

        impl Error {
            /// What went wrong, in terms that all the libraries share.
            pub fn kind(&self) -> $crate::ErrorKind {
                #[allow(unreachable_patterns, reason = "a library may give every variant a kind")]
                match self {
                    Self::Hip(error) => error.kind(),
                    Self::Load(error) => error.kind().into(),
                    Self::OutOfMemory { .. } => $crate::ErrorKind::OutOfMemory,
                    Self::Exiting => $crate::ErrorKind::Exiting,
                    $($of_kind => $crate::ErrorKind::$kind,)*
                    _ => $crate::ErrorKind::Other,
                }
            }

            /// The library's own status code, if the error has one.
            pub fn status(&self) -> Option<$status_type> {
                match self {
                    $($with_status => Some($status),)*
                    _ => None,
                }
            }

            #[cold]
            pub(crate) fn invalid(message: impl Into<String>) -> Self {
                Self::Hip($crate::Error::InvalidInput(message.into()))
            }

            #[cold]
            pub(crate) fn or_hips(self, call: &'static str) -> Self {
                use $crate::ErrorKind::{DeviceFault, Other, OutOfMemory};
                let says_more = |last: &$crate::Error| {
                    matches!((last.kind(), self.kind()), (DeviceFault, _) | (OutOfMemory, Other))
                };
                let last = $crate::interop::take_last_error(call).filter(says_more);
                last.map_or(self, Self::from)
            }
        }

        impl From<$crate::Error> for Error {
            fn from(error: $crate::Error) -> Self {
                match error {
                    $crate::Error::OutOfMemory { call, bytes, usage, .. } => Self::OutOfMemory { call, bytes, usage },
                    $crate::Error::Load(error) => Self::Load(error),
                    $crate::Error::Exiting => Self::Exiting,
                    other => Self::Hip(other),
                }
            }
        }

        impl From<$crate::sys::LoadError> for Error {
            fn from(error: $crate::sys::LoadError) -> Self {
                $crate::Error::from(error).into()
            }
        }
    };
}
