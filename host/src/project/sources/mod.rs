//! Which files a build depends on, and whether they have changed.
//!
//! A build is skipped only on this evidence, so the rules lean towards counting a file. `toolbay build` never skips.

mod mentions;
mod rules;
mod scanner;

pub use rules::is_of_editor;
pub use scanner::{Scanner, Sources};
