//! Tells text from other bodies.

use crate::charset;
use toolbay_sdk::http::Response;

/// How much of a body is searched for signs that it is binary.
const SAMPLE_BYTES: usize = 8192;
/// The control characters of text: whitespace, those of terminals and ISO 2022, and the one that parts JSON records.
const TEXT_CONTROLS: &[u8] = b"\t\n\x0c\r\x08\x1b\x0e\x0f\x1e";

/// The `Content-Type` in lower case, without its parameters. It is empty if the server names none.
pub fn media_type(response: &Response) -> String {
    let content_type = response.header("content-type").unwrap_or_default();
    content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase()
}

pub fn claims_text(media_type: &str) -> bool {
    media_type.starts_with("text/") || ["json", "xml"].iter().any(|end| media_type.ends_with(end))
}

/// The start of a body, by which its kind is judged.
pub fn sample(body: &[u8]) -> &[u8] {
    &body[..body.len().min(SAMPLE_BYTES)]
}

pub fn is_binary(response: &Response) -> bool {
    let start = sample(&response.body);
    if charset::is_utf_16(response) {
        // UTF-32 begins with the same mark.
        return start.chunks(2).any(|unit| unit == [0, 0]);
    }
    let is_control = |byte: &&u8| byte.is_ascii_control() && !TEXT_CONTROLS.contains(byte);
    let controls = start.iter().filter(is_control).count();
    // Text may have a stray control character. In compressed data about one byte in ten is one.
    if controls > 1 + start.len() / 50 {
        return true;
    }
    let media_type = media_type(response);
    let claims_binary =
        ["image/", "audio/", "video/", "font/", "application/pdf"].iter().any(|start| media_type.starts_with(start));
    // Servers call a TypeScript file a video, and a playlist audio.
    !claims_text(&media_type) && (start.contains(&0) || (claims_binary && str::from_utf8(&response.body).is_err()))
}
