//! Finds the text fields of a `multipart/form-data` body.
//!
//! Services differ in what they make of an irregular body, and the value must not end up in another field for any of
//! them. So only the form that browsers and HTTP libraries write is understood.

use memchr::memmem;
use std::ops::Range;

const LINE_END: &[u8] = b"\r\n";
const MAX_BOUNDARY: usize = 70;

/// One part of a body.
pub(super) struct Part<'a> {
    /// The field's name. It is `None` for a file, and for a part with any header but that of its name and its type.
    pub name: Option<&'a str>,
    /// Its headers and its contents.
    pub whole: &'a [u8],
    /// Where its contents are in the body.
    pub contents: Range<usize>,
}

/// `parameters` are what follows the media type and its semicolon.
pub(super) fn boundary(parameters: &str) -> Option<String> {
    let written = parameters.trim().strip_prefix("boundary=")?;
    let boundary = written.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(written);
    let is_plain = boundary.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    if is_plain && (1..=MAX_BOUNDARY).contains(&boundary.len()) { Some(boundary.into()) } else { None }
}

/// It gives `None` unless each appearance of the boundary is a line of its own, and they enclose the whole body.
pub(super) fn parts<'a>(body: &'a [u8], boundary: &str) -> Option<Vec<Part<'a>>> {
    let delimiter = format!("--{boundary}");
    let mut delimiters = memmem::find_iter(body, &delimiter);
    if delimiters.next()? != 0 {
        return None;
    }
    let mut parts = Vec::new();
    let mut start = delimiter.len();
    for end in delimiters {
        let whole = body[start..end].strip_prefix(LINE_END)?.strip_suffix(LINE_END)?;
        let headers = &whole[..memmem::find(whole, b"\r\n\r\n")?];
        let contents_start = start + headers.len() + 3 * LINE_END.len();
        parts.push(Part { name: field_name(headers), whole, contents: contents_start..end - LINE_END.len() });
        start = end + delimiter.len();
    }
    if matches!(&body[start..], b"--" | b"--\r\n") { Some(parts) } else { None }
}

fn field_name(headers: &[u8]) -> Option<&str> {
    let mut lines = str::from_utf8(headers).ok()?.split("\r\n");
    let name = without_start(lines.next()?, "content-disposition: form-data; name=\"")?.strip_suffix('"')?;
    let is_text = |line: &str| without_start(line, "content-type: text/plain").is_some_and(|rest| !rest.contains('\n'));
    if lines.all(is_text) && !name.contains(['"', '\\']) { Some(name) } else { None }
}

fn without_start<'a>(line: &'a str, start: &str) -> Option<&'a str> {
    let (own_start, rest) = line.split_at_checked(start.len())?;
    if own_start.eq_ignore_ascii_case(start) { Some(rest) } else { None }
}
