//! Collects a document's text, and knows when the caller has enough.

use crate::error::Error;
use crate::limits::MAX_TEXT_BYTES;

/// How much of a document's text the caller needs, counted from its start.
#[derive(Clone, Copy, Debug)]
pub enum Enough {
    Lines(usize),
    Characters(usize),
    Everything,
}

/// A document's text, or the start of it.
#[derive(Debug)]
pub struct Text {
    pub text: String,
    /// False if reading stopped early. The document's length is then not known.
    pub is_whole: bool,
}

pub struct Output {
    text: String,
    enough: Enough,
    /// The lines or characters so far, whichever `enough` counts.
    count: usize,
    stopped_early: bool,
}

impl Output {
    pub fn new(enough: Enough) -> Self {
        Self { text: String::new(), enough, count: 0, stopped_early: false }
    }

    /// Adds the text, which may have several lines, and ends its last line.
    pub fn line(&mut self, line: &str) -> Result<(), Error> {
        let length = self.text.len() + line.len() + 1;
        if length > MAX_TEXT_BYTES {
            return Err(Error::TextTooLong);
        }
        if length > self.text.capacity() {
            // Plain doubling could take twice the limit.
            self.text.reserve_exact((length * 2).min(MAX_TEXT_BYTES) - self.text.len());
        }
        self.text.push_str(line);
        self.text.push('\n');
        self.count += match self.enough {
            Enough::Lines(_) => line.matches('\n').count() + 1,
            Enough::Characters(_) => line.chars().count() + 1,
            Enough::Everything => 0,
        };
        Ok(())
    }

    /// Leaves one empty line before whatever comes next.
    pub fn gap(&mut self) -> Result<(), Error> {
        if self.text.is_empty() || self.text.ends_with("\n\n") {
            return Ok(());
        }
        self.line("")
    }

    /// A reader asks this before each further piece, and writes nothing more once it is true.
    pub fn should_stop(&mut self) -> bool {
        if let Enough::Lines(enough) | Enough::Characters(enough) = self.enough {
            self.stopped_early = self.count > enough;
        }
        self.stopped_early
    }

    /// Whether [`Output::should_stop`] has said so, which means that something was left out.
    pub fn has_stopped(&self) -> bool {
        self.stopped_early
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty()
    }

    pub fn finish(self) -> Text {
        Text { text: self.text, is_whole: !self.stopped_early }
    }
}
