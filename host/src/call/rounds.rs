//! The loop over a call's rounds, and what happens between two of them.

use super::answers::{AnswerSheet, add_answers};
use super::awaited_sign_in::{AwaitedSignIn, ResumedSignIn, SIGN_IN_KEY};
use super::context::{AnswerRoute, Context, LongCalls, Unanswered};
use super::history::{Fingerprint, SavedCall};
use super::job::{Job, Step};
use super::meaning::Questions;
use super::outcome::{Finished, Outcome, Paused};
use super::policy_name::PolicyName;
use super::sign_in::{self, BeforeRound};
use crate::store::Ticket;
use std::sync::Arc;
use std::time::Duration;
use toolbay_protocol::question::Question;
use toolbay_protocol::{Error, Object};
use toolbay_sandbox::contract::TaskNeed;

/// How long a call may go on once the host is stopping and the call's plugin has loaded.
pub const GRACE: Duration = Duration::from_secs(5);

pub(super) async fn run_rounds(mut job: Box<Job>, context: &Context) -> Result<Finished, Error> {
    loop {
        if sign_in::may_be_needed(&job) {
            match Box::pin(sign_in::before_round(&mut job, context)).await? {
                BeforeRound::GoOn => {}
                BeforeRound::End(reply) => return Ok(Outcome::Replied(reply).into()),
                BeforeRound::Pause(question, awaited) => {
                    let paused = Box::pin(pause_for_sign_in(*job, question, awaited)).await?;
                    return Ok(Outcome::Paused(Box::new(paused)).into());
                }
            }
        }
        // A task's message shows the progress of the round that is running, and need not rise.
        if context.is_task {
            *job.info.last_progress.lock() = None;
        }
        let (step, mut holdings) = job.run_round(context).await?;
        match step {
            Step::Done(reply) => return Ok(Finished { outcome: Outcome::Replied(reply), holdings }),
            Step::Ask(questions) if context.answer_route == AnswerRoute::Retry => {
                // The round keeps its place until the reply is queued, and nothing else.
                holdings.instance = None;
                holdings.large_json = None;
                let paused = Box::pin(pause(*job, questions)).await?;
                return Ok(Finished { outcome: Outcome::Paused(Box::new(paused)), holdings });
            }
            Step::Ask(questions) => {
                // No instance and no place waits for a person.
                drop(holdings);
                match Box::pin(await_answers(&mut job, questions, context)).await {
                    Ok(()) => {}
                    Err(Unanswered::Refused(error)) => return Err(error),
                    Err(Unanswered::Never(why)) => {
                        let message = format!("{} got no answer to its question: {why}", job.plugin.name());
                        return Ok(Outcome::Replied(job.stopped(message, context)).into());
                    }
                }
            }
            Step::StandAside => {
                drop(holdings);
                Box::pin(job.wait_until_woken()).await;
            }
            Step::BecomeTask(need) => {
                drop(holdings);
                Arc::make_mut(&mut job.history).is_long = true;
                if should_detach(&job, need, context)? {
                    return Ok(Outcome::Detached(job).into());
                }
            }
        }
    }
}

fn should_detach(job: &Job, need: TaskNeed, context: &Context) -> Result<bool, Error> {
    if context.long_calls == LongCalls::AreAwaited {
        return Ok(false);
    }
    // Scopes open a task by its one name, which such a call lacks.
    if matches!(job.policy_name, PolicyName::AnyOperation) {
        return Ok(false);
    }
    match context.client.check_tasks() {
        Ok(()) => Ok(job.tool.is_some()),
        Err(lacking) if need == TaskNeed::Required => Err(lacking),
        Err(_) => Ok(false),
    }
}

/// Notes the questions and the plugin's state for the next round.
fn note_questions(job: &mut Job, questions: &mut Questions) {
    let history = Arc::make_mut(&mut job.history);
    history.pauses += 1;
    history.asked = questions.list.iter().map(|(key, question)| (key.clone(), question.topic)).collect();
    history.answers.retain(|key, _| !history.asked.contains_key(key));
    if let Some(state) = questions.state.take() {
        history.state = Some(state);
    }
}

