//! Makes a plugin of an OpenAPI document, which only the runtime parses, in the sandbox.

mod install;
mod location;
mod pinned_api;
mod reader;
mod report;
mod schemes;

pub(super) use install::{fetch, rebuild};
pub use location::DocumentLocation;
pub use pinned_api::{PinnedApi, PinnedOperation};
pub use report::ApiReport;
pub use schemes::{OauthEndpoints, Scheme, SchemeKind};
