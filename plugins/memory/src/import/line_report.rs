//! Lists lines under their reasons, as far as a budget goes.

use crate::notes::counted;
use result_budget::Budget;
use std::collections::HashMap;
use std::ops::RangeInclusive;

pub struct LineReport {
    budget: Budget,
    /// Earlier lines are counted, and not listed.
    first_listed_line: usize,
    lines_by_reason: HashMap<String, Vec<RangeInclusive<usize>>>,
    first_line_left_out: Option<usize>,
    line_count: u64,
    last_line: usize,
}

impl LineReport {
    pub fn new(budget: Budget, first_listed_line: usize) -> Self {
        let lines_by_reason = HashMap::new();
        Self { budget, first_listed_line, lines_by_reason, first_line_left_out: None, line_count: 0, last_line: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.line_count == 0
    }

    /// Lines must come in their order.
    pub fn add(&mut self, line: usize, reason: String) {
        if line != self.last_line {
            self.line_count += 1;
            self.last_line = line;
        }
        if line < self.first_listed_line || self.first_line_left_out.is_some() {
            return;
        }
        let ranges = self.lines_by_reason.get_mut(&reason);
        let mut entry = format!("{line}-{line}, ");
        match ranges.and_then(|ranges| ranges.last_mut()) {
            Some(range) if line <= range.end() + 1 => {
                *range = *range.start()..=line;
                return;
            }
            Some(_) => {}
            None => entry += &format!("- lines: {reason}\n"),
        }
        if self.budget.take(&entry) || self.lines_by_reason.is_empty() {
            self.lines_by_reason.entry(reason).or_default().push(line..=line);
        } else {
            self.first_line_left_out = Some(line);
        }
    }

    /// `fate` is what happened to the lines, such as "Skipped".
    pub fn to_text(&self, fate: &str) -> Option<String> {
        if self.is_empty() {
            return None;
        }
        let mut text = format!("{fate} {}", counted(self.line_count, "line", "lines"));
        if self.first_listed_line > 1 {
            text += &format!(", listed from line {} on", self.first_listed_line);
        }
        text.push(':');
        let mut reasons: Vec<_> = self.lines_by_reason.iter().collect();
        reasons.sort_by_key(|(reason, ranges)| (ranges[0].start(), *reason));
        for (reason, ranges) in reasons {
            let is_one_line = ranges.len() == 1 && ranges[0].start() == ranges[0].end();
            let numbers: Vec<_> = ranges.iter().map(describe_range).collect();
            text += &format!("\n- {} {}: {reason}", if is_one_line { "line" } else { "lines" }, numbers.join(", "));
        }
        match self.first_line_left_out {
            Some(line) if line > self.first_listed_line => {
                text += &format!(
                    "\nThe rest of this list does not fit. To see it, call import_graph again with \
                     reportFromLine={line}, which adds nothing twice."
                );
            }
            Some(line) => {
                text += &format!(
                    "\nThere is more to say about line {line} than fits. To see the later lines, call import_graph \
                     again with reportFromLine={}, which adds nothing twice.",
                    line + 1
                );
            }
            None => {}
        }
        Some(text)
    }
}

fn describe_range(range: &RangeInclusive<usize>) -> String {
    if range.start() == range.end() { range.start().to_string() } else { format!("{}-{}", range.start(), range.end()) }
}
