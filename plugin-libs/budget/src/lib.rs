//! Keeps the result of a standard tool within what clients hand to a model.
//!
//! A client that gets more refuses the result or cuts it, and cannot say how to ask for the rest. So a tool spends a
//! [`Budget`] on its result, stops when that is used up, and ends with a note that says what is left and how to get it.

use std::borrow::Cow;

/// The setting that replaces the default size.
pub const SETTING: &str = "MAX_RESULT_BYTES";

/// This is under 25,000 tokens even for dense text, and a result's closing note fits beside it in every known client.
const DEFAULT_BYTES: usize = 36_000;
const MIN_BYTES: usize = 1_000;
/// Some clients count lines too, so a line costs at least this much however short it is.
const BYTES_PER_LINE: usize = 20;
const EXCERPT_BYTES: usize = 200;

/// What a result may still take.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    bytes: usize,
    lines: usize,
}

impl Budget {
    /// The budget for one whole result. The error is for a setting that is no size.
    pub fn for_result() -> Result<Self, String> {
        let Ok(setting) = std::env::var(SETTING) else { return Ok(Self::of_bytes(DEFAULT_BYTES)) };
        match setting.trim().parse() {
            Ok(bytes) if bytes >= MIN_BYTES => Ok(Self::of_bytes(bytes)),
            _ => Err(format!(
                "this plugin's {SETTING} is {:?}, and must be a whole number of at least {MIN_BYTES}",
                excerpt(&setting)
            )),
        }
    }

    pub fn of_bytes(bytes: usize) -> Self {
        Self { bytes, lines: bytes / BYTES_PER_LINE }
    }

    pub fn bytes_left(&self) -> usize {
        self.bytes
    }

    pub fn lines_left(&self) -> usize {
        self.lines
    }

    /// Half of what is left, for a part that must leave room for others.
    pub fn half(&self) -> Self {
        Self { bytes: self.bytes / 2, lines: self.lines / 2 }
    }

    /// Spends what all of `text` needs, or else nothing, and says which.
    #[must_use]
    pub fn take(&mut self, text: &str) -> bool {
        text.len() <= self.bytes && self.take_measured(text.len(), count_line_ends(text))
    }

    /// Like [`take`](Self::take), for text that has yet to be written.
    #[must_use]
    pub fn take_measured(&mut self, bytes: usize, lines: usize) -> bool {
        if bytes > self.bytes || lines > self.lines {
            return false;
        }
        self.bytes -= bytes;
        self.lines -= lines;
        true
    }

    /// Spends on the longest start of `text` that fits, and returns it. It may end within a line.
    pub fn take_start<'a>(&mut self, text: &'a str) -> &'a str {
        let mut start = &text[..text.floor_char_boundary(self.bytes)];
        if count_line_ends(start) > self.lines {
            let length = start.split_inclusive('\n').take(self.lines).map(str::len).sum();
            start = &start[..length];
        }
        self.bytes -= start.len();
        self.lines -= count_line_ends(start);
        start
    }
}

fn count_line_ends(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}

/// As much of an input as an error may repeat.
pub fn excerpt(text: &str) -> Cow<'_, str> {
    if text.len() <= EXCERPT_BYTES {
        return Cow::Borrowed(text);
    }
    Cow::Owned(format!("{}…", &text[..text.floor_char_boundary(EXCERPT_BYTES)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_does_not_fit_costs_nothing() {
        let mut budget = Budget::of_bytes(100);
        assert!(budget.take(&"a".repeat(60)));
        assert!(!budget.take(&"a".repeat(41)));
        assert!(budget.take(&"a".repeat(40)));
        assert_eq!(budget.bytes_left(), 0);
    }

    #[test]
    fn short_lines_run_out_before_bytes_do() {
        let mut budget = Budget::of_bytes(60);
        assert!(!budget.take("a\nb\nc\nd\n"));
        assert_eq!(budget.take_start("a\nb\nc\nd\ne"), "a\nb\nc\n");
        assert_eq!(budget.take_start("d\ne"), "");
    }

    #[test]
    fn a_start_ends_between_characters() {
        assert_eq!(Budget::of_bytes(5).take_start("ééé"), "éé");
        assert_eq!(excerpt(&"€".repeat(100)), format!("{}…", "€".repeat(66)));
    }
}
