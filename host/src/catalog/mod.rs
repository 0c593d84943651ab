//! Which plugins there are, and what each tenant sees of them.
//!
//! A `Snapshot` names the config and a `Slot` of compiled code for each file. Each tenant gets its `View` of a
//! snapshot on first use, with a [`Plugin`] that binds each slot to its grants. A plugin becomes a `LoadedPlugin`
//! once it has listed what it offers.

mod backoff;
mod build_gate;
mod contribution;
mod fallbacks;
mod instance_lists;
pub mod instructions;
mod interner;
pub mod json;
mod known_file;
mod last_good;
mod lenience;
mod lineage;
mod list_records;
mod lister;
mod listing;
mod load_log;
mod loaded;
mod loader;
mod names;
mod operations;
mod plugin;
mod preparation;
mod raw_listing;
mod resources;
mod scan;
mod served_skills;
mod skill_lookup;
mod skill_sets;
mod slot;
mod snapshot;
mod tenant_lists;
mod tenants;
mod trial;
mod view;
mod watch;
mod withheld;

pub use build_gate::{BuildGate, WaitingRequests};
pub use contribution::Waiting;
pub use lister::ListsToPin;
pub use listing::{Listing, Tool};
pub use names::plugin_name;
pub use operations::{OPERATIONS_MARK, OperationsMark, ToolOperations, served_operation_name};
pub use plugin::Plugin;
pub use resources::HostResources;
pub use scan::{Stamp, config_stamp, plugin_files};
pub use tenants::Catalog;
pub use trial::FailedTrial;
pub use view::Route;
pub use watch::{FileWatch, watch};
pub use withheld::WITHHELD;
