//! Reads the body of an operation: its media type, and whether its fields become arguments.

use super::answers::outline;
use super::parameters::{Declared, TEXT_SCHEMA, read_encoding};
use super::paths::Entry;
use super::references::Document;
use super::schema::Subject;
use super::shape::Shape;
use super::text::is_true;
use super::types::Types;
use super::version::Version;
use crate::media_types::{MediaKind, is_sendable};
use crate::operation::{Encoding, Location};
use serde_json::Value;
use std::collections::BTreeMap;

/// A body with more fields is one argument, whose schema can be cut.
const MAX_FIELDS: usize = 200;
const JSON: &str = "application/json";
const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART: &str = "multipart/form-data";
const BYTES: &str = "application/octet-stream";

/// A body whose arguments have no names yet.
pub struct PlannedBody<'a> {
    pub media_type: String,
    pub is_required: bool,
    pub content: Content<'a>,
    pub encodings: BTreeMap<String, Encoding>,
}

pub enum Content<'a> {
    Whole(Subject<'a>),
    Fields(Vec<PlannedField<'a>>),
}

pub struct PlannedField<'a> {
    pub name: String,
    pub is_required: bool,
    pub subject: Subject<'a>,
}

/// One of the media types in which a body may be sent.
#[derive(Clone, Copy)]
struct Offer<'a> {
    media_type: &'a str,
    schema: &'a Value,
    encoding: &'a Value,
}

impl<'a> Offer<'a> {
    fn new(media_type: &'a str, schema: &'a Value) -> Self {
        Self { media_type, schema, encoding: &Value::Null }
    }
}

/// The error is a reason to leave the operation out.
pub fn plan_body<'a>(
    document: &Document<'a>,
    entry: &Entry<'a>,
    declared: &[Declared<'a>],
) -> Result<Option<PlannedBody<'a>>, String> {
    if let Some(request_body) = entry.operation.get("requestBody").filter(|body| body.is_object()) {
        return plan_request_body(document, request_body);
    }
    let consumes = entry.operation.get("consumes").unwrap_or(&document.root["consumes"]);
    let consumes: Vec<&str> = document.allowance.texts(consumes).collect();
    let form_fields: Vec<&Declared> = declared.iter().filter(|it| it.place == "formdata").collect();
    if !form_fields.is_empty() {
        return Ok(Some(plan_swagger_form(document, &form_fields, &consumes)));
    }
    let Some(body) = declared.iter().rfind(|parameter| parameter.place == "body") else { return Ok(None) };
    let offers = consumes.into_iter().map(|media_type| Offer::new(media_type, body.schema()));
    let offer = best_offer(document, offers).unwrap_or(Offer::new("*/*", body.schema()));
    plan_offer(document, offer, body.description, body.is_required()).map(Some)
}

fn plan_request_body<'a>(document: &Document<'a>, written: &'a Value) -> Result<Option<PlannedBody<'a>>, String> {
    let Ok(body) = document.resolve(written) else {
        // As a schema, the broken reference allows any value and says why.
        return plan_offer(document, Offer::new(JSON, written), None, false).map(Some);
    };
    let offers = document.allowance.members(&body["content"]).map(|(media_type, written)| {
        let media = document.resolve(written).unwrap_or(written);
        Offer { media_type, schema: &media["schema"], encoding: &media["encoding"] }
    });
    let without_media_type = body.get("schema").map(|schema| Offer::new(JSON, schema));
    let Some(offer) = best_offer(document, offers).or(without_media_type) else { return Ok(None) };
    let description = written.get("description").or(body.get("description"));
    plan_offer(document, offer, description, is_true(&body["required"])).map(Some)
}

fn best_offer<'a>(document: &Document<'a>, offers: impl Iterator<Item = Offer<'a>>) -> Option<Offer<'a>> {
    offers.filter(|offer| is_sendable(offer.media_type)).min_by_key(|offer| {
        let kind = MediaKind::of(offer.media_type);
        // Frameworks offer every type for every operation, but only one of them can carry a file.
        let carries_required_file = kind == MediaKind::Multipart && requires_file(document, offer);
        (lacks_field_names(document, offer), !carries_required_file, kind)
    })
}

