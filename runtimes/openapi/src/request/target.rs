//! Fills in an operation's path and query.

use super::data::Data;
use super::escape::{Escape, fully_decoded};
use super::style;
use crate::operation::{Location, Parameter, Style};

/// A parameter, and the value that a call has for it.
pub type Filled<'a> = (&'a Parameter, Data);

/// The part of a URL after the server's address, escaped.
pub fn path_and_query(template: &str, parameters: &[Filled]) -> Result<String, String> {
    let mut segments = Vec::new();
    for segment_template in template.split('/') {
        segments.push(segment(segment_template, parameters)?);
    }
    let path = segments.join("/");
    let query = query(parameters)?;
    Ok(if query.is_empty() { path } else { format!("{path}?{query}") })
}

fn segment(template: &str, parameters: &[Filled]) -> Result<String, String> {
    let mut segment = String::new();
    let mut last_argument = None;
    let mut rest = template;
    while let Some((before, name, after)) = split_at_variable(rest) {
        let found = parameters.iter().find(|(it, _)| it.location == Location::Path && it.name == name);
        let (parameter, value) = found.expect("each variable has a parameter, and that is required");
        let escape = if parameter.encoding.allow_reserved { Escape::KeepingSlashes } else { Escape::Reserved };
        let text = style::inline(name, value, &parameter.encoding, escape);
        let argument = &parameter.argument;
        let has_only_slashes = fully_decoded(&text).trim_matches(['/', '\\']).is_empty();
        if has_only_slashes && parameter.may_be_empty {
            return Ok(String::new());
        }
        if has_only_slashes || (parameter.encoding.style == Style::Label && text == ".") {
            return Err(format!("`{argument}` is a part of the path, so it cannot be empty or have only slashes"));
        }
        segment += before;
        segment += &text;
        last_argument = Some(argument);
        rest = after;
    }
    segment += rest;
    if let Some(argument) = last_argument
        && has_dot_segment(&segment)
    {
        return Err(format!(
            "`{argument}` is a part of the path, so it cannot be . or .., or have one between slashes"
        ));
    }
    Ok(segment)
}

/// Some servers decode a slash before they resolve dots, take a backslash for one, or pass over `;` and what follows.
fn has_dot_segment(text: &str) -> bool {
    let is_dots = |segment: &str| matches!(segment.split([';', '\0']).next().map(str::trim), Some("." | ".."));
    fully_decoded(text).split(['/', '\\']).any(is_dots)
}

fn query(parameters: &[Filled]) -> Result<String, String> {
    let in_query = || parameters.iter().filter(|(parameter, _)| parameter.location == Location::Query);
    let mut entries = Vec::new();
    for (parameter, value) in in_query() {
        let mut pairs =
            style::pairs(&parameter.name, value, &parameter.encoding, Escape::in_query(&parameter.encoding));
        if pairs.is_empty() && parameter.is_required {
            pairs.push((Escape::Reserved.apply(&parameter.name), String::new()));
        }
        for (name, text) in pairs {
            // What the path itself fixes, such as `?action=list`, may be all that sets this operation apart.
            let is_fixed = in_query().any(|(other, _)| other.is_fixed() && Escape::Reserved.apply(&other.name) == name);
            // Some frameworks take `_method` for the request's method.
            let changes_method = name == "_method" && parameter.name != name;
            if changes_method || (is_fixed && !parameter.is_fixed()) {
                return Err(format!(
                    "`{}` cannot have `{name}`, which could select another operation",
                    parameter.argument
                ));
            }
            entries.push(if is_fixed && text.is_empty() { name } else { format!("{name}={text}") });
        }
    }
    Ok(entries.join("&"))
}

/// The text before the first `{name}`, that name, and the text after it.
fn split_at_variable(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once('{')?;
    let (name, after) = rest.split_once('}')?;
    Some((before, name, after))
}
