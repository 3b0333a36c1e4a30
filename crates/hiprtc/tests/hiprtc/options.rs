use hiprtc::{CppStandard, Hsaco};

use crate::{REVEAL_N, assert_mentions, n, target, uncached};

#[test]
fn short_macros_leave_the_built_in_header_alone() {
    let options = uncached()
        .option("-DT=double")
        .define("B", 3)
        .define("N", "B * sizeof(T) + __LINE__");
    assert_eq!(n(&options.compile(REVEAL_N, target()).unwrap()), 25);
}

#[test]
fn macros_apply_in_order_whatever_their_length() {
    for name in ["X", "LONG_NAME"] {
        let options = uncached()
            .define(name, 5)
            .option(format!("-U{name}"))
            .option(format!("-D{name}"));
        let source = format!("#define N (10 + {name})\n{REVEAL_N}");
        assert_eq!(n(&options.compile(source, target()).unwrap()), 11);
        let error = options.compile("#error stop", target()).unwrap_err();
        assert_mentions(&error, &format!("-D{name}=5 -U{name} -D{name}"));
    }
}

#[test]
fn the_standard_and_lowered_names_reach_the_stored_bytes() {
    let source = "namespace ops { template <auto K> requires (K > 0) __global__ void add(int* x) { *x += K; } }";
    let options = uncached().name_expression("ops::add<4>");
    assert!(options.compile(source, target()).is_err());
    let compiled = options
        .cpp_standard(CppStandard::Cpp20)
        .compile(source, target())
        .unwrap();
    let stored = Hsaco::from_binary(compiled.output().as_bytes().to_vec()).unwrap();
    let kernel = stored.code_objects()[0].kernel("ops::add<4>").unwrap();
    assert!(kernel.name().starts_with("_ZN3ops3addI"), "{kernel:?}");
}
