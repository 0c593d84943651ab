//! Takes one of a client's requests to the server, through as many rounds as the host runs it for.

mod calls;
mod errors;
mod questions;
mod round;
mod state;
mod task;

pub use calls::Calls;
pub use state::Request;
