//! A call that has been resolved, and the running of one round of it.

use super::awaited_sign_in::ResumedSignIn;
use super::check::Checker;
use super::context::Context;
use super::history::{History, TimeSpent};
use super::info::CallInfo;
use super::kept_round::{self, TargetIsGone};
use super::last_round::LastRound;
use super::meaning::{self, Meaning, Questions};
use super::output::with_denials;
use super::overlap::Overlap;
use super::plugin_link;
use super::policy_name::PolicyName;
use super::resolve::{Resolved, list_and_key};
use super::round::{Holdings, Round};
use crate::catalog::{Plugin, Tool};
use crate::store::Ticket;
use crate::tenant::{BytesPermit, CallPermit, GateRequest, InstancePermit, Queueing};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};
use toolbay_protocol::{Error, List, Reply};
use toolbay_sandbox::contract::TaskNeed;
use toolbay_sandbox::{Binding, Caller, Denial, Fault, Operation, Output};

const MAX_PAUSES: u32 = 16;
/// A result that came just in time is not lost for want of time to check it.
const LEAST_CHECKING_TIME: Duration = Duration::from_secs(1);

/// Everything that a call needs to go on. It keeps the code that it began with, and never the grants.
pub struct Job {
    pub(super) info: Arc<CallInfo>,
    pub(super) plugin: Arc<Plugin>,
    pub(super) binding: Arc<Binding>,
    pub(super) operation: Arc<Operation>,
    pub(super) tool: Option<Arc<Tool>>,
    pub(super) policy_name: PolicyName,
    pub(super) history: Arc<History>,
    pub(super) time_spent: TimeSpent,
    /// The ticket of the paused call that this continues, until it is used up.
    pub(super) ticket: Option<Ticket>,
    /// It covers the history, from the first answer that the call has waited for.
    pub(super) history_permit: Option<BytesPermit>,
    /// The sign-in that the paused call was waiting for, until that has been seen to.
    pub(super) resumed_sign_in: Option<Box<ResumedSignIn>>,
    /// It is there while the call is under way in the instance of a plugin that takes turns.
    overlap: Option<Box<Overlap>>,
}

/// How a round has ended.
pub(super) enum Step {
    Done(Reply),
    Ask(Questions),
    BecomeTask(TaskNeed),
    /// The plugin waits for something, and lets its user's other calls run meanwhile.
    StandAside,
}

/// Puts a denial into words for whoever reads the result.
type Wording = fn(&Denial) -> String;

impl Job {
    pub(super) fn new(info: Arc<CallInfo>, resolved: Resolved) -> Self {
        Self {
            info,
            binding: resolved.route.loaded.binding.clone(),
            plugin: resolved.route.plugin,
            operation: Arc::new(resolved.operation),
            tool: resolved.tool,
            policy_name: resolved.policy_name,
            history: Arc::default(),
            time_spent: TimeSpent { running: resolved.checking_time, queued: Duration::ZERO },
            ticket: None,
            history_permit: None,
            resumed_sign_in: None,
            overlap: None,
        }
    }

    /// The name or URI that a token's scopes are matched against.
    pub fn target_name(&self) -> &str {
        if let PolicyName::Operation { served, .. } = &self.policy_name {
            return served;
        }
        let (_, name) = list_and_key(&self.info.target);
        name
    }

    /// The time that all of its rounds may run for together. They may wait in the queue for as long again.
    pub fn timeout(&self) -> Duration {
        let settings = self.plugin.settings();
        if self.history.is_long { settings.task_timeout } else { settings.timeout }
    }

    fn time_left(&self) -> Duration {
        self.timeout().saturating_sub(self.time_spent.running)
    }

    /// It continues a sentence that begins with the plugin's name.
    fn out_of_time(&self) -> String {
        let key = if self.history.is_long { "limits.task-timeout" } else { "limits.timeout" };
        let rounds = if self.history.pauses > 0 { ", in all of its rounds together" } else { "" };
        format!("{}{rounds} ({key})", Fault::Timeout(self.timeout()))
    }

