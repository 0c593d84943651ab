//! Carries change notices to those who asked for them.

use super::link::Link;
use super::outlet::{Outgoing, Outlet};
use super::session::Session;
use super::state::Server;
use crate::tenant::{EVERY_TASK, Mailbox};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use tokio::sync::broadcast::Receiver;
use toolbay_protocol::notice::{self, Change};
use toolbay_protocol::request::Interests;
use toolbay_protocol::{Error, Id, Reply};

/// Sends a session its notices, from `initialize` until the session or the host ends.
pub async fn send_notices(server: &Server, session: &Session, outlet: Outlet) {
    let notices = async {
        let mailbox = session.mailbox.wait().await;
        loop {
            let mail = mailbox.next().await;
            let changes = session.with_interests(|interests| mail.wanted(interests));
            if !send_changes(changes, None, &outlet).await {
                return;
            }
        }
    };
    server.app.stopping.run_until_cancelled(session.closed.run_until_cancelled(notices)).await;
}

/// It says whether the client is still there.
async fn send_changes(changes: Vec<Change>, subscription: Option<&Id>, outlet: &Outlet) -> bool {
    for change in changes {
        if !outlet.send(Outgoing::Message(change.encode(subscription))).await {
            return false;
        }
    }
    true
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

    let tasks = async {
        if let Some(task_changes) = task_changes {
            follow_tasks(server, id, &interests, task_changes, link).await;
        }
    };
    tokio::select! {
        biased;
        () = server.app.stopping.cancelled() => {}
        () = access.lapsed() => {}
        _ = async { tokio::join!(follow_changes(&mailbox, id, &interests, &link.outlet), tasks) } => {}
    }
    Ok(Reply::ListenEnded)
}

async fn follow_changes(mailbox: &Mailbox, id: &Id, interests: &Interests, outlet: &Outlet) {
    loop {
        let changes = mailbox.next().await.wanted(interests);
        if !send_changes(changes, Some(id), outlet).await {
            return;
        }
    }
}

async fn follow_tasks(server: &Server, id: &Id, interests: &Interests, mut changes: Receiver<String>, link: &Link) {
    let tenant = &link.access.tenant;
    let mut digests_sent = HashMap::new();
    let mut changed = EVERY_TASK.to_owned();
    loop {
        for task in interests.task_ids.iter().filter(|task| changed == EVERY_TASK || changed == **task) {
            let Ok((description, large_json)) = server.tasks.describe(&link.access, task).await else { continue };
            let id = id.clone();
            let encode = move || {
                let notice = notice::task(&id, description);
                (Sha256::digest(&notice), notice)
            };
            let (digest, notice) = if large_json.is_some() { tenant.workers.run(encode).await } else { encode() };
            if digests_sent.insert(task, digest) == Some(digest) {
                continue;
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
