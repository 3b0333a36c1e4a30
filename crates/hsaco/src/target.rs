use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::processors;

/// A GPU processor and its feature settings, such as `gfx1201` or `gfx90a:sramecc+:xnack-`.
///
/// Any well-formed name is accepted, so processors and features newer than this crate work. A
/// leading triple (such as `amdgcn-amd-amdhsa--` or `amdgpu12.01-amd-amdhsa-unknown-`) and white
/// space around it are dropped, letters are lowered and features sorted, so that two spellings of
/// one target are equal. Clones share their text.
///
/// ```
/// use hsaco::Target;
///
/// let device: Target = "gfx90a:xnack-:sramecc+".parse()?;
/// assert_eq!(device.processor(), "gfx90a");
/// assert_eq!(device.feature("xnack"), Some(false));
/// assert_eq!(device.to_string(), "gfx90a:sramecc+:xnack-");
///
/// assert!(Target::new("gfx90a")?.runs_on(&device));
/// assert!(!Target::new("gfx90a:xnack+")?.runs_on(&device));
/// # Ok::<(), hsaco::ParseTargetError>(())
/// ```
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "GfxVersion", alias = "arch")]
pub struct Target(Arc<str>);

impl Target {
    /// Parses a target id.
    ///
    /// # Errors
    ///
    /// If `id` is not a processor name followed by any number of `:feature+` or `:feature-`.
    pub fn new(id: &str) -> Result<Self, ParseTargetError> {
        let invalid = |reason| ParseTargetError {
            input: id.to_owned(),
            reason,
        };
        let id = &*id.trim().to_ascii_lowercase();
        let mut parts = without_triple(id).split(':');
        let processor = parts.next().unwrap_or_default();
        if !is_name(processor) {
            return Err(invalid(
                "a processor name has only letters, digits, `-` and `_`, and cannot be empty",
            ));
        }
        let mut features = parts
            .map(split_feature)
            .collect::<Option<Vec<_>>>()
            .ok_or_else(|| invalid("each feature is a name followed by `+` or `-`"))?;
        features.sort_unstable();
        if features.windows(2).any(|pair| pair[0].0 == pair[1].0) {
            return Err(invalid("a feature is set twice"));
        }
        let mut canonical = processor.to_owned();
        for (name, on) in features {
            canonical.extend([":", name, if on { "+" } else { "-" }]);
        }
        Ok(Self(canonical.into()))
    }

    /// The whole id, as the compiler's `--offload-arch` takes it.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The processor's name, without features.
    pub fn processor(&self) -> &str {
        self.0.split(':').next().unwrap_or_default()
    }

    /// The features that are set on (`true`) or off (`false`), sorted by name.
    pub fn features(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0.split(':').skip(1).filter_map(split_feature)
    }

    /// Whether a feature is on or off, or `None` if the target leaves it open.
    pub fn feature(&self, name: &str) -> Option<bool> {
        self.features()
            .find_map(|(feature, on)| (feature == name).then_some(on))
    }

    /// Whether this names a family of processors, as `gfx11-generic` does.
    pub fn is_generic(&self) -> bool {
        self.processor().ends_with("-generic")
    }

    /// Whether code compiled for this target can run on `device`.
    ///
    /// It can if the processor is the device's own or its generic family, and the device has the
    /// same setting for every feature that this target sets.
    pub fn runs_on(&self, device: &Target) -> bool {
        let processor = device.processor();
        processors::covers(self.processor(), processor)
            && self
                .features()
                .all(|(name, on)| match device.feature(name) {
                    Some(setting) => setting == on,
                    None => processors::is_fixed(name, processor),
                })
    }
}

/// A triple is `architecture-vendor-system-environment`. The first part may hold a version, as in
/// `amdgpu9.0a`, and the last may be empty, any word, or missing.
fn without_triple(id: &str) -> &str {
    let is_start = |start: &str| is_name(&start.replace('.', "_"));
    match (id.split_once("-amdhsa-"), id.split_once("--")) {
        (Some((start, rest)), _) if is_start(start) => match rest.split_once('-') {
            Some((environment, target)) if !environment.starts_with("gfx") => target,
            _ => rest,
        },
        (_, Some((start, target))) if is_start(start) => target,
        _ => id,
    }
}

fn is_name(text: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty() && word.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_')
    };
    text.split('-').all(is_word)
}

fn split_feature(text: &str) -> Option<(&str, bool)> {
    let name = text.strip_suffix(['+', '-'])?;
    is_name(name).then_some((name, text.ends_with('+')))
}

impl FromStr for Target {
    type Err = ParseTargetError;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        Self::new(id)
    }
}

impl AsRef<str> for Target {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Target").field(&self.0).finish()
    }
}

/// A string that is not a well-formed [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{input:?} is not a GPU target like \"gfx1201\" or \"gfx90a:xnack-\": {reason}")]
pub struct ParseTargetError {
    input: String,
    reason: &'static str,
}
