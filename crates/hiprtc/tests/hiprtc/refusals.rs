//! Inputs on which hipRTC would exit, crash, misread or write outside its folder.

use hiprtc::{CompileOptions, Error, Source};

use crate::{assert_mentions, target, uncached};

pub(crate) const EMPTY: &str = r#"extern "C" __global__ void k() {}"#;

#[track_caller]
pub(crate) fn assert_invalid(options: CompileOptions, source: impl Into<Source>, text: &str) {
    let error = options.compile(source, target()).unwrap_err();
    assert!(matches!(error, Error::InvalidInput { .. }), "{error}");
    assert_mentions(&error, text);
}

#[test]
fn options_that_reach_into_the_compiler() {
    let options = [
        "-mllvm",
        "-mllvm=-bogus",
        "-Xclang",
        "-Xarch_device",
        "-Wp,-mllvm,-bogus",
        "-Wa,-mllvm,-bogus",
        "-Wl,--version",
        "@options.txt",
        "--config=x",
        "-fplugin=x.so",
        "-fpass-plugin=x.so",
        "-o/tmp/x",
        "-save-temps",
        "--help",
        "-E",
        "-fgpu-rdc",
        "--offload-arch=gfx9999",
        "-D",
        "-I",
        "-W",
        "-std=",
        "",
        " -O3",
        "other.hip",
    ];
    for option in options {
        let error = uncached()
            .option(option)
            .compile(EMPTY, target())
            .unwrap_err();
        assert!(
            matches!(&error, Error::UnsafeOption { option: named, .. } if named == option),
            "{error}"
        );
    }
}

#[test]
fn a_nul_anywhere() {
    assert_invalid(
        uncached(),
        "// one\r\n// two\0\n#error unseen",
        "line 2 has a NUL",
    );
    assert_invalid(
        uncached().header("a.h", "\0"),
        EMPTY,
        "a.h is not valid: line 1 has a NUL",
    );
    for options in [
        uncached().option("-DA=\0"),
        uncached().define("A", "\0"),
        uncached().include_path("a\0"),
        uncached().header("a\0", ""),
        uncached().name_expression("k\0"),
        // SAFETY: it never reaches the compiler.
        unsafe { uncached().raw_option("-g\0") },
    ] {
        assert_invalid(options, EMPTY, "NUL");
    }
    assert_invalid(
        uncached(),
        Source::new(EMPTY).with_name("a\0"),
        "control character",
    );
}

#[test]
fn header_names_that_leave_their_folder() {
    for name in [
        "../escaped.h",
        "a/../../escaped.h",
        "/escaped.h",
        r"..\escaped.h",
        "C:escaped.h",
        "a//b.h",
        "a/",
        "",
    ] {
        assert_invalid(uncached().header(name, "int x;"), EMPTY, "relative path");
    }
    assert_invalid(
        uncached().header("hiprtc_runtime.h", ""),
        EMPTY,
        "hipRTC has a header of that name",
    );
    assert_invalid(
        uncached().header("a", "").header("a/b.h", ""),
        EMPTY,
        "name of its folder",
    );
}

#[test]
fn text_that_would_be_misread() {
    assert_invalid(uncached().define("A", "1\n2"), EMPTY, "line break");
    assert_invalid(uncached().define("A=1", 2), EMPTY, "macro name");
    assert_invalid(uncached(), b"\xff\xfea", "UTF-16");
    for expression in ["", "&", "& &", ")", "k(int)"] {
        assert_invalid(
            uncached().name_expression(expression),
            EMPTY,
            "name expression",
        );
    }
}

#[test]
fn a_temporary_folder_that_is_missing() {
    testkit::isolated(&[("TMPDIR", "/no/such/folder")], || {
        assert_mentions(
            &uncached().compile(EMPTY, target()).unwrap_err(),
            "temporary files in /no/such/folder",
        );
    })
    .assert_success();
}

#[cfg(unix)]
#[test]
fn a_temporary_folder_that_reads_as_an_option() {
    testkit::isolated(&[("TMPDIR", "-mllvm=x")], || {
        assert_invalid(uncached(), EMPTY, "take it for an option");
    })
    .assert_success();
}

#[cfg(unix)]
#[test]
fn a_working_directory_that_has_been_removed() {
    testkit::isolated(&[], || {
        let (target, folder) = (target(), tempfile::tempdir().unwrap());
        std::env::set_current_dir(&folder).unwrap();
        folder.close().unwrap();
        let error = uncached().compile(EMPTY, target).unwrap_err();
        assert_mentions(&error, "working directory");
    })
    .assert_success();
}
