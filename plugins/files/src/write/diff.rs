//! What an edit changed, as a unified diff in a Markdown fence, the way the reference server writes it.

use result_budget::Budget;
use similar::{DiffOp, DiffTag};
use std::ops::Range;

const CONTEXT_LINES: usize = 4;
const MAX_LINE_BYTES: usize = 1500;
/// How much of a long line is shown before its first change.
const LEAD_BYTES: usize = 200;

pub struct Diff {
    pub text: String,
    /// If the budget ended before the diff did, the number of the new text's line at which it did.
    pub cut_at_line: Option<usize>,
}

pub fn unified(path: &str, changes: &[DiffOp], old: &[&str], new: &[&str], mut budget: Budget) -> Diff {
    let text = format!("Index: {path}\n{}\n--- {path}\toriginal\n+++ {path}\tmodified\n", "=".repeat(67));
    budget.take_start(&text);
    let mut writer = Writer { old, new, text, budget };
    let hunks = similar::group_diff_ops(changes.to_vec(), CONTEXT_LINES);
    let cut_at_line = hunks.iter().try_for_each(|hunk| writer.write_hunk(hunk)).err().map(|cut| cut.new_index + 1);

    let mut text = writer.text;
    if cut_at_line.is_some() {
        text += "\\ The rest of the diff is left out\n";
    }
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    Diff { text: format!("{fence}diff\n{text}{fence}\n\n"), cut_at_line }
}

struct Writer<'a> {
    old: &'a [&'a str],
    new: &'a [&'a str],
    text: String,
    budget: Budget,
}

/// The budget ended at this line of the new text.
struct NoRoom {
    new_index: usize,
}

impl Writer<'_> {
    fn write_hunk(&mut self, hunk: &[DiffOp]) -> Result<(), NoRoom> {
        let (Some(first), Some(last)) = (hunk.first(), hunk.last()) else { return Ok(()) };
        let old_span = span(first.old_range().start..last.old_range().end);
        let new_span = span(first.new_range().start..last.new_range().end);
        self.write(&format!("@@ -{old_span} +{new_span} @@\n"), first.new_range().start)?;

        for (tag, old_range, new_range) in hunk.iter().map(DiffOp::as_tag_tuple) {
            let start = new_range.start;
            let old_lines = &self.old[old_range];
            let new_lines = &self.new[new_range];
            if tag == DiffTag::Equal {
                for (offset, line) in new_lines.iter().enumerate() {
                    self.write(&marked(' ', line, None), start + offset)?;
                }
                continue;
            }
            for (offset, line) in old_lines.iter().enumerate() {
                self.write(&marked('-', line, new_lines.get(offset).copied()), start)?;
            }
            for (offset, line) in new_lines.iter().enumerate() {
                self.write(&marked('+', line, old_lines.get(offset).copied()), start + offset)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, lines: &str, new_index: usize) -> Result<(), NoRoom> {
        if !self.budget.take(lines) {
            return Err(NoRoom { new_index });
        }
        self.text += lines;
        Ok(())
    }
}

/// The first line's number and the count. An empty span is numbered by the line before it.
fn span(lines: Range<usize>) -> String {
    let first = if lines.is_empty() { lines.start } else { lines.start + 1 };
    format!("{first},{}", lines.len())
}

/// A line after its sign. A long one is cut around where it first differs from its `counterpart`.
fn marked(sign: char, line: &str, counterpart: Option<&str>) -> String {
    if line.len() <= MAX_LINE_BYTES {
        let ending = if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" };
        return format!("{sign}{line}{ending}");
    }
    let line = line.trim_end_matches('\n');
    let same_start = line.bytes().zip(counterpart.unwrap_or_default().bytes()).take_while(|(a, b)| a == b).count();
    let start = line.floor_char_boundary(same_start.saturating_sub(LEAD_BYTES));
    let end = line.floor_char_boundary(start + MAX_LINE_BYTES);
    format!(
        "{sign}{}\n\\ Only columns {} to {end} of this line's {} are shown\n",
        &line[start..end],
        start + 1,
        line.len()
    )
}
