//! The pages on which the users of a hosted Toolbay sign in to their plugins' providers.
//!
//! A browser first proves whose it is (`proof`), and is then shown a link's `consent` page or the user's `home` page.
//! Consent sends it to the provider, which sends it back to the `callback`. Cookies tie these steps to the one browser.

mod callback;
mod consent;
mod cookies;
mod form;
mod home;
mod page;
mod proof;
mod routes;
mod visit;

pub use routes::{has_path, serve};