    /// A failure that the model should read, where the request is one that has such a result.
    pub(super) fn failed(&self, message: String) -> Reply {
        if self.tool.is_some() { Reply::ToolFailed(message) } else { Reply::Error(Error::internal(message)) }
    }

    /// Like `failed`, for a call that the host has ended. A task has then failed, and not completed with an error.
    pub(super) fn stopped(&self, message: String, context: &Context) -> Reply {
        if let Some(record) = &self.info.record {
            record.stopped_by_host(&message);
        }
        if context.is_task { Reply::Error(Error::internal(message)) } else { self.failed(message) }
    }

    /// Logs what the plugin did wrong, and gives the message for its caller.
    fn blame(&self, what: &str, denials: &[String]) -> String {
        let plugin = self.plugin.name();
        let tenant = self.info.access.tenant.name();
        tracing::warn!(plugin, tenant, call = %self.info.id, cause = what, "call failed");
        with_denials(format!("{plugin} {what}"), denials)
    }

    pub(super) async fn run_round(&mut self, context: &Context) -> Result<(Step, Holdings), Error> {
        let (permit, instance_permit) = match self.admit(context).await? {
            Admission::Admitted(permit, instance_permit) => (Arc::new(permit), instance_permit),
            Admission::Ended(why) => {
                return Ok((Step::Done(self.stopped(self.blame(&why, &[]), context)), Holdings::default()));
            }
        };
        if let Some(record) = &self.info.record
            && !self.history.answers.is_empty()
        {
            record.note_answers();
        }
        let audience = context.audience.clone();
        let history = self.history.clone();
        let only_tells = self.tool.as_ref().is_some_and(|tool| tool.only_tells_of_operations());
        let round = Round::new(
            self.info.clone(),
            self.plugin.clone(),
            history,
            audience,
            only_tells,
            permit.clone(),
            instance_permit,
        );
        let operation = self.operation.clone();
        let mut outcome = if round.instance_permit.is_some() {
            let turn = self.overlap.as_mut().map(|overlap| overlap.begin_round(&round));
            match kept_round::run(self.binding.clone(), operation, round.clone(), turn, self.time_left()).await {
                Ok(outcome) => outcome,
                Err(TargetIsGone) => {
                    drop((round, permit, self.overlap.take()));
                    return Err(Box::pin(self.why_target_is_gone()).await);
                }
            }
        } else {
            self.binding.call(operation, round.clone(), self.time_left()).await
        };
        self.time_spent.running += round.started.elapsed();
        round.announce_deferred_changes();
        if let Some(mut overlap) = self.overlap.take()
            && overlap.end_round(&round, &mut outcome)
        {
            overlap.last_round = Some(LastRound {
                info: self.info.clone(),
                plugin: self.plugin.clone(),
                binding: self.binding.clone(),
                operation: self.operation.clone(),
                history: self.history.clone(),
                audience: context.audience.clone(),
                only_tells,
                is_on_record: round.is_on_record.load(SeqCst),
            });
            self.overlap = Some(overlap);
            return Ok((Step::StandAside, Holdings::default()));
        }
        let word: Wording = if round.is_model() { Denial::for_model } else { Denial::to_string };
        let restart_note = kept_round::restart_note(&round, &outcome);
        drop(round);

        let mut denials: Vec<_> = outcome.denials.iter().map(word).collect();
        denials.extend(outcome.note);
        denials.extend(restart_note);
        let mut holdings = Holdings { _permit: Some(permit), ..Holdings::default() };
        let returned = match outcome.returned {
            Ok(returned) => returned,
            Err(fault) => {
                let what = if let Fault::Timeout(_) = fault { self.out_of_time() } else { fault.to_string() };
                return Ok((Step::Done(self.stopped(self.blame(&what, &denials), context)), holdings));
            }
        };
        holdings.instance = returned.instance;
        let meaning = if let Some(memory) = returned.memory_if_large {
            holdings._output_memory = Some(memory);
            holdings.large_json = Some(Box::pin(self.info.access.tenant.workers.large_json_permit()).await);
            Box::pin(self.read_on_worker(returned.output, denials.clone())).await
        } else {
            meaning::read(returned.output, self.plugin.name(), &self.info.target, &denials)
        };
        Ok((self.step_for(meaning, &denials, word).await?, holdings))
    }

