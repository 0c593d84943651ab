//! Puts a call's parameters into PostgreSQL's text form.

use super::Database;
use super::page::{BOOL, BYTEA};
use crate::parameters::{Parameter, Parameters};
use postgres_session::{Error, Result, Statement};

/// A list is JSON for a `jsonb` column and an array in `= ANY($1)`, so only for a list is the server asked first.
pub fn for_statement(
    database: &mut Database,
    sql: &str,
    parameters: &Parameters,
) -> Result<Vec<postgres_session::Parameter>> {
    let mut converted: Vec<_> = parameters.iter().map(convert).collect();
    if !parameters.iter().any(|parameter| list_in(parameter).is_some()) {
        return Ok(converted);
    }
    let statement = Statement { sql, parameters: &converted };
    let are_arrays = database.reader.array_parameters(database.settings, database.limits, statement)?;
    for (index, (parameter, is_array)) in parameters.iter().zip(are_arrays).enumerate() {
        if is_array && let Some(list) = list_in(parameter) {
            converted[index].text = Some(array_literal(list)?);
        }
    }
    Ok(converted)
}

fn convert(parameter: &Parameter) -> postgres_session::Parameter {
    let (type_id, text) = match parameter {
        Parameter::Null => (0, None),
        Parameter::Boolean(value) => (BOOL, Some(value.to_string())),
        Parameter::Bytes(bytes) => (BYTEA, Some(format!("\\x{}", hex::encode(bytes)))),
        Parameter::Number(text) | Parameter::Text(text) | Parameter::Json(text) => (0, Some(text.clone())),
    };
    postgres_session::Parameter { type_id, text }
}

fn list_in(parameter: &Parameter) -> Option<&str> {
    match parameter {
        Parameter::Json(json) if json.starts_with('[') => Some(json),
        _ => None,
    }
}

fn array_literal(list: &str) -> Result<String> {
    let items: Vec<toolbay_sdk::JsonText> =
        serde_json::from_str(list).map_err(|error| Error::Explained(error.to_string()))?;
    let items = Parameter::all_from_json(Some(items)).map_err(|error| Error::Explained(error.to_string()))?;
    let mut elements = Vec::new();
    for item in items {
        elements.push(match (list_in(&item), convert(&item).text) {
            (Some(inner), _) => array_literal(inner)?,
            (None, Some(text)) => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")),
            (None, None) => "NULL".into(),
        });
    }
    Ok(format!("{{{}}}", elements.join(",")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_keeps_digits_quotes_and_nulls_apart() {
        let list = r#"[[1.10, "NULL", null], ["a\"\\,}", {"hex": "ff"}, true]]"#;
        assert_eq!(array_literal(list).unwrap(), r#"{{"1.10","NULL",NULL},{"a\"\\,}","\\xff","true"}}"#);
    }
}
