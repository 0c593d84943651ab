//! Reads an image, a sound or another binary file, in a form that a model can take.

use super::encodings::{self, Utf8Check};
use super::part::read_part;
use super::selection::Selection;
use super::signatures;
use super::text::Declared;
use crate::disk::{At, OpenFile};
use crate::reply::size_in_words;
use images::MAX_PIXELS_A_SIDE;
use result_budget::{Budget, SETTING, excerpt};
use std::io::BufRead;
use std::path::Path;
use toolbay_sdk::{Content, Document, Error, Output, Result};

/// In base64 this fits the host's default limit on a result. Model APIs take little more.
const DEFAULT_MEDIA_BYTES: u64 = 5 << 20;
const MEDIA_SETTING: &str = "MAX_MEDIA_BYTES";

pub fn read_media(path: &Path, budget: Budget) -> Result<Output> {
    let mut file = OpenFile::open(path).at(path)?;
    let size = file.size().at(path)?;
    let start = file.fill_buf().at(path)?;
    let image_type = images::media_type(start);
    if image_type.is_none() && has_text(start, path) {
        let part = read_part(path, Selection::WHOLE, Declared::Nothing, budget)?;
        return Ok(part.reply.with_notes(["This is no image or sound, so its text is given.".to_owned()]).into());
    }
    let found_type = signatures::binary_type(start).unwrap_or("a binary file of no known type");
    let described = format!("{} is {found_type} and has {}", path.display(), size_in_words(size));

    if image_type.is_some() || found_type.starts_with("audio/") {
        let limit = max_media_bytes()?;
        if size > limit {
            return Err(Error::new(format!(
                "{described}, and the limit is {}. Ask the user for a smaller copy.",
                size_in_words(limit)
            )));
        }
        let data = file.read_bytes(size).at(path)?;
        if image_type.is_none() {
            return Ok(Output::new([Content::audio(found_type, data)]));
        }
        refuse_unfit_image(&data, &described)?;
        return Ok(Output::new([Content::image(found_type, data)]));
    }
    if found_type.starts_with("image/") {
        return Err(Error::new(format!(
            "{described}. Models take only PNG, JPEG, GIF and WebP, so ask the user for a copy in one of those."
        )));
    }
    // A client shows any other file to its model as base64, which counts as text does.
    let base64_bytes = size.div_ceil(3) * 4;
    if base64_bytes > budget.bytes_left() as u64 {
        return Err(Error::new(format!(
            "{described}. It is no image, sound or document, and is too large to give as base64. \
             The user can allow that by setting this plugin's {SETTING} to {base64_bytes}."
        )));
    }
    let uri = url::Url::from_file_path(path).map_err(|()| "the path is not absolute")?;
    let blob = Document::blob(uri, file.read_bytes(size).at(path)?).mime_type("application/octet-stream");
    Ok(Output::new([Content::embedded(blob)]))
}

fn max_media_bytes() -> Result<u64> {
    let Ok(setting) = std::env::var(MEDIA_SETTING) else { return Ok(DEFAULT_MEDIA_BYTES) };
    setting.trim().parse().map_err(|_| {
        Error::new(format!("this plugin's {MEDIA_SETTING} is {:?}, and must be a whole number", excerpt(&setting)))
    })
}

fn refuse_unfit_image(data: &[u8], described: &str) -> Result {
    let Some(size) = images::size_if_whole(data) else {
        return Err(Error::new(format!("{described}, but it is cut short or damaged. Ask the user for another copy.")));
    };
    if size.width.max(size.height) > MAX_PIXELS_A_SIDE {
        return Err(Error::new(format!(
            "{described}. It is {} by {} pixels, and models take at most {MAX_PIXELS_A_SIDE} a side. \
             Ask the user for a smaller copy, or for one in several parts.",
            size.width, size.height
        )));
    }
    Ok(())
}

fn has_text(start: &[u8], path: &Path) -> bool {
    if signatures::is_document(start, path) || matches!(encodings::marked(start), Ok(Some(_))) {
        return true;
    }
    let mut check = Utf8Check::default();
    check.feed(start);
    !check.has_failed() && !start.contains(&0)
}
