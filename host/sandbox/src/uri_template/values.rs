//! Takes the values of an expression's variables from the piece of a URI that it matched.

use super::syntax::{Expression, Operator, Variable};
use percent_encoding::percent_decode_str;
use std::collections::BTreeMap;

/// Each value is percent-decoded. A variable that the URI leaves out has no entry.
pub(super) type Variables = BTreeMap<String, String>;

/// A variable in one place of a template, with what the URI has there.
pub(super) type Occurrence<'a> = (&'a Variable, String);

/// It gives `None` if no values expand to `text`.
pub(super) fn read<'a>(expression: &'a Expression, text: &str) -> Option<Vec<Occurrence<'a>>> {
    match expression.operator {
        Operator::Query | Operator::MoreQuery => read_named(expression, &text.replace('+', " "), '&'),
        Operator::Parameters => read_named(expression, text, ';'),
        _ => {
            let values = text.splitn(expression.variables.len(), ',');
            expression.variables.iter().zip(values).map(|(variable, value)| Some((variable, decode(value)?))).collect()
        }
    }
}

fn read_named<'a>(expression: &'a Expression, text: &str, separator: char) -> Option<Vec<Occurrence<'a>>> {
    let mut given: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for pair in text.split(separator) {
        let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
        given.entry(decode(name)?).or_default().push(value);
    }
    let mut occurrences = Vec::new();
    for variable in &expression.variables {
        let Some(values) = given.remove(&decode(&variable.name)?) else { continue };
        let mut values = values.into_iter().map(decode).collect::<Option<Vec<_>>>()?;
        // A value is always a string, so a list is written as JSON.
        let value = if variable.is_exploded { serde_json::Value::from(values).to_string() } else { values.pop()? };
        occurrences.push((variable, value));
    }
    Some(occurrences)
}

/// Bytes that are not UTF-8 have no string that stands for them.
fn decode(text: &str) -> Option<String> {
    Some(percent_decode_str(text).decode_utf8().ok()?.into_owned())
}

/// A name can come twice, as in `{word:1}/{word}`. It gives `None` unless one value expands to all of its occurrences.
pub(super) fn combine(occurrences: &[Occurrence]) -> Option<Variables> {
    let mut variables = Variables::new();
    for (variable, value) in occurrences {
        let fullest = variables.entry(variable.name.clone()).or_default();
        if value.len() > fullest.len() {
            fullest.clone_from(value);
        }
    }
    for (variable, value) in occurrences {
        let expected = variables[&variable.name].chars().take(variable.max_characters.unwrap_or(usize::MAX));
        if !expected.eq(value.chars()) {
            return None;
        }
    }
    Some(variables)
}
