//! Standing in front of Cargo: whose arguments are whose, and what a build will need.

use std::env;
use std::ffi::{OsStr, OsString};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::{Library, process};

/// `cargo SUBCOMMAND` for the package of the current folder.
pub fn command(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg(subcommand);
    // Under `cargo run` these describe us. Cargo builds `ring` again whenever they come or go.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&name);
        }
    }
    command
}

/// Separates the options of `program` from Cargo's, which may come in any order before `--`.
///
/// Only the subcommands in `wrappers` pass anything on.
pub fn split_arguments(
    mut program: clap::Command,
    wrappers: &[&str],
    all: impl IntoIterator<Item = OsString>,
) -> (Vec<OsString>, Vec<OsString>) {
    let mut all = all.into_iter();
    let mut ours: Vec<_> = all.by_ref().take(2).collect();
    let mut for_cargo = Vec::new();
    program.build();
    let wrapper = ours
        .get(1)
        .and_then(|name| program.find_subcommand(name))
        .filter(|subcommand| wrappers.contains(&subcommand.get_name()));
    let Some(wrapper) = wrapper else {
        ours.extend(all);
        return (ours, for_cargo);
    };

    while let Some(argument) = all.next() {
        let text = argument.to_string_lossy().into_owned();
        let name = text.split('=').next().and_then(|s| s.strip_prefix("--"));
        let mut options = wrapper.get_arguments();
        if let Some(option) = options.find(|option| name.is_some() && option.get_long() == name) {
            ours.push(argument);
            if option.get_action().takes_values() && !text.contains('=') {
                ours.extend(all.next());
            }
        } else if text == "-h" {
            ours.push(argument);
        } else {
            for_cargo.push(argument);
            if text == "--" {
                for_cargo.extend(all.by_ref());
            }
        }
    }
    (ours, for_cargo)
}

/// The parts of the SDK that are used by the packages which Cargo's `arguments` choose, by their
/// tests and by their build scripts. It is empty if they do not use ROCm.
pub fn libraries_used(arguments: &[OsString]) -> Result<Vec<Library>> {
    let tree = |option: &str, complaints: Stdio| {
        let mut tree = command("tree");
        tree.args(["--edges=normal,build,dev", option]);
        process::output(tree.args(selection(arguments)).stderr(complaints))
    };
    // It may have dependencies to download first, and shows how far it is.
    let listed = tree("--prefix=none", Stdio::inherit())
        .context("`cargo tree` cannot tell which libraries the crate uses; --only names them")?;
    let packages = listed.lines().filter_map(|line| line.split_once(' '));
    let names = Vec::from_iter(packages.map(|(name, _)| name));
    let bindings = names.iter().filter(|name| name.ends_with("-sys"));
    // `clang-sys` binds the host's libclang, and nothing of ROCm.
    let bindings = bindings.filter(|name| **name != "clang-sys");
    let mut used = Vec::from_iter(bindings.filter_map(|name| Library::named(name)));
    if names.contains(&"hiprtc-sys") {
        // No manifest tells which headers a kernel includes, and these are small.
        used.extend([Library::hip(), Library::hipcub()]);
        // Only a build script can compile host launchers.
        let users = tree("--invert=hiprtc-sys", Stdio::null());
        if users.is_ok_and(|users| users.contains("[build-dependencies]")) {
            used.push(Library::clang());
        }
    }
    used.sort_by_key(Library::to_string);
    used.dedup();
    Ok(used)
}

/// Those of Cargo's `arguments` that bear on which packages it builds.
fn selection(arguments: &[OsString]) -> Vec<&OsStr> {
    const WITH_VALUE: &str = "-p -F -Z --package --exclude --features --manifest-path --config";
    const SWITCHES: &str =
        "--workspace --all-features --no-default-features --locked --offline --frozen -q --quiet";
    let has_value = |word: &str, option: &str| {
        let rest = word.strip_prefix(option);
        rest.is_some_and(|rest| rest.starts_with('=') || !option.starts_with("--"))
    };
    let mut words = before_separator(arguments);
    let mut chosen = Vec::new();
    while let Some(argument) = words.next() {
        let word = &*argument.to_string_lossy();
        if WITH_VALUE.split(' ').any(|option| word == option) {
            chosen.push(argument);
            chosen.extend(words.next());
        } else if word == "--all" {
            // To `cargo tree` it means something else.
            chosen.push("--workspace".as_ref());
        } else if SWITCHES.split(' ').any(|switch| word == switch)
            || WITH_VALUE.split(' ').any(|option| has_value(word, option))
        {
            chosen.push(argument);
        }
    }
    chosen
}

