//! Checks that an argument has the types that its schema names, and mends what models often get wrong.
//!
//! Only types are checked. The API judges the rest, and knows better than its document does.

use super::data::Data;
use result_budget::excerpt;
use serde_json::Value;

/// Mends `value`, or says how it differs from `schema`. `place` names the value for the message.
pub fn conform(value: &mut Data, schema: &Value, place: &str) -> Result<(), String> {
    let choices = choices_of(schema);
    // A document seldom says where `null` is allowed.
    if value.is_null() || choices.is_empty() {
        return Ok(());
    }
    let fits = |value: &Data| choices.iter().any(|choice| has_type(value, choice.type_name));
    if !fits(value) {
        match reinterpreted(value) {
            Some(mended) if fits(&mended) => *value = mended,
            _ => return Err(mismatch(value, &choices, place)),
        }
    }
    let fitting: Vec<&Choice> = choices.iter().filter(|choice| has_type(value, choice.type_name)).collect();
    // Where two choices have one type, nothing here tells which of them was meant.
    let [Choice { schema, .. }] = fitting[..] else { return Ok(()) };
    match value {
        Data::List(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                conform(item, &schema["items"], &format!("{place}[{index}]"))?;
            }
        }
        Data::Object(fields) => {
            for (name, field) in fields {
                let field_schema = schema["properties"].get(&*name).unwrap_or(&schema["additionalProperties"]);
                conform(field, field_schema, &format!("{place}.{name}"))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// Whether a value of this type may fit.
pub fn allows(schema: &Value, type_name: &str) -> bool {
    let choices = choices_of(schema);
    choices.is_empty() || choices.iter().any(|choice| choice.type_name == type_name)
}

/// One type that a schema allows, and the schema that says more of it.
struct Choice<'a> {
    type_name: &'a str,
    schema: &'a Value,
}

/// A schema that allows any type has none.
fn choices_of(schema: &Value) -> Vec<Choice<'_>> {
    match &schema["type"] {
        Value::String(type_name) => return vec![Choice { type_name, schema }],
        Value::Array(names) => {
            return names.iter().filter_map(Value::as_str).map(|type_name| Choice { type_name, schema }).collect();
        }
        _ => {}
    }
    let branches = schema["anyOf"].as_array().or(schema["oneOf"].as_array());
    let mut choices = Vec::new();
    for branch in branches.into_iter().flatten() {
        let of_branch = choices_of(branch);
        if of_branch.is_empty() {
            return Vec::new();
        }
        choices.extend(of_branch);
    }
    choices
}

fn has_type(value: &Data, type_name: &str) -> bool {
    match value {
        Data::Null => type_name == "null",
        Data::Boolean(_) => type_name == "boolean",
        Data::Number(digits) => type_name == "number" || (type_name == "integer" && is_whole(digits.get())),
        Data::Text(_) => type_name == "string",
        Data::List(_) => type_name == "array",
        Data::Object(_) => type_name == "object",
    }
}

fn is_whole(digits: &str) -> bool {
    !digits.contains(['.', 'e', 'E']) || digits.parse::<f64>().is_ok_and(|number| number.fract() == 0.0)
}

/// The JSON that a string holds, or the digits of a number as a string.
fn reinterpreted(value: &Data) -> Option<Data> {
    match value {
        Data::Text(text) => Data::parse(text).ok(),
        Data::Number(digits) => Some(Data::Text(digits.get().into())),
        _ => None,
    }
}

fn mismatch(value: &Data, choices: &[Choice], place: &str) -> String {
    let mut wanted = Vec::new();
    for choice in choices {
        let words = match choice.type_name {
            "string" => "a string",
            "integer" => "a whole number",
            "number" => "a number",
            "boolean" => "true or false",
            "array" => "a list",
            "object" => "an object",
            other => other,
        };
        if !wanted.contains(&words) {
            wanted.push(words);
        }
    }
    format!("`{}` must be {}, and is {}", excerpt(place), wanted.join(" or "), excerpt(&value.to_json()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn conformed(json: &str, schema: Value) -> Result<String, String> {
        let mut value = Data::parse(json).unwrap();
        conform(&mut value, &schema, "x").map(|()| value.to_json())
    }

    #[test]
    fn a_string_is_read_as_json_only_where_no_string_fits() {
        let list = json!({"type": "array", "items": {"type": "integer"}});
        assert_eq!(conformed(r#""[1, \"2\"]""#, list.clone()).unwrap(), "[1,2]");
        assert_eq!(conformed(r#""[1]""#, json!({"anyOf": [list, {"type": "string"}]})).unwrap(), r#""[1]""#);
        assert_eq!(conformed(r#""[1]""#, json!({"anyOf": [list, {}]})).unwrap(), r#""[1]""#);
    }

    #[test]
    fn a_mismatch_names_its_place() {
        let schema = json!({"type": "object", "properties": {"a": {"type": "array", "items": {"type": "integer"}}}});
        assert_eq!(
            conformed(r#"{"a":[1,null,2.5]}"#, schema).unwrap_err(),
            "`x.a[2]` must be a whole number, and is 2.5"
        );
    }

    #[test]
    fn choices_of_one_type_are_left_to_the_api() {
        let with_a = |type_name| json!({"type": "object", "properties": {"a": {"type": type_name}}});
        let schema = json!({"oneOf": [with_a("string"), with_a("integer")]});
        assert_eq!(conformed(r#"{"a":1}"#, schema).unwrap(), r#"{"a":1}"#);
    }
}
