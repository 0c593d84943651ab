//! Copies a server's entry from one version of a client's settings into another, with the comments inside it.

use super::document::{Document, Tree};
use crate::config::toml_tables;
use crate::random::random_id;
use anyhow::{Context, bail};
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use toml_edit::{DocumentMut, Item, Table};

/// `target` must have no entry of that name.
pub fn copy_entry(source: &Document, target: &mut Document, [section, name]: [&str; 2]) -> anyhow::Result<()> {
    match (&source.tree, &mut target.tree) {
        (Tree::Json(source), Tree::Json(target)) => *target = with_json_entry(source, target, section, name)?,
        (Tree::Toml(source), Tree::Toml(target)) => add_toml_entry(source, target, section, name)?,
        _ => bail!("one version is JSON and the other is TOML"),
    }
    Ok(())
}

/// The entry goes after the nearest of its earlier neighbours that is still there.
fn with_json_entry(
    source: &CstRootNode,
    target: &CstRootNode,
    section: &str,
    name: &str,
) -> anyhow::Result<CstRootNode> {
    let old_servers = source.object_value().and_then(|root| root.object_value(section)).context("it had no servers")?;
    let old_names = names_in(&old_servers);
    // Of two equal keys, a client reads the last.
    let old_index = old_names.iter().rposition(|old| old == name).context("it had no such entry")?;
    let entry = old_servers.properties()[old_index].value().context("the entry was empty")?;

    let root = target.object_value_or_create().context("it is not a JSON object")?;
    let servers = root.object_value_or_create(section).with_context(|| format!("`{section}` is not an object"))?;
    let names = names_in(&servers);
    let neighbour = old_names[..old_index].iter().rev().find_map(|old| names.iter().position(|name| name == old));
    // The library inserts only values, so a mark holds the place for the entry's own text.
    let mark = random_id();
    servers.insert(neighbour.map_or(0, |index| index + 1), name, CstInputValue::from(mark.as_str()));
    Tree::parse_json(&target.to_string().replace(&format!("\"{mark}\""), &entry.to_string()))
}

fn names_in(object: &CstObject) -> Vec<String> {
    let names = object.properties().into_iter().map(|property| property.name()?.decoded_value().ok());
    names.map(Option::unwrap_or_default).collect()
}

/// The entry goes after the last server.
fn add_toml_entry(source: &DocumentMut, target: &mut DocumentMut, section: &str, name: &str) -> anyhow::Result<()> {
    let mut entry = source.get(section).and_then(|servers| servers.get(name)).context("it had no such entry")?.clone();
    if let Item::Table(table) = &mut entry {
        // The comments above it stayed in the file when it was taken out.
        table.decor_mut().set_prefix("\n");
        forget_positions(table);
    }
    let mut without_header = Table::new();
    without_header.set_implicit(true);
    toml_tables::child(target.as_table_mut(), section, without_header)?.insert(name, entry);
    Ok(())
}

fn forget_positions(table: &mut Table) {
    table.set_position(None);
    for inner in table.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        forget_positions(inner);
    }
}
