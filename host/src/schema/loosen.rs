//! Reduces the schema of a lenient plugin to the part that the plugin is sure to mean.
//!
//! Such a schema is made by a converter, or written by hand, and nothing holds the plugin to it. It says
//! `additionalProperties: false` where unknown keys are ignored, requires a field that has a default, and has patterns
//! that have lost their flags. So only types, fixed values, bounds and required fields are kept, and each only if it is
//! well formed. The rest is the plugin's to check.

use super::references::target_of;
use super::size::count_parts;
use serde_json::{Value, json};
use std::collections::HashSet;
use toolbay_protocol::Object;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
const BOUNDS: [&str; 4] = ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"];
/// `minLength` is not among them, since JavaScript counts some characters twice.
const COUNTS: [&str; 3] = ["minItems", "maxItems", "maxLength"];
/// The target of a reference is copied. All copies together may be this many times the size of the schema.
const MAX_GROWTH: usize = 3;

/// A schema of draft 2020-12 that accepts all that `schema` does.
pub(super) fn loosen(schema: &Value) -> Value {
    let parts = count_parts(schema, usize::MAX).unwrap_or_default();
    let mut loosener = Loosener { root: schema, targets: Vec::new(), parts_left: parts * MAX_GROWTH };
    let mut loose = loosener.loosen(schema);
    let mut definitions = Object::new();
    // Loosening one target may find more.
    while let Some(target) = loosener.targets.get(definitions.len()).copied() {
        definitions.insert(definitions.len().to_string(), loosener.loosen(target));
    }
    if !definitions.is_empty() {
        loose["$defs"] = definitions.into();
    }
    loose
}

struct Loosener<'a> {
    root: &'a Value,
    /// What the references so far lead to. Each is named by its place here.
    targets: Vec<&'a Value>,
    parts_left: usize,
}

impl<'a> Loosener<'a> {
    fn loosen(&mut self, schema: &'a Value) -> Value {
        let Value::Object(object) = schema else { return json!({}) };
        let mut loose = Object::new();
        if let Some(reference) = object.get("$ref") {
            // Up to draft 7, a reference hides the keywords beside it.
            if let Some(place) = self.place_of_target(reference) {
                loose.insert("$ref".into(), format!("#/$defs/{place}").into());
            }
        } else {
            for (keyword, value) in object {
                if is_sure(keyword, value) {
                    loose.insert(keyword.clone(), value.clone());
                }
            }
            self.add_members(schema, &mut loose);
            self.add_choices(schema, &mut loose);
            if schema["items"].is_object() && !object.contains_key("prefixItems") {
                loose.insert("items".into(), self.loosen(&schema["items"]));
            }
        }
        // This is how OpenAPI 3.0 allows null.
        if schema["nullable"] == true { or_null(loose.into()) } else { loose.into() }
    }

    /// A field that may be left out may be null too, since only the plugin knows whether that means something.
    fn add_members(&mut self, schema: &'a Value, loose: &mut Object) {
        let mut required: Vec<&str> =
            schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).collect();
        required.retain(|name| !self.may_be_filled_in(&schema["properties"][*name]));
        // A name that is there twice would make the schema invalid.
        let mut seen = HashSet::new();
        required.retain(|name| seen.insert(*name));

