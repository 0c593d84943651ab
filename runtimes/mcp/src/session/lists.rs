//! The server's lists as it last gave them.

use super::peer::Peer;
use crate::failure::{Failure, METHOD_NOT_FOUND};
use crate::transport::{ListKind, Mirrors, RequestId};
use mcp_client::message::Fields;
use serde_json::value::RawValue;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

const MAX_PAGES: usize = 1000;
const MAX_LIST_BYTES: usize = 16 << 20;
/// A call of a changed tool can do harm, and a changed list of prompts or resources does none until it is read. So
/// those lists may grow this many times as old.
const AGE_OF_OTHER_LISTS: u32 = 10;
/// How long a call is held up by lists that it does not need.
const BRIEF_WAIT: Duration = Duration::from_secs(5);

/// Why the lists are read, which decides how long each is waited for.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The host has made this instance only to list, and may pin its tools and prompts.
    Listing,
    BeforeCall,
    /// A call has announced a change, and its result waits meanwhile.
    AfterCall,
}

impl Occasion {
    fn waits_until_cancelled_for(self, kind: ListKind) -> bool {
        match self {
            Self::Listing => kind != ListKind::Resources,
            Self::BeforeCall => kind == ListKind::Tools,
            Self::AfterCall => false,
        }
    }

    /// Whether the failure of this list is the failure of them all.
    fn is_ended_by(self, failure: &Failure, kind: ListKind) -> bool {
        if kind == ListKind::Tools || matches!(failure, Failure::Cancelled) {
            return true;
        }
        // A pin with no prompts would withhold them all. A server that itself refuses to list them has none to give.
        self == Self::Listing && kind == ListKind::Prompts && !matches!(failure, Failure::Rpc(_))
    }
}

pub struct List {
    kind: ListKind,
    method: &'static str,
    /// The field of the result that has the entries.
    key: &'static str,
    capability: &'static str,
}

pub const TOOLS: List = List { kind: ListKind::Tools, method: "tools/list", key: "tools", capability: "/tools" };
pub const PROMPTS: List =
    List { kind: ListKind::Prompts, method: "prompts/list", key: "prompts", capability: "/prompts" };
pub const RESOURCES: List =
    List { kind: ListKind::Resources, method: "resources/list", key: "resources", capability: "/resources" };
pub const TEMPLATES: List = List { method: "resources/templates/list", key: "resourceTemplates", ..RESOURCES };

/// What a call must know of its tool.
#[derive(Default)]
pub struct ToolFacts {
    pub mirrors: Mirrors,
    /// Whether it runs only as a task of revision 2025-11-25.
    pub requires_task: bool,
}

#[derive(Default)]
pub struct Lists {
    /// Each list's entries as JSON, by its key.
    entries: BTreeMap<&'static str, Vec<String>>,
    read_at: BTreeMap<ListKind, Instant>,
    /// The lists whose last reading failed without a wait. They are tried again as often as the tools are read.
    quick_failures: BTreeSet<ListKind>,
    pub tools: HashMap<String, ToolFacts>,
    /// Whether the host has compared them, as they are now, with what it serves.
    pub are_checked: bool,
}

impl Lists {
    pub fn entries(&self, list: &List) -> impl Iterator<Item = Fields> {
        // An entry that is no object has no name, for which the host leaves it out and says so.
        self.entries.get(list.key).into_iter().flatten().map(|entry| serde_json::from_str(entry).unwrap_or_default())
    }

    pub fn expire(&mut self, kind: ListKind) {
        self.read_at.remove(&kind);
    }

