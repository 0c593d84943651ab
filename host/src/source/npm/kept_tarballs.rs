//! The tarballs that the store keeps beside a plugin's builds, so that a later release can join them with no network.

use super::integrity;
use crate::source::digest::Digest;
use crate::source::runtime::Builds;
use crate::source::store::{BUILDS_ENDING, Store};
use anyhow::Context;
use std::path::{Path, PathBuf};

/// Versions of a plugin have most of their tarballs in common, and share those as hard links.
pub(super) fn keep_tarball(builds: &Builds, file: &Path, integrity: &str) -> anyhow::Result<()> {
    let kept = builds.folder().join(tarball_name(integrity));
    if kept == file {
        return Ok(());
    }
    let folder_for_draft = tempfile::tempdir_in(builds.folder())?;
    let draft = folder_for_draft.path().join("tarball");
    if std::fs::hard_link(file, &draft).is_err() {
        std::fs::copy(file, &draft)?;
    }
    std::fs::rename(draft, &kept).with_context(|| format!("cannot write {kept:?}"))
}

/// An undamaged tarball with this hash, among those of any set of packages.
pub(super) fn find_tarball(store: &Store, integrity: &str) -> Option<PathBuf> {
    if !integrity::is_strong(integrity) {
        return None;
    }
    let sets = store.list(BUILDS_ENDING).unwrap_or_default();
    let mut files = sets.iter().map(|packages| store.builds_folder(packages).join(tarball_name(integrity)));
    files.find(|file| std::fs::read(file).is_ok_and(|bytes| integrity::check(&bytes, integrity).is_ok()))
}

fn tarball_name(integrity: &str) -> String {
    format!("{}.tarball", Digest::of(integrity.as_bytes()).hex())
}
