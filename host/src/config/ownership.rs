//! What a config says of who owns stored data, and of the paths that are a tenant's by its name.

use super::resolved::Config;
use super::tenants::{Roster, TEMPLATE};
use super::values::Name;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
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
            settings.grants.secrets.iter().any(|secret| *secret.supplied_source() == source)
        };
        let mut own = self.roster(tenant).into_iter().flat_map(|roster| roster.plugins.values());
        own.any(|settings| grants(settings, Source::Stored(name.into())))
            || (tenant == DEFAULT_TENANT
                && self.all_settings().any(|(_, any)| grants(any, Source::StoredForAll(name.into()))))
    }

    /// Who a name without a kind stands for. Release 0.1.0 stored such names, and refused a token that had a key's.
    pub fn subject_named(&self, tenant: &str, name: &str) -> Subject {
        let key = Subject::new(SubjectKind::Key, name);
        let is_key = self.roster(tenant).is_some_and(|roster| roster.key_subjects.contains(&key));
        if is_key || self.http.oauth.is_none() { key } else { Subject::new(SubjectKind::Token, name) }
    }

    /// The paths with `{tenant}` that the tenant is granted now.
    pub fn granted_paths(&self, tenant: &str) -> Vec<OwnPath> {
        expand_paths([self.roster(tenant)], |template| path_of_tenant(template, tenant))
    }

    /// The paths with `{tenant}` that hold something of this tenant's, whether or not the config has it. `recorded`
    /// are those that it was once granted.
    pub fn own_paths(&self, tenant: &str, recorded: impl Iterator<Item = OwnPath>) -> Vec<OwnPath> {
        let rosters = [self.roster(tenant), self.roster(TEMPLATE), Some(&self.local)];
        with_contents(expand_paths(rosters, |template| path_of_tenant(template, tenant)).into_iter().chain(recorded))
    }

    /// The paths with `{subject}` that hold something of the subject that has this alias.
    pub fn paths_of_subject(&self, tenant: &str, alias: &str) -> Vec<OwnPath> {
        let expand =
            |path: &Template| if path.is_per_subject() { Some(path.expand(tenant, Some(alias))) } else { None };
        with_contents(expand_paths([self.roster(tenant)], expand).into_iter())
    }

    /// The `write` folders that exist for tenants which the config does not have.
    pub fn folders_of_absent_tenants(&self) -> BTreeMap<String, Vec<OwnPath>> {
        let mut templates: HashSet<_> = self.rosters().flat_map(|roster| roster.write_folders()).collect();
        templates.retain(Template::is_per_tenant);
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for template in templates {
            for entry in template.fixed_part().read_dir().into_iter().flatten().flatten() {
                if let Some(tenant) = entry.file_name().to_str().and_then(name_of_folder)
                    && self.roster(&tenant).is_none()
                    && let Some(path) = path_of_tenant(&template, &tenant).filter(|path| path.is_dir())
                {
                    folders.entry(tenant).or_default().push(OwnPath { path, is_written: true });
                }
            }
        }
        folders
    }
}

/// The name that is escaped to this in a path. A long name becomes a digest, and cannot be told.
pub fn name_of_folder(escaped: &str) -> Option<String> {
    let Name(name) = percent_encoding::percent_decode_str(escaped).decode_utf8().ok()?.parse().ok()?;
    if Template::escape(&name) == escaped { Some(name) } else { None }
}

/// The part of the path that all of the tenant's subjects have in common, if that has its name.
fn path_of_tenant(template: &Template, tenant: &str) -> Option<PathBuf> {
    let above_subjects = template.as_path().iter().take_while(|part| *part != "{subject}").collect();
    Some(Template::new(above_subjects).ok().filter(Template::is_per_tenant)?.expand(tenant, None))
}

fn expand_paths<const N: usize>(
    rosters: [Option<&Arc<Roster>>; N],
    expand: impl Fn(&Template) -> Option<PathBuf>,
) -> Vec<OwnPath> {
    let mut paths = Vec::new();
    for settings in rosters.into_iter().flatten().flat_map(|roster| roster.plugins.values()) {
        let grants = &settings.grants;
        for template in grants.paths() {
            if let Some(path) = expand(template) {
                let is_written = grants.folders.iter().any(|folder| folder.write && folder.path == *template);
                paths.push(OwnPath { path, is_written });
            }
        }
    }
    paths
}

/// Each path comes once, and before those that lie in it.
fn with_contents(all: impl Iterator<Item = OwnPath>) -> Vec<OwnPath> {
    let mut paths = BTreeMap::<PathBuf, bool>::new();
    for own in all {
        *paths.entry(own.path).or_default() |= own.is_written;
    }
    paths.retain(|path, _| has_contents(path));
    paths.into_iter().map(|(path, is_written)| OwnPath { path, is_written }).collect()
}

/// A folder that cannot be read may have some.
fn has_contents(path: &Path) -> bool {
    match path.read_dir() {
        Ok(mut entries) => entries.next().is_some(),
        Err(_) => path.exists(),
    }
}
