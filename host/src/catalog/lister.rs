//! Binds code to one tenant's grants, and has it list what it offers.

use super::listing::Listing;
use super::loaded::{LoadError, LoadErrorKind, LoadResult, LoadedPlugin};
use super::raw_listing::RawListing;
use super::resources::HostResources;
use crate::config::Settings;
use crate::source::{Definitions, Pin};
use crate::store::data::ConfigData;
use crate::tenant::{ListingPermit, Tenant};
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::contract::Stop;
use toolbay_sandbox::folders::Guard;
use toolbay_sandbox::{Binding, Caller, Code, Denial, Operation, Output, Remedy, Subject, Terms};

/// A client's first list waits for every plugin, so none may take its whole timeout over it.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);

/// What one version of the config says about one tenant's plugin, whichever code it runs.
pub(super) struct Lister {
    pub name: String,
    pub settings: Arc<Settings>,
    pub guard: Arc<Guard>,
    pub remedy: Arc<Remedy>,
    pub tenant: Arc<Tenant>,
    pub data: Arc<ConfigData>,
    pub resources: Arc<HostResources>,
}

/// The caller that a plugin sees while it lists.
struct ListingCaller {
    subject: Option<Subject>,
    _permit: ListingPermit,
}

impl Caller for ListingCaller {
    fn subject(&self) -> Option<&Subject> {
        self.subject.as_ref()
    }
}

impl Lister {
    pub fn bind(&self, code: Arc<Code>) -> Arc<Binding> {
        let terms = Terms {
            plugin: self.name.clone(),
            share: self.tenant.share.clone(),
            remedy: self.remedy.clone(),
            limits: self.settings.limits,
            grants: self.settings.grants.clone(),
            guard: self.guard.clone(),
            home: self.resources.home.clone(),
            dialer: self.resources.dialer.clone(),
            storage: self.data.clone(),
        };
        Binding::new(self.resources.sandbox.clone(), code, terms)
    }

    /// With a `pin`, only the tools that it records are served.
    pub async fn load(&self, binding: Arc<Binding>, pin: Option<Arc<Pin>>, subject: Option<Subject>) -> LoadResult {
        let caller = Arc::new(ListingCaller { subject, _permit: self.tenant.listing_permit().await });
        let (raw, is_personal) = self.list(&binding, &caller).await?;
        let listing = self.check(raw, pin.clone()).await;
        Ok(Arc::new(LoadedPlugin { binding, listing, pin, is_personal }))
    }

    /// The listing that a plugin would have if it listed these tools.
    pub async fn expected_listing(&self, tools: &Definitions) -> Arc<Listing> {
        self.check(RawListing::of_definitions(tools), None).await
    }

    /// Checks and names what was listed, on the tenant's workers.
    async fn check(&self, mut raw: RawListing, pin: Option<Arc<Pin>>) -> Arc<Listing> {
        let resources = self.resources.clone();
        let settings = self.settings.clone();
        let name = self.name.clone();
        let check = move || {
            if let Some(pin) = pin {
                raw.keep_to(&pin.tools);
            }
            Listing::shared(&resources.equal_listings, &name, &settings, raw)
        };
        self.tenant.workers.run(check).await
    }

    /// Every tool that the code lists now, whatever the settings leave out.
    pub async fn definitions(&self, code: Arc<Code>) -> Result<Definitions, LoadError> {
        let caller = Arc::new(ListingCaller { subject: None, _permit: self.tenant.listing_permit().await });
        let (raw, _) = self.list(&self.bind(code), &caller).await?;
        Ok(raw.definitions())
    }

    /// It also says whether the lists may depend on the subject.
    async fn list(&self, binding: &Arc<Binding>, caller: &Arc<ListingCaller>) -> Result<(RawListing, bool), LoadError> {
        let timeout = self.settings.timeout.min(LIST_TIMEOUT);
        let mut raw = RawListing::default();
        let mut is_personal = false;
        for operation in [Operation::ListTools, Operation::ListPrompts, Operation::ListResources] {
            let outcome = binding.call(Arc::new(operation), caller.clone(), timeout).await;
            is_personal |= outcome.depends_on_subject;
            match outcome.returned.map(|returned| returned.output) {
                Ok(Output::Tools(tools)) => raw.tools = tools,
                Ok(Output::Prompts(prompts)) => raw.prompts = prompts,
                Ok(Output::Resources(resources)) => raw.resources = resources,
                Ok(Output::Stopped(Stop::Failed(cause))) => return Err(cannot_list(&cause, &outcome.denials)),
                Ok(_) => {}
                Err(fault) => {
                    let mut error = cannot_list(&format!("it {fault}"), &outcome.denials);
                    if fault.is_for_shared_memory() {
                        error.kind = LoadErrorKind::NoMemory;
                    }
                    return Err(error);
                }
            }
        }
        Ok((raw, is_personal))
    }
}

fn cannot_list(why: &str, denials: &[Denial]) -> LoadError {
    let mut cause = format!("it cannot list what it offers: {why}");
    for denial in denials {
        cause += &format!("\n{denial}");
    }
    LoadError { kind: LoadErrorKind::CannotList, cause }
}
