//! Paths within a repository: how a caller chooses them, and how a result writes them.

use crate::libgit2::Glob;
use crate::repository::Repository;
use result_budget::excerpt;
use std::cell::Cell;
use std::path::{Component, Path};
use toolbay_sdk::{Error, Result, folders};

const EXCLUDING_PREFIXES: [&str; 3] = [":!", ":^", ":(exclude)"];

/// The files that a caller asked for, as Git's pathspecs do. The default is all of them.
#[derive(Default)]
pub struct PathFilter {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

struct Pattern {
    /// A file or a folder. It is empty for the top.
    path: Vec<u8>,
    /// How much of `path` comes before the first wildcard.
    literal_length: usize,
    glob: Option<Glob>,
    /// Whether it has matched a file so far.
    is_met: Cell<bool>,
}

impl PathFilter {
    pub fn new(repository: &Repository, paths: Option<Vec<String>>) -> Result<Self> {
        let mut filter = Self::default();
        for path in paths.unwrap_or_default() {
            if let Some(rest) = EXCLUDING_PREFIXES.iter().find_map(|prefix| path.strip_prefix(prefix)) {
                filter.excluded.push(Pattern::new(within(repository, rest)?));
            } else if path.starts_with(':') {
                return Err(Error::new(format!(
                    "{:?} is not understood. A path is a file, a folder or a glob, and :! before it excludes it",
                    excerpt(&path)
                )));
            } else {
                filter.included.push(Pattern::new(within(repository, &path)?));
            }
        }
        Ok(filter)
    }

    pub fn of_one(path: &[u8]) -> Self {
        Self { included: vec![Pattern::new(path.to_vec())], excluded: Vec::new() }
    }

    /// The paths that were asked for, and that matched nothing that was passed to [`Self::has`].
    pub fn unmet(&self) -> impl Iterator<Item = &[u8]> {
        let unmet = self.included.iter().filter(|pattern| !pattern.is_met.get() && !pattern.path.is_empty());
        unmet.map(|pattern| &pattern.path[..])
    }

    pub fn is_everything(&self) -> bool {
        self.included.is_empty() && self.excluded.is_empty()
    }

    pub fn has(&self, path: &[u8]) -> bool {
        let mut is_included = self.included.is_empty();
        for pattern in self.included.iter().filter(|pattern| pattern.has(path)) {
            pattern.is_met.set(true);
            is_included = true;
        }
        is_included && !self.excluded.iter().any(|pattern| pattern.has(path))
    }

    /// Whether anything in `folder`, which ends with a slash, can be asked for.
    pub fn reaches_into(&self, folder: &[u8]) -> bool {
        self.included.is_empty() || self.included.iter().any(|pattern| pattern.reaches_into(folder))
    }
}

impl Pattern {
    fn new(path: Vec<u8>) -> Self {
        let wildcard = path.iter().position(|byte| b"*?[\\".contains(byte));
        let glob = wildcard.map(|_| Glob::across_folders(&path));
        Self { literal_length: wildcard.unwrap_or(path.len()), path, glob, is_met: Cell::new(false) }
    }

    fn has(&self, path: &[u8]) -> bool {
        is_at_or_in(path, &self.path) || self.glob.as_ref().is_some_and(|glob| glob.matches(path))
    }

    fn reaches_into(&self, folder: &[u8]) -> bool {
        let literal = &self.path[..self.literal_length];
        literal.starts_with(folder) || if self.glob.is_some() { folder.starts_with(literal) } else { self.has(folder) }
    }
}

fn is_at_or_in(path: &[u8], folder: &[u8]) -> bool {
    folder.is_empty() || path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
}

/// Makes a caller's path relative to the top of the repository.
pub fn within(repository: &Repository, given: &str) -> Result<Vec<u8>> {
    let outside = || Error::new(format!("{} is outside the repository. Give a path from its top", excerpt(given)));
    let expanded = folders::expand(given)?;
    let relative = if expanded.is_absolute() {
        expanded.strip_prefix(repository.working_tree().map_err(|_| outside())?).map_err(|_| outside())?
    } else {
        Path::new(given)
    };
    let mut names = Vec::new();
    for component in relative.components() {
        if let Component::Normal(name) = component {
            names.push(name.as_encoded_bytes());
        } else if component == Component::ParentDir {
            names.pop().ok_or_else(outside)?;
        }
    }
    Ok(names.join(&b'/'))
}

pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|byte| *byte == b'/').next().unwrap_or(path)
}

/// Writes a path as Git does with `core.quotePath` off, so that no name can pass for two lines or for two names.
pub fn quote(path: &[u8]) -> String {
    let mut text = String::with_capacity(path.len());
    for chunk in path.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '\x07'..='\r' => text.extend(['\\', char::from(b"abtnvfr"[character as usize - 7])]),
                _ if character.is_ascii_control() => text += &format!("\\{:03o}", character as u32),
                _ => text.push(character),
            }
        }
        for byte in chunk.invalid() {
            text += &format!("\\{byte:03o}");
        }
    }
    if text.len() == path.len() { text } else { format!("\"{text}\"") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_that_could_mislead_is_quoted() {
        assert_eq!(quote("a b/é.txt".as_bytes()), "a b/é.txt");
        assert_eq!(quote(b"a\n\"b\\\x1b\xE9"), r#""a\n\"b\\\033\351""#);
    }

    #[test]
    fn a_folder_does_not_hold_its_namesakes() {
        assert!(is_at_or_in(b"src/a", b"src") && is_at_or_in(b"src", b"src") && is_at_or_in(b"src", b""));
        assert!(!is_at_or_in(b"src2/a", b"src"));
    }
}
