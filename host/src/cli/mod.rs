//! The command line, which parses, prompts and prints. Data goes to stdout, and everything else to stderr.

mod add;
mod author;
mod call;
mod check;
mod commands;
mod connect;
mod data;
mod data_import;
mod data_part;
mod data_report;
mod entries;
mod grant;
mod grant_flags;
mod inspect;
mod interview;
mod key;
mod list;
mod log;
mod options;
mod package_review;
mod printed_lines;
mod prompt;
mod push;
mod recipe;
mod remove;
mod review;
mod rollback;
mod secret;
mod secret_flags;
mod serve;
mod tenant;
mod terminal;
mod tool_outline;
mod update;

pub use commands::main;
