//! Moves a remote plugin to the version that its source holds now.

use super::candidate::{Candidate, ListingWithGrants, OfferWithoutGrants, StandIns, ToolsWithGrants};
use super::offer::Offer;
use super::progress::Progress;
use crate::config::{Config, ConfigSource, Draft, Lock, Pinned, ReplacedVersion};
use crate::source::npm::PackageSet;
use crate::source::openapi::ApiReport;
use crate::source::{Digest, Pin, Source};
use anyhow::{Context, bail, ensure};
use std::sync::Arc;

/// A plugin that is being updated. The steps are [`prepare`](Self::prepare), a person's consent to `review` if the
/// code is new, [`list_with_grants`](Self::list_with_grants) and [`install`](Self::install).
///
/// Dropping it leaves the plugin as it was.
pub struct PendingUpdate {
    config_source: ConfigSource,
    candidate: Candidate,
    /// Whether the config serves the plugin now. It does not if, for example, a signature has yet to be checked.
    is_served: bool,
    /// Whether it stands for a remote MCP server, of which nothing but its lists can change.
    is_server: bool,
    pub review: UpdateReview,
}

/// What a person should know before they accept the update.
pub struct UpdateReview {
    /// The digest of what the source holds now.
    pub digest: Digest,
    /// The npm packages that it is made of, if any.
    pub packages: Option<Arc<PackageSet>>,
    /// The API that it serves, if it is made of an OpenAPI document.
    pub api: Option<ApiReport>,
    pub offer: Offer,
    /// Why the offer has no tools, if the plugin could not list them without grants.
    pub listing_failure: Option<String>,
    /// The version that was accepted last.
    pub old_version: Option<Arc<Pin>>,
}

#[derive(Debug, PartialEq)]
pub enum Updated {
    AlreadyUpToDate,
    PinnedTo(Digest),
}

/// The plugins named in `wanted`, or all that have a remote source if it is empty.
pub fn select<'a>(config: &'a Config, wanted: &[String]) -> anyhow::Result<Vec<(&'a String, &'a Pinned)>> {
    for name in wanted {
        ensure!(
            config.pinned.contains_key(name),
            "no plugin named {name} comes from a URL or a registry, or is an npm package or an API; `toolbay list` has the names"
        );
    }
    Ok(config.pinned.iter().filter(|(name, _)| wanted.is_empty() || wanted.contains(name)).collect())
}

/// Whether the plugin was pinned while it could list no tools. Those that it lists now are withheld until an update.
pub fn awaits_first_tools(config_source: &ConfigSource, plugin: &str) -> bool {
    let Ok(config) = config_source.load() else { return false };
    let Some(Pinned { pin: Ok(pin), .. }) = config.pinned.get(plugin) else { return false };
    let is_dynamic = config.local.settings(plugin).is_some_and(|settings| settings.dynamic);
    pin.source.pins_tools() && pin.tools.is_empty() && !is_dynamic
}

impl UpdateReview {
    /// The offer to show, and to compare with what the plugin lists once it has its grants.
    pub fn offer_to_show(&self) -> Offer {
        match &self.old_version {
            Some(old) if self.listing_failure.is_some() => self.offer.with_lists_of(old),
            _ => self.offer.clone(),
        }
    }

    /// Code that was accepted before needs no consent again.
    pub fn has_new_code(&self) -> bool {
        self.old_version.as_ref().is_none_or(|old| old.digest != self.digest)
    }
}

impl PendingUpdate {
    /// Fetches what the source holds now. If that is new, it finds out what that offers while it has no grants.
    pub async fn prepare(
        config_source: &ConfigSource,
        name: &str,
        pinned: &Pinned,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        let source = Source::Remote(pinned.source.clone());
        let mut candidate = Candidate::fetch(config_source, name, &source, pinned.key.as_deref(), progress).await?;
        candidate.stand_ins = StandIns::of(&config_source.load()?, None, name);
        let digest = candidate.digest().context("a remote plugin has a digest")?.clone();

        let lock = Lock::read(&config_source.lock_file())?;
        let old_version = lock.find(name, &pinned.source).or(lock.find_of_any_source(name)).cloned();

        let OfferWithoutGrants { offer, listing_failure } = match &old_version {
            Some(old) if old.digest == digest => {
                OfferWithoutGrants { offer: Offer::recorded(old), listing_failure: None }
            }
            _ => candidate.offer_without_grants(progress).await?,
        };
        let review = UpdateReview {
            digest,
            packages: candidate.packages(),
            api: candidate.api(),
            offer,
            listing_failure,
            old_version,
        };
        Ok(Self {
            config_source: config_source.clone(),
            candidate,
            is_served: pinned.pin.is_ok(),
            is_server: source.is_server(),
            review,
        })
    }

    /// Runs the plugin with its grants, so call this only once the review has been accepted.
    ///
    /// It fails if a plugin that had tools would be left with none because it cannot list them.
    pub async fn list_with_grants(
        &self,
        tenant: Option<&str>,
        progress: &dyn Progress,
    ) -> anyhow::Result<ListingWithGrants> {
        let config = self.config_source.load()?;
        let listing = self.candidate.list_with_grants(config, tenant, &self.review.offer, progress).await?;
        let had_tools = self.review.old_version.as_ref().is_some_and(|old| !old.tools.is_empty());
        if let ToolsWithGrants::Unavailable(cause) = &listing.tools
            && had_tools
            && (self.review.offer.tools.is_empty() || self.is_server)
        {
            bail!("{cause}");
        }
        Ok(listing)
    }

    /// `accepted` is the last offer that the person agreed to.
    pub fn install(self, accepted: Offer) -> anyhow::Result<Updated> {
        // The same code in a new image is pinned again, since the registry may delete the old image.
        let is_as_recorded = self.review.old_version.as_ref().is_some_and(|old| {
            let is_from_same_place = old.image.as_ref() == self.candidate.image() && old.npm == self.review.packages;
            let has_same_api = old.openapi.as_ref() == self.review.api.as_ref().map(|report| &report.api);
            is_from_same_place && has_same_api && Offer::recorded(old) == accepted
        });
        // Lists that were recorded under other settings are of no use, so they are recorded again.
        let lists = self.candidate.lists_to_record(&accepted);
        let has_new_lists = lists.is_some() && self.review.old_version.as_ref().is_some_and(|old| old.lists != lists);
        if self.is_served && is_as_recorded && !has_new_lists && !self.review.has_new_code() {
            return Ok(Updated::AlreadyUpToDate);
        }
        self.candidate.install(accepted, Draft::open(&self.config_source)?, ReplacedVersion::Remember)?;
        Ok(Updated::PinnedTo(self.review.digest))
    }
}
