//! `toolbay add`

use super::candidate::{self, Candidate};
use super::grant::{Flags, Purpose};
use super::prompt::Consent;
use super::review::Offer;
use super::terminal::note;
use super::{ForTenant, Global, check, interview};
use crate::catalog::Catalog;
use crate::config::values::PluginName;
use crate::config::{Config, ConfigSource, Draft};
use crate::source::{Remote, Source};
use anyhow::{bail, ensure};
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Add {
    /// A standard plugin's name, a .wasm file, an https:// URL or an oci:// reference
    source: String,
    /// The plugin's name [default: the last part of the source]
    #[arg(long)]
    name: Option<PluginName>,
    /// Take the place of the plugin that has this name, with its grants and stored data
    #[arg(long)]
    replace: bool,
    /// Require a cosign signature by this public key, now and at each update
    #[arg(long, value_name = "FILE")]
    signed_by: Option<String>,
    /// Serve its tools even when their definitions differ from those recorded
    #[arg(long)]
    dynamic: bool,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    tenant: ForTenant,
    #[command(flatten)]
    grants: Flags,
}

impl Add {
    /// Exits with 1 if it is declined.
    pub async fn run(self, global: &Global) -> anyhow::Result<ExitCode> {
        let config_source = &global.config_file()?;
        let (user_folders, tenant) = (&config_source.user_folders, self.tenant.name());
        let source = candidate::source(&self.source, user_folders)?;
        let name = &self.name.as_ref().map_or_else(|| candidate::name(&source), |name| Ok(name.0.clone()))?;
        let mut grants = self.grants.grants(user_folders, Purpose::Grant)?;
        let signed_by = self.signed_by.as_deref().map(|key| user_folders.portable(key)).transpose()?;
        let before = config_source.interpret(&Draft::open(config_source)?.text())?;
        let is_same = self.check_name(config_source, &before, name, &source)?;
        let dynamic = (self.dynamic || !is_same).then_some(self.dynamic);
        let edit = |grants: &[_]| {
            let mut draft = Draft::open(config_source)?;
            draft.set_source(name, &source, signed_by.as_deref(), dynamic)?;
            draft.grant(name, self.tenant.given(), grants, false)?;
            anyhow::Ok(draft)
        };
        let after = config_source.interpret(&edit(&grants)?.text())?;

        // Adding what is there already moves nothing: that is what `update` is for.
        let pinned = after.pinned.get(name);
        let (candidate, mut offer) = match pinned.and_then(|pinned| pinned.pin.as_ref().ok()) {
            Some(pin) => (Candidate::restore(config_source, pin).await?, Offer::recorded(pin)),
            None => {
                let key = pinned.and_then(|pinned| pinned.key.as_deref());
                let candidate = Candidate::fetch(config_source, name, &source, key).await?;
                let offer = candidate.offer().await?;
                (candidate, offer)
            }
        };
        self.present(name, &before, is_same, &candidate, &offer)?;
        // A database that is down must not keep a plugin from being added.
        if !is_same
            && !before.named().contains(name.as_str())
            && Catalog::with(config_source.clone(), before)?.has_stored(name).await.unwrap_or(false)
        {
            note(&format!("An earlier {name} left stored data, which this one can read if it is granted storage."));
            note(&format!(
                "To delete that first, run: toolbay remove {name} --delete-data{}",
                config_source.config_flag()
            ));
        }
        let declined = || {
            note(&format!("{name} was not added."));
            Ok(ExitCode::FAILURE)
        };
        if !self.consent.given(&format!("Add {name} from {source}?"))? {
            return declined();
        }
        if self.consent.can_ask() {
            let has = after.settings(tenant, name).cloned();
            let needs = has.map(|has| check::missing(&offer.manifest.needs, &has)).unwrap_or_default();
            let is_allowed = |grant: &_| config_source.interpret(&edit(std::slice::from_ref(grant))?.text()).map(drop);
            grants.extend(interview::grants(name, &needs, user_folders, tenant, is_allowed)?);
            interview::secrets(&grants, user_folders, tenant)?;
        }
        let config = || config_source.interpret(&edit(&grants)?.text());
        if candidate.latest().is_some() {
            let Some(granted) =
                candidate.offer_under(config()?, self.tenant.given(), &offer, &self.consent, false).await?
            else {
                return declined();
            };
            offer = granted;
        }
        let needs = offer.manifest.needs.clone();
        candidate.install(offer, edit(&grants)?)?;

        note(&match (candidate.latest(), &source) {
            (Some(latest), _) => format!("Added {name}, pinned to {}", latest.digest),
            (None, Source::Path(path)) => format!("Added {name}. It is served from {path}, and follows that file."),
            (None, _) => format!("Added {name}"),
        });
        grants.iter().for_each(|grant| note(&format!("Granted to {name}: {grant}")));
        if let Some(settings) = config()?.settings(tenant, name) {
            let remedy = config_source.remedy(self.tenant.given());
            check::unmet(name, tenant, &needs, settings, &remedy).iter().for_each(|unmet| note(unmet));
        }
        Ok(ExitCode::SUCCESS)
    }

    /// Shows what is offered, or how it differs from what it replaces, and what else adding it would do.
    fn present(
        &self,
        name: &str,
        before: &Config,
        is_same: bool,
        candidate: &Candidate,
        offer: &Offer,
    ) -> anyhow::Result<()> {
        match before.pinned.get(name).and_then(|old| old.pin.as_ref().ok()) {
            Some(old) if is_same && candidate.latest().is_none_or(|new| new.digest != old.digest) => {
                note(&format!("This replaces {}.", old.source));
                offer.show_changes(&Offer::recorded(old))?;
            }
            _ => offer.show(name)?,
        }
        if !is_same && before.named().contains(name) {
            note(&format!("It gets all that {name} has now: its grants, secrets and stored data."));
        }
        let tenant = self.tenant.name();
        if before.roster(tenant).is_none() {
            note(&format!(
                "This makes the tenant {tenant}. With tenants, HTTP serves only those who have a key or a token."
            ));
        }
        Ok(())
    }

    /// Grants follow a name, so only a version of the same plugin takes one over unasked. Whether it is one.
    fn check_name(
        &self,
        config_source: &ConfigSource,
        config: &Config,
        name: &str,
        source: &Source,
    ) -> anyhow::Result<bool> {
        let file = crate::catalog::plugin_files(config).remove(name);
        let base = config_source.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        let is_same = match (config.sources.get(name), source) {
            (Some(Source::Remote(old)), Source::Remote(new)) => Remote::is_version_of(old, new),
            (_, Source::Path(path)) => file == Some(config_source.user_folders.absolute(path, base)),
            (old, new) => old == Some(new),
        };
        if let Some(file) = file.filter(|_| !is_same && !config.sources.contains_key(name)) {
            bail!("{} has the name {name}; run `toolbay remove {name}` first, or add --name", file.display());
        }
        ensure!(
            is_same || self.replace || !config.named().contains(name),
            "the config has a plugin named {name}; to give this one its place, grants and data, add --replace, or \
             else choose a --name"
        );
        Ok(is_same)
    }
}
