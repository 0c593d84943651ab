//! Listing and searching folders. Symlinks to folders are not entered.

use crate::disk::At;
use globset::GlobBuilder;
use regex::bytes::RegexSet;
use std::path::{Path, PathBuf};
use toolbay_sdk::{Error, Result, Value, json};

pub struct Entry {
    pub name: String,
    pub path: PathBuf,
    pub is_dir: bool,
}

impl Entry {
    pub fn label(&self) -> &'static str {
        if self.is_dir { "[DIR]" } else { "[FILE]" }
    }
}

/// Sorted by name. An entry whose name is not UTF-8 has no name in WASI, and is left out.
pub fn entries(folder: &Path) -> Result<Vec<Entry>> {
    let entry = |found: std::fs::DirEntry| Entry {
        name: found.file_name().to_string_lossy().into(),
        path: found.path(),
        is_dir: found.file_type().is_ok_and(|kind| kind.is_dir()),
    };
    let mut entries: Vec<_> = folder.read_dir().at(folder)?.flatten().map(entry).collect();
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(entries)
}

pub struct Globs(RegexSet);

impl Globs {
    fn is_match(&self, path: &Path) -> bool {
        self.0.is_match(path.as_os_str().as_encoded_bytes())
    }
}

pub fn globs(patterns: impl IntoIterator<Item = String>) -> Result<Globs> {
    let translate = |pattern: String| {
        let within = |open, close, sign| {
            pattern.split(open).skip(1).any(|rest: &str| {
                rest.split(close).next().is_some_and(|inside: &str| inside.contains(sign) && !inside.ends_with('\\'))
            })
        };
        if pattern.starts_with('!') || within("(", ")", "|") || within("{", "}", "..") {
            let advice = "a glob can have *, **, ?, [abc] and {a,b}; to leave paths out, use excludePatterns";
            return Err(Error::invalid_arguments(format!("{pattern:?} is not understood: {advice}")));
        }
        let glob = GlobBuilder::new(&pattern).literal_separator(true).build().map_err(Error::invalid_arguments)?;
        // The library's `?` stands for a byte, and must stand for a character.
        Ok(format!("(?s){}", glob.regex().replace("[^/]", "(?u:[^/])")))
    };
    let patterns = patterns.into_iter().map(translate).collect::<Result<Vec<_>>>()?;
    RegexSet::new(patterns).map(Globs).map_err(Error::invalid_arguments)
}

fn included(root: &Path, folder: &Path, excluded: &Globs) -> Result<Vec<Entry>> {
    let mut entries = entries(folder)?;
    entries.retain(|entry| !excluded.is_match(entry.path.strip_prefix(root).unwrap_or(&entry.path)));
    Ok(entries)
}

pub fn tree(root: &Path, folder: &Path, excluded: &Globs) -> Result<Value> {
    let node = |entry: Entry| match entry.is_dir.then(|| tree(root, &entry.path, excluded)) {
        Some(Ok(children)) => json!({"name": entry.name, "type": "directory", "children": children}),
        Some(Err(error)) => json!({"name": entry.name, "type": "directory", "error": error.to_string()}),
        None => json!({"name": entry.name, "type": "file"}),
    };
    Ok(included(root, folder, excluded)?.into_iter().map(node).collect())
}

/// Adds each match to `found`, and a line for each folder that could not be searched.
pub fn search(root: &Path, folder: &Path, wanted: &Globs, excluded: &Globs, found: &mut Vec<String>) -> Result {
    for entry in included(root, folder, excluded)? {
        if wanted.is_match(entry.path.strip_prefix(root)?) {
            found.push(entry.path.display().to_string());
        }
        if entry.is_dir
            && let Err(error) = search(root, &entry.path, wanted, excluded, found)
        {
            found.push(format!("(not searched: {error})"));
        }
    }
    Ok(())
}

pub fn with_sizes(folder: &Path, by_size: bool) -> Result<String> {
    let mut entries: Vec<_> = entries(folder)?
        .into_iter()
        .map(|entry| (entry.path.metadata().map_or(0, |found| found.len()), entry))
        .collect();
    if by_size {
        entries.sort_by_key(|(size, _)| std::cmp::Reverse(*size));
    } else {
        entries.sort_by_cached_key(|(_, entry)| entry.name.to_lowercase());
    }
    let line = |(size, entry): &(u64, Entry)| {
        format!(
            "{} {:30} {}\n",
            entry.label(),
            entry.name,
            if entry.is_dir { String::new() } else { format!("{:>10}", readable(*size)) }
        )
    };
    let sizes: Vec<_> = entries.iter().filter(|(_, entry)| !entry.is_dir).map(|(size, _)| *size).collect();
    let (lines, folders) = (entries.iter().map(line).collect::<String>(), entries.len() - sizes.len());
    Ok(format!(
        "{lines}\nTotal: {} files, {folders} directories\nCombined size: {}",
        sizes.len(),
        readable(sizes.iter().sum())
    ))
}

fn readable(size: u64) -> String {
    match (size.max(1).ilog2() / 10).min(4) {
        0 => format!("{size} B"),
        power => {
            format!("{:.2} {}", size as f64 / 1024_f64.powi(power as i32), ["KB", "MB", "GB", "TB"][power as usize - 1])
        }
    }
}
