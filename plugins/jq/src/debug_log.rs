//! What a filter writes with `debug` and `stderr`, which the caller gets as a note.

use crate::libjq::Value;
use crate::printing::message;
use result_budget::Budget;

pub struct DebugLog {
    budget: Budget,
    text: String,
    left_out: usize,
}

impl DebugLog {
    pub fn new(budget: Budget) -> Self {
        Self { budget, text: String::new(), left_out: 0 }
    }

    pub fn add(&mut self, value: Value) {
        if self.left_out == 0 {
            let line = format!("\n{}", message(value));
            if self.budget.take(&line) {
                self.text.push_str(&line);
                return;
            }
        }
        self.left_out += 1;
    }

    pub fn note(&self) -> Option<String> {
        if self.text.is_empty() && self.left_out == 0 {
            return None;
        }
        let mut note = format!("Messages from debug and stderr:{}", self.text);
        if self.left_out > 0 {
            note += &format!("\n{} more did not fit. To see them, make them the filter's results.", self.left_out);
        }
        Some(note)
    }
}
