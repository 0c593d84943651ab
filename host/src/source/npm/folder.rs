//! Packs a folder into a tarball that is the same on every machine.
//!
//! Lock files hold the hashes of these tarballs, so a change in which files are taken, or in how they are written,
//! makes pinned folders and repositories seem to have changed.

use super::credentials::holds_credential;
use super::package_json::{self, PackageJson, strings_in};
use anyhow::{Context, ensure};
use ignore::WalkBuilder;
use ignore::gitignore::GitignoreBuilder;
use std::collections::BTreeSet;
use std::path::Path;
use toolbay_sandbox::MAX_COMPONENT;

/// These are left out wherever they are, as is whatever is hidden, such as `.env`.
const NEVER_PACKED: [&str; 4] = ["node_modules", "package-lock.json", "toolbay.toml", "toolbay.lock"];

/// A folder's tarball, or else the bytes of a file that is one already.
pub(super) fn tarball_at(path: &Path) -> anyhow::Result<Vec<u8>> {
    if path.is_dir() {
        let files = read_files(path)?;
        check_for_credentials(path, &files)?;
        return archive(&files);
    }
    ensure!(path.is_file(), "there is no folder or file {}", path.display());
    ensure!(path.metadata()?.len() <= MAX_COMPONENT, "{} is larger than 256 MiB", path.display());
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// It takes what npm would publish, and so leaves out private files that the folder's own rules do.
pub(super) fn pack(folder: &Path) -> anyhow::Result<Vec<u8>> {
    archive(&read_files(folder)?)
}

/// Each file's path and contents.
fn read_files(folder: &Path) -> anyhow::Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    let mut size = 0;
    for path in files_to_pack(folder)? {
        let file = folder.join(&path);
        size += file.metadata()?.len();
        ensure!(size <= MAX_COMPONENT, "it has more than 256 MiB; list what it needs under `files` in package.json");
        files.push((path, std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?));
    }
    Ok(files)
}

/// Whatever is packed reaches every tenant's instance, and whoever the plugin is pushed to.
fn check_for_credentials(folder: &Path, files: &[(String, Vec<u8>)]) -> anyhow::Result<()> {
    let package_json = PackageJson::in_folder(folder)?;
    let mut found = Vec::new();
    for (path, contents) in files {
        let is_path = |listed: &str| listed.trim_start_matches("./") == path;
        if holds_credential(path, contents) && !strings_in(&package_json.0["files"]).into_iter().any(is_path) {
            found.push(path.as_str());
        }
    }
    ensure!(
        found.is_empty(),
        "these files of {} seem to hold credentials, and would be built into the plugin: {}\nMove them to a folder \
         that you grant with --read, or leave them out with `files` in package.json. To build in one that is no \
         secret, give its whole path in `files`.",
        folder.display(),
        found.join(", ")
    );
    Ok(())
}

/// The files have no times, owners or modes of their own.
pub(super) fn archive(files: &[(String, Vec<u8>)]) -> anyhow::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (path, contents) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(0o644);
        header.set_mtime(0);
        archive.append_data(&mut header, format!("package/{path}"), &contents[..])?;
    }
    Ok(archive.into_inner()?)
}

fn files_to_pack(folder: &Path) -> anyhow::Result<BTreeSet<String>> {
    let package_json = PackageJson::in_folder(folder)?;
    let entry_files = package_json.entry_files();
    let mut wanted = GitignoreBuilder::new("");
    let mut files = BTreeSet::from([package_json::FILE_NAME.to_owned()]);
    if package_json.0["files"].is_array() {
        for pattern in strings_in(&package_json.0["files"]) {
            let (negation, pattern) = pattern.strip_prefix('!').map_or(("", pattern), |rest| ("!", rest));
            let from_the_top = format!("{negation}/{}", pattern.trim_start_matches("./").trim_start_matches('/'));
            wanted.add_line(None, &from_the_top).context("`files` in package.json is not valid")?;
        }
    } else {
        let rules = if folder.join(".npmignore").exists() { ".npmignore" } else { ".gitignore" };
        files.extend(files_below(folder, Some(rules))?);
        // What a build has made is often kept out of git, and the server cannot run without it.
        for entry_file in &entry_files {
            let Some((top_folder, _)) = entry_file.split_once('/') else { continue };
            let is_file_ignored = folder.join(entry_file).is_file() && !files.contains(entry_file);
            let is_folder_ignored = !files.iter().any(|file| Path::new(file).starts_with(top_folder));
            if is_file_ignored || is_folder_ignored {
                wanted.add_line(None, &format!("/{top_folder}/"))?;
            }
        }
    }
    let wanted = wanted.build()?;
    for file in files_below(folder, None)? {
        if entry_files.contains(&file) || wanted.matched_path_or_any_parents(&file, false).is_ignore() {
            files.insert(file);
        }
    }
    Ok(files)
}

/// The regular files, without those that a file with the name `rules` leaves out. Links are not followed.
pub(super) fn files_below(folder: &Path, rules: Option<&str>) -> anyhow::Result<Vec<String>> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).filter_entry(|entry| {
        let name = entry.file_name().to_string_lossy();
        !name.starts_with('.') && !NEVER_PACKED.contains(&&*name)
    });
    if let Some(rules) = rules {
        walk.add_custom_ignore_filename(rules);
    }
    let mut files = Vec::new();
    for entry in walk.build() {
        let entry = entry?;
        if entry.file_type().is_some_and(|kind| kind.is_file())
            && let Some(path) = entry.path().strip_prefix(folder)?.to_str()
        {
            files.push(path.replace(std::path::MAIN_SEPARATOR, "/"));
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::digest::Digest;

    #[test]
    fn a_folder_gives_the_bytes_that_released_lock_files_have_the_hash_of() {
        let folder = tempfile::tempdir().unwrap();
        let long_name = "long".repeat(30);
        for (name, text) in [("package.json", "{}"), ("b.js", "b"), (long_name.as_str(), "")] {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        assert_eq!(
            Digest::of(&pack(folder.path()).unwrap()).hex(),
            "91fc841dd28ef641c8bdafc68d32c4fcf97db3c20f3648a19bea9a477c5bebc0"
        );
    }
}
