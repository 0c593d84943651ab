//! Finds the commit that last changed each of some lines.
//!
//! A commit hands the lines that it did not change to its parents, and keeps the rest.

use crate::diff::change::Version;
use crate::diff::contents::{self, Contents};
use crate::diff::hunks::edits_without_context;
use crate::diff::{renames, trees};
use crate::history::commit::Commit;
use crate::history::tree::{Mode, look_up};
use crate::history::walk::NewestFirst;
use crate::id::Id;
use crate::libgit2::{Edit, LineAlgorithm};
use crate::paths::PathFilter;
use crate::repository::Repository;
use std::collections::HashMap;
use std::ops::Range;
use std::rc::Rc;
use toolbay_sdk::Result;

/// A file in a commit. The commit is `None` for a file on disk.
pub struct Origin {
    pub commit: Option<Commit>,
    pub path: Vec<u8>,
    pub version: Version,
}

/// A line whose origin is not known yet.
#[derive(Clone, Copy)]
struct Line {
    /// Its place among the lines that were asked for.
    position: usize,
    /// Its number, from 0, in the version that is being looked at.
    number: usize,
}

struct Suspect {
    origin: Origin,
    lines: Vec<Line>,
}

type SuspectKey = (Id, Vec<u8>);

pub struct Blame<'a> {
    repository: &'a Repository,
    suspects: HashMap<SuspectKey, Suspect>,
    waiting: NewestFirst<SuspectKey>,
    origins: Vec<Option<Rc<Origin>>>,
    /// A parent's version is read again when that parent's turn comes, which is most often next.
    last_read: Option<(Id, Rc<Contents>)>,
}

impl<'a> Blame<'a> {
    /// Gives the origin of each of the lines. For a file on disk, `parents` are the commits that are checked out.
    pub fn run(
        repository: &'a Repository,
        start: Origin,
        parents: &[Id],
        lines: Range<usize>,
    ) -> Result<Vec<Rc<Origin>>> {
        let mut blame = Self {
            repository,
            suspects: HashMap::new(),
            waiting: NewestFirst::new(),
            origins: vec![None; lines.len()],
            last_read: None,
        };
        let lines = lines.enumerate().map(|(position, number)| Line { position, number }).collect();
        blame.examine(Suspect { origin: start, lines }, parents)?;
        while let Some(key) = blame.waiting.pop() {
            let suspect = blame.suspects.remove(&key).expect("each suspect waits once");
            let parents = suspect.origin.commit.as_ref().map(|commit| commit.parents.clone()).unwrap_or_default();
            blame.examine(suspect, &parents)?;
        }
        Ok(blame.origins.into_iter().map(|origin| origin.expect("no line is handed on for ever")).collect())
    }

    fn examine(&mut self, Suspect { origin, mut lines }: Suspect, parents: &[Id]) -> Result {
        let mut earlier = self.earlier_versions(&origin, parents)?;
        if let Some(same) = earlier.iter().position(|parent| parent.version.id == origin.version.id) {
            self.hand_over(earlier.swap_remove(same), lines);
            return Ok(());
        }
        if !earlier.is_empty() {
            let new = self.read(&origin)?;
            for parent in earlier {
                let old = self.read(&parent)?;
                let edits = edits_without_context(&old, &new, LineAlgorithm::Myers)?;
                let mut unchanged = Vec::new();
                lines.retain(|line| match number_before(&edits, line.number) {
                    Some(number) => {
                        unchanged.push(Line { number, ..*line });
                        false
                    }
                    None => true,
                });
                self.hand_over(parent, unchanged);
                if lines.is_empty() {
                    break;
                }
            }
        }
        let origin = Rc::new(origin);
        for line in lines {
            self.origins[line.position] = Some(origin.clone());
        }
        Ok(())
    }

    /// The file in each parent that has it, under its name or an older one. The search ends at an identical one.
    fn earlier_versions(&self, origin: &Origin, parents: &[Id]) -> Result<Vec<Origin>> {
        let mut found = Vec::new();
        let mut lacking = Vec::new();
        for (order, id) in parents.iter().enumerate() {
            let parent = self.repository.commit(*id)?;
            match look_up(self.repository, parent.tree, &origin.path)? {
                Some((mode, id)) if mode.is_same_kind(origin.version.mode) => {
                    let version = Version::stored(mode, id);
                    let earlier = Origin { commit: Some(parent), path: origin.path.clone(), version };
                    if id == origin.version.id {
                        return Ok(vec![earlier]);
                    }
                    found.push((order, earlier));
                }
                Some((Mode::Folder, _)) | None => lacking.push((order, parent)),
                Some(_) => {}
            }
        }
        for (order, parent) in lacking {
            if let Some(earlier) = self.before_rename(origin, parent)? {
                found.push((order, earlier));
            }
        }
        found.sort_by_key(|(order, _)| *order);
        Ok(found.into_iter().map(|(_, earlier)| earlier).collect())
    }

    fn before_rename(&self, origin: &Origin, parent: Commit) -> Result<Option<Origin>> {
        let everything = PathFilter::default();
        let mut changes = match &origin.commit {
            Some(commit) => trees::compare(self.repository, Some(parent.tree), commit.tree, &everything)?,
            None => crate::diff::staged::compare(self.repository, Some(parent.tree), &everything)?,
        };
        changes.retain(|change| change.new.is_none() || change.path == origin.path);
        let changes = renames::pair(self.repository, changes, usize::MAX)?;
        let Some(rename) = changes.into_iter().find(|change| change.path == origin.path) else { return Ok(None) };
        let (Some(source), Some(version)) = (rename.source, rename.old) else { return Ok(None) };
        Ok(Some(Origin { commit: Some(parent), path: source.path, version }))
    }

    fn hand_over(&mut self, origin: Origin, mut lines: Vec<Line>) {
        let Some(commit) = &origin.commit else { return };
        if lines.is_empty() {
            return;
        }
        let key = (commit.id, origin.path.clone());
        if let Some(suspect) = self.suspects.get_mut(&key) {
            suspect.lines.append(&mut lines);
            return;
        }
        self.waiting.push(commit.seconds, key.clone());
        self.suspects.insert(key, Suspect { origin, lines });
    }

    fn read(&mut self, origin: &Origin) -> Result<Rc<Contents>> {
        if let Some((id, contents)) = &self.last_read
            && *id == origin.version.id
        {
            return Ok(contents.clone());
        }
        let contents = Rc::new(contents::read_whole(self.repository, &origin.path, &origin.version)?);
        self.last_read = Some((origin.version.id, contents.clone()));
        Ok(contents)
    }
}

/// The number that a line of the new text had in the old one, unless an edit made it.
fn number_before(edits: &[Edit], number: usize) -> Option<usize> {
    let Some(last) = edits[..edits.partition_point(|edit| edit.new.start <= number)].last() else {
        return Some(number);
    };
    Some(last.old.end + number.checked_sub(last.new.end)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_moves_by_the_edits_above_it() {
        let edits = [Edit { old: 1..1, new: 1..3 }, Edit { old: 2..5, new: 4..4 }];
        let before: Vec<_> = (0..5).map(|number| number_before(&edits, number)).collect();
        assert_eq!(before, [Some(0), None, None, Some(1), Some(5)]);
    }
}
