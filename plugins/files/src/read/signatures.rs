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

/// Whether a text has a code with which ISO-2022-JP shifts to Japanese. Such a text is ASCII, so it passes for UTF-8.
pub fn seems_iso_2022_jp(text: &[u8]) -> bool {
    memchr::memchr_iter(0x1b, text).any(|escape| matches!(text[escape + 1..], [b'$', b'B' | b'@', ..]))
}

/// The type of a file that is known not to be text. Some signatures are plain letters, which a text could begin with.
pub fn binary_type(start: &[u8]) -> Option<&'static str> {
    if let Some(media_type) = images::media_type(start) {
        return Some(media_type);
    }
    let found = infer::get(start).filter(|found| found.matcher_type() != infer::MatcherType::Text)?;
    // These have registered names, which clients know better.
    Some(match found.mime_type() {
        "audio/x-wav" => "audio/wav",
        "audio/x-flac" => "audio/flac",
        "audio/x-aiff" => "audio/aiff",
        "audio/m4a" => "audio/mp4",
        // It only begins like one of these, or it would have been known above.
        other if images::MEDIA_TYPES.contains(&other) => return None,
        other => other,
    })
}
