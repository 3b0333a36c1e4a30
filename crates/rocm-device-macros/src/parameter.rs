//! The code for one parameter of a kernel.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Error, FnArg, Pat, Result, Type};

/// The types that are one argument. A type of the user's that takes such a name fails a bound.
const NUMBERS: [&str; 12] = [
    "u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64",
];
/// The most words of a value, and of what follows a buffer's address.
const VALUE_WORDS: usize = 32;
const BUFFER_WORDS: usize = 4;

#[derive(Clone, Copy)]
enum Kind {
    Number,
    Value,
    ByRef,
    ByMut,
}

pub(crate) struct Parameter<'a> {
    pub(crate) index: usize,
    name: String,
    kind: Kind,
    /// The value's type, or what the reference refers to.
    ty: &'a Type,
}

/// The entry point's variable for its `Setup`.
pub(crate) fn setup() -> Ident {
    Ident::new("__rocm_setup", Span::mixed_site())
}

impl<'a> Parameter<'a> {
    pub(crate) fn new((index, input): (usize, &'a FnArg)) -> Result<Self> {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "a kernel cannot be a method"));
        };
        let name = match &*input.pat {
            Pat::Ident(pattern) => pattern.ident.unraw().to_string(),
            _ => format!("argument_{index}"),
        };
        let mut ty = &*input.ty;
        // A type that came through another macro is wrapped.
        while let Type::Group(syn::TypeGroup { elem, .. })
        | Type::Paren(syn::TypeParen { elem, .. }) = ty
        {
            ty = elem;
        }
        let (kind, ty) = match ty {
            Type::Reference(to) if to.mutability.is_some() => (Kind::ByMut, &*to.elem),
            Type::Reference(to) => (Kind::ByRef, &*to.elem),
            Type::Path(it) if NUMBERS.iter().any(|name| it.path.is_ident(name)) => {
                (Kind::Number, ty)
            }
            _ => (Kind::Value, ty),
        };
        Ok(Self {
            index,
            name,
            kind,
            ty,
        })
    }

    fn variable(&self, part: impl std::fmt::Display) -> Ident {
        let (index, part) = (self.index, part.to_string());
        format_ident!("__rocm_{index}_{part}", span = Span::mixed_site())
    }

    fn words(&self) -> impl Iterator<Item = Ident> {
        let count = match self.kind {
            Kind::Number => 0,
            Kind::Value => VALUE_WORDS,
            Kind::ByRef | Kind::ByMut => BUFFER_WORDS,
        };
        (0..count).map(|word| self.variable(word))
    }

    /// The type that the host passes, or has a buffer of.
    pub(crate) fn element(&self) -> TokenStream {
        let ty = self.ty;
        match self.kind {
            Kind::Number | Kind::Value => quote!(#ty),
            Kind::ByRef | Kind::ByMut => quote!(<#ty as ::rocm_device::entry::Passed>::Element),
        }
    }

    pub(crate) fn description(&self) -> TokenStream {
        let (name, ty) = (&self.name, self.ty);
        let function = match self.kind {
            Kind::Number => quote!(number),
            Kind::Value => quote!(value),
            Kind::ByRef => quote!(by_ref),
            Kind::ByMut => quote!(by_mut),
        };
        quote_spanned!(ty.span()=> ::rocm_device::entry::Parameter::#function::<#ty>(#name))
    }

    /// Its part of the entry point's parameters.
    pub(crate) fn arguments(&self) -> TokenStream {
        let (first, ty, index) = (self.variable("first"), self.ty, self.index);
        let choice = |word: usize| {
            quote! {
                ::rocm_device::entry::If<{ __ROCM_KERNEL.parameters[#index].words() > #word }>
                    as ::rocm_device::entry::Arguments
            }
        };
        let (words, choices) = (self.words(), (0..).map(choice));
        let words = words
            .zip(choices)
            .map(|(word, choice)| quote!(#word: <#choice>::Word,));
        let has_address = choice(0);
        match self.kind {
            Kind::Number => quote!(#first: #ty,),
            Kind::Value => quote!(#(#words)*),
            Kind::ByRef | Kind::ByMut => quote!(#first: <#has_address>::Address, #(#words)*),
        }
    }

    /// The statement that makes it of its arguments.
    pub(crate) fn held(&self) -> TokenStream {
        let (held, first, ty) = (self.variable("held"), self.variable("first"), self.ty);
        let (words, setup) = (self.words(), setup());
        let words = quote!([#(::rocm_device::entry::Given::get(#words)),*]);
        match self.kind {
            Kind::Number => quote!(let #held = #first;),
            Kind::Value => {
                quote!(let #held = <#ty as ::rocm_device::entry::Value>::from_words(#words);)
            }
            Kind::ByRef | Kind::ByMut => quote! {
                let #held = <#ty as ::rocm_device::entry::Passed>::hold;
                let mut #held = unsafe { #held(::rocm_device::entry::Given::get(#first), #words, &mut #setup) };
            },
        }
    }

    /// What the kernel is called with.
    pub(crate) fn lent(&self) -> TokenStream {
        let (held, ty) = (self.variable("held"), self.ty);
        match self.kind {
            Kind::Number | Kind::Value => quote!(#held),
            Kind::ByRef => quote!(<#ty as ::rocm_device::entry::ByRef>::lend(&#held)),
            Kind::ByMut => quote!(&mut #held),
        }
    }
}
