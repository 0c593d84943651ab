//! Adds grants to a plugin's table and takes them away, keeping its comments.

use super::UserFolders;
use super::values::{Range, Size, Variable};
use anyhow::Context;
use std::path::Path;
use std::str::FromStr;
use toml_edit::{Array, DocumentMut, InlineTable, Item, TableLike, Value};
use toolbay_sandbox::SecretNeed;
use toolbay_sandbox::network::Rule;

/// One grant. Each string is as it goes into the file.
#[derive(Clone, Debug)]
pub enum Grant {
    /// An item of the list `read`, `write`, `network`, `private-network` or `client`.
    Item(&'static str, String),
    /// Empty for the quota that the plugin has, or else the default.
    Storage(String),
    Env(String, String),
    Secret {
        name: String,
        host: Option<String>,
        from_env: bool,
    },
    /// A secret, on all the terms that the plugin asks for.
    Declared(String, SecretNeed),
}

impl std::fmt::Display for Grant {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Item(list, item) => write!(f, "{list} {item}"),
            Self::Storage(size) => write!(f, "{}", format!("storage {size}").trim_end()),
            Self::Env(name, _) => write!(f, "env {name}"),
            Self::Secret { name, host: Some(host), .. } => write!(f, "secret {name} for {host}"),
            Self::Secret { name, .. } => write!(f, "secret {name}"),
            Self::Declared(name, need) if need.reveal => write!(f, "secret {name}, revealed"),
            Self::Declared(name, need) => write!(f, "secret {name} for {}", need.hosts.join(", ")),
        }
    }
}

/// Tells whether two spellings of a list's item mean the same.
pub(super) struct Sameness<'a> {
    pub user_folders: &'a UserFolders,
    pub base: &'a Path,
    /// A folder is revoked under all of its names, and granted under each one that it should have.
    pub follows_links: bool,
}

impl Sameness<'_> {
    fn holds(&self, list: &str, value: &Value, wanted: &str) -> bool {
        fn parsed<T: FromStr + PartialEq>(a: &str, b: &str) -> bool {
            a.parse::<T>().is_ok_and(|a| b.parse::<T>().is_ok_and(|b| a == b))
        }
        let Some(text) = value.as_str().or_else(|| value.as_inline_table()?.get("path")?.as_str()) else {
            return false;
        };
        match list {
            "read" | "write" if self.follows_links => {
                self.user_folders.real(text, self.base) == self.user_folders.real(wanted, self.base)
            }
            "read" | "write" => {
                self.user_folders.absolute(text, self.base) == self.user_folders.absolute(wanted, self.base)
            }
            "network" | "hosts" => parsed::<Rule>(text, wanted),
            "private-network" => parsed::<Range>(text, wanted),
            _ => text == wanted,
        }
    }
}

fn check<T: FromStr<Err = String>>(text: &str) -> anyhow::Result<()> {
    text.parse::<T>().map(drop).map_err(anyhow::Error::msg)
}

/// The table under `key`, made in the style of `new` if it is missing.
pub fn child<'a>(
    parent: &'a mut dyn TableLike,
    key: &str,
    new: impl Into<Item>,
) -> anyhow::Result<&'a mut dyn TableLike> {
    if !parent.contains_key(key) {
        parent.insert(key, new.into());
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(|| format!("`{key}` is not a table"))
}

pub(super) fn dotted() -> InlineTable {
    let mut table = InlineTable::new();
    table.set_dotted(true);
    table
}

/// Sets a value, and keeps the comments around the old one.
pub(super) fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    // On one line, so that the file's line endings do not become part of it.
    let one_line = text.contains('\n').then(|| serde_json::Value::from(text).to_string().parse().ok()).flatten();
    let text: Value = one_line.unwrap_or_else(|| text.into());
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            let decor = old.decor().clone();
            *old = text;
            *old.decor_mut() = decor;
        }
        None => drop(table.insert(key, text.into())),
    }
}

