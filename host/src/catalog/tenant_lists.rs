//! A tenant's lists, merged from its plugins' listings and cut into pages.

use super::interner::{Digest, Interner};
use super::listing::{Listing, Tool};
use super::served_skills::is_whole_skill_open;
use super::withheld::WITHHELD;
use sha2::{Digest as _, Sha256};
use std::collections::HashMap;
use std::sync::Arc;
use toolbay_protocol::reply::Page;
use toolbay_protocol::{Error, List, Reply, excerpt};

/// Large, because many clients never ask for a second page.
const PAGE: usize = 1000;

pub struct TenantLists {
    digest: Digest,
    pages: [Vec<Arc<Page>>; List::ALL.len()],
    /// The tools that stand for operations, by their served names.
    tools_with_operations: HashMap<String, Arc<Tool>>,
    /// The names and URIs that two plugins could answer for.
    pub conflicts: Vec<String>,
}

pub fn conflict(key: &str, first: &str, second: &str) -> String {
    format!("{:?} is not served, because both {first} and {second} could answer for it", excerpt(key))
}

impl TenantLists {
    pub(super) fn shared(equal: &Interner<Self>, listings: &[(String, Arc<Listing>)]) -> Arc<Self> {
        let digest =
            listings.iter().fold(Sha256::new(), |all, (_, listing)| all.chain_update(listing.digest)).finalize().into();
        equal.get_or_make(digest, || {
            let mut conflicts = Vec::new();
            let pages = List::ALL.map(|list| paginate(list, listings, &mut conflicts));
            conflicts.sort();
            conflicts.dedup();
            for problem in &conflicts {
                tracing::warn!(target: WITHHELD, problem, "left out");
            }
            let mut tools_with_operations = HashMap::new();
            for (_, listing) in listings {
                for (name, _) in listing.tools_with_operations() {
                    tools_with_operations.insert(name.to_owned(), listing.tools[name].clone());
                }
            }
            Self { digest, pages, tools_with_operations, conflicts }
        })
    }

    /// Only the entries whose name or URI passes, the tools that have an operation that does, and the skills
    /// whose files all do.
    pub(super) fn narrowed(&self, passes: impl Fn(&str) -> bool) -> Self {
        let pages = List::ALL.map(|list| {
            let key = ["name", "name", "uri", "uriTemplate", "uri"][list as usize];
            let items = self.pages[list as usize].iter().flat_map(|page| page.items());
            let is_open = |name: &str| match self.tools_with_operations.get(name) {
                Some(tool) if list == List::Tools => tool.is_open(name, &passes),
                _ => passes(name),
            };
            let is_kept = |item: &&Arc<serde_json::Value>| match list {
                List::Skills => is_whole_skill_open(item, &passes),
                _ => item[key].as_str().is_some_and(is_open),
            };
            cut(list, items.filter(is_kept).cloned().collect())
        });
        Self { digest: self.digest, pages, tools_with_operations: HashMap::new(), conflicts: Vec::new() }
    }

    /// A cursor is made from its owner and the lists' digest, so that a change between pages cannot skip or
    /// repeat entries.
    pub fn page(&self, list: List, cursor: Option<&str>, owner: &impl std::fmt::Debug) -> Result<Reply, Error> {
        let pages = &self.pages[list as usize];
        let cursor_of =
            |index: usize| hex::encode(&Sha256::digest(format!("{:?}", (self.digest, owner, list, index)))[..16]);
        let index = cursor.map_or(Some(0), |cursor| (1..pages.len()).find(|index| cursor_of(*index) == cursor));
        let index = index.ok_or_else(|| {
            Error::invalid_params("the cursor is not valid, or the list has changed; list again from the start")
        })?;
        Ok(Reply::Page {
            page: pages[index].clone(),
            next_cursor: (index + 1 < pages.len()).then(|| cursor_of(index + 1)),
        })
    }

    /// How many entries all of the lists have. Each operation of a tool and each file of a skill counts as one.
    pub(super) fn count(&self) -> usize {
        let entries: usize = self.pages.iter().flatten().map(|page| page.items().len()).sum();
        let operations = self.tools_with_operations.values().flat_map(|tool| &tool.operations);
        let skill_files = self.items(List::Skills).filter_map(|skill| skill["resources"].as_array()).map(Vec::len);
        entries + skill_files.sum::<usize>() + operations.map(|operations| operations.names.len()).sum::<usize>()
    }

    pub fn items(&self, list: List) -> impl Iterator<Item = &serde_json::Value> {
        self.pages[list as usize].iter().flat_map(|page| page.items()).map(|item| &**item)
    }
}

fn paginate(list: List, listings: &[(String, Arc<Listing>)], conflicts: &mut Vec<String>) -> Vec<Arc<Page>> {
    let mut claims = HashMap::<&str, Vec<&str>>::new();
    for (plugin, listing) in listings {
        listing.entries(list).iter().for_each(|(key, _)| claims.entry(key).or_default().push(plugin));
    }
    let with_templates: Vec<_> =
        listings.iter().filter(|(_, other)| list == List::Resources && other.has_templates()).collect();
    let mut items = Vec::new();
    for (plugin, listing) in listings {
        for (key, definition) in listing.entries(list) {
            // A skill's URIs are its plugin's alone, so that no other plugin can take it out of the lists.
            if matches!(list, List::Resources | List::Skills)
                && let Some((owner, _)) = listings.iter().find(|(_, other)| other.skills.reserves(key))
            {
                if owner == plugin {
                    items.push(definition.clone());
                } else {
                    conflicts.push(format!(
                        "{:?} of {plugin} is not served, because it is in a skill of {owner}",
                        excerpt(key)
                    ));
                }
                continue;
            }
            let by_template =
                with_templates.iter().filter(|(_, other)| other.answers(list, key)).map(|(other, _)| other.as_str());
            match claims[key.as_str()].iter().copied().chain(by_template).find(|other| other != plugin) {
                Some(rival) => conflicts.push(conflict(key, rival.min(plugin), rival.max(plugin))),
                None => items.push(definition.clone()),
            }
        }
    }
    cut(list, items)
}

fn cut(list: List, items: Vec<Arc<serde_json::Value>>) -> Vec<Arc<Page>> {
    let pages = items.chunks(PAGE).map(<[_]>::to_vec).chain(items.is_empty().then(Vec::new));
    pages.map(|items| Arc::new(Page::new(list, items))).collect()
}
