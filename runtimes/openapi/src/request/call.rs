//! One call of an operation, from its arguments to its result.

use crate::archive::Archive;
use crate::operation::Operation;
use crate::served;
use toolbay_sdk::{Output, Result};

/// `arguments` is a JSON object, which need not have been checked.
pub fn call(_archive: &Archive, operation: &Operation, _arguments: &str) -> Result<Output> {
    served::check_read_only(&operation.heading)?;
    Err("not merged yet".into())
}
