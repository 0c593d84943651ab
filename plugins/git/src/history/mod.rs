//! Commits and trees, and the walks over them.

pub mod blame;
pub mod commit;
pub mod dates;
pub mod revision;
pub mod tree;
pub mod walk;
