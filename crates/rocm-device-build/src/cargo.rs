//! Has Cargo compile a crate for one GPU.
//!
//! rustc optimises nothing here. It does not mark functions as *convergent*, so LLVM would be free to move a call that
//! holds a shuffle or a barrier into a branch. So rustc only adds that mark to every function, and the linker then
//! optimises the whole program once, together with `support.ll`, as clang does for HIP.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, mem};

use hsaco::{Hsaco, Target};
use serde_json::Value;

use crate::description::Kernel;
use crate::{Compiled, Error, Options, Result, Toolchain, is_set};

pub(crate) const TRIPLE: &str = "amdgcn-amd-amdhsa";
/// Our folder in a target folder.
pub(crate) const FOLDER: &str = "rocm-kernels";
const SUPPORT: &[u8] = include_bytes!("support.bc");

/// What the profile must say, whatever the crate's `release` does. It keeps that one's `overflow-checks`.
const PROFILE: [&str; 9] = [
    "inherits='release'",
    "opt-level=3",
    "lto='fat'",
    "codegen-units=1",
    "panic='abort'",
    "debug='line-tables-only'",
    "debug-assertions=false",
    "incremental=false",
    "strip='none'",
];

/// For every crate, `core` included.
const FLAGS: [&str; 8] = [
    "-Clinker-plugin-lto",
    "-Cno-prepopulate-passes",
    "-Cpasses=forceattrs",
    "-Cllvm-args=-force-attribute=convergent",
    // It copies calls into branches.
    "-Zmir-enable-passes=-JumpThreading",
    "-Zcrate-attr=feature(abi_gpu_kernel)",
    "-Aunused_features",
    // Formatters are told by their symbols.
    "-Csymbol-mangling-version=v0",
];

const LINKER_FLAGS: [&str; 4] = [
    // The usual passes come second. They begin by giving pointers address spaces, after which an `Option<&T>` is no
    // longer folded away, and LLVM 22 can crash on an iterator that has not been.
    "--lto-newpm-passes=globaldce,cgscc(inline,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,\
     sroa,gvn,correlated-propagation,instcombine<no-verify-fixpoint>,simplifycfg)),default<O3>",
    // A kernel's descriptor exists only once its code has been generated.
    "--undefined-version",
    "--no-gc-sections",
    "--no-undefined",
];

/// The compilation of one crate, for one target after another.
pub(crate) struct Build<'a> {
    options: &'a Options,
    toolchain: Toolchain,
    manifest: PathBuf,
    target_dir: PathBuf,
    /// The crate's name, once it has been compiled.
    name: String,
    dependencies: BTreeSet<PathBuf>,
    warnings: Vec<String>,
    is_cached: bool,
}

impl<'a> Build<'a> {
    pub(crate) fn new(options: &'a Options, path: &Path) -> Result<Self> {
        let mut manifest = std::path::absolute(path).map_err(Error::io("find", path))?;
        if !manifest.ends_with("Cargo.toml") {
            manifest.push("Cargo.toml");
        }
        if !manifest.is_file() {
            return Err(Error::NoCrate(manifest));
        }
        let toolchain = Toolchain::find(options.allows_stable)?;
        let chosen = env::var_os("ROCM_RS_TARGET_DIR").filter(|path| !path.is_empty());
        let target_dir = match chosen.map(PathBuf::from).or(options.target_dir.clone()) {
            Some(folder) => folder,
            None => usual_target_dir(&toolchain, &manifest).join(FOLDER),
        };
        Ok(Self {
            target_dir: std::path::absolute(&target_dir).map_err(Error::io("find", &target_dir))?,
            options,
            toolchain,
            manifest,
            name: String::new(),
            dependencies: BTreeSet::new(),
            warnings: Vec::new(),
            is_cached: true,
        })
    }

