//! The `#[kernel]` attribute, which `rocm-device` exports and documents.
//!
//! It leaves the function as it is, and adds an entry point that makes the parameters of the launch's
//! arguments, and a description for the builder. Types decide what each parameter is. The macro tells only
//! values from references.

mod parameter;

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Error, Expr, ItemFn, Meta, Result, ReturnType, Signature};

use crate::parameter::Parameter;

#[expect(missing_docs, reason = "`rocm-device` documents it")]
#[proc_macro_attribute]
pub fn kernel(
    options: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    let mut output = TokenStream::from(item.clone());
    let added = syn::parse(item).and_then(|function| expand(options.into(), &function));
    output.extend(added.unwrap_or_else(Error::into_compile_error));
    output.into()
}

fn expand(options: TokenStream, function: &ItemFn) -> Result<TokenStream> {
    let signature = &function.sig;
    check(signature)?;
    let block = block(options)?;
    let inputs = signature.inputs.iter().enumerate();
    let parameters: Vec<_> = inputs.map(Parameter::new).collect::<Result<_>>()?;

    let (name, is_unsafe) = (&signature.ident, signature.unsafety.is_some());
    let plain = name.unraw();
    // With its own name for a symbol, a kernel such as `exp` or `memcpy` would clash with the compiler's.
    let (symbol, description_symbol) = (format!("kernel_{plain}"), format!("rocm.kernel.{plain}"));
    let docs = (function.attrs.iter()).filter_map(|attribute| match &attribute.meta {
        Meta::NameValue(pair) if pair.path.is_ident("doc") => Some(&pair.value),
        _ => None,
    });
    let aliases = parameters.iter().map(|parameter| {
        let alias = format_ident!("__{plain}_{}", parameter.index);
        let (element, visibility) = (parameter.element(), &function.vis);
        quote! {
            #[doc(hidden)]
            #[allow(dead_code, non_camel_case_types, private_interfaces)]
            #visibility type #alias = #element;
        }
    });
    let each =
        |part: fn(&Parameter<'_>) -> TokenStream| Vec::from_iter(parameters.iter().map(part));
    let (described, arguments) = (each(|it| it.description()), each(|it| it.arguments()));
    let (held, lent) = (each(|it| it.held()), each(|it| it.lent()));
    let setup = parameter::setup();
    // An attribute below this one could still make the function `unsafe`, behind the description's back.
    let blanks = parameters.iter().map(|_| quote!(_));
    let is_safe = (!is_unsafe).then(|| quote!(let _: fn(#(#blanks),*) = #name;));

    Ok(quote! {
        #(#aliases)*

        #[allow(dead_code, unexpected_cfgs, unused_mut, unused_unsafe, unsafe_code, clippy::all)]
        const _: () = {
            const __ROCM_KERNEL: ::rocm_device::entry::Description = ::rocm_device::entry::Description {
                module: ::core::module_path!(),
                is_unsafe: #is_unsafe,
                block: #block,
                parameters: &[#(#described),*],
                docs: ::core::concat!(#(#docs, "\n"),*),
            };

            #[cfg_attr(target_arch = "amdgpu", unsafe(export_name = #description_symbol))]
            static __ROCM_DESCRIPTION: [::core::primitive::u8; __ROCM_KERNEL.text::<0>().1] = __ROCM_KERNEL.text().0;

            // It is checked on the host too, so that a mistake shows in an editor and in `cargo check`.
            ::rocm_device::entry_point! {
                #symbol __rocm_entry(#(#arguments)*) {
                    let mut #setup = unsafe { ::rocm_device::entry::Setup::begin(__ROCM_KERNEL.block) };
                    #is_safe
                    #(#held)*
                    unsafe { #setup.finish() };
                    unsafe { #name(#(#lent),*) }
                }
            }
        };
    })
}

fn check(signature: &Signature) -> Result<()> {
    let refuse = |part: &dyn quote::ToTokens, why| Err(Error::new_spanned(part, why));
    let generics = &signature.generics;
    if generics.type_params().next().is_some() || generics.const_params().next().is_some() {
        return refuse(
            generics,
            "a kernel cannot be generic; write one for each type, and let them call a generic function",
        );
    }
    if let Some(keyword) = &signature.asyncness {
        return refuse(keyword, "a kernel cannot be `async`");
    }
    match &signature.output {
        ReturnType::Default => Ok(()),
        output => refuse(
            output,
            "a kernel returns nothing; give it a `&mut Output<T>`",
        ),
    }
}

/// The option `block`, as an `Option<[u32; 3]>`.
fn block(options: TokenStream) -> Result<TokenStream> {
    const USAGE: &str = "expected `block = X`, `block = (X, Y)` or `block = (X, Y, Z)`";
    if options.is_empty() {
        return Ok(quote!(::core::option::Option::None));
    }
    let sizes = match syn::parse2(options.clone()) {
        Ok(Meta::NameValue(pair)) if pair.path.is_ident("block") => match pair.value {
            Expr::Tuple(tuple) => tuple.elems,
            size => Punctuated::from_iter([size]),
        },
        _ => Punctuated::new(),
    };
    if !(1..=3).contains(&sizes.len()) {
        return Err(Error::new_spanned(options, USAGE));
    }
    let sizes = (0..3).map(|axis| sizes.get(axis).map_or(quote!(1), |size| quote!(#size)));
    Ok(quote!(::rocm_device::entry::block([#(#sizes),*])))
}
