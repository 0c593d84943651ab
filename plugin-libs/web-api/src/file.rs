//! An argument that stands for a file to upload.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use result_budget::excerpt;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::Path;
use toolbay_sdk::{Error, Result, folders};

const MAX_FILE_BYTES: u64 = 32 << 20;
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// The schema of what [`File::read`] takes.
pub fn file_schema() -> Value {
    json!({
        "type": "object",
        "description": "A file. Give one of path, text and base64.",
        "properties": {
            "path": {"type": "string", "description": "In a granted folder."},
            "text": {"type": "string"},
            "base64": {"type": "string"},
            "filename": {"type": "string"},
            "content_type": {"type": "string"},
        },
    })
}

#[derive(Debug, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub name: Option<String>,
    /// The one that was given, or else the one that the name suggests.
    pub content_type: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with path, text or base64")]
struct Argument {
    path: Option<String>,
    text: Option<String>,
    base64: Option<String>,
    filename: Option<String>,
    content_type: Option<String>,
}

impl File {
    /// Takes what [`file_schema`] describes, or a string, which is the file's text.
    pub fn read(argument: &Value) -> Result<Self> {
        if let Value::String(text) = argument {
            return Ok(Self { bytes: text.as_bytes().into(), name: None, content_type: None });
        }
        let argument = Argument::deserialize(argument)
            .map_err(|error| Error::invalid_arguments(format!("This is no file: {}", excerpt(&error.to_string()))))?;
        let mut name = argument.filename;
        let bytes = match (argument.path, argument.text, argument.base64) {
            (Some(path), None, None) => {
                let path = folders::readable(path)?;
                if name.is_none() {
                    name = path.file_name().map(|name| name.to_string_lossy().into());
                }
                read_path(&path)?
            }
            (None, Some(text), None) => text.into_bytes(),
            (None, None, Some(encoded)) => decode(&encoded)?,
            _ => return Err(Error::invalid_arguments("A file needs exactly one of path, text and base64.")),
        };
        let suggested = name.as_ref().and_then(|name| mime_guess::from_path(name).first_raw());
        let content_type = argument.content_type.or(suggested.map(String::from));
        if content_type.as_ref().is_some_and(|given| given.contains(char::is_control)) {
            return Err(Error::invalid_arguments("A file's content_type cannot hold a control character."));
        }
        Ok(Self { bytes, name, content_type })
    }

    /// The type to send where nothing else names one.
    pub fn content_type_or_default(&self) -> &str {
        self.content_type.as_deref().unwrap_or("application/octet-stream")
    }
}

fn read_path(path: &Path) -> Result<Vec<u8>> {
    let failed = |why: &dyn std::fmt::Display| Error::new(format!("Cannot upload {}: {why}", path.display()));
    let metadata = path.metadata().map_err(|error| failed(&error))?;
    if !metadata.is_file() {
        return Err(failed(&"it is not a regular file"));
    }
    if metadata.len() > MAX_FILE_BYTES {
        return Err(failed(&format!("it has {} bytes, and the limit is {} MiB", metadata.len(), MAX_FILE_BYTES >> 20)));
    }
    std::fs::read(path).map_err(|error| failed(&error))
}

/// Takes either alphabet, with or without padding and line breaks.
fn decode(encoded: &str) -> Result<Vec<u8>> {
    let standard = encoded.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(|byte| match byte {
        b'-' => b'+',
        b'_' => b'/',
        other => other,
    });
    BASE64
        .decode(standard.collect::<Vec<_>>())
        .map_err(|error| Error::invalid_arguments(format!("A file's base64 is not valid: {error}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_is_taken_as_programs_write_it() {
        for encoded in ["+/8=", "+/8", "-_8", "+/\r\n8=\n"] {
            assert_eq!(File::read(&json!({"base64": encoded})).unwrap().bytes, [0xfb, 0xff], "{encoded}");
        }
    }

    #[test]
    fn a_name_suggests_a_type_unless_one_is_given() {
        let type_of = |argument| File::read(&argument).unwrap().content_type;
        assert_eq!(type_of(json!({"text": "", "filename": "a.PNG"})).unwrap(), "image/png");
        assert_eq!(type_of(json!({"text": "", "filename": "a.png", "content_type": "a/b"})).unwrap(), "a/b");
        assert_eq!(type_of(json!("text")), None);
    }

    #[test]
    fn an_unclear_argument_is_refused() {
        let unclear = [json!({}), json!({"text": "a", "base64": "YQ"}), json!({"text": "a", "name": "b"}), json!(1)];
        for argument in unclear {
            assert!(File::read(&argument).is_err(), "{argument}");
        }
    }
}
