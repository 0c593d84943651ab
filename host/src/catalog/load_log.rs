//! Tells the operator what came of loading a plugin.

use super::lister::Lister;
use super::listing::Listing;
use super::loaded::{LoadError, LoadedPlugin};
use super::slot::Slot;
use super::withheld::WITHHELD;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use toolbay_protocol::List;
use toolbay_sandbox::Subject;

fn tenant_of(lister: &Lister) -> Option<&str> {
    if lister.remedy.is_for_hosted_tenant() { Some(lister.tenant.name()) } else { None }
}

/// `served` is what stands in, if anything does.
pub(super) fn failure(
    lister: &Lister,
    slot: &Slot,
    error: &LoadError,
    served: Option<&LoadedPlugin>,
    retry_in: Option<Duration>,
) {
    let message = match served {
        None => "cannot load",
        Some(served) if slot.current.is(&served.binding.code) => {
            "cannot list again, so the last lists are still served"
        }
        Some(_) => "the new file is broken, so the old version is still served",
    };
    let plugin = &lister.name;
    let tenant = tenant_of(lister);
    let retry_in = retry_in.map(|delay| humantime::format_duration(delay).to_string());
    // A local call of one of its tools fails with this cause, so `toolbay call` need not log it as well.
    let is_told_to_callers = served.is_none() && tenant.is_none() && lister.settings.prefix;
    if is_told_to_callers {
        tracing::error!(plugin, tenant, file = ?slot.file.path, cause = error.cause, retry_in, "{message}");
    } else {
        tracing::error!(target: WITHHELD, plugin, tenant, file = ?slot.file.path, cause = error.cause, retry_in, "{message}");
    }
}

/// It is for a listing that differs from the one before.
pub(super) fn success(lister: &Lister, loaded: &LoadedPlugin, subject: Option<&Subject>) {
    let subject = subject.map(Subject::id);
    let plugin = &lister.name;
    let tenant = tenant_of(lister);
    if tenant.is_some() || subject.is_some() {
        tracing::debug!(plugin, tenant, "loaded");
    } else {
        let tools = loaded.listing.entries(List::Tools).len();
        tracing::info!(plugin, tools, digest = &loaded.binding.code.digest[..12], "loaded");
    }
    left_out(lister, &loaded.listing, loaded.problems());
}

/// Tenants with equal listings share one, and its problems need telling only once.
pub(super) fn left_out<'a>(lister: &Lister, listing: &Listing, problems: impl Iterator<Item = &'a String>) {
    if !listing.was_logged.swap(true, Relaxed) {
        for problem in problems {
            tracing::warn!(target: WITHHELD, plugin = lister.name, tenant = tenant_of(lister), problem, "left out");
        }
    }
}