/// Each part of a form needs a name, which only an object gives it. A string can be a whole URL-encoded form.
fn lacks_field_names<'a>(document: &Document<'a>, offer: &Offer<'a>) -> bool {
    let allows = |types: Types| Shape::of(document, &[offer.schema]).types().has(types);
    match MediaKind::of(offer.media_type) {
        MediaKind::Multipart => !allows(Types::OBJECT),
        MediaKind::Form => !allows(Types::OBJECT) && !allows(Types::STRING),
        _ => false,
    }
}

fn requires_file<'a>(document: &Document<'a>, offer: &Offer<'a>) -> bool {
    let shape = Shape::of(document, &[offer.schema]);
    let required = shape.required();
    file_fields(document, &shape, offer).iter().any(|name| required.contains(name))
}

fn plan_offer<'a>(
    document: &Document<'a>,
    offer: Offer<'a>,
    description: Option<&'a Value>,
    is_required: bool,
) -> Result<PlannedBody<'a>, String> {
    if lacks_field_names(document, &offer) {
        if MediaKind::of(offer.media_type) == MediaKind::Multipart && is_file(document, &[offer.schema], &Value::Null) {
            let subject = Subject { description, is_file: true, ..Subject::of(vec![offer.schema]) };
            return Ok(plan_unnamed_upload(subject, is_required));
        }
        return Err(format!("its body is {}, but its schema is not an object of fields", offer.media_type));
    }
    let shape = Shape::of(document, &[offer.schema]);
    let media_type = concrete_type(offer.media_type, &shape);
    let kind = MediaKind::of(media_type);
    let mut whole = Subject { description, ..Subject::of(vec![offer.schema]) };
    let mut encodings = BTreeMap::new();
    match kind {
        MediaKind::Form | MediaKind::Multipart => {
            if kind == MediaKind::Multipart {
                whole.file_fields = file_fields(document, &shape, &offer);
            }
            encodings = field_encodings(document, &offer, kind, &whole.file_fields);
        }
        MediaKind::Text if !shape.is_binary() => describe_text(document, &shape, media_type, &mut whole),
        MediaKind::Text | MediaKind::Binary => {
            // A body is one file, even if its schema is a list of bytes.
            let description = description.or(shape.all("description").next());
            whole = Subject { description, is_file: true, ..Subject::default() };
        }
        _ => {}
    }
    let has_fields = kind.is_json() || matches!(kind, MediaKind::Form | MediaKind::Multipart);
    let fields = if has_fields { known_fields(document, &shape, &whole.file_fields) } else { None };
    let content = fields.map_or(Content::Whole(whole), Content::Fields);
    Ok(PlannedBody { media_type: media_type.into(), is_required, content, encodings })
}

/// Generators describe an upload as a multipart body that is one file. Its part nearly always has the same name.
fn plan_unnamed_upload(mut subject: Subject, is_required: bool) -> PlannedBody {
    const USUAL_NAME: &str = "file";
    subject.notes.push(format!("The document gives this part no name, so it is sent as `{USUAL_NAME}`."));
    let encoding = Encoding { is_file: true, explode: true, ..Encoding::default() };
    PlannedBody {
        media_type: MULTIPART.into(),
        is_required,
        content: Content::Fields(vec![PlannedField { name: USUAL_NAME.into(), is_required, subject }]),
        encodings: BTreeMap::from([(USUAL_NAME.into(), encoding)]),
    }
}

fn concrete_type<'a>(media_type: &'a str, shape: &Shape) -> &'a str {
    match MediaKind::of(media_type) {
        MediaKind::Unspecified if shape.is_binary() => BYTES,
        MediaKind::Unspecified => JSON,
        _ if media_type == "text/*" => "text/plain",
        _ if media_type == "multipart/*" => MULTIPART,
        _ => media_type,
    }
}

/// The model writes a body such as XML itself, as one string.
fn describe_text<'a>(document: &Document<'a>, shape: &Shape, media_type: &str, whole: &mut Subject<'a>) {
    whole.notes.push(format!("The text of the body, as {media_type}."));
    if shape.types().is_only(Types::STRING) {
        return;
    }
    let fields = outline(document, whole.schemas[0]);
    if !fields.is_empty() {
        whole.notes.push(format!("It holds {fields}."));
    }
    whole.schemas = vec![&TEXT_SCHEMA];
}

