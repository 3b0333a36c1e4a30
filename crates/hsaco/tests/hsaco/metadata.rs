//! The expected values are those in the fixtures' sources, and those that `llvm-readelf` prints.

use hsaco::ArgumentKind::{Pointer, Value};
use hsaco::{Global, Hsaco, Kernel};

use crate::{fixture, only_object};

fn arguments(kernel: &Kernel) -> Vec<(usize, usize, hsaco::ArgumentKind, bool)> {
    kernel
        .arguments()
        .iter()
        .map(|a| (a.offset(), a.size(), a.kind(), a.is_written()))
        .collect()
}

#[test]
fn kernels() {
    let object = only_object(fixture("gfx90a.hsaco"));
    assert_eq!(object.target().as_str(), "gfx90a:xnack-");
    assert_eq!(
        object
            .kernels()
            .iter()
            .map(Kernel::name)
            .collect::<Vec<_>>(),
        ["reverse", "saxpy"]
    );
    assert!(object.kernel("saxp").is_none() && !object.has_initializers());

    let saxpy = object.kernel("saxpy").unwrap();
    assert_eq!(
        arguments(saxpy),
        [
            (0, 4, Value, false),
            (4, 4, Value, false),
            (8, 8, Pointer, false),
            (16, 8, Pointer, false)
        ]
    );
    assert_eq!(
        (saxpy.kernarg_size(), saxpy.lds_size(), saxpy.scratch_size()),
        (280, 0, 0)
    );
    assert_eq!(
        (saxpy.max_workgroup_size(), saxpy.required_workgroup_size()),
        (Some(256), None)
    );
    assert_eq!(
        (saxpy.vgpr_count(), saxpy.sgpr_count(), saxpy.wave_size()),
        (4, 10, Some(64))
    );

    let reverse = object.kernel("reverse").unwrap();
    assert_eq!(
        arguments(reverse),
        [
            (0, 16, Value, false),
            (16, 1, Value, false),
            (24, 8, Pointer, true)
        ]
    );
    assert_eq!(
        (reverse.lds_size(), reverse.max_workgroup_size()),
        (256, Some(1024))
    );
}

#[test]
fn globals() {
    let object = only_object(fixture("gfx1201.hsaco"));
    let found: Vec<_> = object
        .globals()
        .iter()
        .map(|g| (g.name(), g.size(), g.is_writable()))
        .collect();
    assert_eq!(
        found,
        [
            ("coefficients", 16, false),
            ("counter", 4, true),
            ("relocated", 8, true),
            ("zeros", 400, true)
        ]
    );
    assert_eq!(object.global("relocated").map(Global::alignment), Some(8));
    assert_eq!(object.global("counter").map(Global::address), Some(0x41b0));
    assert!(object.global("saxpy.kd").is_none());
}

#[test]
fn initializers_and_required_shapes() {
    let object = only_object(fixture("initializer.hsaco"));
    assert!(object.has_initializers() && object.target().is_generic());
    assert_eq!(
        object.kernel("shaped").unwrap().required_workgroup_size(),
        Some([16, 4, 1])
    );
}

#[test]
fn lowered_names_survive_files_and_bundles() {
    let plain = only_object(fixture("gfx1201.hsaco"));
    let named = plain
        .with_lowered_names([("axpy<float>", "saxpy"), ("&count", "counter")])
        .unwrap();
    assert_eq!(named.as_bytes(), plain.as_bytes());

    let single = Hsaco::from(named.clone());
    let bundle = Hsaco::bundle([only_object(fixture("gfx90a.hsaco")), named]).unwrap();
    for hsaco in [&single, &bundle] {
        let reread = Hsaco::from_binary(hsaco.as_bytes().to_vec()).unwrap();
        assert_eq!(reread.lowered_name("axpy<float>"), Some("saxpy"));
        assert_eq!(reread.lowered_name("axpy<double>"), None);
        let object = reread.code_objects().last().unwrap();
        assert_eq!(object.kernel("axpy<float>").unwrap().name(), "saxpy");
        assert_eq!(object.global("&count").unwrap().name(), "counter");
    }
    for len in plain.as_bytes().len() + 1..single.as_bytes().len() {
        assert!(
            Hsaco::from_binary(single.as_bytes()[..len].to_vec()).is_err(),
            "{len}"
        );
    }
    assert!(plain.with_lowered_names([("a\0b", "saxpy")]).is_err());
}

#[test]
fn padding_is_kept_from_the_loader() {
    let bytes = fixture("gfx1201.hsaco");
    assert_eq!(
        only_object([&bytes[..], &[0; 100]].concat()).as_bytes(),
        bytes
    );
}

#[test]
fn lowered_names_stored_by_the_first_release_are_read() {
    let object = only_object(fixture("named.hsaco"));
    assert_eq!(
        object.lowered_names().collect::<Vec<_>>(),
        [
            ("ops::add<float>", "_ZN3ops3addIfEEvPT_"),
            ("ops::total", "_ZN3ops5totalE")
        ]
    );
    assert!(object.kernel("ops::add<float>").is_some());
}
