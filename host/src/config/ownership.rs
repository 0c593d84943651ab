//! What a config says of who owns stored data, and of the paths that are a tenant's by its name.

use super::resolved::Config;
use super::tenants::TEMPLATE;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toolbay_sandbox::folders::Template;
use toolbay_sandbox::secrets::Source;
use toolbay_sandbox::{DEFAULT_TENANT, Subject, SubjectKind};

/// A folder or a secret's file that is a tenant's or a subject's because it has that name in its path.
pub struct OwnPath {
    pub path: PathBuf,
    /// Whether plugins write to it. Otherwise the operator put it there.
    pub is_written: bool,
}

impl Config {
    /// Whether the plugin has a table anywhere.
    pub fn names(&self, plugin: &str) -> bool {
        self.rosters().any(|roster| roster.plugins.contains_key(plugin))
    }

    pub fn has_table_for(&self, tenant: &str) -> bool {
        self.tenants.as_ref().is_some_and(|tenants| tenants.rosters.contains_key(tenant))
    }

    /// Whether any plugin would get the secret that is stored for this tenant.
    pub fn grants_stored_secret(&self, tenant: &str, name: &str) -> bool {
        let grants = |settings: &super::Settings, source: Source| {
            settings.grants.secrets.iter().any(|secret| secret.name == name && secret.source == source)
        };
        let mut own = self.roster(tenant).into_iter().flat_map(|roster| roster.plugins.values());
        own.any(|settings| grants(settings, Source::Stored))
            || (tenant == DEFAULT_TENANT && self.all_settings().any(|(_, any)| grants(any, Source::StoredForAll)))
    }

    /// Who a name without a kind stands for. Release 0.1.0 stored such names, and refused a token that had a key's.
    pub fn subject_named(&self, tenant: &str, name: &str) -> Subject {
        let key = Subject::new(SubjectKind::Key, name);
        let is_key = self.roster(tenant).is_some_and(|roster| roster.key_subjects.contains(&key));
        if is_key || self.http.oauth.is_none() { key } else { Subject::new(SubjectKind::Token, name) }
    }

    /// The paths with `{tenant}` in them that hold something of this tenant's, whether or not the config has it.
    pub fn own_paths(&self, tenant: &str) -> Vec<OwnPath> {
        self.paths_with_contents(tenant, |template| {
            let above_subjects = template.as_path().iter().take_while(|part| *part != "{subject}").collect();
            let above_subjects = Template::new(above_subjects).ok().filter(Template::is_per_tenant)?;
            Some(above_subjects.expand(tenant, None))
        })
    }

    /// The paths with `{subject}` in them that hold something of the subject that has this alias.
    pub fn paths_of_subject(&self, tenant: &str, alias: &str) -> Vec<OwnPath> {
        self.paths_with_contents(tenant, |template| {
            if template.is_per_subject() { Some(template.expand(tenant, Some(alias))) } else { None }
        })
    }

    fn paths_with_contents(&self, tenant: &str, expand: impl Fn(&Template) -> Option<PathBuf>) -> Vec<OwnPath> {
        let mut paths = BTreeMap::<PathBuf, bool>::new();
        let rosters = [self.roster(tenant), self.roster(TEMPLATE), Some(&self.local)];
        for settings in rosters.into_iter().flatten().flat_map(|roster| roster.plugins.values()) {
            let grants = &settings.grants;
            for template in grants.paths() {
                if let Some(path) = expand(template) {
                    let is_written = grants.folders.iter().any(|folder| folder.write && folder.path == *template);
                    *paths.entry(path).or_default() |= is_written;
                }
            }
        }
        paths.retain(|path, _| has_contents(path));
        paths.into_iter().map(|(path, is_written)| OwnPath { path, is_written }).collect()
    }
}

/// A folder that cannot be read may have some.
fn has_contents(path: &Path) -> bool {
    match path.read_dir() {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.exists(),
    }
}
