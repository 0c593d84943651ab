//! Rewrites the input of `json!`, so that each Rust value in it is checked for NaN and infinity.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::quote;
use syn::parse::ParseStream;
use syn::{Expr, Result, Token, braced, bracketed, token};

/// The input is the SDK's `$crate`, and then the JSON.
pub fn expand(input: ParseStream) -> Result<TokenStream> {
    let sdk: TokenTree = input.parse()?;
    let json = value(input, &sdk)?;
    Ok(quote!(#sdk::__private::serde_json::json!(#json)))
}

fn value(input: ParseStream, sdk: &TokenTree) -> Result<TokenStream> {
    let inner;
    let is_container = is_one_group(input);
    if is_container && input.peek(token::Brace) {
        braced!(inner in input);
        let entries = members(&inner, sdk, entry)?;
        return Ok(quote!({ #(#entries),* }));
    }
    if is_container && input.peek(token::Bracket) {
        bracketed!(inner in input);
        let items = members(&inner, sdk, value)?;
        return Ok(quote!([ #(#items),* ]));
    }
    match input.parse()? {
        Expr::Lit(literal) => Ok(quote!(#literal)),
        Expr::Path(null) if null.path.is_ident("null") => Ok(quote!(null)),
        expression => Ok(quote!(#sdk::__private::expect_finite(&(#expression)))),
    }
}

/// An expression can begin with brackets too, as `[1, 2].len()` does, or be one that another macro has passed on.
fn is_one_group(input: ParseStream) -> bool {
    let ahead = input.fork();
    let is_group = matches!(ahead.parse(), Ok(TokenTree::Group(group)) if group.delimiter() != Delimiter::None);
    is_group && (ahead.is_empty() || ahead.peek(Token![,]))
}

fn entry(input: ParseStream, sdk: &TokenTree) -> Result<TokenStream> {
    let key: Expr = input.parse()?;
    input.parse::<Token![:]>()?;
    let value = value(input, sdk)?;
    Ok(quote!(#key: #value))
}

fn members(
    input: ParseStream,
    sdk: &TokenTree,
    member: fn(ParseStream, &TokenTree) -> Result<TokenStream>,
) -> Result<Vec<TokenStream>> {
    let mut members = Vec::new();
    while !input.is_empty() {
        members.push(member(input, sdk)?);
        if !input.is_empty() {
            input.parse::<Token![,]>()?;
        }
    }
    Ok(members)
}
