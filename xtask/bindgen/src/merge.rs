//! Merges the releases of a library into one API, and finds where they conflict.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail, ensure};

use crate::config::{LIBRARIES_FILE, Library, Rule, Version};
use crate::item::{Item, Items, owner, rename_type, replace_words};
use crate::ledger::Ledger;

/// The union of all releases, by Rust name.
pub(crate) type Api = BTreeMap<String, Merged>;

/// The names that other sys crates define, each with the key of its library.
pub(crate) type Shared = BTreeMap<String, String>;

#[derive(Clone, Debug)]
pub(crate) struct Merged {
    pub(crate) item: Item,
    /// The releases that have the item in this form, oldest first.
    pub(crate) releases: Vec<Version>,
    /// The name in C, if other releases have another form under it.
    pub(crate) form_of: Option<String>,
}

type Views = BTreeMap<Version, Items>;

/// Merges `ledger`, leaving out what `shared` defines already.
pub(crate) fn merge(library: &Library, ledger: &Ledger, shared: &Shared) -> Result<Api> {
    let readings = ledger.readings.iter();
    let mut views: Views = readings.map(|(&r, read)| (r, read.items.clone())).collect();
    let mut c_names = BTreeMap::new();
    let mut applied = BTreeSet::new();

    // A split type changes everything that mentions it, so those come first, one at a time.
    let splits = || {
        library
            .conflicts
            .iter()
            .filter(|(_, rule)| **rule == Rule::Split)
    };
    while let Some((name, forms)) = splits()
        .map(|(name, _)| (name, forms_of(&views, name)))
        .find(|(_, forms)| forms.len() > 1 && forms[0].item.is_type())
    {
        for (new, form) in named_forms(name, forms) {
            for (_, items) in views.iter_mut().filter(|(r, _)| form.releases.contains(r)) {
                rename_type(items, name, &new);
            }
            c_names.insert(new, name.clone());
        }
        applied.insert(name.as_str());
    }

    let mut api = Api::new();
    let mut unruled = String::new();
    let names: BTreeSet<_> = views.values().flat_map(Items::keys).collect();
    for name in names.into_iter().filter(|n| !shared.contains_key(owner(n))) {
        let mut forms = forms_of(&views, name);
        if forms.len() == 1 {
            let form_of = c_names.get(name).cloned();
            api.insert(
                name.clone(),
                Merged {
                    form_of,
                    ..forms.remove(0)
                },
            );
            continue;
        }
        match library.conflicts.get(name) {
            Some(Rule::Newest) => drop(api.insert(name.clone(), newest(name, forms, &views)?)),
            Some(Rule::Split) => api.extend(named_forms(name, forms)),
            None => {
                unruled += &format!("\n{name}");
                for form in forms {
                    unruled += &format!("\n  {}: {}", form.releases[0], describe(&form.item));
                }
            }
        }
        applied.insert(name);
    }
    ensure!(
        unruled.is_empty(),
        "these differ between releases, and need a rule under `conflicts` in \
         {LIBRARIES_FILE}:{unruled}"
    );
    if let Some(name) = library
        .conflicts
        .keys()
        .find(|n| !applied.contains(n.as_str()))
    {
        bail!("`{name}` has a rule in {LIBRARIES_FILE}, but no two releases differ in it");
    }
    Ok(api)
}

/// The distinct forms of an item, oldest first, each as its newest release spells it.
fn forms_of(views: &Views, name: &str) -> Vec<Merged> {
    let mut forms = Vec::<(Item, Merged)>::new();
    for (&release, items) in views {
        let Some(item) = items.get(name) else {
            continue;
        };
        let meaning = meaning(item, items);
        match forms.last_mut() {
            Some((last, form)) if *last == meaning => {
                form.item = item.clone();
                form.releases.push(release);
            }
            _ => {
                let form = Merged {
                    item: item.clone(),
                    releases: vec![release],
                    form_of: None,
                };
                forms.push((meaning, form));
            }
        }
    }
    forms.into_iter().map(|(_, form)| form).collect()
}

/// The item's essence with every alias spelled out, so that a new name for a type is no conflict.
fn meaning(item: &Item, items: &Items) -> Item {
    let mut item = item.essence();
    for ty in item.types_mut() {
        *ty = spell_out(ty, items);
    }
    item
}

fn spell_out(ty: &str, items: &Items) -> String {
    replace_words(ty, |word| match items.get(word) {
        Some(Item::Alias(target)) => Some(spell_out(target, items)),
        _ => None,
    })
}

fn named_forms(name: &str, forms: Vec<Merged>) -> Vec<(String, Merged)> {
    let named = forms.into_iter().map(|form| {
        let Version { major, minor } = form.releases[0];
        let new = format!("{name}_v{major}_{minor}");
        let form_of = Some(name.to_owned());
        (new, Merged { form_of, ..form })
    });
    named.collect()
}

/// Applies the rule "newest", after checking what can be checked of its claim.
fn newest(name: &str, mut forms: Vec<Merged>, views: &Views) -> Result<Merged> {
    let mut newest = forms.pop().expect("a conflict has two forms");
    let resolved = |form: &Merged| meaning(&form.item, &views[&form.releases[0]]);
    for form in &forms {
        ensure!(
            has_same_abi(&resolved(form), &resolved(&newest)),
            "the rule \"newest\" does not fit `{name}`, whose ABI differs between {} and {}",
            form.releases[0],
            newest.releases[0],
        );
    }
    let older = forms.into_iter().flat_map(|form| form.releases);
    newest.releases.splice(0..0, older);
    Ok(newest)
}

/// Whether `new` can be passed where `old` is expected. What its bytes mean is the rule's claim, as
/// is that a union which grew is passed by pointer and never in an array.
fn has_same_abi(old: &Item, new: &Item) -> bool {
    let same = |a: &str, b: &str| a == b || (a.starts_with('*') && b.starts_with('*'));
    match (old, new) {
        (Item::Record(old), Item::Record(new)) => {
            let is_in_place = |field: &crate::item::Field| {
                let kept = new.fields.iter().find(|other| other.name == field.name);
                kept.is_none_or(|kept| kept.offset == field.offset)
            };
            let fits = old.size == new.size || (new.is_union && old.size < new.size);
            fits && old.align == new.align && old.fields.iter().all(is_in_place)
        }
        (
            Item::Function { params, output },
            Item::Function {
                params: p,
                output: o,
            },
        ) => {
            params.len() == p.len()
                && params.iter().zip(p).all(|(a, b)| same(&a.1, &b.1))
                && same(output, o)
        }
        (Item::Alias(old), Item::Alias(new)) => same(old, new),
        (Item::Enum(old), Item::Enum(new)) => [old, new]
            .iter()
            .all(|repr| ["c_int", "c_uint"].contains(&repr.as_str())),
        _ => false,
    }
}

fn describe(item: &Item) -> String {
    serde_json::to_string(item).unwrap_or_default()
}
