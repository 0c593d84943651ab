//! Calls that outlive their requests. A task runs where it began, and a database shows it to every replica.

mod commands;
mod running;
mod service;
mod state;
mod table;

pub(super) use service::Tasks;
