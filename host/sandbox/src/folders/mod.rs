//! Granted folders, through `wasi:filesystem`.

mod guard;
mod operations;
mod template;

pub use guard::{Guard, Protected};
pub(crate) use operations::{Preopens, link};
pub use template::Template;

use crate::Terms;
use std::path::PathBuf;
use std::sync::Arc;

#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    pub path: Template,
    /// Where the plugin sees it, if not at its own path.
    pub at: Option<String>,
    pub write: bool,
}

#[derive(Clone, Default)]
pub struct Folders {
    pub granted: Vec<Folder>,
    pub guard: Arc<Guard>,
    /// Given only where a folder appears at its own path.
    pub home: Option<PathBuf>,
}

impl Folders {
    /// What a plugin needs to understand paths as people give them, and to say how to grant more.
    pub(crate) fn variables(&self, terms: &Terms) -> impl Iterator<Item = (String, String)> {
        let home = self.home.as_ref().filter(|_| terms.env.iter().all(|(name, _)| name != "HOME"));
        let remedy = terms.remedy.around(&terms.plugin, "{}");
        home.map(|home| ("HOME".into(), home.to_string_lossy().into_owned()))
            .into_iter()
            .chain([("TOOLBAY_GRANT".into(), remedy)])
    }
}