/// The fields of an object, if arguments for them can say all that one argument for the object could.
fn known_fields<'a>(document: &Document<'a>, shape: &Shape<'_, 'a>, files: &[&str]) -> Option<Vec<PlannedField<'a>>> {
    let mut properties = shape.properties();
    let is_closed = shape.get("additionalProperties") == false;
    if !shape.types().is_only(Types::OBJECT)
        || !shape.choices.is_empty()
        || shape.has_unlisted_fields()
        || (properties.is_empty() && !is_closed)
    {
        return None;
    }
    let required = shape.required();
    for name in &required {
        properties.entry(name).or_default();
    }
    if properties.len() > MAX_FIELDS {
        return None;
    }
    properties.retain(|_, schemas| !Shape::of(document, schemas).is_read_only());
    let fields = properties.into_iter().map(|(name, schemas)| PlannedField {
        name: name.into(),
        is_required: required.contains(name),
        subject: Subject { is_file: files.contains(&name), ..Subject::of(schemas) },
    });
    Some(fields.collect())
}

/// The fields of a multipart body that are files or lists of files, in any of its forms.
fn file_fields<'a>(document: &Document<'a>, shape: &Shape<'_, 'a>, offer: &Offer) -> Vec<&'a str> {
    let branches = shape.choices.iter().flatten();
    let of_branches = branches.flat_map(|branch| Shape::of(document, &[branch]).properties());
    let properties = shape.properties().into_iter().chain(of_branches);
    let files = properties.filter(|(name, schemas)| is_file(document, schemas, &offer.encoding[*name]["contentType"]));
    files.map(|(name, _)| name).take(MAX_FIELDS).collect()
}

fn is_file<'a>(document: &Document<'a>, schemas: &[&'a Value], content_type: &Value) -> bool {
    let mut shape = Shape::of(document, schemas);
    if shape.types().is_only(Types::ARRAY) && !shape.is_binary() {
        shape = Shape::of(document, &shape.items());
    }
    let is_untyped = shape.types() == Types::ANY && shape.choices.is_empty() && shape.gap.is_none();
    let mut branches = shape.choices.iter().flatten();
    if shape.is_binary() || branches.any(|branch| Shape::of(document, &[branch]).is_binary()) {
        return true;
    }
    match document.allowance.text(content_type) {
        Some(content_type) => is_untyped && !MediaKind::of(content_type).is_json(),
        // From 3.1, a part with no type is raw bytes.
        None => is_untyped && document.version == Version::OpenApi31,
    }
}

fn field_encodings(document: &Document, offer: &Offer, kind: MediaKind, files: &[&str]) -> BTreeMap<String, Encoding> {
    let mut encodings = BTreeMap::new();
    for (name, written) in document.allowance.members(offer.encoding) {
        let mut encoding = read_encoding(document, written, Location::Query);
        let has_style = written.get("style").is_some() || written.get("explode").is_some();
        // Of a list of types, or a range, only the caller knows which one a part has.
        let is_one_type = |text: &&str| is_sendable(text) && !text.contains([',', '*']);
        if kind == MediaKind::Multipart || !has_style {
            encoding.media_type = written["contentType"].as_str().filter(is_one_type).map(String::from);
        }
        encodings.insert(name.to_owned(), encoding);
    }
    for name in files {
        let plain = read_encoding(document, &Value::Null, Location::Query);
        encodings.entry((*name).into()).or_insert(plain).is_file = true;
    }
    encodings
}

fn plan_swagger_form<'a>(document: &Document<'a>, declared: &[&Declared<'a>], consumes: &[&str]) -> PlannedBody<'a> {
    let mut fields = Vec::new();
    let mut encodings = BTreeMap::new();
    for field in declared {
        let is_file = is_file(document, &[field.schema()], &Value::Null);
        encodings.insert(field.name.clone(), Encoding { is_file, ..field.encoding(document, Location::Query) });
        let subject = Subject { is_file, ..field.subject() };
        fields.push(PlannedField { name: field.name.clone(), is_required: field.is_required(), subject });
    }
    let takes = |kind: MediaKind| consumes.iter().any(|media_type| MediaKind::of(media_type) == kind);
    let has_file = fields.iter().any(|field| field.subject.is_file);
    let is_multipart = has_file || (takes(MediaKind::Multipart) && !takes(MediaKind::Form));
    PlannedBody {
        media_type: if is_multipart { MULTIPART } else { FORM }.into(),
        is_required: fields.iter().any(|field| field.is_required),
        content: Content::Fields(fields),
        encodings,
    }
}
