//! What a content search looks for.

use super::accents;
use super::matcher::LineMatcher;
use crate::read::Declared;
use grep_regex::{ErrorKind, RegexMatcherBuilder};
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
    /// For a search that found nothing, names a likely slip in the pattern.
    pub fn hint(&self) -> Option<String> {
        // The `grep` command takes these as operators.
        let escaped_sign = [r"\|", r"\+", r"\?", r"\{"].into_iter().find(|sign| self.pattern.contains(sign));
        if self.is_literal {
            let seems_expression = self.pattern.contains('|') || self.pattern.contains(".*");
            return seems_expression
                .then(|| "With literal=true, signs such as | and .* match only themselves.".to_owned());
        }
        Some(format!(
            "Here {} matches that sign itself. Operators have no backslash, as in a|b, (ab)+, a? and a{{2}}.",
            escaped_sign?
        ))
    }

    pub fn matcher(&self) -> Result<LineMatcher> {
        if self.pattern.len() > MAX_PATTERN_BYTES {
            return Err(Error::invalid_arguments(format!("the pattern is longer than {MAX_PATTERN_BYTES} bytes")));
        }
        let expression = if self.is_literal { regex_syntax::escape(self.pattern) } else { self.pattern.to_owned() };
        let expression = accents::in_either_form(expression);
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(self.ignores_case);
        // With these, `^` and `$` match at the ends of each line, whichever line break it has.
        builder.multi_line(true).crlf(true);
        builder.size_limit(MAX_COMPILED_BYTES).dfa_size_limit(MAX_CACHE_BYTES);
        let regex = builder.build(&expression).map_err(|error| {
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
        })?;
        Ok(LineMatcher::new(regex, &expression, self.ignores_case))
    }
}
