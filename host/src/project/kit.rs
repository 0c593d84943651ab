//! The SDKs, templates and contract that the binary carries.

use super::bindings;
use super::language::Language;
use super::write::write_if_changed;
use crate::catalog::Stamp;
use crate::random::random_id;
use anyhow::Context;
use include_dir::{Dir, DirEntry, include_dir};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

static SDKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/plugin-sdk");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");

/// It differs for each copy of Toolbay, since two builds of one version may carry different SDKs.
pub static THIS_PROGRAM: LazyLock<String> = LazyLock::new(|| {
    let stamp = std::env::current_exe().ok().and_then(|program| Stamp::of(&program));
    stamp.map_or_else(random_id, |stamp| format!("{stamp:?}"))
});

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

/// Makes `kit` hold this program's SDK, unless it does already.
pub fn write_sdk(language: Language, kit: &Path) -> anyhow::Result<()> {
    let marker_file = kit.join("sdk/.written-by");
    let marker = format!("{} {}", language.name(), *THIS_PROGRAM);
    if std::fs::read_to_string(&marker_file).is_ok_and(|old| old == marker) {
        return Ok(());
    }
    for (name, files) in [("sdk", carried(language.name())?), ("wit", files(&WIT))] {
        let folder = kit.join(name);
        let files: BTreeMap<_, _> =
            files.into_iter().map(|(path, bytes)| (folder.join(real_name(path)), bytes)).collect();
        remove_all_but(&files, &folder).with_context(|| format!("cannot clear {}", folder.display()))?;
        for (path, contents) in files {
            write_if_changed(&path, contents)?;
        }
    }
    bindings::generate(language, kit)?;
    write_if_changed(&marker_file, marker.as_bytes())
}

/// A file of another release's SDK would be compiled along with this one's. What npm has installed there stays.
fn remove_all_but(kept: &BTreeMap<PathBuf, &[u8]>, folder: &Path) -> std::io::Result<()> {
    for entry in folder.read_dir().into_iter().flatten() {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name() == "node_modules" || kept.contains_key(&path) {
            continue;
        }
        if !entry.file_type()?.is_dir() {
            std::fs::remove_file(path)?;
        } else if kept.keys().any(|file| file.starts_with(&path)) {
            remove_all_but(kept, &path)?;
        } else {
            std::fs::remove_dir_all(path)?;
        }
    }
    Ok(())
}
