//! Turns an MCP request into a call, and the call's outcome into a reply.

use super::audience::ClientAudience;
use super::link::Link;
use super::served::Served;
use super::state::Server;
use crate::call::{self, AnswerRoute, Context, Finished, LongCalls, Outcome, Paused, Request, Start};
use crate::tenant::{Access, BytesPermit, LargeJsonPermit, Queueing};
use std::sync::Arc;
use tokio_util::sync::CancellationToken;
use toolbay_protocol::request::{Call, Target};
use toolbay_protocol::{Client, Error, Id, Reply};

/// It gives `None` if the request is cancelled.
pub(super) async fn serve_call(
    server: &Server,
    id: &Id,
    call: Call,
    client: &Arc<Client>,
    link: &Link,
    cancelled: &CancellationToken,
    request_permit: Option<BytesPermit>,
) -> Option<Served> {
    let Call { target, arguments, answers, sealed_state, progress_token, meta } = call;
    let mut saved = None;
    if let Some(sealed) = sealed_state {
        saved = Some(Box::pin(server.seal.open(&sealed, &link.access.principal)).await);
    }
    let mut rounding_note = None;
    if matches!(target, Target::Tool(_)) {
        rounding_note = client.rounding_note(&arguments);
    }
    let headers = link.headers.clone();
    let request = Box::new(Request { id: Some(id.clone()), target, arguments, meta, headers, saved, answers });
    let context = Context {
        access: link.access.clone(),
        client: client.clone(),
        audience: Arc::new(ClientAudience::new(link, client, progress_token)),
        answer_route: if client.answers_by_retry() { AnswerRoute::Retry } else { AnswerRoute::Audience },
        long_calls: LongCalls::BecomeTasks,
        queueing: if link.outlet.is_shared() { Queueing::SharedHost } else { Queueing::LoneClient },
        is_task: false,
        cancelled: cancelled.clone(),
    };
    let Finished { outcome, mut holdings } = call::run(&server.app, Start::New(request), &context).await;
    let mut reply = match outcome {
        Outcome::Replied(reply) => reply,
        Outcome::Refused(error) => Reply::Error(error),
        Outcome::Paused(paused) => match Box::pin(ask_for_retry(server, *paused, &link.access)).await {
            Ok((reply, large_json)) => {
                holdings.large_json = large_json;
                reply
            }
            Err(error) => Reply::Error(error),
        },
        Outcome::Detached(job) => {
            // The task keeps the arguments, and so their permit.
            let starting = server.tasks.start(job, &link.access, client, request_permit);
            return Some(Served::new(Box::pin(cancelled.run_until_cancelled(starting)).await?, None));
        }
        Outcome::Cancelled => return None,
    };
    if let Some(note) = rounding_note {
        reply.add_note(&note);
    }
    Some(Served { reply, holdings, request_permit })
}

async fn ask_for_retry(
    server: &Server,
    paused: Paused,
    access: &Access,
) -> Result<(Reply, Option<LargeJsonPermit>), Error> {
    let key = server.seal.key().await?;
    let principal = access.principal.clone();
    let size = paused.size;
    let make_reply = move || {
        let requests = paused.questions.iter().map(|(key, question)| (key.clone(), question.embedded())).collect();
        Reply::InputRequired { requests, state: key.seal(&paused.saved, &principal) }
    };
    Ok(access.tenant.workers.run_on_json(size, make_reply).await)
}
