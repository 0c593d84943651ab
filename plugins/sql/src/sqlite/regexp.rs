//! The function behind `text REGEXP pattern`, which SQLite leaves to the program that embeds it.

use super::decimals::function_flags;
use super::errors::refusal;
use regex_bites::Regex;
use result_budget::excerpt;
use rusqlite::functions::Context;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, Result};
use std::borrow::Cow;

const PATTERN: usize = 0;
const TEXT: usize = 1;

pub fn register(connection: &Connection) -> Result<()> {
    connection.create_scalar_function("regexp", 2, function_flags(), is_match)
}

fn is_match(call: &mut Context) -> Result<Option<bool>> {
    let Some(pattern) = text_of(call.get_raw(PATTERN)) else { return Ok(None) };
    let Some(text) = text_of(call.get_raw(TEXT)) else { return Ok(None) };
    // SQLite keeps the compiled pattern for as long as the argument stays the same.
    let regex = match call.get_aux::<Regex>(PATTERN as i32)? {
        Some(regex) => regex,
        None => call.set_aux(PATTERN as i32, compile(&pattern)?)?,
    };
    Ok(Some(regex.is_match(&text)))
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| refusal(format!("REGEXP cannot use '{}': {error}.", excerpt(pattern))))
}

fn text_of(value: ValueRef<'_>) -> Option<Cow<'_, str>> {
    match value {
        ValueRef::Null => None,
        ValueRef::Integer(integer) => Some(integer.to_string().into()),
        ValueRef::Real(float) => Some(format!("{float:?}").into()),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Some(String::from_utf8_lossy(bytes)),
    }
}
