//! What an operator does to a Toolbay: add, update and remove plugins, and manage grants, tenants, keys and data.
//!
//! Nothing here prints or prompts. Each operation returns what happened as a value, so any front end can use it.
//! An operation that needs a person's consent is a value with one method for each step, and it changes the config
//! only at its last step.

pub mod add;
mod add_edit;
mod add_service;
mod add_sign_in;
pub mod arguments;
pub mod candidate;
pub mod catalog_reader;
pub mod clients;
pub mod data;
pub mod export;
pub mod grants;
pub mod import;
pub mod keys;
pub mod known_packages;
pub mod login;
pub mod needs;
mod oauth_edit;
pub mod offer;
mod pins;
pub mod progress;
pub mod recipe_launch;
pub mod recipe_offer;
pub mod recipes;
pub mod remove;
pub mod revoke_warnings;
pub mod rollback;
pub mod secrets;
pub mod server_import;
pub mod service;
pub mod sign_ins;
pub mod source_hints;
pub mod sources;
mod start_advice;
pub mod stored;
pub mod survey;
pub mod tenants;
pub mod update;
pub mod variable_tokens;

#[cfg(test)]
mod tests;
