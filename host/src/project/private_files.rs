//! Says which of a project's files must not be handed to a plugin's users.

use super::sources::is_of_editor;
use ignore::WalkBuilder;
use regex::bytes::Regex;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// The endings of files that hold variables, keys or passwords.
const SECRET_ENDINGS: [&str; 8] = ["env", "p12", "pfx", "jks", "keystore", "kdbx", "ppk", "tfstate"];

/// It knows the files of one folder of a project.
pub struct PrivateFiles {
    unignored: HashSet<PathBuf>,
}

impl PrivateFiles {
    /// `folder` is directly in `project`, and neither has a link in its path.
    pub fn of(project: &Path, folder: &Path) -> Self {
        let folder = folder.to_owned();
        let mut walk = walk_unignored(project);
        walk.hidden(false);
        walk.filter_entry(move |entry| entry.path().starts_with(&folder) && !is_of_toolchain(entry.path()));
        Self { unignored: walk.build().flatten().map(ignore::DirEntry::into_path).collect() }
    }

    /// The reason continues "since". Only the last part of `path` may be a link.
    pub fn why_private(&self, path: &Path) -> Option<&'static str> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let ending = path.extension().unwrap_or_default();
        if name.starts_with('.') {
            Some("it is hidden")
        } else if is_of_editor(&name) {
            Some("it is an editor's copy")
        } else if is_of_toolchain(path) {
            Some("a toolchain made it")
        } else if SECRET_ENDINGS.iter().any(|secret| ending.eq_ignore_ascii_case(secret)) {
            Some("files of its kind hold secrets")
        } else if !self.unignored.contains(path) {
            Some("Git ignores it")
        } else {
            None
        }
    }
}

/// A walk of the project that passes over what Git ignores, and what is hidden.
pub fn walk_unignored(project: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(project);
    // A project need not be in a repository yet.
    walk.require_git(false).ignore(false);
    // A repository that ignores the whole project, as one of a home folder may, says nothing of its files.
    let is_tracked = walk.clone().max_depth(Some(1)).build().flatten().any(|entry| entry.file_name() == "plugin.toml");
    walk.parents(is_tracked);
    walk
}

fn is_of_toolchain(path: &Path) -> bool {
    path.ends_with("__pycache__") || path.ends_with("node_modules") || path.join("pyvenv.cfg").exists()
}

pub fn is_private_key(contents: &[u8]) -> bool {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        // The key's own Base64 must follow, so that a guide can show the armor. JSON writes a line's end as `\n`.
        let pattern = r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\n)+([A-Za-z0-9+/]{64}|Proc-Type:)";
        Regex::new(pattern).expect("the pattern is valid")
    });
    KEY.is_match(contents)
}
