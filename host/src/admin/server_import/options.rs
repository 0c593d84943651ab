//! Reads the options at the start of a command line.

use regex::Regex;
use std::collections::VecDeque;
use std::sync::LazyLock;

/// The words of a command line that have yet to be read.
pub type Words = VecDeque<String>;

/// A word that begins with a dash, such as `-p` or `--package=NAME`.
pub struct CommandOption {
    pub name: String,
    /// What follows its `=`.
    pub attached: Option<String>,
}

impl CommandOption {
    pub fn parse(word: &str) -> Option<Self> {
        if !word.starts_with('-') || word == "--" {
            return None;
        }
        match word.split_once('=') {
            Some((name, value)) => Some(Self { name: name.into(), attached: Some(value.into()) }),
            None => Some(Self { name: word.into(), attached: None }),
        }
    }

    /// Takes the next word, if it is an option.
    pub fn take(words: &mut Words) -> Option<Self> {
        let option = Self::parse(words.front()?)?;
        words.pop_front();
        Some(option)
    }

    /// Its value, which is the next word unless it is attached.
    pub fn value(&self, words: &mut Words) -> anyhow::Result<String> {
        let value = self.attached.clone().or_else(|| words.pop_front());
        value.ok_or_else(|| anyhow::anyhow!("its option {} has no value", self.name))
    }

    /// Whether its name is only a name. A short option may have its value joined to it, and people put an option and
    /// its value in one word by mistake.
    pub fn has_plain_name(&self) -> bool {
        static PLAIN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^(?:--[\w.-]{1,40}|-\w{1,3})$").expect("the pattern is valid"));
        PLAIN.is_match(&self.name)
    }

    /// The reason for a server to stay.
    pub fn not_carried_over(&self) -> anyhow::Error {
        let which =
            if self.has_plain_name() { format!("its option {}", self.name) } else { "one of its options".into() };
        anyhow::anyhow!("Toolbay has nothing in place of {which}")
    }
}

/// Takes the next word if it is `wanted`, and says whether it was.
pub fn take_word(words: &mut Words, wanted: &str) -> bool {
    let is_next = words.front().is_some_and(|word| word.eq_ignore_ascii_case(wanted));
    if is_next {
        words.pop_front();
    }
    is_next
}