fn before_separator(arguments: &[OsString]) -> impl Iterator<Item = &OsStr> {
    let words = arguments.iter().map(OsString::as_os_str);
    words.take_while(|&word| word != "--")
}

/// Refuses a `--target` whose programs Cargo would start without the simulator.
pub(crate) fn check_target(arguments: &[OsString]) -> Result<()> {
    const TARGET: &str = "x86_64-unknown-linux-gnu";
    let words = Vec::from_iter(before_separator(arguments).map(OsStr::to_string_lossy));
    let apart = words.windows(2).filter(|pair| pair[0] == "--target");
    let joined = words.iter().filter_map(|w| w.strip_prefix("--target="));
    for target in apart.map(|pair| &*pair[1]).chain(joined) {
        ensure!(
            matches!(target, TARGET | "host-tuple"),
            "the simulator runs programs for {TARGET}, and none for `--target {target}`"
        );
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use clap::Args;

    use super::*;
    use crate::MachineOptions;

    fn words(line: &str) -> Vec<OsString> {
        line.split(' ').map(OsString::from).collect()
    }

    fn split(line: &str) -> [String; 2] {
        let subcommand = |name| MachineOptions::augment_args(clap::Command::new(name));
        let program = clap::Command::new("x").subcommands(["test", "sim"].map(subcommand));
        let (ours, for_cargo) = split_arguments(program, &["test"], words(line));
        [ours, for_cargo].map(|part| part.join(" ".as_ref()).into_string().unwrap())
    }

    #[test]
    fn our_options_are_found_among_cargos() {
        assert_eq!(
            split("x test -p hip --rocm 6.4 copy --sim --devices=3 --lib"),
            ["x test --rocm 6.4 --sim --devices=3", "-p hip copy --lib"]
        );
    }

    #[test]
    fn everything_after_the_separator_is_the_programs() {
        assert_eq!(split("x test -- --arch x"), ["x test", "-- --arch x"]);
        assert_eq!(split("x test -h -- -h"), ["x test -h", "-- -h"]);
        assert_eq!(split("x sim -- ls -l"), ["x sim -- ls -l", ""]);
    }

    #[test]
    fn only_the_choice_of_packages_reaches_cargo_tree() {
        let line = "run --all --config-file f -Fa --config=k=1 --profile ci --exclude b -- -p c";
        assert_eq!(
            selection(&words(line)),
            ["--workspace", "-Fa", "--config=k=1", "--exclude", "b"]
        );
    }

    #[test]
    fn a_path_need_not_be_utf8() {
        let path = std::os::unix::ffi::OsStringExt::from_vec(b"\xfc/Cargo.toml".into());
        let arguments = ["--manifest-path".into(), path, "--lib".into()];
        assert_eq!(selection(&arguments), arguments[..2]);
    }

    #[test]
    fn only_the_simulators_target_is_accepted() {
        for (line, is_accepted) in [
            ("--target x86_64-unknown-linux-gnu --target-dir a", true),
            ("--target=host-tuple -- --target a", true),
            ("--lib --target x86_64-unknown-linux-musl", false),
            ("--target=aarch64-unknown-linux-gnu", false),
        ] {
            assert_eq!(check_target(&words(line)).is_ok(), is_accepted, "{line}");
        }
    }

    #[test]
    fn a_crate_uses_the_libraries_whose_sys_crates_it_depends_on_and_no_others() {
        let used = |line| {
            let used = libraries_used(&words(line)).unwrap();
            Vec::from_iter(used.iter().map(Library::to_string)).join(" ")
        };
        assert_eq!(used("-p hip-sys -- -p rocsolver-sys"), "hip");
        assert_eq!(
            used("--lib -procsolver-sys filter"),
            "hip rocblas rocsolver"
        );
        assert_eq!(
            used("--package=rocm --no-default-features --features rocrand,hiprtc"),
            "hip hipcub rocrand"
        );
        assert_eq!(used("-p rocm-error"), "");
    }

    #[test]
    fn a_build_script_that_compiles_kernels_gets_clang() {
        let crates = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
        let dir = tempfile::tempdir().unwrap();
        let manifest = dir.path().join("Cargo.toml");
        let text = format!(
            "package = {{ name = 'user', edition = '2024' }}\nlib.path = 'lib.rs'\n\
             build-dependencies.hiprtc.path = {:?}",
            crates.join("hiprtc")
        );
        std::fs::write(&manifest, text).unwrap();
        std::fs::copy(crates.join("../Cargo.lock"), dir.path().join("Cargo.lock")).unwrap();
        let used = libraries_used(&["--manifest-path".into(), manifest.into()]).unwrap();
        assert_eq!(used, [Library::clang(), Library::hip(), Library::hipcub()]);
    }
}
