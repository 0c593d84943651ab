//! Changes the config file, and leaves the rest of it as it was.

use super::config_source::ConfigSource;
use super::document::Document;
use super::endings::with_endings_of;
use super::file::{File, parse};
use super::grant_edit::{self, FOLDER_LISTS};
use super::keys::{Key, Keys};
use super::oauth_edit;
use super::overlap::Overlap;
use super::secret_edit::{self, SECRETS, TableOwner};
use super::template::copies_of_template;
use super::template_edit::{copy_from_template, gets_from_template, leave_out, let_in, make_tenant};
use super::toml_tables::{child, dotted, set, set_list, set_value};
use crate::source::Source;
use anyhow::{Context, bail, ensure};
use std::path::Path;
use toml_edit::{InlineTable, Item, Value};
use toolbay_sandbox::folders::Template;
use toolbay_sandbox::{Grant, private};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// The config file while it is being edited. It holds off other editors until it is dropped, and the file changes
/// only when the draft is saved, so a running host never sees half of an edit.
pub struct Draft<'a> {
    config_source: &'a ConfigSource,
    path: &'a Path,
    old_text: String,
    document: Document,
    _lock: Option<std::fs::File>,
}

impl<'a> Draft<'a> {
    pub fn open(config_source: &'a ConfigSource) -> anyhow::Result<Self> {
        let path = config_source.file.as_deref().context("there is no config file")?;
        let folder = path.parent().context("the config has no folder")?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
        // The file is replaced by rename, so a lock on the file itself would not hold off another editor.
        let lock = std::fs::File::open(folder).ok();
        if let Some(lock) = &lock {
            lock.lock()?;
        }
        let old_text = if path.exists() { config_source.read()? } else { String::new() };
        let document = match old_text.parse() {
            Ok(root) => Document::new(root),
            Err(error) => {
                // The loader's error is preferred, because it never quotes a line that may be private.
                config_source.interpret(&old_text)?;
                return Err(anyhow::Error::from(error));
            }
        };
        Ok(Self { config_source, path, old_text, document, _lock: lock })
    }

    /// An argument that is `None` leaves its key as it is.
    pub fn set_source(
        &mut self,
        plugin: &str,
        source: &Source,
        signed_by: Option<&str>,
        dynamic: Option<bool>,
    ) -> anyhow::Result<()> {
        let table = self.document.table(&["plugins", plugin])?;
        set(table, "source", &source.to_string());
        if let Some(key) = signed_by {
            set(table, "signed-by", key);
        }
        if dynamic == Some(true) {
            table.insert("dynamic", true.into());
        } else if dynamic == Some(false) {
            table.remove("dynamic");
        }
        Ok(())
    }

    /// With a tenant, call this after [`grant`](Self::grant). The tenant's list replaces the plugin's own.
    pub fn set_args(&mut self, plugin: &str, tenant: Option<&str>, args: &[String]) -> anyhow::Result<()> {
        if let Some(tenant) = tenant
            && gets_from_template(&self.document, plugin, tenant)
        {
            copy_from_template(&mut self.document, plugin, tenant)?;
        }
        let path = plugin_path(plugin, tenant);
        if args.is_empty() && tenant.is_none() {
            self.document.remove(&[path, vec!["args"]].concat())?;
        } else {
            set_list(self.document.table(&path)?, "args", args);
        }
        Ok(())
    }

    /// Takes away a plugin's table, and each tenant's. Returns whether it had any.
    pub fn remove_plugin(&mut self, plugin: &str) -> anyhow::Result<bool> {
        let mut tenants = Vec::new();
        if let Some(table) = self.document.get(&["tenants"]).and_then(Item::as_table_like) {
            tenants.extend(table.iter().map(|(name, _)| name.to_owned()));
        }
        let mut some_tenant_had_it = false;
        for tenant in &tenants {
            if self.document.remove(&plugin_path(plugin, Some(tenant)))? {
                self.keep_tenant(tenant)?;
                some_tenant_had_it = true;
            }
        }
        let had_own_table = self.document.remove(&plugin_path(plugin, None))?;
        Ok(had_own_table || some_tenant_had_it)
    }

