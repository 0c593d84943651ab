//! What replicas tell each other, and the upkeep that each one does.

use super::ledger::RETENTION;
use super::session::Edit;
use super::tasks::Steer;
use super::{Access, Link, Server};
use crate::config::Principal;
use crate::database::{Database, Heard};
use crate::random_id;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{mpsc, oneshot};
use toolbay_protocol::jsonrpc::{Message, Payload};
use toolbay_protocol::notice::Change;
use toolbay_protocol::{Error, Id, List, request};

pub(super) const UPKEEP: Duration = Duration::from_secs(1);
const STEER_TIMEOUT: Duration = Duration::from_secs(5);
/// Twice what the answers of one call may be.
const MAX_EVENT: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
pub(super) enum Event {
    Changed {
        tenant: Arc<str>,
        plugin: String,
        change: Change,
    },
    /// A replica had more changes than it could relay.
    Missed,
    Session {
        id: String,
        memory: String,
    },
    SessionEnded(String),
    StreamTaken(String),
    Answer {
        session: String,
        id: Id,
        outcome: Result<Value, Error>,
    },
    Cancel {
        session: String,
        id: Id,
    },
    Task {
        tenant: String,
        id: String,
    },
    /// For the replica that runs the task, which replies with `Steered`.
    Steer {
        request: String,
        owner: Principal,
        task: String,
        steer: Steer,
    },
    Steered {
        request: String,
        outcome: Result<(), Error>,
    },
}

/// For events that nothing waits for. Without a database they go nowhere.
#[derive(Default)]
pub(super) struct Relay {
    queue: OnceLock<mpsc::Sender<Event>>,
    overflowed: std::sync::atomic::AtomicBool,
    steering: Mutex<HashMap<String, oneshot::Sender<Result<(), Error>>>>,
}

impl Relay {
    pub fn offer(&self, event: Event) {
        if self.queue.get().is_some_and(|queue| queue.try_send(event).is_err()) {
            self.overflowed.store(true, std::sync::atomic::Ordering::Relaxed);
        }
    }
}

pub(super) fn unavailable(error: anyhow::Error) -> Error {
    tracing::debug!(cause = format!("{error:#}"), "the database failed");
    Error::new(Error::BUSY, error.to_string())
}

impl Server {
    /// Joins the other replicas, if there is a database. It waits a moment for the first connection.
    pub async fn join_replicas(self: &Arc<Self>) {
        let Some(database) = self.catalog.database.clone() else { return };
        let (sender, mut queue) = mpsc::channel(4096);
        self.relay.queue.get_or_init(|| sender);
        let (this, shared) = (self.clone(), database.clone());
        tokio::spawn(async move {
            let offered = async {
                while let Some(event) = queue.recv().await {
                    if this.relay(&event).await.is_err() {
                        this.relay.overflowed.store(true, std::sync::atomic::Ordering::Relaxed);
                    }
                }
            };
            let upkeep = async {
                loop {
                    tokio::time::sleep(UPKEEP).await;
                    if shared.is_up() {
                        let _ = this.upkeep(&shared).await.map_err(unavailable);
                    }
                }
            };
            tokio::join!(offered, upkeep, shared.listen(|heard| this.hear(heard)))
        });
        let _ = tokio::time::timeout(Duration::from_secs(3), database.connected()).await;
    }

    async fn upkeep(&self, database: &Database) -> anyhow::Result<()> {
        self.extend_sessions(database).await?;
        for (tenant, id) in database.sweep(RETENTION).await? {
            self.catalog.active_tenant(&tenant).inspect(|tenant| tenant.task_changed(&id));
            self.relay.offer(Event::Task { tenant, id });
        }
        if self.relay.overflowed.swap(false, std::sync::atomic::Ordering::Relaxed) {
            self.relay.offer(Event::Missed);
        }
        Ok(())
    }

    pub(super) async fn relay(&self, event: &Event) -> Result<(), Error> {
        let Some(database) = &self.catalog.database else { return Ok(()) };
        let text = serde_json::to_string(event).expect("an event is JSON");
        if text.len() > MAX_EVENT {
            return Err(Error::invalid_params("the answers of one call are larger than 2 MiB together"));
        }
        database.publish(&text).await.map_err(unavailable)
    }

