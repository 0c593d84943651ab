//! Grants and revokes, by editing the config.

use super::catalog_reader::plugin_files;
use super::revoke_warnings::{RevokeWarning, revoke_warnings};
use crate::config::{ConfigSource, Draft, UserFolders};
use anyhow::ensure;
use toolbay_sandbox::Grant;
use toolbay_sandbox::folders::Template;

/// Who got the grants. A name may be granted to before any plugin has it, but that is often a typing mistake.
#[derive(Debug, PartialEq)]
pub enum Grantee {
    ExistingPlugin,
    UnusedName { similar_plugin: Option<String> },
}

#[derive(Debug, PartialEq)]
pub struct Revoked {
    pub grant: Grant,
    pub warnings: Vec<RevokeWarning>,
}

/// With a tenant, this also gives the tenant the plugin, even if there are no grants.
pub fn grant(
    config_source: &ConfigSource,
    plugin: &str,
    tenant: Option<&str>,
    grants: &[Grant],
) -> anyhow::Result<Grantee> {
    let mut draft = Draft::open(config_source)?;
    draft.grant(plugin, tenant, grants)?;
    let config = config_source.interpret(&draft.text())?;
    draft.save()?;

    let files = plugin_files(&config);
    if files.contains_key(plugin) {
        return Ok(Grantee::ExistingPlugin);
    }
    let nearest = toolbay_protocol::nearest(plugin, files.keys().map(String::as_str));
    Ok(Grantee::UnusedName { similar_plugin: nearest.map(String::from) })
}

/// With a tenant and no grants, this takes the plugin away from the tenant.
pub fn revoke(
    config_source: &ConfigSource,
    plugin: &str,
    tenant: Option<&str>,
    grants: &[Grant],
) -> anyhow::Result<Vec<Revoked>> {
    let mut draft = Draft::open(config_source)?;
    draft.revoke(plugin, tenant, grants)?;
    let text = draft.text();
    draft.save_removal()?;

    let config = config_source.interpret(&text)?;
    let mut revoked = Vec::new();
    for grant in grants {
        let warnings = revoke_warnings(&config, &config_source.user_folders, plugin, tenant, grant);
        revoked.push(Revoked { grant: grant.clone(), warnings });
    }
    Ok(revoked)
}

/// A folder as it was typed, in the spelling that a grant of it has. It need not exist, so that it can be revoked.
pub fn folder_spelling(typed: &str, user_folders: &UserFolders) -> anyhow::Result<String> {
    ensure!(!typed.is_empty(), "a folder's path is empty");
    let spelling = user_folders.portable(typed)?;
    folder_template(&spelling, user_folders)?;
    Ok(spelling)
}

/// Like `folder_spelling`, for a folder that is to be granted and so must exist.
pub fn existing_folder_spelling(typed: &str, user_folders: &UserFolders) -> anyhow::Result<String> {
    let spelling = folder_spelling(typed, user_folders)?;
    let folder = folder_template(&spelling, user_folders)?.fixed_part();
    let advice = if folder.exists() { "" } else { "; if the name is right, create it first" };
    ensure!(folder.is_dir(), "{folder:?} is not a folder{advice}");
    Ok(spelling)
}

fn folder_template(spelling: &str, user_folders: &UserFolders) -> anyhow::Result<Template> {
    Template::new(user_folders.absolute(spelling, &user_folders.home)).map_err(anyhow::Error::msg)
}