    /// With a tenant, this also gives the tenant the plugin, even if there are no grants.
    pub fn grant(&mut self, plugin: &str, tenant: Option<&str>, grants: &[Grant]) -> anyhow::Result<()> {
        if let Some(tenant) = tenant {
            make_tenant(&mut self.document, tenant)?;
            let_in(&mut self.document, plugin, tenant)?;
            if gets_from_template(&self.document, plugin, tenant) {
                if grants.is_empty() {
                    return Ok(());
                }
                copy_from_template(&mut self.document, plugin, tenant)?;
            }
            self.copy_inherited_lists(plugin, tenant, grants)?;
        }
        for grant in grants {
            self.keep_default_place(plugin, tenant, grant)?;
            let table = self.document.table(&plugin_path(plugin, tenant))?;
            if let Err(error) = grant_edit::add(table, grant, self.config_source) {
                bail!("cannot grant {grant}: {error:#}");
            }
        }
        self.finish_plugin_table(plugin, tenant)
    }

    /// Sets a key of the plugin's own table that is no grant. `keys` lead from that table to the key.
    pub fn set_plugin_key(&mut self, plugin: &str, keys: &[&str], value: Value) -> anyhow::Result<()> {
        let (key, parents) = keys.split_last().context("a key has a name")?;
        let mut table = self.document.table(&plugin_path(plugin, None))?;
        for parent in parents {
            table = child(table, parent, dotted())?;
        }
        set_value(table, key, value);
        Ok(())
    }

    /// Makes a secret a token, and sets `keys` in its `oauth`. With a tenant, call this after [`grant`](Self::grant).
    pub fn set_oauth(
        &mut self,
        plugin: &str,
        tenant: Option<&str>,
        secret: &str,
        keys: &InlineTable,
    ) -> anyhow::Result<()> {
        if let Some(tenant) = tenant
            && gets_from_template(&self.document, plugin, tenant)
        {
            copy_from_template(&mut self.document, plugin, tenant)?;
        }
        oauth_edit::set(self.document.table(&plugin_path(plugin, tenant))?, secret, keys)
    }

    /// Marks the folders among `grants` as shared, once they have been granted.
    pub fn mark_shared(&mut self, plugin: &str, tenant: Option<&str>, grants: &[Grant]) -> anyhow::Result<()> {
        for grant in grants {
            grant_edit::mark_shared(self.document.table(&plugin_path(plugin, tenant))?, grant, self.config_source);
        }
        Ok(())
    }

    /// With a tenant and no grants, this takes the plugin away from the tenant.
    pub fn revoke(&mut self, plugin: &str, tenant: Option<&str>, grants: &[Grant]) -> anyhow::Result<()> {
        let path = plugin_path(plugin, tenant);
        let file = self.path.display();
        if let Some(tenant) = tenant {
            let is_from_template = gets_from_template(&self.document, plugin, tenant);
            ensure!(is_from_template || self.document.has(&path), "{tenant} does not have {plugin} in {file}");
            if grants.is_empty() {
                self.document.remove(&path)?;
                if is_from_template {
                    leave_out(&mut self.document, plugin, tenant)?;
                }
                return self.keep_tenant(tenant);
            }
            if is_from_template {
                copy_from_template(&mut self.document, plugin, tenant)?;
            }
            self.copy_inherited_lists(plugin, tenant, grants)?;
        }
        let owner = if tenant.is_some() { TableOwner::Tenant } else { TableOwner::Plugin };
        let mut orphans = String::new();
        for grant in grants {
            self.keep_default_place(plugin, tenant, grant)?;
            let table = self.document.table(&path)?;
            let was_granted = grant_edit::remove(table, owner, grant, self.config_source, &mut orphans);
            ensure!(was_granted, "{plugin} has no grant of {grant} in {file}");
        }
        self.document.orphans += &orphans;
        self.finish_plugin_table(plugin, tenant)
    }

    /// Writes out the default place of a secret that the plugin has already, if `grant` is about its places.
    fn keep_default_place(&mut self, plugin: &str, tenant: Option<&str>, grant: &Grant) -> anyhow::Result<()> {
        let Grant::Secret(secret) = grant else { return Ok(()) };
        let has_secret =
            |tenant| self.document.has(&[plugin_path(plugin, tenant), vec![SECRETS, &secret.name]].concat());
        if !secret.places.is_empty() && (has_secret(tenant) || has_secret(None)) {
            secret_edit::write_default_place(self.document.table(&plugin_path(plugin, tenant))?, &secret.name)?;
        }
        Ok(())
    }

