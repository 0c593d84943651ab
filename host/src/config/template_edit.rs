//! Edits a tenant's table so that it goes on following the template in whatever the edit is not about.

use super::document::Document;
use super::tenants::TEMPLATE;
use super::toml_tables::{add_to_list, remove_from_list};
use anyhow::Context;
use toml_edit::Item;
use toolbay_sandbox::DEFAULT_TENANT;

const FOLLOWS_TEMPLATE: &str = "template";
const WITHOUT: &str = "without";

/// Call this before writing anything under a tenant. A table of its own would take a tenant away from the
/// template, so a new one says `template = true`. A table that exists is left as it is.
pub(super) fn make_tenant(document: &mut Document, tenant: &str) -> anyhow::Result<()> {
    let is_new = !document.has(&["tenants", tenant]);
    if is_new && tenant != DEFAULT_TENANT && document.has(&["tenants", TEMPLATE]) {
        document.table(&["tenants", tenant])?.insert(FOLLOWS_TEMPLATE, true.into());
    }
    Ok(())
}

/// Whether the template gives the tenant this plugin, or would if the tenant had no table of its own for it.
pub(super) fn gets_from_template(document: &Document, plugin: &str, tenant: &str) -> bool {
    let follows = document.get(&["tenants", tenant, FOLLOWS_TEMPLATE]).and_then(Item::as_bool) == Some(true);
    let without = document.get(&["tenants", tenant, WITHOUT]).and_then(Item::as_array);
    let is_left_out = without.is_some_and(|names| names.iter().any(|name| name.as_str() == Some(plugin)));
    follows && !is_left_out && document.has(&["tenants", TEMPLATE, "plugins", plugin])
}

/// A tenant's table for a plugin replaces the template's, so it starts as a copy of that.
pub(super) fn copy_from_template(document: &mut Document, plugin: &str, tenant: &str) -> anyhow::Result<()> {
    let path = ["tenants", tenant, "plugins", plugin];
    if document.has(&path) {
        return Ok(());
    }
    let original = document.get(&["tenants", TEMPLATE, "plugins", plugin]).and_then(Item::as_table_like);
    let original = original.with_context(|| format!("the template's `{plugin}` is not a table"))?;
    let entries: Vec<_> = original.iter().map(|(key, item)| (key.to_owned(), item.clone())).collect();
    let copy = document.table(&path)?;
    for (key, item) in entries {
        let Ok(mut value) = item.into_value() else { continue };
        value.decor_mut().clear();
        if let Some(table) = value.as_inline_table_mut() {
            table.set_dotted(!table.is_empty());
        }
        copy.insert(&key, value.into());
    }
    Ok(())
}

/// Keeps the template from giving the tenant this plugin.
pub(super) fn leave_out(document: &mut Document, plugin: &str, tenant: &str) -> anyhow::Result<()> {
    add_to_list(document.table(&["tenants", tenant])?, WITHOUT, plugin, |name| name.as_str() == Some(plugin))
}

/// Undoes `leave_out`, if that was done.
pub(super) fn let_in(document: &mut Document, plugin: &str, tenant: &str) -> anyhow::Result<()> {
    if document.has(&["tenants", tenant, WITHOUT]) {
        remove_from_list(document.table(&["tenants", tenant])?, WITHOUT, |name| name.as_str() == Some(plugin));
    }
    Ok(())
}
