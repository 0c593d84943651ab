//! Puts the values of secrets where their placeholders stand in a request, and explains a placeholder that is
//! anywhere else.

mod body;
mod buffer;
mod fields;
mod findings;
mod head;
mod multipart;
mod placeholders;
mod reveal_hint;
mod watcher;

pub(crate) use body::UncheckedBody;
pub(crate) use buffer::Buffer;
pub(crate) use head::fill_head;
pub(crate) use reveal_hint::reveal_hints;
