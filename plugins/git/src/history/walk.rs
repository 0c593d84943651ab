//! Goes through commits in the order of `git log`.

use crate::diff::trees;
use crate::history::commit::Commit;
use crate::history::revision::{self, Range};
use crate::id::Id;
use crate::paths::PathFilter;
use crate::repository::Repository;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use toolbay_sdk::Result;

/// Gives the newest commit first. Of those with the same time, it gives the one that came first.
pub struct NewestFirst<T> {
    items: BTreeMap<(Reverse<i64>, usize), T>,
    arrivals: usize,
}

impl<T> NewestFirst<T> {
    pub fn new() -> Self {
        Self { items: BTreeMap::new(), arrivals: 0 }
    }

    pub fn push(&mut self, seconds: i64, item: T) {
        self.items.insert((Reverse(seconds), self.arrivals), item);
        self.arrivals += 1;
    }

    pub fn pop(&mut self) -> Option<T> {
        self.items.pop_first().map(|(_, item)| item)
    }
}

pub struct Walk<'a> {
    repository: &'a Repository,
    paths: &'a PathFilter,
    /// The walk goes no further than a commit that is older than this.
    oldest_seconds: i64,
    /// For a range, the commits in it.
    range: Option<HashSet<Id>>,
    /// The commits that the range was said to start after.
    starts: Vec<Id>,
    waiting: NewestFirst<Commit>,
    seen: HashSet<Id>,
    /// The walk came to where a shallow clone ends.
    pub has_met_missing_parents: bool,
}

impl<'a> Walk<'a> {
    /// `revision` is a commit or a range.
    pub fn new(repository: &'a Repository, revision: &str, paths: &'a PathFilter, oldest_seconds: i64) -> Result<Self> {
        let mut tips = Vec::new();
        let mut starts = Vec::new();
        let mut range = None;
        if let Some(ends) = Range::parse(revision) {
            let from = revision::commit(repository, ends.from)?;
            let to = revision::commit(repository, ends.to)?;
            if ends.has_three_dots {
                starts = repository.library.merge_bases(from, to)?;
                tips.push(from);
            } else {
                starts.push(from);
            }
            tips.push(to);
            range = Some(repository.library.commits_between(&starts, &tips)?.into_iter().collect());
        } else {
            tips.push(revision::commit(repository, revision)?);
        }

        let mut walk = Self {
            repository,
            paths,
            oldest_seconds,
            range,
            starts,
            waiting: NewestFirst::new(),
            seen: HashSet::new(),
            has_met_missing_parents: false,
        };
        for tip in tips {
            walk.enqueue(repository.commit(tip)?);
        }
        Ok(walk)
    }

    pub fn next_commit(&mut self) -> Result<Option<Commit>> {
        while let Some(commit) = self.waiting.pop() {
            if commit.seconds < self.oldest_seconds {
                continue;
            }
            self.has_met_missing_parents |= commit.has_missing_parents;
            let mut parents: Vec<Commit> =
                commit.parents.iter().map(|id| self.repository.commit(*id)).collect::<Result<_>>()?;
            let is_shown = self.paths.is_everything() || self.simplify(&commit, &mut parents)?;
            for parent in parents {
                self.enqueue(parent);
            }
            if is_shown {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    /// Says whether the commit changed the chosen paths. If it has them from one parent, the others are dropped, since
    /// nothing that they did to those paths has lasted.
    fn simplify(&self, commit: &Commit, parents: &mut Vec<Commit>) -> Result<bool> {
        if parents.is_empty() {
            return trees::differ(self.repository, None, commit.tree, self.paths);
        }
        // A parent outside the range counts only if there is no other.
        let counts = |parent: &Commit| self.is_in_range(parent.id) || self.starts.contains(&parent.id);
        let mut differs_from_any = false;
        for (position, parent) in parents.iter().enumerate() {
            if trees::differ(self.repository, Some(parent.tree), commit.tree, self.paths)? {
                differs_from_any = true;
            } else if counts(parent) {
                *parents = vec![parents.swap_remove(position)];
                return Ok(false);
            }
        }
        Ok(differs_from_any)
    }

    fn enqueue(&mut self, commit: Commit) {
        if self.is_in_range(commit.id) && self.seen.insert(commit.id) {
            self.waiting.push(commit.seconds, commit);
        }
    }

    fn is_in_range(&self, id: Id) -> bool {
        self.range.as_ref().is_none_or(|range| range.contains(&id))
    }
}
