//! The names and types that are recorded for the kernels' parameters.

use std::fs;

use hiprtc::hsaco::{CodeObject, Kernel, Scalar, Type};
use hiprtc::{Bitcode, Compiled, CppStandard, Dialect, Error, Hsaco, OptLevel};

use super::TARGET;
use crate::{Sandbox, object, uncached};

const TYPED: &str = include_str!("../../fixtures/typed.hip");
const SAXPY: &str = "saxpy(int n, float a, const float* x, float* y)";
const FILL: &str = "fill<double>(double* out, const Shape* shape, double value)";

fn signatures(object: &CodeObject) -> Vec<String> {
    let signature = |kernel: &Kernel| kernel.signature().unwrap_or(kernel.name().into());
    let mut all: Vec<_> = object.kernels().iter().map(signature).collect();
    all.sort();
    all
}

fn types(compiled: &Compiled, kernel: &str) -> Vec<Type> {
    let kernels = object(compiled).kernels();
    let kernel = kernels.iter().find(|k| k.source_name() == kernel).unwrap();
    let arguments = kernel.arguments().iter();
    arguments
        .map(|argument| argument.ty().unwrap().clone())
        .collect()
}

fn pointer(pointee: Type, is_const: bool) -> Type {
    Type::Pointer {
        pointee: Box::new(pointee),
        is_const,
    }
}

fn record(name: &str, size: Option<u32>) -> Type {
    Type::Struct {
        name: name.into(),
        size,
    }
}

#[test]
fn every_number_and_vector_of_hip_is_told_apart() {
    check_numbers_and_vectors(Dialect::Hip);
}

#[test]
fn every_number_and_vector_of_cuda_is_told_apart() {
    check_numbers_and_vectors(Dialect::Cuda);
}

/// Each type is checked as recorded for an `extern "C"` kernel, and as read from a mangled name.
fn check_numbers_and_vectors(dialect: Dialect) {
    use Scalar::*;
    let vector = |element, lanes| Type::Vector { element, lanes };
    #[rustfmt::skip]
    let scalars = [
        ("bool", Bool), ("char", I8), ("signed char", I8), ("uint8_t", U8), ("short", I16), ("uint16_t", U16),
        ("int", I32), ("unsigned", U32), ("long", I64), ("long long", I64), ("size_t", U64), ("uint64_t", U64),
        ("__int128", I128), ("unsigned __int128", U128), ("float", F32), ("double", F64), ("half", F16),
        ("_Float16", F16), ("__hip_bfloat16", BF16), ("__bf16", BF16), ("__hip_fp8_e4m3", F8E4M3),
        ("__hip_fp8_e5m2", F8E5M2),
    ];
    #[rustfmt::skip]
    let vectors = [
        ("float4", F32, 4), ("uchar3", U8, 3), ("longlong2", I64, 2), ("half2", F16, 2), ("__hip_bfloat162", BF16, 2),
        ("__hip_fp8x4_e4m3", F8E4M3, 4), ("Halves", F16, 8), ("Three", F32, 4), ("Ints", I32, 4),
    ];
    let scalars = scalars.map(|(name, scalar)| (name, Type::Scalar(scalar)));
    let vectors = vectors.map(|(name, element, lanes)| (name, vector(element, lanes)));
    let cases = [&scalars[..], &vectors].concat();

    let mut source = "
        #include <stdint.h>
        #include <hip/hip_fp16.h>
        #include <hip/hip_bf16.h>
        #include <hip/hip_fp8.h>
        typedef _Float16 Halves __attribute__((ext_vector_type(8)));
        typedef float Three __attribute__((ext_vector_type(3)));
        typedef int Ints __attribute__((vector_size(16)));
        template <int, class T> __global__ void mangled(T, const T*, T* __restrict__) {}
        #define KERNELS(N, ...) \\
            extern \"C\" __global__ void plain_##N(__VA_ARGS__, const __VA_ARGS__*, __VA_ARGS__* __restrict__) {} \\
            template __global__ void mangled<N>(__VA_ARGS__, const __VA_ARGS__*, __VA_ARGS__*);
    "
    .to_owned();
    for (index, (name, _)) in cases.iter().enumerate() {
        source += &format!("KERNELS({index}, {name})\n");
    }
    if dialect == Dialect::Cuda {
        source = source
            .replace("hip/hip_", "cuda_")
            .replace("__hip_", "__nv_");
    }
    let compiled = uncached()
        .dialect(dialect)
        .compile(source, "gfx1201")
        .unwrap();
    assert_eq!(compiled.log(), "");
    for (index, (name, ty)) in cases.into_iter().enumerate() {
        let expected = [ty.clone(), pointer(ty.clone(), true), pointer(ty, false)];
        assert_eq!(
            types(&compiled, &format!("plain_{index}")),
            expected,
            "{name}"
        );
        let mut names = object(&compiled).kernels().iter().map(Kernel::source_name);
        let mangled = names.find(|name| name.starts_with(&format!("mangled<{index},")));
        assert_eq!(
            types(&compiled, mangled.unwrap()),
            expected,
            "mangled {name}"
        );
    }
}