    /// Whether the plugin is still at work on it, between two rounds that count as one.
    pub(super) fn has_stepped_aside(&self) -> bool {
        self.overlap.as_ref().is_some_and(|overlap| overlap.has_stepped_aside())
    }

    async fn why_target_is_gone(&self) -> Error {
        let (list, _) = list_and_key(&self.info.target);
        match self.info.app.catalog.view(&self.info.access) {
            Ok(view) => view.unknown(list, self.target_name(), &self.info.access).await,
            Err(error) => error,
        }
    }

    /// For a call that has stepped aside. The plugin is at work on it meanwhile, so that counts as running.
    pub(super) async fn wait_until_woken(&mut self) {
        let started = Instant::now();
        if let Some(overlap) = &self.overlap {
            overlap.wait_until_woken(self.time_left()).await;
        }
        self.time_spent.running += started.elapsed();
    }

    /// Waits for a place, and makes sure that the round may still run, and with which grants.
    async fn admit(&mut self, context: &Context) -> Result<Admission, Error> {
        let no_longer_served = || Ok(Admission::Ended("is no longer served, so this call cannot go on".into()));
        if !self.follow_reloads()? {
            return no_longer_served();
        }
        if self.time_left().is_zero() {
            return Ok(Admission::Ended(self.out_of_time()));
        }
        let access = &self.info.access;
        let mut instance_permit = None;
        if self.binding.code.is_stateful() {
            let arrived = Instant::now();
            if self.overlap.is_none() && self.binding.code.takes_turns() {
                let joining = Overlap::join(&self.info, &self.plugin, self.gate_request(context));
                self.overlap = Some(Box::new(Box::pin(joining).await?));
            }
            let waiting = access.instance_permit(&self.plugin.gate, self.plugin.name(), self.gate_request(context));
            instance_permit = Some(Box::pin(waiting).await?);
            self.time_spent.queued += arrived.elapsed();
        }
        let request = self.gate_request(context);
        let permit = access.tenant.call_permit(&self.plugin.gate, self.plugin.name(), request).await?;
        self.time_spent.queued += permit.waited;

        // The ticket is used up last, so that a client that was told to try again later can.
        if let Some(ticket) = self.ticket.take() {
            Box::pin(self.redeem(ticket)).await?;
        }
        if !self.follow_reloads()? {
            return no_longer_served();
        }
        // A user has one instance, so a call that went on with old code would end that of the new code.
        if instance_permit.is_some() && self.plugin.serves_other_code_than(&self.binding.code) {
            let advice = if self.has_stepped_aside() { "it may have done the work" } else { "make the call again" };
            return Ok(Admission::Ended(format!("was updated while this call waited; {advice}")));
        }
        Ok(Admission::Admitted(permit, instance_permit))
    }

    fn gate_request(&self, context: &Context) -> GateRequest {
        let timeout = self.timeout().saturating_sub(self.time_spent.queued);
        // A call that is under way must not be told to try again later.
        let queueing = if self.has_stepped_aside() { Queueing::AcceptedTask } else { context.queueing };
        GateRequest { timeout, is_long: self.history.is_long, queueing }
    }

    pub(super) async fn redeem(&self, ticket: Ticket) -> Result<(), Error> {
        if !self.info.app.store.redeem(&self.info.access.tenant, ticket).await? {
            return Err(Error::invalid_params("the requestState has already been used; start the call again"));
        }
        if let Some(record) = &self.info.record {
            record.continues(self.info.id);
        }
        Ok(())
    }

