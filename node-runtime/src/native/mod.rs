//! The functions in Rust that the layer calls, an area in each file.

mod http;
mod loading;
mod process;
mod table;
mod text;
mod url;

pub use table::load;
