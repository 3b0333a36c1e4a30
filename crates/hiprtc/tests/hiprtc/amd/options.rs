use hiprtc::{CppStandard, Error, Hsaco, OptLevel};

use super::TARGET;
use crate::{REVEAL_N, assert_mentions, n, object, uncached};

#[testkit::needs(amd)]
#[test]
fn settings_reach_the_compiler() {
    let source = format!(
        "#if defined(__OPTIMIZE__) && !defined(__FAST_MATH__)\n#define N (__cplusplus / 100)\n\
         #elif !defined(__OPTIMIZE__) && defined(__FAST_MATH__)\n#define N (__cplusplus / 100 + TWICE(sizeof(TEXT)))\n\
         #endif\n{REVEAL_N}"
    );
    let has_debug_info = |hsaco: &Hsaco| {
        hsaco
            .as_bytes()
            .windows(11)
            .any(|name| name == b".debug_info")
    };
    let default = uncached().compile(&source, TARGET).unwrap();
    assert_eq!(
        (n(&default), has_debug_info(default.output())),
        (2017, false)
    );

    let changed = uncached()
        .opt_level(OptLevel::O0)
        .fast_math(true)
        .debug_info(true)
        .cpp_standard(CppStandard::Cpp20)
        .define("TWICE(x)", "2 * (x)")
        // hipRTC looks for its target in every option.
        .define("TEXT", "\"--offload-arch=gfx90a -mllvm -x\"")
        .compile(&source, TARGET)
        .unwrap();
    assert_eq!(
        (n(&changed), has_debug_info(changed.output())),
        (2020 + 2 * 32, true)
    );
    assert_eq!(object(&changed).target().as_str(), TARGET);
}

#[testkit::needs(amd)]
#[test]
fn options_override_settings() {
    let source = r#"extern "C" __global__ void k(int unused) { static_assert(__cplusplus / 100 == 2014, ""); }"#;
    let options = uncached()
        .option("-std=c++14")
        .option("--gpu-max-threads-per-block=128")
        .option("-Wextra");
    let compiled = options.compile(source, TARGET).unwrap();
    assert_eq!(
        object(&compiled).kernels()[0].max_workgroup_size(),
        Some(128)
    );
    assert!(
        compiled.log().contains("warning: unused parameter"),
        "{}",
        compiled.log()
    );
    assert_mentions(
        &options
            .option("-Werror")
            .compile(source, TARGET)
            .unwrap_err(),
        "error: unused parameter",
    );
}

#[testkit::needs(amd)]
#[test]
fn name_expressions_find_templates_and_variables() {
    let source = "namespace ops {
        template <typename T, int K> __global__ void add(T* x) { *x += K; }
        __device__ double total;
    }";
    let expressions = [
        "ops::add<float, 4>",
        "&ops::add<float, 4>",
        "ops::add<char,1>",
        " &ops::total ",
    ];
    let options = expressions
        .into_iter()
        .fold(uncached(), |options, expression| {
            options.name_expression(expression)
        });
    let stored = options
        .compile(source, TARGET)
        .unwrap()
        .output()
        .as_bytes()
        .to_vec();
    let hsaco = Hsaco::from_binary(stored).unwrap();

    // As the Itanium C++ ABI mangles them.
    let expected = [
        "_ZN3ops3addIfLi4EEEvPT_",
        "_ZN3ops3addIfLi4EEEvPT_",
        "_ZN3ops3addIcLi1EEEvPT_",
        "_ZN3ops5totalE",
    ];
    assert_eq!(
        expressions.map(|expression| hsaco.lowered_name(expression).unwrap()),
        expected
    );
    let object = &hsaco.code_objects()[0];
    assert_eq!((object.kernels().len(), object.globals().len()), (2, 1));
}

#[testkit::needs(amd)]
#[test]
fn a_bad_name_expression_is_named() {
    let source = "__device__ int helper() { return 1; }";
    let error = uncached()
        .name_expression("helper")
        .compile(source, TARGET)
        .unwrap_err();
    assert!(matches!(error, Error::NameExpression { expression, .. } if expression == "helper"));
    let error = uncached()
        .name_expression("absent<int>")
        .compile(source, TARGET)
        .unwrap_err();
    assert_mentions(&error, "<name expressions>:");
    assert_mentions(&error, "'absent'");
}

#[testkit::needs(amd)]
#[test]
fn a_bundle_has_each_targets_own_code_and_names() {
    let source = "#ifdef __GFX9__\n#define WAVE 64\n#else\n#define WAVE 32\n#endif\ntemplate <int> __global__ void k() {}";
    let targets = ["gfx90a:xnack+", "gfx1201", "gfx90a:xnack+"];
    let compiled = uncached()
        .name_expression("k<WAVE>")
        .compile_bundle(source, targets)
        .unwrap();
    let bundle = Hsaco::from_binary(compiled.output().as_bytes().to_vec()).unwrap();
    assert_eq!(bundle.targets().count(), 2);
    for (device, wave) in [("gfx90a:sramecc-:xnack+", 64), ("gfx1201", 32)] {
        let kernel = bundle
            .code_object_for(&device.parse().unwrap())
            .unwrap()
            .kernel("k<WAVE>")
            .unwrap();
        assert_eq!(
            (kernel.name(), kernel.wave_size()),
            (&*format!("_Z1kILi{wave}EEvv"), Some(wave))
        );
    }
    assert_mentions(
        &uncached().compile_bundle(source, [""; 0]).unwrap_err(),
        "list of targets",
    );
}

#[testkit::needs(amd)]
#[test]
fn generic_code_serves_its_family() {
    let compiled = uncached()
        .compile(r#"extern "C" __global__ void k() {}"#, "gfx11-generic")
        .unwrap();
    assert_eq!(compiled.log(), "");
    let hsaco = compiled.output();
    assert!(hsaco.code_object_for(&"gfx1151".parse().unwrap()).is_ok());
    assert!(hsaco.code_object_for(&"gfx1201".parse().unwrap()).is_err());
}
