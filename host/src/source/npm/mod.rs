//! Makes a plugin of an npm package, and runs none of the package's code to do so.

mod spec;

pub use spec::{Location, NpmSource};
