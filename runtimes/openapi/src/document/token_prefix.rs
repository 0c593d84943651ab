//! Finds the word that goes before a key in the `Authorization` header.
//!
//! OpenAPI has no field for it, so documents say it in a scheme's description.

const QUOTES: [char; 5] = ['"', '\'', '`', '“', '”'];
const PLACEHOLDER_STARTS: [char; 4] = ['<', '{', '[', '$'];
const LONGEST_WORD: usize = 24;

/// What goes before the key, with its space, or nothing.
pub fn token_prefix(description: &str) -> Option<String> {
    let lower = description.to_ascii_lowercase();
    for (place, header) in lower.match_indices("authorization:") {
        let example = description[place + header.len()..].split(['\n', '"', '\'', '`']).next().unwrap_or_default();
        if let Some(prefix) = prefix_of_example(example) {
            return Some(prefix);
        }
    }
    // An apostrophe is a quote too, so any text between two of them may be the quoted one.
    let pieces: Vec<&str> = description.split(QUOTES).collect();
    let quoted = pieces.get(1..pieces.len() - 1).unwrap_or_default();
    if let Some(prefix) = quoted.iter().copied().find_map(prefix_of_example) {
        return Some(prefix);
    }
    let speaks_of_prefix = ["prefix", "prepend", "preced", "followed by"].iter().any(|word| lower.contains(word));
    if speaks_of_prefix
        && let Some(word) = quoted.iter().map(|piece| piece.trim_end()).find(|word| is_scheme_word(word))
    {
        return Some(format!("{word} "));
    }
    None
}

/// Reads an example such as `Token <key>`, `SSWS YOUR_KEY` or `Token token={key}`.
fn prefix_of_example(example: &str) -> Option<String> {
    let (word, key) = example.trim().split_once(' ')?;
    let (label, key) = match key.split_once('=') {
        Some((label, key)) if is_scheme_word(label) && !key.is_empty() => (format!("{label}="), key),
        _ => (String::new(), key),
    };
    let is_one_made_up_word = !key.contains(' ') && key.contains(|it: char| it == '_' || it.is_ascii_digit());
    let is_placeholder = key.starts_with(PLACEHOLDER_STARTS) || is_one_made_up_word;
    (is_scheme_word(word) && is_placeholder).then(|| format!("{word} {label}"))
}

fn is_scheme_word(word: &str) -> bool {
    word.len() <= LONGEST_WORD
        && word.starts_with(|first: char| first.is_ascii_alphabetic())
        && word.chars().all(|character| character.is_ascii_alphanumeric() || character == '-')
        && !word.eq_ignore_ascii_case("authorization")
}
