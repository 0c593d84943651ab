//! The functions in Rust that the layer calls, an area in each file.

mod call_context;
mod compression;
mod crypto;
mod disk;
mod fresh_values;
mod http;
mod loading;
mod package_files;
mod process;
mod segments;
mod storage;
mod table;
mod text;
mod time_zones;
mod url;

pub use fresh_values::forget_random_seed;
pub use table::load;
pub use text::Text;
