//! The languages that a plugin can be written in.

use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Rust,
    Python,
    #[value(alias = "javascript")]
    #[serde(alias = "javascript")]
    Typescript,
    Go,
    C,
}

impl Language {
    pub(super) fn name(self) -> &'static str {
        ["rust", "python", "typescript", "go", "c"][self as usize]
    }

    /// Whether its plugins are a runtime that they have in common, with their code as an attachment.
    pub(super) fn is_interpreted(self) -> bool {
        matches!(self, Self::Python | Self::Typescript)
    }

    pub fn main_file(self) -> &'static str {
        ["src/lib.rs", "plugin.py", "plugin.ts", "plugin.go", "plugin.c"][self as usize]
    }
}
