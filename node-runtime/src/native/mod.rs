//! The functions in Rust that the layer calls, an area in each file.

mod loading;
mod process;
mod table;
mod text;

pub use table::load;
