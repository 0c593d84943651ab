//! Turns npm's tarballs into the package that a plugin carries. It runs none of their code.

mod paths;
mod precompile;
mod scan;
mod tool;
mod unpack;

pub use tool::{definition, run};
