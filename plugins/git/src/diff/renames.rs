//! Pairs deleted files with added ones, in the three rounds that Git has.

use crate::diff::change::{Change, ChangeKind, Source, Version};
use crate::diff::contents::{self, MAX_FILE_BYTES};
use crate::diff::similarity::{FULL_SCORE, Fingerprint};
use crate::id::Id;
use crate::notes;
use crate::paths::file_name;
use crate::repository::Repository;
use crate::worktree::cleaning;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::rc::Rc;
use toolbay_sdk::Result;

const MIN_SCORE: u64 = FULL_SCORE / 2;
/// Two files with the same name are paired without a look at the others, so they must be more alike.
const MIN_SCORE_OF_NAMESAKES: u64 = FULL_SCORE * 3 / 4;
const CANDIDATES_FOR_EACH_FILE: usize = 4;
const DEFAULT_LIMIT: usize = 1000;
const MAX_BYTES_OF_FINGERPRINTS: usize = 64 << 20;

/// Finds renames as the settings in `section`, which is `diff` or `status`, say.
pub fn find(repository: &Repository, changes: Vec<Change>, section: &str) -> Result<Vec<Change>> {
    let config = &repository.config;
    if config.flag(&format!("{section}.renames")).or(config.flag("diff.renames")) == Some(false) {
        return Ok(changes);
    }
    let limit = match config.number(&format!("{section}.renamelimit")).or(config.number("diff.renamelimit")) {
        Some(0) => usize::MAX,
        Some(limit) => limit,
        None => DEFAULT_LIMIT,
    };
    pair(repository, changes, limit)
}

/// The last round compares every pair, and is left out if there are more than `limit` squared.
pub fn pair(repository: &Repository, changes: Vec<Change>, limit: usize) -> Result<Vec<Change>> {
    let mut pairing = Pairing {
        repository,
        is_taken: vec![false; changes.len()],
        changes,
        sizes: HashMap::new(),
        fingerprints: HashMap::new(),
        bytes_of_fingerprints: 0,
    };
    if pairing.unpaired(ChangeKind::Deleted).is_empty() || pairing.unpaired(ChangeKind::Added).is_empty() {
        return Ok(pairing.changes);
    }
    pairing.pair_identical()?;
    pairing.pair_namesakes()?;
    pairing.pair_most_alike(limit)?;
    let kept = pairing.changes.into_iter().zip(pairing.is_taken).filter(|(_, is_taken)| !is_taken);
    Ok(kept.map(|(change, _)| change).collect())
}

/// It refers to each change by its position.
struct Pairing<'a> {
    repository: &'a Repository,
    changes: Vec<Change>,
    /// Whether a deleted file has become the source of a rename.
    is_taken: Vec<bool>,
    sizes: HashMap<usize, u64>,
    fingerprints: HashMap<usize, Option<Rc<Fingerprint>>>,
    bytes_of_fingerprints: usize,
}

