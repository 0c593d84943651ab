//! Has the user of a hosted Toolbay sign in before a round runs.
//!
//! It comes before the round and never in place of its result, so no tool runs twice for it. While it waits, the call
//! holds no instance and no place, and uses none of its timeout.

use super::answers::AnswerSheet;
use super::awaited_sign_in::{AwaitedSignIn, ResumedSignIn, SIGN_IN_KEY};
use super::consent::Consent;
use super::context::{AnswerRoute, Context, Unanswered};
use super::history::History;
use super::job::Job;
use super::sign_in_wait::{Waited, is_open, keep_old_token, standings, wait_for_browser};
use crate::app::App;
use crate::browser_sign_in::{LinkPurpose, User};
use crate::config::Credential;
use crate::random::random_id;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use toolbay_protocol::question::{Question, Topic};
use toolbay_protocol::request::Target;
use toolbay_protocol::{Error, Reply, json};

/// Roughly the memory that the question takes.
pub(super) const QUESTION_SIZE: usize = 2 << 10;

const ASKS_AGAIN: &str = "A call that still needs it will ask again.";

pub(super) enum BeforeRound {
    GoOn,
    /// The caller is to put the question, and make the call again.
    Pause(Question, AwaitedSignIn),
    End(Reply),
}

/// Whoever started this process signs in at a terminal. A completion is typed with no thought of a question, and a
/// search of an API's operations stands for a list.
pub(super) fn may_be_needed(job: &Job) -> bool {
    if job.resumed_sign_in.is_some() {
        return true;
    }
    job.plugin.settings().secrets_to_sign_in_for().next().is_some()
        && !matches!(job.info.access.credential(), Credential::Local)
        && !matches!(job.info.target, Target::Completion { .. })
        && !job.tool.as_ref().is_some_and(|tool| tool.only_tells_of_operations())
        && !job.has_stepped_aside()
}

pub(super) async fn before_round(job: &mut Job, context: &Context) -> Result<BeforeRound, Error> {
    // A client that comes back with no answer is asked again.
    if let Some(resumed) = job.resumed_sign_in.take()
        && let ResumedSignIn { awaited, consent: Some(consent), time_left } = *resumed
    {
        let waited = match consent {
            Consent::Accepted => within(time_left, job.info.app.clone(), wait_for_browser(job, &awaited)).await?,
            Consent::Declined => Waited::Declined,
        };
        if let Some(reply) = reply_after(waited, job, &awaited).await {
            return Ok(BeforeRound::End(reply));
        }
    }
    while let Some(missing) = standings(job).await?.into_iter().find(|each| each.standing.must_sign_in) {
        let Some(user) = User::of(&context.access) else { break };
        let info = job.info.clone();
        let address = match info.app.sign_in_pages.address_for(&user, &info.app.catalog.config()).await {
            Ok(address) => address,
            Err(cause) => {
                let message = format!(
                    "{} needs the user to sign in, and the operator has not set that up: {cause}",
                    job.plugin.name()
                );
                return Ok(BeforeRound::End(job.stopped(message, context)));
            }
        };
        let purpose = LinkPurpose { user, plugin: job.plugin.name().into(), secret: missing.secret.clone() };
        let link_id = purpose.open_link(&info.app.store, &info.access.tenant, job.plugin.settings()).await?;
        let elicitation_id = random_id();
        let question = Question::link_of_host(&invitation(job), &address.link(&link_id), &elicitation_id);
        let awaited = AwaitedSignIn { secret: missing.secret, link_id, old_sign_in: missing.standing.sign_in };

        let waited = if question.check_client(&context.client).is_err() {
            Waited::NotAsked
        } else if context.answer_route == AnswerRoute::Retry {
            return Ok(BeforeRound::Pause(question, awaited));
        } else {
            let timeout = job.plugin.settings().answer_timeout;
            within(timeout, info.app.clone(), ask_and_wait(job, context, question, &elicitation_id, &awaited)).await?
        };
        if let Some(reply) = reply_after(waited, job, &awaited).await {
            return Ok(BeforeRound::End(reply));
        }
    }
    Ok(BeforeRound::GoOn)
}

