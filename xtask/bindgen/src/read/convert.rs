//! Turns bindgen's output into [`Items`].

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use quote::ToTokens;
use regex::{Regex, RegexSet};

use crate::item::{BitField, Field, Item, Items, Record, rename_type};

/// bindgen's helper for bit-fields, which a plain array replaces.
const BIT_STORAGE: &str = "__BindgenBitfieldUnit";

pub(super) fn items(file: &syn::File, skip: &RegexSet) -> Result<Items> {
    let mut converter = Converter {
        items: Items::new(),
        layouts: layouts(file),
        bit_access: Regex::new(r"self\.(\w+)\.get\w*(?:::<|\()(\d+)usize,(\d+)u8")?,
        skip,
    };
    for item in &file.items {
        let context = || format!("cannot bind `{}`; `skip` leaves it out", text(item));
        converter.item(item).with_context(context)?;
    }
    name_anonymous_types(&mut converter.items);
    dissolve_anonymous_enums(&mut converter.items);
    Ok(converter.items)
}

struct Converter<'a> {
    items: Items,
    /// Numbers by the message of bindgen's assertion, such as `Size of dim3`.
    layouts: BTreeMap<String, u64>,
    bit_access: Regex,
    skip: &'a RegexSet,
}

impl Converter<'_> {
    fn item(&mut self, item: &syn::Item) -> Result<()> {
        match item {
            syn::Item::Const(c) if c.ident == "_" => Ok(()),
            syn::Item::Const(c) => self.add(&c.ident, |_| constant(&c.ty, &c.expr)),
            syn::Item::Type(alias) => self.add(&alias.ident, |_| Ok(Item::Alias(ty(&alias.ty)?))),
            syn::Item::Use(alias) => {
                let syn::UseTree::Path(path) = &alias.tree else {
                    bail!("an unknown kind of import");
                };
                let syn::UseTree::Rename(names) = &*path.tree else {
                    bail!("an unknown kind of import");
                };
                self.add(&names.rename, |_| Ok(Item::Alias(names.ident.to_string())))
            }
            syn::Item::Struct(s) if s.ident == BIT_STORAGE => Ok(()),
            syn::Item::Struct(s) => self.add(&s.ident, |this| match &s.fields {
                syn::Fields::Unnamed(integer) => {
                    // Its values need the 64 bits that a `long` lacks on Windows.
                    let repr = ty(&integer.unnamed[0].ty)?;
                    Ok(Item::Enum(if repr == "c_ulong" {
                        "u64".into()
                    } else {
                        repr
                    }))
                }
                syn::Fields::Named(fields) => this.record(&s.ident, &s.attrs, fields, false),
                syn::Fields::Unit => Ok(Item::Opaque),
            }),
            syn::Item::Union(u) => self.add(&u.ident, |this| {
                this.record(&u.ident, &u.attrs, &u.fields, true)
            }),
            syn::Item::Impl(block) => self.members(block),
            syn::Item::ForeignMod(block) => block.items.iter().try_for_each(|item| match item {
                syn::ForeignItem::Fn(f) => self.add(&f.sig.ident, |_| function(f)),
                syn::ForeignItem::Static(s) => self.add(&s.ident, |_| bail!("a variable")),
                _ => bail!("an unknown kind of declaration"),
            }),
            _ => bail!("an unknown kind of item"),
        }
    }

    fn add(&mut self, name: &syn::Ident, item: impl Fn(&Self) -> Result<Item>) -> Result<()> {
        let name = name.to_string();
        if !self.skip.is_match(&name) {
            let item = item(self)?;
            self.items.insert(name, item);
        }
        Ok(())
    }

    fn record(
        &self,
        name: &syn::Ident,
        attributes: &[syn::Attribute],
        members: &syn::FieldsNamed,
        is_union: bool,
    ) -> Result<Item> {
        let layout = |what: String| self.layouts.get(&what).copied();
        let Some(size) = layout(format!("Size of {name}")) else {
            let is_opaque = members.named.iter().all(|m| text(&m.ident) == "_unused");
            ensure!(is_opaque, "bindgen gave no layout");
            return Ok(Item::Opaque);
        };
        let mut fields = Vec::new();
        for member in &members.named {
            let field = text(&member.ident);
            fields.push(Field {
                name: field_name(&field),
                ty: ty(&member.ty)?,
                offset: layout(format!("Offset of field: {name}::{field}")),
            });
        }
        let reprs = attributes.iter().filter(|a| a.path().is_ident("repr"));
        let reprs = reprs.map(|repr| Ok(text(&repr.meta.require_list()?.tokens)));
        Ok(Item::Record(Record {
            is_union,
            repr: reprs.collect::<Result<Vec<_>>>()?.join(", "),
            size,
            align: layout(format!("Alignment of {name}")).context("no alignment")?,
            fields,
            bit_fields: Vec::new(),
        }))
    }

    /// Takes an enum's variants, or a struct's bit-fields, from an `impl` block.
    fn members(&mut self, block: &syn::ItemImpl) -> Result<()> {
        let owner = text(&block.self_ty);
        let mut values = Vec::new();
        for member in &block.items {
            match (member, self.items.get_mut(&owner)) {
                (syn::ImplItem::Const(variant), _) if block.generics.params.is_empty() => {
                    let syn::Expr::Call(call) = &variant.expr else {
                        bail!("a variant without a number");
                    };
                    let value = text(&call.args).parse::<i128>()? as i64;
                    let repeats = values.contains(&value);
                    values.push(value);
                    let name = format!("{owner}::{}", variant.ident);
                    self.items.insert(name, Item::Variant { value, repeats });
                }
                (syn::ImplItem::Fn(getter), Some(Item::Record(record))) => {
                    if let Some(access) = self.bit_access.captures(&text(&getter.block)) {
                        record.bit_fields.push(BitField {
                            name: getter.sig.ident.to_string(),
                            storage: field_name(&access[1]),
                            first: access[2].parse()?,
                            width: access[3].parse()?,
                        });
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Reads bindgen's layout assertions, each of the form `["message"][expression - NUMBERusize]`.
fn layouts(file: &syn::File) -> BTreeMap<String, u64> {
    let constants = file.items.iter().filter_map(|item| match item {
        syn::Item::Const(constant) if constant.ident == "_" => Some(&constant.expr),
        _ => None,
    });
    let source: String = constants.map(|c| c.to_token_stream().to_string()).collect();
    let assertions = source.split(';').filter_map(|assertion| {
        let message = assertion.split('"').nth(1)?;
        let (number, _) = assertion.rsplit_once('-')?.1.split_once("usize")?;
        Some((message.to_owned(), number.trim().parse().ok()?))
    });
    assertions.collect()
}

fn function(function: &syn::ForeignItemFn) -> Result<Item> {
    ensure!(function.sig.variadic.is_none(), "it is variadic");
    let is_renamed = |a: &syn::Attribute| a.path().is_ident("link_name");
    ensure!(!function.attrs.iter().any(is_renamed), "it is not C");
    let params = function.sig.inputs.iter().map(|param| match param {
        syn::FnArg::Typed(param) => Ok((text(&param.pat), ty(&param.ty)?)),
        syn::FnArg::Receiver(_) => bail!("it is a method"),
    });
    Ok(Item::Function {
        params: params.collect::<Result<_>>()?,
        output: output(&function.sig.output)?.unwrap_or_else(|| "()".into()),
    })
}

fn constant(constant_type: &syn::Type, value: &syn::Expr) -> Result<Item> {
    Ok(Item::Constant {
        ty: ty(constant_type)?,
        value: match value {
            syn::Expr::Lit(literal) => literal.to_token_stream().to_string(),
            _ => text(value),
        },
    })
}

fn output(output: &syn::ReturnType) -> Result<Option<String>> {
    match output {
        syn::ReturnType::Default => Ok(None),
        // `Result<!, _>` is not stable.
        syn::ReturnType::Type(_, output) if matches!(**output, syn::Type::Never(_)) => Ok(None),
        syn::ReturnType::Type(_, output) => ty(output).map(Some),
    }
}

/// Spells a type as a person would, with no module paths.
fn ty(node: &syn::Type) -> Result<String> {
    Ok(match node {
        syn::Type::Ptr(pointer) => format!("*{} {}", text(&pointer.mutability), ty(&pointer.elem)?),
        syn::Type::Reference(reference) => format!("&{}", ty(&reference.elem)?),
        syn::Type::Array(array) => {
            let length = text(&array.len);
            let length = length.trim_end_matches("usize");
            format!("[{}; {length}]", ty(&array.elem)?)
        }
        syn::Type::FnPtr(function) => {
            ensure!(function.variadic.is_none(), "a variadic callback");
            let params = function.inputs.iter().map(|param| ty(&param.ty));
            let params = params.collect::<Result<Vec<_>>>()?.join(", ");
            let output = output(&function.output)?.map_or(String::new(), |ty| format!(" -> {ty}"));
            format!("unsafe extern \"C\" fn({params}){output}")
        }
        syn::Type::Path(path) => {
            let last = path.path.segments.last().context("an empty path")?;
            let syn::PathArguments::AngleBracketed(arguments) = &last.arguments else {
                return Ok(last.ident.to_string());
            };
            match arguments.args.first() {
                Some(syn::GenericArgument::Type(inner)) if last.ident == BIT_STORAGE => ty(inner)?,
                Some(syn::GenericArgument::Type(inner)) if last.ident == "Option" => {
                    format!("Option<{}>", ty(inner)?)
                }
                _ => bail!("the generic type {}", last.ident),
            }
        }
        _ => bail!("the type {}", text(node)),
    })
}

/// `anon_1` for an anonymous member, `bitfield_1` for the storage of bit-fields.
fn field_name(name: &str) -> String {
    let name = name.strip_prefix("__bindgen_").unwrap_or(name);
    name.replace("_bitfield", "bitfield")
        .replace("_bindgen_", "")
}

/// Names each anonymous type for the field that has it. bindgen numbers them, and the numbers
/// would shift whenever a release adds one.
fn name_anonymous_types(items: &mut Items) {
    let is_anonymous = |name: &str| name.contains("_bindgen_ty_");
    while let Some((old, new)) = items.iter().find_map(|(name, item)| match item {
        Item::Record(record) if !is_anonymous(name) => record.fields.iter().find_map(|field| {
            let old = crate::item::words(&field.ty).find(|word| is_anonymous(word))?;
            Some((old.to_owned(), format!("{name}_{}", field.name)))
        }),
        _ => None,
    }) {
        rename_type(items, &old, &new);
    }
}

/// Makes plain numbers of the constants of an enum that has no name.
fn dissolve_anonymous_enums(items: &mut Items) {
    let is_anonymous = |name: &str| name.starts_with("_bindgen_ty_");
    items.retain(|name, _| !is_anonymous(name));
    for item in items.values_mut() {
        if let Item::Constant { ty, value } = item
            && is_anonymous(ty)
        {
            *value = value[ty.len()..].trim_matches(['(', ')']).to_owned();
            *ty = "c_int".to_owned();
        }
    }
}

/// The tokens of `node` with no space between them.
fn text(node: &impl ToTokens) -> String {
    node.to_token_stream().to_string().replace(' ', "")
}
