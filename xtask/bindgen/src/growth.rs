//! Refuses bindings that would break a program which builds with the present ones.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use crate::item::{replace_words, words};

/// By name, all that a user's code can depend on: a signature, a value, a struct's whole list of
/// fields. A union's members and an enum's values are entries of their own, as more may be added.
type Declarations = BTreeMap<String, String>;

/// Fails unless the generated source `new` declares all that `old` does, and alike.
pub(crate) fn check_growth(old: &str, new: &str) -> Result<()> {
    let (old, new) = (declarations(old), declarations(new));
    let lost = Vec::from_iter(old.keys().filter(|name| !new.contains_key(*name)));
    let changed: String = (old.iter())
        .filter_map(|(name, was)| Some((name, was, new.get(name).filter(|is| *is != was)?)))
        .map(|(name, was, is)| format!("\n{name}\n  was: {was}\n  now: {is}"))
        .collect();
    let remedy = "For an item that has come to differ between releases, the rule \"extend\" keeps \
                  its name and form";
    ensure!(
        lost.is_empty(),
        "regenerating would remove {lost:?}. {remedy}"
    );
    ensure!(
        changed.is_empty(),
        "regenerating would change what users have. {remedy}:{changed}"
    );
    Ok(())
}

fn declarations(source: &str) -> Declarations {
    let (mut all, mut aliases) = (Declarations::new(), Declarations::new());
    // The keyword and the name of the type whose members follow.
    let mut owner = ("", "");
    for line in source.lines().map(str::trim) {
        let after = |mark| line.split_once(mark).map_or("", |(_, rest)| rest);
        let (name, form) = match words(line).collect::<Vec<_>>()[..] {
            _ if line.starts_with("//") => continue,
            ["pub", "use", "hip_sys", ref names @ ..] => {
                all.extend(names.iter().map(|&name| (name.into(), "HIP's".into())));
                continue;
            }
            ["pub", "use", "self", target, "as", name] => (name.into(), target.into()),
            ["pub", "use", .., target, "as", name] => {
                aliases.insert(name.into(), target.into());
                (name.into(), target.into())
            }
            ["pub", "type", name, ..] => {
                let target = after(" = ").trim_end_matches(';');
                aliases.insert(name.into(), target.into());
                (name.into(), target.into())
            }
            ["pub", "const", name, ..] => (name.into(), after(": ").into()),
            ["pub", keyword @ ("struct" | "union" | "enum"), name, ..] => {
                owner = (keyword, name);
                (name.into(), line.into())
            }
            ["linked" | "lazy", "fn", name, ..] => (name.into(), signature(after("("))),
            ["pub", field, ..] if line.ends_with(',') && owner.0 == "struct" => {
                // A literal must name every field, so the list cannot grow.
                let fields = all.entry(owner.1.into()).or_default();
                *fields += &format!(" .{field}: {}", after(": "));
                continue;
            }
            ["pub", member, ..] if line.ends_with(',') => {
                (format!("{}::{member}", owner.1), after(": ").into())
            }
            // An enum's value, or a bit-field.
            [member, ..] if line.ends_with(',') && line.contains(" = ") => {
                (format!("{}::{member}", owner.1), after(" = ").into())
            }
            _ => continue,
        };
        all.insert(name, form);
    }
    let spelled = |(name, form): (String, String)| (name, spell_out(&form, &aliases));
    all.into_iter().map(spelled).collect()
}

/// The types in what follows a function's opening parenthesis, without how it is resolved.
fn signature(rest: &str) -> String {
    let rest = rest.trim_end_matches(';').trim_end_matches(", compiles");
    let rest = rest.split_once(" = ").map_or(rest, |(types, _)| types);
    let unnamed = |part| str::split_once(part, ": ").map_or(part, |(_, ty)| ty);
    format!(
        "({}",
        Vec::from_iter(rest.split(", ").map(unnamed)).join(", ")
    )
}

/// A new name for a type changes nothing.
fn spell_out(form: &str, aliases: &Declarations) -> String {
    replace_words(form, |word| Some(spell_out(aliases.get(word)?, aliases)))
}
