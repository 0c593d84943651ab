//! Names the tools and their arguments so that every client takes them.

use super::text::digest;
use crate::search::TOOL_NAMES;
use std::collections::{HashMap, HashSet};
use web_api::answer::{JQ_ARGUMENT, OFFSET_ARGUMENT, SAVE_ARGUMENT};

/// Models take 64 characters. A client's prefix takes up to 14, and this leaves 10 for the plugin's.
pub const LONGEST_TOOL_NAME: usize = 40;
const LONGEST_ARGUMENT: usize = 64;
const SUFFIX_DIGITS: usize = 4;
const LONGEST_LAST_WORD: usize = 14;
/// Gemini CLI adds this argument to every tool.
const CLIENTS_ARGUMENT: &str = "wait_for_previous";

/// What an operation's name is made from.
pub struct Naming<'a> {
    pub id: &'a str,
    pub method: &'a str,
    pub path: &'a str,
}

/// A name depends only on its own operation, unless several want the same. Then none of them keeps it, so that a name
/// never passes from one operation to another. Only an operationId wins, over names that were made from paths.
pub fn tool_names(operations: &[Naming]) -> Vec<String> {
    let wishes: Vec<(String, bool)> = operations.iter().map(wished_name).collect();
    let mut counts: HashMap<(&str, bool), usize> = HashMap::new();
    for (name, is_from_id) in &wishes {
        *counts.entry((name, *is_from_id)).or_default() += 1;
    }
    let mut taken: HashSet<String> = wishes.iter().map(|(name, _)| name.clone()).collect();
    let mut names = Vec::new();
    for (index, (operation, (wish, is_from_id))) in operations.iter().zip(&wishes).enumerate() {
        let has_rival = counts[&(wish.as_str(), *is_from_id)] > 1 || TOOL_NAMES.contains(&wish.as_str());
        let loses_to_id = !is_from_id && counts.contains_key(&(wish.as_str(), true));
        if !has_rival && !loses_to_id {
            names.push(wish.clone());
            continue;
        }
        let mut seed = format!("{} {}", operation.method, operation.path);
        while !taken.insert(with_suffix(wish, &seed)) {
            seed = format!("{index} {}", digest(seed.as_bytes(), 16));
        }
        names.push(with_suffix(wish, &seed));
    }
    names
}

/// The name, and whether it comes from the operationId.
fn wished_name(operation: &Naming) -> (String, bool) {
    let method = plain(&operation.method.to_ascii_lowercase(), "");
    let id = plain(operation.id, "-");
    let loses_letters = operation.id.chars().any(|character| character.is_alphabetic() && !character.is_ascii());
    let is_from_id = !id.is_empty() && !loses_letters;
    let name = if !is_from_id {
        plain(&format!("{method}_{}", operation.path.replace('{', "_by_")), "-")
    } else if id.starts_with(|first: char| first.is_ascii_alphabetic()) {
        id
    } else {
        format!("{method}_{id}")
    };
    if name.len() > LONGEST_TOOL_NAME { (with_suffix(&name, &name), is_from_id) } else { (name, is_from_id) }
}

/// Adds digits that are made from the seed. A name that has no room for them loses words before its last.
fn with_suffix(name: &str, seed: &str) -> String {
    let room = LONGEST_TOOL_NAME - SUFFIX_DIGITS - 1;
    let suffix = digest(seed.as_bytes(), SUFFIX_DIGITS);
    if name.len() <= room {
        return format!("{name}_{suffix}");
    }
    let last_word = start_of_last_word(name).map(|start| &name[start..]);
    let last_word = last_word.filter(|word| word.len() <= LONGEST_LAST_WORD).unwrap_or_default();
    let head_room = room - last_word.len();
    let head_end = start_of_last_word(&name[..=head_room]).filter(|end| *end > head_room / 2).unwrap_or(head_room);
    format!("{}{last_word}_{suffix}", &name[..head_end])
}

/// The place of the last separator, or of the last capital that follows a small letter.
fn start_of_last_word(name: &str) -> Option<usize> {
    let is_boundary =
        |pair: &[u8]| b"_-".contains(&pair[1]) || (pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    name.as_bytes().windows(2).rposition(is_boundary).map(|place| place + 1)
}

/// Keeps ASCII letters, digits and the `allowed` marks, and puts one `_` for each run of other characters between them.
pub fn plain(text: &str, allowed: &str) -> String {
    let words = text.split(|character: char| !character.is_ascii_alphanumeric() && !allowed.contains(character));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("_")
}

/// Gives each argument of one operation a name of its own.
pub struct ArgumentNames {
    taken: HashSet<String>,
    /// The names that need no change. No argument that must be renamed gets one of them.
    wished: HashSet<String>,
    /// The last number that was put after a name.
    number: usize,
}

impl ArgumentNames {
    pub fn new<'a>(all_names: impl Iterator<Item = &'a str>) -> Self {
        let reserved = [JQ_ARGUMENT, OFFSET_ARGUMENT, SAVE_ARGUMENT, CLIENTS_ARGUMENT];
        Self { taken: reserved.map(String::from).into(), wished: all_names.map(String::from).collect(), number: 1 }
    }

    /// `place` is a word such as `query`, which tells the argument from another with its name.
    pub fn assign(&mut self, name: &str, place: &str) -> String {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        let is_plain = (1..=LONGEST_ARGUMENT).contains(&name.len()) && name.bytes().all(is_allowed);
        if is_plain && self.taken.insert(name.into()) {
            return name.into();
        }
        // The comparison in a name such as `created<` is all that tells it from its neighbours.
        let spelled = name.replace("<=", "_lte").replace(">=", "_gte").replace('<', "_lt").replace('>', "_gt");
        let mut stem = plain(&spelled, ".-");
        stem.truncate(LONGEST_ARGUMENT - "header__".len() - 4);
        let placed = plain(&format!("{place}_{stem}"), ".-");
        let mut candidate = if stem.is_empty() || !self.is_free(&stem) { placed.clone() } else { stem };
        while !self.is_free(&candidate) {
            self.number += 1;
            candidate = format!("{placed}_{}", self.number);
        }
        self.taken.insert(candidate.clone());
        candidate
    }

    fn is_free(&self, name: &str) -> bool {
        !self.taken.contains(name) && !self.wished.contains(name)
    }
}
