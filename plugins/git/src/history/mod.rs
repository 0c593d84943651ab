//! Commits and trees, and the walks over them.

pub mod blame;
pub mod commit;
pub mod containment;
pub mod dates;
pub mod revision;
pub mod tree;
pub mod walk;
