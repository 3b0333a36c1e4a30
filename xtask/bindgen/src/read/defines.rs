//! The macros that bindgen passes over: second names, and numbers cast to a type.

use std::collections::BTreeMap;

use anyhow::Result;
use regex::Regex;

use crate::item::{Item, Items};

/// Adds those of `macros` that `own_text` defines and that stand for something in `items`.
pub(super) fn add(
    items: &mut Items,
    macros: &BTreeMap<String, String>,
    own_text: &str,
) -> Result<()> {
    let casts = [
        Regex::new(r"^\(?\(([\w*]+)\)(-?\w+)\)?$")?,
        Regex::new(r"^static_cast<(\w+)>\((-?\w+)\)$")?,
    ];
    let mut added = Vec::new();
    for (name, _) in definitions(own_text) {
        let Some(body) = macros.get(name).filter(|_| !items.contains_key(name)) else {
            continue;
        };
        let item = match casts.iter().find_map(|cast| cast.captures(body)) {
            Some(cast) => typed_number(items, &cast[1], &cast[2]),
            None => {
                // A second name may stand for another second name.
                let mut chain = std::iter::successors(Some(body), |name| macros.get(*name)).take(8);
                chain.find_map(|target| second_name(items, target))
            }
        };
        added.extend(item.map(|item| (name.to_owned(), item)));
    }
    items.extend(added);
    Ok(())
}

/// The name of each macro that `text` defines, and the first word of its body.
pub(super) fn definitions(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| {
        let mut words = line.trim_start().strip_prefix('#')?.split_whitespace();
        words.next().filter(|word| *word == "define")?;
        words.next().zip(words.next())
    })
}

fn second_name(items: &Items, target: &str) -> Option<Item> {
    match items.get(target) {
        Some(Item::Function { .. }) => Some(Item::Synonym(target.into())),
        Some(item) if item.is_type() => Some(Item::Alias(target.into())),
        Some(item) => Some(item.clone()),
        None => items.keys().find_map(|name| {
            let (ty, variant) = name.split_once("::")?;
            (variant == target).then(|| Item::Constant {
                ty: ty.into(),
                value: name.clone(),
            })
        }),
    }
}

fn typed_number(items: &Items, c_type: &str, number: &str) -> Option<Item> {
    let number = match number.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok()?,
        None => number.parse().ok()?,
    };
    let pointer = format!("core::ptr::without_provenance_mut({number})");
    let (ty, value) = match (c_type, items.get(c_type)) {
        ("int", _) => ("c_int", number.to_string()),
        ("void*", _) => ("*mut c_void", pointer),
        (_, Some(Item::Alias(target))) if target.starts_with("*mut ") => (c_type, pointer),
        (_, Some(Item::Enum(_))) => (c_type, format!("{c_type}({number})")),
        _ => return None,
    };
    let ty = ty.to_owned();
    Some(Item::Constant { ty, value })
}