    /// The linked code for `target`.
    pub(crate) fn run(&mut self, target: &Target) -> Result<Vec<u8>> {
        self.toolchain.check_knows(target)?;
        // Cargo keeps each target's work apart by its flags, but gives the last step's file one name for all.
        let _turn = self.lock()?;
        let mut cargo = self.command(target)?;
        let output = cargo
            .output()
            .map_err(Error::io("run", cargo.get_program().as_ref()))?;

        let (mut code, mut errors) = (None, String::new());
        for line in output.stdout.split(|&byte| byte == b'\n') {
            let message: Value = serde_json::from_slice(line).unwrap_or_default();
            let text = |pointer| {
                message
                    .pointer(pointer)
                    .and_then(Value::as_str)
                    .unwrap_or_default()
            };
            let (manifest, said) = (Path::new(text("/manifest_path")), text("/message/rendered"));
            let is_local = text("/package_id").starts_with("path+")
                && !manifest.starts_with(self.toolchain.library());
            match (text("/reason"), text("/message/level")) {
                ("compiler-message", level) if level.starts_with("error") => errors += said,
                ("compiler-message", "warning") if is_local => self.warn(said),
                ("compiler-artifact", _) => {
                    self.is_cached &= message["fresh"] == true;
                    self.dependencies.extend(is_local.then(|| manifest.into()));
                    if text("/filenames/0").ends_with(".elf") {
                        self.name = text("/target/name").replace('-', "_");
                        code = Some(PathBuf::from(text("/filenames/0")));
                    }
                }
                _ => {}
            }
        }
        let Some(code) = code.filter(|_| output.status.success()) else {
            let log = errors + &String::from_utf8_lossy(&output.stderr) + hint(&output.stdout);
            return Err(Error::Compile {
                manifest: self.manifest.clone(),
                target: target.clone(),
                log: log.trim_end().into(),
            });
        };
        self.add_sources(&code.with_extension("d"))?;
        fs::read(&code).map_err(Error::io("read", &code))
    }

    fn lock(&self) -> Result<File> {
        let (folder, path) = (&self.target_dir, self.target_dir.join("lock"));
        fs::create_dir_all(folder).map_err(Error::io("create", folder))?;
        let file = File::create(&path).map_err(Error::io("create", &path))?;
        file.lock().map_err(Error::io("lock", &path))?;
        Ok(file)
    }

    fn command(&self, target: &Target) -> Result<Command> {
        // Cargo links again when the linker's arguments change, and not when a file does that they name.
        let digest = (SUPPORT.iter()).fold(0_u64, |sum, &byte| {
            sum.wrapping_mul(257).wrapping_add(byte.into())
        });
        let support = self.target_dir.join(format!("support-{digest:016x}.bc"));
        crate::write(&support, SUPPORT)?;

        let sign = |(name, is_on)| format!("{}{name}", if is_on { '+' } else { '-' });
        let features = Vec::from_iter(target.features().map(sign)).join(",");
        let mut flags = FLAGS.map(String::from).to_vec();
        flags.push(format!("-Ctarget-cpu={}", target.processor()));
        let mut linker = LINKER_FLAGS.map(String::from).to_vec();
        linker.push(support.display().to_string());
        if !features.is_empty() {
            flags.push(format!("-Ctarget-feature={features}"));
            linker.push(format!("-plugin-opt=-mattr={features}"));
        }
        if !self.options.keeps_line_tables && !is_set("ROCM_RS_CHECKABLE") {
            linker.push("--strip-debug".into());
        }

        let mut cargo = self.toolchain.cargo();
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        cargo.args([
            "rustc",
            "--quiet",
            "--lib",
            "--crate-type=cdylib",
            "--message-format=json",
        ]);
        cargo.args([
            "-Zbuild-std=core",
            "-Zbuild-std-features=compiler-builtins-mem",
        ]);
        cargo.args(["--profile=gpu", "--target", TRIPLE]);
        cargo.args(PROFILE.map(|setting| format!("--config=profile.gpu.{setting}")));
        cargo.args(
            self.options
                .features
                .iter()
                .map(|name| format!("--features={name}")),
        );
        cargo.arg("--manifest-path").arg(&self.manifest);
        cargo.arg("--target-dir").arg(&self.target_dir);
        // A shared folder for intermediate files would be locked by the build that runs us.
        cargo.env("CARGO_BUILD_BUILD_DIR", &self.target_dir);
        // The list of sources is then relative to our own folder, whatever the user has set.
        cargo.env("CARGO_BUILD_DEP_INFO_BASEDIR", "");
        cargo
            .arg("--")
            .args(linker.iter().map(|flag| format!("-Clink-arg={flag}")));
        Ok(cargo)
    }

