//! One granted folder.

use super::template::Template;

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: Template,
    /// Where the plugin sees it, if not at its own path.
    pub at: Option<String>,
    pub write: bool,
    /// Whether the config lets other tenants have it too.
    pub shared: bool,
}
