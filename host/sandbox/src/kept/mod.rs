//! Instances that are kept from one call to the next, for stateful plugins.

mod call;
mod live;
mod slot;

pub use call::KeptCall;
pub use slot::InstanceSlot;
