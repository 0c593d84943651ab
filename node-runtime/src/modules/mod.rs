//! Finds, compiles and loads JavaScript files, by Node's rules.

mod bytecode;
mod compiler;
mod es_loader;
mod links;
mod resolver;
mod source;
mod store;

pub use bytecode::evaluate_script;
pub use compiler::Compiler;
pub use es_loader::{EsLoader, import_now, without_names};
pub use links::{Format, Links, Mode, layer_entry, links_entry};
pub use resolver::{folder_of, resolve};
pub use source::{is_script, layer_sources, read_source};
pub use store::{bytecode_of, links_of, resolve_from_file};
