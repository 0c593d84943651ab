//! Writes the body of a request.

use super::data::Data;
use super::escape::Escape;
use super::media_type::{JSON, is_json, written_as};
use super::style::{self, Pair};
use crate::media_types::MediaKind;
use crate::operation::{Body, BodyArguments, Encoding, Style};
use toolbay_sdk::{Error, Result};
use web_api::{File, Multipart};

const MULTIPART_FORM: &str = "multipart/form-data";

pub struct WrittenBody {
    pub content_type: String,
    pub bytes: Vec<u8>,
}

pub fn write(body: &Body, value: &Data) -> Result<WrittenBody> {
    let mut content_type = body.media_type.clone();
    if let BodyArguments::Whole { argument, is_file: true } = &body.arguments {
        let file = read_file(argument, value)?;
        // A range, such as `image/*`, is no type that a body can have.
        if content_type.contains('*') {
            content_type = file.content_type_or_default().into();
        }
        return Ok(WrittenBody { content_type, bytes: file.bytes });
    }
    let text = match (MediaKind::of(&content_type), value) {
        (MediaKind::Multipart, Data::Object(fields)) => return multipart(body, fields),
        (MediaKind::Form, Data::Object(fields)) => form(body, fields),
        (MediaKind::Multipart, _) | (MediaKind::Form, Data::List(_)) => {
            return Err(Error::invalid_arguments(format!("the body is {content_type}, so it must be an object")));
        }
        _ => written_as(&content_type, value),
    };
    Ok(WrittenBody { content_type, bytes: text.into() })
}

fn form(body: &Body, fields: &[(String, Data)]) -> String {
    let mut pairs = Vec::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match body.encodings.get(name) {
            Some(encoding) => pairs.extend(styled_field(name, value, encoding, Escape::in_query(encoding))),
            // A list repeats its name, and an object is JSON.
            None => {
                for item in items_of(value) {
                    pairs.push((Escape::Reserved.apply(name), Escape::Reserved.apply(&item.to_text())));
                }
            }
        }
    }
    let entries: Vec<String> = pairs.iter().map(|(name, text)| format!("{name}={text}")).collect();
    entries.join("&")
}

fn multipart(body: &Body, fields: &[(String, Data)]) -> Result<WrittenBody> {
    let mut parts = Multipart::default();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match body.encodings.get(name) {
            Some(encoding) if encoding.is_file => add_files(&mut parts, name, value, encoding)?,
            Some(Encoding { media_type: Some(media_type), .. }) if is_json(media_type) => {
                parts.typed_field(name, media_type, value.to_json());
            }
            Some(Encoding { media_type: Some(media_type), .. }) => {
                add_items(&mut parts, name, value, Some(media_type));
            }
            Some(encoding) => {
                for (part_name, text) in styled_field(name, value, encoding, Escape::Nothing) {
                    parts.field(&part_name, &text);
                }
            }
            None => add_items(&mut parts, name, value, None),
        }
    }
    let (content_type, bytes) = parts.finish();
    // The document's type may be another, such as `multipart/related`.
    let declared_type = body.media_type.split(';').next().unwrap_or(MULTIPART_FORM);
    let content_type = content_type.replace(MULTIPART_FORM, declared_type);
    Ok(WrittenBody { content_type, bytes })
}

/// An empty list or object is an empty value, which is how Stripe is told to clear one.
fn styled_field(name: &str, value: &Data, encoding: &Encoding, escape: Escape) -> Vec<Pair> {
    let pairs = style::pairs(name, value, encoding, escape);
    if pairs.is_empty() && (encoding.style == Style::DeepObject || !encoding.explode) {
        return vec![(escape.apply(name), String::new())];
    }
    pairs
}

fn add_files(parts: &mut Multipart, name: &str, value: &Data, encoding: &Encoding) -> Result {
    for item in items_of(value) {
        let mut file = read_file(name, item)?;
        if file.content_type.is_none() {
            file.content_type.clone_from(&encoding.media_type);
        }
        parts.file(name, file);
    }
    Ok(())
}

fn add_items(parts: &mut Multipart, name: &str, value: &Data, declared_type: Option<&str>) {
    for item in items_of(value) {
        match declared_type {
            Some(content_type) => parts.typed_field(name, content_type, item.to_text()),
            None if item.is_compound() => parts.typed_field(name, JSON, item.to_json()),
            None => parts.field(name, &item.to_text()),
        }
    }
}

/// The items of a list, or any other value alone.
fn items_of(value: &Data) -> &[Data] {
    match value {
        Data::List(items) => items,
        _ => std::slice::from_ref(value),
    }
}

fn read_file(name: &str, value: &Data) -> Result<File> {
    File::read(&value.to_value()).map_err(|error| Error::new(format!("`{name}`: {error}")))
}
