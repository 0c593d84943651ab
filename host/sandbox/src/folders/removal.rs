//! Deletes a folder that a guest has filled. Everything here blocks.

use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;

/// A guest can nest folders deeply enough for `std::fs::remove_dir_all` to overflow the stack. So this looks only two
/// levels down, and moves each folder that it finds there up to the top.
pub(super) fn remove_tree(top: &Path) -> io::Result<()> {
    let mut moved_count = 0;
    loop {
        let mut is_empty = true;
        for entry in fs::read_dir(top)? {
            is_empty = false;
            remove_entry(&entry?, top, &mut moved_count)?;
        }
        if is_empty {
            return fs::remove_dir(top);
        }
    }
}

fn remove_entry(entry: &DirEntry, top: &Path, moved_count: &mut u64) -> io::Result<()> {
    if !entry.file_type()?.is_dir() {
        return fs::remove_file(entry.path());
    }
    for child in fs::read_dir(entry.path())? {
        let child = child?;
        if !child.file_type()?.is_dir() {
            fs::remove_file(child.path())?;
            continue;
        }
        // The guest may have used such a name itself.
        while top.join(moved_count.to_string()).exists() {
            *moved_count += 1;
        }
        fs::rename(child.path(), top.join(moved_count.to_string()))?;
        *moved_count += 1;
    }
    fs::remove_dir(entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_goes_whatever_its_depth_and_its_names() {
        let parent = tempfile::tempdir().unwrap();
        let top = parent.path().join("top");
        let deep = top.join("0");
        let outer = top.join("outer");
        fs::create_dir_all(deep.join("1/2")).unwrap();
        fs::write(top.join("1"), "a file with the name of a moved folder").unwrap();
        // No path could name the innermost folder, so the tree grows from the outside.
        for _ in 0..5000 {
            fs::create_dir(&outer).unwrap();
            fs::rename(&deep, outer.join("inner")).unwrap();
            fs::rename(&outer, &deep).unwrap();
        }
        fs::write(parent.path().join("beside"), "kept").unwrap();

        remove_tree(&top).unwrap();
        assert!(!top.exists());
        assert_eq!(fs::read_to_string(parent.path().join("beside")).unwrap(), "kept");
    }
}
