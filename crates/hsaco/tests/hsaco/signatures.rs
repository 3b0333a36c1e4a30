use hsaco::{Error, Hsaco, Type};

use crate::synthetic::object_with_kernel;
use crate::{assert_refused, fixture, invariants, only_object};

const SAXPY: &str = "saxpy(int n, float a, const float* x, float* y)";
const TABLE: &[u8] = b"symbol saxpy\tn a x y\ti32\tf32\t*const f32\t*mut f32\n";

fn signature(name: &'static str, size: u64) -> Option<String> {
    object_with_kernel(name, size).kernels()[0].signature()
}

#[test]
fn a_file_from_before_signatures_opens_whole_and_is_typed_where_it_is_mangled() {
    let object = only_object(fixture("untyped.hsaco"));
    let fill = object.kernel("fill<double>").unwrap();
    assert_eq!(
        fill.signature().unwrap(),
        "fill<double>(double*, const Shape*, double)"
    );
    let read_only: Vec<_> = fill.arguments().iter().map(|a| a.is_read_only()).collect();
    assert_eq!(read_only, [false, true, false]);
    assert_eq!(object.kernel("saxpy").unwrap().signature(), None);
    assert_eq!(object.global("weights").unwrap().size(), 16);
    assert_eq!(Hsaco::from(object).as_bytes(), fixture("untyped.hsaco"));
}

#[test]
fn mangled_names_give_types() {
    for (name, size, expected) in [
        ("_Z1kPKDF16b", 8, "k(const __hip_bfloat16*)"),
        ("_Z1kPK13__nv_bfloat16", 8, "k(const __hip_bfloat16*)"),
        ("_Z1kP19__hip_fp8_e4m3_fnuz", 8, "k(__hip_fp8_e4m3_fnuz*)"),
        ("_Z1kPKPf", 8, "k(float* const*)"),
        ("_Z1kIKfEvPKT_", 8, "k<float const>(const float*)"),
        ("_Z1kIJjEEvDpT_", 4, "k<unsigned int>(unsigned int)"),
        ("_ZL1kd.intern.a1b2", 8, "k(double)"),
        ("_Z1kPFvifE", 8, "k(void (*)(int, float))"),
        ("_ZN1a1kENS_1SIifEE", 6, "a::k(a::S<int, float>)"),
    ] {
        assert_eq!(signature(name, size).as_deref(), Some(expected));
    }
    let by_value = object_with_kernel("_Z1k1S", 6);
    let (name, size) = ("S".into(), Some(6));
    assert_eq!(
        by_value.kernels()[0].arguments()[0].ty(),
        Some(&Type::Struct { name, size })
    );
}

#[test]
fn a_name_that_disagrees_with_the_metadata_or_is_not_mangled_gives_none() {
    for (name, size) in [
        ("_Z1kd", 4),
        ("_Z1kii", 4),
        ("_Z1kv", 4),
        ("_Z1k", 4),
        ("_Z9k", 4),
        ("f", 4),
    ] {
        assert_eq!(signature(name, size), None, "{name}");
    }
    // Each type here is a pair of the one before, so the text would double 33 times.
    let doubling = "123456789ABCDEFGHIJKLMNOPQRSTUVWX"
        .chars()
        .map(|n| format!("S_IS{n}_S{n}_E"));
    let name = format!("_Z1k1PIiiES_IS0_S0_E{}", String::from_iter(doubling));
    assert_eq!(signature(name.leak(), 4), None);
    assert_eq!(
        signature(format!("_Z1k{}i", "P".repeat(100_000)).leak(), 8),
        None
    );
}

#[test]
fn an_added_table_is_kept_beside_lowered_names_and_cannot_be_cut() {
    let old = only_object(fixture("untyped.hsaco"));
    let added = old.with_signature_table(TABLE).unwrap();
    let bytes = Hsaco::from(added.with_lowered_names([("alias", "saxpy")]).unwrap())
        .as_bytes()
        .to_vec();
    let object = only_object(bytes.clone());
    assert_eq!(object.kernel("alias").unwrap().signature().unwrap(), SAXPY);
    assert!(object.kernel("fill<double>").is_some());
    for cut in 1..TABLE.len() + 22 {
        let error = Hsaco::from_binary(bytes[..bytes.len() - cut].to_vec()).unwrap_err();
        assert!(matches!(error, Error::Truncated { .. }), "{error}");
    }
}

#[test]
fn a_table_that_disagrees_with_the_metadata_is_not_believed() {
    let old = only_object(fixture("untyped.hsaco"));
    for types in [
        "i64\tf32\t*const f32\t*mut f32",
        "i32\tf32\t*const f32",
        "i32\tf32\tu64\t*mut f32",
    ] {
        let table = format!("symbol saxpy\t\t{types}\n");
        let object = old.with_signature_table(table.as_bytes()).unwrap();
        assert_eq!(object.kernel("saxpy").unwrap().signature(), None);
    }
}

#[test]
fn a_damaged_table_is_an_error() {
    let old = only_object(fixture("untyped.hsaco"));
    let deep = format!("symbol k\t\t{}f32\n", "*mut ".repeat(100_000));
    for table in [
        "",
        "symbol k\t\tf32",
        "kernel k\t\n",
        "symbol k\n",
        "symbol k\t\tf33\n",
        "symbol k\t\tstruct -1 S\n",
        &deep,
    ] {
        let error = old.with_signature_table(table.as_bytes()).unwrap_err();
        assert!(error.to_string().contains("table of signatures"), "{error}");
    }

    let original = fixture("typed.hsaco");
    let start = original
        .windows(12)
        .position(|w| w == b"symbol saxpy")
        .unwrap();
    let end = start
        + original[start..]
            .iter()
            .position(|&byte| byte == b'\n')
            .unwrap();
    let types = |bytes: Vec<u8>| {
        let object = only_object(bytes);
        let arguments = object.kernel("saxpy").unwrap().arguments().iter();
        arguments
            .map(|a| a.ty().cloned())
            .collect::<Option<Vec<_>>>()
    };
    let intact = types(original.clone()).unwrap();
    for at in start..=end {
        for byte in [0, b'\t', b'\n', b' ', b'z', b'9', 0xff] {
            let mut bytes = original.clone();
            bytes[at] = byte;
            // Damage to a name goes unseen, but none may turn one type into another.
            if invariants::check(&bytes) {
                assert!(
                    types(bytes).is_none_or(|types| types == intact),
                    "{byte} at {at}"
                );
            }
        }
    }
    let mut bytes = original;
    bytes[start] = 0xff;
    assert_refused(bytes, "table of signatures is not UTF-8");
}

#[test]
fn no_damage_to_a_mangled_name_causes_a_panic_or_a_type_of_the_wrong_size() {
    let original = "_ZN1a1kIJ15HIP_vector_typeIfLj4EEEDv4_DF16_Lin3EEEvDpPKT_";
    assert!(signature(original, 8).unwrap().ends_with("(const float4*)"));
    for at in 0..original.len() {
        for put in [
            "", "_", "0", "9", "E", "I", "N", "S_", "T_", "Dp", "F", "L", "X", "é",
        ] {
            let name = [&original[..at], put, &original[at + 1..]].concat();
            let object = object_with_kernel(name.leak(), 8);
            let size = object.kernels()[0].arguments()[0].ty().and_then(Type::size);
            assert!(size.is_none_or(|size| size == 8));
        }
    }
}
