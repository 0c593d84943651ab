//! The shapes of MCP objects, as tables. One table both checks what a plugin wrote and fits it to
//! an older revision.
//!
//! Fields that no table names pass through, so that a plugin can use what a later revision adds.

use crate::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25};
use crate::json;
use serde_json::{Value, json};

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Uri,
    Base64,
    Timestamp,
    Flag,
    Count,
    Number,
    Fraction,
    Object,
    Word(&'static [&'static str]),
    List(&'static Shape),
    Record(&'static [Field]),
    /// A content block, whose `type` selects its record.
    Content,
    /// A resource's contents, either text or binary.
    Document,
}

pub struct Field {
    name: &'static str,
    shape: Shape,
    required: bool,
    since: Revision,
}

pub(crate) const fn required(name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: true, since: V2024_11_05 }
}

pub(crate) const fn optional(name: &'static str, shape: Shape) -> Field {
    since(V2024_11_05, name, shape)
}

const fn since(since: Revision, name: &'static str, shape: Shape) -> Field {
    Field { name, shape, required: false, since }
}

use Shape::{Base64, Content, Count, Document, Flag, Fraction, List, Object, Record, Text, Timestamp, Uri, Word};

pub(crate) const ROLE: Shape = Word(&["user", "assistant"]);
const META: Field = since(V2025_06_18, "_meta", Object);
const RESULT_META: Field = optional("_meta", Object);
const NAME: Field = required("name", Text);
const TITLE: Field = since(V2025_06_18, "title", Text);
const DESCRIPTION: Field = optional("description", Text);
const MIME_TYPE: Field = optional("mimeType", Text);
const ICON: Shape = Record(&[
    required("src", Uri),
    MIME_TYPE,
    optional("sizes", List(&Text)),
    optional("theme", Word(&["dark", "light"])),
]);
const ICONS: Field = since(V2025_11_25, "icons", List(&ICON));
const ANNOTATIONS: Field = optional(
    "annotations",
    Record(&[
        optional("audience", List(&ROLE)),
        optional("priority", Fraction),
        since(V2025_06_18, "lastModified", Timestamp),
    ]),
);
const HINTS: Shape = Record(&[
    optional("title", Text),
    optional("readOnlyHint", Flag),
    optional("destructiveHint", Flag),
    optional("idempotentHint", Flag),
    optional("openWorldHint", Flag),
]);

pub const TOOL: Shape = Record(&[
    NAME,
    TITLE,
    DESCRIPTION,
    required("inputSchema", Record(&[required("type", Word(&["object"]))])),
    since(V2025_06_18, "outputSchema", Object),
    since(V2025_03_26, "annotations", HINTS),
    ICONS,
    META,
]);
const PARAMETER: Shape = Record(&[NAME, TITLE, DESCRIPTION, optional("required", Flag)]);
pub const PROMPT: Shape = Record(&[NAME, TITLE, DESCRIPTION, optional("arguments", List(&PARAMETER)), ICONS, META]);
pub const RESOURCE: Shape = Record(&[
    required("uri", Uri),
    NAME,
    TITLE,
    DESCRIPTION,
    MIME_TYPE,
    optional("size", Count),
    ANNOTATIONS,
    ICONS,
    META,
]);
pub const TEMPLATE: Shape =
    Record(&[required("uriTemplate", Uri), NAME, TITLE, DESCRIPTION, MIME_TYPE, ANNOTATIONS, ICONS, META]);
pub const SKILL: Shape = Record(&[required("uri", Uri), required("frontmatter", Object)]);

pub const TOOL_RESULT: Shape = Record(&[required("content", List(&Content)), optional("isError", Flag), RESULT_META]);
const MESSAGE: Shape = Record(&[required("role", ROLE), required("content", Content)]);
pub const PROMPT_RESULT: Shape = Record(&[DESCRIPTION, required("messages", List(&MESSAGE)), RESULT_META]);
pub const RESOURCE_RESULT: Shape =
    Record(&[required("contents", List(&Document)), since(Revision::V2026_07_28, "ttlMs", Count), RESULT_META]);

fn content_record(block: &Value) -> Option<Shape> {
    const TEXT: Shape = Record(&[required("text", Text), ANNOTATIONS, META]);
    const MEDIA: Shape = Record(&[required("data", Base64), required("mimeType", Text), ANNOTATIONS, META]);
    const EMBEDDED: Shape = Record(&[required("resource", Document), ANNOTATIONS, META]);
    match json::field(block.as_object()?, "type")?.as_str()? {
        "text" => Some(TEXT),
        "image" | "audio" => Some(MEDIA),
        "resource" => Some(EMBEDDED),
        "resource_link" => Some(RESOURCE),
        _ => None,
    }
}

