//! The one entry to a call. However the call ends, it ends here, and is put on record here.

use super::answers::add_early_answers;
use super::context::Context;
use super::info::CallInfo;
use super::job::Job;
use super::outcome::{Finished, Outcome};
use super::request::Request;
use super::resolve::{Resolution, list_and_key, resolve};
use super::rounds::{GRACE, resume, run_rounds};
use super::skill_file;
use super::verdict::{put_on_record, record_refusal};
use crate::app::App;
use crate::catalog::BuildGate;
use crate::observe::{CallId, NewCall, Record};
use crate::tenant::Access;
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use toolbay_protocol::Error;

pub enum Start {
    New(Box<Request>),
    /// A call that ended as `Detached` goes on.
    Detached(Box<Job>),
}

/// Runs a call until it has an outcome. To stop it, cancel the context: a future that is dropped leaves no record.
pub async fn run(app: &Arc<App>, start: Start, context: &Context) -> Finished {
    let (id, record) = match &start {
        Start::New(request) => {
            let id = CallId::random();
            match begin_record(app, id, request, &context.access) {
                Ok(record) => (id, record),
                Err(error) => return Outcome::Refused(error).into(),
            }
        }
        Start::Detached(job) => (job.info.id, job.info.record.clone()),
    };
    let finished = {
        let work = pin!(prepare_and_run(app, start, id, record.clone(), context));
        tokio::select! {
            biased;
            ended = AssertUnwindSafe(work).catch_unwind() => {
                let ended = ended.unwrap_or_else(|_| Err(Error::panicked()));
                ended.unwrap_or_else(|error| Outcome::Refused(error).into())
            }
            () = context.cancelled.cancelled() => Outcome::Cancelled.into(),
            () = context.access.revoked().cancelled() => Outcome::Refused(Access::revocation()).into(),
        }
    };
    if let Some(record) = &record {
        put_on_record(record, &finished.outcome, &context.client);
    }
    finished
}

/// Ends a detached call that cannot go on after all.
pub fn abandon(job: Job, why: &Error) {
    if let Some(record) = &job.info.record {
        record_refusal(record, why, &job.info.client);
    }
}

fn begin_record(app: &App, id: CallId, request: &Request, access: &Access) -> Result<Option<Arc<Record>>, Error> {
    let call = NewCall {
        id,
        request_id: request.id.as_ref(),
        principal: &access.principal,
        target: &request.target,
        arguments: &request.arguments,
        meta: &request.meta,
        headers: request.headers.as_deref(),
    };
    app.catalog.with_config(|config| Record::begin(&app.observer, &config.integrations, call))
}

async fn prepare_and_run(
    app: &Arc<App>,
    start: Start,
    id: CallId,
    record: Option<Arc<Record>>,
    context: &Context,
) -> Result<Finished, Error> {
    // The caller may have gone before the call was first polled.
    if context.cancelled.is_cancelled() {
        return Ok(Outcome::Cancelled.into());
    }
    if context.access.revoked().is_cancelled() {
        return Err(Access::revocation());
    }
    let job = match start {
        Start::Detached(job) => job,
        Start::New(request) => {
            let Request { id: _, target, arguments, meta, headers, saved, answers } = *request;
            if let Some(gate) = app.build_gate.get() {
                Box::pin(wait_for_build(app, gate)).await?;
            }
            // The record takes on a paused call's id only once its ticket has proved good.
            let id = if let Some(Ok(saved)) = &saved { saved.id } else { id };
            let access = context.access.clone();
            let client = context.client.clone();
            let last_progress = Default::default();
            let info = Arc::new(CallInfo { app: app.clone(), id, access, client, target, meta, record, last_progress });
            let mut job = match resolve(&info, arguments, headers).await? {
                Resolution::Run(resolved) => Box::new(Job::new(info, resolved)),
                Resolution::Answered(reply) => return Ok(Outcome::Replied(reply).into()),
                Resolution::SkillFile(route, file) => {
                    let (_, uri) = list_and_key(&info.target);
                    return Box::pin(skill_file::read(route, uri.to_owned(), file, context)).await;
                }
            };
            match saved {
                Some(saved) => Box::pin(resume(&mut job, *saved?, answers)).await?,
                None if answers.is_empty() => {}
                None => {
                    let settings = job.plugin.settings();
                    add_early_answers(Arc::make_mut(&mut job.history), answers, |topic| settings.may_ask(topic))?;
                }
            }
            job
        }
    };
    tokio::select! {
        biased;
        finished = run_rounds(job, context) => finished,
        () = end_of_grace(app) => {
            Err(Error::internal(format!("Toolbay is stopping, and the call did not finish within {GRACE:?}")))
        }
    }
}

async fn wait_for_build(app: &App, gate: &BuildGate) -> Result<(), Error> {
    tokio::select! {
        () = gate.pass() => Ok(()),
        () = end_of_grace(app) => {
            Err(Error::internal(format!("Toolbay is stopping, and the build did not finish within {GRACE:?}")))
        }
    }
}

async fn end_of_grace(app: &App) {
    app.stopping.cancelled().await;
    Box::pin(tokio::time::sleep(GRACE)).await;
}
