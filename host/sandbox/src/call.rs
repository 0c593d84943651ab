//! A binding, and the path that a call takes through a new instance.

use crate::call_context::CallContext;
use crate::caller::Caller;
use crate::code::Code;
use crate::copies::HeldStarts;
use crate::denial::Denial;
use crate::dispatch;
use crate::engine::Sandbox;
use crate::fault::Fault;
use crate::meter::MemoryCharge;
use crate::operation::{Operation, Output, Part};
use crate::own_thread::on_own_thread;
use crate::resources::BindingResources;
use crate::schedule::{self, Background, Pace};
use crate::spare::{UsedInstance, store_for};
use crate::substitution::reveal_hints;
use crate::terms::Terms;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use tokio::task::JoinError;

/// Each piece of an output counts for at least this much, as it will once it is JSON.
const PART_OVERHEAD: u64 = 16;
/// A tight limit on results must not keep a plugin from listing its tools.
const MIN_LISTING: u64 = 8 << 20;
/// Work on more bytes than this would hold up a thread that does I/O.
pub const LARGE: usize = 96 << 10;

/// One plugin's code under one tenant's terms.
pub struct Binding {
    pub(crate) sandbox: Arc<Sandbox>,
    pub code: Arc<Code>,
    pub terms: Arc<Terms>,
    pub(crate) resources: Arc<BindingResources>,
    pace: Pace,
    /// It is `None` if no call gets a copy.
    starts: Option<HeldStarts>,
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

impl Outcome {
    pub fn timed_out(timeout: Duration) -> Self {
        Self { returned: Err(Fault::Timeout(timeout)), denials: Vec::new(), note: None, depends_on_subject: false }
    }
}

impl Binding {
    pub fn new(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms) -> Arc<Self> {
        // A stateful plugin starts in each user's own instance, so only its listings would use a copy.
        let starts = if code.is_stateful() { None } else { Some(HeldStarts::default()) };
        Self::with_starts(sandbox, code, terms, starts)
    }

    /// A binding that starts its plugin in the call itself, since no other call would gain from a copy.
    pub fn for_one_call(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms) -> Arc<Self> {
        Self::with_starts(sandbox, code, terms, None)
    }

    fn with_starts(sandbox: Arc<Sandbox>, code: Arc<Code>, terms: Terms, starts: Option<HeldStarts>) -> Arc<Self> {
        let budget = sandbox.budget.clone();
        let evictor = sandbox.evictor.clone();
        let temporary_root = sandbox.temporary_root.clone();
        let resources = BindingResources::new(
            &terms,
            budget,
            evictor,
            temporary_root,
            code.attachments.clone(),
            code.manifest.as_ref(),
        );
        let resources = Arc::new(resources);
        Arc::new(Self { sandbox, code, terms: Arc::new(terms), resources, pace: Pace::default(), starts })
    }

    /// Runs `operation` in a new instance. Dropping the future stops the guest.
    pub async fn call(
        self: &Arc<Self>,
        operation: Arc<Operation>,
        caller: Arc<dyn Caller>,
        timeout: Duration,
    ) -> Outcome {
        let started = Instant::now();
        let Ok(call) = CallContext::new(self.terms.clone(), self.resources.clone(), caller, None, timeout).await else {
            return Outcome::timed_out(timeout);
        };
        let call = Arc::new(call);
        let time_left = timeout.saturating_sub(started.elapsed());
        self.conclude(self.clone().run(operation, call.clone()), &call, time_left, timeout).await
    }

    /// Runs `work` for at most `time_left` of the call's `timeout`, and gathers what the call has left behind.
    pub(crate) fn conclude(
        &self,
        work: impl Future<Output = Result<Returned, Fault>> + Send + 'static,
        call: &CallContext,
        time_left: Duration,
        timeout: Duration,
    ) -> impl Future<Output = Outcome> {
        // It is boxed first, so that the caller's future need not have room for it.
        let work = Box::pin(work);
        async move {
            let returned = schedule::within(time_left, pin!(self.schedule(work, call))).await;
            let mut denials = call.take_denials();
            if denials.is_empty()
                && let Some(ended) = &returned
            {
                denials = reveal_hints(call, ended.as_ref().map(|returned| &returned.output));
            }
            let note = call.unlisted_names.lock().note(&self.terms.plugin);
            Outcome {
                returned: returned.unwrap_or(Err(Fault::Timeout(timeout))),
                denials,
                note: note.map(|note| call.redactor.text(note)),
                depends_on_subject: call.depends_on_subject.load(SeqCst),
            }
        }
    }