    /// Reads the lists that were never read, that the server has changed, or that are older than `max_age`.
    pub fn refresh(&mut self, peer: &mut Peer, max_age: Duration, occasion: Occasion) -> Result<(), Failure> {
        for kind in std::mem::take(&mut peer.connection.inbox.changed_lists) {
            self.expire(kind);
        }
        let stale: BTreeSet<ListKind> =
            ListKind::ALL.into_iter().filter(|kind| self.is_stale(*kind, max_age)).collect();

        self.quick_failures.retain(|kind| !stale.contains(kind));

        // The first pages are asked for together. Some servers have tools and do not say so.
        let mut begun = Vec::new();
        for list in [TOOLS, PROMPTS, RESOURCES, TEMPLATES].into_iter().filter(|list| stale.contains(&list.kind)) {
            if list.kind == ListKind::Tools || peer.can(list.capability) {
                begun.push((peer.send(list.method, Fields::default()), list));
            } else {
                self.replace(&list, Vec::new());
            }
        }
        let mut begun = begun.into_iter();
        let mut deadline = None;
        while let Some((request, list)) = begun.next() {
            // The lists that are needed come first, and all that follow share one deadline.
            if deadline.is_none() && !occasion.waits_until_cancelled_for(list.kind) {
                deadline = Some(Instant::now() + BRIEF_WAIT);
            }
            match read_pages(peer, &list, request, deadline) {
                Ok(entries) => self.replace(&list, entries),
                Err(failure) if occasion.is_ended_by(&failure, list.kind) => {
                    for (request, _) in begun {
                        peer.connection.cancel(request);
                    }
                    return Err(failure);
                }
                Err(failure) => {
                    eprintln!("{} failed, so that list is not up to date: {failure}", list.method);
                    if deadline.is_none_or(|deadline| Instant::now() < deadline) {
                        self.quick_failures.insert(list.kind);
                    }
                }
            }
        }
        self.read_at.extend(stale.into_iter().map(|kind| (kind, Instant::now())));
        Ok(())
    }

    fn is_stale(&self, kind: ListKind, max_age: Duration) -> bool {
        let is_read_often = kind == ListKind::Tools || self.quick_failures.contains(&kind);
        let max_age = if is_read_often { max_age } else { max_age.saturating_mul(AGE_OF_OTHER_LISTS) };
        self.read_at.get(&kind).is_none_or(|time| time.elapsed() >= max_age)
    }

    fn replace(&mut self, list: &List, entries: Vec<String>) {
        if self.entries.get(list.key) == Some(&entries) {
            return;
        }
        self.entries.insert(list.key, entries);
        self.are_checked = false;
        if list.kind != ListKind::Tools {
            return;
        }
        let mut tools = HashMap::new();
        for mut tool in self.entries(list) {
            let mirrors = Mirrors::of(&tool.take_json("inputSchema").unwrap_or_default());
            let execution: Fields = tool.take("execution").unwrap_or_default();
            let requires_task = execution.get::<String>("taskSupport").as_deref() == Some("required");
            tools.entry(tool.take("name").unwrap_or_default()).or_insert(ToolFacts { mirrors, requires_task });
        }
        self.tools = tools;
    }
}

/// A server that lacks the method has nothing to list.
fn read_pages(
    peer: &mut Peer,
    list: &List,
    mut request: RequestId,
    deadline: Option<Instant>,
) -> Result<Vec<String>, Failure> {
    let List { method, key, .. } = list;
    let mut entries = Vec::new();
    let mut cursors = BTreeSet::new();
    let mut size = 0;
    loop {
        let Some(outcome) = peer.wait_until(request, deadline) else {
            return Err(Failure::Unusable(format!(
                "the server did not finish {method} within {} s",
                BRIEF_WAIT.as_secs()
            )));
        };
        let mut page = match outcome {
            Err(failure) if failure.has_code(METHOD_NOT_FOUND) => return Ok(entries),
            outcome => outcome?,
        };
        // Servers in Go write an empty list as `null`.
        let json = page.take_json(key).unwrap_or_else(|| "[]".into());
        let cursor: String = page.take("nextCursor").unwrap_or_default();
        size += json.len() + cursor.len();
        if size > MAX_LIST_BYTES {
            return Err(Failure::Unusable(format!(
                "the answer to {method} is longer than {} MiB",
                MAX_LIST_BYTES >> 20
            )));
        }
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(&json) else {
            return Err(Failure::Unusable(format!("in the answer to {method}, `{key}` is not a list")));
        };
        entries.extend(items.into_iter().map(|item| item.get().to_owned()));
        if cursor.is_empty() {
            return Ok(entries);
        }
        if !cursors.insert(cursor.clone()) || cursors.len() >= MAX_PAGES {
            return Err(Failure::Unusable(format!("the pages of {method} repeat, or are more than {MAX_PAGES}")));
        }
        request = peer.send(method, Fields::default().with("cursor", cursor));
    }
}
