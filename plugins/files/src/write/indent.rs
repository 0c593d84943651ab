//! Indents an edit's new text for a place where the old text stands at another depth, or in other units.

use std::collections::HashSet;

pub struct Mapping<'a> {
    /// The indentation of each line of the old text, and that of the file's line.
    known: Vec<(&'a str, &'a str)>,
    /// The file's for the first line, where the old text was cut to begin at its first word.
    first: Option<&'a str>,
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn has_text(line: &&str) -> bool {
    !line.trim().is_empty()
}

impl<'a> Mapping<'a> {
    pub fn new(old: &[&'a str], found: &[&'a str]) -> Self {
        let pairs = old.iter().zip(found).filter(|(line, _)| has_text(line));
        let mut known: Vec<_> = pairs.map(|(old, found)| (indent(old), indent(found))).collect();
        let is_cut = matches!(known[..], [("", _), _, ..]) && known[1..].iter().all(|(old, found)| old == found);
        let first = is_cut.then(|| known.remove(0).1);
        known.sort_by_key(|(old, _)| old.len());
        known.dedup_by_key(|(old, _)| old.len());
        Self { known, first }
    }

    /// `None` if a line would have to stand left of the margin, and the depths of the lines matter.
    pub fn apply(&self, new: &str) -> Option<String> {
        let own = new.lines().filter(has_text).map(indent).filter(|indent| !indent.is_empty());
        let steps = self.steps(own.min_by_key(|indent| indent.len()).unwrap_or(" "));
        let is_level = new.lines().filter(has_text).map(indent).collect::<HashSet<_>>().len() == 1;
        let fit = |own: &str| self.fit(own, &steps).or(is_level.then(String::new));
        let mut first = self.first;
        let line = |line: &str| match (has_text(&line), indent(line)) {
            (false, _) => Some(line.to_owned()),
            (true, own) => {
                let fitted = first.take().map(|first| [first, own].concat()).or_else(|| fit(own))?;
                Some(fitted + &line[own.len()..])
            }
        };
        new.split_inclusive('\n').map(line).collect()
    }

    /// How many characters of the edit's indentation make a step, and the file's step. `least` is the new text's.
    fn steps(&self, least: &str) -> (usize, String) {
        let first_of = |indent: &str| indent.get(..1).map(String::from);
        let unit = self.known.iter().find_map(|(_, found)| first_of(found)).unwrap_or(least[..1].into());
        // A line that is only aligned, as in a block comment, says nothing of steps.
        let whole: Vec<_> = self.known.iter().filter(|(_, found)| found.trim_start_matches(&unit).is_empty()).collect();
        let (old, found) = match whole[..] {
            [(old, found), (deeper, below), ..] if below.len() > found.len() => {
                (deeper.len() - old.len(), below.len() - found.len())
            }
            _ if least.starts_with(&unit) => (1, 1),
            [(old, found), ..] if !old.is_empty() && !found.is_empty() => (old.len(), found.len()),
            _ if unit == "\t" => (least.len(), 1),
            _ => (1, 4),
        };
        let common = (1..=old.min(found)).rev().find(|size| old % size == 0 && found % size == 0).unwrap_or(1);
        (old / common, unit.repeat(found / common))
    }

    /// Steps from the nearest depth that is known.
    fn fit(&self, own: &str, (size, step): &(usize, String)) -> Option<String> {
        let fitting = self.known.iter().filter(|(old, _)| old.len() <= own.len());
        let is_start =
            |(old, found): &&(&str, &str)| old.len() == own.len() || found.chars().all(|each| step.starts_with(each));
        let (old, found) = fitting.rev().find(is_start).or(self.known.first())?;
        Some(match own.len().checked_sub(old.len()) {
            Some(more) => [*found, &step.repeat(more / size), &" ".repeat(more % size)].concat(),
            None => found[..found.len().checked_sub((old.len() - own.len()).div_ceil(*size) * step.len())?].into(),
        })
    }
}
