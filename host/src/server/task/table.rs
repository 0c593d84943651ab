//! The tasks that this replica has, and how long it keeps those that have ended.

use super::state::{RETENTION, Task};
use crate::config::Principal;
use crate::tenant::BytesPermit;
use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::Arc;
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

#[derive(Default)]
pub(super) struct TaskTable {
    rows: Mutex<HashMap<String, Row>>,
}

struct Row {
    task: Arc<Task>,
    /// When its client first saw its end.
    first_read: Option<Instant>,
    /// It is there once the task has ended.
    retained: Option<Retained>,
}

struct Retained {
    _permit: BytesPermit,
    _expiry_timer: AbortOnDropHandle<()>,
}

impl TaskTable {
    pub fn add(&self, task: &Arc<Task>) {
        self.rows.lock().insert(task.id.clone(), Row { task: task.clone(), first_read: None, retained: None });
    }

    /// Another principal's task looks like one that does not exist.
    pub fn find(&self, principal: &Principal, id: &str) -> Option<Arc<Task>> {
        self.rows.lock().get(id).map(|row| row.task.clone()).filter(|task| task.access.principal == *principal)
    }

    /// Keeps a task that has ended, until it expires. The permit covers its result.
    pub fn retain(self: &Arc<Self>, id: &str, permit: BytesPermit) {
        let table = self.clone();
        let expiring_id = id.to_owned();
        let expiry_timer = AbortOnDropHandle::new(tokio::spawn(async move {
            tokio::time::sleep(RETENTION).await;
            table.rows.lock().remove(&expiring_id);
        }));
        if let Some(row) = self.rows.lock().get_mut(id) {
            row.retained = Some(Retained { _permit: permit, _expiry_timer: expiry_timer });
        }
    }

    pub fn mark_read(&self, id: &str) {
        if let Some(row) = self.rows.lock().get_mut(id) {
            row.first_read.get_or_insert_with(Instant::now);
        }
    }

    /// Forgets the older half of the tasks whose end has been read, of one tenant or of all, and gives their ids.
    pub fn forget_read(&self, tenant: Option<&str>) -> Vec<String> {
        let mut rows = self.rows.lock();
        let mut read = Vec::new();
        for row in rows.values() {
            if let Some(first_read) = row.first_read
                && row.retained.is_some()
                && tenant.is_none_or(|tenant| *row.task.access.principal.tenant == *tenant)
            {
                read.push((first_read, row.task.id.clone()));
            }
        }
        read.sort();
        read.truncate(read.len().div_ceil(2));
        for (_, id) in &read {
            rows.remove(id);
        }
        read.into_iter().map(|(_, id)| id).collect()
    }
}
