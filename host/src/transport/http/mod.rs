//! Streamable HTTP and HTTP+SSE, on one port.

mod anonymous;
mod auth;
mod claims;
mod connections;
mod exchange;
mod guard;
mod jwks;
mod metadata;
mod pages;
mod readiness;
mod routes;
mod serve;
mod site;
mod sse;
mod streamable;
mod tls;
mod token_kind;
mod tokens;
mod unread;

pub use serve::{check_config, serve};
