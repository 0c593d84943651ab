//! What the plugins that call an API share: credentials, bodies and answers.
//!
//! A tool first makes an `answer::Narrowing` of its arguments, so that a mistake in those stops it before anything is
//! sent. It then builds a `Request`, sends it, and presents the answer. Without the feature `requests`, the crate has
//! only [`credentials`] and [`how_to_grant`].

mod advice;
#[cfg(feature = "requests")]
pub mod answer;
pub mod credentials;
#[cfg(feature = "requests")]
mod file;
mod header_arguments;
#[cfg(feature = "requests")]
mod json;
#[cfg(feature = "requests")]
mod method;
#[cfg(feature = "requests")]
mod multipart;
#[cfg(feature = "requests")]
mod request;

pub use advice::how_to_grant;
pub use header_arguments::is_header_name;
#[cfg(feature = "requests")]
pub use {
    file::{File, file_schema},
    json::{compact, items_of, members_of},
    method::is_reading,
    multipart::Multipart,
    request::Request,
};
