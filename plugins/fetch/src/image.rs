//! Images, in the formats and sizes that models take.

use imagesize::ImageType;

const MAX_BYTES: usize = 1 << 20;
/// A model's service may reject a whole conversation for one image that is wider or higher.
const MAX_PIXELS_A_SIDE: usize = 8000;

/// The media type, judged by the bytes, since servers often name another.
pub fn media_type(body: &[u8]) -> Option<&'static str> {
    match imagesize::image_type(body).ok()? {
        ImageType::Png => Some("image/png"),
        ImageType::Jpeg => Some("image/jpeg"),
        ImageType::Gif => Some("image/gif"),
        ImageType::Webp => Some("image/webp"),
        _ => None,
    }
}

/// The error says why a model cannot be given this image.
pub fn check(image: &[u8]) -> Result<(), String> {
    let size = imagesize::blob_size(image).map_err(|_| "it is a damaged image")?;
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
