//! A declaration of a C API, with its types spelled in Rust.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The items of one library by name. An enum's variant is named `Enum::Variant`.
pub(crate) type Items = BTreeMap<String, Item>;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Item {
    Function {
        /// Names and types.
        params: Vec<(String, String)>,
        output: String,
    },
    /// A macro that gives a function a second name.
    Synonym(String),
    Record(Record),
    /// A struct that is only declared.
    Opaque,
    /// An enum, with its integer type.
    Enum(String),
    Variant {
        /// The bits, which stand for a larger number if they are negative and the enum is unsigned.
        value: i64,
        /// Whether an earlier variant has the same value.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        repeats: bool,
    },
    Alias(String),
    Constant {
        ty: String,
        value: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_union: bool,
    pub(crate) repr: String,
    pub(crate) size: u64,
    pub(crate) align: u64,
    pub(crate) fields: Vec<Field>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) bit_fields: Vec<BitField>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Field {
    pub(crate) name: String,
    pub(crate) ty: String,
    /// Unknown for a member that has no name in C.
    pub(crate) offset: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct BitField {
    pub(crate) name: String,
    pub(crate) storage: String,
    pub(crate) first: u64,
    pub(crate) width: u64,
}

impl Item {
    pub(crate) fn is_type(&self) -> bool {
        matches!(
            self,
            Self::Record(_) | Self::Opaque | Self::Enum(_) | Self::Alias(_)
        )
    }

    /// Every type that the item mentions.
    pub(crate) fn types_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::Function { params, output } => {
                let params = params.iter_mut().map(|(_, ty)| ty);
                params.chain([output]).collect()
            }
            Self::Record(record) => record.fields.iter_mut().map(|f| &mut f.ty).collect(),
            Self::Enum(ty) | Self::Alias(ty) | Self::Constant { ty, .. } => vec![ty],
            Self::Synonym(_) | Self::Opaque | Self::Variant { .. } => Vec::new(),
        }
    }

    /// The names in [`Self::types_mut`].
    pub(crate) fn mentions(&self) -> Vec<String> {
        let mut item = self.clone();
        let types = item.types_mut();
        let names = types.iter().flat_map(|ty| words(ty));
        names.map(str::to_owned).collect()
    }

    /// The item without what no compiled program depends on.
    pub(crate) fn essence(&self) -> Self {
        let mut item = self.clone();
        match &mut item {
            Self::Function { params, .. } => params.iter_mut().for_each(|(name, _)| name.clear()),
            Self::Variant { repeats, .. } => *repeats = false,
            _ => {}
        }
        item
    }
}

/// Gives the type `old` the name `new`, wherever it appears.
pub(crate) fn rename_type(items: &mut Items, old: &str, new: &str) {
    *items = std::mem::take(items)
        .into_iter()
        .map(|(name, mut item)| {
            for text in item.types_mut() {
                *text = replace_words(text, |word| (word == old).then(|| new.to_owned()));
            }
            if let Item::Constant { value, .. } = &mut item {
                *value = replace_words(value, |word| (word == old).then(|| new.to_owned()));
            }
            match name.strip_prefix(old) {
                Some(rest) if owner(&name) == old => (format!("{new}{rest}"), item),
                _ => (name, item),
            }
        })
        .collect();
}

/// The enum of a variant, or else the item itself.
pub(crate) fn owner(name: &str) -> &str {
    name.split_once("::").map_or(name, |(owner, _)| owner)
}

fn is_separator(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

/// The identifiers in `text`.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_identifier = |word: &&str| word.starts_with(|c: char| !c.is_ascii_digit());
    text.split(is_separator).filter(is_identifier)
}

pub(crate) fn replace_words(text: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let mut replaced = String::new();
    for piece in text.split_inclusive(is_separator) {
        let word = piece.trim_end_matches(is_separator);
        replaced += replace(word).as_deref().unwrap_or(word);
        replaced += &piece[word.len()..];
    }
    replaced
}
