//! Finds the operations of a document.

use super::references::Document;
use super::text::{counted, excerpt};
use serde::Serialize;
use serde_json::Value;
use std::collections::HashSet;

const METHODS: [&str; 9] = ["get", "put", "post", "delete", "options", "head", "patch", "trace", "query"];
const MAX_OPERATIONS: usize = 50_000;

/// An operation as the document has it.
pub struct Entry<'a> {
    /// In capitals.
    pub method: String,
    pub path: &'a str,
    pub operation: &'a Value,
    /// The path item, and then those that it refers to.
    path_items: Vec<&'a Value>,
}

impl<'a> Entry<'a> {
    /// A field of the path item, or null.
    pub fn of_path(&self, field: &str) -> &'a Value {
        self.path_items.iter().find_map(|item| item.get(field)).unwrap_or(&Value::Null)
    }
}

/// Something in the document that becomes no tool.
#[derive(Debug, Serialize)]
pub struct LeftOut {
    pub operation: String,
    pub reason: String,
}

impl LeftOut {
    pub fn operation(method: &str, path: &str, reason: String) -> Self {
        Self { operation: excerpt(&format!("{method} {}", excerpt(path))), reason }
    }
}

/// The error continues "the document ...".
pub fn find_operations<'a>(document: &Document<'a>, left_out: &mut Vec<LeftOut>) -> Result<Vec<Entry<'a>>, String> {
    let mut entries = Vec::new();
    // Azure's documents keep the paths that have a query in an extension.
    for field in ["paths", "x-ms-paths"] {
        let paths = document.resolve(&document.root[field]).map_err(|why| format!("has no paths, since {why}"))?;
        for (path, item) in document.allowance.members(paths).filter(|(path, _)| !path.starts_with("x-")) {
            match document.chain(item) {
                Ok(items) if items.iter().all(|item| item.is_object() || item.is_null()) => {
                    add_operations(document, path, &items, &mut entries, left_out);
                }
                Ok(_) => left_out.push(LeftOut::operation("", path, "it is not an object of methods".into())),
                Err(reason) => left_out.push(LeftOut::operation("", path, reason)),
            }
            if entries.len() + left_out.len() > MAX_OPERATIONS {
                return Err("has more than 50,000 operations. Add a document with a part of them".into());
            }
        }
    }
    note_requests_from_api(document, &entries, left_out);
    Ok(entries)
}

fn add_operations<'a>(
    document: &Document<'a>,
    path: &'a str,
    items: &[&'a Value],
    entries: &mut Vec<Entry<'a>>,
    left_out: &mut Vec<LeftOut>,
) {
    let mut seen = HashSet::new();
    for item in items {
        let is_method = |key: &str| METHODS.iter().any(|method| method.eq_ignore_ascii_case(key));
        let standard = document.allowance.members(item).filter(|(key, _)| is_method(key));
        for (method, operation) in standard.chain(document.allowance.members(&item["additionalOperations"])) {
            let method = method.to_ascii_uppercase();
            if !seen.insert(method.clone()) || !document.allowance.pay(path.len()) {
                continue;
            }
            match document.resolve(operation) {
                Ok(operation) => entries.push(Entry { method, path, operation, path_items: items.to_vec() }),
                Err(reason) => left_out.push(LeftOut::operation(&method, path, reason)),
            }
        }
    }
}

fn note_requests_from_api(document: &Document, entries: &[Entry], left_out: &mut Vec<LeftOut>) {
    let count = |value: &Value| value.as_object().map_or(0, serde_json::Map::len);
    let webhooks = count(&document.root["webhooks"]) + count(&document.root["x-webhooks"]);
    let callbacks = entries.iter().map(|entry| count(&entry.operation["callbacks"])).fold(0, usize::saturating_add);
    for (count, kind) in [(webhooks, "webhook"), (callbacks, "callback")] {
        if count > 0 {
            left_out.push(LeftOut {
                operation: counted(count, kind),
                reason: format!("a {kind} is a request that the API sends, so there is nothing to call"),
            });
        }
    }
}
