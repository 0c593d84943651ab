//! Decides where the last segment of a path may be empty, as GitHub's `/contents/{path}` is for the top folder.

use super::paths::Entry;
use super::references::Document;
use crate::operation::Operation;

/// A parameter that stands for any number of segments may stand for none. This takes that back, unless the operation
/// only reads, and no other operation has the path that would be left.
pub fn limit_empty_endings(document: &Document, operation: &mut Operation, entries: &[Entry]) {
    let heading = &operation.heading;
    for parameter in operation.parameters.iter_mut().filter(|parameter| parameter.may_be_empty) {
        let left = heading.path.strip_suffix(&format!("/{{{}}}", parameter.name));
        let is_free = |left: &str| {
            entries.iter().all(|entry| document.allowance.pay(entry.path.len()) && !may_be_same(entry.path, left))
        };
        parameter.may_be_empty = heading.is_read_only() && left.is_some_and(is_free);
    }
}

/// Whether one request could fit both templates.
fn may_be_same(first: &str, second: &str) -> bool {
    let first = segments(first);
    let second = segments(second);
    let is_variable = |segment: &str| segment.contains('{') || segment.starts_with(':');
    first.len() == second.len()
        && first.iter().zip(second).all(|(one, other)| *one == other || is_variable(one) || is_variable(other))
}

fn segments(template: &str) -> Vec<&str> {
    let path = template.split(['?', '#']).next().unwrap_or_default();
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}
