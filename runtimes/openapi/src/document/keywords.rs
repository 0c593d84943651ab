//! Writes the keywords of a plain schema that hold no other schema.
//!
//! What some client or model would reject, such as a pattern in another dialect, becomes a sentence of the description.

use super::shape::Shape;
use super::text::{exact_number, excerpt, is_true, prose};
use super::types::Types;
use indexmap::IndexSet;
use serde_json::{Map, Number, Value};

const STANDARD_FORMATS: [&str; 10] =
    ["date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uri", "uuid"];
const LONGEST_DEFAULT: usize = 200;
const MAX_DEFAULT_ITEMS: usize = 20;
const LONGEST_EXAMPLE: usize = 80;
const LONGEST_PATTERN: usize = 200;
const VALUES_SHOWN_OF_LONG_LIST: usize = 5;

/// A schema as it is being written.
#[derive(Default)]
pub struct Draft {
    pub keywords: Map<String, Value>,
    /// The sentences that follow the document's own description.
    pub notes: Vec<String>,
}

impl Draft {
    pub fn set(&mut self, keyword: &str, value: impl Into<Value>) {
        self.keywords.insert(keyword.into(), value.into());
    }

    /// Lists the values that are allowed, or the first few if they take more than `max_bytes`.
    pub fn add_allowed_values(&mut self, shape: &Shape, types: Types, max_bytes: usize) {
        let mut allowed = shape.allowed_values();
        allowed.retain(|value| !value.is_null());
        let Some(values) = allowed.iter().map(|value| types.fit(value)).collect::<Option<IndexSet<Value>>>() else {
            // The list contradicts the type. Most often it stands on an array, and was meant for the items.
            self.note_values(&allowed, allowed.len().min(max_bytes / LONGEST_EXAMPLE));
            return;
        };
        let bytes: usize = values.iter().map(|value| value.as_str().map_or(8, str::len) + 3).sum();
        if bytes > max_bytes {
            self.note_values(&allowed, VALUES_SHOWN_OF_LONG_LIST);
        } else if !values.is_empty() {
            let null = types.has(Types::NULL).then_some(Value::Null);
            self.set("enum", values.into_iter().chain(null).collect::<Value>());
        }
    }

    fn note_values(&mut self, values: &[&Value], count: usize) {
        let is_exact = |value: &&&Value| !value.is_number() || exact_number(value).is_some();
        let shown = values.iter().take(count).filter(is_exact).map(|value| prose(value, LONGEST_EXAMPLE));
        let shown: Vec<String> = shown.filter(|text| !text.is_empty()).collect();
        if shown.len() == values.len() {
            self.notes.push(format!("Values: {}.", shown.join(", ")));
        } else if !shown.is_empty() {
            self.notes.push(format!("One of {} values, such as {}.", values.len(), shown.join(", ")));
        }
    }

    pub fn add_bounds(&mut self, shape: &Shape, types: Types) {
        if types.has(Types::INTEGER) {
            self.add_number_bound(shape, "minimum", "exclusiveMinimum", Iterator::last);
            self.add_number_bound(shape, "maximum", "exclusiveMaximum", |mut bounds| bounds.next());
            if let Some(step) = exact_number(shape.get("multipleOf")) {
                // Validators that divide floats refuse 0.07 as a multiple of 0.01.
                self.notes.push(format!("A multiple of {step}."));
            }
        }
        for (kind, least, most) in [(Types::STRING, "minLength", "maxLength"), (Types::ARRAY, "minItems", "maxItems")] {
            let counts = |keyword| shape.all(keyword).filter_map(|count| exact_number(count)?.as_u64());
            if types.has(kind) {
                if let Some(count @ 1..) = counts(least).max() {
                    self.set(least, count);
                }
                if let Some(count) = counts(most).min() {
                    self.set(most, count);
                }
            }
        }
        if types.has(Types::ARRAY) && is_true(shape.get("uniqueItems")) {
            self.set("uniqueItems", true);
        }
    }

    /// `tightest` picks from the bounds, which are in rising order.
    fn add_number_bound(
        &mut self,
        shape: &Shape,
        inclusive: &str,
        exclusive: &str,
        tightest: fn(std::vec::IntoIter<Number>) -> Option<Number>,
    ) {
        let bound_of = |keyword| {
            let mut bounds: Vec<Number> = shape.all(keyword).filter_map(exact_number).collect();
            bounds.sort_by(|one, other| one.as_f64().unwrap_or(0.0).total_cmp(&other.as_f64().unwrap_or(0.0)));
            tightest(bounds.into_iter())
        };
        if let Some(bound) = bound_of(exclusive) {
            self.set(exclusive, bound);
        }
        if let Some(bound) = bound_of(inclusive) {
            // Before 3.1, a flag makes the bound beside it exclusive.
            let is_exclusive = is_true(shape.get(exclusive)) && shape.all(inclusive).count() == 1;
            self.set(if is_exclusive { exclusive } else { inclusive }, bound);
        }
    }

    pub fn add_text_format(&mut self, shape: &Shape) {
        match shape.get("format").as_str().unwrap_or_default() {
            _ if shape.get("contentEncoding") == "base64" => self.notes.push("In base64.".into()),
            "byte" | "base64" => self.notes.push("In base64.".into()),
            "" | "string" | "password" | "int32" | "int64" | "float" | "double" => {}
            format if STANDARD_FORMATS.contains(&format) => self.set("format", format),
            format => self.notes.push(format!("Format: {}.", excerpt(format))),
        }
        if let Some(pattern) = shape.get("pattern").as_str()
            && pattern.len() <= LONGEST_PATTERN
        {
            self.notes.push(format!("Pattern: `{pattern}`."));
        }
    }

    pub fn add_default(&mut self, shape: &Shape, types: Types) {
        let Some(default) = default_of(shape, types) else { return };
        if self.keywords.get("enum").and_then(Value::as_array).is_none_or(|allowed| allowed.contains(&default)) {
            self.set("default", default);
        }
    }

    pub fn add_example(&mut self, shape: &Shape, types: Types) {
        let example = shape.all("example").next().unwrap_or(&shape.get("examples")[0]);
        let is_telling = |text: &&str| !text.is_empty() && text.len() <= LONGEST_EXAMPLE && *text != "string";
        if types.has(Types::STRING)
            && !self.keywords.contains_key("enum")
            && let Some(example) = example.as_str().filter(is_telling)
        {
            self.notes.push(format!("Example: {}.", Value::from(example)));
        }
    }
}

/// Its default, if that is short and has the right type.
pub fn default_of(shape: &Shape, types: Types) -> Option<Value> {
    let fit = |types: Types, value: &Value| {
        let is_short = value.as_str().is_none_or(|text| text.len() <= LONGEST_DEFAULT);
        if is_short && !value.is_null() { types.fit(value) } else { None }
    };
    match shape.get("default") {
        Value::Array(items) if types.has(Types::ARRAY) && items.len() <= MAX_DEFAULT_ITEMS => {
            items.iter().map(|item| fit(Types::ANY, item)).collect()
        }
        default => fit(types, default),
    }
}