#[test]
fn structs_have_names_and_sizes_and_dependent_types_are_resolved() {
    let source = r#"
        namespace q { typedef struct { short d; char qs[32]; } block; }
        struct Opaque;
        struct Wrapper { float* p; };
        struct Empty {};
        enum class Mode : unsigned char { a };
        template <class T, int N> struct Array { T items[N]; };
        extern "C" __global__ void k(const q::block*, Opaque*, Wrapper, Empty, Mode, Array<int, 3>,
                                     float* const*, const float (*)[4], const volatile void*, int&) {}
        template <class T> struct Traits { using Sum = double; };
        template <class T> __global__ void sum(const Array<T, 2>*, typename Traits<T>::Sum*) {}
        template __global__ void sum<char>(const Array<char, 2>*, double*);
    "#;
    let compiled = uncached()
        .name_expression("sum<float>")
        .compile(source, TARGET)
        .unwrap();
    let float = Type::Scalar(Scalar::F32);
    let expected = [
        pointer(record("q::block", Some(34)), true),
        pointer(record("Opaque", None), false),
        record("Wrapper", Some(8)),
        record("Empty", Some(1)),
        Type::Scalar(Scalar::U8),
        record("Array<int, 3>", Some(12)),
        pointer(pointer(float.clone(), false), true),
        pointer(float, true),
        pointer(Type::Void, true),
        pointer(Type::Scalar(Scalar::I32), false),
    ];
    assert_eq!(types(&compiled, "k"), expected);
    let expected = [
        pointer(record("Array<float, 2>", Some(8)), true),
        pointer(Type::Scalar(Scalar::F64), false),
    ];
    assert_eq!(types(&compiled, "sum<float>"), expected);
    // With no name expression there is only the mangled name, which must not pass for a struct's.
    let name = "Traits<char>::Sum".into();
    let expected = [
        pointer(record("Array<char, 2>", None), true),
        pointer(Type::Unknown { name }, false),
    ];
    assert_eq!(types(&compiled, "sum<char>"), expected);
}

#[test]
fn no_way_of_declaring_a_kernel_and_no_option_hides_it() {
    let source = r#"
        namespace a { using real = double; extern "C" { __global__ void inside(real* x) {} } }
        namespace { __global__ void hidden(int h) {} }
        extern "C" __global__ void later(const float*);
        __global__ void __launch_bounds__(64) later(const float input[]) {}
        extern "C" __global__ void max(short* overloads_a_template, int step = 1 << 2) {}
        extern "C" __global__ void none() {}
        __global__ void twice(int i) {}
        __global__ void twice(float f) {}
        #define inside 1
        #define x 2
        #define T 3
        #define text 4
    "#;
    let expected = [
        "(anonymous namespace)::hidden(int h)",
        "inside(double* x)",
        "later(const float* input)",
        "max(short* overloads_a_template, int step)",
        "none()",
        "twice(float)",
        "twice(int)",
    ];
    for options in [
        uncached()
            .option("-Wall")
            .option("-Werror")
            .option("-Wno-unused-function"),
        uncached()
            .cpp_standard(CppStandard::Cpp14)
            .opt_level(OptLevel::O0)
            .debug_info(true),
        uncached().cpp_standard(CppStandard::Cpp23).option("-w"),
    ] {
        let compiled = options.compile(source, TARGET).unwrap();
        assert_eq!(compiled.log(), "");
        assert_eq!(signatures(object(&compiled)), expected);
        assert!(object(&compiled).globals().is_empty());
    }
}

#[test]
fn a_kernel_may_have_a_thousand_parameters() {
    let parameters = Vec::from_iter((0..1024).map(|index| format!("float p{index}")));
    let signature = format!("k({})", parameters.join(", "));
    let compiled = uncached().compile(
        format!("extern \"C\" __global__ void {signature} {{}}"),
        TARGET,
    );
    assert_eq!(signatures(object(&compiled.unwrap())), [signature]);
}

#[test]
fn unicode_spaces_do_not_hide_a_kernel() {
    let source = "extern \"C\" __global__ void k(const float* x,\u{3000}int n) {}";
    let compiled = uncached().compile(source.replace(' ', "\u{a0}"), TARGET);
    assert_eq!(
        signatures(object(&compiled.unwrap())),
        ["k(const float* x, int n)"]
    );
}

#[test]
fn only_what_is_const_or_proved_is_read_only() {
    let source = r#"extern "C" __global__ void k(
        const int* promised, int* __restrict__ proved, int* open, const int* __restrict__ broken, int n
    ) { *(int*)broken = *promised + *proved + *open + n; }"#;
    let compiled = uncached().compile(source, TARGET).unwrap();
    let arguments = object(&compiled).kernels()[0].arguments();
    let read_only: Vec<_> = arguments.iter().map(|a| a.is_read_only()).collect();
    assert_eq!(read_only, [true, true, false, false, false]);
}

