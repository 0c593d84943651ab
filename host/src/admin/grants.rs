//! Grants and revokes, by editing the config.

use super::catalog_reader::plugin_files;
use super::revoke_warnings::{RevokeWarning, revoke_warnings, tenants_with_plugin};
use crate::config::{ConfigSource, Draft, Sharing, TEMPLATE, UserFolders};
use anyhow::ensure;
use toolbay_sandbox::Grant;
use toolbay_sandbox::folders::Template;

/// Who got the grants. A name may be granted to before any plugin has it, but that is often a typing mistake.
#[derive(Debug, PartialEq)]
pub enum Grantee {
    ExistingPlugin,
    UnusedName { similar_plugin: Option<String> },
}

/// What a revocation did, and what it left.
#[derive(Debug, PartialEq)]
pub struct Revocation {
    pub grants: Vec<Revoked>,
    /// The tenants that were changed along with the template, because their tables were exact copies of it.
    pub copies_of_template: Vec<String>,
    /// The tenants that still have a plugin which the template has lost.
    pub tenants_with_plugin: Vec<String>,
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
    sharing: Sharing,
) -> anyhow::Result<Grantee> {
    let mut draft = Draft::open(config_source)?;
    draft.grant(plugin, tenant, grants)?;
    if sharing == Sharing::Shared {
        draft.mark_shared(plugin, tenant, grants)?;
    }
    let text = draft.text();
    if sharing == Sharing::Shared {
        draft.save_shared_marks()?;
    } else {
        draft.save()?;
    }
    let config = config_source.interpret(&text)?;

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
) -> anyhow::Result<Revocation> {
    let mut draft = Draft::open(config_source)?;
    let is_from_template = tenant == Some(TEMPLATE);
    let copies_of_template = if is_from_template { draft.copies_of_template() } else { Vec::new() };
    draft.revoke(plugin, tenant, grants)?;
    for copy in &copies_of_template {
        draft.revoke(plugin, Some(copy), grants)?;
    }
    let text = draft.text();
    draft.save_removal()?;

    let config = config_source.interpret(&text)?;
    let mut revoked = Vec::new();
    for grant in grants {
        let warnings = revoke_warnings(&config, &config_source.user_folders, plugin, tenant, grant);
        revoked.push(Revoked { grant: grant.clone(), warnings });
    }
    let has_left_template = is_from_template && grants.is_empty();
    let tenants_with_plugin = if has_left_template { tenants_with_plugin(&config, plugin) } else { Vec::new() };
    Ok(Revocation { grants: revoked, copies_of_template, tenants_with_plugin })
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