    /// A tenant's list replaces the plugin's, so each list that `grants` will change starts as a copy of that.
    fn copy_inherited_lists(&mut self, plugin: &str, tenant: &str, grants: &[Grant]) -> anyhow::Result<()> {
        let tenant_path = plugin_path(plugin, Some(tenant));
        let is_new_to_tenant = !self.document.has(&tenant_path);
        let mut lists: Vec<_> = grants.iter().flat_map(grant_edit::list_keys).collect();
        // A tenant that comes with a folder of its own gets none of the operator's, to read or to write.
        let comes_with_folder = is_new_to_tenant && lists.iter().any(|keys| FOLDER_LISTS.contains(&keys[0]));
        if comes_with_folder {
            lists.extend(FOLDER_LISTS.map(|name| vec![name]));
        }
        for keys in &lists {
            let Some((list_name, parent_names)) = keys.split_last() else { continue };
            let inherited_path = [plugin_path(plugin, None), keys.clone()].concat();
            let Some(mut list) = self.document.get(&inherited_path).cloned() else { continue };
            if comes_with_folder
                && FOLDER_LISTS.contains(list_name)
                && let Some(folders) = list.as_array_mut()
            {
                let is_changed = grants.iter().any(|grant| grant_edit::list_keys(grant).contains(keys));
                if !is_changed && folders.iter().all(suits_any_tenant) {
                    continue;
                }
                folders.retain(suits_any_tenant);
            }
            let mut table = self.document.table(&tenant_path)?;
            for name in parent_names {
                table = child(table, name, dotted())?;
            }
            table.entry(list_name).or_insert(list);
        }
        Ok(())
    }

    fn finish_plugin_table(&mut self, plugin: &str, tenant: Option<&str>) -> anyhow::Result<()> {
        let path = plugin_path(plugin, tenant);
        // Dotted keys leave no trace once the last has gone, and the tenant must keep the plugin.
        if let Some(tenant) = tenant {
            let table = self.document.table(&path)?;
            if table.is_dotted() && table.get_values().is_empty() {
                self.document.table(&["tenants", tenant, "plugins"])?.insert(plugin, InlineTable::new().into());
            }
        }
        self.document.settle_orphans(&path);
        Ok(())
    }

    /// The tenants whose tables are exact copies of the template. There are none if the config cannot be read.
    pub fn copies_of_template(&self) -> Vec<String> {
        match parse::<File>(&self.text(), self.path) {
            Ok(File { tenants: Some(tenants), .. }) => copies_of_template(&tenants),
            _ => Vec::new(),
        }
    }

    /// A tenant whose last line has gone must stay, or the host would no longer ask who is calling.
    fn keep_tenant(&mut self, tenant: &str) -> anyhow::Result<()> {
        let path = ["tenants", tenant];
        let is_empty_table = |item: &Item| item.as_table_like().is_some_and(|table| table.iter().next().is_none());
        let table = self.document.table(&path)?;
        let emptied: Vec<_> =
            table.iter().filter(|(_, item)| is_empty_table(item)).map(|(key, _)| key.to_owned()).collect();
        for key in &emptied {
            table.remove(key);
        }
        self.document.keep_if_empty(&path)?;
        self.document.settle_orphans(&path);
        Ok(())
    }

    /// The subject's keys, with those that have expired.
    pub fn keys_of(&self, tenant: &str, subject: &str) -> anyhow::Result<Vec<Key>> {
        let Some(written) = self.document.get(&["tenants", tenant, "keys", subject]) else { return Ok(Vec::new()) };
        Keys::from_toml(written).with_context(|| format!("the key of {subject} in {tenant} cannot be read"))
    }

    /// These replace any keys that the subject has.
    pub fn set_keys(&mut self, tenant: &str, subject: &str, keys: Vec<Key>) -> anyhow::Result<()> {
        make_tenant(&mut self.document, tenant)?;
        let table = child(self.document.table(&["tenants", tenant])?, "keys", dotted())?;
        set_value(table, subject, Keys(keys).to_toml()?);
        Ok(())
    }

