//! Serves one request, by its method.

use super::calls::serve_call;
use super::link::Link;
use super::listen::listen;
use super::served::{Encoded, Served};
use super::session::{InFlight, SessionEdit};
use super::state::Server;
use crate::catalog::instructions::{instructions, instructions_with_heading};
use crate::store::TaskCommand;
use crate::tenant::{Access, BytesPermit, LargeJsonPermit};
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use toolbay_protocol::reply::Page;
use toolbay_protocol::request::Method;
use toolbay_protocol::{Client, Error, Id, List, Reply};

/// A request that has been decoded, and that its client can now cancel.
pub(super) struct OpenRequest {
    pub id: Id,
    pub client: Arc<Client>,
    pub method: Method,
    pub in_flight: InFlight,
}

/// It gives `None` if the request is cancelled. A request in a batch has no permit of its own.
pub(super) async fn serve(
    server: &Arc<Server>,
    request: OpenRequest,
    link: &Link,
    mut permit: Option<BytesPermit>,
) -> Option<Encoded> {
    let OpenRequest { id, client, method, in_flight } = request;
    let served = match method {
        // A call must reach its end to be put on record, so it watches for cancellation itself.
        Method::Call(call) => serve_call(server, &id, *call, &client, link, &in_flight.cancelled, permit).await?,
        method => {
            if let Method::Listen(_) = method {
                // It may last for days, so it counts against a budget of its own.
                permit = None;
            }
            let work = AssertUnwindSafe(Box::pin(serve_other(server, &id, method, &client, link))).catch_unwind();
            let until_revoked = link.access.revoked().run_until_cancelled(work);
            match Box::pin(in_flight.cancelled.run_until_cancelled(until_revoked)).await? {
                Some(Ok(Ok((reply, large_json)))) => Served::new(Ok(reply), permit).with_large_json(large_json),
                Some(Ok(Err(error))) => Served::new(Err(error), permit),
                Some(Err(_panic)) => Served::new(Err(Error::panicked()), permit),
                None => Served::new(Err(Access::revocation()), permit),
            }
        }
    };
    Some(served.encode(id, client, &link.access.tenant.workers).await)
}

/// A large reply comes with its permit.
async fn serve_other(
    server: &Server,
    id: &Id,
    method: Method,
    client: &Client,
    link: &Link,
) -> Result<(Reply, Option<LargeJsonPermit>), Error> {
    let access = &link.access;
    if let Some(edit) = SessionEdit::of(&method) {
        server.sessions.share_edit(link, edit).await?;
    }
    if let Some(gate) = server.app.build_gate.get()
        && matches!(method, Method::List { .. } | Method::GetSkill(_) | Method::ReadDirectory(_))
    {
        gate.pass_or_give_up().await;
    }
    let reply = match method {
        Method::Ping | Method::SetLevel(_) | Method::Subscribe(_) | Method::Unsubscribe(_) => Reply::Empty,
        Method::Initialize | Method::Discover => {
            let introductions = server.app.catalog.view(access)?.introductions_for(access).await;
            let write = if client.shows_one_line_of_instructions() { instructions_with_heading } else { instructions };
            Reply::Welcome { instructions: write(&introductions) }
        }
        Method::List { list, cursor } => {
            let view = server.app.catalog.view(access)?;
            if list == List::Skills {
                view.wait_for_skills(access.principal.subject.as_ref()).await;
            }
            let lists = view.lists_for(access).await;
            let owner = (&access.principal, access.scopes.as_ref().map(|(_, held)| held));
            lists.page(list, cursor.as_deref(), &owner)?
        }
        Method::GetSkill(uri) => Reply::Skill(server.app.catalog.view(access)?.skill(&uri, access).await?),
        Method::ReadDirectory(uri) => {
            let children = server.app.catalog.view(access)?.skill_folder(&uri, access).await?;
            Reply::Page { page: Arc::new(Page::new(List::Resources, children)), next_cursor: None }
        }
        Method::Listen(interests) => listen(server, id, interests, link).await?,
        Method::GetTask(task) => {
            let (description, large_json) = server.tasks.describe(access, &task).await?;
            return Ok((Reply::TaskState(description), large_json));
        }
        Method::UpdateTask { id: task, answers } => {
            server.tasks.update_or_cancel(access, task, TaskCommand::Answer(answers)).await?;
            Reply::Empty
        }
        Method::CancelTask(task) => {
            server.tasks.update_or_cancel(access, task, TaskCommand::Cancel).await?;
            Reply::Empty
        }
        Method::Call(_) => unreachable!("a call is served apart"),
    };
    Ok((reply, None))
}
