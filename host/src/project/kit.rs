//! The SDKs, templates and contract that the binary carries.

use super::bindings;
use super::language::Language;
use super::write::write_if_changed;
use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use std::path::{Path, PathBuf};

static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin-sdk");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");

/// Each file below `folder`, with its path from there.
fn files(folder: &'static Dir) -> Vec<(&'static Path, &'static [u8])> {
    let mut found = Vec::new();
    let mut pending = vec![folder];
    while let Some(next) = pending.pop() {
        for entry in next.entries() {
            match entry {
                DirEntry::Dir(inner) => pending.push(inner),
                DirEntry::File(file) => {
                    found.extend(file.path().strip_prefix(folder.path()).map(|path| (path, file.contents())))
                }
            }
        }
    }
    found
}

fn carried(path: &str) -> anyhow::Result<Vec<(&'static Path, &'static [u8])>> {
    SDKS.get_dir(path).map(files).with_context(|| format!("this toolbay was built without plugin-sdk/{path}"))
}

/// A file ends in `.in` where a tool would otherwise take its folder for a project. Cargo leaves those out of a package.
fn real_name(path: &Path) -> PathBuf {
    if path.extension().is_some_and(|ending| ending == "in") { path.with_extension("") } else { path.into() }
}

pub fn write_template(language: Language, name: &str, folder: &Path) -> anyhow::Result<()> {
    carried(&format!("templates/{}", language.name()))?.into_iter().try_for_each(|(path, contents)| {
        let text = String::from_utf8_lossy(contents).replace("PLUGIN-NAME", name);
        write_if_changed(&folder.join(real_name(path)), text.as_bytes())
    })
}

pub fn write_sdk(language: Language, kit: &Path) -> anyhow::Result<()> {
    for (folder, files) in [("sdk", carried(language.name())?), ("wit", files(&WIT))] {
        files
            .into_iter()
            .try_for_each(|(path, contents)| write_if_changed(&kit.join(folder).join(real_name(path)), contents))?;
    }
    bindings::generate(language, kit)
}