    pub fn revoke_keys(&mut self, tenant: &str, subject: &str) -> anyhow::Result<()> {
        let had_key = self.document.remove(&["tenants", tenant, "keys", subject])?;
        ensure!(had_key, "{subject} has no key in {tenant}");
        self.keep_tenant(tenant)
    }

    /// Gives the tenant a table, if it has none.
    pub fn add_tenant(&mut self, tenant: &str) -> anyhow::Result<()> {
        make_tenant(&mut self.document, tenant)?;
        self.keep_tenant(tenant)
    }

    pub fn suspend(&mut self, tenant: &str) -> anyhow::Result<()> {
        make_tenant(&mut self.document, tenant)?;
        set_value(self.document.table(&["tenants", tenant])?, "suspended", true.into());
        Ok(())
    }

    /// Returns whether the tenant was suspended.
    pub fn end_suspension(&mut self, tenant: &str) -> anyhow::Result<bool> {
        let path = ["tenants", tenant, "suspended"];
        let is_suspended = self.document.get(&path).and_then(Item::as_bool) == Some(true);
        if is_suspended {
            self.document.remove(&path)?;
            self.keep_tenant(tenant)?;
        }
        Ok(is_suspended)
    }

    /// An empty `[tenants]` stays after the last one, or the host would no longer ask who is calling.
    pub fn remove_tenant(&mut self, tenant: &str) -> anyhow::Result<()> {
        if self.document.remove(&["tenants", tenant])? {
            self.document.keep_if_empty(&["tenants"])?;
        }
        Ok(())
    }

    /// The text that saving would write.
    pub fn text(&self) -> String {
        let (mark, old_text) = match self.old_text.strip_prefix(BYTE_ORDER_MARK) {
            Some(rest) => (BYTE_ORDER_MARK, rest),
            None => ("", self.old_text.as_str()),
        };
        let new_text = with_endings_of(old_text, self.document.text().trim_start_matches(BYTE_ORDER_MARK));
        format!("{mark}{new_text}")
    }

    /// Writes the file, if it is a valid config.
    pub fn save(self) -> anyhow::Result<()> {
        let text = self.text();
        self.config_source.interpret(&text)?;
        private::replace(self.path, text.as_bytes())
    }

    /// Like `save`, but a config that was not valid before may stay so, since taking things out of it is how to
    /// mend it. The file is then written, and the error says so.
    pub fn save_removal(self) -> anyhow::Result<()> {
        if self.config_source.interpret(&self.old_text).is_ok() {
            return self.save();
        }
        self.save_even_if_invalid()
    }

    /// Like `save_removal`, for marking folders as shared in a config that has overlaps. Each command marks one owner's
    /// folders, so an overlap is left until the last.
    pub fn save_shared_marks(self) -> anyhow::Result<()> {
        let has_overlap = |text: &str| self.config_source.interpret(text).is_err_and(|error| error.is::<Overlap>());
        if has_overlap(&self.old_text) && has_overlap(&self.text()) {
            return self.save_even_if_invalid();
        }
        self.save()
    }

    fn save_even_if_invalid(self) -> anyhow::Result<()> {
        let text = self.text();
        private::replace(self.path, text.as_bytes())?;
        self.config_source
            .interpret(&text)
            .context("the change is saved, but a running Toolbay ignores it until the config is valid")?;
        Ok(())
    }
}

/// The keys that lead to the plugin's own table, or to a tenant's table for it.
fn plugin_path<'a>(plugin: &'a str, tenant: Option<&'a str>) -> Vec<&'a str> {
    match tenant {
        Some(tenant) => vec!["tenants", tenant, "plugins", plugin],
        None => vec!["plugins", plugin],
    }
}

/// Whether a folder has `{tenant}` in its path, or is marked as shared.
fn suits_any_tenant(folder: &Value) -> bool {
    let template = grant_edit::folder_path(folder).and_then(|path| Template::new(path.into()).ok());
    let is_per_tenant = template.is_some_and(|template| template.is_per_tenant());
    let shared = folder.as_inline_table().and_then(|table| table.get("shared"));
    is_per_tenant || shared.and_then(Value::as_bool) == Some(true)
}
