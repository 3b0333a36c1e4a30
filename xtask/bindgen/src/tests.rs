//! Runs the generator on small installs, into a workspace of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use tempfile::TempDir;

use crate::config::{LIBRARIES_FILE, RELEASES_FILE};

const LIBRARIES: &str = r#"
[hip]
name = "HIP"
about = "a runtime"
stem = "hip"
headers = ["hip.h"]
version = { header = "version.h", macros = ["MAJOR", "MINOR"] }
anchor = "init"

[hip.conflicts]
"#;
const RELEASES: &str = r#"
"6.4" = { hip = "6.4", suites = [] }
"7.2" = { hip = "7.2", suites = [] }
"#;
const GENERATED: &str = "crates/hip-sys/src/generated";

struct Checkout(TempDir);

impl Checkout {
    fn new() -> Self {
        let checkout = Self(TempDir::new().unwrap());
        checkout.append(RELEASES_FILE, RELEASES);
        checkout.append(LIBRARIES_FILE, LIBRARIES);
        checkout
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn append(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, fs::read_to_string(&path).unwrap_or_default() + text).unwrap();
    }

    fn generated(&self) -> String {
        let parts = ["constants", "enums", "functions", "layouts", "types"];
        let read = |part| fs::read_to_string(self.path(&format!("{GENERATED}/{part}.rs"))).ok();
        parts.into_iter().filter_map(read).collect()
    }

    /// Generates from installs, each given as its HIP version and its header.
    fn generate(&self, installs: &[(&str, &str)]) -> Result<()> {
        self.run(installs, false)
    }

    fn run(&self, installs: &[(&str, &str)], check: bool) -> Result<()> {
        let installs: Vec<_> = installs.iter().map(|(v, h)| install(v, h)).collect();
        let prefixes: Vec<_> = installs.iter().map(|dir| dir.path().into()).collect();
        crate::regenerate(self.0.path(), &prefixes, check)
    }

    #[track_caller]
    fn assert_has(&self, expected: &[&str]) {
        let generated = self.generated();
        for text in expected {
            assert!(generated.contains(text), "no {text:?} in\n{generated}");
        }
    }
}

/// An install whose library exports `init`, `f` and `g`.
fn install(version: &str, header: &str) -> TempDir {
    let dir = TempDir::new().unwrap();
    let (include, lib) = (dir.path().join("include"), dir.path().join("lib"));
    let (major, minor) = version.split_once('.').unwrap();
    let write = |path: &Path, text: &str| {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    let macros = format!("#define MAJOR {major}\n#define MINOR {minor}\n");
    write(&include.join("version.h"), &macros);
    write(&include.join("hip.h"), &format!("void init();\n{header}\n"));
    write(&lib.join("hip.c"), "void init() {} void f() {} void g() {}");
    let file = format!("libhip.so.{major}");
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "hip.c", "-o", &file]);
    assert!(cc.current_dir(&lib).status().unwrap().success());
    std::os::unix::fs::symlink(file, lib.join("libhip.so")).unwrap();
    dir
}

#[track_caller]
fn assert_fails(outcome: Result<()>, expected: &str) {
    let message = format!("{:#}", outcome.unwrap_err());
    assert!(message.contains(expected), "no {expected:?} in {message}");
}

#[test]
fn releases_merge_into_their_union_in_any_order() {
    let old = (
        "6.4",
        "/** Prose. */ enum e { A }; int f(int a); void absent();",
    );
    let new = (
        "7.2",
        "enum e { A, B = 5 }; typedef struct s* h; int g(enum e, h);\n#define NONE ((h)0x2)",
    );
    let (together, apart) = (Checkout::new(), Checkout::new());
    together.generate(&[old, new]).unwrap();
    together.assert_has(&[
        "linked fn init() -> ();",
        "/// Not after ROCm 6.4.\n    lazy fn f(a: c_int) -> c_int;",
        "/// Since ROCm 7.2.\n    lazy fn g(",
        "Missing from the library of ROCm 6.4.\n    lazy fn absent()",
        "{\n        A = 0,\n        /// Since ROCm 7.2.\n        B = 5,",
        "pub const NONE: h = core::ptr::without_provenance_mut(2);",
    ]);
    assert!(!together.generated().contains("Prose"));

    apart.generate(&[new]).unwrap();
    apart.generate(&[old]).unwrap();
    assert_eq!(apart.generated(), together.generated());
    let ledger = "xtask/bindgen/api/hip.jsonl";
    assert_eq!(apart.read(ledger), together.read(ledger));
}

