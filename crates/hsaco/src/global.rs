/// A `__device__` or `__constant__` variable that a code object exports.
///
/// ```
/// let hsaco = hsaco::Hsaco::from_file("tests/fixtures/named.hsaco")?;
/// let total = hsaco.code_objects()[0].global("ops::total").expect("the source defines it");
/// assert_eq!((total.name(), total.size()), ("_ZN3ops5totalE", 8));
/// # Ok::<(), hsaco::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Global {
    pub(crate) name: Box<str>,
    pub(crate) address: u64,
    pub(crate) size: usize,
    pub(crate) alignment: usize,
    pub(crate) writable: bool,
}

impl Global {
    /// The name that looks it up: mangled, if it is in a namespace or a template.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its address, counted from where the code object is loaded.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Its size in bytes.
    pub fn size(&self) -> usize {
        self.size
    }

    /// A power of two that its address is a multiple of, at least the alignment of its type.
    pub fn alignment(&self) -> usize {
        self.alignment
    }

    /// Whether kernels may write it.
    ///
    /// This is `false` for `const` variables, and for `__constant__` ones with an initialiser,
    /// although HIP lets the host write those.
    pub fn is_writable(&self) -> bool {
        self.writable
    }
}
