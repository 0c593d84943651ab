//! The other files that a source file names. It needs no parser, since a false hit costs only a build.

use regex::Regex;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// A path that begins with a dot, or an absolute one where a manifest has a dependency. Only a quoted one may have spaces.
static PATH: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"["'](?:[^"'\n]*file:(?://)?|link:)?(\.\.?[/\\][^"'\n]+)["']"#;
    let quoted_absolute = r#"(?:\bpath\s*=\s*["']|\bfile:(?://)?)(/[^"'\n]+)["']"#;
    let replaced = r"=>\s*((?:\.\.)?/\S+)";
    Regex::new(&[quoted, quoted_absolute, replaced].join("|")).expect("the pattern is valid")
});

#[derive(Default)]
pub struct Mentions {
    words: HashSet<String>,
    /// These start at the file's folder, unless they are absolute.
    pub paths: Vec<PathBuf>,
}

impl Mentions {
    pub fn read(text: &str) -> Self {
        let words = words_in(text).map(String::from).collect();
        let mut paths = Vec::new();
        for found in PATH.captures_iter(text) {
            let (_, [path]) = found.extract();
            paths.push(path.into());
        }
        Self { words, paths }
    }

    /// Whether the text has this name of a file or a folder, or a pattern such as `*.sql` that stands for it.
    pub fn names(&self, name: &str) -> bool {
        if words_in(name).all(|word| self.words.contains(word)) {
            return true;
        }
        let ending = Path::new(name).extension().unwrap_or_default().to_string_lossy();
        !ending.is_empty() && self.words.contains(&format!(".{ending}"))
    }
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_or_a_pattern_names_a_file() {
        let mentions = Mentions::read("//go:embed static/* *.sql\nopen('my notes.txt')");
        for name in ["static", "schema.sql", "my notes.txt"] {
            assert!(mentions.names(name), "{name}");
        }
        for name in ["README.md", "other.txt", "stat"] {
            assert!(!mentions.names(name), "{name}");
        }
    }

    #[test]
    fn each_language_has_its_way_to_write_a_path() {
        for (text, path) in [
            (r#"lib = { path = "../my lib" }"#, "../my lib"),
            (r#"lib = { path = "/srv/lib" }"#, "/srv/lib"),
            ("replace lib => ../lib\r\n", "../lib"),
            (r#"{"a": "1", "lib": "file:../lib"}"#, "../lib"),
            (r#"dependencies = ["httpx", "lib @ file:///srv/lib"]"#, "/srv/lib"),
            ("import { a } from '../shared/a.js';", "../shared/a.js"),
            (r#"#include "../shared.h""#, "../shared.h"),
        ] {
            assert_eq!(Mentions::read(text).paths, [PathBuf::from(path)], "{text}");
        }
        assert!(Mentions::read(r#"open("/etc/hosts"); "a/../b""#).paths.is_empty());
    }
}
