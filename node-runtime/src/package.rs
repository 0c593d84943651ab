//! The package that this component carries: an archive of compiled code, followed by one of its files.

use crate::archive::Archive;
use mcp_client::bindings::attachments;
use std::sync::OnceLock;

const ATTACHMENT: &str = "package";
/// The folder in which the server sees its own files.
pub const ROOT: &str = "/toolbay";
/// The entry of the code's archive that has the path of the file to run.
pub const PROGRAM_ENTRY: &str = "program";

static CODE: OnceLock<Archive> = OnceLock::new();
static FILES: OnceLock<Archive> = OnceLock::new();

pub enum Kind {
    File { size: usize },
    Folder,
}

/// Without a package, the component is the tool that packs one.
pub fn is_attached() -> bool {
    CODE.get().is_some() || attachments::size(ATTACHMENT).is_some()
}

fn open_attached(start: u64) -> Archive {
    Archive::open(move |offset, length| attachments::read(ATTACHMENT, start + offset as u64, length as u32))
}

pub fn code() -> &'static Archive {
    CODE.get_or_init(|| open_attached(0))
}

/// Its index is large, and many servers never need it.
fn files() -> &'static Archive {
    FILES.get_or_init(|| open_attached(code().length()))
}

/// Lets the package that is being packed be read as an attached one is.
pub fn use_files(archive: Vec<u8>) {
    FILES.get_or_init(|| Archive::in_memory(archive));
}

pub fn program() -> String {
    String::from_utf8_lossy(&code().read(PROGRAM_ENTRY).unwrap_or_default()).into_owned()
}

/// Each path here is absolute, and has no `.` or `..` in it.
pub fn contains(path: &str) -> bool {
    path.strip_prefix(ROOT).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn read(path: &str) -> Option<Vec<u8>> {
    files().read(path)
}

pub fn kind(path: &str) -> Option<Kind> {
    if let Some(size) = files().size(path) {
        return Some(Kind::File { size });
    }
    files().names_after(&as_prefix(path)).next().map(|_| Kind::Folder)
}

/// The names in a folder, in order.
pub fn children(path: &str) -> Vec<String> {
    let prefix = as_prefix(path);
    let mut names: Vec<&str> = files().names_after(&prefix).filter_map(|rest| rest.split('/').next()).collect();
    names.dedup();
    names.sort_unstable();
    names.into_iter().map(str::to_owned).collect()
}

fn as_prefix(folder: &str) -> String {
    format!("{}/", folder.trim_end_matches('/'))
}
