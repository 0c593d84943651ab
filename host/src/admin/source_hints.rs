//! Recognizes an npm package that was typed as a client's settings, or the list of recipes, would have it, and a
//! document or a server that was typed without its prefix.

use super::recipes;
use crate::source::STANDARD;
use std::path::Path;
use toolbay_sandbox::quote;
use url::Url;

/// Adds advice to the error of a path or a URL that gave no plugin, if it may be an API's document or an MCP server.
pub fn with_prefix_advice(typed: &str, error: anyhow::Error) -> anyhow::Error {
    let url = Url::parse(typed).ok();
    let is_on_web = url.as_ref().is_some_and(|url| matches!(url.scheme(), "http" | "https"));
    let path = url.as_ref().map_or(typed, Url::path).to_lowercase();
    if (url.is_some() && !is_on_web) || path.ends_with(".wasm") {
        return error;
    }
    // A login or a query may be private, and is not repeated.
    let is_plain = url.is_none_or(|url| url.query().is_none() && url.username().is_empty() && url.password().is_none());
    let command =
        |prefix: &str| format!("toolbay add {}", quote(&format!("{prefix}:{}", if is_plain { typed } else { "URL" })));
    let is_document = [".json", ".yaml", ".yml"].iter().any(|ending| path.ends_with(ending));
    let is_server = path.split('/').any(|part| part == "mcp" || part == "sse");
    let mut advice = String::new();
    if is_on_web && !is_document {
        advice += &format!("\nFor a remote MCP server, run: {}", command("mcp"));
    }
    if is_document || (is_on_web && !is_server) {
        advice += &format!("\nFor an OpenAPI document, run: {}", command("openapi"));
    }
    if advice.is_empty() { error } else { anyhow::anyhow!("{error:#}{advice}") }
}

/// The package that was probably meant, if what was typed is no source.
pub fn package_meant_by(typed: &str) -> Option<String> {
    if STANDARD.contains(&typed) || typed.contains(':') || Path::new(typed).is_file() {
        return None;
    }
    if let Some(recipe) = recipes::all().iter().find(|recipe| recipe.name == typed || recipe.package == typed) {
        return Some(recipe.package.clone());
    }
    if let Some(rest) = typed.strip_prefix("npx ") {
        return rest.split_whitespace().find(|word| !word.starts_with('-')).map(String::from);
    }
    let is_named_like_a_server = typed.contains("mcp") && !typed.contains(['/', '\\', '.']);
    let is_package = typed.starts_with('@') || (is_named_like_a_server && !Path::new(typed).exists());
    if is_package { Some(typed.into()) } else { None }
}
