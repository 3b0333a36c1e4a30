//! What newer compilers write: other triples, processors that this crate has never heard of, and
//! SPIR-V.

use hsaco::{Error, Hsaco};

use crate::synthetic::{bare_image, empty_object, image_for};
use crate::{assert_refused, fixture, only_object, target};

const SPIRV_ID: &str = "hip-spirv64-amd-amdhsa-unknown-amdgcnspirv";

fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut bytes = b"__CLANG_OFFLOAD_BUNDLE__".to_vec();
    bytes.extend((entries.len() as u64).to_le_bytes());
    let mut offset = bytes.len() + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    for (id, contents) in entries {
        bytes.extend(
            [offset, contents.len(), id.len()]
                .map(|n| (n as u64).to_le_bytes())
                .concat(),
        );
        bytes.extend(id.bytes());
        offset += contents.len();
    }
    bytes.extend(entries.iter().flat_map(|entry| entry.1));
    bytes
}

fn spirv() -> Vec<u8> {
    let hsaco = Hsaco::from_binary(fixture("spirv.co")).unwrap();
    hsaco.spirv().unwrap().as_bytes().to_vec()
}

#[test]
fn every_form_of_triple_is_dropped() {
    for (spelled, bare) in [
        ("amdgpu12.01-amd-amdhsa-unknown-gfx1201", "gfx1201"),
        (
            "amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack-",
            "gfx942:xnack-",
        ),
        ("amdgpu9.0a-amd-amdhsa-unknown-gfx90a", "gfx90a"),
        ("amdgpu10.31-amd-amdhsa--gfx1031", "gfx1031"),
        ("amdgpu11-amd-amdhsa-unknown-gfx11-generic", "gfx11-generic"),
        ("amdgpu-amd-amdhsa-unknown-gfx900", "gfx900"),
        (
            "amdgpu12.50-amd-amdhsa-llvm-gfx1250-strict",
            "gfx1250-strict",
        ),
        ("amdgcn-amd-amdhsa-gfx10-3-generic", "gfx10-3-generic"),
        ("hipv4-amdgpu14.00-amd-amdhsa--gfx1400:new+", "gfx1400:new+"),
    ] {
        assert_eq!(target(spelled).as_str(), bare);
        assert_eq!(empty_object(spelled).target().as_str(), bare);
    }
}

#[test]
fn a_target_that_cannot_be_parsed_is_taken_from_the_header() {
    for spelled in ["amdgpu12.01-amd-amdhsa--", "amdgpu/12.01/gfx1201"] {
        assert_eq!(
            only_object(image_for(0x4e, spelled)).target().as_str(),
            "gfx1201"
        );
        assert_refused(image_for(0, spelled), "names no processor");
    }
}

#[test]
fn assembly_for_newer_processors_is_named() {
    for (number, name) in [
        (0x57, "gfx1154"),
        (0x5d, "gfx1170"),
        (0x5e, "gfx1171"),
        (0x5c, "gfx1172"),
        (0xeb, "gfx1250-strict"),
        (0x50, "gfx1310"),
        (0x0100_0062, "gfx11-7-generic"),
        (0x0100_005b, "gfx12-5-generic"),
        (0x0100_0063, "gfx13-generic"),
    ] {
        assert_eq!(only_object(bare_image(number)).target().as_str(), name);
    }
}

#[test]
fn an_unknown_processor_number_is_left_to_hip() {
    let object = only_object(bare_image(0xfe));
    assert_eq!(object.target().as_str(), "unknown-0xfe");
    assert!(object.target().runs_on(&target("gfx1400")));
    assert!(!object.target().runs_on(&target("gfx1201")));

    let bytes = bundle(&[
        ("hipv4-amdgpu14.00-amd-amdhsa--gfx1400", &bare_image(0xfd)),
        ("hipv4-amdgpu14.01-amd-amdhsa--gfx1401", &bare_image(0xfe)),
    ]);
    let named = Hsaco::from_binary(bytes).unwrap();
    let chosen = named.code_object_for(&target("gfx1401")).unwrap();
    assert_eq!(chosen.as_bytes(), bare_image(0xfe));
}

#[test]
fn the_narrowest_of_future_families_wins() {
    for ids in [
        ["gfx14-generic", "gfx14-5-generic"],
        ["gfx14-5-generic", "gfx14-generic"],
    ] {
        let hsaco = Hsaco::bundle(ids.map(empty_object)).unwrap();
        let chosen = |device| {
            hsaco
                .code_object_for(&target(device))
                .unwrap()
                .target()
                .as_str()
        };
        assert_eq!(chosen("gfx1450"), "gfx14-5-generic");
        assert_eq!(chosen("gfx1410"), "gfx14-generic");
    }
}

#[test]
fn xnack_is_no_setting_where_it_is_always_on() {
    let runs = |code, device| target(code).runs_on(&target(device));
    assert!(
        runs("gfx1250:xnack+", "gfx1250:sramecc+") && runs("gfx12-5-generic:xnack-", "gfx1251")
    );
    assert!(!runs("gfx1250:xnack+", "gfx1250:xnack-") && !runs("gfx1250:sramecc-", "gfx1250"));
}

#[test]
fn a_bundle_may_list_one_target_under_both_triples() {
    let code = fixture("gfx1201.hsaco");
    let bytes = bundle(&[
        ("hipv4-amdgpu12.01-amd-amdhsa--gfx1201", &code),
        ("hipv4-amdgcn-amd-amdhsa--gfx1201", &code),
    ]);
    assert_eq!(only_object(bytes).as_bytes(), code);
}

#[test]
fn a_bundle_may_hold_only_spirv() {
    let hsaco = Hsaco::from_binary(fixture("spirv.co")).unwrap();
    assert!(hsaco.code_objects().is_empty());
    assert!(
        hsaco
            .spirv()
            .unwrap()
            .kernel_names()
            .eq(["clear", "negate"])
    );
    let error = hsaco.code_object_for(&target("gfx1201")).unwrap_err();
    assert!(matches!(error, Error::WrongTarget { .. }));
    assert!(
        error.to_string().contains("compiled for amdgcnspirv"),
        "{error}"
    );
}

#[test]
fn spirv_lies_beside_machine_code() {
    let (spirv, code) = (spirv(), fixture("gfx1201.hsaco"));
    let bytes = bundle(&[
        (SPIRV_ID, &spirv),
        ("hipv4-amdgcn-amd-amdhsa--gfx1201", &code),
    ]);
    let hsaco = Hsaco::from_binary(bytes).unwrap();
    assert_eq!(hsaco.spirv().unwrap().as_bytes(), spirv);
    assert_eq!(hsaco.code_objects()[0].as_bytes(), code);
}

#[test]
fn spirv_that_is_damaged_or_not_for_hip_is_refused() {
    let whole = spirv();
    let mut endless = whole.clone();
    endless[22..24].fill(0);
    for damaged in [
        &whole[..16],
        &whole[..24],
        &whole[..whole.len() - 1],
        &endless,
    ] {
        assert_refused(bundle(&[(SPIRV_ID, damaged)]), "SPIR-V");
    }
    assert_refused(
        bundle(&[("hip-spirv64----generic", &whole)]),
        "no linked GPU code",
    );
}
