//! Tells what a file is from its first bytes. Its name may be wrong.

use std::path::Path;

/// Whether it is a PDF, a `.docx` or an `.xlsx` file.
pub fn is_document(start: &[u8], path: &Path) -> bool {
    match documents::Kind::of(start) {
        None => false,
        Some(documents::Kind::Pdf) => true,
        // Only its end tells a document from another archive, so here the name must do.
        Some(documents::Kind::Zip | documents::Kind::OldOffice) => has_office_ending(path),
    }
}

pub fn has_office_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ending.eq_ignore_ascii_case("docx") || ending.eq_ignore_ascii_case("xlsx")
}

/// The type of an image in one of the four formats that model APIs take. They reject a whole conversation for another.
pub fn image_type(start: &[u8]) -> Option<&'static str> {
    match start {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1a, b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// The type of a file that is known not to be text. Some signatures are plain letters, which a text could begin with.
pub fn binary_type(start: &[u8]) -> Option<&'static str> {
    if let Some(image) = image_type(start) {
        return Some(image);
    }
    let found = infer::get(start).filter(|found| found.matcher_type() != infer::MatcherType::Text)?;
    // These have registered names, which clients know better.
    Some(match found.mime_type() {
        "audio/x-wav" => "audio/wav",
        "audio/x-flac" => "audio/flac",
        "audio/x-aiff" => "audio/aiff",
        "audio/m4a" => "audio/mp4",
        other => other,
    })
}
