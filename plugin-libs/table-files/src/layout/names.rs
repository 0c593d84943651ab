//! Gives every column a name of its own.

use crate::wording::quoted;
use std::collections::{HashMap, HashSet};

const MAX_NAME_BYTES: usize = 500;
const MAX_RENAMINGS_SHOWN: usize = 5;

/// The names as they are written, but each on one line. One that is missing or taken gets a number.
pub fn unique_names(written: &[String], notes: &mut Vec<String>) -> Vec<String> {
    let mut names: Vec<String> = written.iter().map(|name| on_one_line(name)).collect();
    // A name that the file has is never given to another column.
    let mut taken: HashSet<String> = names.iter().map(|name| name.to_ascii_lowercase()).collect();
    let mut uses: HashMap<String, usize> = HashMap::new();
    let mut renamings = Vec::new();
    for (place, name) in names.iter_mut().enumerate() {
        let uses = uses.entry(name.to_ascii_lowercase()).or_default();
        *uses += 1;
        if *uses == 1 && !name.is_empty() {
            continue;
        }
        let mut new_name = if name.is_empty() { format!("column_{}", place + 1) } else { format!("{name}_{uses}") };
        while !taken.insert(new_name.to_ascii_lowercase()) {
            new_name.push('_');
        }
        if !name.is_empty() {
            renamings.push(quoted(&new_name));
        }
        *name = new_name;
    }
    if !renamings.is_empty() {
        renamings.truncate(MAX_RENAMINGS_SHOWN);
        notes.push(format!("A name that comes again has a number added, as in {}.", renamings.join(", ")));
    }
    names
}

fn on_one_line(name: &str) -> String {
    let name = &name[..name.floor_char_boundary(MAX_NAME_BYTES)];
    let words = name.split(|character: char| character.is_whitespace() || character.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}
