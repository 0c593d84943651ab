//! Turns the bytes of a file into a tree, whether they are JSON or YAML.

use super::members::JsonTree;
use super::yaml::{Dialect, parse_yaml};
use encoding_rs::{UTF_8, WINDOWS_1252};
use serde_json::Value;

/// The error continues "the document ...".
pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    if bytes.starts_with(b"\x1f\x8b") || bytes.starts_with(b"PK\x03\x04") {
        return Err("is compressed. Unpack it, and add the JSON or YAML file".into());
    }
    // A byte order mark overrides the encoding that is chosen here.
    let has_only_ascii_as_utf8 = bytes.utf8_chunks().all(|chunk| chunk.valid().is_ascii());
    let (text, ..) = if has_only_ascii_as_utf8 { WINDOWS_1252 } else { UTF_8 }.decode(bytes);
    if text.contains('\0') {
        return Err("is not text. Save it as JSON or YAML in UTF-8".into());
    }
    match text.trim_start().chars().next() {
        None => Err("is empty".into()),
        Some('<') => Err(describe_markup(&text)),
        Some('{' | '[') => parse_json(&text),
        Some(_) => parse_yaml(&text, Dialect::Yaml),
    }
}

fn parse_json(text: &str) -> Result<Value, String> {
    match serde_json::from_str(text) {
        Ok(JsonTree(tree)) => Ok(tree),
        Err(error) if error.is_eof() => {
            Err(format!("is cut short: its JSON stops at line {}. Download or save it again", error.line()))
        }
        // YAML can start with a bracket too, and it allows the trailing commas that people leave in JSON.
        Err(error) => {
            let has_bare_key = text.trim_start()[1..].trim_start().starts_with(char::is_alphabetic);
            let dialect = if has_bare_key { Dialect::Yaml } else { Dialect::LooseJson };
            parse_yaml(text, dialect).map_err(|_| format!("is not valid JSON: {error}"))
        }
    }
}

fn describe_markup(text: &str) -> String {
    let start = text[..text.floor_char_boundary(4096)].to_ascii_lowercase();
    if !["<!doctype html", "<html", "<head", "<body", "<script"].iter().any(|tag| start.contains(tag)) {
        return "is XML, such as WSDL or WADL. Convert it to OpenAPI first".into();
    }
    let address = match document_named_in(text) {
        Some(address) => format!("seems to be {address:?}"),
        None => "often ends in /openapi.json, /swagger.json or /v3/api-docs".into(),
    };
    format!(
        "is an HTML page, such as Swagger UI or a sign-in form. Give the address of the JSON or YAML that the page \
         shows, which {address}"
    )
}

/// The first quoted text in a page that looks like the address of a document.
fn document_named_in(page: &str) -> Option<&str> {
    const LONGEST_ADDRESS: usize = 200;
    page.split(['"', '\'']).find(|text| {
        let is_address = text.len() <= LONGEST_ADDRESS && text.bytes().all(|byte| byte.is_ascii_graphic());
        let has_ending = [".json", ".yaml", ".yml", "/api-docs"].iter().any(|ending| text.ends_with(ending));
        is_address && has_ending && ["openapi", "swagger", "api-docs"].iter().any(|word| text.contains(word))
    })
}
