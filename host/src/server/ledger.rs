//! The tasks that this replica has, and how long it keeps those that have ended.

use super::task::Task;
use crate::catalog::Room;
use crate::config::Principal;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

/// How long a finished task can still be read.
pub(super) const RETENTION: Duration = Duration::from_secs(3600);

#[derive(Default)]
pub struct Ledger(Mutex<HashMap<String, Line>>);

struct Line {
    task: Arc<Task>,
    /// When its client first saw its end.
    read: Option<Instant>,
    /// Once it has ended: the room that it takes, and the timer that forgets it.
    kept: Option<(Room, AbortOnDropHandle<()>)>,
}

impl Ledger {
    pub fn add(&self, task: &Arc<Task>) {
        self.0.lock().insert(task.id.clone(), Line { task: task.clone(), read: None, kept: None });
    }

    /// Another principal's task looks like one that does not exist.
    pub fn find(&self, principal: &Principal, id: &str) -> Option<Arc<Task>> {
        self.0.lock().get(id).map(|line| line.task.clone()).filter(|task| task.access.principal == *principal)
    }

    pub fn keep(self: &Arc<Self>, id: &str, room: Room) {
        let (this, expired) = (self.clone(), id.to_owned());
        let timer = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(RETENTION).await;
            this.0.lock().remove(&expired);
        }));
        if let Some(line) = self.0.lock().get_mut(id) {
            line.kept = Some((room, timer));
        }
    }

    pub fn mark_read(&self, id: &str) {
        if let Some(line) = self.0.lock().get_mut(id) {
            line.read.get_or_insert_with(Instant::now);
        }
    }

    /// Forgets the older half of the tasks whose end has been read, of one tenant or of all, and gives their ids.
    pub fn forget_read(&self, tenant: Option<&str>) -> Vec<String> {
        let mut lines = self.0.lock();
        let is_ours = |line: &&Line| tenant.is_none_or(|tenant| *line.task.access.principal.tenant == *tenant);
        let ended = lines.values().filter(|line| line.kept.is_some()).filter(is_ours);
        let mut read: Vec<_> = ended.filter_map(|line| Some((line.read?, line.task.id.clone()))).collect();
        read.sort();
        read.truncate(read.len().div_ceil(2));
        read.into_iter().map(|(_, id)| id).inspect(|id| drop(lines.remove(id))).collect()
    }
}
