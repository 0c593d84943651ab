//! All that a document says of one value, gathered from its schema's references and `allOf`.

use super::references::{Document, reference_in};
use super::text::is_true;
use super::types::Types;
use super::version::Version;
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

const MAX_PARTS: usize = 100;
/// The keywords that only describe. They count beside a `$ref` in every version.
const ANNOTATIONS: [&str; 8] =
    ["description", "title", "default", "example", "deprecated", "readOnly", "nullable", "x-nullable"];
/// The keywords that lead to the schemas of other values, or to choices.
const STRUCTURE: [&str; 5] = ["properties", "additionalProperties", "items", "oneOf", "anyOf"];

/// The keywords of several schemas that all apply to one value.
pub struct Shape<'d, 'a> {
    document: &'d Document<'a>,
    /// Each keyword with its value. Those of a schema come before those of the schemas that it refers to.
    keywords: Vec<(&'a str, &'a Value)>,
    parts: Vec<&'a Value>,
    /// The branches of each `oneOf` or `anyOf` that leaves a real choice, without those that only allow null.
    pub choices: Vec<Vec<&'a Value>>,
    has_null_branch: bool,
    /// Why a part of it is not known.
    pub gap: Option<String>,
}

impl<'d, 'a> Shape<'d, 'a> {
    pub fn of(document: &'d Document<'a>, schemas: &[&'a Value]) -> Self {
        let mut shape = Self {
            document,
            keywords: Vec::new(),
            parts: Vec::new(),
            choices: Vec::new(),
            has_null_branch: false,
            gap: None,
        };
        // Where several schemas describe one property, the later ones refine the earlier.
        for schema in schemas.iter().rev() {
            shape.gather(schema);
        }
        // A branch often builds on the schema that offers it. Within the branch, that choice has been made.
        let is_part = |branch: &&'a Value| {
            let target = document.resolve(branch).unwrap_or(branch);
            shape.parts.iter().any(|part| std::ptr::eq(*part, target))
        };
        shape.choices.retain(|branches| !branches.iter().any(is_part));
        shape
    }

    fn gather(&mut self, schema: &'a Value) {
        if !self.document.allowance.pay(0) || self.parts.iter().any(|part| std::ptr::eq(*part, schema)) {
            return;
        }
        if self.parts.len() == MAX_PARTS {
            self.gap = Some(format!("it is made of more than {MAX_PARTS} schemas"));
            return;
        }
        self.parts.push(schema);
        let document = self.document;
        let only_describes = document.version != Version::OpenApi31 && reference_in(schema).is_some();
        let mut combined = Vec::new();
        for (keyword, value) in document.allowance.members(schema) {
            match keyword {
                _ if only_describes && !ANNOTATIONS.contains(&keyword) => continue,
                "allOf" => combined.extend(document.allowance.items(value)),
                "oneOf" | "anyOf" => combined.extend(self.add_choice(value)),
                _ => {}
            }
            self.keywords.push((keyword, value));
        }
        match document.follow(schema) {
            Some(Ok(target)) => self.gather(target),
            Some(Err(problem)) => self.gap = Some(problem),
            None => {}
        }
        for part in combined {
            self.gather(part);
        }
    }

    /// Returns the branch of a choice that has only one.
    fn add_choice(&mut self, list: &'a Value) -> Option<&'a Value> {
        let (nulls, branches): (Vec<_>, Vec<_>) =
            self.document.allowance.items(list).partition(|it| is_null_schema(it));
        self.has_null_branch |= !nulls.is_empty();
        if branches.len() < 2 {
            return branches.first().copied();
        }
        self.choices.push(branches);
        None
    }

    pub fn all(&self, keyword: &str) -> impl Iterator<Item = &'a Value> {
        self.keywords.iter().filter(move |(name, _)| *name == keyword).map(|(_, value)| *value)
    }

