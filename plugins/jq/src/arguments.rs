//! Turns the tool's arguments into what jq works on.

use crate::inputs::{Format, Source};
use crate::libjq::{Parser, Value};
use crate::printing::message;
use result_budget::excerpt;
use std::collections::BTreeMap;
use toolbay_sdk::{JsonText, Result, folders};

pub fn format(raw_input: bool, items: bool) -> Result<Format> {
    match (raw_input, items) {
        (false, false) => Ok(Format::Json),
        (true, false) => Ok(Format::Lines),
        (false, true) => Ok(Format::Items),
        (true, true) => Err("`items` reads JSON and `raw_input` reads plain text, so set only one of them".into()),
    }
}

/// Every file is checked here, so that a wrong name fails the call before any work is done.
pub fn sources(input: Option<JsonText>, files: Vec<String>, format: Format) -> Result<Vec<Source>> {
    if files.is_empty() {
        return Ok(vec![Source::Text(text_of(input, format)?)]);
    }
    // Some clients send an empty string for each argument that the model left out.
    if input.is_some_and(|input| input.as_str() != "\"\"") {
        return Err("give either `input` or `files`. To use a value beside the files, pass it in `args`".into());
    }
    files.into_iter().map(file).collect()
}

fn text_of(input: Option<JsonText>, format: Format) -> Result<String> {
    match input {
        Some(input) if input.as_str().starts_with('"') => Ok(serde_json::from_str(input.as_str())?),
        _ if format == Format::Lines => Err("`raw_input` needs `files`, or a string as `input`".into()),
        Some(input) => Ok(input.as_str().to_owned()),
        None => Ok("null".into()),
    }
}

fn file(name: String) -> Result<Source> {
    let path = folders::readable(&name)?;
    let shown = path.to_string_lossy();
    let shown = excerpt(&shown);
    match path.metadata() {
        Ok(metadata) if metadata.is_dir() => Err(format!("{shown} is a folder. Name each file in `files`").into()),
        Ok(_) => Ok(Source::File { name, path: path.clone() }),
        Err(error) => Err(format!("{shown} cannot be read: {error}").into()),
    }
}

/// The name of a variable that the filter mentions, and whose value is an integer in a string.
pub fn number_in_a_string<'a>(args: &'a BTreeMap<String, JsonText>, filter: &str) -> Option<&'a str> {
    for (name, json) in args {
        let name = name.strip_prefix('$').unwrap_or(name);
        let Some(text) = json.as_str().strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { continue };
        let digits = text.strip_prefix('-').unwrap_or(text);
        if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) && filter.contains(name) {
            return Some(name);
        }
    }
    None
}

/// The filter's variables: one for each of `args`, and `$ARGS`.
pub fn variables(args: &BTreeMap<String, JsonText>) -> Result<Value> {
    let mut named = Vec::new();
    for (name, json) in args {
        let mut parser = Parser::default();
        parser.feed(json.as_str(), true);
        let value = parser.next_value().map_err(|problem| format!("args.{}: {}", excerpt(name), message(problem)))?;
        named.push((name.strip_prefix('$').unwrap_or(name), value.unwrap_or_else(Value::null)));
    }
    let all = Value::object([("positional", Value::from_iter([])), ("named", Value::object(named.clone()))]);
    named.push(("ARGS", all));
    Ok(Value::object(named))
}
