//! What a content search looks for.

use crate::read::Declared;
use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use result_budget::excerpt;
use toolbay_sdk::{Error, Result};

const MAX_PATTERN_BYTES: usize = 10_000;
const MAX_COMPILED_BYTES: usize = 10 << 20;
const MAX_CACHE_BYTES: usize = 16 << 20;

#[toolbay_sdk::data]
#[derive(Clone, Copy, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The lines that match
    Lines,
    /// Only the paths of the files that match
    Files,
    /// How many lines match in each file
    Count,
}

pub struct Query<'a> {
    pub pattern: &'a str,
    pub is_literal: bool,
    pub ignores_case: bool,
    /// How many lines to show before and after each match.
    pub context: usize,
    pub mode: Mode,
    pub declared: Declared,
}

impl Query<'_> {
    pub fn matcher(&self) -> Result<RegexMatcher> {
        if self.pattern.len() > MAX_PATTERN_BYTES {
            return Err(Error::invalid_arguments(format!("the pattern is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let mut builder = RegexMatcherBuilder::new();
        builder.fixed_strings(self.is_literal).case_insensitive(self.ignores_case);
        // With these, `^` and `$` match at the ends of each line, whichever line break it has.
        builder.multi_line(true).crlf(true);
        builder.size_limit(MAX_COMPILED_BYTES).dfa_size_limit(MAX_CACHE_BYTES);
        builder.build(self.pattern).map_err(|error| {
            let why = match error.kind() {
                ErrorKind::NotAllowed(_) => {
                    "a match cannot have a line break; search for one line, with context".into()
                }
                _ => {
                    // The lines before the last repeat the pattern.
                    let message = error.to_string();
                    let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                    format!("{cause}. To search for the text as it is, pass literal=true")
                }
            };
            Error::invalid_arguments(format!("the pattern {:?} cannot be used: {why}", excerpt(self.pattern)))
        })
    }
}
