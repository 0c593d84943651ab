//! Turns a response into a result that a model can take.

mod binary;
mod filter;
mod list;
mod narrowing;
mod outline;
mod part;
mod present;
mod save;
mod status;

pub use narrowing::{JQ_ARGUMENT, Narrowing, OFFSET_ARGUMENT, SAVE_ARGUMENT};
pub use present::{Answer, Presented};
