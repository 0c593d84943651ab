//! A client's settings, in JSON with comments or in TOML, edited so that the rest stays as it was.

use crate::config::document::Document as CommentKeeper;
use crate::config::{toml_tables, with_endings_of};
use anyhow::{Context, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use std::path::Path;
use toml_edit::{DocumentMut, Table, TableLike};

const BYTE_ORDER_MARK: &str = "\u{feff}";

pub struct Document {
    pub(super) tree: Tree,
    /// The text that it was parsed from, whose byte order mark and line endings it keeps.
    source: String,
}

pub(super) enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Tree {
    pub fn parse_json(text: &str) -> anyhow::Result<CstRootNode> {
        // Clients forgive comments and a last comma, and nothing else.
        let options = ParseOptions {
            allow_comments: true,
            allow_trailing_commas: true,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            ..Default::default()
        };
        CstRootNode::parse(text, &options).context("it is not valid JSON")
    }
}

impl Document {
    pub fn parse(path: &Path, whole: &str) -> anyhow::Result<Self> {
        let text = whole.trim_start_matches(BYTE_ORDER_MARK).replace("\r\n", "\n");
        let tree = if path.extension().is_some_and(|ending| ending == "toml") {
            // This error does not quote the line, which may hold a token.
            crate::config::parse::<toml::Table>(&text, path)?;
            Tree::Toml(text.parse()?)
        } else {
            Tree::Json(Tree::parse_json(&text)?)
        };
        Ok(Self { tree, source: whole.into() })
    }

    pub fn text_before_edits(&self) -> &str {
        &self.source
    }

    /// `keys` lead from the top of the document to the value.
    pub fn get(&self, keys: &[&str]) -> Option<Value> {
        let whole = match &self.tree {
            Tree::Json(root) => root.value()?.to_serde_value()?,
            Tree::Toml(root) => toml::from_str(&root.to_string()).ok()?,
        };
        keys.iter().try_fold(&whole, |value, key| value.get(key)).cloned()
    }

    pub fn toml(&mut self) -> Option<&mut Table> {
        match &mut self.tree {
            Tree::Json(_) => None,
            Tree::Toml(root) => Some(root.as_table_mut()),
        }
    }

    /// Removes a key if it is there. The comments above it stay, since they may be about something else.
    pub fn remove(&mut self, parents: &[&str], key: &str) -> anyhow::Result<()> {
        match &mut self.tree {
            Tree::Json(root) => {
                let mut parent = root.object_value();
                for name in parents {
                    let Some(object) = parent else { return Ok(()) };
                    refuse_twice(&object, name)?;
                    parent = object.object_value(name);
                }
                // JSON may have one key twice.
                while let Some(property) = parent.as_ref().and_then(|object| object.get(key)) {
                    property.remove();
                }
            }
            Tree::Toml(root) => {
                let mut keeper = CommentKeeper::new(std::mem::take(root));
                keeper.remove(&[parents, &[key]].concat())?;
                *root = keeper.text().parse()?;
            }
        }
        Ok(())
    }

    /// Sets each value of `entry`, and keeps whatever else is there.
    pub fn merge(&mut self, [section, name]: &[&str; 2], entry: &Value) -> anyhow::Result<()> {
        let wanted = serde_json::json!({*section: {*name: entry}});
        match &mut self.tree {
            Tree::Json(root) => merge_json(&root.object_value_or_create().context("it is not a JSON object")?, &wanted),
            Tree::Toml(root) => merge_toml(root.as_table_mut(), &wanted),
        }
    }

    /// Adds the texts that a TOML list lacks, and keeps its other items.
    pub fn add_to_list(&mut self, parents: &[&str], key: &str, texts: &[String]) -> anyhow::Result<()> {
        let mut table: &mut dyn TableLike = self.toml().context("it is not TOML")?;
        for parent in parents {
            table = toml_tables::child(table, parent, Table::new())?;
        }
        for text in texts {
            toml_tables::add_to_list(table, key, text, |item| item.as_str() == Some(text))?;
        }
        Ok(())
    }

    pub fn text(&self) -> String {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(root) => root.to_string(),
        };
        let mark = if self.source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        if !self.source.contains("\r\n") {
            return format!("{mark}{text}");
        }
        let with_endings = with_endings_of(self.source.trim_start_matches(BYTE_ORDER_MARK), &text);
        if text.ends_with('\n') {
            format!("{mark}{with_endings}")
        } else {
            format!("{mark}{}", with_endings.trim_end_matches(['\r', '\n']))
        }
    }
}

/// An entry's lists hold only strings.
fn strings(list: &[Value]) -> impl Iterator<Item = &str> {
    list.iter().filter_map(Value::as_str)
}

/// An edit would go to the first of two equal keys, and a client reads the last.
fn refuse_twice(object: &CstObject, key: &str) -> anyhow::Result<()> {
    let names = object.properties().into_iter().filter_map(|property| property.name()?.decoded_value().ok());
    ensure!(names.filter(|name| name == key).count() < 2, "it has `{key}` twice; join the two into one");
    Ok(())
}

fn merge_json(object: &CstObject, wanted: &Value) -> anyhow::Result<()> {
    for (key, value) in wanted.as_object().into_iter().flatten() {
        refuse_twice(object, key)?;
        let input = match value {
            Value::String(text) => CstInputValue::from(text.as_str()),
            Value::Bool(flag) => CstInputValue::Bool(*flag),
            Value::Array(list) => CstInputValue::Array(strings(list).map(CstInputValue::from).collect()),
            _ => {
                let inner = object.object_value_or_create(key).with_context(|| format!("`{key}` is not an object"))?;
                merge_json(&inner, value)?;
                continue;
            }
        };
        match object.get(key) {
            Some(old) if old.value().and_then(|old| old.to_serde_value()).as_ref() == Some(value) => {}
            Some(old) => old.set_value(input),
            None => drop(object.append(key, input)),
        }
    }
    Ok(())
}

fn merge_toml(table: &mut dyn TableLike, wanted: &Value) -> anyhow::Result<()> {
    for (key, value) in wanted.as_object().into_iter().flatten() {
        let mut new = match value {
            Value::String(text) => toml_edit::Value::from(text),
            Value::Number(number) => number.as_i64().context("a number is not whole")?.into(),
            Value::Array(list) => strings(list).collect(),
            _ => {
                let mut fresh = Table::new();
                fresh.set_implicit(true);
                merge_toml(toml_tables::child(table, key, fresh)?, value)?;
                continue;
            }
        };
        match table.get_mut(key).and_then(toml_edit::Item::as_value_mut) {
            Some(old)
                if old.clone().decorated("", "").to_string().parse::<toml::Value>().ok()
                    == new.to_string().parse().ok() => {}
            Some(old) => {
                *new.decor_mut() = old.decor().clone();
                *old = new;
            }
            None => drop(table.insert(key, new.into())),
        }
    }
    Ok(())
}
