//! The package that this component carries: an archive of compiled code, followed by one of its files.
//!
//! An npm server's code includes the layer. A project has the layer in another attachment, which an edit leaves alone.

use crate::archive::Archive;
use mcp_client::bindings::attachments;
use std::sync::OnceLock;

const SERVER_ATTACHMENT: &str = "package";
const PROJECT_ATTACHMENT: &str = "project";
const LAYER_ATTACHMENT: &str = "compiled-layer";
/// The folder in which the server sees its own files.
pub const ROOT: &str = "/toolbay";
/// The entry of the code's archive that has the path of the file to run.
pub const PROGRAM_ENTRY: &str = "program";
/// The entry that has a project's code, and the name that this has in a stack trace.
pub const BUNDLE: &str = "/toolbay/bundle";

static CONTENTS: OnceLock<Contents> = OnceLock::new();
static LAYER: OnceLock<Archive> = OnceLock::new();
static CODE: OnceLock<Archive> = OnceLock::new();
static FILES: OnceLock<Archive> = OnceLock::new();

pub enum Kind {
    File { size: usize },
    Folder,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Server,
    Project,
    /// Without a package, the component is the tool that packs one.
    Nothing,
}

pub fn contents() -> Contents {
    *CONTENTS.get_or_init(|| {
        if attachments::size(SERVER_ATTACHMENT).is_some() {
            Contents::Server
        } else if attachments::size(PROJECT_ATTACHMENT).is_some() {
            Contents::Project
        } else {
            Contents::Nothing
        }
    })
}

fn open(attachment: &'static str, start: u64) -> Archive {
    Archive::open(move |offset, length| attachments::read(attachment, start + offset as u64, length as u32))
}

fn open_attached(start: u64) -> Archive {
    open(if contents() == Contents::Project { PROJECT_ATTACHMENT } else { SERVER_ATTACHMENT }, start)
}

/// The archive that has the layer's bytecode.
pub fn layer() -> &'static Archive {
    if contents() == Contents::Project { LAYER.get_or_init(|| open(LAYER_ATTACHMENT, 0)) } else { code() }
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
