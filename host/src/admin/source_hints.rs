//! Recognizes an npm package that was typed as a client's settings, or the list of recipes, would have it.

use super::recipes;
use crate::source::STANDARD;
use std::path::Path;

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
