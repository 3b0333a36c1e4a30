use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs};

use crate::{CodeObject, Error, Result, Spirv, Target, bundle, compressed, spirv};

/// Compiled GPU code for one or more targets: the contents of a `.hsaco` or `.co` file.
///
/// It is a plain code object or a clang offload bundle of several, and is validated when it is
/// made. Clones share it.
#[derive(Clone)]
#[doc(alias = "HsacoKind", alias = "Ptx", alias = "fatbin")]
pub struct Hsaco(Repr);

#[derive(Clone)]
enum Repr {
    Plain(CodeObject),
    Bundle(Arc<Bundle>),
}

struct Bundle {
    bytes: Vec<u8>,
    /// Empty only if there is SPIR-V.
    objects: Vec<CodeObject>,
    spirv: Option<Spirv>,
}

impl Hsaco {
    /// Validates a code object or an offload bundle, which may be compressed.
    ///
    /// ```
    /// let bytes = std::fs::read("tests/fixtures/gfx1201.hsaco")?;
    /// let short = hsaco::Hsaco::from_binary(bytes[..bytes.len() - 1].to_vec());
    /// assert!(matches!(short, Err(hsaco::Error::Truncated { .. })));
    ///
    /// let hsaco = hsaco::Hsaco::from_binary(bytes)?;
    /// assert_eq!(hsaco.code_objects()[0].target().as_str(), "gfx1201");
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the bytes are something else, are truncated or damaged, or expand beyond 1 GiB.
    pub fn from_binary(bytes: Vec<u8>) -> Result<Self> {
        let (objects, spirv) = if bytes.starts_with(compressed::MAGIC) {
            let expanded = compressed::decompress(&bytes)?;
            if expanded.starts_with(bundle::MAGIC) {
                bundle::read(&expanded)?
            } else {
                (vec![CodeObject::parse(expanded, None)?], None)
            }
        } else if bytes.starts_with(bundle::MAGIC) {
            bundle::read(&bytes)?
        } else {
            return CodeObject::parse(bytes, None).map(Self::from);
        };
        Ok(Self(Repr::Bundle(Arc::new(Bundle {
            bytes,
            objects,
            spirv,
        }))))
    }

    /// Reads a file and validates it as [`Self::from_binary`] does.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or as [`Self::from_binary`].
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_binary(fs::read(path).map_err(|cause| Error::Io {
            path: path.to_owned(),
            cause,
        })?)
    }

    /// Packs code objects for different targets into one offload bundle, which HIP and clang's
    /// tools read too.
    ///
    /// ```
    /// use hsaco::Hsaco;
    ///
    /// let parts = [
    ///     Hsaco::from_file("tests/fixtures/gfx1201.hsaco")?,
    ///     Hsaco::from_file("tests/fixtures/gfx90a.hsaco")?,
    /// ];
    /// let bundle = Hsaco::bundle(parts.iter().flat_map(Hsaco::code_objects).cloned())?;
    /// assert_eq!(bundle.targets().count(), 2);
    /// # Ok::<(), hsaco::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If there are none, or two for the same target.
    pub fn bundle(objects: impl IntoIterator<Item = CodeObject>) -> Result<Self> {
        let objects: Vec<_> = objects.into_iter().collect();
        bundle::check_targets(&objects)?;
        Ok(Self(Repr::Bundle(Arc::new(Bundle {
            bytes: bundle::write(&objects),
            objects,
            spirv: None,
        }))))
    }

    /// The bytes to store. [`Self::from_binary`] gets everything back from them, lowered names
    /// and signatures included.
    pub fn as_bytes(&self) -> &[u8] {
        match &self.0 {
            Repr::Plain(object) => object.stored_bytes(),
            Repr::Bundle(bundle) => &bundle.bytes,
        }
    }

    /// The code for each target. There is at least one, unless it holds only [SPIR-V](Self::spirv).
    #[doc(alias = "kind")]
    pub fn code_objects(&self) -> &[CodeObject] {
        match &self.0 {
            Repr::Plain(object) => std::slice::from_ref(object),
            Repr::Bundle(bundle) => &bundle.objects,
        }
    }

    /// The SPIR-V of a bundle that was compiled with `--offload-arch=amdgcnspirv`. HIP compiles it
    /// for a device that none of the [code objects](Self::code_objects) runs on.
    pub fn spirv(&self) -> Option<&Spirv> {
        match &self.0 {
            Repr::Plain(_) => None,
            Repr::Bundle(bundle) => bundle.spirv.as_ref(),
        }
    }

    /// The targets that there is machine code for.
    #[doc(alias = "gfx_version")]
    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.code_objects().iter().map(CodeObject::target)
    }

    /// The code that suits `device` best: its own processor before a generic one, a narrow family
    /// before a wide one, and then the code that sets the most features.
    ///
    /// # Errors
    ///
    /// [`Error::WrongTarget`] if none [runs on](Target::runs_on) it.
    pub fn code_object_for(&self, device: &Target) -> Result<&CodeObject> {
        self.code_objects()
            .iter()
            .filter(|object| object.target().runs_on(device))
            .max_by_key(|object| {
                let target = object.target();
                (
                    target.processor() == device.processor(),
                    target.is_generic().then(|| target.processor().len()),
                    target.features().count(),
                )
            })
            .ok_or_else(|| {
                let portable = self.spirv().and_then(|_| spirv::PROCESSOR.parse().ok());
                Error::WrongTarget {
                    device: device.clone(),
                    available: self.targets().cloned().chain(portable).collect(),
                }
            })
    }

    /// The symbol that a name expression such as `scale<float>` stands for.
    ///
    /// Where that depends on the target, ask the [`CodeObject`]: this gives the first one's answer.
    pub fn lowered_name(&self, expression: &str) -> Option<&str> {
        self.code_objects()
            .iter()
            .find_map(|object| object.lowered_name(expression))
    }
}

impl From<CodeObject> for Hsaco {
    fn from(object: CodeObject) -> Self {
        Self(Repr::Plain(object))
    }
}

impl From<&Hsaco> for Hsaco {
    fn from(hsaco: &Hsaco) -> Self {
        hsaco.clone()
    }
}

impl TryFrom<Vec<u8>> for Hsaco {
    type Error = Error;

    fn try_from(bytes: Vec<u8>) -> Result<Self> {
        Self::from_binary(bytes)
    }
}

impl AsRef<[u8]> for Hsaco {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl fmt::Debug for Hsaco {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = f.debug_tuple("Hsaco");
        tuple.field(&self.code_objects());
        if let Some(spirv) = self.spirv() {
            tuple.field(spirv);
        }
        tuple.finish()
    }
}
