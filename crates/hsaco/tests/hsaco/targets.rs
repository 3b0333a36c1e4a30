use hsaco::Target;

use crate::target;

#[test]
fn spellings_of_one_target_are_equal() {
    for id in [
        "gfx90a:xnack-:sramecc+",
        " GFX90A:xnack-:sramecc+\r\n",
        "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-",
    ] {
        assert_eq!(target(id), target("gfx90a:sramecc+:xnack-"));
    }
    assert_eq!(
        target("gfx1399:new-thing+").features().collect::<Vec<_>>(),
        [("new-thing", true)]
    );
    assert_eq!(target("nvptx64-nvidia-cuda--sm_90a").processor(), "sm_90a");
}

#[test]
fn malformed_targets_are_refused() {
    let ids = [
        "",
        "gfx 90a",
        "gfx90a,gfx942",
        "gfx90a:",
        "gfx90a:xnack",
        "gfx90a:+",
        "gfx90a:xnack+:xnack-",
        "-mllvm",
        "a\0",
    ];
    for id in ids {
        assert!(
            Target::new(id)
                .unwrap_err()
                .to_string()
                .contains(&format!("{id:?}"))
        );
    }
}

#[test]
fn features_must_match_where_the_code_sets_them() {
    let runs = |code, device| target(code).runs_on(&target(device));
    assert!(
        runs("gfx90a", "gfx90a:sramecc+:xnack-") && runs("gfx90a:xnack-", "gfx90a:sramecc+:xnack-")
    );
    assert!(!runs("gfx90a:xnack+", "gfx90a:xnack-") && !runs("gfx90a:xnack-", "gfx90a"));
    assert!(!runs("gfx1100", "gfx1101") && !runs("gfx1100", "gfx11-generic"));
}

/// The families are those of LLVM's table of generic processors.
#[test]
fn generic_code_runs_on_its_family_only() {
    let families = [
        ("gfx9-generic", "gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c"),
        ("gfx9-4-generic", "gfx942 gfx950"),
        ("gfx10-1-generic", "gfx1010 gfx1011 gfx1012 gfx1013"),
        (
            "gfx10-3-generic",
            "gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036",
        ),
        (
            "gfx11-generic",
            "gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 gfx1154",
        ),
        ("gfx12-generic", "gfx1200 gfx1201"),
        ("gfx11-7-generic", "gfx1170 gfx1171 gfx1172"),
        ("gfx12-5-generic", "gfx1250 gfx1251"),
        ("gfx13-generic", "gfx1310"),
        ("none", "gfx908 gfx90a gfx1250-strict sm_90"),
    ];
    for (generic, _) in families {
        for (family, members) in families {
            for member in members.split(' ') {
                let expected = generic == family && family != "none";
                assert_eq!(
                    target(generic).runs_on(&target(member)),
                    expected,
                    "{generic} on {member}"
                );
            }
        }
    }
}
