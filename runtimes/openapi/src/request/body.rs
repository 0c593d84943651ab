//! Writes the body of a request.

use super::data::Data;
use super::escape::Escape;
use super::media_type::{Format, JSON, first_concrete, written_as};
use super::style::{self, Pair};
use crate::operation::{Body, BodyArguments, Encoding, Style};
use toolbay_sdk::{Error, Result};
use web_api::{File, Multipart};

const FORM: &str = "application/x-www-form-urlencoded";
const MULTIPART_FORM: &str = "multipart/form-data";

pub struct WrittenBody {
    pub content_type: String,
    pub bytes: Vec<u8>,
}

pub fn write(body: &Body, value: Data) -> Result<WrittenBody> {
    let declared_type = first_concrete(&body.media_type);
    if let BodyArguments::Whole { argument, is_file: true } = &body.arguments {
        let file = read_file(argument, &value)?;
        let content_type = declared_type.unwrap_or(file.content_type_or_default()).into();
        return Ok(WrittenBody { content_type, bytes: file.bytes });
    }
    let (usual_type, text) = match (Format::of(&body.media_type), &value) {
        (Format::Multipart, Data::Object(fields)) => return multipart(body, fields),
        (Format::Form, Data::Object(fields)) => (FORM, form(body, fields)),
        (Format::Json | Format::JsonLines, _) => (JSON, written_as(&body.media_type, &value)),
        (Format::Form | Format::Other, Data::Text(text)) => ("text/plain", text.clone()),
        (Format::Other, _) if !value.is_compound() || declared_type.is_none() => (JSON, value.to_json()),
        (format, _) => {
            let wanted = if format == Format::Other { "a string" } else { "an object" };
            return Err(Error::invalid_arguments(format!("the body is {}, so it must be {wanted}", body.media_type)));
        }
    };
    Ok(WrittenBody { content_type: declared_type.unwrap_or(usual_type).into(), bytes: text.into() })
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
            Some(Encoding { media_type: Some(media_type), .. }) if Format::of(media_type) == Format::Json => {
                parts.typed_field(name, first_concrete(media_type).unwrap_or(JSON), value.to_json());
            }
            Some(Encoding { media_type: Some(media_type), .. }) => {
                add_items(&mut parts, name, value, first_concrete(media_type));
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
    let declared_type = first_concrete(&body.media_type).and_then(|media_type| media_type.split(';').next());
    let content_type = content_type.replace(MULTIPART_FORM, declared_type.unwrap_or(MULTIPART_FORM));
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
    let declared_type = encoding.media_type.as_deref().and_then(first_concrete);
    for item in items_of(value) {
        let mut file = read_file(name, item)?;
        if file.content_type.is_none() {
            file.content_type = declared_type.map(String::from);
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
