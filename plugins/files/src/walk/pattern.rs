//! Globs that are matched one name at a time, so that a walk enters only folders in which they can match.

use super::braces::{self, MAX_CHOICES};
use super::name_pattern::NamePattern;
use crate::disk::{names, paths};
use result_budget::excerpt;
use std::path::Path;
use toolbay_sdk::{Error, Result, folders};

/// Where in a tree a glob matches.
#[derive(Clone, Copy)]
pub enum Reach {
    /// Every glob begins at the folder that is searched.
    FromStart,
    /// One matches at any depth unless it has both a `*` and a `/`.
    AnyDepthWithoutStarOrSlash,
    /// One that has no `/` matches at any depth.
    AnyDepthWithoutSlash,
}

/// How well a path matches.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Fit {
    #[default]
    None,
    /// In another case, deeper down, or as a part of a name.
    Near,
    Exact,
}

#[derive(Clone)]
enum Part {
    /// `**`, which is never last, and never follows itself.
    AnyFolders,
    Name(NamePattern),
}

/// A glob that has no `{a,b}` left.
#[derive(Clone)]
struct Choice {
    /// Its parts, as they were written.
    words: Vec<String>,
    parts: Vec<Part>,
    is_for_folders: bool,
    /// What a path that matches it is.
    fit: Fit,
}

#[derive(Clone)]
pub struct Pattern {
    choices: Vec<Choice>,
}

/// For one folder, each choice that can still match, and the index of the part that it has come to.
#[derive(Clone, Default)]
pub struct Progress(Vec<(usize, usize)>);

/// What a pattern makes of one entry of a folder.
#[derive(Default)]
pub struct Step {
    pub fit: Fit,
    /// Whether the pattern has its very name.
    pub is_named: bool,
    /// Empty unless something in it can match.
    pub inside: Progress,
}

impl Progress {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn add(&mut self, choice: usize, part: usize) {
        if !self.0.contains(&(choice, part)) {
            self.0.push((choice, part));
        }
    }
}

impl Choice {
    fn new(mut words: Vec<String>, is_for_folders: bool, fit: Fit) -> Self {
        words.dedup_by(|word, previous| word == "**" && previous == "**");
        if words.last().is_none_or(|word| word == "**") {
            words.push("*".to_owned());
        }
        let part = |word: &String| if word == "**" { Part::AnyFolders } else { Part::Name(NamePattern::new(word)) };
        Self { parts: words.iter().map(part).collect(), words, is_for_folders, fit }
    }
}

impl Pattern {
    /// Matches what any of the globs does. They are about paths in the folder `start`.
    pub fn new(globs: &[impl AsRef<str>], start: &Path, reach: Reach) -> Result<Self> {
        let mut choices = Vec::new();
        for glob in globs {
            choices.extend(choices_of(glob.as_ref(), start, reach)?);
            for listed in listed_globs(glob.as_ref()) {
                choices.extend(choices_of(listed, start, reach)?);
            }
        }
        Ok(Self { choices })
    }

    /// The same for globs of what to leave out. An empty one names nothing, where a search takes it for everything.
    pub fn of_exclusions(globs: &[String], start: &Path, reach: Reach) -> Result<Self> {
        let globs: Vec<_> = globs.iter().filter(|glob| !glob.is_empty()).collect();
        Self::new(&globs, start, reach)
    }

    pub fn everything() -> Self {
        Self { choices: vec![Choice::new(vec!["**".to_owned()], false, Fit::Exact)] }
    }

    /// Also matches whatever is in a folder that a glob names with no wildcard at its end.
    pub fn with_contents_of_folders(mut self) -> Self {
        for choice in self.choices.clone() {
            if choice.is_for_folders || choice.words.last().is_some_and(|word| !word.contains('*')) {
                let words = [choice.words, vec!["**".to_owned()]].concat();
                self.choices.push(Choice::new(words, false, Fit::Exact));
            }
        }
        self
    }

    /// Also finds, as [`Fit::Near`], what someone may have meant. A glob for one folder stays within that folder.
    pub fn with_near_matches(mut self) -> Self {
        for choice in self.choices.clone() {
            let mut words: Vec<_> = choice.words.iter().map(|word| word.to_lowercase()).collect();
            let name = words.pop().unwrap_or_default();
            words.push("**".to_owned());
            words.push(if name.contains('*') { name } else { format!("*{name}*") });
            self.choices.push(Choice::new(words, choice.is_for_folders, Fit::Near));
        }
        self
    }

    pub fn begins_at_any_depth(&self) -> bool {
        self.choices.iter().all(|choice| choice.words[0] == "**")
    }

    pub fn start(&self) -> Progress {
        Progress((0..self.choices.len()).map(|choice| (choice, 0)).collect())
    }

    /// `name` is as [`names::as_typed`] gives it.
    pub fn step(&self, progress: &Progress, name: &str, is_folder: bool) -> Step {
        let mut step = Step::default();
        for &(choice_index, mut index) in &progress.0 {
            let choice = &self.choices[choice_index];
            if let Part::AnyFolders = choice.parts[index] {
                if is_folder {
                    step.inside.add(choice_index, index);
                }
                index += 1;
            }
            let is_last = index + 1 == choice.parts.len();
            let Part::Name(wanted) = &choice.parts[index] else { continue };
            if !is_folder && (!is_last || choice.is_for_folders) {
                continue;
            }
            let needs_lower_case = choice.fit == Fit::Near && name.chars().any(char::is_uppercase);
            let matches = if needs_lower_case { wanted.matches(&name.to_lowercase()) } else { wanted.matches(name) };
            if !matches {
                continue;
            }
            step.is_named |= wanted.spells(name);
            if !is_last {
                step.inside.add(choice_index, index + 1);
            } else if choice.fit > step.fit {
                step.fit = choice.fit;
            }
        }
        step
    }
}

