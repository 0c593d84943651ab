//! JSON Schemas from types, inlined and plain, because many clients reject anything else.

use crate::{Value, json};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// Optional fields are left out of `required` and are not nullable. The host drops a `null` there.
pub fn input_schema<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().with_transform(RecursiveTransform(forbid_null)))
}

pub fn schema_of_output<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

pub fn prompt_arguments<T: JsonSchema>() -> Value {
    let schema = input_schema::<T>();
    let required = |name: &String| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, property)| json!({"name": name, "description": property["description"], "required": required(name)})).collect()
}

fn forbid_null(schema: &mut Schema) {
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for property in properties
        .filter(|(name, _)| !required.contains(&json!(name)))
        .filter_map(|(_, property)| property.as_object_mut())
    {
        for (keyword, null) in [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({"type": "null"}))] {
            if let Some(Value::Array(choices)) = property.get_mut(keyword) {
                choices.retain(|choice| *choice != null);
            }
        }
        if let Some([only]) = property.get("type").and_then(Value::as_array).map(Vec::as_slice) {
            property.insert("type".into(), only.clone());
        }
        if let Some([Value::Object(only)]) = property.get("anyOf").and_then(Value::as_array).cloned().as_deref() {
            property.shift_remove("anyOf");
            for (keyword, value) in only {
                property.entry(keyword).or_insert(value.clone());
            }
        }
        property.retain(|keyword, value| keyword != "default" || !value.is_null());
    }
}

fn simplify(schema: &mut Schema) {
    let Some(object) = schema.as_object_mut() else { return };
    let kind = object.get("type").map(Value::to_string).unwrap_or_default();
    // Formats such as `uint32` are schemars' own, and strict validators refuse them.
    if kind.contains("integer") || kind.contains("number") {
        object.shift_remove("format");
    }
    if kind.contains("object") {
        object.entry("properties").or_insert(json!({}));
    }
    for (_, property) in object.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        if *property == true {
            *property = json!({});
        }
    }
    // An enum whose variants have doc comments comes as `oneOf`.
    let Some(choices) =
        object.get("oneOf").and_then(Value::as_array).filter(|all| all.iter().all(|one| one["type"] == "string"))
    else {
        return;
    };
    let names =
        choices.iter().flat_map(|one| one["enum"].as_array().cloned().unwrap_or_else(|| vec![one["const"].clone()]));
    let meanings =
        choices.iter().filter_map(|one| Some(format!("{}: {}", one["const"].as_str()?, one["description"].as_str()?)));
    let description: Vec<_> =
        object.get("description").and_then(Value::as_str).map(String::from).into_iter().chain(meanings).collect();
    let plain = [("type", json!("string")), ("enum", names.collect()), ("description", json!(description.join("\n")))];
    object.shift_remove("oneOf");
    object.extend(plain.map(|(keyword, value)| (keyword.into(), value)));
}
