//! Signing in to the services that plugins use, and keeping each user's OAuth tokens fresh.
//!
//! An [`Account`] is one user's place for one secret of one plugin. A sign-in goes: [`Provider::discover`], a flow
//! ([`CodeFlow`], [`DeviceFlow`] or [`with_client_credentials`]) that ends in a [`SignIn`], and [`SignIn::store`].
//! From then on the sandbox gets its tokens from [`SignIns`]. Nothing here prints, prompts or listens.

mod account;
mod challenge;
mod client;
mod code_flow;
mod device_flow;
mod issued_for;
mod metadata;
mod provider;
mod record;
mod refresh;
mod refusals;
mod registration;
mod resource;
mod service;
mod sign_out;
mod standing;
mod start;
mod status;
mod stored_token;
mod tenant_wording;
mod token_answer;
mod token_endpoint;
mod turns;
mod web;

pub use account::{Account, Connections, Stage};
pub use code_flow::CodeFlow;
pub use device_flow::DeviceFlow;
pub use provider::Provider;
pub use record::SignIn;
pub use refresh::finish_refreshes;
pub use registration::registered_port;
pub use resource::asks_for_sign_in;
pub use service::SignIns;
pub use sign_out::{Revocation, sign_out};
pub use standing::{Standing, keep_old_sign_in};
pub use start::with_client_credentials;
pub use status::{Reason, Status, status};
