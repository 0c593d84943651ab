//! Reads a plugin's source as a person types it.

use super::catalog_reader::plugin_name;
use crate::config::UserFolders;
use crate::source::{Remote, Source};
use anyhow::{Context, anyhow};
use std::path::Path;

/// A bare word is a standard plugin, and a path starts at the working directory.
pub fn parse(typed: &str, user_folders: &UserFolders) -> anyhow::Result<Source> {
    let is_bare_word = !typed.contains(['/', '\\', '.', ':']);
    if is_bare_word {
        let standard = format!("standard:{typed}");
        return standard.parse().context("a source is a .wasm file, a URL, oci://… or a standard plugin");
    }
    match typed.parse()? {
        Source::Path(path) => Ok(Source::Path(user_folders.portable(&path)?)),
        other => Ok(other),
    }
}

/// What a source's plugin is called, unless the operator says. The name in a plugin's manifest is never used,
/// because with it a plugin could claim another's grants.
pub fn default_name(source: &Source) -> anyhow::Result<String> {
    let file = match source {
        Source::Path(path) => path.clone(),
        Source::Standard(name) => (*name).into(),
        Source::Remote(Remote::Url(url)) => percent_encoding::percent_decode_str(url.path()).decode_utf8_lossy().into(),
        Source::Remote(Remote::Oci(reference)) => format!("{}.wasm", reference.repository().trim_end_matches(".wasm")),
    };
    plugin_name(Path::new(&file)).map_err(|_| anyhow!("{source} gives no name for a plugin; add --name"))
}
