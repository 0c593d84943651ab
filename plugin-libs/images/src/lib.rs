//! Tells whether a model can be given an image. Its service may reject a whole conversation for one that it cannot take.

pub use imagesize::ImageSize;
use imagesize::ImageType;
use std::fmt;

const MAX_BYTES: usize = 1 << 20;
pub const MAX_PIXELS_A_SIDE: usize = 8000;
pub const MEDIA_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];

/// Which of [`MEDIA_TYPES`] a file has, judged by its first bytes.
pub fn media_type(start: &[u8]) -> Option<&'static str> {
    let [png, jpeg, gif, webp] = MEDIA_TYPES;
    match imagesize::image_type(start).ok()? {
        ImageType::Png => Some(png),
        ImageType::Jpeg => Some(jpeg),
        // These two begin with plain letters, as a text could. But a text has no NUL.
        ImageType::Gif if start.contains(&0) => Some(gif),
        ImageType::Webp if start.contains(&0) => Some(webp),
        _ => None,
    }
}

/// Why a model cannot be given an image.
#[derive(Clone, Copy, Debug)]
pub enum Flaw {
    Damaged,
    TooLarge { bytes: usize, size: ImageSize },
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Damaged => f.write_str("it is a damaged image"),
            Self::TooLarge { bytes, size } => write!(
                f,
                "it is an image of {bytes} bytes and {} by {} pixels, and the limits are {} MiB and \
                 {MAX_PIXELS_A_SIDE} pixels a side",
                size.width,
                size.height,
                MAX_BYTES >> 20
            ),
        }
    }
}

/// Checks an image that came from the web.
pub fn check(image: &[u8]) -> Result<(), Flaw> {
    let size = size_if_whole(image).ok_or(Flaw::Damaged)?;
    if image.len() > MAX_BYTES || size.width.max(size.height) > MAX_PIXELS_A_SIDE {
        return Err(Flaw::TooLarge { bytes: image.len(), size });
    }
    Ok(())
}

/// The size in pixels, or `None` if the image is cut short or its structure is damaged. The pixels are not decoded.
pub fn size_if_whole(image: &[u8]) -> Option<ImageSize> {
    let end = match imagesize::image_type(image).ok()? {
        ImageType::Png => end_of_png(image)?,
        ImageType::Jpeg => end_of_jpeg(image)?,
        ImageType::Gif => end_of_gif(image)?,
        ImageType::Webp => (u32::from_le_bytes(bytes_at(image, 4)?) as usize).checked_add(8)?,
        _ => return None,
    };
    // More may follow the end, such as the film that a phone adds to a photo.
    if end > image.len() {
        return None;
    }
    imagesize::blob_size(image).ok().filter(|size| size.width > 0 && size.height > 0)
}

fn bytes_at<const COUNT: usize>(image: &[u8], position: usize) -> Option<[u8; COUNT]> {
    image.get(position..)?.first_chunk().copied()
}

/// After the signature come chunks. Each has a length, a name, its data and a checksum.
fn end_of_png(image: &[u8]) -> Option<usize> {
    let mut position = 8;
    let mut has_pixels = false;
    loop {
        let length = u32::from_be_bytes(bytes_at(image, position)?) as usize;
        let name = bytes_at(image, position + 4)?;
        position = (position + 12).checked_add(length)?;
        has_pixels |= name == *b"IDAT";
        if name == *b"IEND" {
            return has_pixels.then_some(position);
        }
    }
}

/// The segments before the pixels are stepped over, since a thumbnail in one of them has an end mark of its own.
fn end_of_jpeg(image: &[u8]) -> Option<usize> {
    const START_OF_PIXELS: u8 = 0xda;
    const END_MARK: [u8; 2] = [0xff, 0xd9];
    let mut position = 2;
    loop {
        let [0xff, kind, high, low] = bytes_at(image, position)? else { return None };
        position += 2 + usize::from(u16::from_be_bytes([high, low]));
        if kind == START_OF_PIXELS {
            let distance = memchr::memmem::find(image.get(position..)?, &END_MARK)?;
            return Some(position + distance + END_MARK.len());
        }
    }
}

/// After the header come extensions and frames. The data of each is in pieces that begin with their length.
fn end_of_gif(image: &[u8]) -> Option<usize> {
    let palette_bytes = |flags: u8| if flags & 0x80 == 0 { 0 } else { 6_usize << (flags & 7) };
    let mut position = 13 + palette_bytes(*image.get(10)?);
    let mut has_frame = false;
    loop {
        match image.get(position) {
            Some(b'!') => position += 2,
            Some(b',') => {
                has_frame = true;
                position += 11 + palette_bytes(*image.get(position + 9)?);
            }
            // Some programs leave out the last `;`.
            Some(b';') | None => return has_frame.then_some(position),
            Some(_) => return None,
        }
        loop {
            let length = usize::from(*image.get(position)?);
            position += 1 + length;
            if length == 0 {
                break;
            }
        }
    }
}
