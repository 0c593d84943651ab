//! Placeholder: the `search` branch replaces this file.

use crate::archive::Archive;
use crate::operation::Heading;
use toolbay_sdk::{Output, Result, Value};

pub const TOOL_NAMES: [&str; 0] = [];

pub fn tools(_archive: &Archive, _served: &[Heading]) -> Result<Vec<Value>> {
    Err("not merged yet".into())
}

pub fn call(_archive: &Archive, _name: &str, _arguments: &str) -> Result<Output> {
    Err("not merged yet".into())
}
