//! Binds code to one tenant's grants, and has it list what it offers.

use super::list_records::{Dependence, ListRecords};
use super::listing::Listing;
use super::loaded::{LoadError, LoadErrorKind, LoadResult, LoadedPlugin};
use super::raw_listing::RawListing;
use super::resources::HostResources;
use crate::config::{Config, Filter, Settings};
use crate::source::{Definitions, Pin, RecordedLists, Source};
use crate::store::data::ConfigData;
use crate::tenant::{ListingPermit, Tenant};
use serde_json::{Value, json};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;
use toolbay_sandbox::contract::Prompt;
use toolbay_sandbox::folders::Guard;
use toolbay_sandbox::{Binding, Caller, ClientFeature, Code, Denial, Operation, Remedy, Subject, Summary, Terms};

/// A client's first list waits for every plugin, so none may take its whole timeout over it.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// What one version of the config says about one tenant's plugin, whichever code it runs.
pub(super) struct Lister {
    pub name: String,
    pub settings: Arc<Settings>,
    /// Whether the plugin stands for a remote MCP server.
    pub is_server: bool,
    pub guard: Arc<Guard>,
    pub remedy: Arc<Remedy>,
    pub tenant: Arc<Tenant>,
    pub data: Arc<ConfigData>,
    pub resources: Arc<HostResources>,
}

/// What a plugin lists when it is run, whatever the settings leave out, in the forms that a lock file records.
pub struct ListsToPin {
    pub tools: Definitions,
    pub prompts: Vec<Prompt>,
    /// It is `None` if the plugin does not export `introduction`.
    pub instructions: Option<String>,
    /// It is `None` unless the plugin is stateful, and its lists can be served from a record.
    pub record: Option<RecordedLists>,
}

/// The caller that a plugin sees while it lists.
struct ListingCaller {
    subject: Option<Subject>,
    granted_features: Vec<ClientFeature>,
    filter: Filter,
    has_used_surroundings: AtomicBool,
    _permit: ListingPermit,
}

impl Caller for ListingCaller {
    fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }

    /// A list is for every client, so it is made as for one that has whatever the plugin may ask for.
    fn client_capabilities(&self) -> String {
        Value::from_iter(self.granted_features.iter().map(|feature| (feature.name(), json!({})))).to_string()
    }

    /// A list is for every token too, so scopes narrow it afterwards.
    fn is_served(&self, name: &str) -> bool {
        self.filter.opens_tool(name)
    }

    fn uses_surroundings(&self) {
        self.has_used_surroundings.store(true, SeqCst);
    }
}

impl Lister {
    /// It is `None` if the config does not give the tenant this plugin.
    pub fn new(
        resources: &Arc<HostResources>,
        config: &Config,
        tenant: &Arc<Tenant>,
        remedy: &Arc<Remedy>,
        name: &str,
        file: &Path,
    ) -> Option<Self> {
        Some(Self {
            name: name.into(),
            settings: config.roster(tenant.name())?.settings(name)?.clone(),
            is_server: config.sources.get(name).is_some_and(Source::is_server),
            guard: config.guard.clone(),
            remedy: remedy.clone(),
            tenant: tenant.clone(),
            data: resources.data_of(name, file),
            resources: resources.clone(),
        })
    }

    pub fn bind(&self, code: Arc<Code>) -> Arc<Binding> {
        Binding::new(self.resources.sandbox.clone(), code, self.terms())
    }

    fn terms(&self) -> Terms {
        Terms {
            plugin: self.name.clone(),
            share: self.tenant.share.clone(),
            remedy: self.remedy.clone(),
            limits: self.settings.limits,
            grants: self.settings.grants.clone(),
            guard: self.guard.clone(),
            home: self.resources.home.clone(),
            dialer: self.resources.dialer.clone(),
            storage: self.data.clone(),
            tokens: Some(self.resources.sign_ins.clone()),
        }
    }

    /// Runs the plugin to list. With a `pin`, only what that records is served, unless the plugin is dynamic.
    pub async fn load(&self, binding: Arc<Binding>, pin: Option<Arc<Pin>>, subject: Option<Subject>) -> LoadResult {
        let summary = binding.code.summary();
        // The record of a stateful plugin's lists is used under any filter, so they must not depend on this one.
        let filter = if summary.is_stateful() { Filter::default() } else { self.settings.filter.clone() };
        let caller = self.caller(subject, filter).await;
        let (mut raw, dependence) = self.list(&binding, &caller, self.settings.timeout.min(LIST_TIMEOUT)).await?;
        if summary.is_stateful() && caller.subject.is_none() {
            (raw, _) = self.keep(&binding.code, pin.clone(), raw, dependence).await;
        }
        let listing = self.check(raw, pin.clone(), &summary, Some(&binding.code)).await;
        Ok(Arc::new(LoadedPlugin { binding, listing, pin, is_personal: dependence == Dependence::Subject }))
    }

    /// The listing of the stateful plugin whose file has this digest, if a record of it holds under these settings.
    pub async fn recall(
        &self,
        file_digest: &str,
        summary: &Summary,
        code: Option<&Arc<Code>>,
        pin: Option<Arc<Pin>>,
        has_changed: bool,
    ) -> Option<Arc<Listing>> {
        let records = self.records(file_digest, pin.clone());
        let raw = self.tenant.workers.run(move || records.find(has_changed)).await?;
        Some(self.check(raw, pin, summary, code).await)
    }

