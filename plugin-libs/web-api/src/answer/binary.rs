//! Presents a body that is not text.

use super::narrowing::{Narrowing, SAVE_ARGUMENT};
use super::save::{can_save, how_to_grant_a_folder, save};
use result_budget::excerpt;
use toolbay_sdk::http::Response;
use toolbay_sdk::{Content, Document};
use url::Position;

const MAX_BLOCK_BYTES: usize = 1 << 20;

pub struct Binary {
    pub block: Option<Content>,
    pub note: String,
    /// Whether the caller gets the body in no way at all.
    pub is_lost: bool,
}

/// Bytes that are not UTF-8 are text in another encoding only if the server says that they are text.
pub fn is_binary(response: &Response) -> bool {
    if images::media_type(&response.body).is_some() || response_body::is_binary(response) {
        return true;
    }
    let names_charset = response.header("content-type").is_some_and(|value| value.to_lowercase().contains("charset"));
    let is_called_text = names_charset || response_body::claims_text(&response_body::media_type(response));
    !is_called_text && !response_body::charset::is_utf_16(response) && str::from_utf8(&response.body).is_err()
}

pub fn present(response: Response, narrowing: &Narrowing) -> Binary {
    let image_type = images::media_type(&response.body);
    let mut media_type = image_type.map_or_else(|| response_body::media_type(&response), String::from);
    if media_type.is_empty() {
        media_type = "application/octet-stream".into();
    }
    let mut note = format!("The body is {} bytes of {}.", response.body.len(), excerpt(&media_type));
    let fits = response.body.len() <= MAX_BLOCK_BYTES;
    if image_type.is_some() {
        match images::check(&response.body) {
            Ok(()) => return Binary { block: Some(Content::image(media_type, response.body)), note, is_lost: false },
            Err(flaw) => note += &format!(" It is not shown, since {flaw}."),
        }
    } else if fits && media_type.starts_with("audio/") {
        return Binary { block: Some(Content::audio(media_type, response.body)), note, is_lost: false };
    }

    // A tool that only reads writes nothing unasked. The answer to a change cannot be asked for again.
    let saved = if narrowing.is_repeatable { None } else { save(&response) };
    match saved {
        Some(Ok(path)) => {
            note += &format!(" It is saved as {}", path.display());
            return Binary { block: None, note, is_lost: false };
        }
        Some(Err(why)) => note += &format!(" {why}"),
        None if can_save() => note += &format!(" To get it as a file, call again with {SAVE_ARGUMENT}=true."),
        None if fits => {}
        None => {
            note += &format!(
                " A result holds at most {} MiB, and such a body is saved only if this plugin has a folder to write \
                 in.\n{}\n",
                MAX_BLOCK_BYTES >> 20,
                how_to_grant_a_folder()
            );
        }
    }
    if !fits {
        return Binary { block: None, note, is_lost: true };
    }
    // Clients hand a resource that is called an image to the model, whose service would reject this one.
    if media_type.starts_with("image/") {
        media_type = "application/octet-stream".into();
    }
    let document = Document::blob(&response.url[..Position::AfterPath], response.body).mime_type(media_type);
    Binary { block: Some(Content::embedded(document)), note, is_lost: false }
}
