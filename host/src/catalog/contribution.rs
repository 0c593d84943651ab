//! What each plugin adds to a tenant's lists, whether or not it has loaded.

use super::listing::Listing;
use super::loaded::LoadResult;
use super::plugin::Plugin;
use futures_util::future::join_all;
use std::sync::Arc;
use toolbay_sandbox::Subject;

/// How long a list waits for a plugin that is being fetched or compiled.
#[derive(Clone, Copy, PartialEq)]
pub enum Waiting {
    UntilLoaded,
    /// What is known of its tools stands in for them, and clients are told once it has loaded.
    Briefly,
}

/// What one plugin adds to the lists.
pub(super) enum Contribution {
    Loaded(LoadResult),
    /// A stateful plugin that has not been needed yet.
    Recalled(Arc<Listing>),
    StandIn(Option<Arc<Listing>>),
}

impl Contribution {
    pub async fn of(plugin: &Plugin, subject: Option<&Subject>, waiting: Waiting) -> Self {
        if let Some(recalled) = plugin.recalled_for(subject).await {
            return Self::Recalled(recalled.listing.clone());
        }
        tokio::select! {
            biased;
            loaded = plugin.loaded_for(subject) => Self::Loaded(loaded),
            listing = plugin.stand_in(), if waiting == Waiting::Briefly => Self::StandIn(listing),
        }
    }

    /// Every plugin's, in their order.
    pub async fn of_all(plugins: &[&Plugin], subject: Option<&Subject>, waiting: Waiting) -> Vec<Self> {
        let mut all = join_all(plugins.iter().map(|plugin| Self::of(plugin, subject, waiting))).await;
        // A plugin may have compiled while another was awaited. Its notice has then gone out ahead of these lists, so
        // nothing would correct its stand-in.
        for (plugin, contribution) in plugins.iter().zip(&mut all) {
            if contribution.is_stand_in() && plugin.is_compiled() {
                *contribution = Self::Loaded(plugin.loaded_for(subject).await);
            }
        }
        all
    }

    pub fn is_stand_in(&self) -> bool {
        matches!(self, Self::StandIn(_))
    }

    pub fn listing(&self) -> Option<&Listing> {
        match self {
            Self::Loaded(loaded) => Some(&loaded.as_ref().ok()?.listing),
            Self::Recalled(listing) => Some(listing),
            Self::StandIn(listing) => listing.as_deref(),
        }
    }
}
