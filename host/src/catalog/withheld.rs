//! The log's target for files and entries that are not served. Every command that does not print them logs it.

pub const WITHHELD: &str = "toolbay::withheld";