impl Pairing<'_> {
    fn pair_identical(&mut self) -> Result {
        let mut sources: HashMap<Id, Vec<usize>> = HashMap::new();
        for source in self.unpaired(ChangeKind::Deleted) {
            sources.entry(self.version(source).id).or_default().push(source);
        }
        for target in self.unpaired(ChangeKind::Added) {
            cleaning::hash_new_side(self.repository, &mut self.changes[target])?;
            let version = self.version(target);
            let Some(same) = sources.get_mut(&version.id) else { continue };
            let fits = |source: &usize| self.version(*source).mode.is_same_kind(version.mode);
            // Git looks for a namesake among the first hundred.
            let namesake = same.iter().take(100).position(|source| fits(source) && self.are_namesakes(*source, target));
            if let Some(place) = namesake.or_else(|| same.iter().position(fits)) {
                self.join(same.remove(place), target, FULL_SCORE);
            }
        }
        Ok(())
    }

    fn pair_namesakes(&mut self) -> Result {
        let mut by_name: HashMap<Vec<u8>, [Vec<usize>; 2]> = HashMap::new();
        for (side, kind) in [ChangeKind::Deleted, ChangeKind::Added].into_iter().enumerate() {
            for position in self.unpaired(kind) {
                by_name.entry(file_name(&self.changes[position].path).to_vec()).or_default()[side].push(position);
            }
        }
        for [sources, targets] in by_name.values() {
            if let (&[source], &[target]) = (&sources[..], &targets[..]) {
                let score = self.score(source, target)?;
                if score >= MIN_SCORE_OF_NAMESAKES {
                    self.join(source, target, score);
                }
            }
        }
        Ok(())
    }

    fn pair_most_alike(&mut self, limit: usize) -> Result {
        let sources = self.unpaired(ChangeKind::Deleted);
        let targets = self.unpaired(ChangeKind::Added);
        if sources.len() as u64 * targets.len() as u64 > (limit as u64).saturating_pow(2) {
            notes::add(
                "There are more files than diff.renameLimit, so some renames show as a deletion and an addition.",
            );
            return Ok(());
        }
        let mut candidates = Vec::new();
        for target in targets {
            let mut best = Vec::new();
            for &source in &sources {
                let score = self.score(source, target)?;
                if score >= MIN_SCORE {
                    best.push((Reverse((score, self.are_namesakes(source, target))), target, source));
                }
            }
            best.sort();
            candidates.extend(best.into_iter().take(CANDIDATES_FOR_EACH_FILE));
        }
        candidates.sort();
        for (Reverse((score, _)), target, source) in candidates {
            if !self.is_taken[source] && self.changes[target].source.is_none() {
                self.join(source, target, score);
            }
        }
        Ok(())
    }

    fn score(&mut self, source: usize, target: usize) -> Result<u64> {
        if !self.version(source).mode.is_file() || !self.version(target).mode.is_file() {
            return Ok(0);
        }
        // A file cannot share half of one that is more than twice its size.
        let sizes = [self.size(source)?, self.size(target)?];
        if sizes[0].max(sizes[1]) > 2 * sizes[0].min(sizes[1]) {
            return Ok(0);
        }
        Ok(match (self.fingerprint(source)?, self.fingerprint(target)?) {
            (Some(old), Some(new)) => old.score(&new),
            _ => 0,
        })
    }

    fn size(&mut self, position: usize) -> Result<u64> {
        if let Some(size) = self.sizes.get(&position) {
            return Ok(*size);
        }
        let version = self.version(position);
        let size = if version.is_on_disk {
            self.fingerprint(position)?.map_or(MAX_FILE_BYTES as u64, |fingerprint| fingerprint.size)
        } else {
            self.repository.kind_and_size(version.id)?.1 as u64
        };
        self.sizes.insert(position, size);
        Ok(size)
    }

    fn fingerprint(&mut self, position: usize) -> Result<Option<Rc<Fingerprint>>> {
        if let Some(known) = self.fingerprints.get(&position) {
            return Ok(known.clone());
        }
        let contents = contents::read(self.repository, &self.changes[position].path, &self.version(position))?;
        let fingerprint = contents.map(|contents| Rc::new(Fingerprint::new(&contents)));
        if self.bytes_of_fingerprints > MAX_BYTES_OF_FINGERPRINTS {
            self.fingerprints.clear();
            self.bytes_of_fingerprints = 0;
        }
        self.bytes_of_fingerprints += fingerprint.as_ref().map_or(0, |fingerprint| fingerprint.bytes_of_memory());
        self.fingerprints.insert(position, fingerprint.clone());
        Ok(fingerprint)
    }

    fn join(&mut self, source: usize, target: usize, score: u64) {
        let path = self.changes[source].path.clone();
        self.changes[target].old = self.changes[source].old;
        self.changes[target].source = Some(Source { path, percent_alike: score * 100 / FULL_SCORE });
        self.is_taken[source] = true;
    }

    fn unpaired(&self, kind: ChangeKind) -> Vec<usize> {
        let all = 0..self.changes.len();
        all.filter(|&position| self.changes[position].kind() == kind && !self.is_taken[position]).collect()
    }

    /// The only version that an added or a deleted file has.
    fn version(&self, position: usize) -> Version {
        let change = &self.changes[position];
        change.new.or(change.old).expect("the file was added or deleted")
    }

    fn are_namesakes(&self, one: usize, other: usize) -> bool {
        file_name(&self.changes[one].path) == file_name(&self.changes[other].path)
    }
}
