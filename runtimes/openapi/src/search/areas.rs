//! The areas of an API, which are its tags. An operation with no tag is in the area that its path begins with.

use super::entries::Entries;
use super::postings::OperationNumber;
use crate::archive::{Archive, ArchiveWriter};
use crate::operation::{Documentation, Operation};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const AREAS_KEY: &str = "search/areas";
const LONGEST_NAME: usize = 80;

#[derive(Serialize, Deserialize)]
struct Area {
    name: String,
    operations: Vec<OperationNumber>,
}

pub fn write(archive: &mut ArchiveWriter, operations: &[(Operation, Documentation)]) {
    let mut areas: BTreeMap<String, Area> = BTreeMap::new();
    for (number, (operation, documentation)) in operations.iter().enumerate() {
        let mut names: Vec<String> = documentation.tags.iter().map(|tag| tidied(tag)).collect();
        names.retain(|name| !name.is_empty());
        if names.is_empty() {
            names.push(tidied(area_of_path(&operation.heading.path)));
        }
        for name in names {
            let area = areas.entry(name.to_lowercase()).or_insert(Area { name, operations: Vec::new() });
            if area.operations.last() != Some(&number) {
                area.operations.push(number);
            }
        }
    }
    archive.put(AREAS_KEY, &areas);
}

/// The operations of an area in the document's order, served or not. Capitals make no difference.
pub fn operations_in(archive: &Archive, name: &str) -> Vec<OperationNumber> {
    read(archive).remove(&tidied(name).to_lowercase()).map(|area| area.operations).unwrap_or_default()
}

/// Each area that has served operations, with how many. The largest come first.
pub fn served(archive: &Archive, entries: &mut Entries) -> Vec<(String, usize)> {
    let mut counted = Vec::new();
    for area in read(archive).into_values() {
        let count = entries.served_names(&area.operations, usize::MAX).len();
        if count > 0 {
            counted.push((area.name, count));
        }
    }
    counted.sort_by_key(|(_, count)| Reverse(*count));
    counted
}

fn read(archive: &Archive) -> BTreeMap<String, Area> {
    archive.get(AREAS_KEY).expect("every archive has an index")
}

fn tidied(name: &str) -> String {
    let line = name.split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(LONGEST_NAME)].trim_end().into()
}

/// The first part of the path that is no parameter and no version.
fn area_of_path(path: &str) -> &str {
    let is_version = |part: &str| part.trim_start_matches('v').starts_with(|first: char| first.is_ascii_digit());
    let is_area = |part: &&str| !part.is_empty() && *part != "api" && !part.contains('{') && !is_version(part);
    path.split('/').find(is_area).unwrap_or("other")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paths_area_is_its_first_noun() {
        assert_eq!(area_of_path("/api/v2/{tenant}/volumes/{id}"), "volumes");
        assert_eq!(area_of_path("/2024-01-01/{id}"), "other");
    }
}
