//! Whether a caller may use the paths that have `{tenant}` and `{subject}` in them, and under which name.

use crate::folders::Template;
use crate::storage::Backend;
use crate::subject::Subject;
use std::sync::Arc;

/// A path holds only names, and a name can have had another owner. The database knows who owns each.
#[derive(Default)]
pub(crate) struct PathOwner {
    alias: Option<Arc<str>>,
    refusal: Option<String>,
}

fn has_names(path: &Template) -> bool {
    path.is_per_tenant() || path.is_per_subject()
}

impl PathOwner {
    /// It asks the database only for what these paths need.
    pub async fn find(paths: &[&Template], backend: &dyn Backend, tenant: &str, subject: Option<&Subject>) -> Self {
        let find_alias = async {
            if paths.iter().any(|path| has_names(path)) {
                backend.check_tenant(tenant).await?;
            }
            match subject {
                Some(subject) if paths.iter().any(|path| path.is_per_subject()) => {
                    backend.alias(tenant, subject).await.map(Some)
                }
                _ => Ok(None),
            }
        };
        match find_alias.await {
            Ok(alias) => Self { alias, refusal: None },
            Err(error) => Self { alias: None, refusal: Some(error.to_string()) },
        }
    }

    /// What stands for `{subject}` in `path`. The error says why the caller cannot use that path.
    pub fn alias_in(&self, path: &Template) -> Result<Option<&str>, String> {
        match &self.refusal {
            Some(refusal) if has_names(path) => Err(refusal.clone()),
            _ => Ok(self.alias.as_deref()),
        }
    }
}
