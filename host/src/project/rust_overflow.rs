//! Whether a Rust project has said what an integer's overflow does.

use std::path::{Path, PathBuf};

/// Cargo's setting, as a variable. It overrides every file.
pub(super) const VARIABLE: &str = "CARGO_PROFILE_RELEASE_OVERFLOW_CHECKS";

/// Looks wherever Cargo may read a profile: in the manifests and the configs from the project upwards, and in its home.
pub(super) fn is_chosen(project: &Path, cargo_home: Option<&Path>) -> bool {
    let mut files: Vec<PathBuf> = Vec::new();
    for folder in project.ancestors() {
        files.extend(["Cargo.toml", ".cargo/config.toml", ".cargo/config"].map(|name| folder.join(name)));
    }
    if let Some(home) = cargo_home {
        files.extend(["config.toml", "config"].map(|name| home.join(name)));
    }
    files.iter().any(|file| setting_in(file).is_some())
}

/// A file that cannot be read has no setting, and Cargo says what is wrong with it.
fn setting_in(file: &Path) -> Option<bool> {
    let text = std::fs::read_to_string(file).ok()?;
    let table: toml::Table = text.parse().ok()?;
    table.get("profile")?.get("release")?.get("overflow-checks")?.as_bool()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OFF: &str = "\u{feff}[profile.release]\r\noverflow-checks = false\r\n";

    fn is_chosen_with(file: &str, text: &str) -> bool {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join(file);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, text).unwrap();
        is_chosen(&root.path().join("workspace/project"), Some(&root.path().join("home")))
    }

    #[test]
    fn a_choice_counts_in_each_place_that_cargo_reads() {
        for file in ["workspace/project/Cargo.toml", "workspace/Cargo.toml", ".cargo/config.toml", "home/config.toml"] {
            assert!(is_chosen_with(file, OFF), "{file}");
        }
    }

    #[test]
    fn another_profile_or_a_comment_is_no_choice() {
        let text = "[profile.dev]\noverflow-checks = false\n[profile.release]\n# overflow-checks = false\n";
        assert!(!is_chosen_with("workspace/project/Cargo.toml", text));
    }
}
