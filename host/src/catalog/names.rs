//! The names that clients see. None depends on which other plugins are loaded.

use crate::config::values::PluginName;
use sha2::{Digest, Sha256};
use std::path::Path;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_NAME: usize = 64;

/// `My_Résumé.wasm` is `my-resume`.
pub fn plugin_name(file: &Path) -> Result<String, String> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let stem: String = stem.nfd().filter(|c| !is_combining_mark(*c)).collect();
    let words: Vec<_> = stem.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let name = words.join("-").parse::<PluginName>();
    name.map(|name| name.0).map_err(|_| "its file name must have 1 to 48 ASCII letters and digits; rename it".into())
}

/// The plugin that a prefixed name belongs to. No plugin's name has an underscore.
pub fn owner(served: &str) -> &str {
    served.split('_').next().unwrap_or(served)
}

/// A tool's or prompt's name, cut to what every client accepts. `plugin` is `None` for no prefix.
/// `taken` says whether a sibling has, or has first claim to, a name.
pub fn served(plugin: Option<&str>, own: &str, taken: impl Fn(&str) -> bool) -> String {
    let plain = joined(plugin, own);
    let mut name: String = plain.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }).collect();
    if name.len() > MAX_NAME || (name != plain && taken(&name)) {
        let suffix = hex::encode(&Sha256::digest(own)[..4]);
        name.truncate(MAX_NAME - 1 - suffix.len());
        name = format!("{name}_{suffix}");
    }
    name
}

pub fn joined(plugin: Option<&str>, own: &str) -> String {
    match plugin {
        Some(plugin) if plugin == own || plugin == own.replace('_', "-") => plugin.into(),
        Some(plugin) => format!("{plugin}_{own}"),
        None => own.into(),
    }
}
