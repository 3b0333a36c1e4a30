use hiprtc::{Error, Source};

use crate::{REVEAL_N, Sandbox, assert_mentions, n, object, target, uncached};

const CLEAN: &str = "// Größe in µm\n#include \"size.h\"\n#define N \\\n  (SIZE + __LINE__)\nstruct B { char b[N]; }; extern \"C\" __global__ void n(B) {}\n";

#[test]
fn a_file_compiles_the_same_however_it_was_saved() {
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{CLEAN}")
            .encode_utf16()
            .flat_map(to_bytes)
            .collect()
    };
    let saved: [Vec<u8>; 8] = [
        CLEAN.into(),
        format!("\u{feff}{CLEAN}").into(),
        CLEAN.replace('\n', "\r\n").into(),
        CLEAN.replace('\n', "\r").into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
        format!("{CLEAN}\x1a").into(),
        CLEAN
            .trim_end()
            .chars()
            .map(|latin1| latin1 as u8)
            .collect(),
    ];
    let sandbox = Sandbox::new();
    sandbox.write(
        "my \"new\" kernels/size.h",
        b"\xef\xbb\xbf// \xb5m\r\n#define SIZE 100\r\n",
    );
    for bytes in saved {
        let source =
            Source::from_file(sandbox.write("my \"new\" kernels/größe 1.hip", &bytes)).unwrap();
        let compiled = sandbox.options().compile(source, target()).unwrap();
        assert_eq!((n(&compiled), compiled.log()), (105, ""), "{bytes:?}");
    }
    // All but the Latin-1 one are the same source.
    assert_eq!(sandbox.entries().len(), 2);
}

#[test]
fn headers_come_from_memory_before_the_disk() {
    let sandbox = Sandbox::new();
    sandbox.write("ops/outer.h", "#error not this one");
    sandbox.write("disk.h", "#define DISK 30");
    let options = uncached()
        .include_path(sandbox.path(""))
        .header("ops/outer.h", "#error replaced below")
        .header(
            "ops/outer.h",
            "\u{feff}#include \"inner.h\"\r\n#include <empty.h>\r\n#include <disk.h>",
        )
        .header("ops/inner.h", "#define N (DISK + 7)\n#warning from memory")
        .header("empty.h", "");
    let compiled = options
        .compile(format!("#include <ops/outer.h>\n{REVEAL_N}"), target())
        .unwrap();
    assert_eq!(n(&compiled), 37);
    assert!(compiled.log().contains("from memory"), "{compiled:?}");
}

#[test]
fn a_failure_has_the_compilers_log_and_the_options() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("broken.hip", b"// fine\nint x = missing; // \xb5\n");
    let error = uncached()
        .define("SIZE", 4)
        .compile(Source::from_file(&path).unwrap(), target())
        .unwrap_err();
    assert_mentions(&error, "int x = missing;");
    assert_mentions(&error, "-DSIZE=4");
    assert!(
        matches!(&error, Error::Compile { target, log, .. } if target == crate::target() && !log.contains('\0'))
    );

    assert_mentions(
        &Source::from_file(sandbox.path("absent.hip")).unwrap_err(),
        "absent.hip",
    );
}

#[test]
fn an_empty_source_has_no_kernels() {
    assert!(
        object(&uncached().compile("", target()).unwrap())
            .kernels()
            .is_empty()
    );
}
