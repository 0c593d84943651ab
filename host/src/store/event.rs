//! What replicas tell each other.

use crate::config::Principal;
use crate::tenant::Changes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeSet;
use std::sync::Arc;
use toolbay_protocol::{Error, Id, Object};
use toolbay_sandbox::Subject;

/// Past this many bytes of changes, the other replicas are told only that the tenant has had some.
const MAX_CHANGE_BYTES: usize = 256 << 10;

#[derive(Serialize, Deserialize)]
pub enum Event {
    News {
        tenant: Arc<str>,
        news: TenantNews,
    },
    SessionChanged {
        id: String,
        memory: String,
    },
    SessionEnded(String),
    /// A client's response, for the replica that asked.
    Answer {
        session: String,
        id: Id,
        outcome: Result<Value, Error>,
    },
    /// A client's cancellation, for the replica that serves the request.
    Cancel {
        session: String,
        id: Id,
    },
    /// It is for the replica that runs the task, which replies with `TaskCommandDone`.
    TaskCommand {
        request: String,
        owner: Principal,
        task: String,
        command: TaskCommand,
    },
    TaskCommandDone {
        request: String,
        outcome: Result<(), Error>,
    },
    /// It is for the replicas whose calls wait for the link that has this id.
    SignInLinkClosed(String),
}

#[derive(Serialize, Deserialize)]
pub enum TaskCommand {
    Answer(Object),
    Cancel,
}

/// All that one tenant has caused and that nothing waits for. Repeats merge, so it takes bounded room.
#[derive(Default, Serialize, Deserialize)]
pub struct TenantNews {
    pub plugins: Vec<PluginNews>,
    /// Whether `plugins` overflowed, so that anything of this tenant's may have changed.
    pub has_overflowed: bool,
    /// The ids of the tasks that have changed.
    pub tasks: BTreeSet<String>,
    /// The ids of the tasks whose end a client has read through the sender, so that their room may be given up.
    pub tasks_read: BTreeSet<String>,
    /// The ids of the sessions whose stream of notices has moved to the sender.
    pub streams_taken: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PluginNews {
    pub plugin: String,
    /// The one subject that may hear of the changes, if they are not the whole tenant's.
    pub owner: Option<Subject>,
    pub changes: Changes,
}

impl Event {
    pub(super) fn to_text(&self) -> String {
        serde_json::to_string(self).expect("an event is JSON")
    }
}

impl TenantNews {
    pub fn add_changes(&mut self, plugin: &str, owner: Option<&Subject>, changes: Changes) {
        if self.has_overflowed {
            return;
        }
        match self.plugins.iter_mut().find(|news| news.plugin == plugin && news.owner.as_ref() == owner) {
            Some(news) => news.changes.merge(changes),
            None => self.plugins.push(PluginNews { plugin: plugin.into(), owner: owner.cloned(), changes }),
        }
        if self.plugins.iter().map(|news| news.changes.size()).sum::<usize>() > MAX_CHANGE_BYTES {
            self.overflow();
        }
    }

    fn overflow(&mut self) {
        self.has_overflowed = true;
        self.plugins.clear();
    }

    pub(super) fn merge(&mut self, other: Self) {
        if other.has_overflowed {
            self.overflow();
        }
        for news in other.plugins {
            self.add_changes(&news.plugin, news.owner.as_ref(), news.changes);
        }
        self.tasks.extend(other.tasks);
        self.tasks_read.extend(other.tasks_read);
        self.streams_taken.extend(other.streams_taken);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.plugins.is_empty()
            && !self.has_overflowed
            && self.tasks.is_empty()
            && self.tasks_read.is_empty()
            && self.streams_taken.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use toolbay_protocol::notice::Change;

    fn document(uri: String) -> Changes {
        Changes::of(Change::Document(uri))
    }

    fn subject(name: &str) -> Subject {
        Subject::new(toolbay_sandbox::SubjectKind::Key, name)
    }

    #[test]
    fn one_subjects_flood_stays_that_subjects() {
        let mut news = TenantNews::default();
        news.add_changes("notes", Some(&subject("bob")), document("note://b".into()));
        for number in 0..50_000 {
            news.add_changes("notes", Some(&subject("ann")), document(format!("note://{number}")));
        }
        assert!(!news.has_overflowed);
        assert_eq!(news.plugins.len(), 2);
        assert_eq!(news.plugins[0].changes, document("note://b".into()));
    }

    #[test]
    fn an_overflow_drops_the_changes_and_keeps_the_tasks() {
        let mut news = TenantNews { tasks: ["t".into()].into(), ..TenantNews::default() };
        for number in 0..100 {
            news.add_changes("notes", Some(&subject(&number.to_string())), document("x".repeat(8000)));
        }
        let mut merged = TenantNews::default();
        merged.merge(news);
        assert!(merged.has_overflowed && merged.plugins.is_empty());
        assert_eq!(merged.tasks.len(), 1);
    }
}
