//! Replaces pieces of a text, and leaves every other byte as it was.

use super::diff::{self, Diff};
use super::matching;
use result_budget::Budget;
use similar::{Algorithm, DiffOp, DiffTag};
use std::borrow::Cow;
use std::time::{Duration, Instant};
use toolbay_sdk::{Error, Result};

pub const BOM: &str = "\u{feff}";
/// After this the diff is still right, and only longer than it need be.
const MAX_DIFF_TIME: Duration = Duration::from_secs(2);

#[toolbay_sdk::data]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// The text to find. It must occur once, unless replaceAll is set.
    pub old_text: String,
    pub new_text: String,
    /// Replace every occurrence.
    #[serde(default)]
    pub replace_all: bool,
}

pub struct Edited {
    pub text: String,
    pub diff: Diff,
}

/// Matching ignores a BOM and the kind of line ending.
pub fn apply(path: &str, text: &str, edits: &[Edit], budget: Budget) -> Result<Edited> {
    let bom = if text.starts_with(BOM) { BOM } else { "" };
    let stored = &text[bom.len()..];
    let old = with_plain_endings(stored);
    let mut new = old.to_string();
    for (index, edit) in edits.iter().enumerate() {
        let old_text = with_plain_endings(edit.old_text.strip_prefix(bom).unwrap_or(&edit.old_text));
        let new_text = with_plain_endings(edit.new_text.strip_prefix(bom).unwrap_or(&edit.new_text));
        if let Err(why) = matching::replace(&mut new, &old_text, &new_text, edit.replace_all) {
            let which =
                if edits.len() > 1 { format!(" Edit {} of {} failed.", index + 1, edits.len()) } else { String::new() };
            return Err(Error::new(format!("Nothing was changed.{which} {why}")));
        }
    }

    let old_lines = lines_of(&old);
    let new_lines = lines_of(&new);
    let deadline = Some(Instant::now() + MAX_DIFF_TIME);
    let changes = similar::capture_diff_slices_deadline(Algorithm::Myers, &old_lines, &new_lines, deadline);
    let diff = diff::unified(path, &changes, &old_lines, &new_lines, budget);
    if old.len() != stored.len() {
        new = with_stored_endings(&changes, &lines_of(stored), &new_lines);
    }
    new.insert_str(0, bom);
    Ok(Edited { text: new, diff })
}

fn with_plain_endings(text: &str) -> Cow<'_, str> {
    if memchr::memchr(b'\r', text.as_bytes()).is_none() {
        return Cow::Borrowed(text);
    }
    Cow::Owned(text.replace("\r\n", "\n"))
}

/// Each with its line break.
fn lines_of(text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut start = 0;
    for line_break in memchr::memchr_iter(b'\n', text.as_bytes()) {
        lines.push(&text[start..=line_break]);
        start = line_break + 1;
    }
    if start < text.len() {
        lines.push(&text[start..]);
    }
    lines
}

/// A line that did not change keeps its ending. A new line ends as the one in its place did, or else the one before.
fn with_stored_endings(changes: &[DiffOp], stored_lines: &[&str], new_lines: &[&str]) -> String {
    let mut text = String::new();
    for (tag, old_range, new_range) in changes.iter().map(DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            text.extend(stored_lines[old_range].iter().copied());
            continue;
        }
        for (offset, line) in new_lines[new_range].iter().enumerate() {
            let lines_so_far = (old_range.start + offset + 1).min(old_range.end).max(1).min(stored_lines.len());
            let model = stored_lines[..lines_so_far].iter().rfind(|line| line.ends_with('\n'));
            if model.is_some_and(|model| model.ends_with("\r\n")) {
                text += &line.replace('\n', "\r\n");
            } else {
                text += line;
            }
        }
    }
    text
}

#[test]
fn edits_keep_line_endings_and_indentation() {
    let edit = |text, old: &str, new: &str| {
        let edits = [Edit { old_text: old.into(), new_text: new.into(), replace_all: false }];
        apply("f", text, &edits, Budget::of_bytes(1000)).map(|edited| edited.text)
    };
    for (text, old, new, expected) in [
        ("a\r\nb\r\nc", "b\nc", "x\ny", "a\r\nx\r\ny"),
        ("a\r\nb\nc\r\n", "b", "x\ny", "a\r\nx\ny\nc\r\n"),
        ("a\r\nb\nc\nd\n", "a\nb\nc\nd", "a\nb\nC\nd", "a\r\nb\nC\nd\n"),
        ("a\r\nb\r\n", "a\n", "", "b\r\n"),
        ("a\r\nb\r\n", "a\n", "x\na\n", "x\r\na\r\nb\r\n"),
        ("a\r\nb\r\n", "\nb", "", "a\r\n"),
        ("a\rb\r\r\nc", "c", "d", "a\rb\r\r\nd"),
        ("", "", "a\n", "a\n"),
        ("\u{feff}é\r\né", "é\r\né", "1\n2", "\u{feff}1\r\n2"),
        ("\u{feff}a\n", "\u{feff}a", "\u{feff}b", "\u{feff}b\n"),
        ("\u{feff}a:\n\tb\n", "a:\n  b", "a:\n  c:\n    d", "\u{feff}a:\n\tc:\n\t\td\n"),
        ("  if x:\n      y\n  z\n", "if x:\n    y", "if q:\n    r\n\n    s", "  if q:\n      r\n\n      s\n  z\n"),
        ("\tif x:\n\t\ty\n", "  if x:\n    y\n", "  if x:\n    y\n    z\n", "\tif x:\n\t\ty\n\t\tz\n"),
        ("\tx\n", "    x", "    if y:\n        x", "\tif y:\n\t\tx\n"),
        ("\t/*\n\t */\n\tx\n", "    /*\n     */\n    x", "    /*\n     */\n        x", "\t/*\n\t */\n\t\tx\n"),
        ("\t/*\n\t */\n", "    /*\n     */", "        /*\n         */", "\t\t/*\n\t\t */\n"),
        ("f:\n    g(1,\n      2)\n", "f:\n  g(1,\n         2)", "f:\n  if:\n    y", "f:\n    if:\n        y\n"),
        ("\tx\n", "x ", "if y:\n  x", "\tif y:\n\t\tx\n"),
        ("    x\n", "\tx", "\tif y:\n\t\tx", "    if y:\n        x\n"),
        ("a\n  f: \n    x\n", "f:\n    x", "f:\n    x\n  g:\n    y", "a\n  f:\n    x\n  g:\n    y\n"),
        ("  if:\n    x\n", "      x", "      x\n    y", "  if:\n    x\n  y\n"),
    ] {
        assert_eq!(edit(text, old, new).unwrap(), expected, "{text:?}");
    }
    assert!(edit("x\n", "  x", "  x\ny").unwrap_err().to_string().contains("cannot be indented"));
}
