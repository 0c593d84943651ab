//! Moves a remote plugin back to the version that was pinned before the present one.

use super::candidate::{Candidate, ListingWithGrants};
use super::catalog_reader::plugin_files;
use super::offer::Offer;
use super::progress::Progress;
use crate::config::{Config, ConfigSource, Draft, Lock, ReplacedVersion};
use crate::source::{Pin, Source, cosign};
use anyhow::{Context, bail, ensure};
use std::sync::Arc;

/// A plugin that is being rolled back. The steps are [`prepare`](Self::prepare), a person's consent to `review`,
/// [`list_with_grants`](Self::list_with_grants) and [`install`](Self::install).
///
/// Dropping it leaves the plugin as it was.
pub struct PendingRollback {
    config_source: ConfigSource,
    candidate: Candidate,
    pub review: RollbackReview,
}

/// What a person should know before they accept the rollback.
#[derive(PartialEq)]
pub struct RollbackReview {
    pub current: Arc<Pin>,
    pub earlier: Arc<Pin>,
}

impl RollbackReview {
    /// Whether the earlier version came from another URL or repository, and so may be a different plugin.
    pub fn takes_over_name(&self) -> bool {
        !self.earlier.source.is_version_of(&self.current.source)
    }
}

impl PendingRollback {
    /// Finds the earlier version, and fetches it if this machine does not have it. With `may_replace`, it may be
    /// from another URL or repository.
    pub async fn prepare(
        config_source: &ConfigSource,
        name: &str,
        may_replace: bool,
        progress: &dyn Progress,
    ) -> anyhow::Result<Self> {
        let review = find_versions(config_source, &config_source.load()?, name)?;
        let earlier = &review.earlier;
        ensure!(
            may_replace || !review.takes_over_name(),
            "the earlier {name} came from {}, and may be a different plugin; to give it the grants and data that \
             {name} has now, add --replace",
            earlier.source
        );
        let restored = Candidate::restore(config_source, earlier, progress).await;
        let candidate =
            restored.with_context(|| format!("this machine does not have the earlier version of {name}"))?;
        Ok(Self { config_source: config_source.clone(), candidate, review })
    }

    /// Runs the earlier version with the plugin's grants, so call this only once the review has been accepted.
    pub async fn list_with_grants(
        &self,
        tenant: Option<&str>,
        progress: &dyn Progress,
    ) -> anyhow::Result<ListingWithGrants> {
        let config = self.config_source.interpret(&self.draft()?.text())?;
        self.candidate.list_with_grants(config, tenant, &Offer::recorded(&self.review.earlier), progress).await
    }

    /// `accepted` is the last offer that the person agreed to.
    pub fn install(self, accepted: Offer) -> anyhow::Result<()> {
        let name = &self.candidate.name;
        let draft = self.draft()?;
        let versions_now = find_versions(&self.config_source, &self.config_source.load()?, name)?;
        ensure!(versions_now == self.review, "the pins of {name} have changed meanwhile; run the command again");
        self.candidate.install(accepted, draft, ReplacedVersion::Forget)
    }

    /// The config with the earlier version's source.
    fn draft(&self) -> anyhow::Result<Draft<'_>> {
        let RollbackReview { current, earlier } = &self.review;
        let mut draft = Draft::open(&self.config_source)?;
        if earlier.source != current.source {
            // As with `add`, a different plugin does not inherit `dynamic`.
            let dynamic = if self.review.takes_over_name() { Some(false) } else { None };
            draft.set_source(&earlier.name, &Source::Remote(earlier.source.clone()), None, dynamic)?;
        }
        Ok(draft)
    }
}

/// It fails unless the config could serve the earlier version, under the key that it requires now.
fn find_versions(config_source: &ConfigSource, config: &Config, name: &str) -> anyhow::Result<RollbackReview> {
    let flag = config_source.config_flag();
    let Some(pinned) = config.pinned.get(name) else {
        match config.sources.get(name) {
            Some(Source::Standard(_)) => {
                bail!("{name} is not pinned, since it comes with Toolbay; to go back, install the earlier Toolbay")
            }
            _ => match plugin_files(config).get(name) {
                Some(file) => {
                    bail!("{name} is not pinned, since it follows {file:?}; to go back, put the earlier file there")
                }
                None => bail!("no plugin is named {name}; see `toolbay list{flag}`"),
            },
        }
    };

    let lock = Lock::read(&config_source.lock_file())?;
    let Some(current) = lock.find(name, &pinned.source) else {
        match lock.find_of_any_source(name) {
            Some(pin) => {
                bail!("{name} is not pinned at its present source; to go back, set `source` to {}", pin.source)
            }
            None => bail!("{name} is not pinned yet; to review and pin it, run: toolbay update {name}{flag}"),
        }
    };
    let Some(earlier) = lock.version_before(current) else {
        ensure!(
            !current.source.is_server(),
            "{name} is a remote server, which cannot be taken back to an earlier version; to withhold a tool, leave it \
             out of the plugin's `tools`"
        );
        bail!(
            "the lock file has no earlier version of {name}; put back an older lock file, or `toolbay add` the tag, \
             digest or URL of the version that you want"
        );
    };
    if let Some(key) = &pinned.key {
        earlier.check_signature(&cosign::Key::read(key)?).with_context(|| {
            format!(
                "the earlier version of {name} does not meet `signed-by`; sign it with that key, and `toolbay add` it \
                 by its tag or digest"
            )
        })?;
    }
    Ok(RollbackReview { current: current.clone(), earlier: earlier.clone() })
}
