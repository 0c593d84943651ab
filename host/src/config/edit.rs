//! Changes the config file, and leaves the rest of it as it was.

use super::endings::with_endings_of;
use super::grant::{Grant, Sameness, child, dotted, set, take};
use super::values::KeyDigest;
use super::{ConfigSource, DEFAULT_TENANT, TEMPLATE};
use crate::source::Source;
use anyhow::{Context, bail, ensure};
use std::path::Path;
use toml_edit::{DocumentMut, Item, Table, TableLike};
use toolbay_sandbox::folders::Template;

/// The file, locked against other editors. It changes only at `save`.
pub struct Draft<'a> {
    config_source: &'a ConfigSource,
    path: &'a Path,
    old: String,
    document: DocumentMut,
    /// Comments whose key has gone.
    orphans: String,
    _lock: Option<std::fs::File>,
}

impl<'a> Draft<'a> {
    pub fn open(config_source: &'a ConfigSource) -> anyhow::Result<Self> {
        let path = config_source.file.as_deref().context("there is no config file")?;
        let folder = path.parent().context("the config has no folder")?;
        std::fs::create_dir_all(folder).with_context(|| format!("cannot create {folder:?}"))?;
        // The file is replaced by rename, so a lock on the file itself would not hold off another editor.
        let lock = std::fs::File::open(folder).ok();
        lock.iter().try_for_each(std::fs::File::lock)?;
        let old = if path.exists() { config_source.read()? } else { String::new() };
        let document =
            old.parse().or_else(|error| config_source.interpret(&old).and(Err(anyhow::Error::from(error))))?;
        Ok(Self { config_source, path, old, document, orphans: String::new(), _lock: lock })
    }

    fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.document.as_item(), |item, key| item.get(key))
    }

    /// The table at `path`, which is made if it is missing.
    fn table(&mut self, path: &[&str]) -> anyhow::Result<&mut dyn TableLike> {
        let (mut fresh, mut end) = (Table::new(), 0);
        each_header(self.document.as_table_mut(), &mut |table| end = end.max(table.position().unwrap_or(0)));
        fresh.set_position(Some(end + 1));
        // Comments at the end of the file stay above a table that is added there.
        if let Some(last) =
            self.document.trailing().as_str().filter(|last| self.get(path).is_none() && last.contains('#'))
        {
            fresh.decor_mut().set_prefix(format!("{}\n\n", last.trim_end()));
            self.document.set_trailing("");
        }
        let (last, parents) = path.split_last().context("a table has a name")?;
        let mut unseen = Table::new();
        unseen.set_implicit(true);
        let root: &mut dyn TableLike = self.document.as_table_mut();
        child(parents.iter().try_fold(root, |parent, key| child(parent, key, unseen.clone()))?, last, fresh)
    }

    fn remove(&mut self, path: &[&str]) -> anyhow::Result<bool> {
        let Some((key, parent)) = path.split_last().filter(|_| self.get(path).is_some()) else { return Ok(false) };
        let (mut orphans, mut position) = (String::new(), None);
        if let Some(table) = self.get(path).and_then(Item::as_table) {
            let dotted = table.get_values().into_iter().filter(|_| table.is_dotted());
            let decors =
                [table.decor()].into_iter().chain(dotted.filter_map(|(keys, _)| Some(keys.last()?.leaf_decor())));
            orphans.extend(decors.filter_map(|decor| decor.prefix()?.as_str()).filter(|above| above.contains('#')));
            position = table.position().filter(|_| !table.is_dotted());
        }
        take(self.table(parent)?, key, &mut orphans);
        // The comments above a table stay where they were, which is now above the next one.
        let mut next = None;
        each_header(self.document.as_table_mut(), &mut |table| {
            next = next.into_iter().chain(table.position().filter(|at| position.is_some_and(|gone| *at > gone))).min();
        });
        each_header(self.document.as_table_mut(), &mut |table| {
            if next.is_some() && table.position() == next {
                let own = table.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default().to_owned();
                table.decor_mut().set_prefix(std::mem::take(&mut orphans) + &own);
            }
        });
        self.orphans += &orphans;
        Ok(true)
    }

    /// Moves the orphaned comments to the top of the table at `path`.
    fn settle(&mut self, path: &[&str]) {
        let item =
            path.iter().try_fold(self.document.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key));
        if let Some(table) =
            item.and_then(Item::as_table_mut).filter(|table| !table.is_dotted() && !self.orphans.is_empty())
        {
            let beside = table.decor().suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default().to_owned();
            table.decor_mut().set_suffix(format!("{beside}\n{}", std::mem::take(&mut self.orphans).trim()));
            table.set_implicit(false);
        }
    }

    /// What is `None` stays as it is.
    pub fn set_source(
        &mut self,
        plugin: &str,
        source: &Source,
        key: Option<&str>,
        dynamic: Option<bool>,
    ) -> anyhow::Result<()> {
        let table = self.table(&["plugins", plugin])?;
        set(table, "source", &source.to_string());
        key.inspect(|key| set(table, "signed-by", key));
        match dynamic {
            Some(true) => drop(table.insert("dynamic", true.into())),
            Some(false) => drop(table.remove("dynamic")),
            None => {}
        }
        Ok(())
    }

    /// Takes away a plugin's table, and each tenant's. Whether it had any.
    pub fn remove_plugin(&mut self, plugin: &str) -> anyhow::Result<bool> {
        let tenants = self.get(&["tenants"]).and_then(Item::as_table_like).into_iter().flat_map(TableLike::iter);
        let mut found = false;
        for tenant in tenants.map(|(name, _)| name.to_owned()).collect::<Vec<_>>() {
            if self.remove(&["tenants", &tenant, "plugins", plugin])? {
                self.keep_tenant(&tenant)?;
                found = true;
            }
        }
        Ok(self.remove(&["plugins", plugin])? || found)
    }

    /// With a tenant and no grants, it gives the tenant the plugin or takes it away.
    pub fn grant(&mut self, plugin: &str, tenant: Option<&str>, grants: &[Grant], revoke: bool) -> anyhow::Result<()> {
        let path = tenant.map_or(vec!["plugins", plugin], |tenant| vec!["tenants", tenant, "plugins", plugin]);
        if let Some(tenant) = tenant.filter(|_| revoke) {
            ensure!(self.get(&path).is_some(), "{tenant} does not have {plugin} in {}", self.path.display());
            if grants.is_empty() {
                self.remove(&path)?;
                return self.keep_tenant(tenant);
            }
        }
        tenant.iter().try_for_each(|tenant| self.start_from_template(tenant))?;
        let is_new = self.get(&path).is_none();
        // A tenant's list replaces the plugin's, so it starts as a copy of that.
        for keys in grants.iter().filter_map(Grant::list).filter(|_| tenant.is_some()) {
            let mut inherited = self.get(&[&["plugins", plugin], &keys[..]].concat()).cloned();
            // A tenant that comes with a folder of its own does not get those that may be another's.
            if is_new && matches!(keys[..], ["read" | "write"]) {
                inherited
                    .iter_mut()
                    .filter_map(Item::as_array_mut)
                    .for_each(|folders| folders.retain(suits_any_tenant));
            }
            if let Some((list, (key, parents))) = inherited.zip(keys.split_last()) {
                let own = parents.iter().try_fold(self.table(&path)?, |table, key| child(table, key, dotted()))?;
                own.entry(key).or_insert(list);
            }
        }
        let (file, mut orphans) = (self.path, String::new());
        let same = Sameness {
            user_folders: &self.config_source.user_folders,
            base: file.parent().unwrap_or(file),
            follows_links: revoke,
        };
        let table = self.table(&path)?;
        for grant in grants {
            if revoke {
                ensure!(
                    grant.remove(table, &same, &mut orphans, tenant.is_some()),
                    "{plugin} has no grant of {grant} in {}",
                    file.display()
                );
            } else if let Err(error) = grant.add(table, &same) {
                bail!("cannot grant {grant}: {error:#}");
            }
        }
        // Dotted keys leave no trace once the last has gone, and the tenant must keep the plugin.
        if tenant.is_some() && table.is_dotted() && table.get_values().is_empty() {
            self.table(&path[..path.len() - 1])?.insert(plugin, toml_edit::InlineTable::new().into());
        }
        self.orphans += &orphans;
        self.settle(&path);
        Ok(())
    }

    /// A table of its own takes a tenant away from the template, so it starts with what that gave it.
    fn start_from_template(&mut self, tenant: &str) -> anyhow::Result<()> {
        let is_served = tenant != DEFAULT_TENANT && self.get(&["tenants", tenant]).is_none();
        let template = self.get(&["tenants", TEMPLATE]).and_then(Item::as_table_like).filter(|_| is_served);
        let parts = template.into_iter().flat_map(TableLike::iter);
        for (key, mut value) in
            Vec::from_iter(parts.filter_map(|(key, item)| Some((key.to_owned(), item.clone().into_value().ok()?))))
        {
            value.decor_mut().clear();
            value.as_inline_table_mut().into_iter().for_each(|table| table.set_dotted(!table.is_empty()));
            self.table(&["tenants", tenant])?.insert(&key, value.into());
        }
        Ok(())
    }

    /// A tenant whose last line has gone must stay, or the host would no longer ask who is calling.
    fn keep_tenant(&mut self, tenant: &str) -> anyhow::Result<()> {
        let is_bare = |item: &Item| item.as_table_like().is_some_and(|table| table.iter().next().is_none());
        let table = self.table(&["tenants", tenant])?;
        let bare: Vec<_> = table.iter().filter(|(_, item)| is_bare(item)).map(|(key, _)| key.to_owned()).collect();
        bare.iter().for_each(|key| drop(table.remove(key)));
        if table.iter().next().is_none() {
            table.set_dotted(false);
            self.document["tenants"][tenant].as_table_mut().into_iter().for_each(|table| table.set_implicit(false));
        }
        self.settle(&["tenants", tenant]);
        Ok(())
    }

    pub fn add_key(&mut self, tenant: &str, subject: &str, digest: KeyDigest, replace: bool) -> anyhow::Result<()> {
        self.start_from_template(tenant)?;
        let is_free = replace || self.get(&["tenants", tenant, "keys", subject]).is_none();
        ensure!(is_free, "{subject} has a key in {tenant}; to revoke that for a new one, add --replace");
        set(child(self.table(&["tenants", tenant])?, "keys", dotted())?, subject, &digest.to_string());
        Ok(())
    }

    pub fn revoke_key(&mut self, tenant: &str, subject: &str) -> anyhow::Result<()> {
        ensure!(self.remove(&["tenants", tenant, "keys", subject])?, "{subject} has no key in {tenant}");
        let retired = self.table(&["tenants", tenant])?.entry("retired").or_insert(toml_edit::Array::new().into());
        let retired = retired.as_array_mut().context("`retired` is not a list")?;
        if retired.iter().all(|name| name.as_str() != Some(subject)) {
            retired.push(subject);
        }
        self.keep_tenant(tenant)
    }

    pub fn text(&self) -> String {
        let (bom, old) = self.old.strip_prefix('\u{feff}').map_or(("", &*self.old), |rest| ("\u{feff}", rest));
        let new = self.document.to_string() + &self.orphans;
        [bom, &with_endings_of(old, new.trim_start_matches('\u{feff}'))].concat()
    }

    /// Writes the file, if it is a valid config. One that was refused before may stay so, since taking
    /// things out of it is how to mend it.
    pub fn save(self, is_removal: bool) -> anyhow::Result<()> {
        let new = self.text();
        let checked = self.config_source.interpret(&new).map(drop);
        if checked.is_ok() || (is_removal && self.config_source.interpret(&self.old).is_err()) {
            toolbay_sandbox::private::replace(self.path, new.as_bytes())?;
            return checked.context("the change is saved, but a running Toolbay ignores it until the config is valid");
        }
        checked
    }
}

fn suits_any_tenant(folder: &toml_edit::Value) -> bool {
    let field = |name| folder.as_inline_table()?.get(name);
    let path = field("path").unwrap_or(folder).as_str();
    path.is_some_and(|path| Template::new(path.into()).is_ok_and(|path| path.is_per_tenant()))
        || field("shared").and_then(|shared| shared.as_bool()) == Some(true)
}

/// Visits each table that has a `[header]`.
fn each_header(parent: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for table in parent.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        if !table.is_dotted() && !table.is_implicit() {
            visit(table);
        }
        each_header(table, visit);
    }
}
