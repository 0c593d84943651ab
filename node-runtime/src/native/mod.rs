//! The functions in Rust that the layer calls, an area in each file.

mod compression;
mod crypto;
mod disk;
mod http;
mod loading;
mod package_files;
mod process;
mod segments;
mod table;
mod text;
mod time_zones;
mod url;

pub use table::load;
