//! JSON Schemas from types, inlined and plain, because many clients reject anything else.

use crate::{Value, json};
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};

/// The macros put this on a field that has another name too.
const ALIAS_MARK: &str = "x-toolbay-alias";
const COMBINATIONS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    let mut schema = settings.with_transform(RecursiveTransform(simplify)).into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    schema.to_value()
}

/// Optional fields are left out of `required` and are not nullable. The host drops a `null` there.
fn input_settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with_transform(RecursiveTransform(forbid_null))
}

/// A tool's input, in which an object with fixed fields takes no other key.
pub fn input_schema<T: JsonSchema>() -> Value {
    generate::<T>(input_settings().with_transform(|parameters: &mut Schema| {
        // A function without parameters has no `properties` yet.
        parameters.ensure_object().entry("properties").or_insert(json!({}));
        forbid_unknown_keys(parameters, false);
    }))
}

/// The input of a form or a prompt, whose schema has no place for `additionalProperties`.
pub fn open_input_schema<T: JsonSchema>() -> Value {
    generate::<T>(input_settings())
}

pub fn schema_of_output<T: JsonSchema>() -> Value {
    generate::<T>(SchemaSettings::draft2020_12().for_serialize())
}

pub fn prompt_arguments<T: JsonSchema>() -> Value {
    let schema = open_input_schema::<T>();
    let required = |name: &String| schema["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, property)| json!({"name": name, "description": property["description"], "required": required(name)})).collect()
}

/// `is_partial` says that the schema lists only some of its object's keys, as that of a flattened enum does.
fn forbid_unknown_keys(schema: &mut Schema, is_partial: bool) {
    let Some(object) = schema.as_object_mut() else { return };
    let has = |keyword: &str| object.contains_key(keyword);
    let properties = object.get("properties").and_then(Value::as_object);
    let combinations = COMBINATIONS.into_iter().filter(|keyword| has(keyword)).count();
    let key_sources = combinations + usize::from(properties.is_some()) + usize::from(has("$ref"));
    let is_partial = is_partial || key_sources > 1 || has("allOf");
    let has_alias = properties.is_some_and(|all| all.values().any(|property| property.get(ALIAS_MARK).is_some()));
    let has_own_rule = ["additionalProperties", "unevaluatedProperties", "patternProperties"].into_iter().any(has);
    if properties.is_some() && !is_partial && !has_alias && !has_own_rule {
        object.insert("additionalProperties".into(), false.into());
    }

    for (keyword, value) in object {
        let is_combination = COMBINATIONS.contains(&keyword.as_str());
        let inner_schemas: Vec<&mut Value> = match (keyword.as_str(), value) {
            ("properties" | "patternProperties" | "$defs", Value::Object(named)) => named.values_mut().collect(),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(listed)) => listed.iter_mut().collect(),
            ("items" | "additionalProperties", single) => vec![single],
            _ => continue,
        };
        for inner in inner_schemas.into_iter().filter_map(|inner| inner.try_into().ok()) {
            forbid_unknown_keys(inner, is_combination && (is_partial || has_own_rule));
        }
    }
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
    object.shift_remove(ALIAS_MARK);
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