    async fn schedule(
        &self,
        mut work: impl Future<Output = Result<Returned, Fault>> + Unpin + Send + 'static,
        call: &CallContext,
    ) -> Result<Returned, Fault> {
        let turns = &self.terms.share.turns;
        if self.resources.uses_files.load(SeqCst) {
            return Box::pin(on_own_thread(work, turns)).await.unwrap_or_else(crashed);
        }
        if self.pace.is_brief() {
            if let Some(returned) = schedule::in_place(&mut work, &call.outlasted).await {
                self.pace.note_brief_call();
                return returned;
            }
            self.pace.note_long_call();
        }
        let resources = self.resources.clone();
        let must_move = move || resources.uses_files.load(SeqCst);
        let finished = match Box::pin(schedule::in_background(work, turns.clone(), must_move)).await {
            Ok(Background::Finished(returned)) => Ok(returned),
            Ok(Background::MustMove(work)) => Box::pin(on_own_thread(work, turns)).await,
            Err(error) => Err(error),
        };
        if !call.outlasted.load(SeqCst) {
            self.pace.note_brief_call();
        }
        finished.unwrap_or_else(crashed)
    }

    /// Checks that the guest can run, and gives the limit on its output.
    pub(crate) fn check_before_running(&self, operation: &Operation, call: &CallContext) -> Result<u64, Fault> {
        if operation.is_listing() {
            return Ok(self.terms.limits.output.max(MIN_LISTING));
        }
        for secret in &call.secrets {
            if let Err(cause) = secret.check_revealed() {
                let shown = call.worded_for_caller(&cause);
                if shown != cause {
                    let terms = &self.terms;
                    tracing::warn!(plugin = terms.plugin, tenant = terms.share.tenant, cause, "cannot read a secret");
                }
                return Err(Fault::Setup(shown));
            }
        }
        Ok(self.terms.limits.output)
    }

    async fn run(self: Arc<Self>, operation: Arc<Operation>, call: Arc<CallContext>) -> Result<Returned, Fault> {
        let output_limit = self.check_before_running(&operation, &call)?;
        let (mut output, mut used) = self.run_guest(&operation, &call).await?;

        let mut charge = None;
        if let Some(size) = size_if_large(&mut output, output_limit)? {
            charge = Some(used.store.data_mut().meter.split_off(size));
        }
        let mut instance = None;
        if charge.is_none() && !call.outlasted.load(SeqCst) {
            instance = Some(used);
        } else {
            drop(used);
        }
        redact(&mut output, &call, charge.is_some(), output_limit).await?;
        Ok(Returned { output, memory_if_large: charge, instance })
    }

    async fn run_guest(&self, operation: &Operation, call: &Arc<CallContext>) -> Result<(Output, UsedInstance), Fault> {
        let code = match &self.starts {
            Some(held) => held.code_for(self.code.linked(), &self.code.starts, call, &self.sandbox).await,
            None => self.code.linked(),
        };
        let (mut store, made) = store_for(call, &code, self.sandbox.spares.take(&code))?;
        let work = async {
            let guest = match made {
                Some(guest) => guest,
                None => code.pre.instantiate_async(&mut store).await?,
            };
            dispatch::run(operation, &code, guest, &mut store).await
        };
        let ended = self.sandbox.ticker.while_polling(work).await;
        let output = ended.map_err(|error| store.data_mut().explain(&error))?;
        Ok((output, UsedInstance { store, code, spares: self.sandbox.spares.clone() }))
    }
}

fn crashed(error: JoinError) -> Result<Returned, Fault> {
    Err(Fault::Crash(error.to_string(), Default::default()))
}

pub(crate) fn measure(output: &mut Output) -> u64 {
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

/// The size of an output that is [`LARGE`]. It fails for one that is past `limit`.
pub(crate) fn size_if_large(output: &mut Output, limit: u64) -> Result<Option<u64>, Fault> {
    let size = measure(output);
    if size > limit {
        return Err(Fault::Output(limit));
    }
    Ok(if size > LARGE as u64 { Some(size) } else { None })
}

pub(crate) async fn redact(output: &mut Output, call: &CallContext, is_large: bool, limit: u64) -> Result<(), Fault> {
    let redactor = &call.redactor;
    if !redactor.has_secrets() {
        return Ok(());
    }
    if is_large {
        schedule::leave_place(&call.outlasted).await;
    }
    output.visit(&mut |part| match part {
        Part::Text(text) => *text = redactor.text(std::mem::take(text)),
        Part::Binary(bytes) => *bytes = redactor.bytes(std::mem::take(bytes)),
    });
    // A placeholder can be longer than its secret.
    if measure(output) > limit { Err(Fault::Output(limit)) } else { Ok(()) }
}