/// The globs in a list such as `*.ts,*.tsx`. There are none unless each has a `*.`, since a name can have a comma too.
fn listed_globs(given: &str) -> Vec<&str> {
    let mut open_brackets = 0_usize;
    let is_separator = |character| {
        match character {
            '{' | '[' => open_brackets += 1,
            '}' | ']' => open_brackets = open_brackets.saturating_sub(1),
            _ => {}
        }
        open_brackets == 0 && matches!(character, ',' | ';' | '|')
    };
    let globs: Vec<_> = given.split(is_separator).map(str::trim).collect();
    if globs.len() > 1 && globs.iter().all(|glob| glob.contains("*.")) { globs } else { Vec::new() }
}

fn choices_of(given: &str, start: &Path, reach: Reach) -> Result<Vec<Choice>> {
    let refusal = |why: &str| Error::invalid_arguments(format!("the pattern {:?} {why}", excerpt(given)));
    let expanded = folders::expand(given)?;
    if given.starts_with('!') || has_between(given, '(', "|", ')') || has_between(given, '{', "..", '}') {
        return Err(refusal(
            "is not understood: a glob can have *, **, ?, [abc] and {a,b}; to leave paths out, use excludePatterns",
        ));
    }
    let mut relative = expanded.as_path();
    if expanded.is_absolute() {
        let outside = || refusal(&format!("is not inside {}; make it relative, or change path", start.display()));
        relative = paths::strip_typed_prefix(&expanded, start).ok_or_else(outside)?;
    }
    let relative = relative.to_string_lossy();
    let glob = names::as_typed(&relative);
    let has_slash = given.trim_end_matches('/').contains('/');
    let is_at_any_depth = match reach {
        Reach::FromStart => false,
        Reach::AnyDepthWithoutStarOrSlash => !has_slash || (!glob.contains('*') && !given.starts_with("./")),
        Reach::AnyDepthWithoutSlash => !has_slash,
    };

    let mut globs = braces::expand(&glob).ok_or_else(|| refusal(&format!("has more than {MAX_CHOICES} choices")))?;
    if globs.len() > 1 {
        // The braces could be part of a name.
        globs.push(glob.into_owned());
    }
    let mut choices = Vec::new();
    for glob in globs {
        let mut words: Vec<_> = glob.split('/').filter(|word| !matches!(*word, "" | ".")).map(String::from).collect();
        if words.iter().any(|word| word == "..") {
            return Err(refusal("has `..`; give the folder above as path"));
        }
        if is_at_any_depth && expanded.is_relative() {
            words.insert(0, "**".to_owned());
        }
        choices.push(Choice::new(words, given.ends_with('/'), Fit::Exact));
    }
    Ok(choices)
}

/// Whether `sign` stands between an `open` and a `close` that is not escaped.
fn has_between(glob: &str, open: char, sign: &str, close: char) -> bool {
    let mut groups = glob.split(open).skip(1).filter_map(|rest| Some(rest.split_once(close)?.0));
    groups.any(|inside| inside.contains(sign) && !inside.contains(',') && !inside.ends_with('\\'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(glob: &str) -> Pattern {
        Pattern::new(&[glob], Path::new("/work"), Reach::FromStart).unwrap()
    }

    /// A path that ends in `/` is a folder.
    fn last_step(pattern: &Pattern, path: &str) -> Step {
        let mut step = Step { inside: pattern.start(), ..Step::default() };
        for name in path.split_inclusive('/') {
            step = pattern.step(&step.inside, name.trim_end_matches('/'), name.ends_with('/'));
        }
        step
    }

    #[test]
    fn globs_match_whole_paths() {
        for (glob, matching, other) in [
            ("*.md", "a.md", "b/a.md"),
            ("**/*.md", "a.md", "a.md/b"),
            ("a/**/b", "a/x/y/b", "x/a/b"),
            ("a/**", "a/b/c", "a/"),
            ("./a/*", "a/b", "b"),
            ("/work/a/*", "a/b", "work/a/b"),
            ("{a,b/c}/*", "b/c/d", "b/d"),
            ("{a,b}.txt", "{a,b}.txt", "c.txt"),
            ("**/a/", "b/a/", "b/a"),
        ] {
            assert_eq!(last_step(&pattern(glob), matching).fit, Fit::Exact, "{glob}");
            assert_eq!(last_step(&pattern(glob), other).fit, Fit::None, "{glob}");
        }
    }

    #[test]
    fn a_glob_for_one_folder_enters_no_other() {
        assert!(last_step(&pattern("src/*.js"), "src/deep/").inside.is_empty());
        for pattern in [pattern("src/*.js"), pattern("src/*.js").with_near_matches()] {
            assert!(!last_step(&pattern, "src/").inside.is_empty());
            assert!(last_step(&pattern, "vendor/").inside.is_empty());
        }
    }

    #[test]
    fn a_near_match_is_deeper_or_longer_or_in_another_case() {
        for (glob, path) in [("*.md", "a/b.md"), ("budget", "a/My Budget.xlsx"), ("SRC/*.JS", "src/a.js")] {
            assert_eq!(last_step(&pattern(glob).with_near_matches(), path).fit, Fit::Near, "{glob}");
        }
    }
}
