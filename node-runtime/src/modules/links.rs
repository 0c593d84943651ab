//! What is known of a file before it runs, and the names under which the package keeps that.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Format {
    #[default]
    CommonJs,
    EsModule,
}

/// A package can give `import` and `require` different files.
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Import,
    Require,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Links {
    pub format: Format,
    pub uses_import_meta: bool,
    /// The file that each specifier leads to, as far as that was seen ahead.
    pub imports: BTreeMap<String, String>,
    pub requires: BTreeMap<String, String>,
    /// What an ES module can import from this CommonJS file, if one was seen to.
    pub export_names: Option<Vec<String>>,
}

pub fn links_entry(path: &str) -> String {
    format!("links:{path}")
}

pub fn layer_entry(name: &str) -> String {
    format!("layer:{name}")
}
