//! Gives an edited file its line endings back.

use similar::{ChangeTag, TextDiff};

/// A line that `old` has keeps its ending, which in a string is part of the value. Others end as its first does.
pub fn with_endings_of(old: &str, new: &str) -> String {
    let ending = if old.split('\n').next().is_some_and(|first| first.ends_with('\r')) { "\r\n" } else { "\n" };
    let [whole, before, after]: [Vec<_>; 3] =
        [old.split_inclusive('\n').collect(), old.lines().collect(), new.lines().collect()];
    let mut text = String::new();
    for change in TextDiff::from_slices(&before, &after).iter_all_changes() {
        match (change.tag(), change.old_index().map(|index| whole[index])) {
            (ChangeTag::Delete, _) => {}
            (_, Some(line)) if line.ends_with('\n') => text += line,
            _ => text.extend([change.value(), ending]),
        }
    }
    text
}