/// Without a last comma, what follows the last item is stored with it. This moves that to the list.
fn gather_trailing(items: &mut Array) {
    let has_comma = items.trailing_comma();
    if let Some(last) = items.iter_mut().last().filter(|_| !has_comma)
        && let Some(suffix) = last
            .decor()
            .suffix()
            .and_then(|suffix| suffix.as_str())
            .filter(|suffix| suffix.contains('\n'))
            .map(String::from)
    {
        last.decor_mut().set_suffix("");
        items.set_trailing(suffix);
        items.set_trailing_comma(true);
    }
}

/// Removes a key, and adds the comments above and beside it to `orphans`.
pub(super) fn take(table: &mut dyn TableLike, key: &str, orphans: &mut String) -> bool {
    let above = table.key(key).and_then(|key| key.leaf_decor().prefix()?.as_str());
    orphans.extend(above.filter(|above| above.contains('#')));
    let beside = table.get(key).and_then(|item| item.as_value()?.decor().suffix()?.as_str());
    orphans.extend(beside.filter(|beside| beside.contains('#')).map(|beside| format!("{}\n", beside.trim())));
    table.remove(key).is_some()
}

fn push(table: &mut dyn TableLike, list: &str, item: &str, same: &Sameness) -> anyhow::Result<()> {
    let items = table
        .entry(list)
        .or_insert(Array::new().into())
        .as_array_mut()
        .with_context(|| format!("`{list}` is not a list in brackets"))?;
    if items.iter().any(|value| same.holds(list, value, item)) {
        return Ok(());
    }
    gather_trailing(items);
    // In a list of one item to a line, the new item goes after the last one's comment.
    let indent =
        items.iter().last().and_then(|last| Some(last.decor().prefix()?.as_str()?.rsplit_once('\n')?.1.to_owned()));
    match indent.zip(
        items
            .trailing()
            .as_str()
            .and_then(|trailing| trailing.rsplit_once('\n'))
            .map(|(a, b)| (a.to_owned(), b.to_owned())),
    ) {
        Some((indent, (comment, closing))) => {
            items.push_formatted(Value::from(item).decorated(format!("{comment}\n{indent}"), ""));
            items.set_trailing(format!("\n{closing}"));
        }
        None => items.push(item),
    }
    Ok(())
}

/// Whether the item was there.
fn pull(table: &mut dyn TableLike, list: &str, item: &str, same: &Sameness) -> bool {
    let Some(items) = table.get_mut(list).and_then(Item::as_array_mut) else { return false };
    let before = items.len();
    gather_trailing(items);
    while let Some(index) = { items.iter().position(|value| same.holds(list, value, item)) } {
        // A comment after an item is stored before the next one. The removed item's own goes with
        // it, and the one that its prefix holds belongs to its neighbour.
        let removed = items.remove(index);
        let prefix = removed.decor().prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default();
        let joined = |following: Option<&str>| match (
            prefix.rsplit_once('\n'),
            following.and_then(|text| text.split_once('\n')),
        ) {
            (Some((earlier, _)), Some((_, later))) => Some(format!("{earlier}\n{later}")),
            _ => None,
        };
        if let Some(next) = items.get_mut(index) {
            let kept = joined(next.decor().prefix().and_then(|prefix| prefix.as_str())).unwrap_or(prefix.into());
            next.decor_mut().set_prefix(kept);
        } else if let Some(kept) = joined(items.trailing().as_str()) {
            items.set_trailing(kept);
        }
    }
    items.len() < before
}

impl Grant {
    pub fn secret(&self) -> Option<&str> {
        match self {
            Self::Secret { name, .. } | Self::Declared(name, _) => Some(name),
            _ => None,
        }
    }