    /// Whether the cache knows that the file with this digest has listed under these settings.
    pub async fn has_listed(&self, file_digest: &str) -> bool {
        let records = self.records(file_digest, None);
        self.tenant.workers.run(move || records.is_in_cache()).await
    }

    /// See [`ListRecords::lacks_own_resources`].
    pub async fn lacks_own_resources(&self, file_digest: &str, pin: Option<Arc<Pin>>) -> bool {
        let records = self.records(file_digest, pin);
        self.tenant.workers.run(move || records.lacks_own_resources()).await
    }

    /// Checks and names what was listed, on the tenant's workers. Without the `code`, the listing has no skills.
    pub async fn check(
        &self,
        mut raw: RawListing,
        pin: Option<Arc<Pin>>,
        summary: &Summary,
        code: Option<&Arc<Code>>,
    ) -> Arc<Listing> {
        let resources = self.resources.clone();
        let settings = self.settings.clone();
        let name = self.name.clone();
        raw.is_lenient = summary.is_lenient();
        raw.has_operations = summary.has_operations();
        let code_with_skills = if summary.has_skills { code.cloned() } else { None };
        let check = move || {
            if let Some(code) = code_with_skills {
                raw.skills = resources.skill_sets.of(&code);
            }
            if let Some(pin) = pin
                && pin.source.pins_tools()
                && !settings.dynamic
            {
                raw.keep_to(&pin);
            }
            Listing::shared(&resources.equal_listings, &name, &settings, raw)
        };
        self.tenant.workers.run(check).await
    }

    /// It runs the code, whatever is on record.
    pub async fn lists_to_pin(&self, code: Arc<Code>) -> Result<ListsToPin, LoadError> {
        let mut timeout = self.settings.timeout;
        // A large server is slow to start. No client waits for this listing, and its record spares them all the wait.
        if !code.summary().is_stateful() {
            timeout = timeout.min(LIST_TIMEOUT);
        }
        let caller = self.caller(None, Filter::default()).await;
        let (mut raw, dependence) = self.list(&self.bind(code.clone()), &caller, timeout).await?;
        let mut record = None;
        if code.summary().is_stateful() {
            (raw, record) = self.keep(&code, None, raw, dependence).await;
        }
        Ok(ListsToPin { tools: raw.definitions(), prompts: raw.prompts, instructions: raw.instructions, record })
    }

    fn records(&self, file_digest: &str, pin: Option<Arc<Pin>>) -> ListRecords {
        ListRecords {
            sandbox: self.resources.sandbox.clone(),
            plugin: self.name.clone(),
            tenant: self.tenant.clone(),
            settings: self.settings.clone(),
            host_variables: self.terms().host_variables(None).collect(),
            file_digest: file_digest.into(),
            is_server: self.is_server,
            pin,
        }
    }

    /// Does [`ListRecords::keep`] on the tenant's workers, and gives the listing back.
    async fn keep(
        &self,
        code: &Code,
        pin: Option<Arc<Pin>>,
        raw: RawListing,
        dependence: Dependence,
    ) -> (RawListing, Option<RecordedLists>) {
        let records = self.records(&code.digest, pin);
        let keep = move || {
            let record = records.keep(&raw, dependence);
            (raw, record)
        };
        self.tenant.workers.run(keep).await
    }

    async fn caller(&self, subject: Option<Subject>, filter: Filter) -> Arc<ListingCaller> {
        let sees_secret = self.settings.grants.secrets.iter().any(|secret| secret.reveal);
        let permit = self.tenant.listing_permit().await;
        let granted_features = self.settings.grants.client.clone();
        Arc::new(ListingCaller {
            subject,
            granted_features,
            filter,
            has_used_surroundings: sees_secret.into(),
            _permit: permit,
        })
    }

    async fn list(
        &self,
        binding: &Arc<Binding>,
        caller: &Arc<ListingCaller>,
        timeout: Duration,
    ) -> Result<(RawListing, Dependence), LoadError> {
        let mut raw = RawListing::default();
        let mut is_personal = false;
        for operation in operations(&binding.code.summary()) {
            let outcome = binding.call(Arc::new(operation), caller.clone(), timeout).await;
            is_personal |= outcome.depends_on_subject;
            match outcome.returned {
                Ok(returned) => raw.add(returned.output).map_err(|cause| cannot_list(&cause, &outcome.denials))?,
                Err(fault) => {
                    let mut error = cannot_list(&format!("it {fault}"), &outcome.denials);
                    if fault.is_for_shared_memory() {
                        error.kind = LoadErrorKind::NoMemory;
                    }
                    return Err(error);
                }
            }
        }
        let dependence = if is_personal {
            Dependence::Subject
        } else if caller.has_used_surroundings.load(SeqCst) {
            Dependence::Surroundings
        } else {
            Dependence::Settings
        };
        Ok((raw, dependence))
    }
}

/// Each runs in an instance of its own. A stateful plugin may be slow to start, so it gets only one.
fn operations(summary: &Summary) -> Vec<Operation> {
    if summary.is_stateful() {
        return vec![Operation::ListAll];
    }
    let mut operations = Vec::from(Operation::LISTINGS);
    if !summary.has_introduction {
        operations.retain(|operation| !matches!(operation, Operation::GetInstructions));
    }
    operations
}

fn cannot_list(why: &str, denials: &[Denial]) -> LoadError {
    let mut cause = format!("it cannot list what it offers: {why}");
    for denial in denials {
        cause += &format!("\n{denial}");
    }
    let kind = if denials.is_empty() { LoadErrorKind::CannotList } else { LoadErrorKind::Denied };
    LoadError { kind, cause }
}
