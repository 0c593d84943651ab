//! Rewrites a schema into one that accepts the same values, and that the validator can be trusted with.

use super::size::memory_of;
use serde_json::{Value, json};
use std::collections::HashSet;
use toolbay_protocol::Object;

pub(super) const CHECKPOINT: &str = "x-toolbay-checkpoint";
const MAX_REFERENCES: usize = 500;
/// Each level of these doubles the work below it.
const MAX_UNEVALUATED_DEPTH: usize = 4;
/// More choices than this multiply the work on each part of a large value enough to need a checkpoint.
const MANY_CHOICES: usize = 16;
const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];
/// The keywords whose values are data.
const DATA: [&str; 4] = ["const", "enum", "default", "examples"];
/// The keywords whose values map names to schemas.
const NAMED: [&str; 6] =
    ["properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies"];
/// The keywords of whose values an error keeps a copy.
const QUOTED: [&str; 4] = ["const", "enum", "not", "pattern"];

/// What preparing a schema found in it.
#[derive(Default)]
pub(super) struct Survey {
    pub references: usize,
    pub patterns: HashSet<String>,
    /// Whether the work can exceed the schema's size times the value's.
    pub is_costly: bool,
    /// The memory of the largest part of the schema that an error may copy.
    pub largest_quote: usize,
    /// Up to draft 7, a `$ref` hides the keywords beside it.
    is_early_draft: bool,
    can_move_properties: bool,
}

/// The error continues "the schema ...".
pub(super) fn prepare(schema: &mut Value) -> Result<Survey, String> {
    let draft = schema["$schema"].as_str().unwrap_or_default();
    let has_conditions = !draft.contains("draft-04") && !draft.contains("draft-06");
    let mut survey = Survey {
        is_early_draft: draft.contains("draft-0"),
        can_move_properties: has_conditions && !refers_to_a_property(schema),
        ..Survey::default()
    };
    survey.walk(schema, 0)?;
    if survey.references > MAX_REFERENCES {
        return Err(format!("has more than {MAX_REFERENCES} references"));
    }
    Ok(survey)
}

impl Survey {
    fn walk(&mut self, schema: &mut Value, unevaluated_depth: usize) -> Result<(), String> {
        let object = match schema {
            Value::Array(items) => return items.iter_mut().try_for_each(|item| self.walk(item, unevaluated_depth)),
            Value::Object(object) => object,
            _ => return Ok(()),
        };
        let has_unevaluated = object.keys().any(|keyword| keyword.starts_with("unevaluated"));
        let unevaluated_depth = unevaluated_depth + usize::from(has_unevaluated);
        if unevaluated_depth > MAX_UNEVALUATED_DEPTH {
            return Err(format!("nests `unevaluated` keywords more than {MAX_UNEVALUATED_DEPTH} deep"));
        }
        self.is_costly |= has_unevaluated;

        let mut referring_properties = Vec::new();
        for (keyword, value) in object.iter_mut() {
            if QUOTED.contains(&keyword.as_str()) {
                self.largest_quote = self.largest_quote.max(memory_of(value));
            }
            match value {
                _ if DATA.contains(&keyword.as_str()) => {}
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    for (name, inner) in named {
                        if keyword == "patternProperties" {
                            self.note_property_pattern(name)?;
                        }
                        let references_before = self.references;
                        self.walk(inner, unevaluated_depth)?;
                        if keyword == "properties" && self.references > references_before {
                            referring_properties.push(name.clone());
                        }
                    }
                }
                value => self.walk(value, unevaluated_depth)?,
            }
        }
        if self.can_move_properties {
            check_tags_first(object, &referring_properties);
        }
        self.add_checkpoints(object)
    }

    fn note_property_pattern(&mut self, pattern: &str) -> Result<(), String> {
        if backtracks(pattern) {
            return Err("has lookaround or a backreference in `patternProperties`".into());
        }
        self.patterns.insert(pattern.into());
        Ok(())
    }

    /// Puts a checkpoint before each reference, and before each pattern that backtracks.
    fn add_checkpoints(&mut self, object: &mut Object) -> Result<(), String> {
        let mut guarded = Vec::new();
        for keyword in REFERENCES {
            let Some(target) = object.get(keyword).and_then(Value::as_str) else { continue };
            // Data has no checkpoints, so nothing may treat it as a schema.
            if !points_to_a_schema(target) {
                return Err("has a reference to something that is no schema".into());
            }
            self.references += 1;
            guarded.push(json!({keyword: object.shift_remove(keyword)}));
            if self.is_early_draft {
                object.retain(|keyword, _| ["$schema", "definitions", "$defs"].contains(&keyword.as_str()));
            }
        }
        if let Some(pattern) = object.get("pattern").and_then(Value::as_str) {
            self.patterns.insert(pattern.into());
            if backtracks(pattern) {
                guarded.push(json!({"pattern": object.shift_remove("pattern")}));
            }
        }
        for part in guarded {
            self.is_costly = true;
            add_to_all_of(object, json!({CHECKPOINT: true}));
            add_to_all_of(object, part);
        }
        let count = |keyword: &str| object.get(keyword).and_then(Value::as_array).map_or(0, Vec::len);
        if ["anyOf", "oneOf", "allOf"].into_iter().any(|keyword| count(keyword) > MANY_CHOICES) {
            object.insert(CHECKPOINT.into(), true.into());
        }
        Ok(())
    }
}

