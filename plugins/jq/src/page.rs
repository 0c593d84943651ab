//! The part of a filter's output that one call returns.

use crate::libjq::{Stop, Value};
use crate::printing::print;
use crate::window::Window;
use result_budget::Budget;

/// The output is one text, with each result on a line. A page is the stretch of it that starts at `offset`.
pub struct Page {
    budget: Budget,
    raw: bool,
    offset: usize,
    /// The bytes of output so far, those before `offset` included.
    position: usize,
    text: String,
    cut: Option<Cut>,
}

enum Cut {
    BetweenResults,
    WithinResult,
}

impl Page {
    pub fn new(budget: Budget, offset: usize, raw: bool) -> Self {
        Self { budget, raw, offset, position: 0, text: String::new(), cut: None }
    }

    /// Adds a result. One that does not fit is left for the next page, unless it is too large for any page.
    pub fn add(&mut self, result: Value) -> Result<(), Stop> {
        let mut window = Window::new(self.offset.saturating_sub(self.position), self.budget.bytes_left());
        print(result, self.raw, &mut window);
        window.write(b"\n");
        if window.is_too_deep() {
            return Err(Stop::NestedTooDeeply);
        }
        let mut line = window.text();
        if !self.budget.take(line) {
            if !self.text.is_empty() {
                self.cut = Some(Cut::BetweenResults);
                return Ok(());
            }
            self.cut = Some(Cut::WithinResult);
            line = self.budget.take_start(line);
        }
        self.position += window.skipped() + line.len();
        self.text.push_str(line);
        Ok(())
    }

    /// Whether the filter has given a result, on this page or before it.
    pub fn has_seen_a_result(&self) -> bool {
        self.position > 0 || self.is_full()
    }

    pub fn is_full(&self) -> bool {
        self.cut.is_some()
    }

    /// The page, without the line end after its last whole result.
    pub fn text(&self) -> &str {
        match self.cut {
            Some(Cut::WithinResult) => &self.text,
            _ => self.text.strip_suffix('\n').unwrap_or(&self.text),
        }
    }

    /// What the caller must know, if the page is cut or starts past the end of the output.
    pub fn note(&self) -> Option<String> {
        let position = self.position;
        let what_is_left = match self.cut {
            Some(Cut::BetweenResults) => "There are more results than fit here",
            Some(Cut::WithinResult) => "This result is cut off, because it is too large to fit here",
            None if self.offset > 0 && self.text.is_empty() => {
                return Some(format!("There is no output at offset={}. It ends at {position}.", self.offset));
            }
            None => return None,
        };
        Some(format!(
            "{what_is_left}. For the rest, repeat the call with offset={position}, or use a filter that gives less."
        ))
    }
}
