//! Fills in the fields of a query, a form or JSON, and leaves every other byte as it is.

use super::findings::{Escaping, Findings, MAX_NAME, Spot};
use super::{multipart, placeholders};
use crate::call_context::CallContext;
use crate::place::{Place, decode_key};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, HeaderMap};
use serde::de::IgnoredAny;

const MAX_DEPTH: usize = 100;
const FIELD_NAME: &str = "the name of a field";
pub(super) const OTHER_BODY: &str = "a body that is neither JSON nor a form";

/// A kind of body that has fields.
pub(super) enum Format {
    Json,
    Form,
    Multipart { boundary: String },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum PairsOf {
    Query,
    Form,
}

impl Format {
    /// Only the declared type counts, since a service stores whole what it does not take apart.
    pub fn declared_by(headers: &HeaderMap) -> Option<Self> {
        if headers.get_all(CONTENT_TYPE).iter().count() != 1 || headers.contains_key(CONTENT_ENCODING) {
            return None;
        }
        let content_type = headers.get(CONTENT_TYPE)?.to_str().ok()?;
        let (media_type, parameters) = content_type.split_once(';').unwrap_or((content_type, ""));
        let media_type = media_type.trim().to_ascii_lowercase();
        if media_type == "application/json" || media_type.ends_with("+json") {
            Some(Self::Json)
        } else if media_type == "application/x-www-form-urlencoded" {
            Some(Self::Form)
        } else if media_type == "multipart/form-data" {
            Some(Self::Multipart { boundary: multipart::boundary(parameters)? })
        } else {
            None
        }
    }
}

/// Gives the whole body with its granted fields filled in, or `None` if nothing in it changes.
pub(super) fn fill_body(
    call: &CallContext,
    findings: &mut Findings,
    body: &[u8],
    format: Option<&Format>,
) -> Option<Vec<u8>> {
    if !placeholders::is_in(body, &call.secrets) {
        return None;
    }
    // Some services go by the look of a body, and would find the value inside some other field of the JSON or XML.
    let looks_like_form = !matches!(body.trim_ascii_start().first(), Some(b'{' | b'[' | b'"' | b'<'));
    match format {
        Some(Format::Form) if looks_like_form => fill_pairs(call, findings, body, PairsOf::Form),
        Some(Format::Json) if serde_json::from_slice::<IgnoredAny>(body).is_ok() => fill_json(call, findings, body),
        Some(Format::Multipart { boundary }) => fill_multipart(call, findings, body, boundary),
        _ => {
            findings.note_all(call, body, OTHER_BODY);
            None
        }
    }
}

pub(super) fn fill_pairs(call: &CallContext, findings: &mut Findings, text: &[u8], kind: PairsOf) -> Option<Vec<u8>> {
    let mut rewritten = Rewritten::new(text);
    let mut next_pair = 0;
    for pair in text.split(|byte| *byte == b'&') {
        let pair_end = next_pair + pair.len();
        next_pair = pair_end + 1;
        if !placeholders::is_in(pair, &call.secrets) {
            continue;
        }
        let equals = pair.iter().position(|byte| *byte == b'=').unwrap_or(pair.len());
        let (key, value) = pair.split_at(equals);
        findings.note_all(call, key, FIELD_NAME);
        let key = decode_key(key).into_owned();
        let spot = match kind {
            _ if holds_another_pair(value) => Spot::Elsewhere("a field that has a bare semicolon"),
            PairsOf::Query => Spot::Place(Place::Query(key)),
            PairsOf::Form => Spot::Place(Place::Body(key)),
        };
        if let Some(filled) = findings.fill(call, value, &spot, Escaping::Url) {
            rewritten.replace(pair_end - value.len(), pair_end, &filled);
        }
    }
    rewritten.finish()
}

/// For some services a semicolon begins the next pair, as an ampersand does.
fn holds_another_pair(value: &[u8]) -> bool {
    value.iter().skip_while(|byte| **byte != b';').any(|byte| *byte == b'=')
}

fn fill_multipart(call: &CallContext, findings: &mut Findings, body: &[u8], boundary: &str) -> Option<Vec<u8>> {
    let Some(parts) = multipart::parts(body, boundary) else {
        findings.note_all(call, body, OTHER_BODY);
        return None;
    };
    let mut rewritten = Rewritten::new(body);
    for part in parts {
        // Nothing is escaped here, so text beside the placeholder could join with the value to make a boundary.
        let contents = &body[part.contents.clone()];
        let first = placeholders::find(contents, &call.secrets).next();
        let is_alone = first.is_some_and(|found| found.range.len() == contents.len());
        let (Some(name), true) = (part.name, is_alone) else {
            findings.note_all(call, part.whole, "a file, or a multipart field that has other text too");
            continue;
        };
        findings.note_all(call, name.as_bytes(), FIELD_NAME);
        let spot = Spot::Place(Place::Body(name.into()));
        let Some(filled) = findings.fill(call, contents, &spot, Escaping::LikePlaceholder) else { continue };
        if filled.starts_with(b"--") || filled.contains(&b'\n') {
            findings.fail("its secret has characters that cannot go into a multipart form".into());
        }
        rewritten.replace(part.contents.start, part.contents.end, &filled);
    }
    rewritten.finish()
}

/// One step on the way from the top of some JSON to a value.
enum Step<'a> {
    /// A member of an object, by its key with its quotes. Until the key has been read, it is `None`.
    Member(Option<&'a [u8]>),
    Item(usize),
}

/// `json` must be valid. A parser would not say at which bytes a string is, which is all that this needs to know.
fn fill_json(call: &CallContext, findings: &mut Findings, json: &[u8]) -> Option<Vec<u8>> {
    let mut rewritten = Rewritten::new(json);
    let mut path = Vec::new();
    let mut position = 0;
    while let Some(byte) = json.get(position) {
        let start = position;
        position += 1;
        match (byte, path.last_mut()) {
            (b'{', _) => path.push(Step::Member(None)),
            (b'[', _) => path.push(Step::Item(0)),
            (b'}' | b']', _) => drop(path.pop()),
            (b',', Some(Step::Member(key))) => *key = None,
            (b',', Some(Step::Item(index))) => *index += 1,
            (b'"', Some(Step::Member(key @ None))) => {
                position = end_of_string(json, position);
                *key = Some(&json[start..position]);
                findings.note_all(call, &json[start..position], FIELD_NAME);
            }
            (b'"', _) => {
                position = end_of_string(json, position);
                if let Some(filled) = fill_string(call, findings, &json[start..position], &path) {
                    rewritten.replace(start, position, filled.as_bytes());
                }
            }
            _ => {}
        }
        if path.len() > MAX_DEPTH {
            findings.note_all(call, json, "JSON that is nested too deeply");
            return None;
        }
    }
    rewritten.finish()
}

/// The position after the closing quote of the string whose contents begin at `position`.
fn end_of_string(json: &[u8], mut position: usize) -> usize {
    while json[position] != b'"' {
        position += if json[position] == b'\\' { 2 } else { 1 };
    }
    position + 1
}

/// The string is decoded and written again, so that no escape beside a placeholder can join with the value.
fn fill_string(call: &CallContext, findings: &mut Findings, literal: &[u8], path: &[Step]) -> Option<String> {
    if !placeholders::is_in(literal, &call.secrets) {
        return None;
    }
    let (Ok(text), Some(field)) = (serde_json::from_slice::<String>(literal), field_name(path)) else {
        findings.note_all(call, literal, "a field that no flag can name");
        return None;
    };
    let filled = findings.fill(call, text.as_bytes(), &Spot::Place(Place::Body(field)), Escaping::LikePlaceholder)?;
    Some(serde_json::Value::from(String::from_utf8_lossy(&filled)).to_string())
}

/// The path as `body:FIELD` spells it. A dot in a key is escaped, so that `{"a.b": 1}` cannot pass for `a.b`.
fn field_name(path: &[Step]) -> Option<String> {
    let mut names = Vec::new();
    let mut length = 0;
    for step in path {
        match step {
            Step::Member(key) => {
                let key = (*key)?;
                length += key.len();
                if length > MAX_NAME {
                    return None;
                }
                let key: String = serde_json::from_slice(key).ok()?;
                names.push(key.replace('\\', r"\\").replace('.', r"\."));
            }
            Step::Item(index) => names.push(index.to_string()),
        }
    }
    Some(names.join("."))
}

/// A text in which some ranges are replaced, from first to last.
struct Rewritten<'a> {
    original: &'a [u8],
    output: Vec<u8>,
    /// How much of the original `output` covers.
    position: usize,
}

impl<'a> Rewritten<'a> {
    fn new(original: &'a [u8]) -> Self {
        Self { original, output: Vec::new(), position: 0 }
    }

    fn replace(&mut self, start: usize, end: usize, replacement: &[u8]) {
        self.output.extend_from_slice(&self.original[self.position..start]);
        self.output.extend_from_slice(replacement);
        self.position = end;
    }

    /// It gives `None` if nothing was replaced.
    fn finish(mut self) -> Option<Vec<u8>> {
        if self.position == 0 {
            return None;
        }
        self.output.extend_from_slice(&self.original[self.position..]);
        Some(self.output)
    }
}