#[test]
fn they_survive_the_cache_a_bundle_and_a_file() {
    let sandbox = Sandbox::new();
    let options = sandbox.options().name_expression("fill<double>");
    for is_cached in [false, true] {
        let compiled = options.compile_bundle(TYPED, [TARGET, "gfx942"]).unwrap();
        assert_eq!(compiled.is_cached(), is_cached);
        let file = Hsaco::from_file(sandbox.write("a.hsaco", compiled.output())).unwrap();
        assert_eq!(file.code_objects().len(), 2);
        for object in file.code_objects() {
            assert_eq!(signatures(object), [FILL, SAXPY]);
        }
    }
}

#[test]
fn they_survive_linking_even_as_bare_bitcode() {
    let first = uncached()
        .name_expression("fill<double>")
        .compile_bitcode(TYPED, TARGET)
        .unwrap();
    let source = r#"extern "C" __global__ void other(const short* s) {}"#;
    let second = uncached()
        .compile_bitcode(source, TARGET)
        .unwrap()
        .into_output();
    // SAFETY: the compiler made these bytes for this target.
    let second = unsafe { Bitcode::from_binary(second.as_bytes().into(), second.target().clone()) };
    let linked = uncached().link([first.output(), &second]).unwrap();
    assert_eq!(
        signatures(object(&linked)),
        [FILL, "other(const short* s)", SAXPY]
    );
}

#[test]
fn an_entry_from_before_signatures_keeps_its_code_and_gains_them() {
    let sandbox = Sandbox::new();
    let options = sandbox.options().name_expression("fill<double>");
    options.compile(TYPED, TARGET).unwrap();
    // A key names the installed compiler, so the fixture borrows one from this machine.
    let path = sandbox.entries().remove(0);
    let mut old = include_bytes!("../../fixtures/v1-untyped.kernel").to_vec();
    old[12..44].copy_from_slice(&fs::read(&path).unwrap()[12..44]);
    fs::write(&path, &old).unwrap();

    let mut entries = vec![old.clone()];
    for _ in 0..2 {
        let compiled = options.compile(TYPED, TARGET).unwrap();
        assert!(compiled.is_cached());
        assert!(old[84..].starts_with(object(&compiled).as_bytes()));
        assert!(object(&compiled).kernel("fill<double>").is_some());
        let file = Hsaco::from_binary(compiled.output().as_bytes().to_vec()).unwrap();
        assert_eq!(signatures(&file.code_objects()[0]), [FILL, SAXPY]);
        entries.push(fs::read(&path).unwrap());
    }
    assert!(entries[0] != entries[1] && entries[1] == entries[2]);
}

/// The bytes of an ELF file's `.text` and `.rodata`, which hold the code and the kernels' descriptors.
fn machine_code(image: &[u8]) -> Vec<&[u8]> {
    let number = |at: usize, len: usize| {
        image[at..][..len]
            .iter()
            .rfold(0, |n, &b| n << 8 | usize::from(b))
    };
    let headers = (0..number(60, 2)).map(|index| number(40, 8) + 64 * index);
    let is_loaded_data = |&at: &usize| number(at + 4, 4) == 1 && number(at + 8, 8) & 2 != 0;
    let contents = |at| &image[number(at + 24, 8)..][..number(at + 32, 8)];
    headers.filter(is_loaded_data).map(contents).collect()
}

#[test]
fn the_machine_code_is_that_of_plain_hiprtc() {
    use hiprtc::result;
    let source = std::ffi::CString::new(TYPED).unwrap();
    let arguments = [c"--offload-arch=gfx1100", c"-O3", c"-std=c++17"].map(ToOwned::to_owned);
    // SAFETY: the program is live until it is destroyed, and the options are valid.
    let plain = unsafe {
        let program = result::create_program(&source, c"kernel.hip", &[]).unwrap();
        result::compile_program(program, &arguments).unwrap();
        let code = result::get_code(program).unwrap();
        result::destroy_program(program).unwrap();
        code
    };
    let ours = uncached().compile(TYPED, "gfx1100").unwrap();
    assert_eq!(signatures(object(&ours)), [SAXPY]);
    assert_eq!(machine_code(&plain).len(), 2);
    assert!(machine_code(&plain) == machine_code(object(&ours).as_bytes()));
}

#[test]
fn a_source_compiles_or_fails_as_it_would_without_them() {
    // Asking for this pointee's size is an error, although pointing to it is not.
    let source = r#"
        template <class T> struct Bad { static_assert(sizeof(T) == 0, "never"); };
        extern "C" __global__ void k(Bad<int>* bad) {}
    "#;
    let compiled = uncached().compile(source, TARGET).unwrap();
    assert!(
        compiled.log().contains("could not be recorded"),
        "{}",
        compiled.log()
    );
    assert_eq!(signatures(object(&compiled)), ["k"]);

    for source in [
        "__global__ void k(int* x) {} namespace open {",
        "__global__ void k(Missing* x) {}",
    ] {
        let Err(Error::Compile { log, .. }) = uncached().compile(source, TARGET) else {
            panic!("{source}");
        };
        assert!(
            log.contains("1 error generated") && !log.contains("signatures"),
            "{log}"
        );
    }
}
