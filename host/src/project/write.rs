//! Writes the files that Toolbay generates in a project.

use anyhow::Context;
use std::path::Path;

/// Leaves a file that is already right untouched, so that the language's own build can skip it.
pub fn write_if_changed(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    if std::fs::read(path).is_ok_and(|old| old == contents) {
        return Ok(());
    }
    let written = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::write(path, contents));
    written.with_context(|| format!("cannot write {}", path.display()))
}
