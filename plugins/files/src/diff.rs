//! What an edit changed, as a unified diff in a Markdown fence, the way the reference server writes it.

use similar::{ChangeTag, TextDiff};
use std::fmt::Write;

/// A result past the host's limit would report a failure, though the file has changed.
const MAX_DIFF: usize = 512 << 10;
const MAX_LINE: usize = 16 << 10;

pub fn unified(path: &str, diff: &TextDiff<str>) -> String {
    let mut text = format!("Index: {path}\n{}\n--- {path}\toriginal\n+++ {path}\tmodified\n", "=".repeat(67));
    'hunks: for hunk in diff.grouped_ops(4).iter().filter(|hunk| !hunk.is_empty()) {
        let span = |start: usize, end: usize| format!("{},{}", start + usize::from(end > start), end - start);
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let _ = writeln!(
            text,
            "@@ -{} +{} @@",
            span(first.old_range().start, last.old_range().end),
            span(first.new_range().start, last.new_range().end)
        );
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            if text.len() > MAX_DIFF {
                text += "\\ The rest of the diff is left out\n";
                break 'hunks;
            }
            text.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            let (shown, rest) = change.value().split_at(change.value().floor_char_boundary(MAX_LINE));
            text += shown;
            if !rest.is_empty() {
                let _ = writeln!(text, "\n\\ {} more bytes of this line are left out", rest.len());
            } else if !shown.ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{text}{fence}\n\n")
}