async fn await_answers(job: &mut Job, mut questions: Questions, context: &Context) -> Result<(), Unanswered> {
    note_questions(job, &mut questions);
    // The sheet's permit covers the whole history.
    job.history_permit = None;
    let budget = &context.access.tenant.budgets.questions;
    let sheet = Arc::new(AnswerSheet::new(budget, &job.history, questions.size).map_err(Unanswered::Refused)?);

    let timeout = job.plugin.settings().answer_timeout;
    let asking = tokio::time::timeout(timeout, context.audience.ask(questions.list, sheet.clone()));
    match job.info.app.stopping.run_until_cancelled(asking).await {
        Some(Ok(asked)) => asked?,
        Some(Err(_)) => {
            let why = format!("none came within {} (limits.answer-timeout)", humantime::format_duration(timeout));
            return Err(Unanswered::Never(why));
        }
        None => return Err(Unanswered::Never("Toolbay is stopping".into())),
    }
    job.history_permit = sheet.hand_in(Arc::make_mut(&mut job.history));
    Ok(())
}

async fn pause(mut job: Job, mut questions: Questions) -> Result<Paused, Error> {
    note_questions(&mut job, &mut questions);
    let ticket = Ticket::new(job.plugin.settings().answer_timeout);
    let saved = save(job, ticket, None).await?;
    Ok(Paused { size: questions.size + saved.size(), questions: questions.list, saved })
}

async fn pause_for_sign_in(mut job: Job, question: Question, awaited: AwaitedSignIn) -> Result<Paused, Error> {
    // Otherwise the old state and the new one could each go on, with the same answers.
    if let Some(ticket) = job.ticket.take() {
        job.redeem(ticket).await?;
    }
    let life = job.plugin.settings().answer_timeout;
    let has_run = job.history.pauses > 0 || job.history.is_long;
    let ticket = if has_run { Ticket::new(life) } else { Ticket::before_first_round(life) };
    let saved = save(job, ticket, Some(awaited)).await?;
    Ok(Paused { size: sign_in::QUESTION_SIZE + saved.size(), questions: vec![(SIGN_IN_KEY.into(), question)], saved })
}

async fn save(job: Job, ticket: Ticket, sign_in: Option<AwaitedSignIn>) -> Result<SavedCall, Error> {
    let fingerprint = fingerprint(&job).await;
    job.info.app.store.issue(&job.info.access.tenant, ticket).await?;
    let history = Arc::unwrap_or_clone(job.history);
    Ok(SavedCall { id: job.info.id, fingerprint, ticket, time_spent: job.time_spent, history, sign_in })
}

/// Has a new job go on from where a paused one left off.
pub(super) async fn resume(job: &mut Job, saved: SavedCall, answers: Object) -> Result<(), Error> {
    let mut history = saved.history;
    // This comes before anything that waits, so that large answers are read where the request was.
    let added = match saved.sign_in {
        Some(awaited) => ResumedSignIn::new(awaited, answers, saved.ticket.time_left()).map(Box::new).map(Some),
        None => add_answers(&mut history, answers).map(|()| None),
    };
    if saved.fingerprint != fingerprint(job).await {
        return Err(SavedCall::mismatch());
    }
    if saved.ticket.has_expired() {
        return Err(Error::invalid_params("the requestState has expired; start the call again"));
    }
    job.resumed_sign_in = added?;
    job.history = Arc::new(history);
    job.time_spent.running += saved.time_spent.running;
    job.time_spent.queued += saved.time_spent.queued;
    job.ticket = Some(saved.ticket);
    Ok(())
}

async fn fingerprint(job: &Job) -> Fingerprint {
    let binding = job.binding.clone();
    let operation = job.operation.clone();
    let work = move || Fingerprint::of(&binding.terms.plugin, &binding.code.digest, &operation);
    let (fingerprint, _permit) =
        job.info.access.tenant.workers.run_on_json(Fingerprint::work_for(&job.operation), work).await;
    fingerprint
}
