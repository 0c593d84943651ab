//! Carries change notices to those who asked for them.

use super::{Link, Outgoing, Outlet, Server, Session};
use crate::catalog::News;
use crate::config::Principal;
use futures_util::future::OptionFuture;
use sha2::{Digest, Sha256};
use std::collections::{HashMap, HashSet};
use tokio::sync::broadcast::Receiver;
use toolbay_protocol::notice::{self, Change};
use toolbay_protocol::request::Interests;
use toolbay_protocol::{Id, List, Reply};

/// In place of a task's id, when any may have changed.
pub(super) const EVERY_TASK: &str = "*";

/// All the news that is waiting. `None` if some were missed.
async fn next_changes(changes: &mut Receiver<News>) -> Option<Vec<News>> {
    let mut batch = vec![changes.recv().await.ok()?];
    for _ in 0..changes.len() {
        batch.push(changes.try_recv().ok()?);
    }
    Some(batch)
}

/// Each change once. A listener that missed changes is told that everything it follows has changed.
fn wanted(batch: Option<Vec<News>>, interests: &Interests, listener: &Principal) -> Vec<Change> {
    let is_another_s = |change: &Change| matches!(change, Change::Private { subject, .. } if listener.subject.as_deref() != Some(subject));
    let documents = || interests.resource_subscriptions.iter().cloned();
    let changes_of = |news| match news {
        News::Change(change) => vec![change],
        News::Replaced(listing) => {
            documents().filter(|uri| listing.answers(List::Resources, uri)).map(Change::Document).collect()
        }
    };
    let mut changes: Vec<_> = match batch {
        Some(batch) => batch.into_iter().flat_map(changes_of).collect(),
        None => {
            let lists = [List::Tools, List::Prompts, List::Resources].map(Change::List);
            lists.into_iter().chain(documents().map(Change::Document)).collect()
        }
    };
    let mut seen = HashSet::new();
    changes.retain(|change| change.is_among(interests) && !is_another_s(change) && seen.insert(change.clone()));
    changes
}

async fn forward(
    changes: &mut Receiver<News>,
    select: impl Fn(Option<Vec<News>>) -> Vec<Change>,
    tag: Option<&Id>,
    outlet: &Outlet,
) {
    loop {
        for change in select(next_changes(changes).await) {
            if !outlet.send(Outgoing::Message(change.encode(tag))).await {
                return;
            }
        }
    }
}

impl Server {
    /// Sends a session its notices, from `initialize` until the session or the host ends.
    pub async fn notify(&self, session: &Session, outlet: Outlet) {
        let notices = async {
            let mut changes = session.changes.wait().await.lock().await;
            forward(
                &mut changes,
                |batch| session.with_interests(|interests| wanted(batch, interests, &session.principal)),
                None,
                &outlet,
            )
            .await;
        };
        self.stopping.run_until_cancelled(session.closed.run_until_cancelled(notices)).await;
    }

    /// Serves `subscriptions/listen` until the host stops or the token expires.
    pub(super) async fn listen(&self, id: &Id, mut interests: Interests, link: &Link) -> Reply {
        let access = &link.access;
        let mut changes = access.tenant.changes();
        let task_changes = (!interests.task_ids.is_empty()).then(|| access.tenant.task_changes());
        interests.resource_subscriptions.retain(|uri| access.reaches(uri));
        for task in std::mem::take(&mut interests.task_ids) {
            if self.describe_task(access, &task).await.is_ok() {
                interests.task_ids.insert(task);
            }
        }
        link.outlet.send(Outgoing::Message(notice::acknowledged(id, &interests))).await;

        let tasks = OptionFuture::from(task_changes.map(|changes| self.follow_tasks(id, &interests, changes, link)));
        let changes =
            forward(&mut changes, |batch| wanted(batch, &interests, &access.principal), Some(id), &link.outlet);
        tokio::select! {
            biased;
            () = self.stopping.cancelled() => {}
            () = access.lapsed() => {}
            _ = async { tokio::join!(changes, tasks) } => {}
        }
        Reply::ListenEnded
    }

    async fn follow_tasks(&self, id: &Id, interests: &Interests, mut changes: Receiver<String>, link: &Link) {
        let (mut sent, mut changed) = (HashMap::new(), EVERY_TASK.to_owned());
        loop {
            for task in interests.task_ids.iter().filter(|task| changed == EVERY_TASK || changed == **task) {
                let Ok(state) = self.describe_task(&link.access, task).await else { continue };
                let notice = notice::task(id, state);
                let digest = Sha256::digest(&notice);
                if sent.insert(task, digest) != Some(digest) && !link.outlet.send(Outgoing::Message(notice)).await {
                    return;
                }
            }
            changed = changes.recv().await.unwrap_or(EVERY_TASK.into());
        }
    }
}
