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

/// Whether there is an `import()` of a variable, or of anything else that does not start as a string.
fn has_computed_import(source: &str) -> bool {
    let mut arguments = find_iter(source.as_bytes(), "import(").map(|position| &source[position + "import(".len()..]);
    arguments.any(|argument| !argument.trim_start().starts_with(['"', '\'']))
}

/// The words in the braces of each `import` or `export` from `specifier`. They include every name that is imported.
/// It gives nothing if the file may use the module's whole namespace, or has a statement of any unusual shape.
pub fn imported_words<'a>(source: &'a str, specifier: &str) -> Option<BTreeSet<&'a str>> {
    let is_in_word = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    let mut words = BTreeSet::new();
    let mut has_statement = false;
    let mut is_named_elsewhere = false;
    for position in find_iter(source.as_bytes(), specifier) {
        let Some(before) = source[..position].strip_suffix(QUOTES) else { continue };
        if !source[position + specifier.len()..].starts_with(QUOTES) {
            continue;
        }
        let before = before.trim_end();
        let callee = before.strip_suffix('(').unwrap_or_default().trim_end();
        if callee.ends_with("import") || before.ends_with("*/") {
            return None;
        }
        let Some(clause) = before.strip_suffix("from").map(str::trim_end) else {
            is_named_elsewhere |= !callee.ends_with("require");
            continue;
        };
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
    if is_named_elsewhere && has_computed_import(source) {
        return None;
    }
    has_statement.then_some(words)
}
