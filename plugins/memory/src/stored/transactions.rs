//! Runs a read or a change against one moment of the graph, starting again where another call gets in between.

use super::draft::Draft;
use super::page_cache::PageCache;
use super::paging::write_pages;
use super::root::{ROOT_KEY, Root};
use super::single_value;
use super::snapshot::Snapshot;
use toolbay_sdk::storage::{self, Commit, Transaction};
use toolbay_sdk::{Error, Result};

/// The quota counts at most this much for an entry besides its value.
const ENTRY_OVERHEAD: usize = 100;

/// It stores nothing, so it works on any graph however full the storage is.
pub fn read<T>(mut read: impl FnMut(&mut Snapshot) -> Result<T>) -> Result<T> {
    let mut cache = PageCache::default();
    let mut root_value = storage::get_bytes(ROOT_KEY)?;
    loop {
        let outcome = read(&mut Snapshot::of(root_value.as_deref(), &mut cache)?);
        if outcome.is_ok() {
            return outcome;
        }
        // A page that has gone is damage only if the root still lists it.
        let newest_value = storage::get_bytes(ROOT_KEY)?;
        if newest_value == root_value {
            return outcome;
        }
        root_value = newest_value;
    }
}

/// Stores all that `change` does, or nothing if it fails. It must either add or delete, and may run several times.
pub fn change<T>(mut change: impl FnMut(&mut Draft) -> Result<T>) -> Result<T> {
    let mut transaction = Transaction::begin(ROOT_KEY)?;
    loop {
        let (mut draft, single_value_bytes) = open(transaction.guard_value())?;
        let totals_before = draft.totals();
        let last_id_before = draft.last_id();
        let outcome = match change(&mut draft) {
            Ok(outcome) => outcome,
            Err(error) => {
                match begin_again_if_outdated(transaction)? {
                    Some(newest) => transaction = newest,
                    None => return Err(error),
                }
                continue;
            }
        };
        let has_added = draft.last_id() != last_id_before;
        if !has_added && draft.totals() == totals_before {
            return Ok(outcome);
        }
        let is_single_value = match single_value_bytes {
            Some(_) if single_value::suits(&draft)? => true,
            // A deletion must work even where the storage has no room for the graph as pages.
            Some(bytes) if !has_added => !fits_as_pages(&draft, bytes),
            _ => false,
        };
        match commit(transaction, &draft, is_single_value).map_err(explain_lack_of_room)? {
            Commit::Done => return Ok(outcome),
            Commit::Conflict(newest) => transaction = newest,
        }
    }
}

/// A page that has gone is damage only if the root still lists it.
fn begin_again_if_outdated(transaction: Transaction) -> Result<Option<Transaction>> {
    let Some(seen) = transaction.guard_value().map(Vec::from) else { return Ok(None) };
    if storage::get_bytes(ROOT_KEY)?.as_ref() == Some(&seen) {
        return Ok(None);
    }
    // This changes nothing. It fails, and a failed commit is what gives a call its turn before newer ones.
    match transaction.commit(&seen)? {
        Commit::Conflict(newest) => Ok(Some(newest)),
        Commit::Done => Ok(None),
    }
}

/// Also gives the size of a graph that is a single value, or has never been stored.
fn open(root_value: Option<&[u8]>) -> Result<(Draft, Option<usize>)> {
    let Some(value) = root_value else { return Ok((Draft::default(), Some(0))) };
    match Root::decode(value)? {
        Some(root) => Ok((Draft::of(root), None)),
        None => Ok((single_value::decode(value)?, Some(value.len()))),
    }
}

fn fits_as_pages(draft: &Draft, room: usize) -> bool {
    let mut bytes = 0;
    let root_value = write_pages(draft, |_, value| {
        bytes += value.map_or(0, <[u8]>::len) + ENTRY_OVERHEAD;
        Ok(())
    });
    root_value.is_ok_and(|root_value| bytes + root_value.len() <= room)
}

fn commit(mut transaction: Transaction, draft: &Draft, is_single_value: bool) -> Result<Commit> {
    if is_single_value {
        return transaction.commit(&single_value::encode(draft)?);
    }
    let root_value = write_pages(draft, |key, value| match value {
        Some(value) => transaction.set(key, value),
        None => transaction.delete(key),
    })?;
    transaction.commit(&root_value)
}

/// `wasi:keyvalue` tells a full store from other failures only in words.
fn explain_lack_of_room(error: Error) -> Error {
    let cause = error.to_string();
    if cause.contains("is used up") {
        return Error::new(format!(
            "The graph is full, so nothing was changed: {cause}. Delete entities or observations to make room, or ask \
             the user for more storage."
        ));
    }
    if cause.contains("at most 10000 keys") {
        return Error::new(
            "The change touches too much of the graph, so nothing was changed. Make it in several parts.",
        );
    }
    error
}
