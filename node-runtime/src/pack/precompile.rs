//! Compiles the layer, and every file that the program can be seen to reach, so that a start parses nothing.
//!
//! A file that is missed here, or that fails, is compiled when the server asks for it, and its error comes then.

use super::scan::{imported_words, literal_arguments};
use crate::archive::ArchiveWriter;
use crate::modules::{self, Compiler, Format, Links, Mode};
use crate::package::{self, PROGRAM_ENTRY};
use anyhow::anyhow;
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// The files nearest to the program come first, and the rest are not worth a longer wait or a larger plugin.
const MAX_BYTECODE: usize = 48 << 20;

pub fn archive(program: &str) -> anyhow::Result<Vec<u8>> {
    let compiler = Compiler::new()?;
    let mut writer = ArchiveWriter::new();
    writer.add(PROGRAM_ENTRY.into(), program.into());
    for (name, source) in modules::layer_sources() {
        let name = modules::layer_entry(&name);
        let bytecode = compiler.layer_file(&name, &source).map_err(|why| anyhow!("{name}: {why}"))?;
        writer.add(name, bytecode);
    }

    let mut all_links: BTreeMap<String, Links> = BTreeMap::new();
    let mut imported = BTreeSet::new();
    let mut seen = BTreeSet::from([program.to_owned()]);
    let mut waiting = VecDeque::from([program.to_owned()]);
    while writer.stored_size() < MAX_BYTECODE
        && let Some(path) = waiting.pop_front()
    {
        if !package::contains(&path) || !modules::is_script(&path) {
            continue;
        }
        let Ok(source) = modules::read_source(&path) else { continue };
        let Ok(compiled) = compiler.file(&path, &source) else { continue };
        let mut links = compiled.links;
        let imports = compiled.imports.iter().map(String::as_str).chain(literal_arguments(&source, "import("));
        links.imports = resolve_all(&path, imports, Mode::Import);
        narrow_builtins(&mut links.imports, &source);
        links.requires = resolve_all(&path, literal_arguments(&source, "require("), Mode::Require);
        imported.extend(links.imports.values().cloned());
        for target in links.imports.values().chain(links.requires.values()) {
            if seen.insert(target.clone()) {
                waiting.push_back(target.clone());
            }
        }
        writer.add(path.clone(), compiled.bytecode);
        all_links.insert(path, links);
    }

    for (path, mut links) in all_links {
        if links.format == Format::CommonJs && imported.contains(&path) {
            links.export_names = Some(compiler.export_names(&path));
        }
        writer.add(modules::links_entry(&path), serde_json::to_vec(&links)?);
    }
    Ok(writer.finish())
}

fn resolve_all<'a>(file: &str, specifiers: impl Iterator<Item = &'a str>, mode: Mode) -> BTreeMap<String, String> {
    let mut targets = BTreeMap::new();
    for specifier in specifiers {
        if let Ok(target) = modules::resolve(modules::folder_of(file), specifier, mode) {
            targets.insert(specifier.to_owned(), target);
        }
    }
    targets
}

/// Importing a built-in module reads each of its exports, and some of those load much more. So where it is plain which
/// names a file imports, it gets a module with only these.
fn narrow_builtins(imports: &mut BTreeMap<String, String>, source: &str) {
    for (specifier, target) in imports {
        if target.starts_with("node:")
            && let Some(words) = imported_words(source, specifier)
        {
            *target = format!("{target}?{}", Vec::from_iter(words).join(","));
        }
    }
}