/// Has the validator follow an object's references only if the properties with fixed values have those values.
///
/// Each variant of a recursive enum is such an object. To explain a mistake deep in a value, the validator would
/// otherwise explain it again under every variant, at every level.
fn check_tags_first(object: &mut Object, referring_properties: &[String]) {
    // A malformed `allOf` is left for the validator to reject.
    if referring_properties.is_empty() || object.get("allOf").is_some_and(|all| !all.is_array()) {
        return;
    }
    let Some(Value::Object(properties)) = object.get_mut("properties") else { return };
    let mut tags = Object::new();
    for (name, property) in properties.iter() {
        if !referring_properties.contains(name)
            && let Some(value) = fixed_value(property)
        {
            tags.insert(name.clone(), json!({"const": value}));
        }
    }
    if tags.is_empty() {
        return;
    }
    let mut moved = Object::new();
    for name in referring_properties {
        // The name stays, so that the property is still not an additional one.
        moved.insert(name.clone(), std::mem::replace(&mut properties[name], true.into()));
    }
    add_to_all_of(object, json!({"if": {"properties": tags}, "then": {"properties": moved}}));
}

fn fixed_value(property: &Value) -> Option<&Value> {
    match property["enum"].as_array().map(Vec::as_slice) {
        Some([only]) => Some(only),
        _ => property.get("const"),
    }
}

fn add_to_all_of(object: &mut Object, schema: Value) {
    if let Value::Array(all) = object.entry("allOf").or_insert(json!([])) {
        all.push(schema);
    }
}

fn backtracks(pattern: &str) -> bool {
    let refers_back = pattern.split('\\').skip(1).any(|rest| rest.starts_with(|c| matches!(c, '1'..='9' | 'k' | 'g')));
    refers_back || pattern.split("(?").skip(1).any(|rest| !rest.starts_with(':'))
}

fn steps_of(reference: &str) -> Vec<String> {
    percent_encoding::percent_decode_str(reference).decode_utf8_lossy().split('/').map(String::from).collect()
}

fn points_to_a_schema(reference: &str) -> bool {
    let mut expects_name = false;
    for step in steps_of(reference).iter().skip(1) {
        if !expects_name && DATA.contains(&step.as_str()) {
            return false;
        }
        expects_name = !expects_name && NAMED.contains(&step.as_str());
    }
    !expects_name
}

/// Whether any reference leads through `properties`, and so would break if a property's schema moved.
fn refers_to_a_property(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().any(refers_to_a_property),
        Value::Object(object) => {
            let mut targets = REFERENCES.iter().filter_map(|keyword| object.get(*keyword)?.as_str());
            targets.any(|target| steps_of(target).iter().any(|step| step == "properties"))
                || object.values().any(refers_to_a_property)
        }
        _ => false,
    }
}
