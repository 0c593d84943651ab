//! Takes back one edit of a text, and keeps the edits that were made since.

use similar::{DiffOp, DiffTag, TextDiff};
use std::ops::Range;
use std::time::Duration;

/// Some lines of the edited text, and what takes their place.
struct Change<'a> {
    lines: Range<usize>,
    new: &'a [&'a str],
}

/// `before` became `after` by the edit, and then `now` by others. It is `None` if both changed the same line.
///
/// It knows nothing of what the lines mean, so the result must be checked.
pub fn without_edit(before: &str, after: &str, now: &str) -> Option<String> {
    let [before, after, now]: [Vec<&str>; 3] = [before, after, now].map(|text| text.split_inclusive('\n').collect());
    let mut changes = changes_between(&after, &before);
    changes.extend(changes_between(&after, &now));
    changes.sort_by_key(|change| (change.lines.start, change.lines.end));

    let mut text = String::new();
    let mut next_line = 0;
    for change in changes {
        // There is no such range if this change begins inside the last.
        text.push_str(&after.get(next_line..change.lines.start)?.concat());
        text.push_str(&change.new.concat());
        next_line = change.lines.end;
    }
    Some(text + &after[next_line..].concat())
}

fn changes_between<'a>(old: &[&'a str], new: &'a [&'a str]) -> Vec<Change<'a>> {
    let diff = TextDiff::configure().timeout(Duration::from_secs(5)).diff_slices(old, new);
    let differences = diff.ops().iter().map(DiffOp::as_tag_tuple).filter(|(tag, _, _)| *tag != DiffTag::Equal);
    differences.map(|(_, lines, new_lines)| Change { lines, new: &new[new_lines] }).collect()
}
