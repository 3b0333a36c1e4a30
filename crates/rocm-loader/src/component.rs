use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::PathBuf;

use once_cell::sync::OnceCell;

use crate::components::HIP;
use crate::discovery::process_install;
use crate::lifecycle::Call;
use crate::places::store_of;
use crate::{Install, Library, LoadError, LoadErrorKind, gate, os};

/// One of ROCm's libraries, loaded or not. They are listed in [`components`](crate::components).
pub struct Component {
    name: &'static str,
    /// The file's name without `lib`, version or extension.
    pub(crate) stem: &'static str,
    pub(crate) soversions: Soversions,
    /// The components to which this one is linked.
    needs: &'static [&'static Component],
    pub(crate) clash: Option<Clash>,
    library: OnceCell<Result<Library, LoadError>>,
}

/// Marks a library that exports some of another's names.
///
/// The system's loader binds each name to the first definition that the whole process shares, so either
/// library could run the other's code on its own data. Two copies of the same one share objects too.
#[derive(Clone, Copy)]
pub(crate) struct Clash {
    /// A function that only this library has.
    own: &'static str,
    /// A function that both have.
    pub(crate) shared: &'static str,
}

/// The numbers after `.so` whose ABI the bindings describe.
pub(crate) enum Soversions {
    /// HIP's major version.
    OfHip,
    /// Pairs of a major version of HIP and the number that comes with it.
    Own(&'static [(u32, u32)]),
}

impl Component {
    pub(crate) const fn new(
        name: &'static str,
        stem: &'static str,
        soversions: Soversions,
        needs: &'static [&'static Self],
    ) -> Self {
        Self {
            name,
            stem,
            soversions,
            needs,
            clash: None,
            library: OnceCell::new(),
        }
    }

    pub(crate) const fn kept_apart(mut self, own: &'static str, shared: &'static str) -> Self {
        self.clash = Some(Clash { own, shared });
        self
    }

    /// The name as AMD writes it, such as `"rocBLAS"`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Loads the library from the install of this process, which the first load chooses.
    ///
    /// The outcome is kept, a failure too, so later calls are cheap and agree.
    ///
    /// # Errors
    ///
    /// If there is no acceptable install, if it lacks the library, or if the file does not load.
    pub fn load(&'static self) -> Result<&'static Library, LoadError> {
        self.load_from(|| None)
    }

    /// As [`Self::load`], but a file that `linked` names is taken wherever it lies.
    pub(crate) fn load_from(
        &'static self,
        linked: impl FnOnce() -> Option<PathBuf>,
    ) -> Result<&'static Library, LoadError> {
        let library = match self.library.get() {
            Some(library) => library,
            None => {
                // `exit` would destroy the library's static objects while its initialisers make them.
                let mut call = Call::enter(self)?;
                call.reaches_new_code();
                self.library.get_or_init(|| self.first_load(linked))
            }
        };
        library.as_ref().map_err(Clone::clone)
    }

    fn first_load(
        &'static self,
        linked: impl FnOnce() -> Option<PathBuf>,
    ) -> Result<Library, LoadError> {
        let (install, policy) = process_install(self)?;
        let library = match linked().or_else(|| self.only_copy()) {
            Some(path) => Library::open(self, path, install)?,
            None => self.open(install, policy.allow_unknown_major)?,
        };
        if self.has_gpu_code() {
            self.check_hip_of(&library)?;
        }
        Ok(library)
    }

    /// The file that the process has loaded already, of a library that cannot be loaded twice.
    fn only_copy(&self) -> Option<PathBuf> {
        os::file_sharing(self.clash?.own).or_else(|| os::loaded_file(self))
    }

    fn open(
        &'static self,
        install: &'static Install,
        any_major: bool,
    ) -> Result<Library, LoadError> {
        let located = match install.locate(self, any_major) {
            Err(error) if install.store.is_none() || error.kind() != LoadErrorKind::NotFound => {
                return Err(error);
            }
            located => located,
        };
        // The system's loader reuses what is loaded under the same soname. Left to itself, it
        // might take these from another install. Only HIP is needed by every build of a library.
        for needed in self.needs {
            if let Err(error) = needed.load()
                && **needed == HIP
            {
                return Err(error);
            }
        }
        let _alone = self.has_gpu_code().then(gate::loads);
        let path = located.or_else(|error| self.elsewhere_in_store(install).ok_or(error))?;
        Library::open(self, path, install)
    }

    /// Asks the system's loader, which alone knows the run path that Nix has given to the program.
    fn elsewhere_in_store(&self, install: &Install) -> Option<PathBuf> {
        let Soversions::Own(known) = self.soversions else {
            return None;
        };
        let hip_major = install.hip_version().major();
        let (_, soversion) = known.iter().find(|(major, _)| *major == hip_major)?;
        os::Handle::open(format!("lib{}.so.{soversion}", self.stem).as_ref()).ok()?;
        os::loaded_file(self).filter(|file| store_of(file) == install.store)
    }

    fn has_gpu_code(&self) -> bool {
        self.needs.contains(&&HIP)
    }

    /// Linking does not rule out another HIP: some libraries keep their soname across releases.
    fn check_hip_of(&self, library: &Library) -> Result<(), LoadError> {
        let hip = HIP.load()?;
        // A lookup goes on into a library's dependencies, so it shows which HIP that one got.
        let bound = library.address(os::HIP_MARKER);
        if bound.is_none() || bound == hip.address(os::HIP_MARKER) {
            return Ok(());
        }
        let message = format!(
            "{} is linked to another HIP than {}, which is in use. Install the {self} that goes \
             with HIP {}",
            library.path().display(),
            hip.path().display(),
            hip.hip_version(),
        );
        Err(LoadError::new(LoadErrorKind::MixedInstalls, message))
    }
}

impl PartialEq for Component {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Component {}

impl Hash for Component {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl fmt::Debug for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Component").field(&self.name).finish()
    }
}

impl fmt::Display for Component {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}
