//! Serves the operations of an OpenAPI document as tools.

mod api;
mod archive;
mod operation;
