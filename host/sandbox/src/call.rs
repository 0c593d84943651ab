//! A binding, and the one path that every call takes.

use crate::call_context::CallContext;
use crate::instance::State;
use crate::operation::Part;
use crate::resources::BindingResources;
use crate::schedule::{self, CORES};
use crate::spare::Spare;
use crate::{Caller, Code, Denial, Fault, Operation, Output, Sandbox, Spent, Terms, dispatch};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use wasmtime::Store;

/// Each piece of an output counts for at least this much, as it will once it is JSON.
const PART_OVERHEAD: u64 = 16;
/// A tight limit on results must not keep a plugin from listing its tools.
const MIN_LISTING: u64 = 8 << 20;

/// One plugin's code under one tenant's terms. Each call of it gets a new instance.
pub struct Binding {
    sandbox: Arc<Sandbox>,
    pub code: Arc<Code>,
    pub terms: Arc<Terms>,
    resources: Arc<BindingResources>,
    /// Each call in the background holds a clone.
    long_calls: Arc<()>,
}

type Ended = Result<(Output, Option<Spent>), Fault>;

pub struct Outcome {
    pub spent: Option<Spent>,
    pub output: Result<Output, Fault>,
    /// What the plugin tried and was refused, each with what the operator can do about it.
    pub denials: Vec<Denial>,
}

impl Binding {
    pub fn new(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms) -> Arc<Self> {
        let resources = Arc::new(BindingResources::new(&terms, sandbox.budget.clone()));
        Arc::new(Self { sandbox, code, terms: Arc::new(terms), resources, long_calls: Arc::new(()) })
    }

    /// Runs `operation` in a new instance. Dropping the future stops the guest.
    pub async fn call(self: &Arc<Self>, operation: Operation, caller: Arc<dyn Caller>, timeout: Duration) -> Outcome {
        let call = Arc::new(CallContext::new(self.terms.clone(), self.resources.clone(), caller));
        let ended = tokio::time::timeout(timeout, self.schedule(operation, &call)).await;
        let denials = std::mem::take(&mut *call.denials.lock());
        match ended.unwrap_or(Err(Fault::Timeout(timeout))) {
            Ok((output, spent)) => Outcome { output: Ok(output), spent, denials },
            Err(fault) => Outcome { output: Err(fault), spent: None, denials },
        }
    }

    async fn schedule(self: &Arc<Self>, operation: Operation, call: &Arc<CallContext>) -> Ended {
        let mut work = Box::pin(self.clone().run(operation, call.clone()));
        // A plugin that already keeps every core busy is unlikely to be brief this time.
        let saturated = Arc::strong_count(&self.long_calls) > *CORES;
        if !saturated && let Some(output) = schedule::in_place(&mut work, &call.outlasted).await {
            return output;
        }
        let _long = self.long_calls.clone();
        let finished = Box::pin(schedule::in_background(work, self.terms.share.turns.clone())).await;
        finished.unwrap_or_else(|error| Err(Fault::Crash(error.to_string(), Default::default())))
    }

    async fn run(self: Arc<Self>, operation: Operation, call: Arc<CallContext>) -> Ended {
        let is_listing = matches!(operation, Operation::ListTools | Operation::ListPrompts | Operation::ListResources);
        if !is_listing {
            for secret in &call.secrets {
                secret.check_revealed().map_err(Fault::Setup)?;
            }
        }
        let code = self.code.linked();
        let (mut store, made) = match self.sandbox.spares.take(&code) {
            Some(Spare { store, guest, size, .. }) => (store, Some((guest, size))),
            None => (Store::new(code.pre.engine(), State::default()), None),
        };
        State::assign(&mut store, &call);
        if let Some((_, size)) = &made {
            store.data_mut().meter.take(*size)?;
        }
        let ended = {
            let mut work = pin!(async {
                let guest = match made {
                    Some((guest, _)) => guest,
                    None => code.pre.instantiate_async(&mut store).await?,
                };
                let size = store.data().meter.used();
                Ok((dispatch::run(operation, &code, guest, &mut store).await?, size))
            });
            poll_fn(|context| self.sandbox.ticker.during(|| work.as_mut().poll(context))).await
        };
        let (mut output, size) = ended.map_err(|error| store.data_mut().explain(&error))?;

        let mut spent = None;
        if call.outlasted.load(SeqCst) {
            drop(store);
        } else {
            spent = Some(Spent { store: store.into(), code, size, spares: self.sandbox.spares.clone() });
        }

        let mut limit = self.terms.limits.output;
        if is_listing {
            limit = limit.max(MIN_LISTING);
        }
        if redact_and_measure(&mut output, &call) > limit {
            return Err(Fault::Output(limit));
        }
        Ok((output, spent))
    }
}

/// Takes every secret out of `output`, and gives the size of what is left.
fn redact_and_measure(output: &mut Output, call: &CallContext) -> u64 {
    let mut size = 0;
    output.visit(&mut |part| {
        let length = match part {
            Part::Text(text) => {
                *text = call.redactor.text(std::mem::take(text));
                text.len()
            }
            Part::Binary(bytes) => {
                *bytes = call.redactor.bytes(std::mem::take(bytes));
                bytes.len()
            }
        };
        size += length as u64 + PART_OVERHEAD;
    });
    size
}
