//! The rules of `.gitignore`. libgit2's own drop a `!` rule that undoes one of another file, so they are not used.

use crate::files;
use crate::libgit2::Glob;
use crate::paths::file_name;
use crate::repository::Repository;
use std::path::Path;
use toolbay_sdk::folders;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// The rules that apply in the folder that a walk is in. A later one overrides an earlier one.
pub struct IgnoreRules {
    rules: Vec<Rule>,
    ignores_case: bool,
}

struct Rule {
    glob: Glob,
    /// The length of the path of the folder that the rule's file is in.
    folder_length: usize,
    /// The pattern has no slash, so it is for a name at any depth.
    is_for_names: bool,
    is_for_folders: bool,
    is_exception: bool,
}

impl IgnoreRules {
    /// The rules that no `.gitignore` holds. The user's own file counts if it is granted.
    pub fn new(repository: &Repository, top: &Path) -> Self {
        let ignores_case = repository.config.flag("core.ignorecase") == Some(true);
        let mut rules = Self { rules: Vec::new(), ignores_case };
        let users_file = repository.config.text("core.excludesfile").unwrap_or("~/.config/git/ignore");
        if let Ok(path) = folders::expand(users_file) {
            rules.add_file(&top.join(path), b"");
        }
        rules.add_file(&repository.location.common_folder.join("info/exclude"), b"");
        rules
    }

    pub fn add_file(&mut self, file: &Path, folder: &[u8]) {
        let text = files::read(file).unwrap_or_default();
        for line in text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&text).split(|byte| *byte == b'\n') {
            let pattern = without_trailing_spaces(line.strip_suffix(b"\r").unwrap_or(line));
            if pattern.is_empty() || pattern[0] == b'#' {
                continue;
            }
            let is_exception = pattern[0] == b'!';
            let pattern = pattern.strip_prefix(b"!").unwrap_or(pattern);
            let is_for_folders = pattern.ends_with(b"/");
            let pattern = pattern.strip_suffix(b"/").unwrap_or(pattern);
            self.rules.push(Rule {
                glob: Glob::within_folders(pattern.strip_prefix(b"/").unwrap_or(pattern), self.ignores_case),
                folder_length: folder.len(),
                is_for_names: !pattern.contains(&b'/'),
                is_for_folders,
                is_exception,
            });
        }
    }

    /// Drops the rules of a folder that the walk leaves.
    pub fn leave(&mut self, folder: &[u8]) {
        self.rules.truncate(self.rules.partition_point(|rule| rule.folder_length < folder.len()));
    }

    /// A folder's path ends with a slash.
    pub fn ignore(&self, path: &[u8]) -> bool {
        let is_folder = path.ends_with(b"/");
        let path = path.strip_suffix(b"/").unwrap_or(path);
        let name = file_name(path);
        let applies = |rule: &&Rule| {
            let text = if rule.is_for_names { name } else { &path[rule.folder_length..] };
            (is_folder || !rule.is_for_folders) && rule.glob.matches(text)
        };
        self.rules.iter().rev().find(applies).is_some_and(|rule| !rule.is_exception)
    }
}

/// A backslash keeps the space after it.
fn without_trailing_spaces(line: &[u8]) -> &[u8] {
    let length = line.len() - line.iter().rev().take_while(|byte| **byte == b' ').count();
    let backslashes = line[..length].iter().rev().take_while(|byte| **byte == b'\\').count();
    &line[..line.len().min(length + backslashes % 2)]
}
