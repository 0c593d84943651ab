//! Turns a response into what a model can take: text or an image.

use crate::html::{self, Navigation, Syntax};
use crate::status;
use crate::text::{Text, byte_offset};
use documents::{Enough, Kind};
use images::Flaw;
use response_body::{charset, is_binary, media_type, sample};
use result_budget::excerpt;
use toolbay_sdk::http::Response;
use toolbay_sdk::{Content, Error, JsonText, Result};

const MAX_TEXT_BYTES: usize = 10 << 20;
/// How much of an error's body is shown.
const ERROR_CHARACTERS: usize = 1500;

/// What to make of HTML.
#[derive(Clone, Copy)]
pub enum Form {
    Source,
    Markdown(Navigation),
}

pub enum Body {
    /// The preface is a line for text that was not converted, and is otherwise empty.
    Text {
        preface: String,
        text: Text,
    },
    Image(Content),
}

/// A status of 300 or more is an error, since a redirect that comes here leads nowhere. Of a document, only `enough` is read.
pub fn read(response: Response, form: Form, enough: Enough) -> Result<Body> {
    let url = excerpt(response.url.as_str()).into_owned();
    if response.status >= 300 {
        let explanation = explanation(&response);
        let status = status::describe(&response);
        return Err(Error::new(format!("Failed to fetch {url} - status code {status}{explanation}")));
    }
    let status_note = status::note(&response);
    let mut body = read_success(response, form, enough).map_err(|why| match &status_note {
        Some(note) => Error::new(format!("Cannot read {url}: {why}\n{note}")),
        None => Error::new(format!("Cannot read {url}: {why}")),
    })?;
    if let Body::Text { text, .. } = &mut body {
        text.notes.extend(status_note);
    }
    Ok(body)
}

fn read_success(response: Response, form: Form, enough: Enough) -> Result<Body, String> {
    if response.body.is_empty() {
        return Ok(Body::Text { preface: String::new(), text: Text { content: String::new(), notes: Vec::new() } });
    }
    if let Some(kind) = Kind::of(&response.body) {
        let document = documents::start_of_text(kind, response.body, enough).map_err(|error| error.to_string())?;
        return Ok(Body::Text { preface: String::new(), text: Text { content: document.text, notes: Vec::new() } });
    }
    if let Some(media_type) = images::media_type(&response.body) {
        if status::is_partial(&response) {
            return Err("the image is not whole".into());
        }
        images::check(&response.body).map_err(|flaw| match flaw {
            Flaw::Damaged => flaw.to_string(),
            Flaw::TooLarge { .. } => format!("{flaw}; look for a smaller version"),
        })?;
        return Ok(Body::Image(Content::image(media_type, response.body)));
    }
    let (preface, text) = read_text(&response, form)?;
    Ok(Body::Text { preface, text })
}

/// The start of what the server says about its error, on lines of its own. A body that is no text says nothing.
fn explanation(response: &Response) -> String {
    let Ok((_, text)) = read_text(response, Form::Markdown(Navigation::LeaveOut)) else { return String::new() };
    let said = text.content.trim();
    let (start, rest) = said.split_at(byte_offset(said, ERROR_CHARACTERS));
    if start.is_empty() {
        String::new()
    } else if rest.is_empty() {
        format!("\n\n{start}")
    } else {
        format!("\n\n{start}\n\n[The other {} characters of this error are left out.]", rest.chars().count())
    }
}

/// Gives the preface and the text.
fn read_text(response: &Response, form: Form) -> Result<(String, Text), String> {
    let content_type = response.header("content-type").unwrap_or_default();
    let media_type = media_type(response);
    if is_binary(response) {
        let kind = if media_type.is_empty() { "an unknown type".into() } else { excerpt(&media_type) };
        return Err(format!(
            "it is not text, a document or an image that can be read: it has {} bytes of {kind}",
            response.body.len()
        ));
    }
    if response.body.len() > MAX_TEXT_BYTES {
        return Err(format!("it is larger than {} MiB, the limit for a page or other text", MAX_TEXT_BYTES >> 20));
    }
    let is_html = media_type.contains("html") || (media_type.is_empty() && looks_like_html(&response.body));
    let decoded = charset::decode(response, is_html)?;
    let source = Text { content: decoded.content, notes: decoded.notes };
    match form {
        Form::Markdown(navigation) if is_html && !is_json(&source.content) => {
            let syntax = if media_type.contains("xhtml") { Syntax::Xhtml } else { Syntax::Html };
            let mut text = html::to_markdown(&source.content, syntax, &response.url, navigation)
                .map_err(|why| format!("{why}; fetch with raw=true to get its HTML"))?;
            text.notes.extend(source.notes);
            Ok((String::new(), text))
        }
        _ => {
            let content_type = if content_type.is_empty() { "(not given)".into() } else { excerpt(content_type) };
            let preface =
                format!("Content type {content_type} cannot be simplified to markdown, but here is the raw content:\n");
            Ok((preface, source))
        }
    }
}

fn looks_like_html(body: &[u8]) -> bool {
    let start = String::from_utf8_lossy(sample(body)).to_ascii_lowercase();
    start.contains("<html") || start.contains("<!doctype html")
}

/// PHP and others call whatever they send HTML, unless they are told otherwise.
fn is_json(text: &str) -> bool {
    text.trim_start().starts_with(['{', '[']) && text.parse::<JsonText>().is_ok()
}
