//! Writes the matches of a content search into a page: each file's path, and then its numbered lines.

use super::matcher::LineMatcher;
use super::query::{Mode, Query};
use crate::disk::names;
use crate::page::Page;
use crate::read::escaped;
use crate::reply::Reply;
use grep_matcher::Matcher;
use grep_searcher::{Searcher, Sink, SinkContext, SinkContextKind, SinkMatch};
use std::collections::VecDeque;
use std::io;

const MAX_LINE_BYTES: usize = 400;
/// How much of a long line is shown before its match.
const LEAD_BYTES: usize = 120;

pub struct Report<'a> {
    query: &'a Query<'a>,
    matcher: &'a LineMatcher,
    pub page: Page,
    has_cut_line: bool,
    has_cut_context: bool,
}

impl<'a> Report<'a> {
    pub fn new(query: &'a Query<'a>, matcher: &'a LineMatcher, page: Page) -> Self {
        Self { query, matcher, page, has_cut_line: false, has_cut_context: false }
    }

    /// `path` is asked for only if the file has a match.
    pub fn for_file<'b>(&'b mut self, path: &'b dyn Fn() -> String) -> FileReport<'a, 'b> {
        FileReport { report: self, path, count: 0, last_shown: None, unshown: VecDeque::new(), is_binary: false }
    }

    pub fn finish(self) -> Reply {
        if !self.page.has_had_items() {
            return Reply::new("No matches found".to_owned()).with_notes(self.query.hint());
        }
        let mut reply = self.page.finish(if self.query.mode == Mode::Lines { "matches" } else { "files" }, None);
        if self.has_cut_line {
            reply.notes.push(
                "A long line is cut at each …, around its first match. \
                 For more of it, call read_text_file with its startLine and a startColumn."
                    .to_owned(),
            );
        }
        if self.has_cut_context {
            reply.notes.push("Some context had no room. For it, call read_text_file with a startLine.".to_owned());
        }
        reply
    }

    /// Such as `12:text` for a match, or `13-text` for context.
    fn numbered(&mut self, number: u64, sign: char, line: &[u8]) -> String {
        let line = line.strip_suffix(b"\n").unwrap_or(line);
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if line.len() <= MAX_LINE_BYTES {
            return format!("{number}{sign}{}\n", escaped(line));
        }
        self.has_cut_line = true;
        let match_start = self.matcher.find(line).ok().flatten().map_or(0, |found| found.start());
        let start = character_start(line, match_start.saturating_sub(LEAD_BYTES));
        let end = character_start(line, start + MAX_LINE_BYTES);
        let before = if start > 0 { format!("(column {}) …", start + 1) } else { String::new() };
        let after = if end < line.len() { "…" } else { "" };
        format!("{number}{sign}{before}{}{after}\n", escaped(&line[start..end]))
    }
}

/// The start of the character that has the byte at `position`, or the line's end.
fn character_start(line: &[u8], position: usize) -> usize {
    if position >= line.len() {
        return line.len();
    }
    let mut nearby = position.saturating_sub(3)..=position;
    nearby.rfind(|index| line[*index] & 0b1100_0000 != 0b1000_0000).unwrap_or(position)
}

/// Takes the searcher's findings in one file.
pub struct FileReport<'a, 'b> {
    report: &'b mut Report<'a>,
    path: &'b dyn Fn() -> String,
    count: u64,
    /// The number of the file's last line on the page.
    last_shown: Option<u64>,
    /// Numbered lines of context, which go on the page if the next match does.
    unshown: VecDeque<(u64, String)>,
    pub is_binary: bool,
}

impl FileReport<'_, '_> {
    /// Adds the file's one line, in the modes that have no others.
    pub fn add_summary(&mut self) {
        let page = &mut self.report.page;
        if self.report.query.mode == Mode::Lines || self.count == 0 || page.passes_over_next() {
            return;
        }
        let path = (self.path)();
        match self.report.query.mode {
            Mode::Count => page.add(&format!("{}:{}\n", names::for_listing(&path), self.count)),
            _ => page.add(&format!("{}\n", names::for_listing(&path))),
        }
    }

    fn keep_as_context(&mut self, number: u64, line: &[u8]) {
        let context = self.report.query.context;
        if context == 0 {
            return;
        }
        self.unshown.push_back((number, self.report.numbered(number, '-', line)));
        if self.unshown.len() > context {
            self.unshown.pop_front();
        }
    }

    fn show_match(&mut self, number: u64, line: &[u8]) {
        let context = self.report.query.context as u64;
        self.unshown.retain(|(earlier, _)| earlier + context >= number);
        let line = self.report.numbered(number, ':', line);
        let mut item = self.with_lead(number, &line);
        // The first match of a page cannot be left to the next, so it loses context instead.
        while self.report.page.is_empty() && !self.report.page.has_room_for(&item) && !self.unshown.is_empty() {
            self.unshown.drain(..self.unshown.len().div_ceil(2));
            self.report.has_cut_context = true;
            item = self.with_lead(number, &line);
        }
        self.report.page.add(&item);
        self.unshown.clear();
        self.last_shown = Some(number);
    }

    /// A match's line, after the file's path or a mark of a gap, and its context.
    fn with_lead(&self, number: u64, line: &str) -> String {
        let first_number = self.unshown.front().map_or(number, |(first, _)| *first);
        let mut item = match self.last_shown {
            None if self.report.page.is_empty() => format!("{}\n", names::for_listing(&(self.path)())),
            None => format!("\n{}\n", names::for_listing(&(self.path)())),
            Some(last) if self.report.query.context > 0 && last + 1 < first_number => "--\n".to_owned(),
            Some(_) => String::new(),
        };
        item.extend(self.unshown.iter().map(|(_, earlier)| earlier.as_str()));
        item + line
    }
}

impl Sink for FileReport<'_, '_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.count += 1;
        match self.report.query.mode {
            Mode::Files => return Ok(false),
            Mode::Count => return Ok(true),
            Mode::Lines => {}
        }
        let number = found.line_number().unwrap_or_default();
        if self.report.page.passes_over_next() {
            // An earlier page had this match, so here it could only be context.
            self.keep_as_context(number, found.bytes());
        } else {
            self.show_match(number, found.bytes());
        }
        Ok(!self.report.page.is_full())
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        let number = context.line_number().unwrap_or_default();
        if *context.kind() == SinkContextKind::After && self.last_shown == Some(number - 1) {
            let line = self.report.numbered(number, '-', context.bytes());
            if self.report.page.extend_last(&line) {
                self.last_shown = Some(number);
                return Ok(true);
            }
            self.report.has_cut_context = true;
        }
        self.keep_as_context(number, context.bytes());
        Ok(true)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(false)
    }
}
