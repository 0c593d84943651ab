//! Decides what a walk leaves out, by Git's ignore rules. Git's index is not read, so a tracked file may be left out too.

use crate::disk::OpenFolder;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use std::io::Read;
use std::path::Path;
use std::rc::Rc;
use toolbay_sdk::folders;

const MAX_RULES_BYTES: u64 = 1 << 20;

/// What is ignored in one folder.
#[derive(Clone)]
pub enum Ignoring {
    Nothing,
    /// The folder is itself ignored, and was asked for all the same.
    OnlyGit,
    /// `.git`, and what the rules name. The innermost rules come last.
    ByRules(Vec<Rc<Rules>>),
}

/// The rules of one folder.
pub struct Rules {
    lines: Gitignore,
    /// The length of the folder's path, with its last `/`.
    path_length: usize,
}

impl Ignoring {
    /// What the folders above `start` say of it, as far up as they are granted.
    pub fn above(start: &Path) -> Self {
        let granted = folders::granted();
        let is_granted = |folder: &&Path| granted.iter().any(|granted| folder.starts_with(&granted.path));
        let way_up: Vec<_> = start.ancestors().take_while(is_granted).collect();
        let mut ignoring = Self::ByRules(Vec::new());
        for pair in way_up.windows(2).rev() {
            let [inner, outer] = pair else { continue };
            if let Ok(folder) = OpenFolder::open(outer) {
                ignoring = ignoring.inside(&folder, &with_last_slash(outer), |name| folder.stat(name).is_ok());
            }
            let name = inner.file_name().unwrap_or_default().to_string_lossy();
            if ignoring.ignores(&with_last_slash(outer), &name, true) {
                return Self::OnlyGit;
            }
        }
        ignoring
    }

    /// Adds a folder's own rules. `path` ends in `/`, and `has` says whether the folder holds a name.
    pub fn inside(self, folder: &OpenFolder, path: &str, has: impl Fn(&str) -> bool) -> Self {
        let Self::ByRules(mut levels) = self else { return self };
        let mut files = Vec::new();
        if has(".git") {
            // A repository takes no rules from the folders around it.
            levels.clear();
            files.push(".git/info/exclude");
        }
        if has(".gitignore") {
            files.push(".gitignore");
        }
        if let Some(lines) = read_rules(folder, &files) {
            levels.push(Rc::new(Rules { lines, path_length: path.len() }));
        }
        Self::ByRules(levels)
    }

    /// `folder` is an absolute path that ends in `/`.
    pub fn ignores(&self, folder: &str, name: &str, is_folder: bool) -> bool {
        let levels = match self {
            Self::Nothing => return false,
            _ if name == ".git" => return true,
            Self::OnlyGit => return false,
            Self::ByRules(levels) => levels,
        };
        for rules in levels.iter().rev() {
            match rules.lines.matched([&folder[rules.path_length..], name].concat(), is_folder) {
                Match::Ignore(_) => return true,
                Match::Whitelist(_) => return false,
                Match::None => {}
            }
        }
        false
    }

    /// Whether a rule such as `*` or `logs/*` covers all that the folder holds, as in a virtual environment.
    pub fn ignores_any_name(&self, folder: &str) -> bool {
        const NAME_THAT_NO_RULE_HAS: &str = "\u{1}";
        self.ignores(folder, NAME_THAT_NO_RULE_HAS, true) && self.ignores(folder, NAME_THAT_NO_RULE_HAS, false)
    }
}

pub fn with_last_slash(folder: &Path) -> String {
    format!("{}/", folder.to_string_lossy().trim_end_matches('/'))
}

/// A file or a line that cannot be read ignores nothing, so nothing is lost by it.
fn read_rules(folder: &OpenFolder, files: &[&str]) -> Option<Gitignore> {
    if files.is_empty() {
        return None;
    }
    let mut builder = GitignoreBuilder::new(".");
    for name in files {
        let mut bytes = Vec::new();
        if folder.open_file(name).and_then(|file| file.take(MAX_RULES_BYTES).read_to_end(&mut bytes)).is_err() {
            continue;
        }
        for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
            let _ = builder.add_line(None, line);
        }
    }
    builder.build().ok().filter(|lines| !lines.is_empty())
}
