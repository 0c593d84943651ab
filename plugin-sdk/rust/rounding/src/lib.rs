//! Reads a JSON number as a float, unless that would round it. The Rust SDK and the host share this rule.

mod excerpt;
mod float;

pub use excerpt::excerpt;
pub use float::{has_long_number, read_f32, read_f64};
