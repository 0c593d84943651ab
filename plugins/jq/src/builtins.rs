//! Chooses the builtins that a filter can reach, among those that are written in jq. Parsing them all would take most
//! of a small call's time.

use std::collections::BTreeSet;

const DEFINITIONS_OF_JQ: &str = include_str!(concat!(env!("JQ_SOURCE"), "/src/builtin.jq"));
const REPLACEMENTS: &str = include_str!("replacements.jq");

/// jq's parser turns some operators into calls of builtins. `..` is one, and each assignment holds a `=`.
const CALLED_BY_OPERATORS: [(&str, &str); 3] = [("..", "recurse"), ("=", "_assign"), ("=", "_modify")];
/// A filter with one of these words reads modules, whose text is not known here.
const MODULE_WORDS: [&str; 4] = ["import", "include", "modulemeta", "get_search_list"];

/// Everything in jq code that could be a builtin's name. Words in strings and comments count too, which does no harm.
fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|character: char| !character.is_ascii_alphanumeric() && character != '_').filter(|word| !word.is_empty())
}

pub fn mentions_any(filter: &str, names: &[&str]) -> bool {
    words(filter).any(|word| names.contains(&word))
}

pub fn may_use_modules(filter: &str) -> bool {
    mentions_any(filter, &MODULE_WORDS)
}

/// The text of each definition that starts a line, without its `def`.
fn definitions_in(code: &'static str) -> impl DoubleEndedIterator<Item = &'static str> {
    let mut definitions: Vec<_> = code.split("\ndef ").collect();
    match definitions[0].strip_prefix("def ") {
        Some(first) => definitions[0] = first,
        None => _ = definitions.remove(0),
    }
    definitions.into_iter()
}

/// What comes before the colon, such as `sub($re; s; $flags)`.
fn head(definition: &str) -> &str {
    definition.split_once(':').map_or(definition, |(head, _)| head)
}

fn names_called_by(code: &str) -> impl Iterator<Item = &str> {
    let without_comparisons =
        ["==", "!=", "<=", ">="].iter().fold(code.to_owned(), |code, sign| code.replace(sign, ""));
    let operators = CALLED_BY_OPERATORS.into_iter().filter(move |(operator, _)| without_comparisons.contains(operator));
    words(code).chain(operators.map(|(_, name)| name))
}

/// The definitions that the filter needs, in jq's order.
pub fn needed_by(filter: &str) -> String {
    let needs_all = may_use_modules(filter) || mentions_any(filter, &["builtins"]);
    let mut wanted: BTreeSet<&str> = names_called_by(filter).collect();
    let mut chosen = Vec::new();
    // A definition can call only earlier ones, so one pass from the end finds them all.
    for original in definitions_in(DEFINITIONS_OF_JQ).rev() {
        let name = words(original).next().unwrap_or_default();
        if needs_all || wanted.contains(name) {
            let replacement = definitions_in(REPLACEMENTS).find(|replacement| head(replacement) == head(original));
            let definition = replacement.unwrap_or(original);
            wanted.extend(names_called_by(definition));
            chosen.push(definition);
        }
    }
    chosen.iter().rev().flat_map(|definition| ["def ", definition, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn heads_needed_by(filter: &str) -> Vec<String> {
        let needed = needed_by(filter);
        needed.lines().filter_map(|line| line.strip_prefix("def ")).map(|line| head(line).to_owned()).collect()
    }

    #[test]
    fn a_filter_gets_what_it_calls_and_what_that_calls() {
        assert_eq!(heads_needed_by(".a == 1 or .b <= 2"), [""; 0]);
        assert_eq!(heads_needed_by("sort_by(.a)"), ["map(f)", "sort_by(f)"]);
        assert!(heads_needed_by("..").contains(&"recurse".into()));
        assert!(heads_needed_by(".a //= 1").contains(&"_modify(paths; update)".into()));
    }

    #[test]
    fn each_replacement_takes_the_place_of_a_definition() {
        let all = needed_by("builtins");
        assert_eq!(definitions_in(REPLACEMENTS).filter(|replacement| all.contains(replacement)).count(), 2);
    }
}
