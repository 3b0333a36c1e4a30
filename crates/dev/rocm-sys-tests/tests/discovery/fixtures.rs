//! Stand-in installs, and builds of the probe to run on them.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex, PoisonError};

use tempfile::TempDir;

pub(crate) type Variables<'a> = &'a [(&'a str, &'a dyn AsRef<OsStr>)];

/// A prefix of stand-in libraries, whose functions return `tag`.
pub(crate) struct StandIn {
    dir: TempDir,
    pub(crate) lib: PathBuf,
    tag: u32,
    version: (u32, u32),
}

impl StandIn {
    /// An install with no library yet.
    pub(crate) fn empty(tag: u32, version: (u32, u32), lib: &str) -> Self {
        let scratch = Path::new(env!("CARGO_TARGET_TMPDIR"))
            .canonicalize()
            .unwrap();
        let dir = TempDir::with_prefix_in("stand,in", scratch).unwrap();
        let lib = dir.path().join(lib);
        fs::create_dir_all(&lib).unwrap();
        Self {
            dir,
            lib,
            tag,
            version,
        }
    }

    /// HIP, hipRTC and rocFFT under their sonames alone, as in a runtime-only install.
    pub(crate) fn new(tag: u32, version: (u32, u32)) -> Self {
        let major = version.0;
        Self::empty(tag, version, "lib")
            .with(&format!("libamdhip64.so.{major}"))
            .with(&format!("libhiprtc.so.{major}"))
            .with_rocfft_on(None)
    }

    pub(crate) fn with(self, file: &str) -> Self {
        self.compile(file, &[]);
        self
    }

    /// Adds a rocFFT that is linked to the HIP of `other`, or else to this one.
    pub(crate) fn with_rocfft_on(self, other: Option<&Self>) -> Self {
        let hip = other.unwrap_or(&self);
        let hip = hip.lib.join(format!("libamdhip64.so.{}", hip.version.0));
        self.compile("librocfft.so.0", &[hip.as_ref()]);
        self
    }

    /// Adds a rocFFT that takes a second to load, and crashes if the process exits meanwhile.
    pub(crate) fn with_slow_rocfft(self) -> Self {
        let hip = self.lib.join(format!("libamdhip64.so.{}", self.version.0));
        self.compile("librocfft.so.0", &[hip.as_ref(), "-DSLOW".as_ref()]);
        self
    }

    /// Tells its minor version to a build, which loads nothing.
    pub(crate) fn with_version_file(self) -> Self {
        let (dir, (major, minor)) = (self.dir.path().join("share/hip"), self.version);
        fs::create_dir_all(&dir).unwrap();
        let text = format!("HIP_VERSION_MAJOR={major}\nHIP_VERSION_MINOR={minor}\n");
        fs::write(dir.join("version"), text).unwrap();
        self
    }

    pub(crate) fn without(self, file: &str) -> Self {
        fs::remove_file(self.lib.join(file)).unwrap();
        self
    }

    pub(crate) fn moving(self, file: &str, to: &Path) -> Self {
        fs::create_dir_all(to).unwrap();
        fs::rename(self.lib.join(file), to.join(file)).unwrap();
        self
    }

    fn compile(&self, file: &str, arguments: &[&OsStr]) {
        let parts: Vec<_> = file.split('.').take(3).collect();
        let version = self.version.0 * 10_000_000 + self.version.1 * 100_000 + 42;
        let mut cc = Command::new("cc");
        cc.args(["-shared", "-fPIC", "-nostdlib"])
            .arg(format!(
                "-D{}",
                parts[0]["lib".len()..].to_uppercase().replace('-', "_")
            ))
            .args([
                format!("-DTAG={}", self.tag),
                format!("-DVERSION={version}"),
            ])
            .arg(format!("-Wl,-soname,{}", parts.join(".")))
            .arg(concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/tests/discovery/stand_in.c"
            ))
            .args(arguments)
            .arg("-o")
            .arg(self.lib.join(file));
        testkit::run(&mut cc).assert_success();
    }

    /// What the probe prints for a library of this install.
    pub(crate) fn report(&self, file: &str, origin: &str) -> String {
        let (major, minor) = self.version;
        format!("{} {major}.{minor} {origin}", self.lib.join(file).display())
    }
}

/// As a variable's value, an install is its prefix.
impl AsRef<OsStr> for StandIn {
    fn as_ref(&self) -> &OsStr {
        self.dir.path().as_os_str()
    }
}

/// One build of `src/probe.rs`.
#[derive(Debug)]
pub(crate) struct Probe(PathBuf);

/// The probe with no feature and no pin.
pub(crate) static PLAIN: LazyLock<Probe> =
    LazyLock::new(|| Probe::build("plain", "", &[]).unwrap());

impl Probe {
    /// Builds the probe with nothing of this run's ROCm in sight. The error is Cargo's output.
    pub(crate) fn build(name: &str, features: &str, variables: Variables) -> Result<Self, String> {
        // The builds share their dependencies, and so the path of the program.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _turn = BUILDING.lock().unwrap_or_else(PoisonError::into_inner);

        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("probe");
        let mut cargo = Command::new(env!("CARGO"));
        cargo
            .args(["build", "--offline", "--bin=probe", "--features", features])
            .arg("--target-dir")
            .arg(&target)
            .current_dir(env!("CARGO_MANIFEST_DIR"));
        for variable in ["ROCM_PATH", "HIP_PATH", "ROCM_RS_PIN"] {
            cargo.env_remove(variable);
        }
        let outcome = testkit::run(cargo.envs(variables.iter().copied()));
        if !outcome.status.success() {
            return Err(outcome.stderr);
        }
        let kept = target.join(name);
        // A copy could be open for writing in a forked child of another test, and refuse to start.
        fs::remove_file(&kept).ok();
        fs::hard_link(target.join("debug/probe"), &kept).unwrap();
        Ok(Self(kept))
    }

    /// Runs with only `variables` set, and returns what each step printed.
    #[track_caller]
    pub(crate) fn run<const N: usize>(
        &self,
        variables: Variables,
        steps: [&str; N],
    ) -> [String; N] {
        self.run_in(Path::new("."), variables, steps)
    }

    #[track_caller]
    pub(crate) fn run_in<const N: usize>(
        &self,
        folder: &Path,
        variables: Variables,
        steps: [&str; N],
    ) -> [String; N] {
        let mut probe = Command::new(&self.0);
        probe
            .current_dir(folder)
            .env_clear()
            .envs(variables.iter().copied())
            .args(steps);
        let outcome = testkit::run(&mut probe);
        let paragraphs = outcome.assert_success().stdout.split_terminator("\n\n");
        let paragraphs: Vec<_> = paragraphs.map(str::to_owned).collect();
        paragraphs.try_into().expect("a paragraph for each step")
    }
}

/// Asserts that a step failed with an error of `kind` that says each of `words`.
#[track_caller]
pub(crate) fn assert_error(printed: &str, kind: &str, words: &[&str]) {
    assert!(printed.starts_with(&format!("{kind}: ")), "{printed}");
    for word in words {
        assert!(printed.contains(word), "no {word:?} in {printed}");
    }
}
