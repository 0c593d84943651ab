//! The options in an attribute's parentheses.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Error, Expr, ExprLit, Lit, Meta, Result, Token, parse_quote};

/// Each option is taken once, and [`Options::finish`] rejects any that is left.
#[derive(Default)]
pub struct Options {
    given: Vec<Meta>,
    known: Vec<&'static str>,
}

impl Parse for Options {
    fn parse(input: ParseStream) -> Result<Self> {
        Ok(Self {
            given: Punctuated::<Meta, Token![,]>::parse_terminated(input)?.into_iter().collect(),
            known: Vec::new(),
        })
    }
}

impl Options {
    pub fn of(attribute: &Attribute) -> Result<Self> {
        if matches!(attribute.meta, Meta::Path(_)) { Ok(Self::default()) } else { attribute.parse_args() }
    }

    fn take(&mut self, name: &'static str) -> Option<Meta> {
        self.known.push(name);
        let index = self.given.iter().position(|option| option.path().is_ident(name))?;
        Some(self.given.remove(index))
    }

    /// `name = expression`, or `name` alone for `true`.
    pub fn expression(&mut self, name: &'static str) -> Result<Option<Expr>> {
        Ok(match self.take(name) {
            None => None,
            Some(Meta::Path(_)) => Some(parse_quote!(true)),
            Some(option) => Some(option.require_name_value()?.value.clone()),
        })
    }

    /// `name` alone, or `name = true` or `name = false`.
    pub fn flag(&mut self, name: &'static str) -> Result<bool> {
        match self.expression(name)? {
            None => Ok(false),
            Some(Expr::Lit(ExprLit { lit: Lit::Bool(flag), .. })) => Ok(flag.value),
            Some(other) => Err(Error::new(other.span(), "expected `true` or `false`")),
        }
    }

    pub fn text(&mut self, name: &'static str) -> Result<Option<String>> {
        self.take(name).map(|option| text(&option.require_name_value()?.value)).transpose()
    }

    /// `name = ["a", "b"]`
    pub fn texts(&mut self, name: &'static str) -> Result<Vec<String>> {
        match self.expression(name)? {
            None => Ok(Vec::new()),
            Some(Expr::Array(array)) => array.elems.iter().map(text).collect(),
            Some(other) => Err(Error::new(other.span(), r#"expected a list such as ["a", "b"]"#)),
        }
    }

    /// `name(...)`
    pub fn nested(&mut self, name: &'static str) -> Result<Self> {
        self.take(name).map_or(Ok(Self::default()), |option| option.require_list()?.parse_args())
    }

    /// Every option, where the author chooses the names.
    pub fn into_named(self) -> Result<Vec<(String, Meta)>> {
        self.given.into_iter().map(|option| Ok((option.path().require_ident()?.to_string(), option))).collect()
    }

    pub fn finish(self) -> Result<()> {
        let unknown = |option| {
            Err(Error::new_spanned(
                option,
                format!("unknown or repeated option; expected one of: {}", self.known.join(", ")),
            ))
        };
        self.given.first().map_or(Ok(()), unknown)
    }
}

pub fn text(expression: &Expr) -> Result<String> {
    match expression {
        Expr::Lit(ExprLit { lit: Lit::Str(text), .. }) => Ok(text.value()),
        other => Err(Error::new(other.span(), "expected a string")),
    }
}