/// It has no word of a plugin's or a provider's, since the user takes it for Toolbay's own.
fn invitation(job: &Job) -> String {
    format!("Toolbay asks you to sign in, so that the plugin {} can act for you.", job.plugin.name())
}

/// A stop does not wait for a person.
async fn within(
    timeout: Duration,
    app: Arc<App>,
    waiting: impl Future<Output = Result<Waited, Error>>,
) -> Result<Waited, Error> {
    match app.stopping.run_until_cancelled(tokio::time::timeout(timeout, waiting)).await {
        Some(Ok(waited)) => waited,
        Some(Err(_)) => Ok(Waited::TimedOut),
        None => Err(Error::new(Error::BUSY, "Toolbay is stopping; once you have signed in, make the call again")),
    }
}

/// The user may finish in the browser before or after the client answers.
async fn ask_and_wait(
    job: &mut Job,
    context: &Context,
    question: Question,
    elicitation_id: &str,
    awaited: &AwaitedSignIn,
) -> Result<Waited, Error> {
    let has_asked = AtomicBool::new(false);
    let info = job.info.clone();
    let asking = async {
        // A call that has queued behind another's question may get its turn just as the user finishes.
        if matches!(is_open(&info, awaited).await, Ok(false)) {
            std::future::pending::<()>().await;
        }
        has_asked.store(true, Relaxed);
        ask(context, question).await
    };
    let consent = async {
        match context.audience.shared_consent() {
            Some(shared) => shared.get_or_ask(&awaited.link_id, asking).await,
            None => asking.await,
        }
    };
    let waited = {
        let mut waiting = std::pin::pin!(wait_for_browser(job, awaited));
        tokio::select! {
            waited = &mut waiting => waited?,
            consent = consent => match consent {
                Ok(Consent::Accepted) => waiting.await?,
                Ok(Consent::Declined) => return Ok(Waited::Declined),
                Err(Unanswered::Never(_)) => return Ok(Waited::NotAsked),
                Err(Unanswered::Refused(error)) => return Err(error),
            },
        }
    };
    if has_asked.load(Relaxed) {
        context.audience.link_is_done(elicitation_id);
    }
    Ok(waited)
}

/// The answer goes into a history of its own, so that it never reaches the plugin.
async fn ask(context: &Context, question: Question) -> Result<Consent, Unanswered> {
    let mut history = History { asked: [(SIGN_IN_KEY.into(), Topic::Elicitation)].into(), ..History::default() };
    let sheet = AnswerSheet::new(&context.access.tenant.budgets.questions, &history, QUESTION_SIZE);
    let sheet = Arc::new(sheet.map_err(Unanswered::Refused)?);
    context.audience.ask(vec![(SIGN_IN_KEY.into(), question)], sheet.clone()).await?;
    sheet.hand_in(&mut history);
    let answer = history.answers.get(SIGN_IN_KEY).and_then(|text| json::parse(text.as_bytes()).ok());
    Ok(Consent::of(&answer.unwrap_or_default()))
}

/// It is `None` if the call goes on.
async fn reply_after(waited: Waited, job: &Job, awaited: &AwaitedSignIn) -> Option<Reply> {
    if matches!(waited, Waited::Declined) {
        keep_old_token(job, awaited).await;
    }
    let plugin = job.plugin.name();
    let app = &job.info.app;
    let with_link = || {
        let Ok(address) = app.sign_in_pages.address(&app.catalog.config()) else { return String::new() };
        let link = address.link(&awaited.link_id);
        format!(
            "The user must open this link in their own browser. Once they have signed in, make the call again:\n{link}"
        )
    };
    let (cause, advice) = match waited {
        Waited::SignedIn => return None,
        Waited::Declined => ("the user declined to sign in", ASKS_AGAIN.into()),
        Waited::LinkClosed => ("the sign-in was cancelled or refused in the browser", ASKS_AGAIN.into()),
        Waited::NotAsked => ("the user must sign in", with_link()),
        Waited::TimedOut => ("the user did not sign in within limits.answer-timeout", with_link()),
    };
    if let Some(record) = &job.info.record {
        record.replace_cause(cause);
    }
    Some(job.failed(format!("{plugin} did not go on, because {cause}. {advice}")))
}
