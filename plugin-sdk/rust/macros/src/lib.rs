//! The macros of `toolbay-sdk`. Use them through that crate.

mod alias;
mod function;
mod item;
mod json;
mod manifest;
mod options;

use item::Table;
use options::Options;
use proc_macro::TokenStream;
use quote::quote;
use syn::{Item, ItemMod, parse_macro_input, parse_quote};

/// Makes a plugin of a module's functions that are marked `#[tool]`, `#[prompt]`, `#[resource]`,
/// `#[complete]`, `#[list]` or `#[fallback]`. `docs/rust.md` describes each.
#[proc_macro_attribute]
pub fn plugin(options: TokenStream, module: TokenStream) -> TokenStream {
    let (options, module) = (parse_macro_input!(options as Options), parse_macro_input!(module as ItemMod));
    expand(options, module).unwrap_or_else(syn::Error::into_compile_error).into()
}

/// Lets a type be a tool's argument or result, or a form. It derives `Serialize`, `Deserialize`
/// and `JsonSchema`, with no need to depend on those crates.
#[proc_macro_attribute]
pub fn data(_: TokenStream, item: TokenStream) -> TokenStream {
    let item = parse_macro_input!(item as Item);
    let derives = function::derives();
    let mut item = parse_quote!(#[derive(::toolbay_sdk::__private::serde::Serialize)] #derives #item);
    alias::mark_fields(&mut item);
    quote!(#item).into()
}

/// What `toolbay_sdk::json!` expands to.
#[doc(hidden)]
#[proc_macro]
pub fn finite_json(input: TokenStream) -> TokenStream {
    parse_macro_input!(input with json::expand).into()
}

fn expand(options: Options, mut module: ItemMod) -> syn::Result<proc_macro2::TokenStream> {
    let manifest = manifest::json(options, &function::docs(&module.attrs))?;
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(module, "write the module's functions here, between braces"));
    };
    let mut table = Table::default();
    for item in items.iter_mut() {
        alias::mark_fields(item);
        if let Item::Fn(function) = item {
            table.add(function)?;
        }
    }
    let definition = table.definition()?;
    items.push(Item::Verbatim(quote! {
        #[doc(hidden)]
        pub struct ToolbayPlugin;

        const _: () = {
            #[allow(unused_imports)]
            use ::toolbay_sdk::__private::{self as __sdk, Definition as _, Infallible as _};
            #definition

            // In a native build nothing else uses the functions.
            let _ = (ToolbayPlugin::TOOLS, ToolbayPlugin::PROMPTS, ToolbayPlugin::RESOURCES, ToolbayPlugin::COMPLETERS);

            #[cfg(target_family = "wasm")]
            const _: () = {
                const MANIFEST: &str = #manifest;
                #[unsafe(link_section = "toolbay.manifest")]
                #[used]
                static SECTION: [u8; MANIFEST.len()] = __sdk::section(MANIFEST);

                type Exported = __sdk::Exports<ToolbayPlugin>;
                ::toolbay_sdk::bindings::export!(Exported);
            };
        };
    }));
    Ok(quote!(#module))
}