    /// The outermost value of a keyword, or null.
    pub fn get(&self, keyword: &str) -> &'a Value {
        self.all(keyword).next().unwrap_or(&Value::Null)
    }

    pub fn has(&self, keyword: &str) -> bool {
        self.all(keyword).next().is_some()
    }

    /// What tells it from any shape with another structure. A shape inside one with the same identity is a cycle.
    pub fn identity(&self) -> Vec<*const Value> {
        let structure = self.keywords.iter().filter(|(keyword, _)| STRUCTURE.contains(keyword));
        structure.map(|(_, value)| std::ptr::from_ref(*value)).collect()
    }

    pub fn is_read_only(&self) -> bool {
        is_true(self.get("readOnly"))
    }

    pub fn is_nullable(&self) -> bool {
        self.has_null_branch || self.all("nullable").chain(self.all("x-nullable")).any(is_true)
    }

    /// The types that it names, or else those that its keywords are for.
    pub fn types(&self) -> Types {
        let types = self.named_types().unwrap_or_else(|| self.implied_types());
        if self.is_nullable() { types.with(Types::NULL) } else { types }
    }

    fn named_types(&self) -> Option<Types> {
        let mut shared = Types::ANY;
        let mut each = Types::NONE;
        for keyword in self.all("type") {
            let mut types = self.document.allowance.texts(keyword).map(Types::named).reduce(Types::with)?;
            // YAML reads the name of this type as the value, unless it is in quotes.
            if self.document.allowance.items(keyword).any(Value::is_null) {
                types = types.with(Types::NULL);
            }
            shared = shared.shared_with(types);
            each = each.with(types);
        }
        // Parts that contradict each other were meant to override each other.
        match (shared, each) {
            (Types::ANY, _) => None,
            (Types::NONE | Types::NULL, _) => Some(each),
            _ => Some(shared),
        }
    }

    fn implied_types(&self) -> Types {
        let is_list = self.has("items") || self.has("prefixItems");
        if !is_list && let Some(types) = self.allowed_values().into_iter().map(Types::of).reduce(Types::with) {
            types
        } else if !self.choices.is_empty() && !self.has("properties") {
            Types::ANY
        } else if self.has("properties") || self.get("additionalProperties").is_object() {
            Types::OBJECT
        } else if is_list {
            Types::ARRAY
        } else {
            Types::ANY
        }
    }

    /// The values of its `const`, or of its shortest `enum`. It is empty if any value is allowed.
    pub fn allowed_values(&self) -> Vec<&'a Value> {
        if let Some(only) = self.all("const").next() {
            self.document.allowance.pay(only.as_str().map_or(0, str::len));
            return vec![only];
        }
        let lists = self.all("enum").map(|list| self.document.allowance.items(list).collect::<Vec<_>>());
        lists.min_by_key(Vec::len).unwrap_or_default()
    }

    /// The schemas of each property.
    pub fn properties(&self) -> IndexMap<&'a str, Vec<&'a Value>> {
        let mut properties: IndexMap<&str, Vec<&Value>> = IndexMap::new();
        for listed in self.all("properties") {
            // Some documents refer to a whole list of properties.
            let listed = self.document.resolve(listed).unwrap_or(&Value::Null);
            for (name, schema) in self.document.allowance.members(listed) {
                if schema != false {
                    properties.entry(name).or_default().push(schema);
                }
            }
        }
        properties
    }

    pub fn required(&self) -> IndexSet<&'a str> {
        let names = self.all("required").flat_map(|names| self.document.allowance.items(names));
        names.filter_map(Value::as_str).collect()
    }

    /// The schemas that each item of an array has. A tuple has none.
    pub fn items(&self) -> Vec<&'a Value> {
        if self.has("prefixItems") {
            return Vec::new();
        }
        self.all("items").filter(|items| items.is_object()).collect()
    }

    /// Whether the document says that an object has more fields than it lists, or leaves that unknown.
    pub fn has_unlisted_fields(&self) -> bool {
        let mut others = self.all("additionalProperties").chain(self.all("unevaluatedProperties"));
        others.any(|other| other.is_object() || is_true(other))
            || self.has("patternProperties")
            || self.has("discriminator")
            || self.has("then")
            || self.has("dependentSchemas")
            || self.gap.is_some()
    }

    /// Whether it stands for raw bytes.
    pub fn is_binary(&self) -> bool {
        let has_media_type = self.has("contentMediaType") && !self.has("contentEncoding") && !self.has("contentSchema");
        self.get("type") == "file" || self.get("format") == "binary" || self.get("format") == "file" || has_media_type
    }
}

fn is_null_schema(schema: &Value) -> bool {
    let is_null_type = schema.get("type").is_some_and(|name| name == "null" || name.is_null());
    is_null_type || schema["enum"].as_array().is_some_and(|values| matches!(values[..], [Value::Null]))
}
