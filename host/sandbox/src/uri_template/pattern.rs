//! Turns a template into a regular expression, with one group for each of its expressions.

use super::syntax::{Expression, Operator, Part};
use regex_automata::meta::Regex;

pub(super) fn compile(parts: &[Part]) -> Regex {
    let mut pattern = String::from("^");
    for (index, part) in parts.iter().enumerate() {
        match part {
            Part::Text(text) => text.chars().for_each(|character| pattern += &of_character(character)),
            Part::Expression(expression) => {
                let follows_variable = parts[..index].last().and_then(Part::expression).is_some();
                let next = parts.get(index + 1).and_then(Part::expression);
                pattern += &of_expression(expression, follows_variable, next);
            }
        }
    }
    pattern.push('$');
    // Building these would take longer than the few matches that most templates are used for.
    let config = Regex::config().onepass(false).dfa(false).auto_prefilter(false);
    Regex::builder().configure(config).build(&pattern).expect("its text is escaped, and its size is bounded")
}

/// Whether a URI cannot hold this character, so that a client may send it percent-encoded.
pub(super) fn has_other_spellings(character: char) -> bool {
    !character.is_ascii_graphic() || "\"<>\\^`|".contains(character)
}

fn of_character(character: char) -> String {
    let text = character.to_string();
    let plain = regex_syntax::escape(&text);
    if !has_other_spellings(character) {
        return plain;
    }
    let encoded: String = text.bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!("(?:{plain}|(?i-u:{encoded}))")
}

fn of_expression(expression: &Expression, follows_variable: bool, next: Option<&Expression>) -> String {
    // A variable takes as much as it can, but leaves an optional expression after it its share.
    let laziness = if next.is_some_and(Expression::is_optional) { "?" } else { "" };
    let is_exploded = expression.is_exploded();
    match expression.operator {
        Operator::Simple if is_exploded => format!("([^?#]+{laziness})"),
        Operator::Simple => format!("([^/?#]+{laziness})"),
        Operator::Reserved => format!("(.+{laziness})"),
        Operator::Fragment => format!("(?:#(.*{laziness}))?"),
        // In `{name}{.extension}` the extension starts at the last dot.
        Operator::Label if follows_variable && !is_exploded => format!(r"(?:\.([^./?#]*{laziness}))?"),
        Operator::Label => format!(r"(?:\.([^/?#]*{laziness}))?"),
        Operator::Segment if is_exploded => format!("(?:/([^?#]*{laziness}))?"),
        Operator::Segment => format!("(?:/([^/?#]*{laziness}))?"),
        Operator::Parameters => format!("(?:;([^/?#]*{laziness}))?"),
        Operator::Query => r"(?:\?([^#]*))?".to_owned(),
        Operator::MoreQuery => "(?:&([^#]*))?".to_owned(),
    }
}
