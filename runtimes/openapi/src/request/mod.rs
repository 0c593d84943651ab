//! Turns a call of an operation into a request, and sends it.

mod arguments;
mod body;
mod call;
mod credentials;
mod data;
mod escape;
mod headers;
mod input_schema;
mod media_type;
mod overrides;
mod server;
mod shape;
mod style;
mod target;

pub use arguments::is_added_by_client;
pub use call::call;
pub use input_schema::input_schema;
