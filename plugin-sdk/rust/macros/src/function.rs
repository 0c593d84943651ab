//! Reads a function's signature, and writes the code that calls it from JSON.

use crate::alias;
use crate::options::{Options, text};
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, ItemFn, Pat, PatType, Result, Type};

pub fn derives() -> TokenStream {
    quote! {
        #[derive(::toolbay_sdk::__private::serde::Deserialize, ::toolbay_sdk::__private::schemars::JsonSchema)]
        #[serde(crate = "::toolbay_sdk::__private::serde")]
        #[schemars(crate = "::toolbay_sdk::__private::schemars")]
    }
}

pub fn docs(attributes: &[Attribute]) -> String {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.filter_map(|comment| text(&comment.meta.require_name_value().ok()?.value).ok());
    lines.map(|line| line.strip_prefix(' ').unwrap_or(&line).to_owned()).collect::<Vec<_>>().join("\n").trim().into()
}

/// Calls a function, with `context: &Context`, `name: &str` and `arguments: &str` in scope.
pub struct Adapter {
    /// Declares `__Arguments`.
    pub items: TokenStream,
    /// An expression of type `toolbay_sdk::Result<Value>`, where `Value` is the function's own.
    pub call: TokenStream,
}

/// What a function's first parameters are, besides the context.
#[derive(Clone, Copy, PartialEq)]
pub enum Leading {
    /// Every parameter is an argument.
    Nothing,
    /// The first gets `name`.
    Name,
    /// The first gets `name`, and the second all the arguments as one value.
    NameAndArguments,
}

impl Adapter {
    /// Also strips the attributes that Rust does not allow on parameters.
    pub fn new(function: &mut ItemFn, leading: Leading) -> Result<Self> {
        let signature = &mut function.sig;
        if signature.asyncness.is_some() || signature.generics.type_params().next().is_some() {
            return Err(Error::new(signature.span(), "a plugin's function can be neither async nor generic"));
        }
        let (mut fields, mut defaults, mut values, mut position) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for input in &mut signature.inputs {
            let FnArg::Typed(parameter) = input else {
                return Err(Error::new(input.span(), "a plugin's function has no `self`"));
            };
            if matches!(&*parameter.ty, Type::Reference(to) if last_segment(&to.elem).is_some_and(|last| last.ident == "Context"))
            {
                values.push(quote!(context));
                continue;
            }
            values.push(match (leading, position) {
                (Leading::Name | Leading::NameAndArguments, 0) => quote!(name.into()),
                (Leading::NameAndArguments, _) => quote!(__sdk::decode(arguments)?),
                _ => field(parameter, &mut fields, &mut defaults)?,
            });
            position += 1;
        }
        let (name, derives) = (&signature.ident, derives());
        let outcome = quote_spanned!(signature.output.span()=> __sdk::Returned(self::#name(#(#values),*)).outcome());
        Ok(Self {
            items: quote!(#derives struct __Arguments { #(#fields),* } #(#defaults)*),
            call: quote!({ let decoded: __Arguments = __sdk::decode(arguments)?; #outcome }),
        })
    }
}

/// Adds the parameter's field, and returns the expression that passes it.
fn field(
    parameter: &mut PatType,
    fields: &mut Vec<TokenStream>,
    defaults: &mut Vec<TokenStream>,
) -> Result<TokenStream> {
    let Pat::Ident(pattern) = &*parameter.pat else {
        return Err(Error::new(parameter.pat.span(), "give this parameter a plain name"));
    };
    let name = &pattern.ident;
    let (stored, value) = match &*parameter.ty {
        Type::Reference(to) => match &*to.elem {
            Type::Slice(syn::TypeSlice { elem, .. }) => (quote!(::std::vec::Vec<#elem>), quote!(&decoded.#name)),
            text if last_segment(text).is_some_and(|last| last.ident == "str") => {
                (quote!(::std::string::String), quote!(&decoded.#name))
            }
            other => (quote!(#other), quote!(&decoded.#name)),
        },
        text if quote!(#text).to_string().replace(' ', "") == "Option<&str>" => {
            (quote!(::std::option::Option<::std::string::String>), quote!(decoded.#name.as_deref()))
        }
        owned => (quote!(#owned), quote!(decoded.#name)),
    };
    parameter.attrs.extend(alias::mark(&parameter.attrs));
    let mut attributes = Vec::new();
    let is_for_field = |attribute: &mut Attribute| {
        ["doc", "arg", "serde", "schemars"].iter().any(|name| attribute.path().is_ident(name))
    };
    for attribute in parameter.attrs.extract_if(.., is_for_field) {
        if !attribute.path().is_ident("arg") {
            attributes.push(quote!(#attribute));
            continue;
        }
        let mut options = Options::of(&attribute)?;
        attributes.extend(options.text("name")?.map(|name| quote!(#[serde(rename = #name)])));
        attributes.extend(options.text("header")?.map(|header| quote!(#[schemars(extend("x-mcp-header" = #header))])));
        if let Some(default) = options.expression("default")? {
            let function = format_ident!("__default_{}", name);
            let path = function.to_string();
            let convert =
                matches!(&default, syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(_), .. })).then(|| quote!(.into()));
            defaults.push(quote!(fn #function() -> #stored { #default #convert }));
            attributes.push(quote!(#[serde(default = #path)]));
        }
        options.finish()?;
    }
    fields.push(quote!(#(#attributes)* #name: #stored));
    Ok(value)
}

fn last_segment(of: &Type) -> Option<&syn::PathSegment> {
    if let Type::Path(path) = of { path.path.segments.last() } else { None }
}
