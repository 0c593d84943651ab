//! Reads a client's settings, and writes them back if they have changed.

use super::document::Document;
use anyhow::Context;
use std::path::{Path, PathBuf};

pub struct SettingsFile {
    pub path: PathBuf,
    pub document: Document,
    /// What the document was before any edit.
    original: String,
}

impl SettingsFile {
    /// A file that is missing is empty.
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let parse = || {
            let text = if path.try_exists()? { std::fs::read_to_string(path)? } else { String::new() };
            Document::parse(path, &text)
        };
        let document = parse().with_context(|| unchanged(path))?;
        Ok(Self { path: path.into(), original: document.text(), document })
    }

    /// Applies an edit in memory.
    pub fn edit<T>(&mut self, edit: impl FnOnce(&mut Document) -> anyhow::Result<T>) -> anyhow::Result<T> {
        edit(&mut self.document).with_context(|| unchanged(&self.path))
    }

    /// Says whether there was anything to write.
    pub fn save(&self) -> anyhow::Result<bool> {
        let text = self.document.text();
        if text == self.original {
            return Ok(false);
        }
        self.overwrite(&text)?;
        Ok(true)
    }

    /// Writes this text in place of the document's.
    pub fn overwrite(&self, text: &str) -> anyhow::Result<()> {
        std::fs::create_dir_all(self.path.parent().context("the file has no folder")?)?;
        toolbay_sandbox::private::replace(&self.path, text.as_bytes())
    }
}

fn unchanged(path: &Path) -> String {
    format!("{} is unchanged", path.display())
}
