//! Ends long work before the host would end the instance, and with it the loaded files and the connection.

use std::time::Duration;
use toolbay_sdk::Context;

/// This is enough to unwind a query and answer.
const TIME_TO_RETURN: Duration = Duration::from_millis(400);

/// Fails if the caller has gone, or the call is about to time out.
pub fn check() -> Result<(), String> {
    let context = Context::default();
    if context.is_cancelled() {
        return Err("The call was cancelled.".into());
    }
    if context.time_left() < TIME_TO_RETURN {
        return Err("The call was stopped, because it would have run past the plugin's limits.timeout. \
             Ask for less, and check that each join has a condition. The operator can raise the limit."
            .into());
    }
    Ok(())
}