        let mut properties = Object::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let property = self.loosen(property);
            properties.insert(name.clone(), if seen.contains(name.as_str()) { property } else { or_null(property) });
        }
        if !properties.is_empty() {
            loose.insert("properties".into(), properties.into());
        }
        if !required.is_empty() {
            loose.insert("required".into(), required.into());
        }
        if schema["additionalProperties"].is_object() && schema.get("patternProperties").is_none() {
            loose.insert("additionalProperties".into(), or_null(self.loosen(&schema["additionalProperties"])));
        }
    }

    fn may_be_filled_in(&self, property: &Value) -> bool {
        let target = target_of(self.root, &property["$ref"]);
        property.get("default").is_some() || target.is_some_and(|target| target.get("default").is_some())
    }

    /// Loosened choices may overlap, so `oneOf` becomes `anyOf`.
    fn add_choices(&mut self, schema: &'a Value, loose: &mut Object) {
        for (keyword, loose_keyword) in [("allOf", "allOf"), ("anyOf", "anyOf"), ("oneOf", "anyOf")] {
            if let Some(branches @ [_, ..]) = schema[keyword].as_array().map(Vec::as_slice) {
                loose.insert(loose_keyword.into(), branches.iter().map(|branch| self.loosen(branch)).collect());
            }
        }
    }

    fn place_of_target(&mut self, reference: &Value) -> Option<usize> {
        let target = target_of(self.root, reference)?;
        if let Some(place) = self.targets.iter().position(|known| std::ptr::eq(*known, target)) {
            return Some(place);
        }
        self.parts_left -= count_parts(target, self.parts_left)?;
        self.targets.push(target);
        Some(self.targets.len() - 1)
    }
}

/// Whether this keyword can be kept as it is.
fn is_sure(keyword: &str, value: &Value) -> bool {
    let is_type = |name: &Value| name.as_str().is_some_and(|name| TYPES.contains(&name));
    match (keyword, value) {
        ("type", Value::Array(names)) => !names.is_empty() && names.iter().all(is_type),
        ("type", name) => is_type(name),
        ("enum", Value::Array(values)) => !values.is_empty(),
        ("const", _) => true,
        (_, Value::Number(number)) => BOUNDS.contains(&keyword) || (COUNTS.contains(&keyword) && number.is_u64()),
        _ => false,
    }
}

/// Unlike an `anyOf`, this leaves the errors of other values as they were.
fn or_null(schema: Value) -> Value {
    json!({"if": {"type": "null"}, "else": schema})
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use proptest::sample::select;
    use proptest::test_runner::RngSeed;

    fn any_schema() -> impl Strategy<Value = Value> {
        let leaf = select(vec![
            json!(true),
            json!(false),
            json!({"type": "string", "pattern": "^a"}),
            json!({"type": ["integer", "null"], "maximum": 1}),
            json!({"enum": ["a", 2]}),
            json!({"$ref": "#/$defs/flag"}),
        ]);
        leaf.prop_recursive(3, 12, 2, |inner| {
            (inner.clone(), inner).prop_flat_map(|(one, other)| {
                select(vec![
                    json!({"oneOf": [one, other]}),
                    json!({"allOf": [one, {"not": other}]}),
                    json!({"if": one, "then": other}),
                    json!({"prefixItems": [one], "items": other}),
                    json!({"items": one}),
                    json!({"properties": {"a": one}, "required": ["a"], "additionalProperties": other}),
                    json!({"patternProperties": {"^a": one}, "additionalProperties": other}),
                ])
            })
        })
    }

    fn any_value() -> impl Strategy<Value = Value> {
        let leaf = select(vec![json!(null), json!(true), json!(1), json!(2), json!("a"), json!("b")]);
        leaf.prop_recursive(2, 6, 2, |inner| {
            (inner.clone(), inner)
                .prop_flat_map(|(one, other)| select(vec![json!([one, other]), json!({"a": one, "b": other})]))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 512, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_loosened_schema_accepts_what_the_original_does(inner in any_schema(), value in any_value()) {
            let schema = json!({"allOf": [inner], "$defs": {"flag": {"type": "boolean"}}});
            let is_accepted_loosely = jsonschema::is_valid(&loosen(&schema), &value);
            prop_assert!(is_accepted_loosely || !jsonschema::is_valid(&schema, &value));
        }
    }

    #[test]
    fn references_cannot_multiply_a_schema() {
        let mut nested = json!({"enum": (0..1000).collect::<Vec<_>>()});
        let mut references = Vec::new();
        for depth in 0..50 {
            nested = json!({"items": nested});
            references.push(json!({"$ref": format!("#/items{}", "/items".repeat(depth))}));
        }
        let schema = json!({"items": nested, "anyOf": references});
        let parts = count_parts(&schema, usize::MAX).unwrap();
        assert!(count_parts(&loosen(&schema), parts * (MAX_GROWTH + 1)).is_some());
    }
}
