use std::process::Stdio;
use std::sync::LazyLock;

use hiprtc::{CompileOptions, Hsaco};
use serde_json::json;

use crate::{Expect, KERNELS, Sandbox, named};

static BUNDLE: LazyLock<Hsaco> = LazyLock::new(|| {
    let options = CompileOptions::new()
        .cache(None)
        .name_expression("ops::scale<float>");
    options
        .compile_bundle(KERNELS, ["gfx1100", "gfx90a:xnack-"])
        .unwrap()
        .into()
});

fn with_bundle() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("bundle.co", BUNDLE.as_bytes());
    sandbox
}

#[test]
fn the_json_agrees_with_the_source() {
    let files = with_bundle()
        .run_bare("inspect bundle.co --json")
        .assert_success()
        .json();
    assert_eq!(files[0]["size"], BUNDLE.as_bytes().len());
    for (index, (target, wave_size)) in [("gfx1100", 32), ("gfx90a:xnack-", 64)]
        .into_iter()
        .enumerate()
    {
        let code = &files[0]["code_objects"][index];
        assert_eq!(code["target"], target);

        let reverse = named(&code["kernels"], "reverse");
        let arguments = json!([
            { "kind": "value", "offset": 0, "size": 16, "written": false, "read_only": false, "name": "pair", "type": "Pair" },
            { "kind": "value", "offset": 16, "size": 1, "written": false, "read_only": false, "name": "index", "type": "char" },
            { "kind": "pointer", "offset": 24, "size": 8, "written": true, "read_only": false, "name": "out", "type": "float*" },
        ]);
        assert_eq!(reverse["arguments"], arguments);
        assert_eq!(reverse["lds_size"], 64 * 4);
        assert_eq!(reverse["max_workgroup_size"], 64);
        assert_eq!(reverse["wave_size"], wave_size);
        assert_eq!(reverse["demangled"], json!(null));
        let kernel = BUNDLE.code_objects()[index].kernel("reverse").unwrap();
        assert_eq!(reverse["vgpr_count"], kernel.vgpr_count());
        assert_eq!(reverse["sgpr_count"], kernel.sgpr_count());

        let scale = named(&code["kernels"], "_ZN3ops5scaleIfEEvPT_");
        assert_eq!(scale["demangled"], "void ops::scale<float>(float*)");
        assert_eq!(scale["signature"], "ops::scale<float>(float* x)");
        assert_eq!(scale["name_expressions"], json!(["ops::scale<float>"]));
        assert_eq!(named(&code["globals"], "counters")["size"], 5 * 4);
        assert_eq!(named(&code["globals"], "limit")["writable"], false);
    }
}

#[test]
fn the_text_has_a_row_for_each_fact() {
    let kernel = BUNDLE.code_objects()[1].kernel("reverse").unwrap();
    let (vector, scalar) = (kernel.vgpr_count(), kernel.sgpr_count());
    let rows = format!(
        "  kernel reverse
    signature    reverse(Pair pair, char index, float* out)
    argument 0   value, 16 bytes at 0
    argument 1   value, 1 byte at 16
    argument 2   pointer, 8 bytes at 24, written
    registers    {vector} vector, {scalar} scalar
    LDS          256 bytes a workgroup
    scratch      0 bytes a thread
    workgroup    up to 64 threads
    wave         64 threads
"
    );
    let outcome = with_bundle().run_bare("inspect bundle.co");
    outcome
        .assert_success()
        .assert_stdout("\ntarget gfx90a:xnack-: ")
        .assert_stdout(&rows);
    outcome
        .assert_stdout("loads as     ops::scale<float>")
        .assert_stdout("variable counters");
}

#[test]
fn filters_choose_as_a_device_would() {
    let sandbox = with_bundle();
    let files = sandbox
        .run_bare("inspect bundle.co -t gfx90a:sramecc+:xnack- -k ops::sc --json")
        .assert_success()
        .json();
    let [code] = &files[0]["code_objects"].as_array().unwrap()[..] else {
        panic!("{files:#}")
    };
    assert_eq!(code["target"], "gfx90a:xnack-");
    assert_eq!(code["kernels"].as_array().unwrap().len(), 1);

    let refused = sandbox.run_bare("inspect bundle.co -t gfx90a:xnack+");
    refused
        .assert_code(1)
        .assert_stderr("cannot run on a gfx90a:xnack+ device");
    sandbox
        .run_bare("inspect bundle.co -k gemm")
        .assert_code(1)
        .assert_stderr("no kernel has `gemm`");
}

#[test]
fn each_bad_file_is_explained_and_the_good_one_still_shown() {
    let sandbox = with_bundle();
    let image = BUNDLE.code_objects()[0].as_bytes();
    sandbox.write("short", &image[..image.len() - 1]);
    sandbox.write("empty", "");
    sandbox.write("source", KERNELS);
    let bad = [
        ("short", "truncated"),
        ("empty", "expected an AMD GPU code object"),
        ("source", "expected an AMD GPU code object"),
        ("missing", "No such file"),
        (".", "not a regular file"),
    ];
    let line = format!("inspect {} bundle.co", bad.map(|(name, _)| name).join(" "));
    let text = sandbox.run_bare(&line);
    text.assert_code(1).assert_stdout("kernel reverse");
    let files = sandbox
        .run_bare(&format!("{line} --json"))
        .assert_code(1)
        .json();
    for (index, (name, cause)) in bad.into_iter().enumerate() {
        let error = files[index]["error"].as_str().unwrap();
        assert!(
            files[index]["file"] == name && error.contains(cause),
            "{files:#}"
        );
        text.assert_stderr(&format!("error: {name}: {error}"));
    }
    assert_eq!(files[bad.len()]["code_objects"][0]["target"], "gfx1100");
}

#[test]
fn a_reader_that_has_gone_is_no_error() {
    let sandbox = with_bundle();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = sandbox.command("inspect bundle.co");
    let output = command
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{output:?}"
    );
}

#[test]
fn spirv_is_shown_for_a_device_that_has_no_other_code() {
    let sandbox = Sandbox::new();
    sandbox.write("spirv.co", crate::spirv::BUNDLE);
    let shown = sandbox.run_bare("inspect spirv.co --target gfx1250");
    shown
        .assert_success()
        .assert_stdout("SPIR-V, compiled when it is loaded: ");
    shown.assert_stdout("2 kernels\n  kernel clear\n  kernel negate\n");

    let files = sandbox
        .run_bare("inspect spirv.co --kernel neg --json")
        .json();
    assert_eq!(files[0]["code_objects"], json!([]));
    let negate = json!({ "name": "negate", "demangled": null, "name_expressions": [] });
    assert_eq!(files[0]["spirv"]["kernels"], json!([negate]));
    sandbox
        .run_bare("inspect spirv.co --kernel none")
        .assert_code(1);
}
