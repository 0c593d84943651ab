//! A plugin that has listed what it offers.

use super::Services;
use super::listing::{Listed, Listing};
use crate::config::Settings;
use crate::source::Pin;
use futures_util::TryFutureExt;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::{OnceCell, OwnedSemaphorePermit};
use toolbay_sandbox::contract::Stop;
use toolbay_sandbox::{Binding, Caller, Operation, Output};

/// A client's first list waits for every plugin, so none may take its whole timeout over it.
const LIST_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_SUBJECTS: usize = 1024;

type Personal = Mutex<HashMap<String, Arc<OnceCell<Arc<Ready>>>>>;

pub struct Ready {
    pub binding: Arc<Binding>,
    pub listing: Arc<Listing>,
    /// What its tools must be.
    record: Option<Arc<Pin>>,
    /// Each subject's own, if listing used anything of a subject's, such as its storage.
    personal: Option<Box<Personal>>,
}

struct Lister {
    subject: Option<String>,
    is_personal: AtomicBool,
    _place: OwnedSemaphorePermit,
}

impl Caller for Lister {
    fn subject(&self) -> Option<&str> {
        self.is_personal.store(true, Relaxed);
        self.subject.as_deref()
    }
}

impl Ready {
    pub(super) async fn new(
        services: &Arc<Services>,
        settings: &Arc<Settings>,
        binding: Arc<Binding>,
        record: Option<Arc<Pin>>,
        subject: Option<&str>,
    ) -> Result<Self, String> {
        let (mut listed, is_personal) = list(services, settings, &binding, subject).await?;
        record.as_ref().inspect(|pin| listed.keep_to(&pin.tools));
        let (services, name, settings) = (services.clone(), binding.terms.plugin.clone(), settings.clone());
        let listing =
            tokio::task::spawn_blocking(move || Listing::shared(&services.equal_listings, &name, &settings, listed));
        let listing = listing.await.map_err(|error| error.to_string())?;
        Ok(Self { binding, listing, record, personal: is_personal.then(Box::default) })
    }

    /// What is left out of the plugin's lists, and why.
    pub fn problems(&self) -> impl Iterator<Item = &String> {
        self.binding.code.left_out().iter().chain(&self.listing.problems)
    }

    pub(super) fn is_personal(&self) -> bool {
        self.personal.is_some()
    }

    pub(super) async fn for_subject(
        self: Arc<Self>,
        services: &Arc<Services>,
        settings: &Arc<Settings>,
        subject: Option<&str>,
    ) -> Result<Arc<Self>, String> {
        let Some((personal, name)) = self.personal.as_ref().zip(subject) else { return Ok(self) };
        let own = {
            let mut personal = personal.lock();
            if personal.len() > MAX_SUBJECTS {
                personal.clear();
            }
            personal.entry(name.into()).or_default().clone()
        };
        let list = || {
            Box::pin(Self::new(services, settings, self.binding.clone(), self.record.clone(), subject)).map_ok(Arc::new)
        };
        own.get_or_try_init(list).await.cloned()
    }
}

/// Also says whether the lists may depend on the subject.
pub(super) async fn list(
    services: &Services,
    settings: &Settings,
    binding: &Arc<Binding>,
    subject: Option<&str>,
) -> Result<(Listed, bool), String> {
    let _turn = binding.terms.share.listings.acquire().await;
    let place = services.listings.clone().acquire_owned().await.map_err(|error| error.to_string())?;
    let lister = Arc::new(Lister { subject: subject.map(String::from), is_personal: false.into(), _place: place });
    let mut listed = Listed::default();
    for operation in [Operation::ListTools, Operation::ListPrompts, Operation::ListResources] {
        let outcome = binding.call(operation, lister.clone(), settings.timeout.min(LIST_TIMEOUT)).await;
        let failure = |cause: String| {
            [format!("it cannot list what it offers: {cause}")]
                .into_iter()
                .chain(outcome.denials.iter().map(ToString::to_string))
                .collect::<Vec<_>>()
                .join("\n")
        };
        match outcome.output {
            Ok(Output::Tools(tools)) => listed.tools = tools,
            Ok(Output::Prompts(prompts)) => listed.prompts = prompts,
            Ok(Output::Resources(resources)) => listed.resources = resources,
            Ok(Output::Stopped(Stop::Failed(cause))) => return Err(failure(cause)),
            Ok(_) => {}
            Err(fault) => return Err(failure(format!("it {fault}"))),
        }
    }
    Ok((listed, lister.is_personal.load(Relaxed)))
}
