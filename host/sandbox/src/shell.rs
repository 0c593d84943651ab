//! Words for commands that a person may paste into a shell.

/// Makes `word` one argument of such a command.
pub fn quote(word: &str) -> String {
    let visible: String = word.chars().map(|c| if c.is_control() { '?' } else { c }).collect();
    shlex::try_quote(&visible).map(String::from).unwrap_or_default()
}
