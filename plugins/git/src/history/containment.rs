//! Tells which branches have a commit in their history.

use crate::id::Id;
use crate::repository::Repository;
use std::collections::HashMap;
use toolbay_sdk::Result;

/// A look for common ancestors reads only back to where two commits parted, but starts anew for each branch. So after
/// this many branches, a search that may read all of history, but only once, takes over.
const MAX_SEPARATE_LOOKS: usize = 16;

pub struct Containment<'a> {
    repository: &'a Repository,
    commit: Id,
    leads_to_it: HashMap<Id, bool>,
    separate_looks: usize,
}

impl<'a> Containment<'a> {
    pub fn new(repository: &'a Repository, commit: Id) -> Self {
        Self { repository, commit, leads_to_it: HashMap::from([(commit, true)]), separate_looks: 0 }
    }

    pub fn is_in(&mut self, tip: Id) -> Result<bool> {
        if self.leads_to_it.contains_key(&tip) || self.separate_looks == MAX_SEPARATE_LOOKS {
            return self.search(tip);
        }
        self.separate_looks += 1;
        let is_in = self.repository.library.merge_bases(self.commit, tip)?.contains(&self.commit);
        self.leads_to_it.insert(tip, is_in);
        Ok(is_in)
    }

    /// Searches in depth. Dates cannot cut the search short, since a wrong clock would then give a wrong answer.
    fn search(&mut self, tip: Id) -> Result<bool> {
        // Each commit on the way from the tip comes with the parents that have not been tried.
        let mut way: Vec<(Id, Vec<Id>)> = Vec::new();
        let mut next = Some(tip);
        while let Some(id) = next {
            match self.leads_to_it.get(&id) {
                Some(true) => {
                    self.leads_to_it.extend(way.into_iter().map(|(id, _)| (id, true)));
                    return Ok(true);
                }
                Some(false) => {}
                None => {
                    self.leads_to_it.insert(id, false);
                    way.push((id, self.repository.commit(id)?.parents.into_iter().rev().collect()));
                }
            }
            while way.pop_if(|(_, parents)| parents.is_empty()).is_some() {}
            next = way.last_mut().and_then(|(_, parents)| parents.pop());
        }
        Ok(false)
    }
}