    /// Moves to the plugin's current grants and limits. It says whether the call's target is still served.
    pub(super) fn follow_reloads(&mut self) -> Result<bool, Error> {
        if !self.plugin.is_replaced() {
            return Ok(true);
        }
        let view = self.info.app.catalog.view(&self.info.access)?;
        let Some(current) = view.plugin(self.plugin.name()) else { return Ok(false) };
        let Some(binding) = current.adopt(&self.plugin, self.binding.code.clone()) else { return Ok(false) };
        self.plugin = current.clone();
        self.binding = binding;
        let filter = &current.settings().filter;
        Ok(match &self.policy_name {
            PolicyName::Target => filter.opens_operation(&self.operation),
            PolicyName::Operation { own, .. } => filter.opens_tool(own),
            PolicyName::AnyOperation => filter.opens_any(List::Tools),
        })
    }

    async fn read_on_worker(&self, output: Output, denials: Vec<String>) -> Meaning {
        let info = self.info.clone();
        let plugin = self.plugin.clone();
        self.info.access.tenant.workers.run(move || meaning::read(output, plugin.name(), &info.target, &denials)).await
    }

    async fn step_for(&mut self, meaning: Meaning, denials: &[String], word: Wording) -> Result<Step, Error> {
        let reply = match meaning {
            Meaning::Replied(Reply::Tool(result)) => match self.check_result(result).await {
                Ok(result) => Reply::Tool(result),
                Err(why) => self.failed(self.blame(&format!("returned a bad result: {why}"), denials)),
            },
            Meaning::Replied(reply) => reply,
            Meaning::Failed(message) => self.failed(with_denials(message, denials)),
            Meaning::Misbehaved(what) => self.failed(self.blame(&what, denials)),
            Meaning::WantsTask(_) if self.history.is_long => {
                self.failed(self.blame("asked to become a task twice", denials))
            }
            Meaning::WantsTask(need) => return Ok(Step::BecomeTask(need)),
            Meaning::Asks(mut questions) => match self.check_may_ask(&questions, word) {
                Ok(()) => {
                    for (_, question) in &mut questions.list {
                        question.check_client(&self.info.client)?;
                        plugin_link::warn_holder_of_key(question, &self.info.access);
                    }
                    return Ok(Step::Ask(questions));
                }
                Err(message) => self.failed(with_denials(message, denials)),
            },
        };
        Ok(Step::Done(reply))
    }

    async fn check_result(&mut self, result: serde_json::Value) -> Result<serde_json::Value, String> {
        let Some(tool) = &self.tool else { return Ok(result) };
        let timeout = self.time_left().max(LEAST_CHECKING_TIME);
        Checker { tenant: &self.info.access.tenant, plugin: &self.plugin, timeout }.result(tool, result).await
    }

    fn check_may_ask(&self, questions: &Questions, word: Wording) -> Result<(), String> {
        let plugin = self.plugin.name();
        if self.history.pauses >= MAX_PAUSES {
            return Err(format!("{plugin} was still asking after the limit of {MAX_PAUSES} rounds"));
        }
        for (_, question) in &questions.list {
            if let Some(grant) = self.plugin.settings().missing_grant_to_ask(question.topic) {
                let action = format!("ask the client for {}", question.topic.name());
                let denial = Denial::new(plugin, &action, grant, self.plugin.remedy());
                tracing::warn!(plugin, tenant = self.info.access.tenant.name(), denial = denial.to_string(), "denied");
                self.info.record_denial(&denial);
                if self.info.access.is_hosted_user() {
                    return Err(self.plugin.remedy().without_config_path(&word(&denial)));
                }
                return Err(word(&denial));
            }
        }
        Ok(())
    }
}

enum Admission {
    Admitted(CallPermit, Option<InstancePermit>),
    /// The call ends here. The text continues a sentence that begins with the plugin's name.
    Ended(String),
}
