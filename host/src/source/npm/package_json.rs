//! The parts of a `package.json` that Toolbay uses. As with npm, a part of the wrong type counts as absent.

use anyhow::{Context, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

pub(super) const FILE_NAME: &str = "package.json";
pub(super) const MAX_SIZE: u64 = 8 << 20;

pub(super) struct PackageJson(pub Value);

impl PackageJson {
    pub fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        let text = String::from_utf8_lossy(bytes);
        let fields: Value = serde_json::from_str(text.trim_start_matches('\u{feff}')).context("it is not JSON")?;
        ensure!(fields.is_object(), "it is not a JSON object");
        Ok(Self(fields))
    }

    pub fn in_folder(folder: &Path) -> anyhow::Result<Self> {
        let file = folder.join(FILE_NAME);
        ensure!(file.is_file(), "{} has no {FILE_NAME}, so it is not an npm package", folder.display());
        let read = || {
            ensure!(file.metadata()?.len() <= MAX_SIZE, "it is larger than 8 MiB");
            Self::parse(&std::fs::read(&file)?)
        };
        read().with_context(|| format!("cannot read {}", file.display()))
    }

    /// It is empty if the field is absent.
    pub fn text(&self, field: &str) -> &str {
        self.0[field].as_str().unwrap_or_default()
    }

    pub fn name_without_scope(&self) -> &str {
        self.text("name").rsplit('/').next().unwrap_or_default()
    }

    /// The file of each program in `bin`, by the program's name.
    pub fn bins(&self) -> BTreeMap<String, String> {
        let mut bins = BTreeMap::new();
        if let Some(file) = self.0["bin"].as_str() {
            bins.insert(self.name_without_scope().to_owned(), inside_package(file));
        }
        for (name, file) in self.0["bin"].as_object().into_iter().flatten() {
            if let Some(file) = file.as_str() {
                bins.insert(name.rsplit('/').next().unwrap_or(name).to_owned(), inside_package(file));
            }
        }
        bins
    }

    /// Each file through which the package can be entered.
    pub fn entry_files(&self) -> Vec<String> {
        let mut files: Vec<_> = self.bins().into_values().collect();
        for field in ["main", "exports"] {
            files.extend(strings_in(&self.0[field]).into_iter().map(inside_package));
        }
        files
    }
}

/// Every string in a value, however deep it lies.
pub(super) fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// A path in its plainest form. No `..` leads out of the package.
pub(super) fn inside_package(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        if part == ".." {
            parts.pop();
        } else if !part.is_empty() && part != "." {
            parts.push(part);
        }
    }
    parts.join("/")
}
