//! RFC 6570 templates, read backwards: from a URI to the variables that would expand to it.
//!
//! This is the only matcher. The host uses it to find a resource's plugin, and the SDKs call it through `interface`.

mod interface;
mod pattern;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use interface::link;

use regex_automata::meta::Regex;
use std::cmp::Reverse;
use std::sync::OnceLock;
use syntax::Part;
use values::Variables;

/// A template that is known to be well formed. Matching takes time that is linear in the URI.
pub struct UriTemplate {
    parts: Vec<Part>,
    /// It is compiled when it is first needed, since most of a guest's templates never are.
    regex: OnceLock<Regex>,
}

impl UriTemplate {
    /// The error says what is wrong, in a clause that starts with "it".
    pub fn parse(text: &str) -> Result<Self, String> {
        Ok(Self { parts: syntax::parse(text)?, regex: OnceLock::new() })
    }

    /// Does the slow part of a first match now, for a template that will be used where nothing may be slow.
    pub fn compiled(self) -> Self {
        self.regex();
        self
    }

    /// Whether the URI has the template's shape. Its values are not read, since a plugin may read them in its own way.
    pub fn matches(&self, uri: &str) -> bool {
        self.could_start(uri) && self.regex().is_match(uri)
    }

    fn regex(&self) -> &Regex {
        self.regex.get_or_init(|| pattern::compile(&self.parts))
    }

    /// It gives `None` if the URI does not match.
    fn variables(&self, uri: &str) -> Option<Variables> {
        if !self.could_start(uri) {
            return None;
        }
        let regex = self.regex();
        let mut captures = regex.create_captures();
        regex.captures(uri, &mut captures);
        if !captures.is_match() {
            return None;
        }
        let mut occurrences = Vec::new();
        let expressions = self.parts.iter().filter_map(Part::expression);
        for (expression, span) in expressions.zip(captures.iter().skip(1)) {
            if let Some(span) = span {
                occurrences.extend(values::read(expression, &uri[span])?);
            }
        }
        values::combine(&occurrences)
    }

    /// A quick test, which spares most templates their compilation.
    fn could_start(&self, uri: &str) -> bool {
        let Some(Part::Text(text)) = self.parts.first() else { return true };
        let end = text.find(pattern::has_other_spellings).unwrap_or(text.len());
        uri.starts_with(&text[..end])
    }

    /// Of the templates that match a URI, the one with the lowest rank answers.
    fn rank(&self) -> (Reverse<usize>, usize) {
        let mut fixed_characters = 0;
        let mut variables_with_slashes = 0;
        for part in &self.parts {
            match part {
                Part::Text(text) => fixed_characters += text.chars().count(),
                Part::Expression(expression) => variables_with_slashes += usize::from(expression.spans_segments()),
            }
        }
        (Reverse(fixed_characters), variables_with_slashes)
    }
}
