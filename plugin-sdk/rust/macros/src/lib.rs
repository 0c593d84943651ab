//! The macros of `toolbay-sdk`. Use them through that crate.

mod function;
mod item;
mod manifest;
mod options;

use item::Table;
use options::Options;
use proc_macro::TokenStream;
use quote::quote;
use syn::{Item, ItemMod, parse_macro_input};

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
    let item = proc_macro2::TokenStream::from(item);
    let derives = function::derives();
    quote!(#[derive(::toolbay_sdk::__private::serde::Serialize)] #derives #item).into()
}

fn expand(options: Options, mut module: ItemMod) -> syn::Result<proc_macro2::TokenStream> {
    let manifest = manifest::json(options, &function::docs(&module.attrs))?;
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new_spanned(module, "write the module's functions here, between braces"));
    };
    let mut table = Table::default();
    for item in items.iter_mut() {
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
