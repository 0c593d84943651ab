//! Works out which hosts and secrets to offer an `openapi:` or `mcp:` plugin, as a recipe has them for an npm server.

mod credentials;
mod hosts;
mod moved_host;
mod naming;
mod setup;
mod stored_names;

pub use credentials::CredentialChoice;
pub use hosts::{BASE_URL, READ_ONLY, ServiceHosts, check_base_url};
pub use moved_host::advice_on_moved_host;
pub use naming::{name_of_api, name_of_host};
pub use setup::ServiceSetup;
pub use stored_names::{StoredNames, TOKEN, check_name_claims_no_secret, is_offered_to_service, secrets_of_only};
