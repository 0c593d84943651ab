//! Whether this replica should be sent requests. `/readyz` and the metric `toolbay_ready` both ask here.
//!
//! A replica is not ready while it refuses every call, or while something that it needs has never worked. What has
//! worked and then goes down, such as the database, leaves it ready: all replicas would leave the balancer at once,
//! and take with them the calls that still work.

use super::site::Site;
use crate::store::DatabaseState;
use std::time::Duration;

/// A probe is usually given one second. What takes longer goes on, and the next probe sees its result.
const FIRST_USE_TIMEOUT: Duration = Duration::from_millis(400);

/// Why the replica is not ready, if it is not. Anyone may read the reason, so the details are only in the log.
pub(super) async fn reason_not_ready(site: &Site) -> Option<&'static str> {
    let app = &site.server.app;
    let config = site.config();
    if app.stopping.is_cancelled() {
        return Some("stopping");
    }
    if !app.observer.can_audit(&config.integrations) {
        return Some("the audit log cannot be written");
    }
    match app.store.state(FIRST_USE_TIMEOUT).await {
        DatabaseState::Usable => {}
        DatabaseState::NeverOpened => return Some("the database has not been reached, or cannot be opened"),
        DatabaseState::SchemaTooNew => return Some("a newer Toolbay has changed the database"),
    }
    let tenants = match &config.tenants {
        Some(tenants) if !tenants.rosters.is_empty() => tenants,
        None if config.http.setting_that_needs_tenants().is_none() => return None,
        _ => return Some("the config has no tenants"),
    };
    // A host that has keys of its own serves their holders without the issuer.
    if let Some(oauth) = &config.http.oauth
        && tenants.keys.is_empty()
        && !site.issuer.has_keys(oauth, FIRST_USE_TIMEOUT).await
    {
        return Some("the keys of the OAuth issuer have not been fetched");
    }
    None
}
