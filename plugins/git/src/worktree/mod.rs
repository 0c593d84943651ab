//! The files on disk, and how they differ from the index.

pub mod cleaning;
mod disk;
mod ignore;
pub mod operation;
mod submodule;
pub mod unstaged;
pub mod untracked;
