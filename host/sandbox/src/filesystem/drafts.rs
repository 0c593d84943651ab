//! The names of what a plugin such as `files` makes beside a file in order to replace it.

use std::path::{Path, PathBuf};

/// The file that this one is a draft of. A draft must be as private as that from its first byte.
///
/// `.NAME.toolbay-draft` is a draft of `NAME`, and so is any file in the folder `.NAME.toolbay-lock`.
pub(super) fn draft_of(path: &Path) -> Option<PathBuf> {
    original_of(path, ".toolbay-draft").or_else(|| original_of(path.parent()?, ".toolbay-lock"))
}

/// Whether this is a lock, or the draft of a file whose name is too long for those above. Such a file has the lock
/// `.toolbay-NUMBER.lock`, and its draft is in that, or is `.toolbay-NUMBER.draft`.
pub(super) fn has_scratch_name(path: &Path) -> bool {
    original_of(path, ".toolbay-lock").is_some() || is_numbered(path) || path.parent().is_some_and(is_numbered)
}

fn is_numbered(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.starts_with(".toolbay-") && (name.ends_with(".lock") || name.ends_with(".draft"))
}

fn original_of(path: &Path, ending: &str) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(ending)?;
    Some(path.with_file_name(name))
}
