//! Which folders may be granted, how they are opened safely, and how much a tenant may keep in them.

mod folder;
mod guard;
mod ledger;
mod measure;
mod open_files;
mod quota;
mod quotas;
mod removal;
mod reserve;
mod shared_space;
mod template;
pub(crate) mod temporary_root;
mod writing;

#[cfg(test)]
mod ledger_tests;

pub use folder::Folder;
pub use guard::{Guard, Protected, real_parts, real_path};
pub use ledger::DiskTerms;
pub(crate) use ledger::{DiskError, EntryKind, Ledger, Replacement};
pub use measure::{FolderSize, measure_folder};
pub(crate) use open_files::is_same_file;
pub(crate) use quota::DiskQuota;
pub(crate) use quotas::DiskQuotas;
pub use reserve::disk_has_room;
pub use template::{Part, Template};
pub(crate) use writing::{append, write_at};
