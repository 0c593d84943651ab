//! Turns a call of an operation into a request, and sends it.

mod call;

pub use call::call;
