//! Images, in the formats and sizes that models take.

pub use documents::image::media_type;
use documents::image::{MAX_PIXELS_A_SIDE, size_if_whole};

const MAX_BYTES: usize = 1 << 20;

/// The error says why a model cannot be given this image.
pub fn check(image: &[u8]) -> Result<(), String> {
    let size = size_if_whole(image).ok_or("it is a damaged image")?;
    if image.len() <= MAX_BYTES && size.width.max(size.height) <= MAX_PIXELS_A_SIDE {
        return Ok(());
    }
    Err(format!(
        "it is an image of {} bytes and {} by {} pixels, and the limits are {} MiB and {MAX_PIXELS_A_SIDE} pixels a side; \
         look for a smaller version",
        image.len(),
        size.width,
        size.height,
        MAX_BYTES >> 20
    ))
}