#[test]
fn each_kind_of_conflict_stops_it_and_nothing_is_written() {
    for (old, new, name) in [
        ("void f(int);", "void f(long);", "\nf\n"),
        ("enum e { A };", "enum e { A = 1 };", "\ne::A\n"),
        ("#define N 1", "#define N 2", "\nN\n"),
        (
            "struct s { int a, b; };",
            "struct s { int b, a; };",
            "\ns\n",
        ),
        ("typedef int t;", "typedef long t;", "\nt\n"),
    ] {
        let checkout = Checkout::new();
        assert_fails(checkout.generate(&[("6.4", old), ("7.2", new)]), name);
        assert!(!checkout.path("crates/hip-sys").exists());
        assert!(!checkout.path("xtask/bindgen/api").exists());
    }
}

#[test]
fn a_split_type_splits_its_users() {
    let installs = [
        ("6.4", "struct s { int a; }; void f(struct s* p);"),
        ("7.2", "struct s { int a, b; }; void f(struct s* p);"),
    ];
    let wrong = Checkout::new();
    wrong.append(LIBRARIES_FILE, "s = 'newest'\n");
    assert_fails(wrong.generate(&installs), "does not fit `s`");

    let checkout = Checkout::new();
    checkout.append(LIBRARIES_FILE, "s = 'split'\n");
    assert_fails(checkout.generate(&installs), "\nf\n");
    checkout.append(LIBRARIES_FILE, "f = 'split'\n");
    checkout.generate(&installs).unwrap();
    checkout.assert_has(&[
        "fn f_v6_4(p: *mut s_v6_4) -> () = f in ..rocm_loader::HipVersion::new(7, 0);",
        "fn f_v7_2(p: *mut s_v7_2) -> () = f in rocm_loader::HipVersion::new(7, 0)..;",
        "s_v7_2: size 8, align 4 { a: 0, b: 4 }",
    ]);

    checkout.append(LIBRARIES_FILE, "init = 'split'\n");
    assert_fails(checkout.generate(&[]), "no two releases differ");
}

#[test]
fn a_release_takes_one_line() {
    let checkout = Checkout::new();
    let header = "void f(int a);";
    checkout
        .generate(&[("6.4", header), ("7.2", header)])
        .unwrap();

    let next = [("7.15", "void f(long a);")];
    assert_fails(
        checkout.generate(&next),
        r#""X.Y" = { hip = "7.15", suites = [] }"#,
    );
    checkout.append(RELEASES_FILE, "'10.0' = { hip = '7.15', suites = [] }\n");
    checkout.append(LIBRARIES_FILE, "f = 'split'\n");
    checkout.generate(&next).unwrap();
    checkout.assert_has(&[
        "fn f_v6_4(a: c_int) -> () = f in ..rocm_loader::HipVersion::new(7, 15);",
        "fn f_v10_0(a: c_long)",
    ]);
    let manifest = checkout.read("crates/hip-sys/Cargo.toml");
    let feature = r#"rocm-10-0 = ["rocm-build/rocm-10-0", "rocm-loader/rocm-10-0"]"#;
    assert!(manifest.lines().any(|line| line == feature), "{manifest}");
    let releases = checkout.read("crates/rocm-loader/src/releases.rs");
    assert!(releases.contains("name: \"10.0\", hip: HipVersion::new(7, 15)"));
}

#[test]
fn a_release_that_is_only_named_can_be_pinned_and_changes_no_binding() {
    let checkout = Checkout::new();
    let header = "void f(int a);";
    checkout
        .generate(&[("6.4", header), ("7.2", header)])
        .unwrap();
    let before = checkout.generated();
    checkout.append(RELEASES_FILE, "'10.0' = { hip = '7.15', suites = [] }\n");
    checkout.generate(&[]).unwrap();
    assert_eq!(checkout.generated(), before);
    let releases = checkout.read("crates/rocm-loader/src/releases.rs");
    let (read, named) = releases.split_once("const NAMED").unwrap();
    assert!(
        !read.contains("10.0") && named.contains("\"rocm-10-0\""),
        "{releases}"
    );
}

#[test]
fn a_release_may_rename_parameters_and_add_members_and_aliases() {
    let checkout = Checkout::new();
    let old = "enum e { A }; union u { long a; }; void f(int a, void (*b)(int, int));";
    let new = "enum e { A, B }; union u { long a; int b; }; typedef int t; \
               void f(t x, void (*y)(t, int));";
    checkout.generate(&[("6.4", old)]).unwrap();
    checkout.append(LIBRARIES_FILE, "u = 'newest'\n");
    checkout.generate(&[("7.2", new)]).unwrap();
    checkout.assert_has(&["fn f(x: t, ", "pub b: c_int", "B = 1"]);
}

