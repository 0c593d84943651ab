//! A new build of a plugin, which has been loaded before it takes the place of the plugin's file.

use super::lister::Lister;
use super::loaded::{LoadError, LoadErrorKind, LoadedPlugin};
use std::path::Path;
use std::sync::Arc;
use toolbay_sandbox::Needs;

/// A draft that has listed what it offers. A server takes it over, and so does not load it a second time.
pub struct Trial {
    lister: Lister,
    pub loaded: Arc<LoadedPlugin>,
}

/// Why a draft did not load.
pub struct FailedTrial {
    pub cause: String,
    /// Whether the host refused it anything meanwhile.
    pub was_denied: bool,
    /// Whether its manifest asks for any grant.
    pub declares_needs: bool,
}

impl Trial {
    pub(super) async fn run(lister: Lister, draft: &Path) -> Result<Self, FailedTrial> {
        let code = match lister.resources.sandbox.load(draft.into(), |_| {}).await {
            Ok(code) => code,
            Err(error) => {
                return Err(FailedTrial { cause: format!("{error:#}"), was_denied: false, declares_needs: false });
            }
        };
        let declares_needs = code.manifest.as_ref().is_some_and(|manifest| manifest.needs != Needs::default());
        match lister.load(lister.bind(code), None, None).await {
            Ok(loaded) => Ok(Self { lister, loaded }),
            Err(LoadError { kind, cause }) => {
                Err(FailedTrial { cause, was_denied: kind == LoadErrorKind::Denied, declares_needs })
            }
        }
    }

    /// Whether `lister` would have loaded it in the same way. The config may have changed since.
    pub(super) fn holds_for(&self, lister: &Lister) -> bool {
        Arc::ptr_eq(&self.lister.tenant, &lister.tenant)
            && Arc::ptr_eq(&self.lister.settings, &lister.settings)
            && self.lister.name == lister.name
    }
}
