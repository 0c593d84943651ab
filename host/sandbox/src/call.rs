//! A binding, and the one path that every call takes.

use crate::call_context::CallContext;
use crate::caller::Caller;
use crate::code::Code;
use crate::denial::Denial;
use crate::dispatch;
use crate::engine::Sandbox;
use crate::fault::Fault;
use crate::instance::State;
use crate::meter::MemoryCharge;
use crate::operation::{Operation, Output, Part};
use crate::own_thread::on_own_thread;
use crate::redact::Redactor;
use crate::resources::BindingResources;
use crate::schedule::{self, Pace};
use crate::spare::{Spare, UsedInstance};
use crate::substitution::reveal_hints;
use crate::terms::Terms;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use tokio::task::JoinError;
use wasmtime::Store;

/// Each piece of an output counts for at least this much, as it will once it is JSON.
const PART_OVERHEAD: u64 = 16;
/// A tight limit on results must not keep a plugin from listing its tools.
const MIN_LISTING: u64 = 8 << 20;
/// Work on more bytes than this would hold up a thread that does I/O.
pub const LARGE: usize = 96 << 10;

/// One plugin's code under one tenant's terms. Each call of it gets a new instance.
pub struct Binding {
    sandbox: Arc<Sandbox>,
    pub code: Arc<Code>,
    pub terms: Arc<Terms>,
    resources: Arc<BindingResources>,
    pace: Pace,
}

pub struct Outcome {
    pub returned: Result<Returned, Fault>,
    /// What the plugin tried and was refused, each with what the operator can do about it.
    pub denials: Vec<Denial>,
    /// What the host kept from the plugin for another reason than a missing grant.
    pub note: Option<String>,
    /// Whether the guest used anything that differs between subjects.
    pub depends_on_subject: bool,
}

/// What a guest returned, without any secret.
pub struct Returned {
    pub output: Output,
    /// The memory of an output that is [`LARGE`].
    pub memory_if_large: Option<MemoryCharge>,
    /// The instance, if the call was short and its output small.
    pub instance: Option<UsedInstance>,
}

impl Binding {
    pub fn new(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms) -> Arc<Self> {
        let resources = Arc::new(BindingResources::new(&terms, sandbox.budget.clone()));
        Arc::new(Self { sandbox, code, terms: Arc::new(terms), resources, pace: Pace::default() })
    }

    /// Runs `operation` in a new instance. Dropping the future stops the guest.
    pub async fn call(
        self: &Arc<Self>,
        operation: Arc<Operation>,
        caller: Arc<dyn Caller>,
        timeout: Duration,
    ) -> Outcome {
        let started = Instant::now();
        let Ok(call) = CallContext::new(self.terms.clone(), self.resources.clone(), caller, timeout).await else {
            let returned = Err(Fault::Timeout(timeout));
            return Outcome { returned, denials: Vec::new(), note: None, depends_on_subject: false };
        };
        let call = Arc::new(call);
        let time_left = timeout.saturating_sub(started.elapsed());
        let returned = schedule::within(time_left, pin!(self.schedule(operation, &call))).await;
        let mut denials = std::mem::take(&mut *call.denials.lock());
        if denials.is_empty()
            && let Some(ended) = &returned
        {
            denials = reveal_hints(&call, ended.as_ref().map(|returned| &returned.output));
        }
        let note = call.unlisted_names.lock().note(&self.terms.plugin);
        Outcome {
            returned: returned.unwrap_or(Err(Fault::Timeout(timeout))),
            denials,
            note: note.map(|note| call.redactor.text(note)),
            depends_on_subject: call.depends_on_subject.load(SeqCst),
        }
    }

    async fn schedule(self: &Arc<Self>, operation: Arc<Operation>, call: &Arc<CallContext>) -> Result<Returned, Fault> {
        let mut work = Box::pin(self.clone().run(operation, call.clone()));
        if !self.terms.grants.folders.is_empty() {
            return Box::pin(on_own_thread(work, &self.terms.share.turns)).await.unwrap_or_else(crashed);
        }
        if self.pace.is_brief() {
            if let Some(returned) = schedule::in_place(&mut work, &call.outlasted).await {
                self.pace.note_brief_call();
                return returned;
            }
            self.pace.note_long_call();
        }
        let finished = Box::pin(schedule::in_background(work, self.terms.share.turns.clone())).await;
        if !call.outlasted.load(SeqCst) {
            self.pace.note_brief_call();
        }
        finished.unwrap_or_else(crashed)
    }

    async fn run(self: Arc<Self>, operation: Arc<Operation>, call: Arc<CallContext>) -> Result<Returned, Fault> {
        let mut output_limit = self.terms.limits.output;
        if operation.is_listing() {
            output_limit = output_limit.max(MIN_LISTING);
        } else {
            for secret in &call.secrets {
                secret.check_revealed().map_err(Fault::Setup)?;
            }
        }
        let (mut output, mut used) = self.run_guest(&operation, &call).await?;

        let size = measure(&mut output);
        if size > output_limit {
            return Err(Fault::Output(output_limit));
        }
        let mut charge = None;
        if size > LARGE as u64 {
            charge = Some(used.store.data_mut().meter.split_off(size));
        }
        let mut instance = None;
        if charge.is_none() && !call.outlasted.load(SeqCst) {
            instance = Some(used);
        } else {
            drop(used);
        }
        if call.redactor.has_secrets() {
            if charge.is_some() {
                schedule::leave_place(&call.outlasted).await;
            }
            redact(&mut output, &call.redactor);
            // A placeholder can be longer than its secret.
            if measure(&mut output) > output_limit {
                return Err(Fault::Output(output_limit));
            }
        }
        Ok(Returned { output, memory_if_large: charge, instance })
    }

    async fn run_guest(&self, operation: &Operation, call: &Arc<CallContext>) -> Result<(Output, UsedInstance), Fault> {
        let code = self.code.linked();
        let (mut store, made) = match self.sandbox.spares.take(&code) {
            Some(Spare { store, guest, size, .. }) => (store, Some((guest, size))),
            None => (Store::new(code.pre.engine(), State::default()), None),
        };
        State::assign(&mut store, call);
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
        let (output, size) = ended.map_err(|error| store.data_mut().explain(&error))?;
        Ok((output, UsedInstance { store, code, size, spares: self.sandbox.spares.clone() }))
    }
}

fn crashed(error: JoinError) -> Result<Returned, Fault> {
    Err(Fault::Crash(error.to_string(), Default::default()))
}

fn measure(output: &mut Output) -> u64 {
    let mut size = 0;
    output.visit(&mut |part| {
        let length = match part {
            Part::Text(text) => text.len(),
            Part::Binary(bytes) => bytes.len(),
        };
        size += length as u64 + PART_OVERHEAD;
    });
    size
}

fn redact(output: &mut Output, redactor: &Redactor) {
    output.visit(&mut |part| match part {
        Part::Text(text) => *text = redactor.text(std::mem::take(text)),
        Part::Binary(bytes) => *bytes = redactor.bytes(std::mem::take(bytes)),
    });
}