#[test]
fn what_a_rebuilt_release_drops_stays_but_is_not_linked() {
    let checkout = Checkout::new();
    let header = "void f();\n#define N 1";
    checkout
        .generate(&[("6.4", header), ("7.2", header)])
        .unwrap();
    checkout.assert_has(&["linked fn f()"]);
    checkout.generate(&[("7.2", "")]).unwrap();
    checkout.assert_has(&["lazy fn f()", "pub const N: u32 = 1;"]);
    assert_fails(
        checkout.generate(&[("7.2", "#define N 2")]),
        "disagree on `N`",
    );
}

#[test]
fn check_tells_stale_bindings_from_changed_headers() {
    let checkout = Checkout::new();
    let check = |header| checkout.run(&[("7.2", header)], true);
    checkout.generate(&[("7.2", "void f();")]).unwrap();
    let generated = checkout.generated();

    check("void f();").unwrap();
    check("void f(); // Only a comment is new.").unwrap();
    assert_fails(check("void f(); void g();"), "changed upstream");
    assert_eq!(checkout.generated(), generated);
    checkout.append(&format!("{GENERATED}/functions.rs"), "// An edit.\n");
    assert_fails(check("void f();"), "stale");
}

#[test]
fn a_library_that_an_install_lacks_is_passed_over_and_kept() {
    let checkout = Checkout::new();
    let extra = LIBRARIES
        .replace("[hip", "[extra")
        .replace("hip.h", "extra.h");
    checkout.append(LIBRARIES_FILE, &extra);
    let whole = install("6.4", "");
    let header = "void init(); void g();";
    fs::write(whole.path().join("include/extra.h"), header).unwrap();
    crate::regenerate(checkout.0.path(), &[whole.path().into()], false).unwrap();
    let functions = || checkout.read("crates/extra-sys/src/generated/functions.rs");
    let before = functions();
    assert!(before.contains("fn g()"), "{before}");

    checkout.generate(&[("7.2", "void f();")]).unwrap();
    checkout.assert_has(&["/// Since ROCm 7.2.\n    lazy fn f()"]);
    // Nothing tells whether the newer release still exports them.
    assert_eq!(functions(), before.replace("linked fn", "lazy fn"));
}

#[test]
fn a_folder_that_is_no_install_and_a_broken_header_are_errors() {
    let checkout = Checkout::new();
    let nowhere = crate::regenerate(checkout.0.path(), &[checkout.path("nowhere")], false);
    assert_fails(nowhere, "nowhere/include/version.h");
    assert_fails(
        checkout.generate(&[("7.2", "void f(unknown_t);")]),
        "unknown_t",
    );
    assert_fails(
        checkout.generate(&[("7.2", "void f(int, ...);")]),
        "variadic",
    );
    assert!(!checkout.path("crates/hip-sys").exists());
}

#[test]
fn an_enum_of_64_bits_keeps_its_values_on_every_target() {
    let checkout = Checkout::new();
    let header = "enum e { LOW = 1, HIGH = 1ULL << 63 };";
    checkout.generate(&[("7.2", header)]).unwrap();
    checkout.assert_has(&["enum e: u64 {\n        LOW = 1,\n        HIGH = 9223372036854775808,"]);
}

/// Generates HIP and two more libraries, `top` with these settings over `base`. They are one file.
fn with_two_more_libraries(settings: &str) -> Checkout {
    let (checkout, install) = (Checkout::new(), install("7.2", ""));
    for (key, header) in [
        ("base", "enum status { OK }; void f();"),
        ("top", "#include <base.h>\nenum status g();"),
    ] {
        fs::write(install.path().join(format!("include/{key}.h")), header).unwrap();
        let (table, _) = LIBRARIES.split_once("[hip.conflicts]").unwrap();
        let table = table.replace("[hip]", &format!("[{key}]"));
        checkout.append(LIBRARIES_FILE, &table.replace("hip.h", &format!("{key}.h")));
    }
    checkout.append(LIBRARIES_FILE, settings);
    crate::regenerate(checkout.0.path(), &[install.path().into()], false).unwrap();
    checkout
}

#[test]
fn a_library_takes_anothers_types_from_its_crate() {
    let checkout = with_two_more_libraries("types_from = ['base']\n");
    let root = checkout.read("crates/top-sys/src/generated/mod.rs");
    assert!(
        root.contains("pub use base_sys::{status};") && !root.contains("mod enums"),
        "{root}"
    );
    let manifest = checkout.read("crates/top-sys/Cargo.toml");
    assert!(
        manifest.contains("link = [\"base-sys/link\"]"),
        "{manifest}"
    );
}

#[test]
fn a_library_that_clashes_is_never_linked() {
    let checkout = with_two_more_libraries("clashes_on = 'f'\n");
    let functions = |key| checkout.read(&format!("crates/{key}-sys/src/generated/functions.rs"));
    assert!(functions("base").contains("linked fn f") && functions("top").contains("lazy fn g"));
    assert!(!checkout.path("crates/top-sys/build.rs").exists());
}
