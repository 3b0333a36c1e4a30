//! Choosing the CUDA dialect, its errors, and preludes. `rocm-cuda-tests` checks what it computes.

use hiprtc::{Dialect, Source};

use super::TARGET;
use crate::{REVEAL_N, Sandbox, assert_mentions, n, uncached};

#[testkit::needs(amd)]
#[test]
fn the_dialect_follows_the_file_and_is_part_of_the_key() {
    let sandbox = Sandbox::new();
    let text = format!(
        "#ifdef __CUDA_ARCH__\n#define N __CUDA_ARCH__\n#else\n#define N 1\n#endif\n{REVEAL_N}"
    );
    let source = Source::from_file(sandbox.write("n.cu", text)).unwrap();
    let options = sandbox.options();

    assert_eq!(n(&options.compile(&source, TARGET).unwrap()), 890);
    assert!(options.compile(&source, TARGET).unwrap().is_cached());
    let hip = options.clone().dialect(Dialect::Hip);
    assert_eq!(n(&hip.compile(&source, TARGET).unwrap()), 1);
    let older = options.define("__CUDA_ARCH__", 610);
    assert_eq!(n(&older.compile(&source, TARGET).unwrap()), 610);
}

#[testkit::needs(amd)]
#[test]
fn a_header_of_the_callers_replaces_the_dialects() {
    let options = uncached()
        .dialect(Dialect::Cuda)
        .header("mma.h", "#define N 3");
    let source = format!("#include <mma.h>\n{REVEAL_N}");
    assert_eq!(n(&options.compile(source, TARGET).unwrap()), 3);
}

#[testkit::needs(amd)]
#[test]
fn what_cannot_port_is_an_error_with_its_place_and_a_remedy() {
    let options = uncached().dialect(Dialect::Cuda);
    let fail = |body: &str| {
        let source = format!("__global__ void k(float* x, int* i) {{\n{body}\n}}");
        let source = Source::new(source).with_name("port.cu");
        options.compile(source, TARGET).unwrap_err()
    };
    // The first is refused as it is parsed, and the second only by the assembler.
    for ptx in [
        r#"asm("ex2.approx.f32 %0, %1;" : "=f"(x[0]) : "f"(x[1]));"#,
        r#"asm volatile("mov.u32 %0, %%laneid;" : "=r"(*i));"#,
    ] {
        let error = fail(ptx).to_string();
        let is_help =
            |line: &str| line.starts_with("port.cu:2:") && line.contains("help: inline PTX");
        assert!(error.lines().any(is_help), "{error}");
    }
    for (line, remedy) in [
        ("__barrier_sync(1);", "use __syncthreads()"),
        ("#include <mma.h>", "rocwmma"),
    ] {
        let error = fail(line);
        assert_mentions(&error, "port.cu:2:");
        assert_mentions(&error, remedy);
    }
}

#[testkit::needs(amd)]
#[test]
fn preludes_come_in_order_and_are_part_of_the_key() {
    let sandbox = Sandbox::new();
    let options = sandbox
        .options()
        .define("M", 2)
        .prelude("constexpr int first = M;");
    for factor in [3, 5] {
        let options = options
            .clone()
            .prelude(format!("constexpr int N = first * {factor}; // \\"));
        assert_eq!(n(&options.compile(REVEAL_N, TARGET).unwrap()), 2 * factor);
    }
}

#[testkit::needs(amd)]
#[test]
fn a_header_that_a_prelude_includes_is_watched() {
    let sandbox = Sandbox::new();
    let options = sandbox.options().include_path(sandbox.path(""));
    let options = options.prelude("#include <n.h>");
    for value in [4, 16] {
        sandbox.write("n.h", format!("#define N {value}"));
        assert_eq!(n(&options.compile(REVEAL_N, TARGET).unwrap()), value);
    }
}

#[testkit::needs(amd)]
#[test]
fn errors_name_the_prelude_or_the_source_with_their_own_lines() {
    let options = uncached().prelude("\r\nint a = ;");
    let error = options.compile("\n\nint b = ;", TARGET).unwrap_err();
    assert_mentions(&error, "<prelude>:2:9: error");
    assert_mentions(&error, "kernel.hip:3:9: error");

    let error = uncached().prelude("\n\0").compile("", TARGET).unwrap_err();
    assert_mentions(&error, "the prelude");
    assert_mentions(&error, "line 2 has a NUL");
}
