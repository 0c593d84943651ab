//! Replaces pieces of a text, and leaves every other byte as it was.

use crate::indent::Mapping;
use similar::{DiffTag, TextDiff};
use std::ops::Range;
use std::time::Duration;
use toolbay_sdk::{Error, Result};

const BOM: &str = "\u{feff}";

#[toolbay_sdk::data]
#[derive(Clone)]
#[serde(rename_all = "camelCase")]
pub struct Edit {
    /// The text to find. Only its first occurrence is replaced.
    pub old_text: String,
    pub new_text: String,
}

/// The new text and the diff. Matching ignores a BOM and the kind of line ending.
pub fn apply(path: &str, text: &str, edits: &[Edit]) -> Result<(String, String)> {
    let (bom, body) = text.strip_prefix(BOM).map_or(("", text), |body| (BOM, body));
    let plain = |text: &str| text.strip_prefix(bom).unwrap_or(text).replace("\r\n", "\n");
    let old = plain(text);
    let mut new = old.clone();
    for edit in edits {
        let (place, replacement) = find(&new, &plain(&edit.old_text), plain(&edit.new_text))?;
        new.replace_range(place, &replacement);
    }
    let [raw, old, new] = [body, &old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&old, &new);

    let mut edited = bom.to_owned();
    for (tag, was, is) in diff.ops().iter().map(similar::DiffOp::as_tag_tuple) {
        if tag == DiffTag::Equal {
            edited.extend(raw[was].iter().copied());
            continue;
        }
        // A new line ends as the one in its place did, or else the one before.
        for (offset, line) in new[is].iter().enumerate() {
            let so_far = &raw[..(was.start + offset + 1).min(was.end).max(1).min(raw.len())];
            let is_crlf = so_far.iter().rfind(|line| line.ends_with('\n')).is_some_and(|line| line.ends_with("\r\n"));
            edited += &if is_crlf { line.replace('\n', "\r\n") } else { line.to_string() };
        }
    }
    Ok((edited, crate::diff::unified(path, &diff)))
}

/// Where `old` is, and what goes there. Whole lines match even if the space around them differs.
fn find(text: &str, old: &str, new: String) -> Result<(Range<usize>, String)> {
    if old.is_empty() && !text.is_empty() {
        return Err(Error::invalid_arguments("oldText is empty"));
    }
    if let Some(start) = text.find(old) {
        return Ok((start..start + old.len(), new));
    }
    let (lines, wanted): (Vec<_>, Vec<_>) = (text.split_inclusive('\n').collect(), old.lines().collect());
    let is_match = |window: &[&str]| window.iter().zip(&wanted).all(|(a, b)| a.trim() == b.trim());
    let first = (!old.trim().is_empty()).then(|| lines.windows(wanted.len()).position(is_match)).flatten();
    let first = first.ok_or_else(|| format!("Could not find exact match for edit:\n{old}"))?;
    let found = &lines[first..first + wanted.len()];
    let start: usize = lines[..first].iter().map(|line| line.len()).sum();
    let whole = found.concat();
    let length = if old.ends_with('\n') { whole.len() } else { whole.strip_suffix('\n').unwrap_or(&whole).len() };
    let new = Mapping::new(&wanted, found).apply(&new);
    let new =
        new.ok_or_else(|| format!("newText cannot be indented to fit; give oldText as the file has it:\n{whole}"))?;
    Ok((start..start + length, new))
}

#[test]
fn edits_keep_line_endings_and_indentation() {
    let edit = |text, old: &str, new: &str| apply("f", text, &[Edit { old_text: old.into(), new_text: new.into() }]);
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
        assert_eq!(edit(text, old, new).unwrap().0, expected, "{text:?}");
    }
    assert!(edit("x\n", "  x", "  x\ny").unwrap_err().to_string().contains("cannot be indented"));
}
