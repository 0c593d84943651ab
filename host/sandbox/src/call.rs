//! A binding, and the one path that every call takes.

use crate::folders::Folders;
use crate::instance::State;
use crate::network::Network;
use crate::operation::Part;
use crate::schedule::{self, CORES};
use crate::secrets::Secret;
use crate::spare::Spare;
use crate::storage::Storage;
use crate::trace::Trace;
use crate::{Budget, Caller, Code, Fault, Limits, Operation, Output, Remedy, Sandbox, Spent};
use anyhow::Context;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use tokio::sync::{Semaphore, SemaphorePermit};
use wasmtime::Store;

/// Each piece of an output counts for at least this much, as it will once it is JSON.
const PART_OVERHEAD: u64 = 16;
/// A tight limit on results must not keep a plugin from listing its tools.
const MIN_LISTING: u64 = 8 << 20;
const QUERY_PATIENCE: Duration = Duration::from_secs(9);

/// A tenant's share of the machine.
pub struct Share {
    pub tenant: String,
    pub budget: Budget,
    /// Few, so that one tenant cannot take every connection to the database.
    pub queries: Semaphore,
    /// The same, for the instances that are kept for listing.
    pub listings: Semaphore,
    turns: Arc<Semaphore>,
}

impl Share {
    pub fn new(tenant: String) -> Self {
        Self {
            budget: Budget::new(u64::MAX),
            queries: Semaphore::new(4),
            listings: Semaphore::new(if tenant == crate::DEFAULT_TENANT { Semaphore::MAX_PERMITS } else { 2 }),
            turns: Arc::new(Semaphore::new(*CORES)),
            tenant,
        }
    }

    /// Fails where the queries ahead are stuck.
    pub async fn query_turn(&self) -> anyhow::Result<SemaphorePermit<'_>> {
        let turn = tokio::time::timeout(QUERY_PATIENCE, self.queries.acquire()).await;
        Ok(turn.context("the database is not available; try again later")??)
    }
}

/// Everything that one tenant's plugin is granted, and bounded by.
pub struct Terms {
    pub plugin: String,
    pub share: Arc<Share>,
    pub remedy: Arc<Remedy>,
    pub limits: Limits,
    pub env: Vec<(String, String)>,
    pub folders: Folders,
    /// `None` if no host is granted.
    pub network: Option<Network>,
    pub secrets: Vec<Arc<Secret>>,
    pub storage: Option<Storage>,
}

pub struct Binding {
    pub(crate) sandbox: Arc<Sandbox>,
    pub code: Arc<Code>,
    pub terms: Terms,
    /// Each call in the background holds a clone.
    long_calls: Arc<()>,
}

type Ended = Result<(Output, Option<Spent>), Fault>;

pub struct Outcome {
    pub spent: Option<Spent>,
    pub output: Result<Output, Fault>,
    /// What the plugin tried and was refused, each with what the operator can do about it.
    pub denials: Vec<String>,
}

impl Binding {
    pub fn new(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms) -> Arc<Self> {
        Arc::new(Self { sandbox, code, terms, long_calls: Arc::new(()) })
    }

    /// Runs `operation` in a new instance. Dropping the future stops the guest.
    pub async fn call(self: &Arc<Self>, operation: Operation, caller: Arc<dyn Caller>, timeout: Duration) -> Outcome {
        let trace = Arc::new(Trace::new(self.clone(), caller));
        let ended = tokio::time::timeout(timeout, self.schedule(operation, &trace)).await;
        let (output, spent) = match ended.unwrap_or(Err(Fault::Timeout(timeout))) {
            Ok((output, spent)) => (Ok(output), spent),
            Err(fault) => (Err(fault), None),
        };
        let denials = std::mem::take(&mut *trace.denials.lock());
        Outcome { output, spent, denials }
    }

    async fn schedule(&self, operation: Operation, trace: &Arc<Trace>) -> Ended {
        let mut call = Box::pin(run(operation, trace.clone()));
        // A plugin that already keeps every core busy is unlikely to be brief this time.
        let saturated = Arc::strong_count(&self.long_calls) > *CORES;
        if !saturated && let Some(output) = schedule::in_place(&mut call, &trace.outlasted).await {
            return output;
        }
        let _long = self.long_calls.clone();
        let finished = Box::pin(schedule::in_background(call, self.terms.share.turns.clone())).await;
        finished.unwrap_or_else(|error| Err(Fault::Crash(error.to_string(), Default::default())))
    }
}

async fn run(operation: Operation, trace: Arc<Trace>) -> Ended {
    let is_listing = matches!(operation, Operation::ListTools | Operation::ListPrompts | Operation::ListResources);
    if !is_listing {
        trace.secrets.iter().try_for_each(|secret| secret.check_revealed()).map_err(Fault::Setup)?;
    }
    let binding = &trace.binding;
    let code = binding.code.linked();
    let (mut store, made) = match binding.sandbox.take_spare(&code) {
        Some(Spare { store, guest, size, .. }) => (store, Some((guest, size))),
        None => (Store::new(code.pre.engine(), State::default()), None),
    };
    State::assign(&mut store, &trace);
    made.iter().try_for_each(|(_, size)| store.data_mut().meter.take(*size))?;
    let ended = {
        let mut work = pin!(async {
            let guest = match made {
                Some((guest, _)) => guest,
                None => code.pre.instantiate_async(&mut store).await?,
            };
            let size = store.data().meter.used();
            Ok((operation.run(&code, guest, &mut store).await?, size))
        });
        poll_fn(|context| binding.sandbox.ticker.during(|| work.as_mut().poll(context))).await
    };
    let (mut output, size) = ended.map_err(|error| Fault::of(&error, store.data_mut()))?;
    let spent = Some(Spent { store: store.into(), code, size }).filter(|_| !trace.outlasted.load(SeqCst));

    let mut size = 0;
    output.visit(&mut |part| {
        let length = match part {
            Part::Text(text) => {
                *text = trace.redactor.text(std::mem::take(text));
                text.len()
            }
            Part::Binary(bytes) => {
                *bytes = trace.redactor.bytes(std::mem::take(bytes));
                bytes.len()
            }
        };
        size += length as u64 + PART_OVERHEAD;
    });
    let limit = binding.terms.limits.output.max(if is_listing { MIN_LISTING } else { 0 });
    if size > limit { Err(Fault::Output(limit)) } else { Ok((output, spent)) }
}
