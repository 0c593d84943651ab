//! Writes a `multipart/form-data` body.

use crate::file::File;
use std::hash::{BuildHasher, RandomState};

#[derive(Default)]
pub struct Multipart {
    parts: Vec<Part>,
}

struct Part {
    headers: String,
    bytes: Vec<u8>,
}

impl Multipart {
    pub fn field(&mut self, name: &str, text: &str) {
        self.parts.push(Part { headers: disposition(name), bytes: text.into() });
    }

    /// A field that is no file but has a type, such as JSON.
    pub fn typed_field(&mut self, name: &str, content_type: &str, bytes: impl Into<Vec<u8>>) {
        self.parts.push(Part { headers: disposition(name) + &type_line(content_type), bytes: bytes.into() });
    }

    /// Servers take a part for a file only if it has a file name, so one that has none gets its field's.
    pub fn file(&mut self, name: &str, file: File) {
        let file_name = escape(file.name.as_deref().unwrap_or(name));
        let type_line = type_line(file.content_type_or_default());
        let headers = format!("{}; filename=\"{file_name}\"{type_line}", disposition(name));
        self.parts.push(Part { headers, bytes: file.bytes });
    }

    /// Gives the `Content-Type` and the body.
    pub fn finish(self) -> (String, Vec<u8>) {
        // Nobody can foresee these 128 bits, so no part holds them.
        let random = RandomState::new();
        let boundary = format!("toolbay{:016x}{:016x}", random.hash_one(0), random.hash_one(1));
        let mut body = Vec::new();
        for part in self.parts {
            body.extend_from_slice(format!("--{boundary}\r\n{}\r\n\r\n", part.headers).as_bytes());
            body.reserve(part.bytes.len() + 2 * boundary.len());
            body.extend_from_slice(&part.bytes);
            body.extend_from_slice(b"\r\n");
        }
        body.extend_from_slice(format!("--{boundary}--\r\n").as_bytes());
        (format!("multipart/form-data; boundary={boundary}"), body)
    }
}

fn disposition(name: &str) -> String {
    format!("Content-Disposition: form-data; name=\"{}\"", escape(name))
}

fn type_line(content_type: &str) -> String {
    format!("\r\nContent-Type: {}", content_type.replace(char::is_control, " "))
}

/// Escapes a name as browsers do. A backslash is doubled too, or one at the end would swallow the closing quote.
fn escape(name: &str) -> String {
    name.replace('\\', "\\\\").replace('"', "%22").replace('\r', "%0D").replace('\n', "%0A")
}
