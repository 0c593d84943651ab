//! What a file or a folder is to a build, going by its name.

use crate::project::language::Language;
use std::path::Path;

/// A build takes what is in these folders, whether or not the code names them.
pub const BUNDLED_FOLDERS: [&str; 2] = ["data", "skills"];
/// The hidden files that change a build.
pub const HIDDEN_SETTINGS: [&str; 3] = [".cargo/config.toml", ".gitignore", ".npmrc"];

const TEST_FOLDERS: [&str; 4] = ["tests", "test", "testdata", "coverage"];
const EDITOR_ENDINGS: [&str; 6] = ["~", ".swp", ".swo", ".bak", "___jb_tmp___", "___jb_old___"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Code,
    /// It says how to build, and may name folders that the project depends on.
    Manifest,
    /// The language's tools write it during a build.
    LockFile,
    /// It counts only if it lies among the code, or if the code names it.
    Other,
    /// It is a test, or an editor's own file.
    Ignored,
}

/// The files that change a build from any folder above the project.
pub fn inherited_settings(language: Language) -> &'static [&'static str] {
    match language {
        Language::Rust => &["Cargo.toml", ".cargo/config.toml", "rust-toolchain.toml"],
        Language::Go => &["go.work"],
        Language::Python | Language::Typescript | Language::C => &[],
    }
}

/// `path` starts at the folder of the project, or of a dependency.
pub fn role_of(language: Language, path: &Path) -> Role {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let ending = path.extension().unwrap_or_default().to_string_lossy();
    let (code_endings, manifests, lock_files): (&[&str], &[&str], &[&str]) = match language {
        Language::Rust => (&["rs"], &["Cargo.toml", "rust-toolchain.toml"], &["Cargo.lock"]),
        Language::Python => (&["py"], &["pyproject.toml", "setup.cfg"], &[]),
        Language::Typescript => (
            &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
            &["package.json", "tsconfig.json"],
            &["package-lock.json"],
        ),
        Language::Go => (&["go", "s"], &["go.mod", "go.work"], &["go.sum", "go.work.sum"]),
        Language::C => (&["c", "h"], &[], &[]),
    };
    if name == ".gitignore" {
        Role::Other
    } else if is_of_editor(&name) || is_test(language, path) {
        Role::Ignored
    } else if name == "plugin.toml" || manifests.contains(&&*name) {
        Role::Manifest
    } else if lock_files.contains(&&*name) {
        Role::LockFile
    } else if code_endings.contains(&&*ending) {
        Role::Code
    } else {
        Role::Other
    }
}

/// Vim makes a file named 4913 to see whether it may write in the folder.
pub fn is_of_editor(name: &str) -> bool {
    name.starts_with(['.', '#']) || name == "4913" || EDITOR_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

fn is_test(language: Language, path: &Path) -> bool {
    if BUNDLED_FOLDERS.iter().any(|folder| path.starts_with(folder)) {
        return false;
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let has_ending = |ending: &str| path.extension().is_some_and(|own| own == ending);
    let is_at_top = path.iter().count() == 1;
    match language {
        Language::Rust => false,
        Language::Python => is_at_top && has_ending("py") && (stem.starts_with("test_") || stem == "conftest"),
        Language::Typescript => stem.ends_with(".test") || stem.ends_with(".spec"),
        Language::Go => has_ending("go") && stem.ends_with("_test"),
        // The program that the tests are compiled into has no ending.
        Language::C => is_at_top && !has_ending("h") && stem.rsplit(['_', '-']).next() == Some("test"),
    }
}

/// Whether a folder holds only tests, or what tools install and write. `root` is the project, or a dependency.
pub fn is_skipped_folder(root: &Path, folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_beside = |file: &str| folder.with_file_name(file).exists();
    match &*name {
        "node_modules" | "__pycache__" => true,
        "target" if is_beside("Cargo.toml") => true,
        // Installing a Python package from its folder leaves this there.
        "build" if folder.join("lib").exists() && (is_beside("pyproject.toml") || is_beside("setup.py")) => true,
        name if TEST_FOLDERS.contains(&name) && folder.parent() == Some(root) => true,
        name if name.starts_with('.') || name.ends_with(".egg-info") => true,
        _ => folder.join("pyvenv.cfg").exists() || folder.join("CACHEDIR.TAG").exists(),
    }
}