fn document_record(document: &Value) -> Shape {
    const TEXT: Shape = Record(&[required("uri", Uri), MIME_TYPE, required("text", Text), META]);
    const BLOB: Shape = Record(&[required("uri", Uri), MIME_TYPE, required("blob", Base64), META]);
    if document.get("blob").is_some() { BLOB } else { TEXT }
}

/// Says where a value departs from its shape.
#[derive(Debug, thiserror::Error)]
#[error("`{}` {problem}", path.trim_start_matches('.'))]
pub struct Mismatch {
    path: String,
    problem: String,
}

impl Mismatch {
    fn within(self, step: std::fmt::Arguments) -> Self {
        Self { path: format!("{step}{}", self.path), ..self }
    }
}

fn expect(holds: bool, what: impl std::fmt::Display) -> Result<(), Mismatch> {
    if holds { Ok(()) } else { Err(Mismatch { path: String::new(), problem: format!("must be {what}") }) }
}

impl Shape {
    /// Checks `value`, and drops optional fields that are `null`, which strict clients reject.
    pub fn check(self, value: &mut Value) -> Result<(), Mismatch> {
        match self {
            Text => expect(value.is_string(), "a string"),
            Uri => expect(value.as_str().is_some_and(has_scheme), "a URI with a scheme"),
            Base64 => expect(value.as_str().is_some_and(is_base64), "Base64"),
            Timestamp => {
                let time = value.as_str().and_then(|text| text.parse::<jiff::Timestamp>().ok());
                *value = json!(time.map(|time| time.to_string()));
                expect(time.is_some(), "a time such as 2026-01-02T03:04:05Z")
            }
            Flag => expect(value.is_boolean(), "true or false"),
            Count => expect(value.as_u64().is_some_and(|count| count < 1 << 53), "a whole number"),
            Shape::Number => expect(value.is_number(), "a number"),
            Fraction => expect(value.as_f64().is_some_and(|n| (0.0..=1.0).contains(&n)), "between 0 and 1"),
            Object => expect(value.is_object(), "an object"),
            Word(words) => {
                expect(value.as_str().is_some_and(|word| words.contains(&word)), format_args!("one of {words:?}"))
            }
            List(shape) => {
                expect(value.is_array(), "an array")?;
                let mut items = value.as_array_mut().into_iter().flatten().enumerate();
                items.try_for_each(|(index, item)| {
                    shape.check(item).map_err(|inner| inner.within(format_args!("[{index}]")))
                })
            }
            Record(fields) => {
                let Value::Object(object) = value else { return expect(false, "an object") };
                fields.iter().try_for_each(|field| {
                    let checked = match json::field_mut(object, field.name) {
                        None => expect(!field.required, "present"),
                        Some(Value::Null) if !field.required => {
                            object.shift_remove(field.name);
                            Ok(())
                        }
                        Some(value) => field.shape.check(value),
                    };
                    checked.map_err(|inner| inner.within(format_args!(".{}", field.name)))
                })
            }
            Content => match content_record(value) {
                Some(record) => record.check(value),
                None => expect(false, "a content block of type text, image, audio, resource or resource_link"),
            },
            Document => document_record(value).check(value),
        }
    }

    /// Rewrites a checked value so that it is valid in `revision`.
    pub(crate) fn fit(self, value: &mut Value, revision: Revision) {
        match (self, &mut *value) {
            (List(shape), Value::Array(items)) => items.iter_mut().for_each(|item| shape.fit(item, revision)),
            (Record(fields), Value::Object(object)) => {
                for field in fields {
                    if field.since > revision {
                        object.shift_remove(field.name);
                    } else if let Some(value) = json::field_mut(object, field.name) {
                        field.shape.fit(value, revision);
                    }
                }
            }
            (Content, _) => {
                if let Some(text) = stand_in(value, revision) {
                    *value = json!({"type": "text", "text": text});
                } else if let Some(record) = content_record(value) {
                    record.fit(value, revision);
                }
            }
            (Document, _) => document_record(value).fit(value, revision),
            _ => {}
        }
    }
}

/// Text to take the place of a content block that `revision` lacks.
fn stand_in(block: &Value, revision: Revision) -> Option<String> {
    let field = |name: &str| block[name].as_str().unwrap_or_default();
    match field("type") {
        "audio" if revision < V2025_03_26 => {
            Some(format!("[Audio of type {}, which this client cannot receive]", field("mimeType")))
        }
        "resource_link" if revision < V2025_06_18 => Some(format!("Resource {}: {}", field("name"), field("uri"))),
        _ => None,
    }
}

fn has_scheme(uri: &str) -> bool {
    uri.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    })
}

fn is_base64(text: &str) -> bool {
    let mut decoder = base64::read::DecoderReader::new(text.as_bytes(), &base64::prelude::BASE64_STANDARD);
    std::io::copy(&mut decoder, &mut std::io::sink()).is_ok()
}
