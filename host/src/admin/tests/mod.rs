//! Tests of the operations, each in a home folder of its own and with no terminal.

mod access;
mod fixtures;
mod plugins;
mod recipes;
