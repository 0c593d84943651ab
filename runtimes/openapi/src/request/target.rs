//! Fills in an operation's path and query.

use super::data::Data;
use super::escape::{Escape, fully_decoded};
use super::style::{self, Pair};
use crate::operation::{Location, Parameter, Style};
use result_budget::excerpt;

/// A parameter, and the value that a call has for it.
pub type Filled<'a> = (&'a Parameter, Data);

/// The part of a URL after the server's address, escaped.
pub fn path_and_query(template: &str, parameters: &[Filled]) -> Result<String, String> {
    // A document adds a fragment to have two operations with one path and method.
    let template = template.split('#').next().unwrap_or_default();
    let (path_template, own_query) = template.split_once('?').unwrap_or((template, ""));
    let mut segments = Vec::new();
    for segment_template in path_template.split('/') {
        segments.push(segment(segment_template, parameters)?);
    }
    let path = segments.join("/");
    let query = query(own_query, parameters)?;
    Ok(if query.is_empty() { path } else { format!("{path}?{query}") })
}

fn segment(template: &str, parameters: &[Filled]) -> Result<String, String> {
    let mut segment = String::new();
    let mut last_argument = None;
    let mut rest = template;
    while let Some((before, name, after)) = split_at_variable(rest) {
        let Some((parameter, value)) = find(parameters, Location::Path, name) else {
            return Err(format!("the document has no parameter for {{{name}}} in this operation's path"));
        };
        let escape = if parameter.encoding.allow_reserved { Escape::KeepingSlashes } else { Escape::Reserved };
        let text = style::inline(name, value, &parameter.encoding, escape);
        let argument = &parameter.argument;
        let has_only_slashes = fully_decoded(&text).trim_matches(['/', '\\']).is_empty();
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
        return Err(format!("`{argument}` is a part of the path, so it cannot be . or .., or have one between slashes"));
    }
    Ok(segment)
}

/// Some servers decode a slash before they resolve dots, take a backslash for one, or pass over `;` and what follows.
fn has_dot_segment(text: &str) -> bool {
    let is_dots = |segment: &str| matches!(segment.split([';', '\0']).next().map(str::trim), Some("." | ".."));
    fully_decoded(text).split(['/', '\\']).any(is_dots)
}

/// `own_query` is what the operation's path has after a `?`.
fn query(own_query: &str, parameters: &[Filled]) -> Result<String, String> {
    let mut pairs = Vec::new();
    for (parameter, value) in parameters {
        if parameter.location == Location::Query && !own_query.contains(&format!("{{{}}}", parameter.name)) {
            pairs.extend(query_pairs(parameter, value));
        }
    }
    let mut entries = Vec::new();
    for entry in own_query.split('&').filter(|entry| !entry.is_empty()) {
        let Some(entry) = filled_entry(entry, parameters) else { continue };
        let (name, own_value) = entry.split_once('=').unwrap_or((&entry, ""));
        let mut is_given = false;
        for (_, value) in pairs.iter().filter(|(other, _)| fully_decoded(other) == fully_decoded(name)) {
            // Another value, such as that of `action`, may select another operation.
            if !own_value.is_empty() && fully_decoded(value) != fully_decoded(own_value) {
                return Err(format!("this operation always has {entry}, and `{name}` cannot be {}", excerpt(value)));
            }
            is_given = true;
        }
        if !is_given {
            entries.push(entry);
        }
    }
    if !pairs.is_empty() {
        entries.push(style::joined(&pairs, "&"));
    }
    Ok(entries.join("&"))
}

fn query_pairs(parameter: &Parameter, value: &Data) -> Vec<Pair> {
    let pairs = style::pairs(&parameter.name, value, &parameter.encoding, Escape::in_query(&parameter.encoding));
    if pairs.is_empty() && parameter.is_required {
        return vec![(Escape::Reserved.apply(&parameter.name), String::new())];
    }
    pairs
}

/// Fills in an entry such as `q={words}`. It gives nothing if a variable has no value.
fn filled_entry(template: &str, parameters: &[Filled]) -> Option<String> {
    let mut entry = String::new();
    let mut rest = template;
    while let Some((before, name, after)) = split_at_variable(rest) {
        let (parameter, value) = find(parameters, Location::Path, name).or(find(parameters, Location::Query, name))?;
        entry += before;
        entry += &style::inline(name, value, &parameter.encoding, Escape::Reserved);
        rest = after;
    }
    Some(entry + rest)
}

/// The text before the first `{name}`, that name, and the text after it.
fn split_at_variable(template: &str) -> Option<(&str, &str, &str)> {
    let (before, rest) = template.split_once('{')?;
    let (name, after) = rest.split_once('}')?;
    Some((before, name, after))
}

fn find<'a>(parameters: &'a [Filled<'a>], location: Location, name: &str) -> Option<&'a Filled<'a>> {
    parameters.iter().find(|(parameter, _)| parameter.location == location && parameter.name == name)
}
