//! Queries SQLite, PostgreSQL, and CSV, JSON Lines and Excel files with SQL.

#![deny(unsafe_code)]

mod parameters;
// mod postgres;
mod rows;
mod source;
mod value;
