//! The config: read from a file or from flags, checked once, and immutable from then on.

mod config_source;
mod database_parameters;
mod database_url;
mod document;
mod draft;
mod endings;
mod file;
mod flag_grants;
mod grant_edit;
mod guard;
pub mod hosting;
mod load;
mod lock;
pub mod parse_grant;
mod resolved;
mod settings;
mod tenants;
pub mod toml_tables;
mod user_folders;
pub mod values;

#[cfg(test)]
mod draft_tests;

pub use config_source::ConfigSource;
pub use database_parameters::DatabaseParameters;
pub use draft::Draft;
pub use file::parse;
pub use hosting::OAuth;
pub use lock::{Lock, Pinned, ReplacedVersion};
pub use resolved::{Config, Host, Http, Integrations};
pub use settings::Settings;
pub use tenants::{Credential, Principal, Quota, Roster, TEMPLATE, Tenants};
pub use toolbay_sandbox::DEFAULT_TENANT;
pub use user_folders::UserFolders;
