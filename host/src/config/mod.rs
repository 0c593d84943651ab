//! The config: read from a file or from flags, checked once, and immutable from then on.

mod audit_claim;
mod claims;
mod config_source;
mod database_parameters;
mod database_url;
pub mod document;
mod draft;
mod endings;
mod file;
mod filter;
mod flag_grants;
mod grant_edit;
mod guard;
pub mod hosting;
mod keys;
mod load;
mod lock;
mod oauth;
mod oauth_edit;
mod overlap;
mod ownership;
pub mod parse_grant;
mod public_url;
mod resolved;
mod secret_edit;
mod secret_oauth;
mod settings;
mod template;
mod template_edit;
mod tenants;
pub mod toml_tables;
mod user_folders;
pub mod values;

#[cfg(test)]
mod draft_tests;

pub use config_source::ConfigSource;
pub use database_parameters::DatabaseParameters;
pub use draft::Draft;
pub use endings::with_endings_of;
pub use file::parse;
pub use filter::Filter;
pub use grant_edit::Sharing;
pub use keys::{Key, parse_time};
pub use lock::{Lock, Pinned, ReplacedVersion};
pub use oauth::{OAuth, Permissions};
pub use ownership::{OwnPath, name_of_folder};
pub use public_url::{ENDPOINTS, PublicUrl};
pub use resolved::{Config, Host, Http, Integrations};
pub use secret_oauth::{ClientSecret, OAuthAddress};
pub use settings::Settings;
pub use tenants::{Credential, HeldKey, Principal, Quota, Roster, TEMPLATE, Tenants};
pub use toolbay_sandbox::DEFAULT_TENANT;
pub use user_folders::UserFolders;
