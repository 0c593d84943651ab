//! Carries change notices to those who asked for them.

use super::link::Link;
use super::outlet::{Outgoing, Outlet};
use super::session::Session;
use super::state::Server;
use crate::tenant::{Access, EVERY_TASK, Mail, Mailbox, Tenant};
use bytes::Bytes;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use tokio::sync::broadcast::Receiver;
use toolbay_protocol::notice::{self, Change};
use toolbay_protocol::request::Interests;
use toolbay_protocol::{Error, Id, Reply};

/// More notices than this are encoded by the tenant's workers.
const MANY_CHANGES: usize = 32;

/// Sends a session its notices, from `initialize` until the session or the host ends.
/// `access` is that of the stream, whose scopes may be narrower than those of the token that subscribed.
pub async fn send_notices(server: &Server, session: &Session, access: &Access, outlet: Outlet) {
    let notices = async {
        let mailbox = session.mailbox.wait().await;
        let select = |mail: &Mail| {
            let mut changes = session.with_interests(|interests| mail.wanted(interests));
            changes.retain(|change| match change {
                Change::Document(uri) => access.reaches(uri),
                Change::List(_) => true,
            });
            changes
        };
        deliver(&session.tenant, mailbox, select, None, &outlet).await;
    };
    server.app.stopping.run_until_cancelled(session.closed.run_until_cancelled(notices)).await;
}

/// Sends what `select` wants of a mailbox, until the client has gone.
async fn deliver(
    tenant: &Tenant,
    mailbox: &Mailbox,
    select: impl Fn(&Mail) -> Vec<Change>,
    subscription: Option<&Id>,
    outlet: &Outlet,
) {
    loop {
        mailbox.wait().await;
        let turn = tenant.notices.delivery_turn.lock().await;
        // Other requests run between one listener and the next.
        tokio::task::yield_now().await;
        let changes = select(&mailbox.take());
        let are_many = changes.len() > MANY_CHANGES;
        let subscription = subscription.cloned();
        let encode = move || encode_together(&changes, subscription.as_ref());
        let (notices, lengths) = if are_many { tenant.workers.run(encode).await } else { encode() };
        let mut notices = tenant.budgets.unread.charge(notices).await;
        drop(turn);
        for length in lengths {
            if !outlet.send(Outgoing::Message(notices.split_to(length))).await {
                return;
            }
        }
    }
}

/// The notices in one buffer, so that they can be charged for as one, and the length of each.
fn encode_together(changes: &[Change], subscription: Option<&Id>) -> (Bytes, Vec<usize>) {
    let notices: Vec<_> = changes.iter().map(|change| change.encode(subscription)).collect();
    (notices.concat().into(), notices.iter().map(Bytes::len).collect())
}

/// Serves `subscriptions/listen` until the host stops or the token expires.
pub(super) async fn listen(server: &Server, id: &Id, mut interests: Interests, link: &Link) -> Result<Reply, Error> {
    let access = &link.access;
    let _bytes_permit = access.tenant.budgets.listeners.take(interests.size())?;
    let _session_permit = server.sessions.permit_for_listener(access)?;

    let mailbox = access.tenant.notices.open_mailbox(access.principal.subject.clone());
    let task_changes = if interests.task_ids.is_empty() { None } else { Some(access.tenant.notices.task_changes()) };
    interests.resource_subscriptions.retain(|uri| access.reaches(uri));
    for task in std::mem::take(&mut interests.task_ids) {
        if server.tasks.exists(access, &task).await {
            interests.task_ids.insert(task);
        }
    }
    link.outlet.send(Outgoing::Message(notice::acknowledged(id, &interests))).await;

    let changes = deliver(&access.tenant, &mailbox, |mail| mail.wanted(&interests), Some(id), &link.outlet);
    let tasks = async {
        if let Some(task_changes) = task_changes {
            follow_tasks(server, id, &interests, task_changes, link).await;
        }
    };
    tokio::select! {
        biased;
        () = server.app.stopping.cancelled() => {}
        () = access.lapsed() => {}
        _ = async { tokio::join!(changes, tasks) } => {}
    }
    Ok(Reply::ListenEnded)
}

async fn follow_tasks(server: &Server, id: &Id, interests: &Interests, mut changes: Receiver<String>, link: &Link) {
    let tenant = &link.access.tenant;
    let mut digests_sent = HashMap::new();
    let mut changed = EVERY_TASK.to_owned();
    loop {
        for task in interests.task_ids.iter().filter(|task| changed == EVERY_TASK || changed == **task) {
            let Ok((description, mut large_json)) = server.tasks.describe(&link.access, task).await else { continue };
            let id = id.clone();
            let encode = move || {
                let notice = notice::task(&id, description);
                (Sha256::digest(&notice), notice)
            };
            let (digest, notice) = if large_json.is_some() { tenant.workers.run(encode).await } else { encode() };
            if digests_sent.insert(task, digest) == Some(digest) {
                continue;
            }
            if let Some(permit) = &mut large_json {
                permit.release_hosts_part();
            }
            let notice = tenant.budgets.unread.charge(notice).await;
            drop(large_json);
            if !link.outlet.send(Outgoing::Message(notice)).await {
                return;
            }
        }
        changed = changes.recv().await.unwrap_or(EVERY_TASK.into());
    }
}
