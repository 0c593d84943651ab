//! Sentences that tell the model what a call did not do.

use result_budget::{Budget, excerpt};
use toolbay_sdk::Value;

/// The list in one note takes at most this part of a result.
const SHARE_OF_BUDGET: usize = 8;

/// One thing to say about any number of names.
pub struct Note {
    sentence: &'static str,
    subjects: Vec<String>,
}

impl Note {
    /// A colon and the subjects follow `sentence`.
    pub fn new(sentence: &'static str) -> Self {
        Self { sentence, subjects: Vec::new() }
    }

    pub fn add(&mut self, subject: String) {
        self.subjects.push(subject);
    }

    /// It is `None` where there is nothing to say.
    pub fn to_text(&self, budget: &mut Budget) -> Option<String> {
        let (first, others) = self.subjects.split_first()?;
        let mut share = Budget::of_bytes(budget.bytes_left() / SHARE_OF_BUDGET);
        let mut text = format!("{}: {first}", self.sentence);
        for (listed, subject) in others.iter().enumerate() {
            let entry = format!(", {subject}");
            if !share.take(&entry) {
                text += &format!(", and {} more that do not fit here", others.len() - listed);
                break;
            }
            text += &entry;
        }
        text.push('.');
        budget.take_start(&text);
        Some(text)
    }
}

/// A user's text in quotes, on one line, and shortened if it is long.
pub fn quoted(text: &str) -> String {
    Value::from(excerpt(text)).to_string()
}

/// Such as "1 entity" or "2 entities".
pub fn counted(count: u64, one: &str, several: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { several })
}
