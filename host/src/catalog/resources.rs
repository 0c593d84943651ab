//! What every tenant's plugins draw on.

use super::interner::Interner;
use super::listing::Listing;
use super::tenant_lists::TenantLists;
use crate::config::ConfigSource;
use crate::tenant::HostLimits;
use std::sync::Arc;
use toolbay_sandbox::Sandbox;
use toolbay_sandbox::network::Dialer;
use toolbay_sandbox::storage::Backend;

pub struct HostResources {
    pub(super) config_source: ConfigSource,
    pub(super) sandbox: Arc<Sandbox>,
    pub(super) dialer: Arc<Dialer>,
    pub(super) storage: Arc<dyn Backend>,
    pub(super) limits: HostLimits,
    pub(super) equal_listings: Interner<Listing>,
    pub(super) equal_lists: Interner<TenantLists>,
}

impl HostResources {
    pub fn new(
        config_source: ConfigSource,
        sandbox: Arc<Sandbox>,
        dialer: Arc<Dialer>,
        storage: Arc<dyn Backend>,
        limits: HostLimits,
    ) -> Self {
        let equal_listings = Interner::default();
        let equal_lists = Interner::default();
        Self { config_source, sandbox, dialer, storage, limits, equal_listings, equal_lists }
    }
}
