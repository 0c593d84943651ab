//! Replaces pieces of a text, and leaves every other byte as it was.

use similar::{ChangeTag, TextDiff};
use std::fmt::Write;
use std::ops::Range;
use std::time::Duration;
use toolbay_sdk::{Error, Result};

#[toolbay_sdk::data]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// The text to find. Only its first occurrence is replaced.
    pub old_text: String,
    pub new_text: String,
}

fn with_lf(text: &str) -> String {
    text.replace("\r\n", "\n")
}

/// Matching ignores the kind of line ending, and new lines get the kind that is used where they go.
pub fn apply(text: &mut String, edit: &Edit) -> Result {
    let (plain, old, new) = (with_lf(text), with_lf(&edit.old_text), with_lf(&edit.new_text));
    if old.is_empty() && !plain.is_empty() {
        return Err(Error::invalid_arguments("oldText is empty"));
    }
    let exact = plain.find(&old).map(|start| (start..start + old.len(), new.clone()));
    let found = exact.or_else(|| find_reindented(&plain, &old, &new));
    let (place, new) = found.ok_or_else(|| format!("Could not find exact match for edit:\n{}", edit.old_text))?;

    let original = |at: usize| {
        at + text.match_indices("\r\n").enumerate().take_while(|(earlier, (found, _))| found - earlier < at).count()
    };
    let place = original(place.start)..original(place.end);
    let nearest_break = text[place.start..].find('\n').map(|at| place.start + at).or_else(|| text.rfind('\n'));
    let crlf = nearest_break.is_some_and(|at| text[..at].ends_with('\r'));
    text.replace_range(place, &if crlf { new.replace('\n', "\r\n") } else { new });
    Ok(())
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start().len()]
}

/// Finds whole lines that differ only in the space around them, and indents `new` to fit there.
fn find_reindented(text: &str, old: &str, new: &str) -> Option<(Range<usize>, String)> {
    let (lines, wanted): (Vec<_>, Vec<_>) = (text.split_inclusive('\n').collect(), old.lines().collect());
    let model = wanted.iter().position(|line| !line.trim().is_empty())?;
    let first =
        lines.windows(wanted.len()).position(|window| window.iter().zip(&wanted).all(|(a, b)| a.trim() == b.trim()))?;
    let found = &lines[first..first + wanted.len()];
    let start: usize = lines[..first].iter().map(|line| line.len()).sum();
    let whole = found.concat();
    let length = if old.ends_with('\n') { whole.len() } else { whole.strip_suffix('\n').unwrap_or(&whole).len() };

    // Each depth of the old text stands for the depth that the file has on that line.
    let depths: Vec<_> = wanted[model..]
        .iter()
        .zip(&found[model..])
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(a, b)| (indent(a), indent(b)))
        .collect();
    let reindent = |line: &str| {
        let deepest = depths
            .iter()
            .rev()
            .filter(|(from, _)| line.starts_with(from) && !line.trim().is_empty())
            .max_by_key(|(from, _)| from.len());
        deepest.map_or(line.into(), |(from, to)| format!("{to}{}", &line[from.len()..]))
    };
    Some((start..start + length, new.split_inclusive('\n').map(reindent).collect()))
}

/// A unified diff in a Markdown fence, as the reference server writes it.
pub fn diff(path: &str, old: &str, new: &str) -> String {
    let (old, new) = (with_lf(old), with_lf(new));
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_lines(&old, &new);
    let mut text = format!("Index: {path}\n{}\n--- {path}\toriginal\n+++ {path}\tmodified\n", "=".repeat(67));
    for hunk in diff.grouped_ops(4).iter().filter(|hunk| !hunk.is_empty()) {
        let span = |start: usize, end: usize| format!("{},{}", start + usize::from(end > start), end - start);
        let (first, last) = (&hunk[0], &hunk[hunk.len() - 1]);
        let _ = writeln!(
            text,
            "@@ -{} +{} @@",
            span(first.old_range().start, last.old_range().end),
            span(first.new_range().start, last.new_range().end)
        );
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            text.push(match change.tag() {
                ChangeTag::Equal => ' ',
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
            });
            text += change.value();
            if !change.value().ends_with('\n') {
                text += "\n\\ No newline at end of file\n";
            }
        }
    }
    let fence = "`".repeat(text.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}diff\n{text}{fence}\n\n")
}

#[test]
fn edits_keep_line_endings_and_indentation() {
    for (text, old, new, expected) in [
        ("a\r\nb\r\nc", "b\nc", "x\ny", "a\r\nx\r\ny"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
        ("a\r\nb\r\n", "a\n", "", "b\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("\u{feff}é\r\né", "é\r\né", "1\n2", "\u{feff}1\r\n2"),
        ("  if x:\n      y\n  z\n", "if x:\n    y", "if q:\n    r\n\n    s", "  if q:\n      r\n\n      s\n  z\n"),
        ("\tif x:\n\t\ty\n", "  if x:\n    y\n", "  if x:\n    y\n    z\n", "\tif x:\n\t\ty\n\t\tz\n"),
    ] {
        let mut text = text.to_owned();
        apply(&mut text, &Edit { old_text: old.into(), new_text: new.into() }).unwrap();
        assert_eq!(text, expected);
    }
}
