//! Writes the lines that differ between two texts, with the lines around them.

use crate::config::Config;
use crate::diff::contents::lines;
use crate::libgit2::{Edit, HeadingFinder, LineAlgorithm, compare_lines};
use crate::page::Page;
use std::ops::Range;
use toolbay_sdk::Result;

const TAIL_BLOCK_BYTES: usize = 1024;

#[derive(Clone, Copy)]
pub struct Layout {
    pub context_lines: usize,
    pub algorithm: LineAlgorithm,
}

impl Layout {
    pub fn new(config: &Config, context_lines: usize) -> Self {
        let algorithm = match config.text("diff.algorithm").map(str::to_ascii_lowercase).as_deref() {
            Some("minimal") => LineAlgorithm::Minimal,
            Some("patience") => LineAlgorithm::Patience,
            Some("histogram") => LineAlgorithm::Histogram,
            _ => LineAlgorithm::Myers,
        };
        // No file that is compared has more lines, and sums of this cannot overflow.
        Self { context_lines: context_lines.min(1 << 28), algorithm }
    }

    pub fn edits(self, old: &[u8], new: &[u8]) -> Result<Vec<Edit>> {
        if self.context_lines == 0 {
            return edits_without_context(old, new, self.algorithm);
        }
        compare_lines(old, new, self.algorithm)
    }
}

/// Where no context is wanted, Git first drops the whole blocks with which both texts end. That is faster, and it can
/// change which of several equal lines counts as new.
pub fn edits_without_context(old: &[u8], new: &[u8], algorithm: LineAlgorithm) -> Result<Vec<Edit>> {
    let blocks = old.rchunks_exact(TAIL_BLOCK_BYTES).zip(new.rchunks_exact(TAIL_BLOCK_BYTES));
    let shared = blocks.take_while(|(one, other)| one == other).count() * TAIL_BLOCK_BYTES;
    let dropped = memchr::memchr(b'\n', &old[old.len() - shared..]).map_or(0, |line_end| shared - line_end - 1);
    compare_lines(&old[..old.len() - dropped], &new[..new.len() - dropped], algorithm)
}

pub fn write(page: &mut Page, old: &[u8], new: &[u8], edits: &[Edit], context: usize, finder: &HeadingFinder) {
    let old = lines(old);
    let new = lines(new);
    let mut heading = Vec::new();
    let mut searched_lines = 0;
    for hunk in edits.chunk_by(|one, next| next.old.start - one.old.end <= 2 * context) {
        let first = &hunk[0];
        let last = &hunk[hunk.len() - 1];
        let before = context.min(first.old.start);
        let after = context.min(old.len() - last.old.end);
        let old_range = first.old.start - before..last.old.end + after;
        let new_range = first.new.start - before..last.new.end + after;

        if let Some(found) = old[searched_lines..old_range.start].iter().rev().find_map(|line| finder.heading(line)) {
            heading = found;
        }
        searched_lines = old_range.start;
        page.write(&format!("@@ -{} +{} @@", describe(&old_range), describe(&new_range)));
        if !heading.is_empty() {
            page.write(" ");
            // The heading may have been cut within a character.
            page.write(heading.trim_ascii_end().utf8_chunks().next().map_or("", |chunk| chunk.valid()));
        }
        page.write("\n");

        let mut next_line = old_range.start;
        for edit in hunk {
            write_lines(page, " ", &old[next_line..edit.old.start]);
            write_lines(page, "-", &old[edit.old.clone()]);
            write_lines(page, "+", &new[edit.new.clone()]);
            next_line = edit.old.end;
        }
        write_lines(page, " ", &old[next_line..old_range.end]);
        if page.is_full() {
            return;
        }
    }
}

fn describe(range: &Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.start + 1),
        length => format!("{},{length}", range.start + 1),
    }
}

fn write_lines(page: &mut Page, mark: &str, lines: &[&[u8]]) {
    for line in lines {
        if page.is_full() {
            return;
        }
        page.write(mark);
        page.write_bytes(line);
        if !line.ends_with(b"\n") {
            page.write("\n\\ No newline at end of file\n");
        }
    }
}
