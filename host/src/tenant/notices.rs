//! Carries changes to one tenant's listeners.
//!
//! Each listener has a mailbox of its own, so what one user causes can neither reach another nor push out theirs.

use super::changes::{Changes, MAX_DOCUMENT_BYTES};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock, Weak};
use tokio::sync::{Notify, broadcast};
use toolbay_protocol::List;
use toolbay_protocol::notice::Change;
use toolbay_protocol::request::Interests;
use toolbay_sandbox::Subject;

/// It stands in place of a task's id, when any may have changed.
pub const EVERY_TASK: &str = "*";
/// What a test of URIs counts for in a mailbox.
const URI_TEST_SIZE: usize = 4 << 10;

/// Says whether the document with this URI has changed.
type UriTest = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Default)]
pub struct Notices {
    /// Listeners encode their notices one at a time, so that a thousand of them cannot crowd other tenants out.
    pub delivery_turn: tokio::sync::Mutex<()>,
    mailboxes: Mutex<Vec<Weak<Mailbox>>>,
    task_changes: OnceLock<broadcast::Sender<String>>,
}

/// What one listener has yet to hear.
pub struct Mailbox {
    subject: Option<Subject>,
    mail: Mutex<Mail>,
    arrived: Notify,
}

/// Its parts are shared between mailboxes, so delivery is cheap, and each listener does its own matching.
#[derive(Default)]
pub struct Mail {
    lists: BTreeSet<List>,
    documents: Vec<DocumentNews>,
    document_bytes: usize,
    all_documents: bool,
}

enum DocumentNews {
    Named(Arc<Changes>),
    Matching(UriTest),
}

impl Notices {
    /// The mailbox fills from now until it is dropped.
    pub fn open_mailbox(&self, subject: Option<Subject>) -> Arc<Mailbox> {
        let mailbox = Arc::new(Mailbox { subject, mail: Mutex::default(), arrived: Notify::new() });
        let mut mailboxes = self.mailboxes.lock();
        if mailboxes.len() == mailboxes.capacity() {
            mailboxes.retain(|mailbox| mailbox.strong_count() > 0);
        }
        mailboxes.push(Arc::downgrade(&mailbox));
        mailbox
    }

    pub fn has_listeners(&self) -> bool {
        self.mailboxes.lock().iter().any(|mailbox| mailbox.strong_count() > 0)
    }

    /// With `only_for`, no other subject hears of them.
    pub fn announce(&self, changes: Changes, only_for: Option<&Subject>) {
        if changes.is_empty() {
            return;
        }
        let changes = Arc::new(changes);
        self.deliver(only_for, |mail| {
            mail.lists.extend(&changes.lists);
            mail.all_documents |= changes.all_documents;
            if !changes.documents.is_empty() {
                mail.add(DocumentNews::Named(changes.clone()), changes.document_bytes);
            }
        });
    }

    /// Tells every subject that each document which passes the test has changed.
    pub fn announce_documents(&self, has_changed: impl Fn(&str) -> bool + Send + Sync + 'static) {
        let has_changed: UriTest = Arc::new(has_changed);
        self.deliver(None, |mail| mail.add(DocumentNews::Matching(has_changed.clone()), URI_TEST_SIZE));
    }

    fn deliver(&self, only_for: Option<&Subject>, add: impl Fn(&mut Mail)) {
        for mailbox in self.mailboxes.lock().iter().filter_map(Weak::upgrade) {
            if only_for.is_none() || only_for == mailbox.subject.as_ref() {
                add(&mut mailbox.mail.lock());
                mailbox.arrived.notify_one();
            }
        }
    }

    /// The id of each task that changes.
    pub fn task_changes(&self) -> broadcast::Receiver<String> {
        self.task_changes.get_or_init(|| broadcast::Sender::new(128)).subscribe()
    }

    pub fn task_changed(&self, id: &str) {
        if let Some(task_changes) = self.task_changes.get() {
            // It fails only if nobody is listening.
            let _ = task_changes.send(id.into());
        }
    }
}

impl Mailbox {
    /// Waits until there is something to take.
    pub async fn wait(&self) {
        while self.mail.lock().is_empty() {
            self.arrived.notified().await;
        }
    }

    pub fn take(&self) -> Mail {
        std::mem::take(&mut self.mail.lock())
    }
}

impl Mail {
    fn is_empty(&self) -> bool {
        self.lists.is_empty() && self.documents.is_empty() && !self.all_documents
    }

    fn add(&mut self, news: DocumentNews, size: usize) {
        self.documents.push(news);
        self.document_bytes += size;
        if self.document_bytes > MAX_DOCUMENT_BYTES {
            self.all_documents = true;
            self.documents.clear();
        }
    }

    /// Each change that a listener with these interests wants, once.
    pub fn wanted(&self, interests: &Interests) -> Vec<Change> {
        let subscribed = &interests.resource_subscriptions;
        let mut uris = BTreeSet::new();
        if self.all_documents {
            uris.extend(subscribed);
        }
        for news in &self.documents {
            match news {
                DocumentNews::Named(changes) => uris.extend(changes.documents.intersection(subscribed)),
                DocumentNews::Matching(has_changed) => uris.extend(subscribed.iter().filter(|uri| has_changed(uri))),
            }
        }
        let mut changes: Vec<_> = self.lists.iter().copied().map(Change::List).collect();
        changes.retain(|change| change.is_among(interests));
        changes.extend(uris.into_iter().cloned().map(Change::Document));
        changes
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn document(name: impl std::fmt::Display) -> Change {
        Change::Document(format!("note://{name}"))
    }

    fn heard(mailbox: &Mailbox) -> Vec<Change> {
        let resource_subscriptions = ["note://a".into(), "note://b".into()].into();
        let interests = Interests { tools_list_changed: true, resource_subscriptions, ..Interests::default() };
        mailbox.take().wanted(&interests)
    }

    fn subject(name: &str) -> Subject {
        Subject::new(toolbay_sandbox::SubjectKind::Key, name)
    }

    #[test]
    fn a_listener_hears_each_change_that_it_follows_once() {
        let notices = Notices::default();
        let mailbox = notices.open_mailbox(None);
        for change in
            [document("a"), document("z"), Change::List(List::Prompts), Change::List(List::Tools), document("a")]
        {
            notices.announce(Changes::of(change), None);
        }
        assert_eq!(heard(&mailbox), [Change::List(List::Tools), document("a")]);
        notices.announce_documents(|uri| uri.ends_with('b'));
        assert_eq!(heard(&mailbox), [document("b")]);
    }

    #[test]
    fn one_subjects_flood_neither_reaches_another_nor_pushes_out_its_notice() {
        let notices = Notices::default();
        let flooded = notices.open_mailbox(Some(subject("ann")));
        let other = notices.open_mailbox(Some(subject("bob")));
        notices.announce(Changes::of(document("b")), Some(&subject("bob")));
        for number in 0..10_000 {
            notices.announce(Changes::of(document(number)), Some(&subject("ann")));
        }
        assert_eq!(heard(&other), [document("b")]);
        assert_eq!(heard(&flooded), [document("a"), document("b")]);
    }
}