    /// Passes on the answers and cancellations in a payload that are for another replica's calls.
    pub async fn forward(&self, payload: &Payload, link: &Link) -> Result<(), Error> {
        let Some(session) = link.session.shared_as.get() else { return Ok(()) };
        for message in payload.messages() {
            let event = match message {
                Message::Response { id, outcome } if !link.session.awaits(id) => {
                    Event::Answer { session: session.clone(), id: id.clone(), outcome: outcome.clone() }
                }
                Message::Notification { method, params } => match request::cancelled(method, params) {
                    Some(id) if !link.session.is_serving(&id) => Event::Cancel { session: session.clone(), id },
                    _ => continue,
                },
                _ => continue,
            };
            link.access.tenant.usage.count_requests(1)?;
            let _turn = link.access.tenant.share().query_turn().await.map_err(unavailable)?;
            self.relay(&event).await?;
        }
        Ok(())
    }

    /// Changes what a session remembers, for every replica.
    pub(super) async fn share_edit(&self, link: &Link, edit: Edit) -> Result<(), Error> {
        let Some((database, id)) = self.catalog.database.as_ref().zip(link.session.shared_as.get()) else {
            return Ok(());
        };
        let _turn = link.access.tenant.share().query_turn().await.map_err(unavailable)?;
        let memory = database.change_session(id, |memory| edit.apply_to_saved(memory)).await.map_err(unavailable)?;
        link.session.restore(&memory).map_err(unavailable)?;
        self.relay(&Event::Session { id: id.clone(), memory }).await
    }

    /// Has the replica that runs a task update or cancel it.
    pub(super) async fn steer_elsewhere(&self, access: &Access, task: String, steer: Steer) -> Result<(), Error> {
        let (request, (sender, outcome)) = (random_id(), oneshot::channel());
        {
            let mut steering = self.relay.steering.lock();
            steering.retain(|_, waiter| !waiter.is_closed());
            steering.insert(request.clone(), sender);
        }
        let turn = access.tenant.share().query_turn().await.map_err(unavailable)?;
        self.relay(&Event::Steer { request, owner: access.principal.clone(), task, steer }).await?;
        drop(turn);
        let outcome = tokio::time::timeout(STEER_TIMEOUT, outcome).await.ok().and_then(Result::ok);
        outcome.unwrap_or_else(|| {
            Err(Error::new(Error::BUSY, "the replica that runs this task does not answer; try again later"))
        })
    }

    fn hear(self: &Arc<Self>, heard: Heard) {
        let event = match heard {
            Heard::Connected => Event::Missed,
            Heard::Message(text) => match serde_json::from_str(&text) {
                Ok(event) => event,
                Err(_) => return tracing::warn!("another replica sent something that this version does not know"),
            },
        };
        let (this, sessions) = (self.clone(), &self.sessions);
        match event {
            Event::Changed { tenant, plugin, change } => {
                let view = self.catalog.active_tenant(&tenant).map(|tenant| tenant.view());
                view.as_ref().and_then(|view| view.plugin(&plugin)).inspect(|plugin| plugin.changed(change));
            }
            Event::Missed => {
                for tenant in self.catalog.active_tenants() {
                    tenant.task_changed(super::listen::EVERY_TASK);
                    tenant.view().plugins().for_each(|plugin| plugin.forget_lists());
                    for list in [List::Tools, List::Prompts, List::Resources] {
                        tenant.announce(Change::List(list));
                    }
                }
                tokio::spawn(async move { this.reread_sessions(this.catalog.database.as_ref()?).await.ok() });
            }
            Event::Session { id, memory } => _ = sessions.get(&id).map(|entry| entry.session.restore(&memory)),
            Event::SessionEnded(id) => sessions.close(&id),
            Event::StreamTaken(id) => {
                _ = sessions.get(&id).and_then(|entry| entry.stream.lock().take()).inspect(|stream| stream.cancel())
            }
            Event::Answer { session, id, outcome } => {
                sessions.get(&session).inspect(|entry| entry.session.deliver(&id, outcome));
            }
            Event::Cancel { session, id } => _ = sessions.get(&session).inspect(|entry| entry.session.cancel(&id)),
            Event::Task { tenant, id } => {
                _ = self.catalog.active_tenant(&tenant).inspect(|tenant| tenant.task_changed(&id))
            }
            Event::Steer { request, owner, task, steer } => {
                let Some(task) = self.tasks.find(&owner, &task) else { return };
                tokio::spawn(async move {
                    let outcome = this.steer_here(&task, steer).await;
                    this.relay.offer(Event::Steered { request, outcome });
                });
            }
            Event::Steered { request, outcome } => {
                let _ = self.relay.steering.lock().remove(&request).map(|waiter| waiter.send(outcome));
            }
        }
    }
}
