//! Finds and describes tasks, and keeps the database's copies of them current.

use super::state::{RETENTION, Task, mark_lost};
use super::table::TaskTable;
use crate::app::App;
use crate::store::{Postgres, StoredTask, unavailable};
use crate::tenant::{Access, LargeJsonPermit};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::sync::{SemaphorePermit, oneshot};
use tokio_util::task::TaskTracker;
use toolbay_protocol::Error;

pub(in crate::server) struct Tasks {
    pub(super) app: Arc<App>,
    pub(super) table: Arc<TaskTable>,
    /// A stop waits for the tasks in it.
    pub(super) work: TaskTracker,
    /// The commands that were sent to other replicas, and have yet to be answered.
    pub(super) awaited_commands: Mutex<HashMap<String, oneshot::Sender<Result<(), Error>>>>,
}

pub(super) enum Saved {
    /// The task may change again.
    ForNow,
    /// It has ended, or there is no database to keep current.
    ForGood,
}

fn no_such_task() -> Error {
    Error::invalid_params("there is no such task, or it has expired")
}

/// The host wrote the text, so it may be deeper and larger than what a client may send.
pub(super) fn parse_description(text: &str) -> Result<Value, Error> {
    serde_json::from_str(text).map_err(|error| unavailable(error.into()))
}

/// What the database keeps of a task: a line with its tool's name as a JSON string, and then its description.
fn with_tool(tool: &str, mut description: String) -> String {
    description.insert_str(0, &format!("{}\n", Value::from(tool)));
    description
}

/// Undoes `with_tool`. Release 0.1.0 stored only the description.
fn take_tool(stored: &mut String) -> Result<Option<String>, Error> {
    if stored.starts_with('{') {
        return Ok(None);
    }
    let line_length = stored.find('\n').map_or(0, |end| end + 1);
    serde_json::from_str(stored.drain(..line_length).as_str()).map_err(|error| unavailable(error.into()))
}

impl Tasks {
    pub fn new(app: Arc<App>, work: TaskTracker) -> Arc<Self> {
        Arc::new(Self { app, table: Arc::default(), work, awaited_commands: Mutex::default() })
    }

    /// The task as the database has it, so that every replica gives the same answer. It comes with the turn of its
    /// query, which bounds how many such copies one tenant has in memory.
    pub(super) async fn stored<'a>(
        &self,
        access: &'a Access,
        id: &str,
    ) -> Result<(StoredTask, SemaphorePermit<'a>), Error> {
        let Some(database) = &self.app.store.shared else { return Err(no_such_task()) };
        // PostgreSQL's text cannot hold everything that a client's can.
        if id.contains('\0') {
            return Err(no_such_task());
        }
        let turn = access.tenant.share.query_turn().await.map_err(unavailable)?;
        let stored = database.task(id, &access.principal).await.map_err(unavailable)?;
        let mut stored = stored.ok_or_else(no_such_task)?;
        if take_tool(&mut stored.description)?.is_some_and(|tool| !access.reaches(&tool)) {
            return Err(no_such_task());
        }
        Ok((stored, turn))
    }

    /// The task, if this replica has it. One of a tool that the token does not open looks like one that does not exist.
    pub(super) fn find_here(&self, access: &Access, id: &str) -> Option<Arc<Task>> {
        self.table.find(&access.principal, id).filter(|task| access.reaches(&task.tool))
    }

    pub async fn exists(&self, access: &Access, id: &str) -> bool {
        self.find_here(access, id).is_some() || self.stored(access, id).await.is_ok()
    }

    /// What `tasks/get` gives. A large description comes with its permit.
    pub async fn describe(&self, access: &Access, id: &str) -> Result<(Value, Option<LargeJsonPermit>), Error> {
        let workers = &access.tenant.workers;
        let (read, large_json) = match self.stored(access, id).await {
            Ok((stored, _turn)) => {
                let size = stored.description.len();
                let read = move || {
                    let mut description = parse_description(&stored.description)?;
                    if stored.is_lost {
                        mark_lost(&mut description);
                    }
                    Ok((description, stored.has_ended))
                };
                workers.run_on_json(size, read).await
            }
            Err(error) => {
                let task = self.find_here(access, id).ok_or(error)?;
                let size = task.size();
                let read = move || {
                    let snapshot = task.snapshot();
                    Ok::<_, Error>((parse_description(&snapshot.description)?, snapshot.has_ended))
                };
                workers.run_on_json(size, read).await
            }
        };
        let (description, has_ended) = read?;
        if has_ended {
            self.mark_read(id);
            if self.find_here(access, id).is_none() {
                self.app.store.tell_replicas(&access.principal.tenant, |news| news.tasks_read.extend([id.into()]));
            }
        }
        Ok((description, large_json))
    }

    /// Notes that a task's client has seen its end, if this replica has the task.
    pub fn mark_read(&self, id: &str) {
        self.table.mark_read(id);
    }

    /// Brings the database's copy up to date.
    pub(super) async fn save(&self, task: &Task) -> Result<Saved, Error> {
        let Some(database) = &self.app.store.shared else { return Ok(Saved::ForGood) };
        let Access { principal, tenant, .. } = &*task.access;
        let _turn = tenant.share.queries.acquire().await;
        let snapshot = task.snapshot();
        let kept_for = if snapshot.has_ended { Some(RETENTION) } else { None };
        let text = with_tool(&task.tool, snapshot.description);
        let saving = database.save_task(&task.id, principal, snapshot.version, &text, kept_for);
        let is_still_ours = saving.await.map_err(unavailable)?;
        if !is_still_ours {
            task.cancel();
        }
        self.announce(&principal.tenant, &task.id);
        Ok(if snapshot.has_ended { Saved::ForGood } else { Saved::ForNow })
    }

    /// Has the database drop what has expired, and tells listeners of the tasks that died with their replicas.
    pub async fn sweep(&self, database: &Postgres) -> anyhow::Result<()> {
        for (tenant, id) in database.sweep(RETENTION).await? {
            self.announce(&tenant.into(), &id);
        }
        Ok(())
    }

    fn announce(&self, tenant: &Arc<str>, id: &str) {
        if let Some(view) = self.app.catalog.active_view(tenant) {
            view.tenant.notices.task_changed(id);
        }
        self.app.store.tell_replicas(tenant, |news| news.tasks.extend([id.into()]));
    }
}
