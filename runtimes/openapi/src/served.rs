//! Which operations the operator's settings let a caller use.

use crate::archive::Archive;
use crate::operation::{HEADINGS_KEY, Heading};
use result_budget::excerpt;
use toolbay_sdk::bindings::toolbay::plugin::operations;
use toolbay_sdk::{Error, Result};

const READ_ONLY: &str = "READ_ONLY";

/// Whether the operator allows only the operations that change nothing.
pub fn is_read_only() -> Result<bool> {
    let Some(setting) = std::env::var_os(READ_ONLY) else { return Ok(false) };
    let setting = setting.to_string_lossy();
    match setting.trim().to_ascii_lowercase().as_str() {
        "true" => Ok(true),
        "false" => Ok(false),
        _ => {
            Err(Error::new(format!("this plugin's {READ_ONLY} is {:?}, and must be true or false", excerpt(&setting))))
        }
    }
}

/// Fails if the operation changes something, and the operator allows only reading.
pub fn check_read_only(heading: &Heading) -> Result {
    if is_read_only()? && !heading.is_read_only() {
        let Heading { name, method, .. } = heading;
        return Err(Error::new(format!(
            "{name} uses {method}, and this plugin may only read. Only the user may change its {READ_ONLY} setting"
        )));
    }
    Ok(())
}

/// The operations that are served, in the document's order. Its cost grows with the document.
pub fn headings(archive: &Archive) -> Result<Vec<Heading>> {
    let mut headings: Vec<Heading> = archive.get(HEADINGS_KEY).unwrap_or_default();
    if is_read_only()? {
        headings.retain(Heading::is_read_only);
    }
    let names: Vec<String> = headings.iter().map(|heading| heading.name.clone()).collect();
    let mut served = Vec::new();
    for (heading, is_served) in headings.into_iter().zip(operations::are_served(&names)) {
        if is_served {
            served.push(heading);
        }
    }
    Ok(served)
}
