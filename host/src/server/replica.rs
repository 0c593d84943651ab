//! Acts on what the other replicas say, and does this replica's part of the upkeep.

use super::sessions::UPKEEP_INTERVAL;
use super::state::Server;
use crate::store::{Event, Heard, Postgres, TenantNews, unavailable};
use std::sync::Arc;
use std::time::Duration;
use toolbay_sandbox::{LARGE, spawn_at_low_priority};

const FIRST_CONNECTION_TIMEOUT: Duration = Duration::from_secs(3);

/// Joins the other replicas, if there is a database. It waits a moment for the first connection.
pub async fn join_replicas(server: &Arc<Server>) {
    let Some(database) = &server.app.store.shared else { return };
    tokio::spawn(take_part(server.clone(), database.clone()));
    let _ = tokio::time::timeout(FIRST_CONNECTION_TIMEOUT, database.connected()).await;
}

async fn take_part(server: Arc<Server>, database: Arc<Postgres>) {
    let upkeep = async {
        loop {
            tokio::time::sleep(UPKEEP_INTERVAL).await;
            if database.is_up() {
                // It is tried again at the next turn.
                let _ = keep_up(&server, &database).await.map_err(unavailable);
            }
        }
    };
    tokio::join!(upkeep, database.listen(|heard| hear(&server, &database, heard)));
}

async fn keep_up(server: &Server, database: &Postgres) -> anyhow::Result<()> {
    server.sessions.extend_all(database).await?;
    server.tasks.sweep(database).await
}

fn hear(server: &Arc<Server>, database: &Arc<Postgres>, heard: Heard) {
    match heard {
        Heard::Connected => {
            for view in server.app.catalog.active_views() {
                view.assume_everything_changed();
            }
            let server = server.clone();
            let database = database.clone();
            tokio::spawn(async move { server.sessions.reread_all(&database).await.ok() });
        }
        Heard::Message(text) if text.len() > LARGE => {
            // Nothing that is large depends on its order, and the messages behind it need not wait.
            let server = server.clone();
            spawn_at_low_priority(move || hear_message(&server, &text));
        }
        Heard::Message(text) => hear_message(server, &text),
    }
}

fn hear_message(server: &Server, text: &str) {
    let Ok(event) = serde_json::from_str(text) else {
        return tracing::warn!("another replica sent something that this version does not know");
    };
    match event {
        Event::News { tenant, news } => hear_news(server, &tenant, news),
        Event::SessionChanged { id, memory } => {
            if let Some(entry) = server.sessions.get(&id) {
                // What cannot be read leaves the copy as it was.
                let _ = entry.session.restore(&memory);
            }
        }
        Event::SessionEnded(id) => server.sessions.close(&id),
        Event::Answer { session, id, outcome } => {
            if let Some(entry) = server.sessions.get(&session) {
                entry.session.deliver(&id, outcome);
            }
        }
        Event::Cancel { session, id } => {
            if let Some(entry) = server.sessions.get(&session) {
                entry.session.cancel(&id);
            }
        }
        Event::TaskCommand { request, owner, task, command } => {
            server.tasks.hear_command(request, &owner, &task, command)
        }
        Event::TaskCommandDone { request, outcome } => server.tasks.hear_command_done(&request, outcome),
        Event::SignInLinkClosed(id) => server.app.store.sign_in_links.announce_ending(&id),
    }
}

fn hear_news(server: &Server, tenant: &str, news: TenantNews) {
    for entry in news.streams_taken.iter().filter_map(|session| server.sessions.get(session)) {
        entry.end_stream();
    }
    for task in &news.tasks_read {
        server.tasks.mark_read(task);
    }
    let Some(view) = server.app.catalog.active_view(tenant) else { return };
    if news.has_overflowed {
        view.assume_everything_changed();
    }
    for plugin_news in news.plugins {
        if let Some(plugin) = view.plugin(&plugin_news.plugin) {
            plugin.announce(plugin_news.changes, plugin_news.owner.as_ref());
        }
    }
    for task in &news.tasks {
        view.tenant.notices.task_changed(task);
    }
}
