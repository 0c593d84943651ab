//! The config as a TOML document, in which tables come and go and no comment is lost.

use super::toml_tables::{child, each_header, remove_key, text_after, text_before};
use anyhow::Context;
use toml_edit::{DocumentMut, Item, Table, TableLike};

/// Each `path` here is the keys that lead from the top of the document to an item.
pub struct Document {
    root: DocumentMut,
    /// Comments whose key has gone. Those that find no table to settle in go at the end.
    pub orphans: String,
}

impl Document {
    pub fn new(root: DocumentMut) -> Self {
        Self { root, orphans: String::new() }
    }

    pub fn text(&self) -> String {
        self.root.to_string() + &self.orphans
    }

    pub fn get(&self, path: &[&str]) -> Option<&Item> {
        path.iter().try_fold(self.root.as_item(), |item, key| item.get(key))
    }

    pub fn has(&self, path: &[&str]) -> bool {
        self.get(path).is_some()
    }

    /// The table at `path`, unless it is missing or is written in braces.
    pub fn existing_table(&mut self, path: &[&str]) -> Option<&mut Table> {
        let mut item = self.root.as_item_mut();
        for key in path {
            item = item.as_table_like_mut()?.get_mut(key)?;
        }
        item.as_table_mut()
    }

    /// The table at `path`, which is made at the end of the file if it is missing.
    pub fn table(&mut self, path: &[&str]) -> anyhow::Result<&mut dyn TableLike> {
        let mut new_table = Table::new();
        if !self.has(path) {
            let last_position = self.header_positions().into_iter().max().unwrap_or(0);
            new_table.set_position(Some(last_position + 1));
        }
        // Comments at the end of the file stay above a table that is added there.
        let end_of_file = self.root.trailing().as_str().unwrap_or_default();
        if !self.has(path) && end_of_file.contains('#') {
            new_table.decor_mut().set_prefix(format!("{}\n\n", end_of_file.trim_end()));
            self.root.set_trailing("");
        }

        let (name, parent_names) = path.split_last().context("a table has a name")?;
        let mut parent: &mut dyn TableLike = self.root.as_table_mut();
        for parent_name in parent_names {
            let mut without_header = Table::new();
            without_header.set_implicit(true);
            parent = child(parent, parent_name, without_header)?;
        }
        child(parent, name, new_table)
    }

    /// Removes the item at `path`. Returns whether it was there.
    pub fn remove(&mut self, path: &[&str]) -> anyhow::Result<bool> {
        let Some((key, parent)) = path.split_last() else { return Ok(false) };
        let Some(item) = self.get(path) else { return Ok(false) };
        let mut comments = String::new();
        let mut header_position = None;
        if let Some(table) = item.as_table() {
            comments = comments_above(table);
            if !table.is_dotted() {
                header_position = table.position();
            }
        }
        let table = if parent.is_empty() { self.root.as_table_mut() } else { self.table(parent)? };
        remove_key(table, key, &mut comments);

        // The comments above a table stay where they were, which is now above the next one.
        if let Some(removed) = header_position
            && let Some(next) = self.header_positions().into_iter().filter(|position| *position > removed).min()
        {
            each_header(self.root.as_table_mut(), &mut |table| {
                if table.position() == Some(next) {
                    let joined = std::mem::take(&mut comments) + text_before(table.decor());
                    table.decor_mut().set_prefix(joined);
                }
            });
        }
        self.orphans += &comments;
        Ok(true)
    }

    /// Has the table at `path` written even if it is empty, when it would otherwise leave no trace.
    pub fn keep_if_empty(&mut self, path: &[&str]) -> anyhow::Result<()> {
        let table = self.table(path)?;
        if table.iter().next().is_none() {
            table.set_dotted(false);
            if let Some(table) = self.existing_table(path) {
                table.set_implicit(false);
            }
        }
        Ok(())
    }

    /// Moves the orphaned comments to the top of the table at `path`, if that can have a header.
    pub fn settle_orphans(&mut self, path: &[&str]) {
        if self.orphans.is_empty() {
            return;
        }
        let comments = self.orphans.trim().to_owned();
        if let Some(table) = self.existing_table(path)
            && !table.is_dotted()
        {
            let after_header = format!("{}\n{comments}", text_after(table.decor()));
            table.decor_mut().set_suffix(after_header);
            table.set_implicit(false);
            self.orphans.clear();
        }
    }

    fn header_positions(&mut self) -> Vec<isize> {
        let mut positions = Vec::new();
        each_header(self.root.as_table_mut(), &mut |table| positions.extend(table.position()));
        positions
    }
}

/// The comments above a table's header, or above each of its lines if it is written as dotted keys.
fn comments_above(table: &Table) -> String {
    let mut texts = vec![text_before(table.decor())];
    if table.is_dotted() {
        for (keys, _) in table.get_values() {
            texts.extend(keys.last().map(|key| text_before(key.leaf_decor())));
        }
    }
    texts.into_iter().filter(|text| text.contains('#')).collect()
}
