//! What can be seen in a file's text without parsing it.

use memchr::memmem::find_iter;
use std::collections::BTreeSet;

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Each string that directly follows `opening`. One in a comment counts too, which only compiles a file in vain.
pub fn literal_arguments<'a>(source: &'a str, opening: &'a str) -> impl Iterator<Item = &'a str> {
    find_iter(source.as_bytes(), opening).filter_map(move |position| {
        let quoted = source[position + opening.len()..].trim_start().strip_prefix(QUOTES)?;
        Some(&quoted[..quoted.find(['"', '\'', '`', '\n'])?])
    })
}

/// The words in the braces of each `import` or `export` from `specifier`. They include every name that is imported.
/// It gives nothing if a statement takes the module's whole namespace, or has any unusual shape.
pub fn imported_words<'a>(source: &'a str, specifier: &str) -> Option<BTreeSet<&'a str>> {
    let is_in_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let mut words = BTreeSet::new();
    let mut has_statement = false;
    for position in find_iter(source.as_bytes(), specifier) {
        let Some(before) = source[..position].strip_suffix(QUOTES) else { continue };
        if !source[position + specifier.len()..].starts_with(QUOTES) {
            continue;
        }
        let before = before.trim_end();
        if before.ends_with("*/") {
            return None;
        }
        let Some(clause) = before.strip_suffix("from").map(str::trim_end) else { continue };
        has_statement = true;
        if let Some(clause) = clause.strip_suffix('}') {
            let names = &clause[clause.rfind('{')?..];
            if names.contains('/') {
                return None;
            }
            words.extend(names.split(|character| !is_in_word(character)).filter(|word| !word.is_empty()));
        } else if !clause.trim_end_matches(is_in_word).trim_end().ends_with("import") {
            return None;
        }
    }
    has_statement.then_some(words)
}
