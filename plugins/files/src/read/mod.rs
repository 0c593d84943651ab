//! Reading a file as text or as media.

pub mod encodings;
mod escaping;
mod lines;
mod media;
mod part;
mod selection;
mod several;
pub mod signatures;
mod text;

pub use escaping::escaped;
pub use media::read_media;
pub use part::read_part;
pub use selection::Selection;
pub use several::read_several;
pub use text::{Declared, Text};
