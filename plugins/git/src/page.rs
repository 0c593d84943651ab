//! The stretch of a tool's output that one result holds.

use crate::notes;
use result_budget::Budget;
use toolbay_sdk::{Content, Error, Output, Result};

pub struct Page {
    budget: Budget,
    offset: usize,
    /// The length of all that was written, whether it was kept or not.
    written: usize,
    kept: String,
    /// Where in `kept` the first byte that is not UTF-8 was written as an escape.
    first_escape: Option<usize>,
}

impl Page {
    /// It passes over the first `offset` bytes of what is written.
    pub fn new(offset: usize) -> Result<Self> {
        Ok(Self::with_budget(Budget::for_result()?, offset))
    }

    fn with_budget(budget: Budget, offset: usize) -> Self {
        Self { budget, offset, written: 0, kept: String::new(), first_escape: None }
    }

    /// Once this is true, nothing more needs to be worked out.
    pub fn is_full(&self) -> bool {
        self.kept.len() > self.budget.bytes_left()
    }

    /// Whether the caller gave an offset.
    pub fn is_continued(&self) -> bool {
        self.offset > 0
    }

    pub fn is_blank(&self) -> bool {
        self.written == 0
    }

    /// Whether what is written next is in this result, and not in an earlier or a later one.
    fn is_keeping(&self) -> bool {
        self.written >= self.offset && !self.is_full()
    }

    pub fn write(&mut self, text: &str) {
        let start = text.ceil_char_boundary(self.offset.saturating_sub(self.written));
        self.written += text.len();
        if !self.is_full() {
            let rest = &text[start..];
            let room = self.budget.bytes_left() + 1 - self.kept.len();
            self.kept.push_str(&rest[..rest.ceil_char_boundary(room)]);
        }
    }

    pub fn line(&mut self, text: &str) {
        self.write(text);
        self.write("\n");
    }

    /// A byte that is not UTF-8 becomes an escape such as `\xE9`.
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        for chunk in bytes.utf8_chunks() {
            self.write(chunk.valid());
            if self.is_full() {
                return;
            }
            for byte in chunk.invalid() {
                if self.is_keeping() {
                    self.first_escape.get_or_insert(self.kept.len());
                }
                self.write(&format!("\\x{byte:02X}"));
            }
        }
    }

    /// `narrowing` says how else than by reading on the caller can get at the rest.
    pub fn finish(mut self, narrowing: &str) -> Result<Output> {
        if self.offset > 0 && self.kept.is_empty() {
            return Err(Error::new(format!("offset is {}, and the output has {} bytes", self.offset, self.written)));
        }
        let length = self.fitting_length();
        if self.first_escape.is_some_and(|place| place < length) {
            notes::add("Bytes that are not UTF-8 are written as escapes such as \\xE9.");
        }
        if length < self.kept.len() {
            let next = self.offset + length;
            notes::add(
                format!("The output is cut here. To read on, call again with offset={next}. {narrowing}").trim(),
            );
        }
        self.kept.truncate(length);

        let mut blocks = vec![Content::text(self.kept)];
        let notes = notes::take();
        if !notes.is_empty() {
            blocks.push(Content::text(notes));
        }
        Ok(Output::new(blocks))
    }

    /// A cut is at the end of a line, unless that would waste half of the page.
    fn fitting_length(&self) -> usize {
        let start = self.budget.clone().take_start(&self.kept);
        match start.rfind('\n') {
            Some(end) if start.len() < self.kept.len() && end >= start.len() / 2 => end + 1,
            _ => start.len(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_join_to_the_whole_output() {
        let pieces: [&[u8]; 4] = [b"short\n", &"€".repeat(90).into_bytes(), b"\xE9\n", &b"a\n".repeat(30)];
        let mut joined = String::new();
        loop {
            let mut page = Page::with_budget(Budget::of_bytes(100), joined.len());
            for piece in pieces {
                page.write_bytes(piece);
            }
            let length = page.fitting_length();
            assert!(length > 0 && length <= 100);
            joined += &page.kept[..length];
            if length == page.kept.len() {
                break;
            }
        }
        assert_eq!(joined, format!("short\n{}\\xE9\n{}", "€".repeat(90), "a\n".repeat(30)));
    }
}
