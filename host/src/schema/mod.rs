//! Compiles a plugin's JSON Schemas, and checks values against them within bounds of time, stack and memory.
//!
//! The validator is native code, outside the sandbox. A few lines of `$ref`, or a pattern that backtracks, can make it
//! run for ever, and its explanation of a small value can fill the memory. So it runs on a `prepare`d copy of the
//! schema, which passes `checkpoints`, and it reads the value through a view that is `metered`.

mod checkpoints;
mod compiled;
mod explain;
mod input;
mod loosen;
mod mend;
mod metered;
mod prepare;
mod references;
mod size;
mod unknown;

pub use compiled::{Schema, SchemaCompiler};
pub use input::InputSchema;
pub use mend::size_of_json_in_strings;
pub use references::lost_reference;
