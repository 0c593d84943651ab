//! Turns npm's tarballs, or a project's bundle, into the package that a plugin carries. It runs none of their code.

mod paths;
mod precompile;
mod project;
mod scan;
mod tool;
mod unpack;

pub use tool::{definition, run};
