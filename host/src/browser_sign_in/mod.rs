//! What calls and the sign-in pages share, where users sign in through a browser and not at a terminal.
//!
//! A call whose user must sign in opens a link for a [`LinkPurpose`], and waits for it to close. The pages, which are
//! in `transport/http/pages`, close it. The two may be on different replicas.

mod address;
mod issuer_client;
mod link;
mod set_up;
mod user;

pub use address::{PAGES_PATH, PagesAddress};
pub use issuer_client::PendingProof;
pub use link::{LEAST_LINK_LIFE, LinkPurpose};
pub use set_up::{SignInPages, review_set_up};
pub use user::{Proof, User};
