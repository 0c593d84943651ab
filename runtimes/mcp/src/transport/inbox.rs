//! Sorts the server's questions and notifications by the call that each is for.

use crate::turns;
use mcp_client::bindings::context::Change;
use mcp_client::bindings::types::Question;
use mcp_client::message::Fields;
use mcp_client::notices;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Instant;

const MAX_REPORTS: usize = 100;
const MAX_QUESTIONS: usize = 64;

/// It is also the progress token of the call's request.
pub type MailboxId = u64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
}

/// What has come for one call, which may not be the one that has the instance.
#[derive(Default)]
pub struct Mailbox {
    call_id: String,
    /// Each one's key is its id, as JSON.
    pub questions: Vec<Question>,
    /// Progress and log messages, each with its method.
    reports: VecDeque<(String, Fields)>,
    /// When the call next has something to do, though nothing comes.
    pub alarm: Option<Instant>,
}

#[derive(Default)]
pub struct Inbox {
    mailboxes: BTreeMap<MailboxId, Mailbox>,
    last_id: MailboxId,
    /// The call that has the instance.
    pub current: Option<MailboxId>,
    /// Servers ask for the roots as a session begins, and those questions wait for a call.
    pub unowned_questions: Vec<Question>,
    /// The lists that the server has said to have changed since they were last asked for.
    pub changed_lists: BTreeSet<ListKind>,
}

impl ListKind {
    pub const ALL: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];

    pub fn change(self) -> Change {
        match self {
            Self::Tools => Change::Tools,
            Self::Prompts => Change::Prompts,
            Self::Resources => Change::Resources,
        }
    }
}

impl Inbox {
    pub fn open(&mut self, call_id: String) -> MailboxId {
        self.last_id += 1;
        self.mailboxes.insert(self.last_id, Mailbox { call_id, ..Mailbox::default() });
        self.last_id
    }

    /// It gives the questions that nobody has been asked.
    pub fn close(&mut self, id: MailboxId) -> Vec<Question> {
        self.mailboxes.remove(&id).unwrap_or_default().questions
    }

    pub fn mailbox(&mut self, id: MailboxId) -> &mut Mailbox {
        self.mailboxes.get_mut(&id).expect("a call has its mailbox until it ends")
    }

    /// Has a call that stepped aside come back for what has arrived.
    pub fn wake(&self, id: MailboxId) {
        if self.current != Some(id)
            && let Some(mailbox) = self.mailboxes.get(&id)
        {
            turns::wake(&mailbox.call_id);
        }
    }

    pub fn next_alarm(&self) -> Option<Instant> {
        self.mailboxes.values().filter_map(|mailbox| mailbox.alarm).min()
    }

    pub fn ring_alarms(&mut self) {
        for mailbox in self.mailboxes.values_mut() {
            if mailbox.alarm.take_if(|time| *time <= Instant::now()).is_some() {
                turns::wake(&mailbox.call_id);
            }
        }
    }

    /// Gives the question back if no call can take it.
    pub fn add_question(&mut self, question: Question, owner: Option<MailboxId>) -> Result<(), Question> {
        let questions = match owner.and_then(|owner| self.mailboxes.get_mut(&owner)) {
            Some(mailbox) => &mut mailbox.questions,
            None if question.method == "roots/list" => &mut self.unowned_questions,
            None => return Err(question),
        };
        if questions.len() >= MAX_QUESTIONS {
            return Err(question);
        }
        questions.push(question);
        if let Some(owner) = owner {
            self.wake(owner);
        }
        Ok(())
    }

    /// `owner` is the call on whose stream it came.
    pub fn add_notification(&mut self, method: String, mut params: Fields, owner: Option<MailboxId>) {
        match (method.as_str(), notices::changed_list(&method)) {
            (_, Some(Change::Tools)) => self.changed_lists.extend([ListKind::Tools]),
            (_, Some(Change::Prompts)) => self.changed_lists.extend([ListKind::Prompts]),
            (_, Some(_)) => self.changed_lists.extend([ListKind::Resources]),
            ("notifications/cancelled", _) => {
                self.withdraw_question(&params.take_json("requestId").unwrap_or_default())
            }
            ("notifications/progress", _) => self.add_report(params.get("progressToken"), method, params),
            ("notifications/message", _) => self.add_report(owner.or(self.current), method, params),
            _ => notices::pass_on(&method, params, 0),
        }
    }

    /// For when their session is over.
    pub fn forget_questions(&mut self) {
        self.unowned_questions.clear();
        for mailbox in self.mailboxes.values_mut() {
            mailbox.questions.clear();
        }
    }

    fn withdraw_question(&mut self, key: &str) {
        self.unowned_questions.retain(|question| question.key != key);
        for mailbox in self.mailboxes.values_mut() {
            mailbox.questions.retain(|question| question.key != key);
        }
    }

    fn add_report(&mut self, owner: Option<MailboxId>, method: String, params: Fields) {
        let Some(owner) = owner else { return };
        if self.current == Some(owner) {
            return notices::pass_on(&method, params, owner);
        }
        let Some(mailbox) = self.mailboxes.get_mut(&owner) else { return };
        if mailbox.reports.len() == MAX_REPORTS {
            mailbox.reports.pop_front();
        }
        mailbox.reports.push_back((method, params));
        self.wake(owner);
    }

    /// Makes this the call that has the instance, and hands the host what was reported while it was away.
    pub fn attend_to(&mut self, id: MailboxId) {
        self.current = Some(id);
        for (method, params) in self.mailbox(id).reports.drain(..) {
            notices::pass_on(&method, params, id);
        }
    }
}