    /// The keys that lead to the list that it is an item of.
    pub(super) fn list(&self) -> Option<Vec<&str>> {
        match self {
            Self::Item(list, _) => Some(vec![list]),
            Self::Secret { name, host: Some(_), .. } => Some(vec!["secrets", name, "hosts"]),
            _ => None,
        }
    }

    pub(super) fn add(&self, plugin: &mut dyn TableLike, same: &Sameness) -> anyhow::Result<()> {
        match self {
            Self::Item(list, item) => {
                match *list {
                    "network" => check::<Rule>(item)?,
                    "private-network" => check::<Range>(item)?,
                    "client" => check::<toolbay_sandbox::ClientFeature>(item)?,
                    _ => {}
                }
                push(plugin, list, item, same)?;
            }
            Self::Storage(size) if size.is_empty() => _ = plugin.entry("storage").or_insert("64MiB".into()),
            Self::Storage(size) => {
                check::<Size>(size)?;
                match plugin.get_mut("storage").and_then(Item::as_table_like_mut) {
                    Some(storage) => set(storage, "size", size),
                    None => set(plugin, "storage", size),
                }
            }
            Self::Env(name, value) => {
                check::<Variable>(name)?;
                set(child(plugin, "env", dotted())?, name, value);
            }
            Self::Secret { name, host, from_env } => {
                check::<Variable>(name)?;
                let host = host
                    .as_ref()
                    .with_context(|| format!("say where it may be sent, as in --secret {name}@api.example.com"))?;
                check::<Rule>(host)?;
                let secret = child(child(plugin, "secrets", dotted())?, name, InlineTable::new())?;
                if *from_env {
                    set(secret, "env", name);
                }
                push(secret, "hosts", host, same)?;
            }
            Self::Declared(name, need) => {
                check::<Variable>(name)?;
                let secret = child(child(plugin, "secrets", dotted())?, name, InlineTable::new())?;
                need.hosts.iter().try_for_each(|host| push(secret, "hosts", host, same))?;
                need.places.iter().try_for_each(|place| push(secret, "in", place, same))?;
                if need.reveal {
                    secret.insert("reveal", true.into());
                }
            }
        }
        Ok(())
    }

    /// Whether the plugin had it.
    pub(super) fn remove(
        &self,
        plugin: &mut dyn TableLike,
        same: &Sameness,
        orphans: &mut String,
        inherits: bool,
    ) -> bool {
        match self {
            Self::Item(list, item) => pull(plugin, list, item, same),
            Self::Storage(_) => take(plugin, "storage", orphans),
            Self::Env(name, _) => {
                plugin.get_mut("env").and_then(Item::as_table_like_mut).is_some_and(|env| take(env, name, orphans))
            }
            Self::Declared(name, _) => {
                Self::Secret { name: name.clone(), host: None, from_env: false }.remove(plugin, same, orphans, inherits)
            }
            Self::Secret { name, host, .. } => {
                let Some(secrets) = plugin.get_mut("secrets").and_then(Item::as_table_like_mut) else { return false };
                let Some(secret) = secrets.get_mut(name).and_then(Item::as_table_like_mut) else { return false };
                let found = host.as_ref().is_none_or(|host| pull(secret, "hosts", host, same));
                let is_revealed = secret.get("reveal").and_then(Item::as_bool) == Some(true);
                let is_unused =
                    !is_revealed && secret.get("hosts").and_then(Item::as_array).is_some_and(Array::is_empty);
                // Without its own entry, a tenant would have the plugin's again.
                if found && (host.is_none() || (is_unused && !inherits)) {
                    take(secrets, name, orphans);
                }
                found
            }
        }
    }
}

/// The grants, as the keys of a plugin's table.
pub fn table(grants: &[Grant], user_folders: &UserFolders) -> anyhow::Result<String> {
    let mut document = DocumentMut::new();
    let same = Sameness { user_folders, base: Path::new("/"), follows_links: false };
    grants.iter().try_for_each(|grant| grant.add(document.as_table_mut(), &same))?;
    Ok(document.to_string())
}
