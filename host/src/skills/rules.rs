//! What a skill must keep to: the Agent Skills format, MCP's limits on one skill, and ours on one plugin.

use super::file::SkillFile;
use serde_json::Value;
use std::collections::{BTreeMap, BTreeSet};
use toolbay_protocol::{Object, excerpt};

/// The file that makes a folder a skill.
pub const MAIN_FILE: &str = "SKILL.md";

/// Of one plugin, as the next two are.
pub(super) const MAX_SKILLS: usize = 100;
pub const MAX_FILES: usize = 2_000;
pub const MAX_BYTES: u64 = 32 << 20;
/// It leaves room for the headers and padding of tar.
pub(super) const MAX_ARCHIVE: u64 = MAX_BYTES + (8 << 20);

/// MCP's extension lets a client refuse a skill that is past either of these.
const MAX_FILES_OF_SKILL: usize = 512;
const MAX_BYTES_OF_SKILL: u64 = 16 << 20;

/// In Base64 it is still within the default limit on a result.
pub const MAX_FILE: u64 = 4 << 20;
/// A model is given all of it at once, and a person reviews all of it.
const MAX_MAIN_FILE: u64 = 128 << 10;
const MAX_PATH: usize = 255;

const MAX_NAME: usize = 64;
const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

pub(super) fn too_large() -> String {
    format!("a plugin's skills can have {MAX_FILES} files, of {} MiB in all", MAX_BYTES >> 20)
}

pub(super) fn check_name(name: &str) -> Result<(), String> {
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    if name.len() > MAX_NAME || !name.split('-').all(is_word) {
        return Err(format!(
            "its name must be lower-case letters and digits with single hyphens between them, {MAX_NAME} at most"
        ));
    }
    Ok(())
}

/// A client may write the files to its disk, on any system. There no path may leave the folder or replace another.
pub(super) fn check_paths(paths: Vec<&str>) -> Result<(), String> {
    let mut folded = BTreeSet::new();
    for path in &paths {
        if path.len() > MAX_PATH {
            return Err(format!("the path {:?} is longer than {MAX_PATH} bytes", excerpt(path)));
        }
        if path.split('/').any(|part| part.is_empty() || part.starts_with('.') || part.ends_with(['.', ' '])) {
            return Err(format!(
                "a part of the path {path:?} is empty, starts with a dot, or ends with a dot or space"
            ));
        }
        if path.contains(|character: char| character.is_control() || matches!(character, '\\' | ':')) {
            return Err(format!("the path {path:?} has a backslash, a colon or a control character; rename it"));
        }
        if !folded.insert(path.to_lowercase()) {
            return Err(format!("it has {path:?} twice, if the case of letters is ignored; rename one"));
        }
    }
    for path in &folded {
        let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        if let Some(folder) = folders.find(|folder| folded.contains(*folder)) {
            return Err(format!("{folder:?} is both a file and a folder; rename one"));
        }
    }
    Ok(())
}

pub(super) fn check_sizes(files: &BTreeMap<String, SkillFile>) -> Result<(), String> {
    for (path, file) in files {
        if path == MAIN_FILE && file.size > MAX_MAIN_FILE {
            let limit = MAX_MAIN_FILE >> 10;
            return Err(format!("its {MAIN_FILE} is larger than {limit} KiB; move details to files that it links to"));
        }
        if file.size > MAX_FILE {
            return Err(format!("{path:?} is larger than {} MiB", MAX_FILE >> 20));
        }
    }
    if files.len() > MAX_FILES_OF_SKILL || files.values().map(|file| file.size).sum::<u64>() > MAX_BYTES_OF_SKILL {
        return Err(format!("a skill can have {MAX_FILES_OF_SKILL} files, of {} MiB in all", MAX_BYTES_OF_SKILL >> 20));
    }
    Ok(())
}

/// Fields that the format does not name pass through, since clients have their own.
pub(super) fn check_front_matter(folder: &str, front_matter: &Object) -> Result<(), String> {
    if front_matter.get("name").and_then(Value::as_str) != Some(folder) {
        return Err(format!("`name` must be {folder:?}, as its folder is named"));
    }
    check_text(front_matter, "description", MAX_DESCRIPTION)?;
    if front_matter.contains_key("compatibility") {
        check_text(front_matter, "compatibility", MAX_COMPATIBILITY)?;
    }
    if let Some(metadata) = front_matter.get("metadata") {
        let metadata = metadata.as_object().ok_or("`metadata` must have keys and values")?;
        if let Some(key) = metadata.keys().find(|key| key.starts_with("io.modelcontextprotocol/")) {
            return Err(format!("`metadata` has the key {:?}, whose prefix is reserved for MCP", excerpt(key)));
        }
    }
    Ok(())
}

fn check_text(front_matter: &Object, key: &str, limit: usize) -> Result<(), String> {
    match front_matter.get(key).and_then(Value::as_str) {
        Some(text) if !text.trim().is_empty() && text.chars().count() <= limit => Ok(()),
        _ => Err(format!("`{key}` must be text of 1 to {limit} characters")),
    }
}
