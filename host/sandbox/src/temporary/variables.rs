//! The environment variables that go with the temporary folder.

use crate::call_context::CallContext;

/// Where a guest sees it. It is not `/tmp`, or a file that a user asked to have saved there would vanish unnoticed.
pub(crate) const GUEST_PATH: &str = "/.tmp";

/// A variable that the operator has set is left as it is.
pub(crate) fn variables(call: &CallContext) -> Vec<(&'static str, &'static str)> {
    if !call.resources.has_temporary_folder {
        return Vec::new();
    }
    let grants = &call.terms.grants;
    let mut variables = vec![("TMPDIR", GUEST_PATH)];
    // Without this, Go would start relative paths in the temporary folder, where what is saved does not last.
    if grants.folders.is_empty() {
        variables.push(("PWD", "/"));
    }
    variables.retain(|(name, _)| grants.env.iter().all(|(granted, _)| granted != name));
    variables
}
