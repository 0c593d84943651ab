//! A client's settings, in JSON with comments or in TOML, edited so that the rest stays as it was.

use anyhow::Context;
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use std::path::Path;
use toml_edit::{DocumentMut, Table, TableLike};

pub struct Document {
    tree: Tree,
    has_mark: bool,
    has_crlf: bool,
}

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

impl Document {
    pub fn parse(path: &Path, whole: &str) -> anyhow::Result<Self> {
        let text = whole.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let tree = if path.extension().is_some_and(|ending| ending == "toml") {
            // This error does not quote the line, which may hold a token.
            crate::config::parse::<toml::Table>(&text, path)?;
            Tree::Toml(text.parse()?)
        } else {
            // Clients forgive comments and a last comma, and nothing else.
            let options = ParseOptions {
                allow_comments: true,
                allow_trailing_commas: true,
                allow_loose_object_property_names: false,
                allow_missing_commas: false,
                allow_single_quoted_strings: false,
                ..Default::default()
            };
            Tree::Json(CstRootNode::parse(&text, &options).context("it is not valid JSON")?)
        };
        Ok(Self { tree, has_mark: whole.starts_with('\u{feff}'), has_crlf: whole.contains("\r\n") })
    }

    pub fn get(&self, [section, name]: &[&str; 2]) -> Option<Value> {
        match &self.tree {
            Tree::Json(root) => root.object_value()?.object_value(section)?.get(name)?.value()?.to_serde_value(),
            Tree::Toml(root) => toml::from_str::<Value>(&root.to_string()).ok()?.get(section)?.get(name).cloned(),
        }
    }

    pub fn remove(&mut self, parents: &[&str], key: &str) -> Option<()> {
        match &mut self.tree {
            Tree::Json(root) => {
                let object = parents.iter().try_fold(root.object_value()?, |object, key| object.object_value(key))?;
                object.get(key).map(|property| property.remove())
            }
            Tree::Toml(root) => {
                let item =
                    parents.iter().try_fold(root.as_item_mut(), |item, key| item.as_table_like_mut()?.get_mut(key))?;
                item.as_table_like_mut()?.remove(key).map(drop)
            }
        }
    }

    /// Sets each value of `entry`, and keeps whatever else is there.
    pub fn merge(&mut self, [section, name]: &[&str; 2], entry: &Value) -> anyhow::Result<()> {
        let wanted = serde_json::json!({*section: {*name: entry}});
        match &mut self.tree {
            Tree::Json(root) => merge_json(&root.object_value_or_create().context("it is not a JSON object")?, &wanted),
            Tree::Toml(root) => merge_toml(root.as_table_mut(), &wanted),
        }
    }

    pub fn text(&self) -> String {
        let text = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(root) => root.to_string(),
        };
        let mark = if self.has_mark { "\u{feff}" } else { "" };
        format!("{mark}{}", if self.has_crlf { text.replace('\n', "\r\n") } else { text })
    }
}

/// An entry's values are strings, and lists of them.
fn strings(list: &[Value]) -> impl Iterator<Item = &str> {
    list.iter().filter_map(Value::as_str)
}

fn merge_json(object: &CstObject, wanted: &Value) -> anyhow::Result<()> {
    for (key, value) in wanted.as_object().into_iter().flatten() {
        let input = match value {
            Value::String(text) => CstInputValue::from(text.as_str()),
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
            Value::Array(list) => strings(list).collect(),
            _ => {
                let mut fresh = Table::new();
                fresh.set_implicit(true);
                merge_toml(crate::config::toml_tables::child(table, key, fresh)?, value)?;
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
