use crate::HipVersion;

/// The releases of ROCm that have a fault, for a workaround to ask whether it is needed.
///
/// A release is known by the version of its HIP, which is 7.15 for ROCm 10.0. A fault counts as
/// present in every later release until its fix has been seen in AMD's source.
///
/// ```
/// use hip::HipVersion;
/// use hip::interop::Fault;
///
/// const LOST_NODES: Fault = Fault::since(HipVersion::new(7, 2)).mended_in(HipVersion::new(7, 14));
/// let has = |major, minor| LOST_NODES.is_in(HipVersion::new(major, minor));
/// assert_eq!([has(6, 4), has(7, 2), has(7, 13), has(7, 14)], [false, true, true, false]);
/// assert!(Fault::EVERY_RELEASE.is_present());
/// ```
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Fault {
    since: HipVersion,
    mended_in: Option<HipVersion>,
}

impl Fault {
    /// A fault that no release is known to be free of.
    pub const EVERY_RELEASE: Self = Self::since(HipVersion::new(0, 0));

    /// A fault that came with the release of `hip`.
    pub const fn since(hip: HipVersion) -> Self {
        Self {
            since: hip,
            mended_in: None,
        }
    }

    /// The same fault, but gone from the release of `hip` on.
    #[must_use]
    pub const fn mended_in(self, hip: HipVersion) -> Self {
        Self {
            mended_in: Some(hip),
            ..self
        }
    }

    /// Whether the release of `hip` has the fault.
    pub fn is_in(self, hip: HipVersion) -> bool {
        self.since <= hip && self.mended_in.is_none_or(|mended| hip < mended)
    }

    /// Whether the ROCm in use has the fault. If none can be loaded, it is taken to.
    #[inline]
    pub fn is_present(self) -> bool {
        self == Self::EVERY_RELEASE || crate::version().ok().is_none_or(|hip| self.is_in(hip))
    }
}