    fn warn(&mut self, warning: &str) {
        // rustc does not list the features of a target id, but hands them on to LLVM.
        let is_ours = warning.contains("-Ctarget-feature");
        if !is_ours && !self.warnings.iter().any(|seen| seen == warning) {
            self.warnings.push(warning.into());
        }
    }

    /// Adds the files of the rule for `make` that Cargo has written, and the workspace's own.
    fn add_sources(&mut self, rule: &Path) -> Result<()> {
        let text = fs::read_to_string(rule).map_err(Error::io("read", rule))?;
        let text = text.replace("\\ ", "\0");
        let files = text.split_once(": ").map_or("", |(_, files)| files);
        let ours = [&*self.target_dir, self.toolchain.library()];
        for file in files.split_whitespace().map(|file| file.replace('\0', " ")) {
            let file = std::path::absolute(&file).map_err(Error::io("find", file.as_ref()))?;
            if !ours.iter().any(|folder| file.starts_with(folder)) {
                self.dependencies.insert(file);
            }
        }
        let files_of = |folder: &Path| ["Cargo.lock", "Cargo.toml"].map(|name| folder.join(name));
        let mut roots = self.manifest.ancestors().map(files_of);
        let root = roots.find(|files| files.iter().all(|file| file.is_file()));
        self.dependencies.extend(root.into_iter().flatten());
        Ok(())
    }

    pub(crate) fn finish(&mut self, code: Hsaco, kernels: Vec<Kernel>) -> Compiled {
        Compiled {
            name: mem::take(&mut self.name),
            dependencies: mem::take(&mut self.dependencies).into_iter().collect(),
            warnings: mem::take(&mut self.warnings),
            is_cached: self.is_cached,
            code,
            kernels,
        }
    }
}

/// The crate's target folder. If Cargo cannot tell, it will say why when it is asked to compile.
fn usual_target_dir(toolchain: &Toolchain, manifest: &Path) -> PathBuf {
    let mut cargo = toolchain.cargo();
    cargo.args([
        "metadata",
        "--no-deps",
        "--format-version=1",
        "--manifest-path",
    ]);
    let printed = cargo.arg(manifest).output().map(|output| output.stdout);
    let metadata: Value = serde_json::from_slice(&printed.unwrap_or_default()).unwrap_or_default();
    (metadata["target_directory"].as_str())
        .map_or_else(|| manifest.with_file_name("target"), PathBuf::from)
}

/// What to do about the mistakes for which the compiler's own advice is wrong.
fn hint(messages: &[u8]) -> &'static str {
    let messages = String::from_utf8_lossy(messages);
    if messages.contains("can't find crate for `std`") {
        "A GPU has no `std`: give the crate `#![no_std]`, and its dependencies `default-features = false`."
    } else if messages.contains("can't find crate for `alloc`") {
        "A GPU has no allocator, so neither the crate nor its dependencies can use `alloc`."
    } else if messages.contains("`#[panic_handler]` function required") {
        "The crate has no kernel: it must depend on `rocm-device`, and use its `#[kernel]`."
    } else if messages.contains("ExpandIntRes_FP_TO_XINT") {
        "This LLVM cannot convert a float to an integer of 128 bits for a GPU. Go by way of 64."
    } else {
        ""
    }
}
