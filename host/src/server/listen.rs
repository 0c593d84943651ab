//! Carries change notices to those who asked for them.

use super::{Link, Outgoing, Outlet, Server, Session};
use futures_util::future::join_all;
use tokio::sync::broadcast::Receiver;
use toolbay_protocol::notice::{self, Change};
use toolbay_protocol::request::Interests;
use toolbay_protocol::{Id, List, Reply};

/// The next changes, each once. `None` if some were missed.
async fn next_changes(changes: &mut Receiver<Change>) -> Option<Vec<Change>> {
    let mut batch = vec![changes.recv().await.ok()?];
    for _ in 0..changes.len() {
        let change = changes.try_recv().ok()?;
        if !batch.contains(&change) {
            batch.push(change);
        }
    }
    Some(batch)
}

/// A listener that missed changes is told that everything it follows has changed.
fn wanted(batch: Option<Vec<Change>>, interests: &Interests) -> Vec<Change> {
    let everything = || {
        let lists = [List::Tools, List::Prompts, List::Resources].map(Change::List);
        lists.into_iter().chain(interests.resource_subscriptions.iter().cloned().map(Change::Document)).collect()
    };
    batch.unwrap_or_else(everything).into_iter().filter(|change| change.is_among(interests)).collect()
}

async fn forward(
    changes: &mut Receiver<Change>,
    select: impl Fn(Option<Vec<Change>>) -> Vec<Change>,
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
            forward(&mut changes, |batch| session.with_interests(|interests| wanted(batch, interests)), None, &outlet)
                .await;
        };
        self.stopping.run_until_cancelled(session.closed.run_until_cancelled(notices)).await;
    }

    /// Serves `subscriptions/listen` until the host stops.
    pub(super) async fn listen(&self, id: &Id, mut interests: Interests, link: &Link) -> Reply {
        let principal = &link.session.principal;
        let mut changes = self.catalog.tenant(&principal.tenant).changes();
        let mut tasks = Vec::new();
        interests.task_ids.retain(|id| self.tasks.find(principal, id).map(|task| tasks.push(task)).is_ok());
        link.outlet.send(Outgoing::Message(notice::acknowledged(id, &interests))).await;

        let tasks = tasks.into_iter().map(|task| async move {
            let mut updates = task.updates();
            while link.outlet.send(Outgoing::Message(notice::task(id, task.describe()))).await
                && updates.changed().await.is_ok()
            {}
        });
        let changes = forward(&mut changes, |batch| wanted(batch, &interests), Some(id), &link.outlet);
        self.stopping.run_until_cancelled(async { tokio::join!(changes, join_all(tasks)) }).await;
        Reply::ListenEnded
    }
}
