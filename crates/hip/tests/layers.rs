//! The crate's modules import in one direction, in the order in which `lib.rs` declares them.

use std::fs;
use std::path::{Path, PathBuf};

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

/// The text of `file` without its comments and its unit tests.
fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    let lines = text.lines().take_while(|line| *line != "#[cfg(test)]");
    Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n")
}

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|entry| files_in(entry.unwrap().path()))
            .collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// The names that follow `crate::` in `code`: modules, and what `lib.rs` re-exports.
fn imports(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::")
        .skip(1)
        .flat_map(|rest| match rest.strip_prefix('{') {
            Some(list) => words(&list[..list.find('}').unwrap()]).collect(),
            None => Vec::from_iter(words(rest).next()),
        })
}

#[test]
fn no_module_imports_from_its_own_layer_or_a_higher_one() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let root = code_of(&source.join("lib.rs"));
    let mut modules = Vec::new();
    for (layer, group) in root.split("\n\n").enumerate() {
        let declared = group.lines().filter_map(|line| line.split_once("mod "));
        modules.extend(declared.map(|(_, name)| (name.trim_end_matches(';'), layer)));
    }
    let layer_of = |name: &str| {
        let exports = root.split("pub use crate::").skip(1);
        let mut exports =
            exports.map(|rest| Vec::from_iter(words(&rest[..rest.find(';').unwrap()])));
        let module = exports
            .find(|path| path.contains(&name))
            .map_or(name, |path| path[0]);
        modules.iter().copied().find(|(other, _)| *other == module)
    };

    let (mut downward, mut others) = (0, Vec::new());
    for &(module, layer) in &modules {
        for file in files_in(source.join(module)) {
            let code = code_of(&file);
            for (imported, its_layer) in imports(&code).filter_map(layer_of) {
                if its_layer < layer {
                    downward += 1;
                } else if imported != module {
                    others.push(format!("{} imports from {imported}", file.display()));
                }
            }
        }
    }
    assert!(others.is_empty(), "{others:#?}");
    assert!(downward > 100, "only {downward} imports were found");
}
