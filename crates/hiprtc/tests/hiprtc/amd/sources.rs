use std::thread;

use hiprtc::Source;

use super::TARGET;
use crate::{REVEAL_N, Sandbox, assert_mentions, n, object, uncached};

#[testkit::needs(amd)]
#[test]
fn rocms_headers_need_no_options() {
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <hip/hip_fp16.h>
        #include <hip/hip_bf16.h>
        #include <hip/hip_fp8.h>
        #include <hip/hip_complex.h>
        #include <hip/hip_cooperative_groups.h>
        #include <float.h>
        #include <limits.h>
        #include <stddef.h>
        #include <stdint.h>

        extern "C" __global__ void mix(__half a, __hip_bfloat16 b, __hip_fp8_e4m3 c, uint64_t d, int16_t e, float* out) {
            *out = float(a) + float(b) + float(c) + d + e + FLT_EPSILON + SHRT_MAX + UINT8_MAX;
        }"#;
    let compiled = uncached().compile(source, "gfx1201").unwrap();
    let sizes: Vec<_> = object(&compiled).kernels()[0]
        .arguments()
        .iter()
        .map(|argument| argument.size())
        .collect();
    assert_eq!((&sizes[..], compiled.log()), (&[2, 2, 1, 8, 2, 8][..], ""));
}

#[testkit::needs(amd)]
#[test]
fn deep_source_compiles_from_a_thread_with_a_small_stack() {
    let source = format!(
        "template <int I> constexpr int depth = depth<I - 1> + 1;\ntemplate <> constexpr int depth<0> = 0;\n#define N depth<1000>\n{REVEAL_N}"
    );
    let small = thread::Builder::new().stack_size(128 << 10);
    let compiled = small
        .spawn(|| uncached().compile(source, TARGET))
        .unwrap()
        .join()
        .unwrap()
        .unwrap();
    assert_eq!(n(&compiled), 1000);
}

#[testkit::needs(amd)]
#[test]
fn messages_name_the_users_files_and_lines() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("broken.hip", "#include <ops/inner.h>\nint x = missing;");
    let options = uncached()
        .define("N", 1)
        .header("ops/inner.h", "\n#warning from memory");
    let error = options
        .compile(Source::from_file(&path).unwrap(), TARGET)
        .unwrap_err();
    assert_mentions(&error, "\nops/inner.h:2:2: warning: from memory");
    assert_mentions(
        &error,
        &format!("{}:2:9: error: use of undeclared", path.display()),
    );
    assert!(!error.to_string().contains("comgr"), "{error}");
}
