//! The environment variables that a guest gets.

use crate::call_context::CallContext;
use crate::temporary;

/// All but the advice on grants, which is the only one that depends on how the call was made.
pub(crate) fn of(call: &CallContext) -> Vec<(String, String)> {
    let mut variables: Vec<_> = call.settings().chain(call.terms.local_variables()).collect();
    for (name, value) in temporary::variables(call) {
        variables.push((name.to_owned(), value.to_owned()));
    }
    variables
}
