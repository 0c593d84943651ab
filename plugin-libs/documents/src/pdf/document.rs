//! Writes a PDF page by page, and says what of each could not be read.

use super::content::{Drawing, PageReader};
use super::layout::Layout;
use super::{annotations, line};
use crate::error::Error;
use crate::notation::UNKNOWN_CHARACTER;
use crate::output::Output;
use hayro_syntax::object::Dict;
use hayro_syntax::page::Page;
use hayro_syntax::{LoadPdfError, Pdf};

/// Pictures that cover less of a page than this are taken for logos and bullets.
const NOTABLE_PICTURE_SHARE: f64 = 0.03;

pub fn write(mut file: Vec<u8>, output: &mut Output) -> Result<(), Error> {
    if is_cut_short(&file) {
        return Err(Error::damaged("its end is missing"));
    }
    // The places that a PDF records are counted from its header.
    let header = file.iter().position(|byte| *byte == b'%').unwrap_or(0);
    file.drain(..header);
    let pdf = Pdf::new(file).map_err(|error| match error {
        LoadPdfError::Decryption(_) => Error::Encrypted,
        LoadPdfError::Invalid => Error::damaged("its pages cannot be found"),
    })?;
    let pages = pdf.pages();
    if pages.is_empty() {
        return Err(Error::damaged("it has no pages"));
    }
    for note in notes_on_document(&pdf) {
        output.line(&note)?;
    }
    let mut reader = PageReader::new();
    for (index, page) in pages.iter().enumerate() {
        if output.should_stop() {
            break;
        }
        output.gap()?;
        output.line(&format!("[Page {} of {}]", index + 1, pages.len()))?;
        write_page(page, &reader.read(page)?, output)?;
    }
    Ok(())
}

/// The parser would make a document of what is left, and it could lack pages or be an earlier version.
fn is_cut_short(file: &[u8]) -> bool {
    for start in (0..file.len()).rev() {
        let rest = &file[start..];
        if rest.starts_with(b"%%EOF") || rest.starts_with(b"startxref") {
            return false;
        }
        if rest.starts_with(b" 0 obj") {
            break;
        }
    }
    true
}

fn notes_on_document(pdf: &Pdf) -> Vec<String> {
    let catalog: Dict<'_> = pdf.xref().get(pdf.xref().root_id()).unwrap_or_default();
    let section = |name: &str| catalog.get::<Dict<'_>>(name).unwrap_or_default();
    let mut notes = Vec::new();
    let found = pdf.pages().len();
    if let Some(declared) = section("Pages").get::<usize>("Count")
        && declared > found
    {
        notes.push(format!("[This file is damaged: only {found} of its {declared} pages can be found.]"));
    }
    if section("AcroForm").contains_key("XFA") {
        notes.push("[This file also has an XFA form, which is not read.]".to_owned());
    }
    let attachments = section("Names").get::<Dict<'_>>("EmbeddedFiles");
    if attachments.is_some_and(|attachments| !attachments.is_empty()) {
        notes.push("[This file has attached files, which are not read.]".to_owned());
    }
    notes
}

fn write_page(page: &Page<'_>, drawing: &Drawing, output: &mut Output) -> Result<(), Error> {
    for note in notes_on_page(page, drawing) {
        output.line(&note)?;
    }
    let annotations = annotations::read(page, &drawing.glyphs);
    let mut layout = Layout::new(line::lines_of(&drawing.glyphs));
    for (text, area) in annotations.fields {
        layout.insert(text, area);
    }
    let text = layout.text();
    if !text.is_empty() {
        output.line(&text)?;
    }
    annotations.notes.iter().try_for_each(|note| output.line(note))
}

fn notes_on_page(page: &Page<'_>, drawing: &Drawing) -> Vec<String> {
    let (width, height) = page.base_dimensions();
    let has_pictures = drawing.picture_area > NOTABLE_PICTURE_SHARE * f64::from(width * height);
    let has_text = !drawing.glyphs.is_empty();
    let mut notes = Vec::new();
    if drawing.is_damaged {
        notes.push("[This page is damaged, so some of its text may be missing or wrong.]".to_owned());
    } else if !has_text && !has_pictures {
        notes.push("[This page has no text. It is empty, or only drawn.]".to_owned());
    }
    if has_pictures && has_text {
        notes.push("[This page has pictures, which are not read.]".to_owned());
    } else if has_pictures {
        notes.push("[This page has no text, only pictures. If it is a scan, it needs OCR to be read.]".to_owned());
    }
    if drawing.unknown_characters > 0 {
        notes.push(format!(
            "[The fonts do not name {} of this page's characters. Each is shown as {UNKNOWN_CHARACTER}.]",
            drawing.unknown_characters
        ));
    }
    if drawing.guessed_characters > 0 {
        notes.push(format!(
            "[{} of this page's characters are guessed from their codes, and may be wrong.]",
            drawing.guessed_characters
        ));
    }
    notes
}
