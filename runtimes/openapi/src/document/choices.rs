//! Says how the branches of a `oneOf` or `anyOf` are told apart, and writes them as briefly as it can.

use super::references::{Document, reference_in, referred_name};
use super::text::excerpt;
use serde_json::Value;

/// The sentence that gives the value by which a discriminator knows this branch, or nothing.
pub fn discriminator_hint(document: &Document, discriminator: &Value, branch: &Value) -> String {
    let Some(field) = discriminator["propertyName"].as_str() else { return String::new() };
    let Some(reference) = reference_in(branch) else { return String::new() };
    let name = referred_name(branch);
    let mut mapping = document.allowance.members(&discriminator["mapping"]);
    let mapped =
        mapping.find(|(_, target)| document.allowance.text(target).is_some_and(|it| it == reference || it == name));
    let tag = mapped.map_or(name.as_str(), |(tag, _)| tag);
    format!("Its `{}` is {:?}.", excerpt(field), excerpt(tag))
}

/// Takes the branches of a branch that is itself only a choice as its own, and drops those that repeat.
pub fn flatten_branches(branches: Vec<Value>) -> Vec<Value> {
    let mut flat = Vec::new();
    for mut branch in branches {
        let is_only_choice = branch.as_object().is_some_and(|keywords| keywords.len() == 1);
        let inner = match branch.get_mut("anyOf") {
            Some(Value::Array(inner)) if is_only_choice => std::mem::take(inner),
            _ => vec![branch],
        };
        for branch in inner {
            if !flat.contains(&branch) {
                flat.push(branch);
            }
        }
    }
    flat
}
