//! Marks a field that has `#[serde(alias)]` in its schema, which would otherwise know nothing of the other name.
//!
//! The SDK takes the mark out again, and lets the field's object have keys that it does not list.

use proc_macro2::TokenTree;
use syn::{Attribute, Field, Item, parse_quote};

fn mentions(attributes: &[Attribute], attribute_name: &str, word: &str) -> bool {
    let named = attributes.iter().filter(|attribute| attribute.path().is_ident(attribute_name));
    let mut tokens =
        named.filter_map(|attribute| attribute.meta.require_list().ok()).flat_map(|list| list.tokens.clone());
    tokens.any(|token| matches!(token, TokenTree::Ident(found) if found == word))
}

/// The attribute to add to a field that has these.
pub fn mark(attributes: &[Attribute]) -> Option<Attribute> {
    mentions(attributes, "serde", "alias").then(|| parse_quote!(#[schemars(extend("x-toolbay-alias" = true))]))
}

/// Does nothing to an item that is no struct or enum, or that has no schema.
pub fn mark_fields(item: &mut Item) {
    let (attributes, fields): (_, Vec<&mut Field>) = match item {
        Item::Struct(item) => (&item.attrs, item.fields.iter_mut().collect()),
        Item::Enum(item) => (&item.attrs, item.variants.iter_mut().flat_map(|variant| &mut variant.fields).collect()),
        _ => return,
    };
    if mentions(attributes, "derive", "JsonSchema") {
        for field in fields {
            field.attrs.extend(mark(&field.attrs));
        }
    }
}
