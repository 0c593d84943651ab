//! Edits of TOML tables and lists that keep their comments and layout. Nothing here knows what the keys mean.

use anyhow::Context;
use std::str::FromStr;
use toml_edit::{Array, Decor, InlineTable, Item, Table, TableLike, Value};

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

/// An empty table whose keys are written as `table.key = value`.
pub(super) fn dotted() -> InlineTable {
    let mut table = InlineTable::new();
    table.set_dotted(true);
    table
}

/// The white space and comments that come before something.
pub(super) fn text_before(decor: &Decor) -> &str {
    decor.prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

/// The white space and comments that come after something.
pub fn text_after(decor: &Decor) -> &str {
    decor.suffix().and_then(|suffix| suffix.as_str()).unwrap_or_default()
}

/// Visits each table that has a `[header]`.
pub(super) fn each_header(parent: &mut Table, visit: &mut dyn FnMut(&mut Table)) {
    for table in parent.iter_mut().filter_map(|(_, item)| item.as_table_mut()) {
        if !table.is_dotted() && !table.is_implicit() {
            visit(table);
        }
        each_header(table, visit);
    }
}

pub(super) fn set(table: &mut dyn TableLike, key: &str, text: &str) {
    set_value(table, key, string_on_one_line(text));
}

pub(super) fn set_list(table: &mut dyn TableLike, key: &str, texts: &[String]) {
    let list: Array = texts.iter().map(|text| string_on_one_line(text)).collect();
    set_value(table, key, list.into());
}

/// Sets a value, and keeps the comments around the old one.
pub(super) fn set_value(table: &mut dyn TableLike, key: &str, mut new: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        None => {
            table.insert(key, new.into());
        }
    }
}

/// Line breaks are escaped, so that the file's line endings do not become part of the value.
fn string_on_one_line(text: &str) -> Value {
    if text.contains('\n')
        && let Ok(escaped) = serde_json::Value::from(text).to_string().parse()
    {
        return escaped;
    }
    text.into()
}

/// Removes a key, and adds the comments above and beside it to `orphans`. Returns whether it was there.
pub(super) fn remove_key(table: &mut dyn TableLike, key: &str, orphans: &mut String) -> bool {
    if let Some(key) = table.key(key) {
        let above = text_before(key.leaf_decor());
        if above.contains('#') {
            orphans.push_str(above);
        }
    }
    if let Some(value) = table.get(key).and_then(Item::as_value) {
        let beside = text_after(value.decor());
        if beside.contains('#') {
            orphans.push_str(beside.trim());
            orphans.push('\n');
        }
    }
    table.remove(key).is_some()
}

/// Whether a list's item is some spelling of `wanted`.
pub(super) fn means<T: FromStr + PartialEq>(item: &Value, wanted: &T) -> bool {
    let Some(text) = item.as_str() else { return false };
    text.parse::<T>().is_ok_and(|value| value == *wanted)
}

/// Adds `text` to the list under `key`, unless `is_same` accepts an item that is there.
pub fn add_to_list(
    table: &mut dyn TableLike,
    key: &str,
    text: &str,
    is_same: impl Fn(&Value) -> bool,
) -> anyhow::Result<()> {
    let list = table.entry(key).or_insert(Array::new().into());
    let items = list.as_array_mut().with_context(|| format!("`{key}` is not a list in brackets"))?;
    if items.iter().any(is_same) {
        return Ok(());
    }
    gather_trailing(items);
    let before_last = items.iter().last().map(|last| text_before(last.decor()).to_owned()).unwrap_or_default();
    let trailing = items.trailing().as_str().unwrap_or_default().to_owned();
    // In a list of one item to a line, the new item goes after the last one's comment.
    if let Some((_, indent)) = before_last.rsplit_once('\n')
        && let Some((comment, closing)) = trailing.rsplit_once('\n')
    {
        items.push_formatted(Value::from(text).decorated(format!("{comment}\n{indent}"), ""));
        items.set_trailing(format!("\n{closing}"));
    } else {
        items.push(text);
    }
    Ok(())
}

/// Removes each item that `is_same` accepts from the list under `key`. Returns whether there was any.
pub(super) fn remove_from_list(table: &mut dyn TableLike, key: &str, is_same: impl Fn(&Value) -> bool) -> bool {
    let Some(items) = table.get_mut(key).and_then(Item::as_array_mut) else { return false };
    let length_before = items.len();
    gather_trailing(items);
    loop {
        let Some(index) = items.iter().position(&is_same) else { break };
        remove_item(items, index);
    }
    items.len() < length_before
}

/// A comment after an item is stored before the next one. The removed item's own comment goes with it, and the
/// comment that is stored before it belongs to its neighbour.
fn remove_item(items: &mut Array, index: usize) {
    let removed = items.remove(index);
    let before_removed = text_before(removed.decor());
    let join = |after_removed: &str| {
        let (earlier, _) = before_removed.rsplit_once('\n')?;
        let (_, later) = after_removed.split_once('\n')?;
        Some(format!("{earlier}\n{later}"))
    };
    if let Some(next) = items.get_mut(index) {
        let kept = join(text_before(next.decor())).unwrap_or(before_removed.into());
        next.decor_mut().set_prefix(kept);
    } else if let Some(kept) = join(items.trailing().as_str().unwrap_or_default()) {
        items.set_trailing(kept);
    }
}

/// Without a last comma, what follows the last item is stored with it. This moves that to the list.
fn gather_trailing(items: &mut Array) {
    if items.trailing_comma() {
        return;
    }
    let Some(last) = items.iter_mut().last() else { return };
    let after_last = text_after(last.decor()).to_owned();
    if after_last.contains('\n') {
        last.decor_mut().set_suffix("");
        items.set_trailing(after_last);
        items.set_trailing_comma(true);
    }
}
