//! Runs a project that was written with the TypeScript SDK. The contract's functions go straight to the SDK's own.

mod contract;
mod outcome;
mod preparation;
mod running;

pub use contract::Project;
pub use preparation::prepare_copy;
