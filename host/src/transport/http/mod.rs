//! Streamable HTTP and HTTP+SSE, on one port.

mod auth;
mod connections;
mod exchange;
mod guard;
mod readiness;
mod routes;
mod serve;
mod site;
mod sse;
mod streamable;
mod tls;
mod tokens;
mod unread;

pub use serve::serve;
