//! The tool that searches the operations, and browses them by tag.

use super::areas;
use super::definitions::DESCRIBE;
use super::describe::documentation_of;
use super::entries::{self, Entries};
use super::query::Query;
use super::rank::rank;
use super::signature::signature;
use crate::archive::Archive;
use crate::operation::{Operation, operation_key};
use result_budget::{Budget, excerpt};
use toolbay_sdk::{Error, Result};

const RESULTS_PER_SEARCH: usize = 10;
const RESULTS_PER_TAG: usize = 40;
const TAGS_PER_PAGE: usize = 200;

/// An empty `query` or `tag` stands for none.
pub fn find(archive: &Archive, query: &str, tag: &str, offset: usize) -> Result<String> {
    let mut entries = Entries::new(archive)?;
    if query.is_empty() && tag.is_empty() {
        let areas = areas::served(archive, &mut entries);
        let lines: Vec<_> = areas.iter().skip(offset).map(|(name, count)| format!("{name} ({count})")).collect();
        return page(&lines, offset, TAGS_PER_PAGE, "These are the tags, with how many operations each has.");
    }

    let mut numbers = Vec::new();
    if !tag.is_empty() {
        numbers = areas::operations_in(archive, tag);
        if entries.served_names(&numbers, 1).is_empty() {
            let message =
                format!("no operation has the tag {:?}; search with no arguments to see the tags", excerpt(tag));
            return Err(Error::invalid_arguments(message));
        }
    }
    let mut page_size = RESULTS_PER_TAG;
    if !query.is_empty() {
        let mut ranked = rank(archive, &Query::read(archive, query)?, entries::count(archive));
        if !tag.is_empty() {
            ranked.retain(|number| numbers.binary_search(number).is_ok());
        }
        // An operation's exact name means that operation, whatever others have its words.
        if archive.get_bytes(&operation_key(query)).is_some()
            && let Some(place) = ranked.iter().position(|number| entries.name(*number) == query)
        {
            ranked[..=place].rotate_right(1);
        }
        numbers = ranked;
        page_size = RESULTS_PER_SEARCH;
    }

    // One more than a page tells whether there is another.
    let names = entries.served_names(&numbers, offset.saturating_add(page_size + 1));
    if names.is_empty() {
        return Ok("No operation matches. Try other words, or search with no arguments to see the tags.".into());
    }
    let line = |name: &String| {
        let operation: Operation = archive.get(&operation_key(name)).expect("each entry has an operation");
        signature(&operation.heading, &documentation_of(archive, &operation))
    };
    let lines: Vec<_> = names.iter().skip(offset).map(line).collect();
    page(
        &lines,
        offset,
        page_size,
        &format!("An argument with ? is optional. {DESCRIBE} tells more. If none fits, try other words or a tag."),
    )
}

/// `lines` are those from `offset` on.
fn page(lines: &[String], offset: usize, page_size: usize, note: &str) -> Result<String> {
    if lines.is_empty() {
        return Ok(format!("There are no results from offset {offset} on."));
    }
    let mut budget = Budget::for_result()?;
    let mut text = String::new();
    let mut shown = 0;
    for line in lines.iter().take(page_size) {
        let line = format!("{line}\n");
        // The first line is always shown, so that each page gets further.
        if !budget.take(&line) && shown > 0 {
            break;
        }
        text += &line;
        shown += 1;
    }
    if shown < lines.len() {
        return Ok(format!("{text}[{note} For more, search again with offset={}.]", offset + shown));
    }
    Ok(format!("{text}[{note}]"))
}
