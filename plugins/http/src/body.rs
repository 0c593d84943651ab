//! Makes a request's body of whichever argument gives it.

use crate::arguments::{Fields, FileArgument, plain_text};
use crate::head::set_default;
use toolbay_sdk::{Error, JsonText, Result};
use url::form_urlencoded;
use web_api::{File, Multipart, Request};

const JSON: &str = "application/json";

pub struct BodyArguments {
    pub json: Option<JsonText>,
    pub text: Option<String>,
    pub form: Option<Fields>,
    pub multipart: Option<Fields>,
    pub file: Option<FileArgument>,
}

impl BodyArguments {
    pub fn put_in(self, request: &mut Request) -> Result {
        match (self.json, self.text, self.form, self.multipart, self.file) {
            (None, None, None, None, None) => {}
            (Some(json), None, None, None, None) => {
                set_default(request, "content-type", JSON);
                request.body = json_body(json.as_str()).into();
            }
            (None, Some(text), None, None, None) => {
                set_default(request, "content-type", "text/plain; charset=utf-8");
                request.body = text.into();
            }
            (None, None, Some(form), None, None) => {
                set_default(request, "content-type", "application/x-www-form-urlencoded");
                let pairs = form.pairs("form")?;
                request.body = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish().into();
            }
            (None, None, None, Some(fields), None) => put_multipart(&fields, request)?,
            (None, None, None, None, Some(argument)) => {
                let file = File::read(&argument.0)?;
                set_default(request, "content-type", file.content_type_or_default());
                request.body = file.bytes;
            }
            _ => {
                return Err(Error::invalid_arguments(
                    "A request has one body, so give only one of json, text, form, multipart and file.",
                ));
            }
        }
        Ok(())
    }
}

/// Models often wrap an object or an array in a string, which no API would want.
fn json_body(json: &str) -> String {
    if let Ok(inner) = serde_json::from_str::<String>(json)
        && inner.trim_start().starts_with(['{', '['])
        && inner.parse::<JsonText>().is_ok()
    {
        return inner;
    }
    json.into()
}

fn put_multipart(fields: &Fields, request: &mut Request) -> Result {
    let mut multipart = Multipart::default();
    for (name, json) in fields.entries()? {
        if let Some(text) = plain_text(json) {
            multipart.field(&name, &text);
        } else if is_file(json) {
            multipart.file(&name, File::read(&serde_json::from_str(json)?)?);
        } else {
            multipart.typed_field(&name, JSON, json);
        }
    }
    let (mut content_type, body) = multipart.finish();
    // The caller may name another kind of multipart body, but cannot know the boundary.
    if let Some(index) = request.headers.iter().position(|(name, _)| name == "content-type") {
        let (_, given) = request.headers.remove(index);
        let is_kept = |part: &&str| !part.trim_start().to_ascii_lowercase().starts_with("boundary=");
        let without_boundary = given.split(';').filter(is_kept).collect::<Vec<_>>().join(";");
        content_type = content_type.replacen("multipart/form-data", &without_boundary, 1);
    }
    request.headers.push(("content-type".into(), content_type));
    request.body = body;
    Ok(())
}

/// An object is a file if it has only a file's keys. Any other is sent as JSON.
fn is_file(json: &str) -> bool {
    let schema = web_api::file_schema();
    let members = web_api::members_of(json).unwrap_or_default();
    !members.is_empty() && members.iter().all(|(key, _)| schema["properties"].get(key).is_some())
}
